"""Settles which of a model's fields are categories, and which categories, from what its trees do with them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from dotscore_cli.convert.fold.entries import Input
from dotscore_cli.convert.pmml.choices import NO_RESULT
from dotscore_cli.convert.pmml.document import unsupported
from dotscore_cli.convert.pmml.fields import PmmlField
from dotscore_cli.convert.trees import Key, looked_up, rewritten
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Call, Constant, Expression, Items, Name, Pairs
from dotscore_cli.schema.names import tidy
from dotscore_cli.schema.wording import plain, quoted

MOST_COMPARISONS = 15_000_000
ANY_TEXT = "anything"  # a feature needs a category, though the model may only ask whether the cell is empty


def _keyed(node: Expression) -> tuple[str, dict[Key, float], tuple[Expression, ...]] | None:
    """A step that only tells a cell's values apart, as a lookup: the field, a number for each key, and any default."""
    match node:
        case Call("==" | "!=" as symbol, (Name(name), Constant(key))):
            return name, {key: float(symbol == "==")}, (Constant(float(symbol == "!=")),)
        case Call("in", (Name(name), Items(keys))):
            return name, {key.value: 1.0 for key in keys}, (Constant(0.0),)
        case Call("lookup", (Pairs(keys, numbers), Name(name), *default)):
            return name, dict(zip((key.value for key in keys), numbers, strict=True)), tuple(default)
        case Call("is_empty", (Name(name),)):
            return name, {}, ()
    return None


class PmmlColumns:
    def __init__(self, fields: Mapping[str, PmmlField], trees: Sequence[Expression], binned: bool) -> None:
        """`binned` says that a continuous field has bins, even if it is only tested for a few values."""
        self._fields, self._binned = fields, binned
        mentioned: dict[str, dict[Key, float]] = {name: {} for name in fields}
        numbers, tests = set(), Counter[str]()

        def note(node: Expression) -> Expression | None:
            if isinstance(node, Name):
                numbers.add(node.name)
            if found := _keyed(node):
                mentioned[found[0]] |= found[1]
                tests[found[0]] += bool(found[1]) and node not in whole
            return node if found else None

        whole = {tree for tree in trees if isinstance(tree, Call) and tree.function == "=="}  # which cost no pass
        for tree in trees:
            rewritten(tree, note)
        self._keys: dict[str, dict[Key, None]] = {}
        for name, field in fields.items():
            is_number = (
                name in numbers
                or field.is_delicate
                or not mentioned[name]
                or (binned and field.is_continuous)
                or any(end is not None for end in field.range)
            )
            if field.is_closed or not field.is_numeric or not is_number:
                self._keys[name] = dict.fromkeys(_categories(field, list(mentioned[name])))
            if tests[name] * len(self._keys.get(name, mentioned[name])) > MOST_COMPARISONS:
                raise DotscoreError(f"{quoted(name)} has over {MOST_COMPARISONS:,} pairs of value and test, the limit.")

    def input(self, name: str) -> Input:
        field = self._fields[name]
        if name not in self._keys:
            low, high = field.range
            return Input(name, min=low, max=high, whole=field.type == "integer", binned=self._binned)
        keys = tuple(key if isinstance(key, str) else plain(key) for key in self._keys[name])
        if twins := [key for key, count in Counter(map(tidy, keys)).items() if count > 1]:
            raise unsupported(f"two categories of {quoted(name)} that a cell cannot tell apart, as {quoted(twins[0])}")
        return Input(name, keys, lenient=not field.is_strict)

    def settled(self, tree: Expression) -> Expression:
        """With a category that is used as a number looked up, and without the keys that no cell may have."""

        def change(node: Expression) -> Expression | None:
            if isinstance(node, Name) and node.name in self._keys:
                return looked_up(node, {key: float(key) for key in self._keys[node.name]})
            if (found := _keyed(node)) is None:
                return None
            name, numbers, default = found
            if name not in self._keys or numbers.keys() <= (keys := self._keys[name]).keys():
                return node
            kept = {key: number for key, number in numbers.items() if key in keys}
            if not default:
                return looked_up(Name(name), kept) if kept else NO_RESULT
            other = float(cast(Constant, default[0]).value)
            return looked_up(Name(name), kept or {next(iter(keys)): other}, other)

        return rewritten(tree, change)


def _categories(field: PmmlField, mentioned: list[Key]) -> list[Key]:
    keys = [*field.keys("valid"), *field.keys("missing")]
    if field.type == "float":  # a file may spell one with the digits of either precision
        keys = [spelling for key in keys for spelling in (float(str(np.float32(key))), key)]
    return (keys if field.is_strict else [*keys, *mentioned]) or [ANY_TEXT]
