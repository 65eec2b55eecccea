"""Builds and tidies the expression trees in which every importer says what a model's inputs are.

Unlike a schema's, such a tree may choose among texts, as an imputer of categories does. `simplified` removes that.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from dotscore_cli.core.arrays import Floats, Mask
from dotscore_cli.core.compute import Computation
from dotscore_cli.core.values import Cells, Values
from dotscore_cli.schema.contract import ColumnSpec
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Call, Constant, Expression, Items, Pairs, call
from dotscore_cli.schema.formulas import MOST_STEPS, Formulas
from dotscore_cli.schema.types import Feature, Schema

Key = float | str
FALSE, TRUE = Constant(0.0), Constant(1.0)


def filled(tree: Expression, fill: Key) -> Expression:
    """With `fill` in place of an empty value."""
    return call("if", call("is_empty", tree), fill, tree)


def among(tree: Expression, keys: Sequence[Key]) -> Expression:
    """1 where the value is one of `keys`, and otherwise 0."""
    if len(keys) < 2:
        return call("==", tree, keys[0]) if keys else FALSE
    return call("in", tree, Items(tuple(map(Constant, keys))))


def looked_up(tree: Expression, numbers: dict[Key, float], default: float | None = None) -> Expression:
    pairs = Pairs(tuple(map(Constant, numbers)), tuple(map(float, numbers.values())))
    return call("lookup", pairs, tree, *([] if default is None else [default]))


def joined(operator: str, trees: Sequence[Expression]) -> Expression:
    """A sum, a product or the like. A long one is halved, so that it does not nest deeply."""
    if len(trees) == 1:
        return trees[0]
    cut = len(trees) - 1 if len(trees) <= 16 else len(trees) // 2
    return call(operator, joined(operator, trees[:cut]), joined(operator, trees[cut:]))


def rewritten(tree: Expression, change: Callable[[Expression], Expression | None]) -> Expression:
    """With each outermost node for which `change` has another replaced."""
    if (changed := change(tree)) is not None or not isinstance(tree, Call):
        return changed or tree
    return Call(tree.function, tuple(rewritten(argument, change) for argument in tree.arguments))


def require_small(trees: Sequence[Expression]) -> None:
    """A few steps that each read the one before twice make a tree too large even to walk."""
    sizes: dict[int, int] = {}

    def size(node: Expression) -> int:
        if id(node) not in sizes:
            sizes[id(node)] = 1 + (sum(map(size, node.arguments)) if isinstance(node, Call) else 0)
        return sizes[id(node)]

    try:
        if max(map(size, trees), default=0) <= MOST_STEPS:
            return
    except RecursionError:
        pass
    raise DotscoreError(f"the model computes an input in over {MOST_STEPS:,} steps, or too deeply, which is the limit.")


def simplified(tree: Expression) -> Expression:
    """With constants worked out, and each test of a choice among texts made a choice among tests."""
    if not isinstance(tree, Call):
        return tree
    arguments = tuple(map(simplified, tree.arguments))
    match node := Call(tree.function, arguments):
        case Call("if", (Constant(test), yes, no)):
            return yes if test else no
        case Call("*", (Constant(1.0), other) | (other, Constant(1.0))) | Call("/" | "**", (other, Constant(1.0))):
            return other
        case Call("and" | "or" as function, (Constant(first) as constant, second)):
            return second if bool(first) == (function == "and") else constant
        case Call("==" | "!=" | "in" | "lookup" | "is_empty" as function):
            for place, choice in enumerate(arguments):
                if isinstance(choice, Call) and choice.function == "if" and _may_be_text(choice):
                    test_, *branches = choice.arguments
                    each = (
                        Call(function, (*arguments[:place], branch, *arguments[place + 1 :])) for branch in branches
                    )
                    return Call("if", (test_, *map(simplified, each)))
    if arguments and all(isinstance(each, Constant | Items | Pairs) for each in arguments):
        return _constant(node)
    return node


def _may_be_text(node: Expression) -> bool:
    if isinstance(node, Call):
        return node.function == "if" and any(map(_may_be_text, node.arguments[1:]))
    return isinstance(node, Constant) and isinstance(node.value, str)


def _constant(node: Call) -> Expression:
    match node:
        case Call("==" | "!=" as symbol, (left, right)):
            return Constant(float((left == right) == (symbol == "==")))
        case Call("in", (key, Items(keys))):
            return Constant(float(key in keys))
        case Call("is_empty"):
            return FALSE
        case Call("lookup", (Pairs(keys, numbers), Constant() as key, *default)):
            return Constant(numbers[keys.index(key)]) if key in keys else (*default, call("/", 1, 0))[0]
    number = float(Evaluator(Feature("")).at(node, np.zeros(1))[0])
    return Constant(number) if math.isfinite(number) else node


@dataclass(frozen=True)
class Scaled:
    """A tree as `(core − center) / scale`."""

    core: Expression
    center: float = 0.0
    scale: float = 1.0
    centred: bool = False  # a step chose its center, so even one of 0 is a baseline for reason codes

    @classmethod
    def of(cls, tree: Expression) -> "Scaled":
        match tree:
            case Call("-", (inner, Constant(float(shift)))):
                return cls.of(inner).less(shift)
            case Call("-", (Constant(float(shift)), inner)):
                return cls.of(inner).less(shift).over(-1)
            case Call("+", (inner, Constant(float(shift))) | (Constant(float(shift)), inner)):
                return cls.of(inner).less(-shift)
            case Call("/", (inner, Constant(float(divisor)))) if divisor:
                return cls.of(inner).over(divisor)
            case Call("*", (inner, Constant(float(factor))) | (Constant(float(factor)), inner)) if factor:
                return cls.of(inner).over(short(1 / factor))
            case Call("negate", (inner,)):
                return cls.of(inner).over(-1)
        return cls(tree)

    def less(self, shift: float) -> "Scaled":
        moved = shift * self.scale
        return replace(self, center=self.center + (moved if self.scale == 1 else short(moved)) + 0.0, centred=True)

    def over(self, divisor: float) -> "Scaled":
        return replace(self, scale=self.scale * divisor)


def short(number: float) -> float:
    """Without the last digit's noise, so that a range of 49 does not come back from its reciprocal changed."""
    rounded = float(f"{number:.13g}")
    return rounded if abs(rounded - number) <= 2 * math.ulp(number) else number


