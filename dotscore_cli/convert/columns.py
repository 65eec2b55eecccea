"""The columns inside a scikit-learn pipeline or an ONNX graph, each as a tree in the user's columns."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any, cast

import numpy as np

from dotscore_cli.convert.converted import Range
from dotscore_cli.convert.fold.entries import Folded, Input, Weighed
from dotscore_cli.convert.fold.layer import folded
from dotscore_cli.convert.trees import (
    FALSE,
    TRUE,
    Key,
    Scaled,
    among,
    filled,
    first_past,
    joined,
    looked_up,
    require_small,
    short,
)
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import FUNCTIONS, Call, Constant, Expression, Name, call, names_in
from dotscore_cli.schema.wording import Worded, counted, plain

TIE = 1e-12  # how near a computed number must be to an edge to be on it


class StepError(DotscoreError):
    """What a step does that does not import. Whoever knows the step's name puts it in front."""


@dataclass(eq=False)
class ModelInput:
    """A column that the model was trained on, and what its steps reveal of the values that it takes."""

    name: str
    empty: object = math.nan  # how it is told of an empty cell
    takes_empty: bool = True
    levels: dict[str, Any] = field(default_factory=dict)  # each category, by its key in the schema
    lenient: bool = True
    is_number: bool = False  # arithmetic reads it
    has_codes: bool = False
    rounded: bool = False  # it was stored in single precision
    single: bool = False  # and the steps computed in that too
    low: float | None = None  # beyond these the model has no answer
    high: float | None = None
    usual: Range | None = None

    @property
    def is_category(self) -> bool:
        """One that is also read as a number, and that may be any number, is a number with codes."""
        return bool(self.levels) and not (self.is_number and self.lenient)

    @property
    def findings(self) -> tuple[bool, ...]:
        """What a later step may reveal that changes the trees of earlier ones."""
        both = bool(self.levels) and self.is_number
        return self.rounded, self.single, both, both and self.lenient

    def stored(self, numbers: Floats) -> Any:
        rounded = numbers.astype(np.float32) if self.rounded or self.single else numbers
        return rounded if self.single else rounded.astype(np.float64)

    def values(self, cells: Sequence[str | None] | None, rows: int) -> Any:
        """These cells as a user would pass them. With none, any value will do, since the model does not use it."""
        if cells is None:
            cells = [next(iter(self.levels), plain(self.usual[0] if self.usual else max(self.low or 0, 0) + 1))] * rows
        kinds = set(map(type, self.levels.values()))
        if kinds <= {float} and (not isinstance(self.empty, str | None) or None not in cells):
            return self.stored(np.array([math.nan if cell is None else float(cell) for cell in cells]))
        other = str if str in kinds else float
        return [
            self.empty if cell is None else self.levels[cell] if cell in self.levels else other(cell) for cell in cells
        ]


@dataclass(frozen=True)
class Operation:
    """A step that keeps numbers in order, or reverses it."""

    run: Callable[[Any], Any]  # as the model computes it, to the last bit
    build: Callable[[Expression], Expression] | None = None  # None for a change of precision


