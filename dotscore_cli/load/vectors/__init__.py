"""Sets of vectors, for `similar`."""
