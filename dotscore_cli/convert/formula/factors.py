"""A formula's variables, each as the columns that it gives the design matrix."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise, product

import numpy as np

from dotscore_cli.convert.converted import Range
from dotscore_cli.convert.formula.calls import is_test
from dotscore_cli.convert.trees import TRUE, Key, among, joined, looked_up, simplified
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Call, Constant, Expression, Items, Name, Pairs, call, written
from dotscore_cli.schema.notation import PLAIN

Summed = Callable[[Sequence[float]], Expression]
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
TRUTHS = {"false": 0.0, "true": 1.0}


@dataclass(frozen=True)
class Factor:
    """Its columns are `parts @ coding`. The parts are what a reader knows: levels, powers, or a spline's knots."""

    parts: tuple[Expression, ...]
    coding: Floats
    summed: Summed | None = None  # gives a weighted sum of the parts as one call

    @classmethod
    def of(cls, *parts: Expression) -> "Factor":
        return cls(parts, np.eye(len(parts)))

    @classmethod
    def of_sum(cls, summed: Summed, coding: Floats) -> "Factor":
        return cls(tuple(map(summed, np.eye(len(coding)).tolist())), coding, summed)

    def coded(self, contrasts: Floats) -> "Factor":
        """`contrasts` has a row for each of the columns so far."""
        return replace(self, coding=self.coding @ contrasts)


@dataclass(frozen=True)
class Cut:
    """A number, cut into intervals. Beyond the breaks it has no level."""

    operand: Expression
    breaks: Sequence[float]
    labels: Sequence[str]
    right: bool  # whether an interval holds its upper end, rather than its lower
    closed: bool  # whether the outermost interval holds both


@dataclass
class Columns:
    """What the formula shows of the data's columns, gathered while its factors are made."""

    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    limits: dict[str, Range] = field(default_factory=dict)  # beyond which the model has no answer
    held: Callable[[str], Iterable[object]] = lambda name: ()  # a column's different cells, as far as they are known

    def category(self, name: str, levels: Sequence[str]) -> None:
        self.levels[name] = tuple(dict.fromkeys((*self.levels.get(name, ()), *levels)))

    def flag(self, name: str, no: str, yes: str) -> Expression:
        self.category(name, (no, yes))
        return call("==", Name(name), yes)

    def within(self, tree: Expression, low: float, high: float) -> Expression:
        """The tree, with no value beyond these ends."""
        if not isinstance(tree, Name):
            sides = [call(side, tree, end) for side, end in ((">=", low), ("<=", high)) if math.isfinite(end)]
            return call("if", joined("and", sides), tree, call("/", 1, 0)) if sides else tree
        before = self.limits.get(tree.name, (low, high))
        self.limits[tree.name] = max(low, before[0]), min(high, before[1])
        return tree

    def indicators(self, value: Expression | Cut, levels: Sequence[str]) -> Factor:
        """A column for each level. A row with any other level has no score."""
        if isinstance(value, Cut):
            return self._intervals(value, levels)
        if isinstance(value, Name):
            return self.relabelled(value, dict(zip(levels, levels, strict=True)), levels)
        if (texts := _texts(value)) is not None:
            return partition([simplified(call("==", value, level)) for level in levels], texts <= set(levels))
        numbers = [number_in(level) for level in levels]
        if is_test(value) and set(numbers) == {0, 1}:
            return Factor.of(*(value if number else _negated(value) for number in numbers))
        if None in numbers:
            raise DotscoreError(f"the importer cannot tell which level {written(value)} gives. Make it a column.")
        return _by_key(value, [number or 0.0 for number in numbers])

    def relabelled(self, cell: Name, labels: Mapping[str, str], levels: Sequence[str]) -> Factor:
        """`labels` has the level of each of the column's categories."""
        keys = [key for key, label in labels.items() if label in levels]
        self.category(cell.name, keys)
        return Factor(tuple(among(cell, [key]) for key in keys), _matching([labels[key] for key in keys], levels))

    def _intervals(self, cut: Cut, levels: Sequence[str]) -> Factor:
        x, (first, *inner, last) = cut.operand, cut.breaks
        low = first if cut.closed or not cut.right or math.isinf(first) else math.nextafter(first, math.inf)
        high = last if cut.closed or cut.right or math.isinf(last) else math.nextafter(last, -math.inf)
        x, (above, below) = self.within(x, low, high), (">", "<=") if cut.right else (">=", "<")
        tests, labels = [], []
        for label, ends in zip(cut.labels, pairwise([None, *inner, None]), strict=True):
            if label in levels:  # the library drops an interval that had no rows
                sides = [call(side, x, end) for side, end in zip((above, below), ends, strict=True) if end is not None]
                tests.append(joined("and", sides or [TRUE]))
                labels.append(label)
        return partition(tests, len(tests) == len(cut.labels)).coded(_matching(labels, levels))


