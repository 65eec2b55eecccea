"""`check`: headers, rows and pinned examples."""
