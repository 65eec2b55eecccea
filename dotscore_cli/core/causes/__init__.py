"""Finds the bug behind a log that differs from its schema. Start at `diagnosis`."""
