"""Turns a piece of a CSV file into a batch, whose numbers are cast from where they stand in the file's own bytes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.load.batch import Fault, Wanted
from dotscore_cli.load.buffers import arrow_of, as_text, offsets_of
from dotscore_cli.load.csv.cells import Grid
from dotscore_cli.load.csv.repeats import RepeatedHeader
from dotscore_cli.load.numbers import numbers_in
from dotscore_cli.load.text.records import Records, TextBatch
from dotscore_cli.schema.findings import Finding
from dotscore_cli.schema.notation import Empties, Notation
from dotscore_cli.schema.wording import counted, quoted


class CsvBatch(TextBatch):
    """`cells` has only the columns that are wanted as text."""

    def __init__(
        self, source: Records, width: int, wanted: Wanted, notation: Notation, repeated_header: RepeatedHeader
    ) -> None:
        self._grid, self._repeated_header = Grid(source, width), repeated_header
        self._columns = self._encoded(np.array(sorted({*wanted.categories} - {*wanted.texts}), dtype=np.intp))
        self._columns |= (texts := {position: self._grid.text(np.array([position])) for position in wanted.texts})
        faults = []
        if len(rows := np.flatnonzero((widths := self._grid.widths) != width)):
            faults.append(
                Fault("row-length", None, rows, lambda rows: as_text(arrow_of(widths[rows])), partial(_ragged, width))
            )
        for column in map(self.column, wanted.spare):
            if len(rows := np.flatnonzero(np.diff(offsets_of(column)))):
                faults.append(Fault("row-length", None, rows, column.take, _beyond_header))
        super().__init__(pa.record_batch(list(texts.values()), list(map(str, texts))), notation, faults, source)

    def _encoded(self, positions: Ints) -> dict[int, pa.Array]:
        """They share one dictionary, as passing over the bytes once for each column would take twice as long."""
        if not len(positions):
            return {}
        cells, indices = self._grid.encoded(positions)
        columns = indices.T.astype(np.intp, order="C")
        encoded = (pa.DictionaryArray.from_arrays(arrow_of(each), cells, safe=False) for each in columns)
        return dict(zip(positions.tolist(), encoded, strict=True))

    def __len__(self) -> int:
        return len(self.source)

    def column(self, position: int) -> pa.Array:
        return self._columns[position] if position in self._columns else self._grid.text(np.array([position]))

    def text(self, position: int, rows: Ints) -> pa.Array:
        rising = (rows[1:] > rows[:-1]).all()
        return self._grid.text(np.array([position]), rows) if rising else super().text(position, rows)

    def numbers(self, positions: Sequence[int], empties: Empties) -> Floats:
        """A row's numbers lie side by side in memory, as the file has them and the dot product wants them."""
        columns = np.array(positions, dtype=np.intp)
        if (columns[1:] > columns[:-1]).all():
            return numbers_in(self._grid.columns(columns), self.notation, empties).T
        rising, order = np.unique(columns, return_inverse=True)
        return numbers_in(self._grid.columns(rising), self.notation, empties).take(order, axis=1).T

    def stop(self, bad: Mask) -> tuple[int, Finding] | None:
        return self._repeated_header.find(self.source, bad)


def _ragged(expected: int, width: str) -> tuple[str, str]:
    message = f"this row has {counted(int(width), 'cell')} instead of {expected:,}"
    if int(width) < expected:
        return message, "Give every column a cell, even an empty one."
    advice = "Put quotes around any cell that holds the separator, as a decimal comma or a thousands mark may."
    if int(width) == expected + 1:
        advice += " If every row has one more, it may be the index that R's write.table adds."
    return message, advice


def _beyond_header(cell: str) -> tuple[str, str]:
    return (
        f"{quoted(cell)} stands in a column with no name, past the header's last",
        "Remove the cell, or name its column.",
    )
