"""From a formula's terms, which are products of factors, and their coefficients, to a schema."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from dotscore_cli.convert.converted import Converted, schema_of
from dotscore_cli.convert.fold.entries import Input, Weighed
from dotscore_cli.convert.fold.layer import folded
from dotscore_cli.convert.formula.factors import Columns, Factor, number_in
from dotscore_cli.convert.trees import TRUE, joined, looked_up, rewritten, simplified
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.categories import Categories
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Call, Constant, Expression, Items, Name, names_in, walk, written
from dotscore_cli.schema.names import tidy
from dotscore_cli.schema.parse import parse
from dotscore_cli.schema.types import LinkChoice, OwnLink, Schema
from dotscore_cli.schema.wording import plain, quoted

LINKS: dict[str, LinkChoice | None] = {
    "identity": None,
    "logit": "sigmoid",
    "softmax": "softmax",
    "probit": "probit",
    "cloglog": "cloglog",
    "loglog": OwnLink(probability="exp(-exp(-score))"),
    "log": "exp",
    "logc": OwnLink(prediction="1 - exp(score)"),
}
POWER_LINKS: dict[float, LinkChoice | None] = {1: None, -1: "inverse", -2: OwnLink(prediction="1 / sqrt(score)")}


@dataclass(frozen=True)
class ConvertedFit(Converted):
    targets: tuple[str, ...] = ()  # the columns of the response


@dataclass(frozen=True)
class TermProduct:
    """A term of the formula. Among its columns, the first factor's vary fastest. The intercept has no factors."""

    label: str
    factors: Sequence[Factor]

    @property
    def width(self) -> int:
        return math.prod(factor.coding.shape[1] for factor in self.factors)


@dataclass(frozen=True)
class Design:
    columns: Columns
    products: Sequence[TermProduct]
    coefficients: Floats  # a row for each column of the products, and a column for each output
    offsets: Sequence[Expression] = ()
    known: Sequence[str] = ()  # the training data's columns, in order
    link: LinkChoice | None = None
    classes: tuple[str, ...] = ()

    def schema(self, name: str) -> Schema:
        outputs, entries = self.coefficients.shape[1], list(self._entries())
        read = list(dict.fromkeys(name for entry in entries for name in names_in(entry.tree)))
        inputs = {name: self._input(name, entries) for name in dict.fromkeys([*self.known, *read]) if name in read}
        entries = [replace(entry, tree=_with_numbers(entry.tree, inputs)) for entry in entries]
        fold = folded(list(inputs.values()), entries, np.zeros(outputs))
        places = {group: place for place, group in enumerate(dict.fromkeys(entry.group for entry in entries))}
        terms = tuple(sorted(fold.terms, key=lambda term: places.get(term.group or term.title, -1)))  # steps first
        known = list(dict.fromkeys(self.known))
        return schema_of(name, known, replace(fold, terms=terms), (), self.link, self.classes, binary=outputs == 1)

    def _entries(self) -> Iterator[Weighed]:
        if not np.isfinite(self.coefficients).all():
            raise DotscoreError("the model's coefficients are not all finite. Fit it again.")
        ends = np.cumsum([0, *(each.width for each in self.products)])
        if ends[-1] != len(self.coefficients):
            sizes = f"the model has {len(self.coefficients)} coefficients, and the importer finds {ends[-1]} columns"
            raise DotscoreError(f"{sizes} in its formula. Fit it on a data frame with one value in each cell.")
        for each, coefficients in zip(self.products, np.split(self.coefficients, ends[1:])[:-1], strict=True):
            names = {name for factor in each.factors for part in factor.parts for name in names_in(part)}
            group = names.pop() if len(names) == 1 else each.label
            yield from (Weighed(tree, weight, group) for tree, weight in _expanded(each.factors, coefficients))
        for offset in self.offsets:
            yield Weighed(offset, np.ones(1), offset.name if isinstance(offset, Name) else written(simplified(offset)))

    def _input(self, name: str, entries: Sequence[Weighed]) -> Input:
        if name in self.columns.levels:
            return Input(name, self.columns.levels[name])
        # A column that the formula only compares with text may hold any other text.
        tests = (_tested(node) for entry in entries for node in walk(entry.tree))
        if texts := [key for cell, keys in tests if cell == name for key in keys if isinstance(key, str)]:
            keys = {tidy(text): text for text in texts}
            named = Categories(keys)  # to the model, "m" is one of those others, and is not "M"
            twins = [tidy(cell) for cell in self.columns.held(name) if isinstance(cell, str) and named.matches(cell)]
            return Input(name, tuple(dict.fromkeys(keys.get(x, x) for x in (*keys, *twins))), lenient=True)
        low, high = (end if math.isfinite(end) else None for end in self.columns.limits.get(name, (math.inf,) * 2))
        return Input(name, min=low, max=high)


