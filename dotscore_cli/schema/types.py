"""The schema format as types. The loader and the JSON Schema for editors are both driven by them."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from dotscore_cli.schema.categories import Categories

FORMAT_VERSION = 1
MAX_FEATURES = 100_000

Positive = Annotated[float, Meta(gt=0)]
Weight = float | tuple[float, ...]
Activation = Literal["relu", "sigmoid", "tanh", "identity"]
KeyPath = tuple[str | int, ...]


class Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Settings that every part of a schema shares."""


class Bin(Part, frozen=True):
    """The weight of values `below` (<) or `upto` (≤) a bound. The last bin has no bound."""

    weight: Weight
    below: float | None = None
    upto: float | None = None


class Feature(Part, frozen=True, dict=True):
    """One column: a number with a `weight`, a set of `categories`, or `bins`."""

    name: str
    weight: Weight | None = None
    center: float | UnsetType = UNSET
    scale: float = 1.0
    categories: dict[str, Weight] | None = None
    unknown: Weight | None = None
    bins: tuple[Bin, ...] | None = None
    fill: str | None = None
    missing: Weight | None = None
    special: dict[str, Weight] = {}
    min: float | None = None
    max: float | None = None
    reason: str | None = None
    baseline: float | None = None

    @property
    def is_numeric(self) -> bool:
        return self.categories is None

    @property
    def origin(self) -> float:
        """The center, which is 0 unless one is given."""
        return 0.0 if self.center is UNSET else self.center

    @property
    def allows_empty(self) -> bool:
        return self.fill is not None or self.missing is not None

    @cached_property
    def category_index(self) -> Categories:
        return Categories(self.categories or ())

    def weights(self) -> Iterator[tuple[KeyPath, Weight]]:
        """Every weight that the feature can give, with the keys that lead to it."""
        for key, weight in (("weight", self.weight), ("unknown", self.unknown), ("missing", self.missing)):
            if weight is not None:
                yield (key,), weight
        for key, table in (("categories", self.categories or {}), ("special", self.special)):
            for name, weight in table.items():
                yield (key, name), weight
        for index, bin_ in enumerate(self.bins or ()):
            yield ("bins", index, "weight"), bin_.weight


class Layer(Part, frozen=True):
    """An activation of the outputs before it, then a matrix (a row per input, a column per output)."""

    activation: Activation
    weights: Annotated[tuple[Weight, ...], Meta(min_length=1)]
    bias: Weight = 0.0


class Points(Part, frozen=True):
    """A scorecard's scale: `points` at `odds` good to one bad, and `pdo` points to double the odds."""

    points: float
    odds: Positive
    pdo: float


class Rule(Part, frozen=True):
    """`then` where `when` holds, such as `score >= 0`, and otherwise `else`."""

    when: str | None = None
    then: str | None = None
    otherwise: str | None = field(default=None, name="else")


class Example(Part, frozen=True):
    """A pinned row, which `dotscore check` scores again, to the digits written."""

    values: dict[str, str | None]
    score: Decimal | tuple[Decimal, ...]


Link = Literal["sigmoid", "softmax", "exp"] | Points


class Schema(Part, frozen=True):
    """A dotscore schema: features in order, each with its weight."""

    dotscore: Literal[1]
    name: str
    features: Annotated[tuple[Feature, ...], Meta(min_length=1, max_length=MAX_FEATURES)]
    id: str | None = None
    ignore: tuple[str, ...] = ()
    columns: tuple[str, ...] | None = None
    empty: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    bias: Weight = 0.0
    classes: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()
    link: Link | None = None
    decision: Rule | tuple[Rule, ...] | None = None
    reasons: Literal["below", "above"] = "below"
    examples: tuple[Example, ...] = ()

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def width(self) -> int:
        """How many outputs the first layer has."""
        weights = (weight for feature in self.features for _, weight in feature.weights())
        return next((len(weight) for weight in weights if isinstance(weight, tuple)), 1)

    @property
    def has_probability(self) -> bool:
        return self.link not in (None, "exp")


def width_of(weight: Weight) -> int:
    return len(weight) if isinstance(weight, tuple) else 1
