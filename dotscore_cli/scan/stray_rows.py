"""Spots the rows that a spreadsheet adds around its data: units at the top, and totals at the bottom."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Floats, Ints, Mask, set_in
from dotscore_cli.core.values import Values
from dotscore_cli.load.batch import Batch, Fault
from dotscore_cli.load.buffers import mask_of
from dotscore_cli.schema.wording import quoted

TOTAL = re.compile(r"(grand\s+)?totals?:?", re.IGNORECASE)
FIRST = np.array([0])
FEWEST_ADDED, MOST_TOTALS, MOST_DECIMALS = 3, 3, 10
ROWS_HELD, CELLS_HELD = 200, 100_000
EXACT = 1e-7  # as a share, which allows for float32
BY_CHANCE = math.log(1e-6)


def units_row(numbers: Floats, faults: Sequence[Fault]) -> list[Fault]:
    """A first row with words in place of all its numbers is one fault, and not one for each column."""
    words = [fault for fault in faults if fault.rows[0] == 0 and fault.rule == "bad-number"]
    if len(numbers) < 2 or not words or np.isfinite(numbers[:, 0]).any():
        return []
    if any(re.match(r"\W*\d", fault.evidence(FIRST)[0].as_py()) for fault in words):
        return []
    return [Fault("bad-number", words[0].column, FIRST, words[0].evidence, partial(_units, words[0].column))]


@dataclass(frozen=True)
class Sums:
    """Of each number column, without the cells that hold no number."""

    totals: Floats
    counts: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, numbers: Floats) -> "Sums":
        ones = np.ones(numbers.shape[1])  # a product is as quick whichever way the memory is laid out
        totals, counts = numbers.dot(ones), np.full(len(numbers), float(len(ones)))
        if not np.isfinite(totals).all():
            gaps, held = set_in(~np.isfinite(numbers)), numbers.copy(order="K")
            held[gaps] = 0
            totals, counts = held.dot(ones), counts - np.bincount(gaps[0], minlength=len(numbers))
        return cls(totals, counts)

    @np.errstate(all="ignore")
    def plus(self, other: "Sums", times: int = 1) -> "Sums":
        return Sums(self.totals + times * other.totals, self.counts + times * other.counts)


class Totals:
    """Follows one file, to judge its last row by its label or by its numbers."""

    def __init__(self, labels: Sequence[int]) -> None:
        self._labels = labels
        self._sums: Sums | None = None
        self._held: Floats | None = None  # the first rows and the latest, which show what a cell is like

    def add(self, batch: Batch, values: Values, sums: Sums, unsplit: Mask, is_last: bool) -> Fault | None:
        self._sums = self._sums.plus(sums) if self._sums else sums
        most = min(max(CELLS_HELD // (len(values.numbers) + 1), 8), ROWS_HELD)
        held = values.numbers[:, -most:]
        if self._held is not None:
            held = np.hstack([self._held[:, :most], self._held[:, most:][:, -MOST_TOTALS:], held])
        self._held = held
        if not is_last or not len(rows := np.flatnonzero(~unsplit)[-MOST_TOTALS:]):
            return None
        if labelled := totals_row(batch, self._labels, rows[-1:]):
            return labelled
        # A row of means may stand under one of sums, and then neither counts the other.
        for count in range(1, min(MOST_TOTALS, held.shape[1] - FEWEST_ADDED) + 1) if len(held) > 1 else ():
            above, tail = held[:, :-count], held[:, -count:]
            base = self._sums.plus(Sums.of(tail), -1)
            if all(_sums_up(row, base, above) for row in tail.T):
                return Fault("totals-row", None, rows[-count:], lambda rows: pa.repeat("", len(rows)), _added_up)
        return None


@np.errstate(all="ignore")
def totals_of_files(batch: Batch, values: Values, unsplit: Mask, labels: Sequence[int]) -> list[Fault]:
    """For a batch that joins whole files. Nearly all are cleared at once, and the rest are judged one by one."""
    assert batch.origin is not None
    starts, ends = np.array([span for _, *span in batch.origin.stretches(len(batch))]).T
    held = np.isfinite(values.numbers)
    cells, counts = values.numbers, np.tile(ends - starts, (len(held), 1))
    if not held.all():
        cells, counts = np.where(held, cells, 0), np.add.reduceat(held, starts, axis=1, dtype=np.int32)
    sums = Sums(np.add.reduceat(cells, starts, axis=1), counts)
    suspect = np.logical_or.reduceat(unsplit, starts)
    for rows in (np.maximum(ends - count, starts) for count in range(1, MOST_TOTALS + 1)):
        sums = sums.plus(Sums(cells[:, rows], held[:, rows]), -1)
        _, gaps, near = _gaps(values.numbers[:, ends - 1], sums)
        suspect |= (gaps <= near).any(axis=0).sum(axis=0) >= 2
    for position in (position for position in labels if _is_text(batch.column(position).type)):
        suspect |= mask_of(pc.match_substring(batch.text(position, ends - 1), "total", ignore_case=True))
    faults = []
    for start, end in zip(starts[suspect].tolist(), ends[suspect].tolist(), strict=True):
        own, others = values.take(np.arange(start, end)), np.ones(len(batch), dtype=bool)
        others[start:end] = unsplit[start:end]
        if fault := Totals(labels).add(batch, own, Sums.of(own.numbers), others, is_last=True):
            faults.append(fault)
    return faults


def _gaps(row: Floats, sums: Sums) -> tuple[Floats, Floats, Floats]:
    """The sums and the means, how far `row` is from each, and how far it could be if it held them."""
    targets = np.array([sums.totals, sums.totals / sums.counts])
    targets[np.isinf(targets)] = np.nan  # or every row would be near it
    # Totals that were rounded for show are out by their last digit, and a sum by that of every cell in it too.
    scales = 10.0 ** np.arange(MOST_DECIMALS)
    whole = np.rint(row[..., None] * scales) / scales == row[..., None]
    unit = (whole / scales).max(axis=-1)
    near = unit * np.array([0.5 + np.sqrt(sums.counts), np.full(row.shape, 0.5)]) + EXACT * np.abs(targets)
    return targets, np.abs(row - targets), near


@np.errstate(all="ignore")
def _sums_up(row: Floats, sums: Sums, sample: Floats) -> bool:
    """Whether `row` holds the sums or means of columns that vary, beyond what chance would give in a wide file."""
    targets, gaps, near = _gaps(row, sums)
    if (gaps <= near).any(axis=0).sum() < 2:
        return False
    ordered = np.sort(np.where(np.isfinite(sample), sample, np.nan), axis=1)
    judged = ((np.diff(ordered, axis=1) > 0).sum(axis=1) >= 2) & np.isfinite(row)
    low, high = ordered[:, 0], np.fmax.reduce(ordered, axis=1)
    exact = gaps <= EXACT * np.minimum(np.abs(targets), 1000 * (high - low))  # times differ only in their last digits
    if (exact.any(axis=0) & judged).sum() >= max(2, judged.sum() / 4):
        return True
    rarity = np.where((row < low) | (row > high), sample.shape[1], 1)
    chances = np.where((gaps <= near) & judged, 6 * near / (high - low) / rarity, 1).min(axis=0)
    chances = chances[chances < 0.1]
    return (
        len(chances) >= 2 and math.log(math.comb(int(judged.sum()), len(chances))) + np.log(chances).sum() < BY_CHANCE
    )


def totals_row(batch: Batch, labels: Sequence[int], last: Ints) -> Fault | None:
    """The first of the `labels` columns that holds anything says what the `last` row is called."""
    for position in labels if len(last) else ():
        if _is_text(batch.column(position).type) and (cell := batch.text(position, last)[0].as_py()):
            is_total = TOTAL.fullmatch(cell.strip())
            return Fault("totals-row", None, last, partial(batch.text, position), _totals) if is_total else None
    return None


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_dictionary(kind) or kind in (pa.string(), pa.large_string(), pa.string_view())


def _units(name: str | None, cell: str) -> tuple[str, str]:
    message = f"this row holds no number ({name} is {quoted(cell)}), so it looks like a row of units"
    return message, "Remove it: the header must be followed by the data."


def _added_up(_: str) -> tuple[str, str]:
    message = "this row holds the sums or means of those above it, so it looks like a row of totals"
    return message, "Remove it or, if it is a real row, move it up."


def _totals(cell: str) -> tuple[str, str]:
    message = f"the last row is called {quoted(cell)}, so it looks like a row of totals"
    return message, "Remove it or, if it is a real row, move it up."
