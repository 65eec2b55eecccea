"""What a data file's columns hold, as far as their cells can tell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from dotscore_cli.schema.header import Header
from dotscore_cli.schema.notation import PLAIN

Kind = Literal["number", "category", "id", "date", "text", "empty"]
Doubt = Literal["serial", "code", "measure", "clock", "private", "sprawling", "nameless"]
DIGITS = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")  # most levels of a wide file, and quick to read


@dataclass(frozen=True)
class SurveyedColumn:
    name: str
    kind: Kind
    has_empty: bool
    levels: tuple[str, ...] | None  # the different cells, whatever the kind, sorted; None where there are too many
    odd: str | None  # the first cell that is neither empty nor a number
    gaps: tuple[str, ...]  # how its empty cells are spelled, where it has levels
    doubt: Doubt | None  # why the kind may be wrong
    names_rows: bool = False  # it has another short name in every row

    @property
    def is_feature(self) -> bool:
        return self.kind in ("number", "category")

    @property
    def na_words(self) -> tuple[str, ...]:
        """Among words, NA may be North America."""
        return () if self.odd is None else tuple(filter(None, self.gaps))

    def with_na_words(self) -> "SurveyedColumn":
        """The column, if those words are categories and only a blank is empty."""
        if self.kind != "category" or not self.na_words:
            return self
        levels = tuple(sorted((*(self.levels or ()), *self.na_words), key=level_order))
        return replace(self, levels=levels, has_empty="" in self.gaps)


def level_order(level: str) -> tuple[bool, float, str]:
    """Numbers by size, and then words."""
    number = float(level) if DIGITS.fullmatch(level) else PLAIN.number(level)
    return number is None, number or 0.0, level


def likely_id(columns: Iterable[SurveyedColumn]) -> str | None:
    """`columns` are those that are known to be no features."""
    return next((c.name for c in columns if c.name and (c.kind == "id" or c.doubt == "serial")), None)


@dataclass(frozen=True)
class Survey:
    header: Header
    columns: tuple[SurveyedColumn, ...]  # one for each name, less those that a trailing separator makes
    rows: int
    named: bool = True  # false where the file has no header

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str, flag: str) -> SurveyedColumn:
        """The one column that `flag` names."""
        return self.columns[self.header.position(name, flag)]

    def find(self, name: str) -> SurveyedColumn | None:
        """The column that scoring would take for `name`."""
        found = [position for position in self.header.lookup.find(name) if position < len(self.columns)]
        return self.columns[found[0]] if len(found) == 1 else None
