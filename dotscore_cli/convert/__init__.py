"""Other libraries' trained models, turned into schemas."""
