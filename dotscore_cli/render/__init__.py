"""Results as tables, records and reports, and the files that they go to."""
