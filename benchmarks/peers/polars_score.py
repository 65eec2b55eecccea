"""A hand-written, streaming Polars script that checks nothing."""

import polars as pl
from linear_model import BIAS, DATA, OUTPUT, WEIGHTS

score = pl.col("score")
(
    pl.scan_csv(DATA)
    .select("id", score=pl.sum_horizontal(pl.col(name) * weight for name, weight in WEIGHTS.items()) + BIAS)
    .with_columns(
        probability=1 / (1 + (-score).exp()),
        decision=pl.when(score > 0).then(pl.lit("accept")).otherwise(pl.lit("review")),
    )
    .sink_csv(OUTPUT)
)
