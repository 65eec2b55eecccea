"""A hand-written DuckDB query that checks nothing."""

import duckdb
from linear_model import BIAS, DATA, FEATURES, OPTIONS, OUTPUT


def term(feature):
    name = feature["name"]
    if "categories" in feature:
        return f"CASE {name} {' '.join(f'WHEN {k!r} THEN {w:.17e}' for k, w in feature['categories'].items())} END"
    if "bins" in feature:
        *bounded, last = feature["bins"]
        whens = " ".join(f"WHEN {name} < {bin_['below']} THEN {bin_['weight']:.17e}" for bin_ in bounded)
        return f"CASE {whens} ELSE {last['weight']:.17e} END"
    return f"{name} * {feature['weight']:.17e}"


if DATA.endswith((".parquet", ".jsonl")):
    source = f"'{DATA}'"
else:
    types = {"id": "VARCHAR"} | {f["name"]: "VARCHAR" if "categories" in f else "DOUBLE" for f in FEATURES}
    types |= {"note": "VARCHAR"} if "multiline" in OPTIONS else {}
    marks = (
        "delim=';', decimal_separator=','"
        if "semicolons" in OPTIONS
        else "delim='\t'"
        if ".tsv" in DATA
        else "delim=','"
    )
    rejects = ", store_rejects=true" * ("rejects" in OPTIONS)
    path = "/dev/stdin" if DATA == "-" else DATA
    source = f"read_csv('{path}', auto_detect=false, header=true, columns={types}, {marks}{rejects})"
format_ = {"parquet": "FORMAT parquet", "jsonl": "FORMAT json", "tsv": "DELIMITER '\t'"}.get(
    OUTPUT.split(".")[-1], "HEADER"
)
duckdb.sql(f"""
    COPY (
        SELECT id, score, 1 / (1 + exp(-score)) AS probability, if(score > 0, 'accept', 'review') AS decision
        FROM (SELECT id, {" + ".join(map(term, FEATURES))} + {BIAS:.17e} AS score FROM {source})
    ) TO '{OUTPUT}' ({format_})
""")
if "rejects" in OPTIONS:
    duckdb.sql(f"COPY reject_errors TO '{OUTPUT}.rejects.csv'")
