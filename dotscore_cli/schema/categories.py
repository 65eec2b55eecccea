"""Which of a feature's categories a cell stands for."""

import re
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property

from dotscore_cli.schema.names import fold, plainest, tidy
from dotscore_cli.schema.notation import PLAIN, Notation

# What else a word equals as a boolean.
BOOLEAN_TWINS: dict[str, tuple[Hashable, ...]] = {"true": (Decimal(1), "yes"), "false": (Decimal(0), "no")}


class Categories:
    def __init__(self, keys: Iterable[str]) -> None:
        self.keys = tuple(keys)
        self._exact = {tidy(key): index for index, key in enumerate(self.keys)}

    def matches(self, cell: str, notation: Notation = PLAIN) -> list[int]:
        """The keys that `cell` equals, in the strictest way in which it equals any."""
        if (index := self._exact.get(tidy(cell))) is not None:
            return [index]
        if same := self._by_form.get(plainest(cell)):
            return same
        return sorted({index for sense in _senses(cell, notation) for index in self._by_sense.get(sense, ())})

    def might_match(self, cell: str, notation: Notation) -> list[int]:
        """The keys that `cell` would equal if its mark were the other decimal mark, or a thousands mark."""
        if "," not in cell and "." not in cell:
            return []
        readings = [Notation(notation.other).digits(cell)]
        if notation.doubtful:
            readings.append(PLAIN.digits(cell))
        marks = ".," if notation.doubtful else notation.other
        if re.fullmatch(rf"[-+]?[1-9][0-9]{{0,2}}([{marks}][0-9]{{3}})+", cell.strip()):
            readings.append(re.sub("[.,]", "", cell))
        return sorted({index for digits in readings if digits for index in self.matches(digits)})

    @cached_property
    def _by_form(self) -> dict[Hashable, list[int]]:
        return _grouped((plainest(key), index) for index, key in enumerate(self.keys))

    @cached_property
    def _by_sense(self) -> dict[Hashable, list[int]]:
        return _grouped((sense, index) for index, key in enumerate(self.keys) for sense in _senses(key, PLAIN))


def _senses(text: str, notation: Notation) -> Iterator[Hashable]:
    folded = fold(text)
    yield folded
    yield from BOOLEAN_TWINS.get(folded, ())
    if digits := notation.digits(folded):
        with suppress(InvalidOperation):  # an exponent too large for any number
            yield Decimal(digits)  # floats would merge long codes


def _grouped(pairs: Iterable[tuple[Hashable, int]]) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for key, index in pairs:
        groups.setdefault(key, []).append(index)
    return groups
