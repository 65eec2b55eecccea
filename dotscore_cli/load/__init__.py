"""Schemas, headers and rows, read in from files."""