def _expanded(factors: Sequence[Factor], coefficients: Floats) -> Iterator[tuple[Expression, Floats]]:
    """Each product of the factors' parts, with its weights. The parts of one spline or lookup stay together."""
    outputs = coefficients.shape[1]
    weights = coefficients.reshape(*(factor.coding.shape[1] for factor in factors), outputs, order="F")
    for axis, factor in enumerate(factors):
        weights = np.moveaxis(np.tensordot(factor.coding, weights, (1, axis)), 0, axis)
    whole, summed = next(((axis, factor.summed) for axis, factor in enumerate(factors) if factor.summed), (-1, None))
    for places in product(*([0] if axis == whole else range(len(f.parts)) for axis, f in enumerate(factors))):
        parts = [factor.parts[place] for factor, place in zip(factors, places, strict=True)]
        weight = weights[tuple(slice(None) if axis == whole else place for axis, place in enumerate(places))]
        if summed is None:
            yield joined("*", parts or [TRUE]), weight
            continue
        for output, numbers in zip(np.eye(outputs), (weight.T + 0.0).tolist(), strict=True):
            parts[whole] = summed(numbers)
            yield joined("*", parts), output * any(numbers)


def _tested(node: Expression) -> tuple[str | None, Sequence[float | str]]:
    """The column that the node tests for equality, and the values."""
    match node:
        case Call("==" | "!=", (Name(name), Constant(key)) | (Constant(key), Name(name))):
            return name, [key]
        case Call("in", (Name(name), Items(keys))):
            return name, [key.value for key in keys]
    return None, ()


def _with_numbers(tree: Expression, inputs: dict[str, Input]) -> Expression:
    """A column may be both a factor and a number, as in `factor(year) + year:region`. It stays a category."""

    def is_category(node: Expression) -> bool:
        return isinstance(node, Name) and inputs[node.name].categories is not None

    def change(node: Expression) -> Expression | None:
        if isinstance(node, Name) and is_category(node):
            numbers = {level: number_in(level) for level in inputs[node.name].categories or ()}
            if None in numbers.values():
                raise DotscoreError(
                    f"the formula takes the categories of {quoted(node.name)} for numbers. Store those."
                )
            return looked_up(node, {level: number or 0.0 for level, number in numbers.items()})
        if (
            isinstance(node, Call)
            and node.function in ("is_empty", "==", "!=")
            and all(map(is_category, node.arguments))
        ):
            return node
        return node if _tested(node)[0] else None

    return rewritten(tree, change)


def link_named(name: str, power: float | None) -> LinkChoice | None:
    """`power` is that of a link which raises the mean to one."""
    if power:
        return POWER_LINKS.get(power, OwnLink(prediction=f"score ** {plain(1 / power)}"))
    if name not in LINKS:
        raise DotscoreError(f"the model's link is {name}, which the importer does not know. Fit it with another.")
    return LINKS[name]


def whole_columns(schema: Schema) -> frozenset[str]:
    """Those behind a factor such as `factor(pmin(children, 3))`, which has a level for hardly any other number."""
    nodes = (node for term in schema.terms for node in walk(parse(term.value)))
    return frozenset(name for n in nodes if isinstance(n, Call) and n.function == "lookup" for name in names_in(n))
