"""Where a score comes from, and what would change it."""
