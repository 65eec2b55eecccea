"""The dot product between two sets of vectors."""