@dataclass(frozen=True)
class InputCell:
    """A user's cell, where `fill` stands for an empty one and another value for each code, after some operations."""

    source: ModelInput
    fill: Any = None
    codes: tuple[tuple[tuple[Any, ...], Any], ...] = ()  # a code's spellings, and its value
    operations: tuple[Operation, ...] = ()

    @property
    def has_gaps(self) -> bool:
        return self.fill is None

    @property
    def is_bare(self) -> bool:
        return not any(operation.build for operation in self.operations)

    @property
    def raw(self) -> Expression:
        """As a number, before the operations. To ask for it is to say that the model reads the cell so."""
        source = self.source
        source.is_number, cell = True, Name(source.name)
        numbers: dict[Key, float] = {key: float(value) for key, value in source.levels.items()}
        return self.swapped(looked_up(cell, numbers) if source.is_category else cell, float)

    @property
    def tree(self) -> Expression:
        return reduce(lambda tree, step: step.build(tree) if step.build else tree, self.operations, self.raw)

    def swapped(self, tree: Expression, spell: Callable[[Any], Key]) -> Expression:
        tree = tree if self.fill is None else filled(tree, spell(self.fill))
        for spelt, value in self.codes:
            tree = call("if", among(tree, list(map(spell, spelt))), spell(value), tree)
        return tree

    @np.errstate(all="ignore")
    def run(self, cells: Floats) -> Any:
        return reduce(lambda numbers, step: step.run(numbers), self.operations, self.source.stored(cells))

    def crossing(self, value: float, strictly: bool = False) -> float | None:
        """The least cell from which the column is on the other side of a value."""
        # A value in double precision is not rounded to meet the column.
        return first_past(
            lambda cells: (np.greater if strictly else np.greater_equal)(self.run(cells), np.float64(value))
        )


