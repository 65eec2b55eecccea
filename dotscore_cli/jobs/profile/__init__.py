"""`profile`, and the check of values against what it saves."""
