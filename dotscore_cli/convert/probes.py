"""Makes up rows that reach every weight of a schema. Schemas get committed, so no row comes from the user's data."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from random import Random

import numpy as np

from dotscore_cli.convert.converted import Probes, Range
from dotscore_cli.convert.trees import Evaluator, Scaled, rewritten
from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.core.compute import Computation
from dotscore_cli.core.decision import FirstBand
from dotscore_cli.core.model import Model
from dotscore_cli.core.values import Cells, Values
from dotscore_cli.schema.contract import ColumnSpec
from dotscore_cli.schema.expression import (
    COMPARISONS,
    SCORE,
    BySlot,
    Call,
    Constant,
    Expression,
    Items,
    Name,
    Pairs,
    names_in,
    walk,
)
from dotscore_cli.schema.names import tidy
from dotscore_cli.schema.parse import DEEPEST
from dotscore_cli.schema.splines import pieces_of
from dotscore_cli.schema.types import Feature
from dotscore_cli.schema.wording import plain

FEWEST = 48
PINNED = 3  # the first rows, which are plain enough to show: two ordinary ones, and one with empty cells
SATURATED = 20  # a score beyond which a probability hardly moves
MOST_ROWS, MOST_NUMBERS = 4000, 20_000_000  # for the terms' sake, and what it takes to score them
LARGEST_STEP = 2000  # nodes. Steps that each read the one before twice would be too large even to walk
WAYS = (-math.inf, 0, math.inf)  # a bound, and the floats on either side of it
TESTS = (*COMPARISONS, "in")


@dataclass
class Usage:
    """How the terms read one number feature."""

    needed: set[Expression] = field(default_factory=set)  # parts that read no other, and must have a value
    exact: set[float] = field(default_factory=set)  # the numbers with which a cell itself is compared
    turns: set[tuple[Expression, float]] = field(default_factory=set)  # a part, and a value at which something changes
    usual: Range | None = None  # as a center and a scale suggest


@dataclass(frozen=True)
class Pool:
    """A feature's made-up cells: the ordinary ones, and then those at the edges of its rules."""

    cells: list[str | None]
    ordinary: int

    @property
    def pinned(self) -> tuple[int, int, int]:
        return 0, 1 % self.ordinary, len(self.cells) - 1 if self.cells[-1] is None else 2 % self.ordinary

    def read(self, column: ColumnSpec) -> Cells:
        if column.categories is None:
            return np.array([math.nan if cell is None else float(cell) for cell in self.cells])
        matches, unknown = column.categories.matches, column.unknown_slot
        return np.array([column.empty_slot if cell is None else (*matches(cell), unknown)[0] for cell in self.cells])


def probes_for(model: Model, whole: frozenset[str], ranges: Mapping[str, Range]) -> Probes:
    schema, random, trees = model.schema, Random(0), _inlined(model)
    # Numbers with no center are placed where they cancel a large bias, or every probability would be 0 or 1.
    free = sum(1 for feature in schema.features if feature.weight and not feature.origin)
    bias = schema.bias if schema.link and isinstance(schema.bias, float) and abs(schema.bias) > SATURATED else 0.0
    readings, pools = _readings(model, trees), []
    for index, feature in enumerate(schema.features):
        reading = readings.get(index)
        usual = ranges.get(feature.name) or _usual(feature, reading, -bias / max(free, 1))
        pools.append(_pool(feature, reading, usual, feature.whole or feature.name in whole, random))
    rows = max(FEWEST, *(len(pool.cells) for pool in pools))
    sizes = np.array([len(pool.cells) for pool in pools])[:, None]
    each_once = np.random.default_rng(0).permuted(np.arange(rows) % sizes, axis=1)
    picks = np.hstack([[pool.pinned for pool in pools], each_once])
    is_tuned = isinstance(model.decider, FirstBand) and any(each.value for each in model.decider.thresholds)
    if schema.has_formulas or is_tuned:
        picks = RowSearch(model, pools).widened(picks, trees)
    return {
        name: [pool.cells[pick] for pick in row]
        for name, pool, row in zip(schema.names, pools, picks.tolist(), strict=True)
    }


def _pool(feature: Feature, reading: Usage | None, usual: Range | None, whole: bool, random: Random) -> Pool:
    if feature.categories is not None:
        ordinary, edge = list(feature.categories), [] if feature.unknown is None else [_unknown(feature)]
    else:
        ordinary, edge = (list(map(plain, each)) for each in _numbers(feature, reading, usual, whole, random))
    random.shuffle(ordinary)
    return Pool([*ordinary, *edge, *feature.special, *([None] if feature.allows_empty else [])], len(ordinary))


