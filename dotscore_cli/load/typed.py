"""Reads the rows of a file whose columns have types, as Parquet's and Arrow's do, and may be nested."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.load.batch import UNNAMED_INDEX, Batch, Deferred, Fault, Wanted, require_cells
from dotscore_cli.load.buffers import mask_of
from dotscore_cli.load.bundles import Bundle
from dotscore_cli.load.nesting import DEEPEST, EVERY_ROW, FieldPath, Nesting, member_of
from dotscore_cli.load.source import Source
from dotscore_cli.schema.contract import Contract

# From some top-level columns, the most rows for a batch, and the columns that may come as dictionaries.
Read = Callable[[Sequence[str], int, Sequence[str]], Iterator[pa.RecordBatch]]
TEXT = (pa.string(), pa.large_string())
LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class TypedReader:
    def __init__(
        self, schema: pa.Schema, rows: int | None, read: Read, source: Source, contract: Contract | None
    ) -> None:
        self._read, self._source = read, source
        with blaming(source):
            fields = list(_fields(field for field in schema if not UNNAMED_INDEX.fullmatch(field.name)))
        types, at = dict[FieldPath, pa.DataType](fields), source.options.at_path
        length = self._first_length(at) if isinstance(types.get(at), LISTS) else None
        self._nesting = Nesting.of(source, contract, (path for path, _ in fields), length)
        kinds = (types[path] if path in types else types[at].value_type for path in self._nesting.header.paths)
        self.header = replace(self._nesting.header, types=tuple(kinds), rows=rows)

    def pieces(self, wanted: Wanted) -> Iterator[Deferred]:
        require_cells(self.header, dict(enumerate(self.header.types)), wanted)
        header, source, done = self.header, self._source, 0
        paths = [header.paths[position] for position in wanted.positions]
        names = list(dict.fromkeys(str(path[0]) for path in (*paths, self._nesting.at) if path))
        if isinstance(source, Bundle):  # its rows have been counted, so another thread can do the reading too
            if source.length:
                yield Deferred(source.length, partial(self._joined, names, paths, wanted))
            return
        categories = {*wanted.categories}.difference(wanted.texts, wanted.numbers)
        coded = [
            header.paths[each][0] for each in categories if len(header.paths[each]) == 1 and header.types[each] in TEXT
        ]
        for cells in self._batches(names, wanted.most_rows, coded):
            done += len(cells)
            if header.rows:
                source.gauge.share = done / header.rows
            yield Deferred(len(cells), partial(self._batch, cells, paths, wanted.labels))

    def _joined(self, names: Sequence[str], paths: Sequence[FieldPath], wanted: Wanted) -> Batch:
        (cells,) = self._batches(names, wanted.most_rows)
        return self._batch(cells, paths, wanted.labels)

    def _batches(self, names: Sequence[str], most_rows: int, coded: Sequence[str] = ()) -> Iterator[pa.RecordBatch]:
        with blaming(self._source):
            yield from filter(len, self._read(names, most_rows, coded))

    def _first_length(self, at: FieldPath) -> int:
        for cells in self._batches([str(at[0])], 1024):
            if len(lists := member_of(cells, at).drop_null()):
                return len(lists[0])
        return 0

    def _batch(self, cells: pa.RecordBatch, paths: Sequence[FieldPath], labels: list[str]) -> Batch:
        nesting = self._nesting
        if not nesting.at and all(len(path) == 1 for path in paths):
            return Batch(cells.rename_columns(labels))
        holder, faults, lengths = None, [], pa.nulls(len(cells), pa.int64())
        if nesting.at:
            holder = member_of(cells, nesting.at)
            whole = holder.is_valid()
            if nesting.length is not None:
                lengths = pc.list_value_length(holder)
                whole = pc.equal(lengths, nesting.length)
            if len(broken := np.flatnonzero(~mask_of(whole))):
                holder = holder.take(pa.array(np.arange(len(cells)), mask=~mask_of(whole)))
                evidence = lengths.cast(pa.string()).fill_null("").take
                faults.append(Fault("row-length", None, broken, evidence, self._describe))
        columns = [pc.list_element(holder, p[-1]) if isinstance(p[-1], int) else member_of(cells, p) for p in paths]
        return Batch(pa.record_batch(columns, names=labels), faults=faults)

    def _describe(self, length: str) -> tuple[str, str]:
        return self._nesting.problem(int(length) if length else None), EVERY_ROW


@contextmanager
def blaming(source: Source) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # pyarrow's is an ArrowException too, but says nothing of the file
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise source.truncated(None, str(error).strip().partition("\n")[0]) from error


def _fields(fields: Iterable[pa.Field], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], pa.DataType]]:
    for field in fields:
        yield (path := (*above, field.name)), field.type
        if pa.types.is_struct(field.type) and len(path) < DEEPEST:
            yield from _fields(field.type, path)
