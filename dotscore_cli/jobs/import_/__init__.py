"""`import`: another program's model, as a schema."""
