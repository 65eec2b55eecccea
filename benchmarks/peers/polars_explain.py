"""The same, with a column for each contribution."""

import polars as pl
from linear_model import BIAS, WEIGHTS
from polars_files import scan, sink

contributions = {f"contribution_{name}": pl.col(name) * weight for name, weight in WEIGHTS.items()}
score = pl.col("score")
sink(
    scan()
    .select("id", **contributions, bias=pl.lit(BIAS))
    .with_columns(score=pl.sum_horizontal(*contributions, "bias"))
    .with_columns(
        probability=1 / (1 + (-score).exp()),
        decision=pl.when(score > 0).then(pl.lit("accept")).otherwise(pl.lit("review")),
    )
)
