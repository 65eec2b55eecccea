"""Encodes cells for the dot product: fills, centres and scales numbers, and finds each lookup's slot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.core.lookups import CategoryLookup, Lookup, NumberLookup, number_of
from dotscore_cli.schema.types import Schema


@dataclass(frozen=True)
class Values:
    """A batch's cells, read but not yet encoded."""

    numbers: Floats  # (number and bins features, rows), with NaN for an empty cell
    categories: dict[int, Ints]  # each category feature's slots, by the feature's index

    def take(self, rows: Ints) -> "Values":
        return Values(self.numbers.take(rows, axis=1), {index: slots[rows] for index, slots in self.categories.items()})

    @classmethod
    def join(cls, parts: Sequence["Values"]) -> "Values":
        categories = {
            index: np.concatenate([part.categories[index] for part in parts]) for index in parts[0].categories
        }
        return cls(np.concatenate([part.numbers for part in parts], axis=1), categories)


@dataclass(frozen=True)
class Encoded:
    x: Floats  # (rows, weighted features), centred and scaled
    slots: dict[int, Ints]  # by the feature's index

    def take(self, rows: Ints | slice) -> "Encoded":
        x = self.x[rows] if isinstance(rows, slice) else self.x.take(rows, axis=0)
        return Encoded(x, {index: slots[rows] for index, slots in self.slots.items()})

    @classmethod
    def join(cls, parts: Sequence["Encoded"]) -> "Encoded":
        slots = {index: np.concatenate([part.slots[index] for part in parts]) for index in parts[0].slots}
        return cls(np.concatenate([part.x for part in parts]), slots)


class Encoder:
    def __init__(self, schema: Schema) -> None:
        features, outputs = schema.features, schema.width
        self.numeric = [index for index, feature in enumerate(features) if feature.is_numeric]
        self.weighted = [index for index, feature in enumerate(features) if feature.weight is not None]
        self.numeric_row = {index: row for row, index in enumerate(self.numeric)}
        self.weighted_column = {index: column for column, index in enumerate(self.weighted)}
        self.categories = {i: CategoryLookup(f, outputs) for i, f in enumerate(features) if not f.is_numeric}
        self.numbers = {
            index: NumberLookup(feature, outputs)
            for index, feature in enumerate(features)
            if feature.is_numeric and (feature.bins or feature.special or feature.missing is not None)
        }
        self.lookups: dict[int, Lookup] = dict(sorted({**self.categories, **self.numbers}.items()))

        weighted = [features[index] for index in self.weighted]
        self._rows = slice(None) if self.weighted == self.numeric else [self.numeric_row[i] for i in self.weighted]
        self._center = _column([feature.origin for feature in weighted])
        self._scale = _column([feature.scale for feature in weighted])
        self.standardised = any((feature.origin, feature.scale) != (0, 1) for feature in weighted)
        # An empty cell with no fill stands at the center, where it adds nothing beyond its `missing` weight.
        self._fill = _column([f.origin if f.fill is None else number_of(f.fill) for f in weighted])
        self._fills = any(feature.allows_empty for feature in weighted)

        numeric = [features[index] for index in self.numeric]
        self._min = _column([-math.inf if feature.min is None else feature.min for feature in numeric])
        self._max = _column([math.inf if feature.max is None else feature.max for feature in numeric])
        self.ranged = any(feature.min is not None or feature.max is not None for feature in numeric)
        self.needs_value = np.array([not feature.allows_empty for feature in numeric], dtype=bool)[:, None]

    def encode(self, values: Values) -> Encoded:
        x = values.numbers[self._rows]
        if self._fills:
            x = np.where(np.isnan(x), self._fill, x)
        special = self._special(x, self.weighted_column)
        if self.standardised:
            x = x - self._center
            x /= self._scale
        if special is not None:
            x = np.where(special, 0.0, x)
        slots = {index: lookup.slots(values.numbers[self.numeric_row[index]]) for index, lookup in self.numbers.items()}
        return Encoded(np.ascontiguousarray(x.T), slots | values.categories)

    def out_of_range(self, numbers: Floats) -> Mask:
        outside = (numbers < self._min) | (numbers > self._max)
        special = self._special(numbers, self.numeric_row)
        return outside if special is None else outside & ~special

    def _special(self, numbers: Floats, row_of: dict[int, int]) -> Mask | None:
        """Which cells hold one of their feature's special codes, or None if no feature has any."""
        coded = [(row_of[i], lookup.codes) for i, lookup in self.numbers.items() if lookup.codes and i in row_of]
        if not coded:
            return None
        special = np.zeros(numbers.shape, dtype=bool)
        for row, codes in coded:
            special[row] = np.isin(numbers[row], codes)
        return special


def _column(numbers: Sequence[float]) -> Floats:
    return np.array(numbers, dtype=np.float64)[:, None]
