"""Makes up rows that reach every weight of a schema. Schemas get committed, so no row comes from the user's data."""

import math
from itertools import pairwise
from random import Random

import numpy as np

from dotscore_cli.convert.converted import Probes
from dotscore_cli.schema.types import Feature, Schema
from dotscore_cli.schema.wording import plain

FEWEST = 48
PINNED = 3  # the first rows, which are plain enough to show: two ordinary ones, and one with empty cells
SATURATED = 20  # a score beyond which a probability hardly moves


def probes_for(schema: Schema, whole: frozenset[str]) -> Probes:
    random = Random(0)
    # Numbers with no center are placed where they cancel a large bias, or every probability would be 0 or 1.
    free = sum(1 for feature in schema.features if feature.weight and not feature.origin)
    bias = schema.bias if schema.link and isinstance(schema.bias, float) and abs(schema.bias) > SATURATED else 0.0
    cases = {f.name: _cases(f, -bias / max(free, 1), random) for f in schema.features}
    rows = max(FEWEST, *(len(ordinary) + len(edge) for ordinary, edge in cases.values()))
    probes = {}
    for feature in schema.features:
        ordinary, edge = cases[feature.name]
        if feature.name in whole and feature.weight is not None:
            ordinary = [str(round(float(cell)) + random.randint(-1, 1)) for cell in ordinary]
        every = [*ordinary, *edge]
        cells = (every * math.ceil(rows / len(every)))[:rows]
        random.shuffle(cells)
        first, second, third = (ordinary[index % len(ordinary)] for index in range(PINNED))
        probes[feature.name] = [first, second, None if feature.allows_empty else third, *cells]
    return probes


def _cases(feature: Feature, share: float, random: Random) -> tuple[list[str], list[str | None]]:
    """Ordinary cells, and those at the edges of the feature's rules."""
    edge: list[str | None] = [*feature.special, *([None] if feature.allows_empty else [])]
    if feature.categories is not None:
        ordinary = list(feature.categories)
        edge += [] if feature.unknown is None else [_unknown(feature)]
    elif feature.bins is not None:
        bounds = [bound for bin_ in feature.bins for bound in (bin_.below, bin_.upto) if bound is not None]
        ends = [bounds[0] - 1 - abs(bounds[0]), *bounds, bounds[-1] + 1 + abs(bounds[-1])] if bounds else [0, 2]
        ordinary = [_middle(low, high) for low, high in pairwise(ends)]
        edge += [plain(x) for bound in bounds for x in (math.nextafter(bound, -math.inf), bound)]
    else:
        ordinary = _numbers(feature, share, random)
    random.shuffle(ordinary)
    return ordinary, edge


def _numbers(feature: Feature, share: float, random: Random) -> list[str]:
    """Spread so that the feature moves the score by about 1, and neither hides the others nor is hidden."""
    size = float(np.abs(feature.weight or 0.0).max())
    spread = abs(feature.scale) * min(1 / size if size else 1, 1e6 if feature.scale == 1 else 1)
    middle = feature.origin
    if not middle and isinstance(feature.weight, float) and feature.weight:
        middle = share * feature.scale / feature.weight
    step = _step(abs(middle) + 1.5 * spread, spread)
    return [plain(round((middle + (3 * random.random() - 1.5) * spread) / step) * step) for _ in range(FEWEST // 2)]


def _middle(low: float, high: float) -> str:
    middle = low / 2 + high / 2
    step = _step(abs(middle), high - low)
    return plain(round(middle / step) * step)


def _step(size: float, spread: float) -> float:
    """A power of two, whose multiples are short, and the same in single precision."""
    return 2.0 ** math.floor(math.log2(max(spread / 16, size / 2**22, 1e-300)))


def _unknown(feature: Feature) -> str:
    """A whole number, since that can stand among text and among numbers."""
    return next(str(code) for code in range(999, 10**9) if not feature.category_index.matches(str(code)))
