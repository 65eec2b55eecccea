"""Tables of coefficients or points."""
