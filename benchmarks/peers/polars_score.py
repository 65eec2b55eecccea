"""A hand-written, streaming Polars script that checks nothing."""

import polars as pl
from linear_model import BIAS, FEATURES, OPTIONS, OUTPUT
from polars_files import scan, sink


def term(feature):
    cell = pl.col(feature["name"])
    if "categories" in feature:
        return cell.replace_strict(feature["categories"], return_dtype=pl.Float64)
    if "bins" in feature:
        chain = pl
        for bin_ in feature["bins"][:-1]:
            chain = chain.when(cell < bin_["below"]).then(bin_["weight"])
        return chain.otherwise(feature["bins"][-1]["weight"])
    return cell * feature["weight"]


score = pl.col("score")
scored = scan().with_columns(score=pl.sum_horizontal(map(term, FEATURES), ignore_nulls=False) + BIAS)
records = scored.select(
    "id",
    *["dt"] * ("dt" in OPTIONS),
    "score",
    probability=1 / (1 + (-score).exp()),
    decision=pl.when(score > 0).then(pl.lit("accept")).otherwise(pl.lit("review")),
)
if "rejects" in OPTIONS:
    good, bad = records.filter(score.is_not_null()), scored.filter(score.is_null())
    pl.collect_all([sink(good, lazy=True), sink(bad, f"{OUTPUT}.rejects.csv", lazy=True)])
else:
    sink(records)
