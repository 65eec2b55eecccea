"""The schema format as types. The loader and the JSON Schema for editors are both driven by them."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from dotscore_cli.schema.categories import Categories

FORMAT_VERSION = 1
MAX_FEATURES = 100_000
MAX_TERMS = 20_000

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

    @property
    def bound(self) -> float:
        return self.upto if self.upto is not None else self.below or 0.0


class Feature(Part, frozen=True, dict=True):
    """One column: a number with a `weight`, a set of `categories`, or `bins`. One that terms read needs no weight."""

    name: str
    weight: Weight | None = None
    center: float | UnsetType = UNSET
    scale: float = 1.0
    categories: dict[str, Weight] | tuple[str, ...] | None = None
    unknown: Weight | None = None
    bins: tuple[Bin, ...] | None = None
    fill: str | None = None
    missing: Weight | None = None
    special: dict[str, Weight] = {}
    min: float | None = None
    max: float | None = None
    whole: bool = False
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

    @property
    def is_weighted(self) -> bool:
        """Whether it contributes by itself. A weight of 0 for its odd cells only allows them."""
        if self.weight is not None or self.bins is not None or isinstance(self.categories, dict):
            return True
        return any(weight != 0 for _, weight in self.weights())

    @property
    def category_weights(self) -> dict[str, Weight]:
        return self.categories if isinstance(self.categories, dict) else dict.fromkeys(self.categories or (), 0.0)

    @cached_property
    def category_index(self) -> Categories:
        return Categories(self.categories or ())

    def weights(self) -> Iterator[tuple[KeyPath, Weight]]:
        """Every weight that the feature can give, with the keys that lead to it."""
        for key, weight in (("weight", self.weight), ("unknown", self.unknown), ("missing", self.missing)):
            if weight is not None:
                yield (key,), weight
        for key, table in (("categories", self.category_weights), ("special", self.special)):
            for name, weight in table.items():
                yield (key, name), weight
        for index, bin_ in enumerate(self.bins or ()):
            yield ("bins", index, "weight"), bin_.weight


class Term(Part, frozen=True, dict=True, kw_only=True):
    """A further entry of x, computed from features and earlier terms. With no weight, it is a step for later ones."""

    name: str | None = None
    value: str
    weight: Weight | None = None
    center: float | UnsetType = UNSET
    scale: float = 1.0
    bins: tuple[Bin, ...] | None = None
    missing: Weight | None = None
    group: str | None = None
    reason: str | None = None
    baseline: float | None = None

    @property
    def title(self) -> str:
        return self.value.strip() if self.name is None else self.name

    @cached_property
    def as_feature(self) -> Feature:
        """Once it has its value, a term is weighed as a number feature is."""
        keys = ("weight", "center", "scale", "bins", "missing", "reason", "baseline")
        return Feature(self.title, **{key: getattr(self, key) for key in keys})


class Layer(Part, frozen=True):
    """An activation of the outputs before it, then a matrix (a row per input, a column per output)."""

    activation: Activation
    weights: Annotated[tuple[Weight, ...], Meta(min_length=1)]
    bias: Weight = 0.0


class OwnLink(Part, frozen=True):
    """A scorecard's scale: `points` at `odds` good to one bad, and `pdo` points to double the odds.

    Or else an expression in `score`, for the `probability` or the `prediction`.
    """

    points: float | None = None
    odds: Positive | None = None
    pdo: float | None = None
    probability: str | None = None
    prediction: str | None = None


class Rule(Part, frozen=True):
    """`then` where `when` holds, such as `score >= 0`, and otherwise `else`."""

    when: str | None = None
    then: str | None = None
    otherwise: str | None = field(default=None, name="else")


class Example(Part, frozen=True):
    """A pinned row, which `dotscore check` scores again, to the digits written."""

    values: dict[str, str | None]
    score: Decimal | tuple[Decimal, ...]


LinkChoice = Literal["sigmoid", "softmax", "exp", "probit", "cloglog", "inverse"] | OwnLink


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
    link: LinkChoice | None = None
    decision: Rule | tuple[Rule, ...] | None = None
    reasons: Literal["below", "above"] | None = None
    examples: tuple[Example, ...] = ()
    terms: Annotated[tuple[Term, ...], Meta(max_length=MAX_TERMS)] = ()
    sources: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def width(self) -> int:
        """How many outputs the first layer has."""
        weights = (weight for _, entry in self.entries() for _, weight in entry.weights())
        return next((len(weight) for weight in weights if isinstance(weight, tuple)), 1)

    @property
    def link_column(self) -> Literal["probability", "prediction"] | None:
        if self.link in ("exp", "inverse") or (isinstance(self.link, OwnLink) and self.link.prediction is not None):
            return "prediction"
        return None if self.link is None else "probability"

    @property
    def link_formula(self) -> str | None:
        """The link's expression, for a link that may rank rows otherwise than the score does."""
        if isinstance(self.link, OwnLink):
            return self.link.probability or self.link.prediction
        return "1 / score" if self.link == "inverse" else None

    @property
    def has_formulas(self) -> bool:
        return bool(self.terms or self.link_formula)

    def entries(self) -> Iterator[tuple[KeyPath, Feature]]:
        """Each feature and then each term, with the keys that lead to it."""
        for index, feature in enumerate(self.features):
            yield ("features", index), feature
        for index, term in enumerate(self.terms):
            yield ("terms", index), term.as_feature


def width_of(weight: Weight) -> int:
    return len(weight) if isinstance(weight, tuple) else 1
