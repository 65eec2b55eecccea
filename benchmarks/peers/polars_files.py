"""How the Polars scripts read and write: lazily, and with the types given, so that nothing is inferred."""

import sys

import polars as pl
from linear_model import DATA, FEATURES, OPTIONS, OUTPUT

TYPES = {"id": pl.String} | {f["name"]: pl.String if "categories" in f else pl.Float64 for f in FEATURES}


def scan():
    if DATA.endswith(".parquet"):
        return pl.scan_parquet(DATA, hive_partitioning="dt" in OPTIONS)
    if DATA.endswith(".feather"):
        return pl.scan_ipc(DATA)
    if DATA.endswith(".jsonl") and "nested" in OPTIONS:
        features = pl.Struct({name: kind for name, kind in TYPES.items() if name != "id"})
        schema = {"id": pl.String, "request": pl.Struct({"features": features})}
        return pl.scan_ndjson(DATA, schema=schema).unnest("request").unnest("features")
    if DATA.endswith(".jsonl"):
        return pl.scan_ndjson(DATA, schema=TYPES)
    german = "semicolons" in OPTIONS
    return pl.scan_csv(
        sys.stdin.buffer.read() if DATA == "-" else DATA,
        separator=";" if german else "\t" if DATA.endswith(".tsv") else ",",
        decimal_comma=german,
        schema_overrides=TYPES,
        infer_schema=False,
        ignore_errors="rejects" in OPTIONS,
    )


def sink(rows, path=OUTPUT, **options):
    if path.endswith(".parquet"):
        return rows.sink_parquet(path, **options)
    if path.endswith(".jsonl"):
        return rows.sink_ndjson(path, **options)
    return rows.sink_csv(path, separator="\t" if path.endswith(".tsv") else ",", **options)
