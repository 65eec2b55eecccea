"""What a table says, as a weighted sum of trees, and the schema that it makes once each factor's coding is chosen."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from dotscore_cli.convert.fold.entries import Input, Weighed
from dotscore_cli.convert.fold.layer import folded
from dotscore_cli.convert.tables.codings import Coding, Level, TableFactor
from dotscore_cli.convert.trees import TRUE, joined
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Expression, Name, call, names_in, written
from dotscore_cli.schema.types import MAX_FEATURES, LinkChoice, Schema
from dotscore_cli.schema.wording import quoted

Codings = Mapping[str, Coding]  # by the factor's name


@dataclass(frozen=True)
class Addend:
    """A row of the table: a weight for each output, times a number, times a contrast of each of some factors."""

    title: str
    weight: tuple[float, ...]
    printed: tuple[str, ...] = ()  # the weights' digits, unless they are exact
    number: Expression = TRUE
    contrasts: tuple[tuple[str, Level], ...] = ()
    is_bin: bool = False
    half: tuple[float, ...] = ()  # how far printing may have moved each weight

    @property
    def factors(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.contrasts)

    @property
    def is_constant(self) -> bool:
        return self.number == TRUE and not self.contrasts


@dataclass(frozen=True)
class PrintedEdge:
    column: str
    at: float
    half: float  # of its last printed digit


@dataclass(frozen=True)
class TableEquation:
    addends: tuple[Addend, ...]
    factors: Mapping[str, TableFactor]
    classes: tuple[str, ...] = ()
    ranges: tuple[Input, ...] = ()  # of the numbers whose bins do not cover the line
    edges: tuple[PrintedEdge, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.addends for name in (*names_in(each.number), *each.factors)))

    @property
    def has_constant(self) -> bool:
        return any(addend.is_constant for addend in self.addends)

    def plus(self, *offsets: Expression) -> "TableEquation":
        added = (Addend(written(tree), (1.0,), number=tree) for tree in offsets)
        return replace(self, addends=(*self.addends, *added))

    def times(self, factor: float) -> "TableEquation":
        """Only the table's own weights change, and no offset's."""
        addends = (replace(a, weight=tuple(factor * w for w in a.weight)) if a.printed else a for a in self.addends)
        return replace(self, addends=tuple(addends))

    def schema(self, name: str, codings: Codings, link: LinkChoice | None) -> Schema:
        inputs = {column: Input(column) for column in self.columns} | {each.name: each for each in self.ranges}
        for column, coding in codings.items():
            inputs[column] = Input(column, tuple(level for level in coding.levels if level is not None))
        model = folded(list(inputs.values()), list(self._entries(codings)), np.zeros(len(self.addends[0].weight)))
        return Schema(1, name, model.features, terms=model.terms, bias=model.bias, classes=self.classes, link=link)

    def _entries(self, codings: Codings) -> Iterator[Weighed]:
        """Whatever the coding, a level or a crossing of levels gets one weight, as its author would look it up."""
        weights: dict[tuple[Expression, tuple[tuple[str, Level], ...]], np.ndarray] = {}
        for addend in self.addends:
            crossed = [codings[name].contrasts[key].items() for name, key in addend.contrasts]
            if math.prod(map(len, crossed)) > MAX_FEATURES:
                raise DotscoreError(f"{quoted(addend.title)} crosses over {MAX_FEATURES:,} levels, which is the limit.")
            for cell in product(*crossed):
                key = addend.number, tuple(zip(addend.factors, (level for level, _ in cell), strict=True))
                weights[key] = weights.get(key, 0) + math.prod(value for _, value in cell) * np.array(addend.weight)
        gapped = {name for name, coding in codings.items() if None in coding.levels}
        for (number, levels), weight in weights.items():
            numbers = [number] * (number != TRUE)
            tree = joined("*", [*numbers, *(_is(name, level, name in gapped) for name, level in levels)] or [TRUE])
            group = ":".join([*map(written, numbers), *(name for name, _ in levels)])
            yield Weighed(tree, weight, group if len(names_in(tree)) > 1 else None)


def _is(name: str, level: Level, may_be_empty: bool) -> Expression:
    empty = call("is_empty", Name(name))
    if level is None:
        return empty
    return call("if", empty, 0, call("==", Name(name), level)) if may_be_empty else call("==", Name(name), level)
