"""How scores move from one schema to another."""
