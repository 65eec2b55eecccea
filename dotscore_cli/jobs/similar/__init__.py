"""`similar`: the best keys for each query."""