def addends(tree: Expression, factor: float = 1.0) -> Iterator[tuple[Expression, float]]:
    """The parts of a sum, each with what it is multiplied by. A constant is so many times 1."""
    match scaled := Scaled.of(tree):
        case Scaled(Constant(float(number))):
            yield TRUE, factor * (number - scaled.center) / scaled.scale
        case Scaled(Call("+" | "-" as sign, (left, right))):
            factor /= scaled.scale
            yield TRUE, -factor * scaled.center
            yield from addends(left, factor)
            yield from addends(right, factor if sign == "+" else -factor)
        case _:
            match tree:  # a factor written in front is a weight, and no scale
                case Call("*", (Constant(float(weight)), inner)):
                    yield from addends(inner, factor * weight)
                case _:
                    yield tree, factor


class Evaluator:
    """Gives the values of trees that read only one feature, by the arithmetic that will score them."""

    def __init__(self, feature: Feature) -> None:
        self._formulas, self.column = Formulas(Schema(1, "", (feature,))), ColumnSpec.of(feature)
        self._resolved = cache(self._formulas.resolved)

    def at(self, tree: Expression, cells: Cells) -> Floats:
        """NaN where the tree needs an empty cell, and infinity where it has no value."""
        values = Values(np.empty((0, len(cells))), {0: cells}) if self.column.categories else Values(cells[None], {})
        numbers = Computation(self._formulas, [self.column], values).step(self._resolved(tree)).numbers
        return np.broadcast_to(numbers, len(cells))


def first_past(test: Callable[[Floats], Mask]) -> float | None:
    """The least float for which a test, which changes its answer at most once, has changed it.

    Rows often lie right on a bin's edge, so every bit of it counts.
    """

    def floats(ranks: Sequence[int]) -> Floats:
        return np.copysign(np.array([abs(rank) for rank in ranks], dtype=np.int64).view(np.float64), np.sign(ranks))

    high = int(np.float64(1e38).view(np.int64))  # which single precision can hold too
    ranks = [-high, high]
    while (answers := test(floats(ranks))).any() and not answers.all():
        place = int((answers != answers[0]).argmax())
        low, high = ranks[place - 1 : place + 1]
        if high - low == 1:
            return float(floats([high])[0])
        ranks = [*range(low, high, max(1, (high - low) // 256)), high]
    return None
