"""What a file must hold, whatever is then made of it: its columns in order, and the rules for each one's cells."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import Struct

from dotscore_cli.schema.categories import PLACEHOLDER, Categories
from dotscore_cli.schema.formulas import Formulas
from dotscore_cli.schema.names import fold
from dotscore_cli.schema.notation import Empties, number_of
from dotscore_cli.schema.types import Feature, Schema


class ColumnSpec(Struct, frozen=True):
    """A category's cell is read as a slot: that of its key, then one for `unknown`, then one for an empty cell."""

    name: str
    categories: Categories | None = None
    allows_unknown: bool = False
    allows_empty: bool = False
    fill: str | None = None
    codes: tuple[float, ...] = ()
    min: float | None = None
    max: float | None = None
    edges: tuple[float, ...] = ()  # the other numbers with which its cells are compared
    in_schema: bool = False  # so that advice may be to edit the schema
    empty_differs: bool = False  # an empty cell and an unknown category are both allowed, and score differently
    whole: bool = False

    @classmethod
    def of(cls, feature: Feature, allows_empty: bool = False, marks: tuple[float, ...] = ()) -> "ColumnSpec":
        return cls(
            feature.name,
            None if feature.is_numeric else feature.category_index,
            feature.unknown is not None,
            allows_empty or feature.allows_empty,
            feature.fill,
            tuple(map(number_of, feature.special)),
            feature.min,
            feature.max,
            (*(bin_.bound for bin_ in feature.bins[:-1]), *marks) if feature.bins else marks,
            in_schema=True,
            empty_differs=feature.unknown is not None
            and (feature.fill is not None or feature.missing not in (None, feature.unknown)),
            whole=feature.whole,
        )

    def may_be_empty(self, unlisted: str) -> bool:
        """Whether a cell such as None has two readings that matter."""
        return self.empty_differs and bool(PLACEHOLDER.fullmatch(unlisted.strip()))

    @property
    def keys(self) -> tuple[str, ...]:
        return self.categories.keys if self.categories else ()

    @property
    def unknown_slot(self) -> int:
        return len(self.keys)

    @property
    def empty_slot(self) -> int:
        return len(self.keys) + 1

    @property
    def filled_slot(self) -> int:
        """The slot that an empty cell stands for."""
        if self.fill is None or self.categories is None:
            return self.empty_slot
        return (*self.categories.matches(self.fill), self.unknown_slot)[0]

    @property
    def low(self) -> float:
        return -math.inf if self.min is None else self.min

    @property
    def high(self) -> float:
        return math.inf if self.max is None else self.max


@dataclass(frozen=True, eq=False)
class Contract:
    columns: tuple[ColumnSpec, ...]
    id: str | None = None
    ignore: tuple[str, ...] = ()
    pinned: tuple[str, ...] | None = None  # the whole header
    empty: tuple[str, ...] = ()
    copied: tuple[str, ...] = ()  # columns that must be there, and whose cells have no rules

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def required(self) -> list[str]:
        return list(dict.fromkeys([*self.names, *self.copied, *([] if self.id is None else [self.id])]))

    @cached_property
    def numeric(self) -> list[int]:
        return [index for index, column in enumerate(self.columns) if column.categories is None]

    @cached_property
    def categorical(self) -> list[int]:
        return [index for index, column in enumerate(self.columns) if column.categories is not None]

    @cached_property
    def empties(self) -> Empties:
        return Empties.of(self.empty)

    @property
    def in_schema(self) -> bool:
        return any(column.in_schema for column in self.columns)

    def without(self, names: Collection[str]) -> "Contract":
        """For a file that need not hold these columns, unless they are all that there is."""
        gone = set(map(fold, names)) & self._folded
        if not gone or gone == self._folded:
            return self
        return replace(
            self,
            columns=tuple(column for column in self.columns if fold(column.name) not in gone),
            id=None if self.id is None or fold(self.id) in gone else self.id,
            pinned=self.pinned and tuple(name for name in self.pinned if fold(name) not in gone),
            copied=tuple(name for name in self.copied if fold(name) not in gone),
        )

    @cached_property
    def _folded(self) -> set[str]:
        return set(map(fold, self.required))

    def joined(self, other: "Contract") -> "Contract":
        """For a file that holds the columns of both."""
        names = set(self.names)
        columns = (*self.columns, *(column for column in other.columns if column.name not in names))
        return replace(self, columns=columns, empty=tuple(marker for marker in self.empty if marker in other.empty))


def contract_of(schema: Schema, formulas: Formulas | None = None) -> Contract:
    """A feature that only terms read may be empty, unless one that has no `missing` weight always needs it."""
    formulas = formulas or Formulas(schema)
    needed = set(formulas.link.needed if formulas.link else ())
    for term, formula in zip(schema.terms, formulas.terms.values(), strict=True):
        if term.as_feature.is_weighted and term.missing is None:
            needed |= formula.needed
    columns = (
        ColumnSpec.of(feature, not feature.is_weighted and index not in needed, tuple(formulas.marks.get(index, ())))
        for index, feature in enumerate(schema.features)
    )
    return Contract(tuple(columns), schema.id, schema.ignore, schema.columns, schema.empty)
