"""`score` and `explain`, which share one run over the rows."""
