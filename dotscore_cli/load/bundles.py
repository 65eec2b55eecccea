"""Joins small files that have one header, since a batch of a few rows takes as long as one of thousands.

Files are joined only where that cannot change how any of them is read.
"""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import IO, NamedTuple

import numpy as np

from dotscore_cli.core.arrays import Ints
from dotscore_cli.load.source import PARQUET, WORKBOOK, Source
from dotscore_cli.load.text.stream import open_text
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError
from dotscore_cli.schema.header import Header

MOST_BYTES = 7 << 19
SMALL = MOST_BYTES // 2
# Each quote opens a cell or closes one, so none can reach into the next file.
WELL_QUOTED = re.compile(rb'(?:[^"]*+(?<![^,\n])(?:"[^"]*+")++(?![^,\r\n]))*+[^"]*+')


@dataclass(frozen=True)
class Bundle(Source):
    """It is read as one piece."""

    content: bytes = field(kw_only=True)  # all the text, under one header
    header: Header = field(kw_only=True)  # the first file's
    files: Sequence[Source] = field(kw_only=True)
    starts: Sequence[int] = field(kw_only=True)  # how many lines of data, or rows, come before each file's
    length: int = field(kw_only=True)  # and how many there are in all
    first_line: int = field(kw_only=True)  # on which each file's data starts

    @property
    def compression(self) -> None:
        return None

    def owners(self, lines: Ints) -> Ints:
        """Which file each of these lines of its text is from."""
        return np.searchsorted(self.starts, lines - self.first_line, "right") - 1

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        yield io.BytesIO(self.content)


class SmallFile(NamedTuple):
    source: Source
    header: Header
    shape: tuple[object, ...]  # equal for those that may be joined
    length: int  # its lines below the header, or its rows
    text: bytes = b""
    head: bytes = b""  # the line of names that the text starts with

    @property
    def size(self) -> int:
        return max(self.source.size, len(self.text))


def bundled(files: Iterable[tuple[Source, Header]], contract: Contract, most_rows: int) -> Iterator[Source]:
    # A row of empty cells may then count, unless it is at the end of its file.
    may_join = contract.id is not None or not all(column.allows_empty for column in contract.columns)
    held: list[SmallFile] = []
    size = lines = 0
    for source, header in files:
        small = (
            _as_parquet(source, header) or _as_json(source, header) or (_as_csv(source, header) if may_join else None)
        )
        if held and not (
            small
            and small.shape == held[0].shape
            and size + small.size <= MOST_BYTES
            and lines + small.length <= most_rows
        ):
            joined, held, size, lines = _joined(held), [], 0, 0
            yield joined
        if small:
            held.append(small)
            size, lines = size + small.size, lines + small.length
        else:
            yield source
    if held:
        yield _joined(held)


def _as_parquet(source: Source, header: Header) -> SmallFile | None:
    if source.format is not PARQUET or header.rows is None or source.size > SMALL:
        return None
    return SmallFile(source, header, (header.names, header.types), header.rows)


def _as_json(source: Source, header: Header) -> SmallFile | None:
    if (
        header.line is None
        or header.ordered
        or not header.own
        or not (text := _text_of(source)).endswith((b"\n", b"}"))
    ):
        return None
    return _with_lines(source, header, (frozenset(header.names), frozenset(header.paths)), text)


def _as_csv(source: Source, header: Header) -> SmallFile | None:
    if source.format is WORKBOOK or header.line != 1 or not header.ordered or not (text := _text_of(source)):
        return None
    head = text[: text.find(b"\n") + 1] or text + b"\n"
    # Under another separator than the comma, each file settles its own decimal mark.
    other = source.options.delimiter or re.search(rb"[;\t|]", head)
    if other and not source.options.decimal and (b";" in head or b"," in text):
        return None
    if b'"' in text and (other or head.count(b'"') % 2 or not WELL_QUOTED.fullmatch(text)):
        return None
    return _with_lines(source, header, (header.names, head), text, head)


def _text_of(source: Source) -> bytes:
    """Nothing if it is not small. Any fault is met again when the file is read alone, after the rows before it."""
    if source.size <= SMALL:
        with suppress(DotscoreError, DriftError, OSError, UnicodeError), open_text(source) as stream:
            if len(text := stream.peek(SMALL + 1)) <= SMALL and (text.isascii() or text.decode()):
                return text
    return b""


def _with_lines(
    source: Source, header: Header, shape: tuple[object, ...], text: bytes, head: bytes = b""
) -> SmallFile | None:
    text += b"" if text.endswith(b"\n") else b"\n"
    content = np.frombuffer(text, np.uint8)
    feeds = content == ord("\n")
    if b"\r" in text and ((content[:-1] == ord("\r")) & ~feeds[1:]).any():
        return None
    return SmallFile(source, header, shape, int(np.count_nonzero(feeds)) - bool(head), text, head)


def _joined(files: Sequence[SmallFile]) -> Source:
    first, head = files[0].source, files[0].head
    if len(files) == 1:
        return first
    content = b"".join([head, *(memoryview(file.text)[len(head) :] for file in files)])
    *starts, length = accumulate((file.length for file in files), initial=0)
    return Bundle(
        first.path,
        replace(first.options, encoding=None, piece_size=len(content)),
        first.copy,
        header=files[0].header,
        content=content,
        files=[file.source for file in files],
        starts=starts,
        length=length,
        first_line=1 + bool(head),
    )
