"""Decodes a Parquet file's columns in batches that fit in memory, and with their INT96 times intact."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dotscore_cli.core.arrays import Ints
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import quoted

BATCH_SIZE = 32 << 20
# What a file may unpack to: so many bytes, so many more for each of its own, and so many more for each row read.
MAX_UNPACKED, MAX_RATIO, USUAL_ROW = 256 << 20, 1000, 4 << 10
VALUE_SIZE = 16  # the most that a number or an offset takes, with its levels
ROWS_AHEAD = 1 << 20
MANY_ROWS, MANY_COLUMNS = 10_000, 200
USUAL_PAGE, MOST_PAGES, COLUMNS_AT_ONCE = 1 << 20, 40 << 20, 32
FEWER_CELLS, FEWEST_ROWS = 180_000, 450
DECODER_SIZE = 16 << 10
MOST_PUT = 2 << 30  # in a temporary file
MILLION = 1_000_000  # nanoseconds in a millisecond


def parquet_file(file: IO[bytes], **options: Any) -> pq.ParquetFile:
    return pq.ParquetFile(file, buffer_size=1 << 13, pre_buffer=False, page_checksum_verification=True, **options)


def _leaves_of(parquet: pq.ParquetFile) -> pq.ParquetSchema:
    """`parquet.schema` would make a cycle, and so keep each of a folder's footers until Python next collects."""
    return pq.ParquetSchema(parquet.metadata)


def int96_columns(parquet: pq.ParquetFile) -> list[str]:
    leaves = (leaf for leaf, path in enumerate(parquet.reader.column_paths) if len(path) == 1)
    return [kind.name for kind in map(_leaves_of(parquet).column, leaves) if kind.physical_type == "INT96"]


