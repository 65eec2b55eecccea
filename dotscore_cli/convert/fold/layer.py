"""Sorts a first layer's entries into those of each column, and those that are left for terms."""

from collections.abc import Mapping, Sequence

import numpy as np

from dotscore_cli.convert.fold.columns import ColumnFold
from dotscore_cli.convert.fold.entries import Folded, Input, Weighed, as_weight
from dotscore_cli.convert.fold.terms import terms_of
from dotscore_cli.convert.trees import (
    FALSE,
    Key,
    addends,
    require_small,
    rewritten,
    simplified,
)
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.expression import Call, Constant, Expression, Name, names_in


def folded(
    inputs: Sequence[Input], entries: Sequence[Weighed], bias: Floats, steps: Mapping[Expression, str] | None = None
) -> Folded:
    """`steps` has the model's own names for parts of the trees."""
    require_small([entry.tree for entry in entries])
    fills = _fills(entries)
    own: dict[str, list[Weighed]] = {name: [] for entry in entries for name in names_in(entry.tree)}
    left: list[Weighed] = []
    for entry in entries:
        tree = simplified(_unfilled(entry.tree, fills))
        for part, factor in addends(tree) if entry.group is None else [(tree, 1.0)]:
            names, weight = names_in(part), factor * entry.weight
            if isinstance(part, Constant):
                bias = bias + float(part.value) * weight
            elif len(names) == 1 and entry.group in (None, names[0]):
                own[names[0]].append(Weighed(part, weight, names[0]))
            elif weight.any():
                left.append(Weighed(part, weight, entry.group))
    shared, features, binned = {name for entry in left for name in names_in(entry.tree)}, [], []
    for column in (column for column in inputs if column.name in own):
        fold = ColumnFold(column, fills.get(column.name), own[column.name], np.zeros_like(bias), column.name in shared)
        features.append(fold.feature)
        binned += fold.terms
        left, bias = left + fold.left, bias + fold.constant
    named = {simplified(_unfilled(tree, fills)): name for tree, name in (steps or {}).items()}
    terms, constant = terms_of(left, named, {column.name for column in inputs}, {term.value for term in binned})
    return Folded(tuple(features), (*binned, *terms), as_weight(bias + constant))


def _fill_in(node: Expression) -> tuple[str, Key] | None:
    match node:
        case Call("if", (Call("is_empty", (Name(name) as tested,)), Constant(fill), otherwise)) if otherwise == tested:
            return name, fill
    return None


def _fills(entries: Sequence[Weighed]) -> dict[str, Key]:
    """The columns that have one fill wherever they are read, so that it can be the feature's."""
    seen: dict[str, set[Key | None]] = {}

    def note(node: Expression) -> Expression | None:
        if found := _fill_in(node) or (isinstance(node, Name) and (node.name, None)):
            seen.setdefault(found[0], set()).add(found[1])
        is_test = isinstance(node, Call) and node.function == "is_empty" and isinstance(node.arguments[0], Name)
        return node if found or is_test else None

    for entry in entries:
        rewritten(entry.tree, note)
    return {name: fill for name, (fill, *others) in seen.items() if fill is not None and not others}


def _unfilled(tree: Expression, fills: Mapping[str, Key]) -> Expression:
    def change(node: Expression) -> Expression | None:
        if isinstance(node, Call) and node.function == "is_empty" and not isinstance(node.arguments[0], Name):
            # Of a bare name, this would ask about the cell before its fill.
            tested = simplified(rewritten(node.arguments[0], change))
            return FALSE if isinstance(tested, Name) and tested.name in fills else Call("is_empty", (tested,))
        return Name(found[0]) if (found := _fill_in(node)) and found[0] in fills else None

    return rewritten(tree, change) if fills else tree