@dataclass(frozen=True)
class Derived:
    tree: Expression
    tests: tuple[Expression, ...] = ()  # for the number of a bin, whether the column has reached each edge
    has_gaps: bool = False  # it may be NaN, for an imputer to fill. Most steps refuse an empty cell instead


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted sum of columns. Written out, the components of a large PCA would have millions of nodes."""

    columns: Sequence["Column"]  # one list for all the blends that a step makes
    factors: Floats
    shift: float
    has_gaps = False

    @cached_property
    def tree(self) -> Expression:
        pairs = zip(self.factors.tolist(), self.columns, strict=True)
        parts = [call("*", factor, column.tree) for factor, column in pairs if factor]
        return joined("+", [*parts, Constant(self.shift)] if self.shift or not parts else parts)


Column = InputCell | Derived | Blend


def inputs_named(count: int | None, names: Sequence[str] | None) -> list[ModelInput]:
    if names is None:
        raise DotscoreError(
            f"the model takes {counted(count, 'column') if count else 'columns'}, but does not know their names. "
            "Give them in order, with " + Worded("--features a,b,…", python="names=[…].")
        )
    if count is not None and len(names) != count:
        raise DotscoreError(
            f"the model takes {counted(count, 'column')}, but was given {counted(len(names), 'name')}. "
            "Give one for each, in order."
        )
    return [ModelInput(str(name)) for name in names]


def computed(column: Column, operation: Operation) -> Column:
    if isinstance(column, InputCell):
        return InputCell(column.source, column.fill, column.codes, (*column.operations, operation))
    return Derived(operation.build(column.tree), has_gaps=column.has_gaps) if operation.build else column


def applied(column: Column, function: str, *numbers: float) -> Column:
    """A function that keeps the order, of the column and some constants."""
    ufunc, operands = getattr(np, FUNCTIONS[function].ufunc or ""), tuple(map(float, numbers))
    if isinstance(column, Blend) and function in ("+", "-", "*", "/"):
        factors = ufunc(column.factors, *operands) if function in ("*", "/") else column.factors
        return Blend(column.columns, factors, float(ufunc(column.shift, *operands)))
    if function == "*" and operands == (0,):
        return Derived(FALSE)
    return computed(column, Operation(lambda x: ufunc(x, *operands), partial(_readable, function, operands)))


def _readable(function: str, operands: tuple[float, ...], tree: Expression) -> Expression:
    if function == "+" and operands[0] < 0:
        return call("-", tree, -operands[0])
    if function == "clip" and (scaled := Scaled.of(tree)).core != tree and scaled.scale > 0:  # in the column's own unit
        bounds = (short(scaled.center + bound * scaled.scale) for bound in operands)
        return call("/", call("-", call("clip", scaled.core, *bounds), scaled.center), scaled.scale)
    return call(function, tree, *operands)


def cast_to(column: Column, kind: Any) -> Column:
    return computed(column, Operation(lambda numbers: numbers.astype(kind)))


def blended(columns: Sequence[Column], matrix: Any, shift: Any = 0.0) -> list[Column]:
    """`columns @ matrix + shift`."""
    rows = np.array(matrix, dtype=np.float64).T
    return [Blend(columns, row, float(each)) for row, each in zip(rows, np.zeros(len(rows)) + shift, strict=True)]


def bounded(column: Column, low: float, high: float = math.inf) -> None:
    """Notes that the model has no answer beyond these values, which the schema must know if no term shows it."""
    if isinstance(column, InputCell) and (scaled := Scaled.of(column.tree)).core == column.raw and scaled.scale > 0:
        source = column.source
        first = low if column.is_bare and not source.single else column.crossing(low) if low else scaled.center
        if first is not None and (source.low is None or first > source.low):
            source.low = first
        if high < math.inf and (past := column.crossing(high, strictly=True)) is not None:
            source.high = math.nextafter(past, -math.inf)


def usually(column: Column, low: float, high: float) -> None:
    """Notes where training's values lay. Far from there, a power or a spline may drown the proof's other terms."""
    if isinstance(column, InputCell) and None not in (ends := (column.crossing(low), column.crossing(high))):
        column.source.usual = cast(Range, tuple(sorted(cast(Range, ends))))


def is_empty(value: object) -> bool:
    """Whether this is one of the ways in which NumPy and pandas mark an absent value."""
    return value is None or type(value).__name__ == "NAType" or value != value


def spellings(value: Any, single: bool) -> tuple[Any, ...]:
    """A file may hold a number of single precision as it was typed, as 0.1, or widened, as 0.10000000149011612."""
    value = value.item() if isinstance(value, np.generic) else value
    if not single or not isinstance(value, float):
        return (value,)
    return tuple(dict.fromkeys((float(str(np.float32(value))), value, float(np.float32(value)))))


def flagged(column: Column, code: Any) -> Column:
    """1 where the column holds the code or, if there is none, is empty."""
    if not isinstance(column, InputCell) or not column.is_bare:
        return Derived(call("is_empty", column.tree) if code is None else among(column.tree, [float(code)]))
    source = column.source
    if code is None:
        return Derived(call("is_empty", Name(source.name)) if column.fill is None else FALSE)
    spell: Callable[[Any], Key] = str if isinstance(code, str) else float
    return Derived(among(column.swapped(Name(source.name), spell), [*map(spell, spellings(code, source.single))]))


def imputed(column: Column, code: Any, fill: Any) -> Column:
    """With `fill` in place of `code` or, if there is none, of an empty cell."""
    if isinstance(column, InputCell) and column.is_bare and code is not None:
        column.source.has_codes = True
        return replace(column, codes=(*column.codes, (spellings(code, column.source.single), fill)))
    if code is not None:
        if isinstance(column, InputCell):
            raise StepError(f"replaces {code} after another step has changed the values. Put it first.")
        return Derived(call("if", call("==", column.tree, code), fill, column.tree))
    if not column.has_gaps:
        return column
    if not isinstance(column, InputCell):
        tree = _with_default(column.tree, float(fill))
        return Derived(call("if", call("is_empty", tree), fill, tree))
    if column.is_bare:
        return replace(column, fill=fill)
    if (scaled := Scaled.of(column.tree)).core != column.raw:
        return Derived(call("if", call("is_empty", Name(column.source.name)), fill, column.tree))
    # In the cell's own unit. A median may be a bin's edge too, so it must not come back a bit short.
    cell = scaled.center + fill * scaled.scale
    nudge = math.copysign(math.ulp(cell), scaled.scale)
    while column.run(np.array([cell]))[0] < fill:
        cell, nudge = cell + nudge, 2 * nudge
    return replace(column, fill=cell)


def _with_default(tree: Expression, fill: float) -> Expression:
    """An encoder may give an unknown category NaN, which is a lookup with no default."""
    match tree:
        case Call("lookup", (pairs, key)):
            return call("lookup", pairs, key, fill)
        case Call("if", (test, yes, no)):
            return call("if", test, yes, _with_default(no, fill))
    return tree


def reaches(column: Column, edge: float, strictly: bool = False) -> Expression:
    """Whether the column is at an edge or above it, as a test of the cell itself where that can be."""
    if not isinstance(column, InputCell):
        return call(">" if strictly else ">=", column.tree, edge + TIE * abs(edge) * (1 if strictly else -1))
    if not column.operations and not (column.source.rounded or column.source.single):
        return call(">" if strictly else ">=", column.raw, edge)
    cell = column.crossing(edge, strictly)
    there = column.run(np.array([cell or 0.0]))[0] - np.float64(edge)
    holds = bool(there > 0 if strictly else there >= 0)
    return Constant(float(holds)) if cell is None else call(">=" if holds else "<", column.raw, cell)


def binned(tests: Sequence[Expression]) -> Derived:
    return Derived(joined("+", tests or [FALSE]), tuple(tests))


def equals(column: Column, values: Collection[float]) -> Expression:
    """Whether a column that steps have made holds one of the values."""
    if not isinstance(column, Derived) or not column.tests:
        return among(column.tree, list(map(float, values)))
    tests = (TRUE, *column.tests, FALSE)
    bins = [int(value) for value in values if value in range(len(tests) - 1)]
    each = [tests[n] if n == len(tests) - 2 else call("and", tests[n], call("not", tests[n + 1])) for n in bins]
    return joined("or", each or [FALSE])


def first_layer(sources: Sequence[ModelInput], trace: Callable[[], tuple[list[Weighed], Floats]]) -> Folded:
    """Traces the model again whenever its steps reveal what their trees should have allowed for."""
    while True:
        before, (entries, bias) = [source.findings for source in sources], trace()
        if before == [source.findings for source in sources]:
            return folded(list(map(_input, sources)), entries, bias)


def weighed(columns: Sequence[Column], weights: Floats, bias: Floats) -> tuple[list[Weighed], Floats]:
    """`weights` has a row for each column."""
    pairs, shift = _unblended(columns, weights)
    trees = [column.tree for column, _ in pairs]
    require_small(trees)
    reads = [tuple(sorted(names_in(tree))) for tree in trees]
    counts, entries = Counter(reads), []
    for tree, names, (_, weight) in zip(trees, reads, pairs, strict=True):
        # The interactions of the same few columns are one contribution, as they would be in a formula.
        is_group = len(names) == 1 or (1 < len(names) <= 3 and counts[names] > 1)
        entries.append(Weighed(tree, weight, " by ".join(names) if is_group else None))
    return entries, bias + shift


def _unblended(columns: Sequence[Column], weights: Floats) -> tuple[list[tuple[Column, Floats]], Any]:
    """With each blend's weight passed back to its columns, and a constant."""
    pairs: list[tuple[Column, Floats]] = []
    blends: dict[int, list[tuple[Blend, Floats]]] = {}
    for column, weight in zip(columns, weights, strict=True):
        if isinstance(column, Blend):
            blends.setdefault(id(column.columns), []).append((column, weight))
        else:
            pairs.append((column, weight))
    shift = 0.0
    for alike in blends.values():
        factors, theirs = np.array([blend.factors for blend, _ in alike]), np.array([weight for _, weight in alike])
        inner, constant = _unblended(alike[0][0].columns, factors.T @ theirs)
        pairs += inner
        shift += constant + np.array([blend.shift for blend, _ in alike]) @ theirs
    return pairs, shift


def _input(source: ModelInput) -> Input:
    if source.is_category:
        return Input(source.name, tuple(source.levels), source.lenient)
    return Input(source.name) if source.has_codes else Input(source.name, min=source.low, max=source.high)
