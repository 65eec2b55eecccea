"""Tables in memory. Each kind gives its names at once, and as Arrow only the columns that are asked for."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import pyarrow as pa

from dotscore_cli.load.batch import UNNAMED_INDEX, Wanted
from dotscore_cli.load.buffers import cell_text
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import quoted

# How many rows, and a way to get the wanted columns of them, which may be left to another thread.
Slice = tuple[int, Callable[[], pa.RecordBatch]]
# Polars hands these over as pointers, or in a type of its own.
FOREIGN = {"Object", "Int128", "UInt128"}
# Its stream copies nothing, but may give these as views, from which pyarrow cannot take rows.
WITH_VIEWS = {"Array", "Binary", "List", "Struct"}
SURROGATE = re.compile("[\ud800-\udfff]")


class Frame(Protocol):
    names: tuple[str, ...]
    length: int | None  # None until a query has run

    def slices(self, wanted: Wanted) -> Iterator[Slice]:
        """At least one, even of no rows."""


class ArrowFrame:
    def __init__(self, table: pa.Table | pa.RecordBatch) -> None:
        names = table.schema.names
        if "__index_level_" in "".join(names):
            table = table.select([place for place, name in enumerate(names) if not UNNAMED_INDEX.fullmatch(name)])
            names = table.schema.names
        self._table = table
        self.names: tuple[str, ...] = tuple(names)
        self.length: int | None = len(table)

    def slices(self, wanted: Wanted) -> Iterator[Slice]:
        return slices_of(self._table.select(wanted.positions), wanted.most_rows)


class PolarsFrame:
    def __init__(self, frame: Any, lazy: bool) -> None:
        self._frame, self._lazy = frame, lazy
        self.names: tuple[str, ...] = tuple(frame.collect_schema().names() if lazy else frame.columns)
        self.length: int | None = None if lazy else frame.height

    def slices(self, wanted: Wanted) -> Iterator[Slice]:
        polars, frame = sys.modules["polars"], self._frame
        if len(wanted.positions) < len(self.names):
            frame = frame.select(polars.nth(wanted.positions)) if self._lazy else frame[:, wanted.positions]
        if self._lazy:
            frame = frame.collect()
        kinds = {type(kind).__name__ for kind in frame.dtypes}
        if kinds & FOREIGN:
            frame = frame.with_columns(
                polars.Series(
                    column.name, [None if cell is None else cell_text(cell) for cell in column], polars.String
                )
                for column in frame
                if type(column.dtype).__name__ in FOREIGN
            )
        table = frame.to_arrow() if kinds & WITH_VIEWS else pa.RecordBatchReader.from_stream(frame).read_all()
        return slices_of(table, wanted.most_rows)


def names_of(labels: Iterable[object]) -> tuple[str, ...]:
    names = tuple(map(str, labels))
    if SURROGATE.search("".join(names)):
        broken = next(filter(SURROGATE.search, names))
        raise DotscoreError(f"the column name {broken!a} is not valid Unicode. Rename the column.")
    return names


def not_unicode(column: str) -> DotscoreError:
    return DotscoreError(f"column {quoted(column)} holds text that is not valid Unicode. Decode it again.")


def is_a(data: object, module: str, name: str) -> bool:
    """A library that has not been imported cannot have made `data`, so none is imported here."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def slices_of(table: pa.Table | pa.RecordBatch, size: int) -> Iterator[Slice]:
    """Slices span a table's chunks, so that many small chunks cost no more than one large one."""
    length = len(table)
    for start in range(0, length or 1, size):
        yield min(size, length - start), partial(_joined, table if length <= size else table.slice(start, size))


def _joined(table: pa.Table | pa.RecordBatch) -> pa.RecordBatch:
    if isinstance(table, pa.RecordBatch):
        return table
    batches = table.to_batches()
    if len(batches) == 1:
        return batches[0]
    return pa.RecordBatch.from_arrays([one_array(column) for column in table.columns], names=table.schema.names)


def one_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    if column.num_chunks < 2:
        return column.chunk(0) if column.num_chunks else pa.nulls(0, column.type)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # some dictionaries cannot be merged
        return column.combine_chunks()
    return pa.concat_arrays([chunk.dictionary_decode() for chunk in column.chunks])
