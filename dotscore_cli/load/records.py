"""Cuts a text stream into pieces of whole records, each record with its line number."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dotscore_cli.core.arrays import Bytes, Ints, Mask
from dotscore_cli.load.buffers import offsets_of, sparse_positions, text_array
from dotscore_cli.load.quotes import CR, LF, find_quotes
from dotscore_cli.load.source import MAX_RECORD, PIECE, Source
from dotscore_cli.load.text_stream import TextStream

PIECE_PER_COLUMN = 512


@dataclass(frozen=True)
class Records:
    texts: pa.Array  # each with its line end
    lines: Ints
    block: bytes  # holds all of `texts`, and perhaps more: a quick way to rule a byte out

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, keep: Mask) -> "Records":
        return self if keep.all() else Records(self.texts.filter(pa.array(keep)), self.lines[keep], self.block)

    def split(self, most: int) -> Iterator["Records"]:
        """Parts of equal size, none over `most` records."""
        if len(self):
            size = -(-len(self) // -(-len(self) // most))
            for start in range(0, len(self), size):
                yield Records(self.texts.slice(start, size), self.lines[start : start + size], self.block)


def cut_records(
    stream: TextStream, source: Source, line: int, separator: str | None, width: int = 1
) -> Iterator[Records]:
    """Records from `line` on. With a CSV `separator`, a line end inside quotes does not end a record."""
    rest, final = b"", False
    # Each column of a piece has a fixed cost, so a very wide file is cut less often.
    size = source.options.piece_size or min(max(PIECE, width * PIECE_PER_COLUMN), MAX_RECORD)
    while not final:
        fresh = stream.read(max(size, len(rest)))
        block, final = rest + fresh, not fresh
        content = np.frombuffer(block, np.uint8)
        line_ends = ends = _line_ends(block, content, final)
        stray = unclosed = None
        if separator and b'"' in block:
            quotes = find_quotes(content, ord(separator))
            ends = ends[~quotes.cover(ends)]
            stray, unclosed = quotes.stray, quotes.unclosed
        if stray is not None:
            ends = ends[ends <= stray]
        offsets = np.concatenate([[0], ends])
        lines = line + (
            np.arange(len(offsets)) if len(ends) == len(line_ends) else np.searchsorted(line_ends, offsets, "right")
        )
        records = Records(text_array(block, offsets), lines[:-1], block)

        count, error = _readable(records, source)
        yield Records(records.texts[:count], records.lines[:count], block)
        if error:
            raise error
        rest = block[offsets[-1] :]
        if stray is not None:
            raise source.bad_quote(
                line + int(np.searchsorted(line_ends, stray, "right")), "closes in the middle of a cell"
            )
        if unclosed is not None and (final or len(rest) > MAX_RECORD):
            problem = (
                "never closes" if final else f"does not close within {MAX_RECORD >> 20} MiB, the limit for a record"
            )
            raise source.bad_quote(line + int(np.searchsorted(line_ends, unclosed, "right")), problem)
        line = int(lines[-1])
        if len(rest) > MAX_RECORD:
            raise source.too_long(line)


def _line_ends(block: bytes, content: Bytes, final: bool) -> Ints:
    """The position after each LF, CRLF or lone CR, and the end of the input."""
    is_end = content == LF
    if b"\r" in block:  # a CR in last place waits to see whether an LF follows
        is_end[:-1] |= (content[:-1] == CR) & ~is_end[1:]
    if final:
        is_end[-1:] = True
    return sparse_positions(is_end) + 1


def _readable(records: Records, source: Source) -> tuple[int, Exception | None]:
    """How many records come before the first that is too long or is not UTF-8, and what is wrong with it."""
    offsets = offsets_of(records.texts)
    count, error = len(records), None
    if offsets[-1] > MAX_RECORD and len(long := np.flatnonzero(np.diff(offsets) > MAX_RECORD + len(b"\r\n"))):
        count, error = int(long[0]), source.too_long(int(records.lines[long[0]]))
    if not records.block.isascii():
        try:
            records.block[: offsets[count]].decode()
        except UnicodeDecodeError as fault:
            count = int(np.searchsorted(offsets, fault.start, "right")) - 1
            error = source.undecodable(int(records.lines[count]))
    return count, error