def number_in(level: str) -> float | None:
    return TRUTHS.get(level.lower(), PLAIN.number(level))


def _negated(test: Expression) -> Expression:
    if isinstance(test, Call) and test.function in OPPOSITES:
        return replace(test, function=OPPOSITES[test.function])
    return call("not", test)


def _texts(tree: Expression) -> set[str] | None:
    """What a choice among texts may give."""
    match tree:
        case Constant(str(text)):
            return {text}
        case Call("if", (_, yes, no)) if (first := _texts(yes)) and (second := _texts(no)):
            return first | second
    return None


def _matching(labels: Sequence[str], levels: Sequence[str]) -> Floats:
    matches: Floats = np.equal.outer(labels, levels).astype(np.float64)
    return matches


def _by_key(tree: Expression, keys: Sequence[Key]) -> Factor:
    return Factor.of_sum(lambda numbers: looked_up(tree, dict(zip(keys, numbers, strict=True))), np.eye(len(keys)))


def partition(tests: Sequence[Expression], complete: bool) -> Factor:
    """Tests that exclude each other. Unless they are `complete`, a lookup refuses the rows that pass none."""
    if complete:
        return Factor.of(*tests)
    numbers = [float(number) for number in range(1, len(tests) + 1)]
    return _by_key(joined("+", [call("*", *pair) for pair in zip(numbers, tests, strict=True)]), numbers)


def standardised(tree: Expression, center: float | None, scale: float | None) -> Expression:
    tree = tree if center is None else call("-", tree, center)
    return tree if scale is None else call("/", tree, scale)


def powers(tree: Expression, degree: int) -> Factor:
    return Factor.of(*(call("**", tree, power) for power in range(1, degree + 1)))


def orthogonal(tree: Expression, alphas: Sequence[float], norms: Sequence[float]) -> Factor:
    """Orthogonal polynomials, from their recurrence, as plain powers of the distance from the training mean.

    `norms` has each one's sum of squares, from the 0th. Each has a mean of 0, and so has each part.
    """
    rows = np.eye(len(alphas) + 1)  # each polynomial's coefficients
    for k, alpha in enumerate(alphas):
        rows[k + 1] = np.roll(rows[k], 1) - (alpha - alphas[0]) * rows[k]
        rows[k + 1] -= norms[k] / norms[k - 1] * rows[k - 1] if k else 0
    rows = (rows / np.sqrt(norms)[:, None])[1:]
    means = np.linalg.solve(rows[:, 1:], -rows[:, 0]).tolist()
    first, *higher = powers(call("-", tree, alphas[0]), len(alphas)).parts
    return Factor((first, *(call("-", *pair) for pair in zip(higher, means[1:], strict=True))), rows[:, 1:].T)


def crossed(polynomials: Sequence[Factor]) -> Factor:
    """The products of several variables' polynomials, up to the same degree in all."""
    degree, backwards = len(polynomials[0].parts), polynomials[::-1]  # the first varies fastest
    kept = [0 < sum(each) <= degree for each in product(range(degree + 1), repeat=len(polynomials))]
    parts = (joined("*", each[::-1]) for each in product(*((TRUE, *factor.parts) for factor in backwards)))
    codings = (np.block([[1, np.zeros(degree)], [np.zeros((degree, 1)), factor.coding]]) for factor in backwards)
    coding = reduce(np.kron, codings)[np.ix_(kept, kept)]
    return Factor(tuple(part for part, keep in zip(parts, kept, strict=True) if keep), coding)


def natural_spline(tree: Expression, knots: Sequence[float], at_knots: Floats) -> Factor:
    """`at_knots` is the library's own basis there, which settles a natural spline everywhere."""
    if len(set(knots)) < len(knots):
        raise _tied_knots(tree)
    keys = tuple(map(Constant, knots))
    return Factor.of_sum(lambda values: call("spline", tree, Pairs(keys, tuple(values))), at_knots)


def b_spline(tree: Expression, knots: Sequence[float], degree: int, intercept: bool) -> Factor:
    """`knots` has each end once, and any inner knots that fall on an end."""
    if knots[-2] == knots[-1]:
        raise _tied_knots(tree)
    tied = knots.count(knots[0]) - 1  # for each, a function of the basis is 0 everywhere
    listed, coding = Items(tuple(map(Constant, knots[tied:]))), np.eye(len(knots) + degree - 1)[tied:, not intercept :]
    return Factor.of_sum(lambda numbers: call("bspline", tree, listed, Items(tuple(map(Constant, numbers)))), coding)


def _tied_knots(tree: Expression) -> DotscoreError:
    return DotscoreError(f"the spline of {written(tree)} has two knots in one place. Fit it with knots that differ.")
