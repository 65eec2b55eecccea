"""Polars to read and write, and NumPy's matrix product between: the usual way with many features or outputs."""

import numpy as np
import polars as pl
from linear_model import BIAS, OUTPUT, SCHEMA, WEIGHTS
from polars_files import scan

rows = scan().collect()
z = rows.select(*WEIGHTS).to_numpy() @ np.array(list(WEIGHTS.values())) + BIAS
for layer in SCHEMA.get("layers", ()):
    z = np.maximum(z, 0) @ np.array(layer["weights"]) + layer["bias"]
if classes := SCHEMA.get("classes"):
    odds = np.exp(z - z.max(axis=1, keepdims=True))
    names = [f"{kind}_{name}" for kind in ("score", "probability") for name in classes]
    columns = dict(zip(names, [*z.T, *(odds / odds.sum(axis=1, keepdims=True)).T], strict=True))
    columns["decision"] = pl.Series(classes).gather(z.argmax(axis=1))
else:
    columns = {"score": z.ravel(), "probability": 1 / (1 + np.exp(-z.ravel()))}
    if "decision" in SCHEMA:
        columns["decision"] = pl.Series(["review", "accept"]).gather((z.ravel() > 0).astype(np.int32))
pl.DataFrame({"id": rows["id"], **columns}).write_csv(OUTPUT)
