"""pandas, Polars and Arrow tables."""
