"""What an importer gives to be folded, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from msgspec import UNSET, UnsetType

from dotscore_cli.convert.trees import (
    Scaled,
)
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.expression import Expression
from dotscore_cli.schema.types import Feature, Term, Weight


@dataclass(frozen=True)
class Input:
    """A column of the user's data, as the model takes it."""

    name: str
    categories: tuple[str, ...] | None = None
    lenient: bool = False  # whether it takes categories that are not listed
    min: float | None = None
    max: float | None = None
    whole: bool = False  # whether it takes only integers, so that bins which end at 18 and start at 19 have no gap
    binned: bool = False  # whether points that are the same for every number stay its own, as a scorecard's do


@dataclass(frozen=True)
class Weighed:
    """With no `group`, a sum is taken apart, and each part that reads one column joins that column's contribution."""

    tree: Expression
    weight: Floats  # for each output
    group: str | None = None


@dataclass(frozen=True)
class Folded:
    features: tuple[Feature, ...]  # in the inputs' order, without those that nothing reads
    terms: tuple[Term, ...]
    bias: Weight


def as_weight(numbers: Any) -> Weight:
    values = (np.ravel(numbers).astype(np.float64) + 0.0).tolist()
    return cast(float, values[0]) if len(values) == 1 else tuple(values)


def center_of(scaled: Scaled) -> float | UnsetType:
    return scaled.center if scaled.center or scaled.centred else UNSET


def merged(parts: Sequence[tuple[Scaled, Floats]]) -> tuple[Scaled, Floats, Floats]:
    """Several scalings of one value as the first: that, its weight, and a constant."""
    first = parts[0][0]
    weight = np.sum([its * (first.scale / scaled.scale) for scaled, its in parts], axis=0)
    return first, weight, np.sum([its * (first.center - scaled.center) / scaled.scale for scaled, its in parts], axis=0)
