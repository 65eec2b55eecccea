"""Reads the rows of a Parquet file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from dotscore_cli.load.bundles import Bundle
from dotscore_cli.load.parquet_batches import ParquetBatches, int96_columns, parquet_file
from dotscore_cli.load.source import Source
from dotscore_cli.load.typed import TypedReader, blaming
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import files_only


@contextmanager
def open_parquet(source: Source, contract: Contract | None) -> Iterator[TypedReader]:
    if source.compression:
        raise DotscoreError(f"{source.name}: Parquet compresses itself. Decompress the file first.")
    with source.rereadable() as whole, _native(whole) as file:  # Parquet keeps its index at the end
        try:
            parquet = parquet_file(file)
        except (pa.ArrowException, OSError) as error:
            file.seek(0)
            if file.read(4) == b"PAR1":
                raise source.truncated(None, "the Parquet footer cannot be read") from error
            advice = files_only("Say what it is with --input-format.")
            raise DotscoreError(f"{source.name} is not a Parquet file. " + advice) from error
        schema = parquet.schema_arrow
        for name in _in_words(parquet, source):
            schema = schema.set(schema.names.index(name), pa.field(name, pa.string()))
        if isinstance(source, Bundle):
            yield TypedReader(schema, source.length, partial(_read_joined, source), source, contract)
        else:
            yield TypedReader(schema, _length(parquet), partial(_read, file, parquet, source), source, contract)


@contextmanager
def _native(source: Source) -> Iterator[pa.NativeFile]:
    """pyarrow would wait for the interpreter at each read from a file of Python's, whose errors are clearer."""
    with source.open(), pa.OSFile(os.fsencode(source.copy or source.path)) as file:
        yield file


def _length(parquet: pq.ParquetFile) -> int:
    """The groups' own counts are the ones that pyarrow reads by."""
    return sum(parquet.metadata.row_group(group).num_rows for group in range(parquet.num_row_groups))


def _in_words(parquet: pq.ParquetFile, source: Source) -> list[str]:
    return int96_columns(parquet) if source.options.among_others else []


def _read(
    file: IO[bytes], parquet: pq.ParquetFile, source: Source, names: Sequence[str], most_rows: int, coded: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    rows = max(1, min(most_rows, _length(parquet)))  # pyarrow makes room for as many as are asked for
    return ParquetBatches(file, parquet, names, source.name).read(rows, _in_words(parquet, source), coded)


def _read_joined(bundle: Bundle, names: Sequence[str], most_rows: int, _: Sequence[str]) -> Iterator[pa.RecordBatch]:
    batches, rows = list[pa.RecordBatch](), 0
    for source, end in zip(bundle.files, [*bundle.starts[1:], bundle.length], strict=True):
        with blaming(source), source.open() as file:
            content = pa.BufferReader(file.read())
            own = list(_read(content, parquet_file(content), source, names, most_rows, ()))
        batches += own
        if (rows := rows + sum(map(len, own))) != end:
            raise source.truncated(None, "it has not as many rows as its footer gave")
    # A column that may be null in one file and not in another has one type all the same.
    tables = (pa.Table.from_batches([batch]) for batch in batches)
    if batches:
        yield from pa.concat_tables(tables, promote_options="default").combine_chunks().to_batches()
