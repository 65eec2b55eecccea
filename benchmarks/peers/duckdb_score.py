"""A hand-written DuckDB query that checks nothing."""

import duckdb
from linear_model import BIAS, DATA, OUTPUT, WEIGHTS

terms = " + ".join(f"{name} * {weight:.17e}" for name, weight in WEIGHTS.items())
duckdb.read_csv(DATA).select(f"id, {terms} + {BIAS:.17e} AS score").select(
    "id, score, 1 / (1 + exp(-score)) AS probability, if(score > 0, 'accept', 'review') AS decision"
).write_csv(OUTPUT)
