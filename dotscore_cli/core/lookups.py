"""Weights that are looked up, not multiplied: categories, bins, special codes and empty cells.

Each cell falls in one slot of its feature's table, so a feature with 10,000 categories costs no more than one
with two.
"""

import math

import numpy as np

from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.core.dot import as_matrix
from dotscore_cli.schema.notation import PLAIN
from dotscore_cli.schema.types import Bin, Feature, Weight

# Up to this many, comparing with every edge is quicker than a search, whose branches cannot be foreseen.
FEW_EDGES = 64


class Lookup:
    """A table with a row of weights for each slot. The last slot is for an empty cell."""

    def __init__(self, feature: Feature, weights: list[Weight], filled: int | None, outputs: int) -> None:
        """`filled` is the slot of the value that an empty cell stands for."""
        self.feature = feature
        self.empty = len(weights)
        self.table = as_matrix([*weights, feature.missing or 0.0], outputs)
        if filled is not None:
            self.table[self.empty] += self.table[filled]

    def possible(self) -> list[int]:
        """The slots that a good row can fall in."""
        return list(range(self.empty + self.feature.allows_empty))


class CategoryLookup(Lookup):
    """Slots: each category, then `unknown`, then empty."""

    def __init__(self, feature: Feature, outputs: int) -> None:
        weights = feature.categories or {}
        self.categories = feature.category_index
        self.slot_of = {key: slot for slot, key in enumerate(weights)}
        self.unknown = len(weights)
        filled = None if feature.fill is None else (*self.categories.matches(feature.fill), self.unknown)[0]
        super().__init__(feature, [*weights.values(), feature.unknown or 0.0], filled, outputs)

    def possible(self) -> list[int]:
        return [slot for slot in super().possible() if slot != self.unknown or self.feature.unknown is not None]


class NumberLookup(Lookup):
    """Slots: each bin (a weighted number has one, which adds nothing), each special code, then empty."""

    def __init__(self, feature: Feature, outputs: int) -> None:
        bins = feature.bins or (Bin(0.0),)
        self.edges = np.array([_first_above(bin_) for bin_ in bins[:-1]])
        self.codes = [number_of(code) for code in feature.special]
        filled = None if feature.fill is None else int(self._held(np.array([number_of(feature.fill)]))[0])
        super().__init__(feature, [*(bin_.weight for bin_ in bins), *feature.special.values()], filled, outputs)

    def slots(self, x: Floats) -> Ints:
        slots = self._held(x)
        slots[np.isnan(x)] = self.empty
        return slots

    def _held(self, x: Floats) -> Ints:
        if len(self.edges) <= FEW_EDGES:
            slots: Ints = (x >= self.edges[:, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
        else:
            slots = np.searchsorted(self.edges, x, side="right")
        for slot, code in enumerate(self.codes, len(self.edges) + 1):
            slots[x == code] = slot
        return slots


def number_of(text: str | None) -> float:
    """A schema's `fill` or special code as a number, and NaN where there is none."""
    number = None if text is None else PLAIN.number(text)
    return math.nan if number is None else number


def _first_above(bin_: Bin) -> float:
    """The smallest number that is past this bin."""
    return math.nextafter(bin_.upto, math.inf) if bin_.upto is not None else bin_.below or 0.0
