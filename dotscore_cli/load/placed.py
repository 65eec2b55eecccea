"""Puts rows in their place: the file and line that each came from, and the cells that the file's path gives it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.load.batch import Batch, Deferred, Origin, Piece, Reader, Wanted
from dotscore_cli.load.buffers import arrow_of
from dotscore_cli.load.bundles import Bundle
from dotscore_cli.load.source import Source
from dotscore_cli.schema.findings import Finding
from dotscore_cli.schema.header import Header
from dotscore_cli.schema.notation import Empties


class PlacedBatch(Batch):
    """Another batch's rows, with more columns, or on other lines than in the text that was parsed."""

    def __init__(
        self,
        inner: Batch,
        added: Mapping[int, pa.Array],
        line_of: Callable[[Ints], Ints] | None = None,
        origin: Origin | None = None,
    ) -> None:
        super().__init__(inner.cells, inner.notation, inner.faults)
        self._inner, self._line_of, self.origin = inner, line_of, origin
        self._added = Batch(pa.record_batch({str(position): cells for position, cells in added.items()}))
        self._holders = dict.fromkeys(added, self._added)

    def __len__(self) -> int:
        return len(self._inner)

    def column(self, position: int) -> pa.Array:
        return self._holders.get(position, self._inner).column(position)

    def kept(self, position: int) -> pa.Array:
        return self._holders.get(position, self._inner).kept(position)

    def text(self, position: int, rows: Ints) -> pa.Array:
        return self._holders.get(position, self._inner).text(position, rows)

    def numbers(self, positions: Sequence[int], empties: Empties) -> Floats:
        if self._holders.keys().isdisjoint(positions):
            return self._inner.numbers(positions, empties)
        numbers, places = np.empty((len(positions), len(self))), np.array(positions)
        added = np.isin(places, list(self._holders))
        numbers[added] = self._added.numbers(places[added].tolist(), empties)
        numbers[~added] = self._inner.numbers(places[~added].tolist(), empties)
        return numbers

    def lines(self, rows: Ints) -> Ints | None:
        lines = self._inner.lines(rows)
        return self._line_of(lines) if self._line_of and lines is not None else lines

    def records(self, rows: Ints) -> pa.Array:
        return self._inner.records(rows)

    def stop(self, bad: Mask) -> tuple[int, Finding] | None:
        if (stop := self._inner.stop(bad)) is None or (lines := self.lines(np.array([stop[0]]))) is None:
            return stop
        row, finding = stop
        return row, replace(
            finding, file=self.origin.place(row)[0] if self.origin else finding.file, line=int(lines[0])
        )


class PathReader:
    """`header` is the reader's, with the path's columns after it."""

    def __init__(self, reader: Reader, header: Header, source: Source) -> None:
        self._reader, self.header, self._source = reader, header, source

    def pieces(self, wanted: Wanted) -> Iterator[Piece]:
        stored = len(self._reader.header.names)
        added = [position for position in wanted.positions if position >= stored]
        pieces = self._reader.pieces(wanted.before(stored) if added else wanted)
        if not added and not isinstance(self._source, Bundle):
            return pieces
        return (Deferred(len(piece), partial(self._placed, piece, added)) for piece in pieces)

    def _placed(self, piece: Piece, added: Sequence[int]) -> Batch:
        batch, source = piece.parse(), self._source
        files, line_of, origin = [source], None, None
        owners: Ints = np.zeros(len(batch), dtype=np.int64)
        if isinstance(source, Bundle):
            files, starts, rows = list(source.files), np.array(source.starts), np.arange(len(batch))
            if (lines := batch.lines(rows)) is not None:
                line_of, starts = partial(_own_lines, source), lines.searchsorted(starts + source.first_line)
            origin = Origin([file.name for file in files], starts)
            owners = origin.owners(rows)
        cells = {
            position: pa.array([file.path_cells[self.header.names[position]] for file in files], pa.string())
            for position in added
        }
        return PlacedBatch(batch, {p: each.take(arrow_of(owners)) for p, each in cells.items()}, line_of, origin)


def placed(reader: Reader, header: Header, source: Source) -> Reader:
    return reader if header is reader.header and not isinstance(source, Bundle) else PathReader(reader, header, source)


def _own_lines(bundle: Bundle, lines: Ints) -> Ints:
    own: Ints = lines - np.array(bundle.starts)[bundle.owners(lines)]
    return own