def _unknown(feature: Feature) -> str:
    """A whole number, since that can stand among text and among numbers."""
    return next(str(code) for code in range(999, 10**9) if not feature.category_index.matches(str(code)))


def _usual(feature: Feature, reading: Usage | None, share: float) -> Range | None:
    """Spread so that the feature moves the score by about 1, and neither hides the others nor is hidden."""
    if feature.weight is None or (reading and not feature.origin):
        return reading.usual if reading else None
    size = float(np.abs(feature.weight).max())
    spread = abs(feature.scale) * min(1 / size if size else 1, 1e6 if feature.scale == 1 else 1)
    middle = feature.origin
    if not middle and isinstance(feature.weight, float) and feature.weight:
        middle = share * feature.scale / feature.weight
    return middle - 1.5 * spread, middle + 1.5 * spread


def _numbers(
    feature: Feature, reading: Usage | None, usual: Range | None, whole: bool, random: Random
) -> tuple[list[float], list[float]]:
    """Ordinary numbers, and those on, between and beyond the places where something changes."""
    bounds = {bin_.bound for bin_ in (feature.bins or ())[:-1]} | (reading.exact if reading else set())
    turns = set(bounds)
    if reading:
        evaluator = Evaluator(Feature(feature.name))
        turns.update(x for tree, value in reading.turns for x in _crossings(evaluator, tree, value))
    pieces, shares = list(pairwise(_with_ends(sorted(turns)))), [random.random() for _ in range(FEWEST // 2)]
    ordinary = between = [x for piece in pieces for x in _within(*piece, [0.5])]
    if usual or not pieces:
        ordinary = _within(*(usual or (0.5, 4.0)), shares)
    elif reading:
        ordinary = [x for piece in pieces for x in _within(*piece, (0.1 + 0.8 * share for share in shares[:6]))]
    edge = [*(between if usual or reading else ()), *(math.nextafter(x, x + way) for x in bounds for way in WAYS)]
    if whole:
        ordinary = [round(x) + random.randint(-1, 1) for x in ordinary]
        edge = sorted({to_whole(x) for x in edge for to_whole in (math.floor, math.ceil)})
    if not reading and feature.min is None and feature.max is None:
        return ordinary, edge

    def possible(numbers: list[float]) -> list[float]:
        cells, column = np.array(numbers, dtype=np.float64), ColumnSpec.of(feature)
        keep = (cells > column.low) & (cells < column.high)
        for tree in reading.needed if reading else ():
            keep &= np.isfinite(evaluator.at(tree, cells))
        return list(cells[keep].tolist())

    limits = [limit for limit in (feature.min, feature.max) if limit is not None]
    inside = [x for piece in pairwise(_with_ends(limits)) for x in _within(*piece, shares)]
    edge, inside = possible(edge), [round(x) if whole else x for x in inside]
    return possible(ordinary) or possible(inside) or edge or ordinary, edge


def _with_ends(turns: Sequence[float]) -> list[float]:
    """With a short piece beyond each end, which may yet be positive, and then a long one."""
    if not turns:
        return []
    low, high = turns[0], turns[-1]
    reach = high - low or abs(low) or 2.0
    return [low - reach, low - min(reach, abs(low) or reach) / 4, *turns, high + reach / 4, high + reach]


def _within(low: float, high: float, shares: Iterable[float]) -> list[float]:
    """Multiples of a power of two, which are short, and the same in single precision."""
    step = 2.0 ** math.floor(math.log2(max((high - low) / 48, max(abs(low), abs(high)) / 2**22, 1e-300)))
    numbers = (round((low + share * (high - low)) / step) * step for share in shares)
    return [low if number < low else high if number > high else number for number in numbers]


def _crossings(evaluator: Evaluator, tree: Expression, value: float) -> Iterator[float]:
    """About where the tree passes through a value."""
    if isinstance((scaled := Scaled.of(tree)).core, Name):
        yield scaled.center + value * scaled.scale
        return

    def brackets(grid: Floats) -> list[Floats]:
        numbers = evaluator.at(tree, grid)
        passes = (np.diff(numbers > value) & np.isfinite(numbers[1:]) & np.isfinite(numbers[:-1])).nonzero()[0]
        return [grid[place : place + 2] for place in passes[:4]]

    sizes = np.geomspace(1e-9, 1e12, 400)
    for ends in brackets(np.concatenate([-sizes[::-1], sizes])):
        yield from (float(near[0]) for near in brackets(np.linspace(ends[0], ends[1], 4096)))


def _inlined(model: Model) -> list[Expression]:
    """Each weighted term and the link, with its steps written out. A term's bins stand as comparisons."""
    formulas, made, bulks = model.formulas, dict[int, Expression](), dict[str, tuple[int, int]]()

    def bulk(node: Expression) -> tuple[int, int]:
        """How many nodes it has when it is written out, and how deep."""
        if not isinstance(node, Call):
            return bulks.get(node.name, (1, 1)) if isinstance(node, Name) else (1, 1)
        sizes, depths = zip((1, 0), *map(bulk, node.arguments), strict=True)
        return sum(sizes), 1 + max(depths)

    def inlined(tree: Expression) -> Expression:
        return rewritten(tree, lambda node: made.get(formulas.index[node.name]) if isinstance(node, Name) else None)

    trees = []
    for (index, formula), term in zip(formulas.terms.items(), model.schema.terms, strict=True):
        made[index] = inlined(formula.tree)
        trees += [made[index]] * (index in model.terms)
        trees += [Call("<", (made[index], Constant(bin_.bound))) for bin_ in (term.bins or ())[:-1]]
        size, depth = bulks[tidy(term.title)] = bulk(formula.tree)
        if size > LARGEST_STEP or depth > DEEPEST:  # to later terms, it is a number that no one column decides
            made[index], bulks[tidy(term.title)] = SCORE, (1, 1)
    return trees + ([inlined(formulas.link.tree)] if formulas.link else [])


def _turns(node: Expression) -> list[tuple[Expression, Sequence[Expression | float]]]:
    """Operands, each with the values at which the node changes its ways."""
    match node:
        case Call("in", (x, Items(keys))) | Call("lookup", (Pairs(keys), x, *_)):
            return [(x, keys)]
        case Call("spline" | "bspline", (x, Pairs(knots) | Items(knots), *_)):
            is_cycle = any(isinstance(part, Call) and part.function == "floor" for part in walk(x))
            return [] if is_cycle else [(x, knots)]
        case Call("floor" | "ceil", (x,)):
            return [(x, [0.0, 1.0])]
        case Call(function, operands) if function in (*COMPARISONS, "min", "max", "clip"):
            return [(x, operands) for x in operands]
        case Call("log" | "log2" | "log10" | "sqrt" | "abs" | "sign", (x,)) | Call("/", (_, x)):
            return [(x, [0.0])]
        case Call("log1p", (x,)):
            return [(x, [-1.0])]
        case Call("**", (x, Constant(float(power)))) if power < 0 or power % 1:
            return [(x, [0.0])]
    return []


def _readings(model: Model, trees: Sequence[Expression]) -> dict[int, Usage]:
    readings, index = defaultdict[int, Usage](Usage), model.formulas.index
    seen: dict[tuple[int, bool], int | None] = {}

    def lone(node: Expression, needed: bool) -> int | None:
        """The one number feature that the node reads: None if it reads nothing, and -1 if anything else."""
        if isinstance(node, Name) and model.columns[index[node.name]].categories is None:
            return index[node.name] if readings[index[node.name]] else None
        if not isinstance(node, Call) or node == SCORE:
            return None if isinstance(node, Constant | Items | Pairs) else -1
        if (id(node), needed) in seen:
            return seen[id(node), needed]
        branches = node.function in ("if", "and", "or", "lookup")
        reads = {id(x): lone(x, needed and not (branches and n)) for n, x in enumerate(node.arguments)}
        for x, values in _turns(node):
            if (read := reads[id(x)]) is not None and read >= 0:
                numbers = [
                    v if isinstance(v, float) else float(v.value) for v in values if isinstance(v, Constant | float)
                ]
                readings[read].turns.update((x, number) for number in numbers)
                if isinstance(x, Name) and node.function in (*TESTS, "lookup", "clip", "spline", "bspline"):
                    readings[read].exact.update(numbers)
        only, *others = set(reads.values()) - {None} or {None}
        if only is not None and only >= 0 and not others:
            scaled = Scaled.of(node)
            if isinstance(scaled.core, Name) and scaled.center and scaled.scale != 1:
                readings[only].usual = scaled.center - abs(scaled.scale), scaled.center + 1.5 * abs(scaled.scale)
            elif needed and _turns(node):
                readings[only].needed.add(node)
        return seen.setdefault((id(node), needed), -1 if others else only)

    for tree in trees:
        lone(tree, True)
    return readings


class RowSearch:
    """Finds the rows that no column can give alone. Rows are a matrix of picks, with a line for each feature's pool."""

    def __init__(self, model: Model, pools: Sequence[Pool]) -> None:
        self._model, self._pools, self._random = model, pools, np.random.default_rng(0)
        self._cells = [pool.read(column) for pool, column in zip(pools, model.columns, strict=False)]
        self._most = max(FEWEST, min(MOST_ROWS, MOST_NUMBERS // model.row_size))

    def widened(self, picks: Ints, trees: Sequence[Expression]) -> Ints:
        picks = self._mended(np.hstack([picks, self._pairings(trees)]))
        spare = self._drawn(self._most)
        spare = spare[:, ~self._model.score(self._values(spare)).failed]
        if not spare.size:
            return picks
        found = {int(row) for kinds in self._kinds(spare) for row in np.unique(kinds, return_index=True)[1]}
        return np.hstack([picks, spare[:, sorted(found)]])

    def _drawn(self, rows: int) -> Ints:
        """Mostly of ordinary cells."""
        sizes = np.array([(pool.ordinary, len(pool.cells)) for pool in self._pools])
        return self._random.integers(sizes[:, (np.arange(rows) % 4 == 3).astype(int)])

    def _values(self, picks: Ints) -> Values:
        cells, contract = [cells[row] for cells, row in zip(self._cells, picks, strict=True)], self._model.contract
        numbers = np.array([cells[index] for index in contract.numeric]).reshape(-1, picks.shape[1])
        return Values(numbers, {index: cells[index] for index in contract.categorical})

    def _pairings(self, trees: Sequence[Expression]) -> Ints:
        """A row for each combination of the levels that a term names."""
        wanted: dict[tuple[tuple[int, np.intp], ...], None] = {}
        for tree in trees:
            named = defaultdict[int, set[int]](set)
            for node in walk(tree):
                if isinstance(node, BySlot):
                    slots = (slot for slot, number in enumerate(node.numbers) if number != node.numbers[-1])
                    named[self._model.formulas.index[node.name]].update(slots)
            if named and len(names_in(tree)) > 1:
                levels = [[(i, pick) for pick in np.flatnonzero(np.isin(self._cells[i], [*named[i]]))] for i in named]
                wanted.update(zip(product(*levels), [None] * self._most, strict=False))
        picks = self._drawn(min(len(wanted), 4 * self._most))
        for row, combination in zip(picks.T, wanted, strict=False):
            for index, pick in combination:
                row[index] = pick
        return picks

    def _mended(self, picks: Ints) -> Ints:
        """With other numbers in the rows where a term has no value. A row that no numbers mend is for the proof."""
        numeric = self._model.contract.numeric
        for attempt in range(FEWEST):
            if not (failed := np.flatnonzero(self._model.score(self._values(picks)).failed)).size:
                break
            for index, drawn in zip(numeric, self._drawn(len(failed))[numeric], strict=True):
                is_empty = np.isnan(self._cells[index][picks[index, failed]])
                redrawn = (
                    ~is_empty & ~np.isnan(self._cells[index][drawn]) & (self._random.random(len(failed)) < attempt / 8)
                )
                picks[index, failed[redrawn]] = drawn[redrawn]
        return picks

    def _kinds(self, picks: Ints) -> Iterator[Cells]:
        """Ways to sort the rows, such as by the side of a comparison. The proof takes a row of each sort."""
        model, values = self._model, self._values(picks)
        scored, cells = model.score(values), model.with_terms(values)
        computation = Computation(model.formulas, model.columns, cells, scored.scores[:, 0])
        formulas = [*model.formulas.terms.values(), *filter(None, [model.formulas.link])]
        for node in {node for formula in formulas for node in walk(formula.tree) if isinstance(node, Call)}:
            if node.function in (*TESTS, "and", "or"):
                yield computation.step(node).numbers == 0
            elif node.function in ("min", "max", "clip", "abs"):
                yield from (computation.step(node).numbers == computation.step(x).numbers for x in node.arguments)
            elif node.function in ("spline", "bspline"):
                yield np.searchsorted(pieces_of(node).starts, computation.step(node.arguments[0]).numbers)
        for index in model.formulas.terms.keys() & model.terms.keys():
            yield from (cells[index] == 0, model.terms[index].slots(cells[index]))
        for threshold in model.decider.thresholds if isinstance(model.decider, FirstBand) else ():
            lead, _ = threshold.lead(scored.scores, scored.slack, scored.linked)
            yield from (lead == lead[side][np.abs(lead[side]).argmin()] for side in (lead > 0, lead < 0) if side.any())
