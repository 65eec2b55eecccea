"""A column's distribution, and how it may drift."""
