"""Makes the benchmark's seeded data, with a schema for dotscore and the same model as JSON for the peers."""

import json
from pathlib import Path

import numpy as np
import polars as pl

FEATURES = 20
CHUNK = 500_000
NAMES = [f"x{index:02}" for index in range(FEATURES)]


def write_rows(path: Path, rows: int) -> Path:
    """An id and numbers of several sizes with four decimals, as an export of measurements has them."""
    if path.exists():
        return path
    random = np.random.default_rng(1)
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        for start in range(0, rows, CHUNK):
            count = min(CHUNK, rows - start)
            columns = {"id": "r" + pl.Series(np.arange(start, start + count)).cast(pl.String).str.zfill(8)}
            for index, name in enumerate(NAMES):
                columns[name] = random.normal(0, 10 ** (index % 3), count).round(4)
            pl.DataFrame(columns).write_csv(file, include_header=not start)
    return draft.replace(path)


def write_models(folder: Path) -> None:
    """YAML holds JSON, so one file serves dotscore and the peers alike."""
    random = np.random.default_rng(2)

    def features(*shape):
        weights = [random.normal(0, 0.4 / 10 ** (index % 3), shape).tolist() for index in range(FEATURES)]
        return [
            {"name": name, "weight": weight, "center": 0, "reason": name}
            for name, weight in zip(NAMES, weights, strict=True)
        ]

    def layer(inputs, outputs):
        return {"activation": "relu", "weights": random.normal(0, 0.3, (inputs, outputs)).tolist(), "bias": 0.1}

    decision = {"when": "score > 0", "then": "accept", "else": "review"}
    models = {
        "linear": {"features": features(), "bias": 0.25, "link": "sigmoid", "decision": decision},
        "classes": {"features": features(10), "classes": list("abcdefghij"), "link": "softmax"},
        "layers": {"features": features(16), "layers": [layer(16, 8), layer(8, 1)], "link": "sigmoid"},
    }
    models["retuned"] = {**models["linear"], "features": features()}
    ranged = [{**feature, "min": -1000, "max": 1000} for feature in models["linear"]["features"]]
    models["ranged"] = {**models["linear"], "features": ranged}
    for name, model in models.items():
        (folder / f"{name}.yaml").write_text(json.dumps({"dotscore": 1, "name": name, "id": "id", **model}))
