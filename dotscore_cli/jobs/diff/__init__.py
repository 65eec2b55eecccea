"""`diff`: one schema against another."""