class ParquetBatches:
    """A leaf is a column as Parquet stores it. A struct has one for each of its members."""

    def __init__(self, file: IO[bytes], parquet: pq.ParquetFile, names: Sequence[str], name: str) -> None:
        self._file, self._parquet, self._names, self._name = file, parquet, names, name
        self._limit = MAX_UNPACKED + MAX_RATIO * file.seek(0, 2)
        wanted = set(names)
        self._owners = {leaf: path[0] for leaf, path in enumerate(parquet.reader.column_paths) if path[0] in wanted}
        self._leaves = dict(zip(self._owners, map(_leaves_of(parquet).column, self._owners), strict=True))
        self._uneven = [
            leaf for leaf, kind in self._leaves.items() if kind.max_repetition_level or "BYTE" in kind.physical_type
        ]

    def read(self, most_rows: int, in_words: Collection[str], coded: Collection[str]) -> Iterator[pa.RecordBatch]:
        """`in_words` are INT96 columns to give as text, whatever their times. `coded` may come as dictionaries."""
        far, room = self._far_times(most_rows), self._limit
        far |= {leaf: True for leaf, owner in self._owners.items() if owner in in_words}
        parquet, metadata = self._parquet, self._parquet.metadata
        # Each group has dictionaries of its own, and so ends a batch.
        if coded and not far and metadata.num_rows >= MANY_ROWS * metadata.num_row_groups:
            parquet = parquet_file(self._file, metadata=metadata, read_dictionary=list(coded))
        for groups, rows in self._runs(most_rows):
            coarse = {leaf: self._milliseconds.reader.iter_batches(rows, groups, [leaf]) for leaf in far}
            in_turns = not far and len(self._owners) > COLUMNS_AT_ONCE and max(map(self._pages, groups)) > MOST_PAGES
            for batch in self._in_turns(groups, rows) if in_turns else _decoded(parquet, self._names, groups, rows):
                cells = batch
                if self._uneven and (room := room + USUAL_ROW * len(cells) - cells.get_total_buffer_size()) < 0:
                    raise self._too_large(max(self._names, key=lambda name: cells[name].nbytes))
                for leaf, as_text in far.items():
                    name = self._owners[leaf]
                    times = _whole_times(next(coarse[leaf])[0], cells[name], as_text)
                    cells = cells.set_column(self._names.index(name), name, times)
                yield cells

    def _pages(self, group: int) -> int:
        """About the size of a page of each column, and of its decoder, which holds up to three."""
        metadata = self._parquet.metadata.row_group(group)
        page: int = min(metadata.total_byte_size // max(1, metadata.num_columns), USUAL_PAGE)
        return len(self._owners) * (page + DECODER_SIZE)

    def _in_turns(self, groups: list[int], rows: int) -> Iterator[pa.RecordBatch]:
        """Decodes a few columns of a group at a time into a temporary file, and puts the rows together from there."""
        names = self._names
        turns = [names[start : start + COLUMNS_AT_ONCE] for start in range(0, len(names), COLUMNS_AT_ONCE)]
        for group in groups:
            decoded = partial(_decoded, self._parquet, groups=[group], rows=rows)
            with ExitStack() as stack:
                try:
                    file = stack.enter_context(tempfile.TemporaryFile(buffering=0))
                    put = [[_put(cells, file) for cells in decoded(some)] for some in turns]
                except OSError:  # there is no room, or the Parquet file is damaged and will be found so again
                    stack.close()
                    yield from decoded(names)
                    continue
                if len(set(map(len, put))) > 1:
                    raise pa.ArrowInvalid("its columns differ in length")
                for places in zip(*put, strict=True):
                    yield pa.record_batch([cells for place in places for cells in _got(file, *place)], names)

    def _runs(self, most_rows: int) -> Iterator[tuple[list[int], int]]:
        """Some row groups, and how many of their rows make a batch. Small groups are slow to read one by one."""
        metadata, groups, held, rows = self._parquet.metadata, [], 0, most_rows
        for group in range(metadata.num_row_groups):
            groups.append(group)
            held += metadata.row_group(group).num_rows
            rows = min(rows, max(1, BATCH_SIZE // self._row_size(group, most_rows)))
            if len(groups) == 1 and self._pages(group) > MOST_PAGES // 4:  # which leave less room for batches
                rows = min(rows, max(FEWEST_ROWS, FEWER_CELLS // len(self._owners)))
            if held >= ROWS_AHEAD or group == metadata.num_row_groups - 1:
                yield groups, rows
                groups, held, rows = [], 0, most_rows

    def _row_size(self, group: int, most_rows: int) -> int:
        """The bytes to allow for a row. Refuses a group if what cannot be read in parts may be too large."""
        metadata, size, whole = self._parquet.metadata.row_group(group), 1, 0
        for leaf in self._uneven if metadata.num_rows else ():
            chunk = metadata.column(leaf)
            is_list = self._leaves[leaf].max_repetition_level > 0
            # One page may hold all of a chunk, and one row all the items of its lists.
            whole += chunk.total_uncompressed_size + is_list * chunk.num_values * VALUE_SIZE
            repeated = chunk.num_values * self._longest(group, leaf, most_rows) if whole <= self._limit else 0
            if (whole := whole + is_list * repeated) > self._limit:
                raise self._too_large(self._owners[leaf])
            size += (chunk.total_uncompressed_size + repeated + chunk.num_values * 4) // metadata.num_rows
        return size

    def _longest(self, group: int, leaf: int, most_rows: int) -> int:
        """The longest value that can be repeated at no cost in the file, which only its pages tell."""
        kind, chunk = self._leaves[leaf], self._parquet.metadata.row_group(group).column(leaf)
        if kind.physical_type != "BYTE_ARRAY":
            return max(int(kind.length), 0)
        worst = most_rows * chunk.total_uncompressed_size * len(self._uneven)
        if worst <= 2 * BATCH_SIZE and not kind.max_repetition_level:  # as in most small files, it cannot matter
            return 0
        if "DELTA_BYTE_ARRAY" in chunk.encodings:  # each value may start with the whole of the one before
            return self._measured(group, leaf, most_rows)
        if {"PLAIN_DICTIONARY", "RLE_DICTIONARY"}.isdisjoint(chunk.encodings):
            return 0
        # The dictionary comes whole with the first value.
        for batch in self._dictionaries.reader.iter_batches(1024, [group], [leaf], use_threads=False):
            values = _innermost(batch[0])
            if not pa.types.is_dictionary(values.type):  # as with JSON and decimals
                return self._measured(group, leaf, most_rows)
            if len(values.dictionary):
                return int(pc.max(pc.binary_length(values.dictionary)).as_py())
        return 0

    def _measured(self, group: int, leaf: int, most_rows: int) -> int:
        """The size of the values where they are longest, from steps that would be safe if one filled the chunk."""
        metadata = self._parquet.metadata.row_group(group)
        chunk = metadata.column(leaf)
        stored: int = max(1, chunk.total_uncompressed_size)
        if self._leaves[leaf].max_repetition_level:  # no step is less than a row, so this is only an estimate
            return stored // int(metadata.num_rows)
        rows = min(most_rows, max(1, (MAX_UNPACKED + MAX_RATIO * chunk.total_compressed_size) // stored))
        longest = 0
        for batch in self._parquet.reader.iter_batches(rows, [group], [leaf], use_threads=False):
            if (size := batch.get_total_buffer_size()) > BATCH_SIZE:
                return stored
            longest = max(longest, size // len(batch))
        return longest

    def _far_times(self, most_rows: int) -> dict[int, bool]:
        """The INT96 leaves that wrap round as nanoseconds, outside 1677 to 2262, and whether they need nine digits."""
        far = {}
        for leaf in (leaf for leaf, kind in self._leaves.items() if kind.physical_type == "INT96"):
            wraps = fine = False
            for groups, rows in self._runs(most_rows):
                files = self._milliseconds, self._parquet
                for pair in zip(*(file.reader.iter_batches(rows, groups, [leaf]) for file in files), strict=True):
                    coarse, wrapped = (_ticks(_innermost(batch[0])) for batch in pair)
                    wraps |= bool((wrapped // MILLION != coarse).any())
                    fine |= bool(((wrapped - coarse * MILLION) % 1000).any())
            if wraps and pa.types.is_nested(self._parquet.schema_arrow.field(self._owners[leaf]).type):
                problem = f"column {quoted(self._owners[leaf])} nests INT96 times outside the years 1677 to 2262"
                raise DotscoreError(f"{self._name}: {problem}. Leave it out, or save them as INT64 timestamps.")
            if wraps:
                far[leaf] = fine
        return far

    @cached_property
    def _milliseconds(self) -> pq.ParquetFile:
        return parquet_file(self._file, metadata=self._parquet.metadata, coerce_int96_timestamp_unit="ms")

    @cached_property
    def _dictionaries(self) -> pq.ParquetFile:
        return parquet_file(self._file, metadata=self._parquet.metadata, read_dictionary=self._uneven)

    def _too_large(self, column: str) -> DotscoreError:
        limit = f"{MAX_UNPACKED >> 20} MiB plus {MAX_RATIO:,} times the file's size, the limit for Parquet"
        advice = "Drop the column, or shorten its cells."
        return DotscoreError(f"{self._name}: column {quoted(column)} unpacks to over {limit}. {advice}")


def _decoded(parquet: pq.ParquetFile, names: Sequence[str], groups: list[int], rows: int) -> Iterator[pa.RecordBatch]:
    # Threads pay only in a file that is long and not wide, and with cores to spare.
    threads = parquet.metadata.num_rows > MANY_ROWS and len(names) <= MANY_COLUMNS and pa.cpu_count() > 2
    return (cells.select(names) for cells in parquet.iter_batches(rows, groups, names, use_threads=threads))


def _put(cells: pa.RecordBatch, file: IO[bytes]) -> tuple[int, int]:
    """Where in the file they start, and their size."""
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), cells.schema) as writer:
        writer.write(cells)
    start, content = file.tell(), sink.getvalue()
    if start > MOST_PUT or file.write(content) < len(content):
        raise OSError
    return start, len(content)


def _got(file: IO[bytes], start: int, size: int) -> list[pa.Array]:
    file.seek(start)
    columns: list[pa.Array] = pa.ipc.open_stream(file.read(size)).read_next_batch().columns
    return columns


def _innermost(cells: pa.Array) -> pa.Array:
    """The values of a column that was read for one leaf."""
    if isinstance(cells, pa.ExtensionArray):
        return _innermost(cells.storage)
    if pa.types.is_struct(cells.type):
        return _innermost(cells.field(0))
    return _innermost(cells.values) if pa.types.is_nested(cells.type) else cells


def _ticks(times: pa.Array) -> Ints:
    ticks: Ints = times.view(pa.int64()).fill_null(0).to_numpy()
    return ticks


def _whole_times(coarse: pa.Array, wrapped: pa.Array, as_text: bool) -> pa.Array:
    """Times from their milliseconds and their wrapped nanoseconds. The difference wraps too, and so comes out right."""
    rest, zone = _ticks(wrapped) - _ticks(coarse) * MILLION, wrapped.type.tz
    if not as_text:
        return pc.add(coarse.cast(pa.timestamp("us", zone)), pa.array((rest // 1000).astype(np.dtype("m8[us]"))))
    digits = pc.utf8_lpad(pa.array(rest).cast(pa.string()), 6, "0")
    return pc.binary_join_element_wise(
        coarse.view(pa.timestamp("ms")).cast(pa.string()), digits, "Z" if zone else "", ""
    )
