"""A converted model that can still be run, so that its schema can be held to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dotscore_cli.convert.fold.entries import Folded
from dotscore_cli.schema.types import Layer, LinkChoice, Rule, Schema

# Each feature's cells, as a file would spell them. None is an empty cell.
Probes = Mapping[str, Sequence[str | None]]
Range = tuple[float, float]

ONE_VS_REST = "The model is one-vs-rest, so its probabilities are no softmax. The schema has no link."


@dataclass(frozen=True)
class Answers:
    """What the original makes of some rows, as arrays in its own precision. NaN is no answer."""

    scores: Any
    linked: Any | None
    decisions: list[str] | None


@dataclass(frozen=True)
class Converted:
    schema: Schema
    library: str
    run: Callable[[Probes], Answers]
    notes: tuple[str, ...] = ()
    whole: frozenset[str] = frozenset()  # the features that the original takes only as integers
    ranges: Mapping[str, Range] = field(default_factory=dict)  # of number features in training, where that is known


def schema_of(
    name: str,
    inputs: Sequence[str],
    first_layer: Folded,
    layers: tuple[Layer, ...],
    link: LinkChoice | None,
    classes: tuple[str, ...],
    binary: bool,
) -> Schema:
    """A `binary` model has one score, which picks the second class where it is above 0. Unused columns are ignored."""
    used = {feature.name for feature in first_layer.features}
    return Schema(
        dotscore=1,
        name=name,
        features=first_layer.features,
        terms=first_layer.terms,
        ignore=tuple(name for name in inputs if name not in used),
        bias=first_layer.bias,
        classes=() if binary else classes,
        layers=layers,
        link=link,
        decision=Rule("score > 0", classes[1], classes[0]) if binary and len(classes) == 2 else None,
    )
