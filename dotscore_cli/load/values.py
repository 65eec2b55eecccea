"""Reads a batch's cells as a contract's values, and finds the cells that break its rules."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Floats, Ints, Mask, set_in
from dotscore_cli.core.values import Values
from dotscore_cli.load.batch import Batch, Fault
from dotscore_cli.load.buffers import arrow_of, as_text
from dotscore_cli.schema import cell_messages
from dotscore_cli.schema.categories import SPREADSHEET_ERROR
from dotscore_cli.schema.contract import ColumnSpec, Contract
from dotscore_cli.schema.findings import RuleId
from dotscore_cli.schema.notation import Empties, Notation, number_of

Describe = Callable[[ColumnSpec, Notation, str], tuple[str, str]]
# A mask has a row for each of some columns, given by their indices, and a column for each row of the batch.
Broken = tuple[RuleId, Describe, Sequence[int], Mask]
Narrow = type[np.floating[Any]]

AMBIGUOUS, UNSEEN = -1, -2
WIDE_TEXT = (pa.large_string(), pa.string_view())
NARROW: dict[int, Narrow] = {pa.float32().id: np.float32, pa.float16().id: np.float16}


class CellReader:
    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        numeric = [contract.columns[index] for index in contract.numeric]
        self._needs_value = np.array([not column.allows_empty for column in numeric], dtype=bool)[:, None]
        self._ranged = {row: c for row, c in enumerate(numeric) if c.min is not None or c.max is not None or c.whole}
        self._low, self._high = np.array([[column.low for column in numeric], [c.high for c in numeric]])[:, :, None]
        self._slots = {
            i: {key: slot for slot, key in enumerate(contract.columns[i].keys)} for i in contract.categorical
        }
        self._marks = {row: marks for row, column in enumerate(numeric) if (marks := self._marks_of(column))}

    def read(self, batch: Batch, positions: Sequence[int]) -> tuple[Values, list[Fault]]:
        """`positions` says where each column is. A row with a fault gets values that mean nothing."""
        contract = self.contract
        numbers, narrow = self._numbers(batch, [positions[index] for index in contract.numeric])
        broken = list(self._broken_numbers(numbers))
        categories: dict[int, Ints] = {}
        for index in contract.categorical:
            slots, rows = self.distinct_slots(index, batch.column(positions[index]), batch.notation)
            categories[index] = slots.take(rows)
            for rule, describe, bad in _broken_categories(slots, contract.columns[index]):
                if bad.any():
                    broken.append((rule, describe, [index], bad.take(rows)[None, :]))
        faults = []
        for rule, describe, indices, mask in broken:
            for row, rows in _set_in_rows(mask):
                column, evidence = contract.columns[indices[row]], partial(batch.text, positions[indices[row]])
                described = partial(describe, column, batch.notation)
                faults.append((indices[row], Fault(rule, column.name, rows, evidence, described)))
        return Values(numbers, categories, narrow), [fault for _, fault in sorted(faults, key=lambda pair: pair[0])]

    def distinct_slots(self, index: int, cells: pa.Array, notation: Notation) -> tuple[Ints, Ints]:
        """The slots of the different `cells` in a category column, and which of those each row holds."""
        column, (distinct, rows) = self.contract.columns[index], _distinct(cells)
        if narrow := NARROW.get(getattr(cells.type, "value_type", cells.type).id):
            distinct = _as_listed(distinct, (*column.keys, *self.contract.empty), narrow)
        slots = np.array([self._slots[index].get(cell, UNSEEN) for cell in distinct], dtype=np.intp)
        for place in np.flatnonzero(slots == UNSEEN).tolist():
            slots[place] = _slot(distinct[place], column, notation, self.contract.empties)
        return slots, rows

    def _marks_of(self, column: ColumnSpec) -> list[tuple[float, float]]:
        """The numbers with which a column's cells are compared, and what a cell that equals each is read as."""
        bounds = (bound for bound in (column.min, column.max) if bound is not None)
        empties = [(number, np.nan) for number in self.contract.empties.numbers]
        return [*empties, *((mark, mark) for mark in (*column.codes, *column.edges, *bounds))]

    @np.errstate(over="ignore")
    def _numbers(self, batch: Batch, positions: Sequence[int]) -> tuple[Floats, dict[int, Narrow]]:
        """A float32 cell that equals a mark in its own precision is read as that mark, so every comparison holds."""
        numbers = batch.numbers(positions, self.contract.empties)
        if NARROW.keys().isdisjoint(kind.id for kind in batch.cells.schema.types):
            return numbers, {}
        kinds = (NARROW.get(batch.column(position).type.id) for position in positions)
        narrow = {row: kind for row, kind in enumerate(kinds) if kind}
        for row in narrow.keys() & self._marks.keys():
            marks, meant = np.array(self._marks[row]).T
            stored, first = np.unique(marks.astype(narrow[row]), return_index=True)
            cells = numbers[row]
            places = np.searchsorted(stored, cells).clip(max=len(stored) - 1)
            numbers = numbers if numbers.flags.writeable else numbers.copy()
            numbers[row] = np.where((stored[places] == cells) & np.isfinite(cells), meant[first[places]], cells)
        return numbers, {self.contract.numeric[row]: kind for row, kind in narrow.items()}

    def _broken_numbers(self, numbers: Floats) -> Iterator[Broken]:
        indices, finite = self.contract.numeric, np.isfinite(numbers)
        if not finite.all():
            yield "bad-number", cell_messages.bad_number, indices, np.isinf(numbers)
            yield "empty-cell", cell_messages.empty_cell, indices, np.isnan(numbers) & self._needs_value
        if self._ranged:
            outside = ((numbers < self._low) | (numbers > self._high)) & finite
            for row, column in self._ranged.items():
                if column.whole:
                    outside[row] |= (numbers[row] != np.floor(numbers[row])) & finite[row]
                if column.codes:
                    outside[row] &= ~np.isin(numbers[row], column.codes)
            yield "out-of-range", cell_messages.out_of_range, indices, outside


