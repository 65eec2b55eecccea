"""`verify`: a log against its schema."""
