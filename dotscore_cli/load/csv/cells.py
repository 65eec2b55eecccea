"""Finds where each cell of some CSV records starts and ends. No byte is moved until a column's text is asked for."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Ints
from dotscore_cli.load.buffers import Spans, bytes_of, holds_any, offsets_of
from dotscore_cli.load.text.records import Records

QUOTE, FEED, RETURN = b'"\n\r'


class Grid:
    """Has a row for each record and a column for each of `width` cells. A record of another width has empty cells."""

    def __init__(self, records: Records, width: int) -> None:
        content, marks = bytes_of(records.texts), records.own_marks()
        offsets = offsets_of(records.texts) - offsets_of(records.texts)[0]
        last_bytes = content.take(offsets[1:] - 1)
        row_ends = offsets[1:] - ((last_bytes == FEED) | (last_bytes == RETURN))  # a file may end with neither
        ends = marks.cell_ends()
        ends = ends[: np.searchsorted(ends, row_ends[-1]) + 1].astype(np.int32)
        lasts = np.arange(width - 1, width * len(records), width)
        if not (regular := len(ends) == width * len(records) and (ends[lasts] == row_ends).all()):
            lasts = np.searchsorted(ends, row_ends)
        self.widths = np.diff(lasts, prepend=-1)
        starts = np.zeros_like(ends)
        np.add(ends[:-1], 1, out=starts[1:])
        if marks.returns:
            ends[lasts] -= content.take(row_ends - 1) == RETURN

        if marks.padding:
            edges = (marks.padding ^ marks.padding.next()).positions()
            first, past = edges.reshape(-1, 2)[edges[::2] < len(content)].T
            padded = np.searchsorted(ends, first)
            leads = starts[padded] == first
            starts[padded[leads]], ends[padded[~leads]] = past[leads], first[~leads]
        if not regular:
            whole = (self.widths == width)[:, None]
            cells = np.where(whole, lasts[:, None] + np.arange(1 - width, 1), lasts[:, None])
            starts, ends = np.where(whole, starts[cells], ends[cells]), ends[cells]
        starts, ends = starts.reshape(-1, width), ends.reshape(-1, width)
        self._quoted = None
        if marks.quoted:
            self._quoted = (content.take(starts, mode="wrap") == QUOTE) & (starts < ends)
            starts += self._quoted
            ends -= self._quoted
        self._cells = Spans(content, starts, ends)

    def columns(self, positions: Ints) -> Spans:
        """The positions must rise, here and in `text`."""
        if len(positions) and positions[-1] - positions[0] < len(positions):
            return self._cells[:, positions[0] : positions[-1] + 1]
        return Spans(self._cells.content, self._cells.starts.take(positions, 1), self._cells.ends.take(positions, 1))

    def text(self, positions: Ints, rows: Ints | slice = slice(None)) -> pa.Array:
        """The cells of these columns, row after row."""
        cells = self.columns(positions)[rows].texts()
        if self._quoted is None or not holds_any(cells, b'"'):
            return cells
        return pc.if_else(self._quoted[:, positions][rows].ravel(), pc.replace_substring(cells, '""', '"'), cells)

    def encoded(self, positions: Ints) -> tuple[pa.Array, Ints]:
        """The different cells of these columns, and which of them each row holds in each."""
        spans = self.columns(positions)
        cells = spans.with_gaps(np.ones(spans.starts.shape, dtype=bool)).dictionary_encode()
        if self._quoted is not None and holds_any(cells.dictionary, b'"'):
            cells = self.text(positions).dictionary_encode()
        step = len(cells) // spans.starts.size
        indices = np.frombuffer(cells.indices.buffers()[1], np.int32, len(cells))[::step]
        return cells.dictionary, indices.reshape(spans.starts.shape)