def _set_in_rows(mask: Mask) -> Iterator[tuple[int, Ints]]:
    """Each row of a mask that has any flag set, and where."""
    rows, places = set_in(mask)
    if len(rows):
        order = np.argsort(rows.astype(np.min_scalar_type(len(mask))), kind="stable")
        counts = np.bincount(rows)
        yield from zip(
            np.flatnonzero(counts).tolist(), np.split(places[order], counts[counts > 0].cumsum()), strict=False
        )


def _broken_categories(slots: Ints, column: ColumnSpec) -> Iterator[tuple[RuleId, Describe, Mask]]:
    unlisted = (slots == column.unknown_slot) & (not column.allows_unknown)
    yield "unknown-category", cell_messages.unknown_category, unlisted | (slots == AMBIGUOUS)
    if not column.allows_empty:
        yield "empty-cell", cell_messages.empty_cell, slots == column.empty_slot


def _distinct(cells: pa.Array) -> tuple[list[str], Ints]:
    """The different cells of a column, and which of them each row holds."""
    if not pa.types.is_dictionary(cells.type):
        cells = pc.dictionary_encode(
            cells if pa.types.is_integer(cells.type) or cells.type in WIDE_TEXT else as_text(cells)
        )
    words = as_text(cells.dictionary)
    if cells.null_count:
        words, rows = pa.concat_arrays([words, pa.array([""])]), cells.indices.cast(pa.int64()).fill_null(len(words))
    else:
        rows = cells.indices
    # A dictionary may be shared with other columns, or with other batches.
    rows = rows.to_numpy().astype(np.intp, copy=False)
    used = np.zeros(len(words), dtype=bool)
    used[rows] = True
    if not used.all():
        words, rows = words.take(arrow_of(np.flatnonzero(used))), (used.cumsum() - 1).take(rows)
    return words.to_pylist(), rows


@np.errstate(over="ignore")
def _as_listed(cells: Sequence[str], listed: Sequence[str], narrow: Narrow) -> list[str]:
    """Narrow floats, each spelled as the `listed` text that it equals in that precision, if there is one."""
    spelling = {narrow(number_of(text)): text for text in reversed(listed)}
    return [cell if cell in listed else spelling.get(narrow(number_of(cell)), cell) for cell in cells]


def _slot(cell: str, column: ColumnSpec, notation: Notation, empties: Empties) -> int:
    assert column.categories is not None
    if matches := column.categories.matches(cell, notation):
        return matches[0] if len(matches) == 1 else AMBIGUOUS
    if empties.holds(cell, notation):
        return column.empty_slot
    doubtful = SPREADSHEET_ERROR.fullmatch(cell.strip()) or column.categories.might_match(cell, notation)
    if doubtful or column.categories.respelled(cell, notation) or column.may_be_empty(cell):
        return AMBIGUOUS
    return column.unknown_slot
