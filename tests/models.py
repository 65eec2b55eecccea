"""Random schemas with rows to match, and a plain, row-by-row scorer that shares no code with dotscore."""

import math
from itertools import pairwise

from hypothesis import strategies as st

WEIGHTS = st.integers(-300, 300).map(lambda hundredths: hundredths / 100)
ACTIVATIONS = {"relu": lambda z: max(z, 0), "sigmoid": lambda z: (1 + math.tanh(z / 2)) / 2, "tanh": math.tanh}
ACTIVATIONS["identity"] = lambda z: z


def vector(width):
    return st.lists(WEIGHTS, min_size=width, max_size=width)


@st.composite
def features(draw, name, width):
    """A feature, and a strategy for its cells."""
    weight, numbers = vector(width), st.integers(-40, 40).map(lambda tenths: str(tenths / 10))
    kind = draw(st.sampled_from(["weight", "categories", "bins"]))
    if kind == "categories":
        feature = {"categories": {key: draw(weight) for key in "uvw"}, "unknown": draw(weight)}
        cells, optional = st.sampled_from("uvwz"), {"fill": st.just("v")}
    else:
        cells, optional = numbers, {"fill": numbers, "special": st.fixed_dictionaries({"1": weight})}
        optional |= {"min": st.just(-4), "max": st.just(4)}
        if kind == "bins":
            bounds = [{"below": -1}, {"upto": 2}, {}]
            feature = {"bins": [{**bound, "weight": draw(weight)} for bound in bounds]}
        else:
            feature = {"weight": draw(weight)}
            optional |= {"center": WEIGHTS, "scale": WEIGHTS.filter(lambda scale: abs(scale) > 0.2)}
    feature |= {"name": name, **draw(st.fixed_dictionaries({}, optional={**optional, "missing": weight}))}
    return feature, cells | st.just("NA") if {"fill", "missing"} & feature.keys() else cells


@st.composite
def models(draw, depths=(0, 2), outputs=(1, 3), activations=tuple(ACTIVATIONS)):
    """The keys of a schema, and rows of cells."""
    widths = [*(draw(st.integers(1, 3)) for _ in range(draw(st.integers(*depths)))), draw(st.integers(*outputs))]
    drawn = [draw(features(f"f{index}", widths[0])) for index in range(draw(st.integers(1, 4)))]
    layers = [
        {
            "activation": draw(st.sampled_from(activations)),
            "weights": [draw(vector(width)) for _ in range(inputs)],
            "bias": draw(vector(width)),
        }
        for inputs, width in pairwise(widths)
    ]
    keys = {"features": [feature for feature, _ in drawn], "bias": draw(vector(widths[0])), "layers": layers}
    if widths[-1] > 1:
        keys |= {"classes": list("pqr"[: widths[-1]]), "link": "softmax"}
    else:
        keys["decision"] = [{"when": "score >= 1", "then": "hi"}, {"when": "score > -1", "then": "mid"}, {"else": "lo"}]
    return keys, draw(st.lists(st.tuples(*(cells for _, cells in drawn)), min_size=2, max_size=5))


def as_csv(keys, rows):
    return "".join(",".join(row) + "\n" for row in [[feature["name"] for feature in keys["features"]], *rows])


def term(feature, cell, output):
    if cell == "NA":
        filled = term(feature, feature["fill"], output) if "fill" in feature else 0
        return filled + (feature["missing"][output] if "missing" in feature else 0)
    if "categories" in feature:
        return feature["categories"].get(cell, feature["unknown"])[output]
    x = float(cell)
    if "special" in feature and x == 1:
        return feature["special"]["1"][output]
    if "bins" in feature:
        return feature["bins"][0 if x < -1 else 1 if x <= 2 else 2]["weight"][output]
    return feature["weight"][output] * (x - feature.get("center", 0)) / feature.get("scale", 1)


def dot_product(keys, row):
    pairs = list(zip(keys["features"], row, strict=True))
    return [sum(term(feature, cell, output) for feature, cell in pairs) for output in range(len(keys["bias"]))]


def finish(keys, dots):
    """The scores, from the first layer's dot products."""
    z = [dot + bias for dot, bias in zip(dots, keys["bias"], strict=True)]
    for layer in keys["layers"]:
        hidden = list(zip(map(ACTIVATIONS[layer["activation"]], z), layer["weights"], strict=True))
        z = [sum(h * row[output] for h, row in hidden) + bias for output, bias in enumerate(layer["bias"])]
    return z
