"""Reads the rows of an Arrow or Feather file, or of an Arrow stream."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.load.source import Source
from dotscore_cli.load.typed import TypedReader
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import files_only

FILE, STREAM = b"ARROW1", b"\xff\xff\xff\xff"
MOST_CELLS, FEWEST_ROWS = 300_000, 450  # in a batch, which keeps all of a larger one of the file's in memory


@contextmanager
def open_arrow(source: Source, contract: Contract | None) -> Iterator[TypedReader]:
    if source.compression:
        raise DotscoreError(f"{source.name}: Arrow compresses itself. Decompress the file first.")
    with source.rereadable() as whole, whole.open() as file:
        if not (start := file.read(len(FILE))).startswith((FILE, STREAM)):
            advice = files_only("Say what it is with --input-format or, if it is Feather 1, save it as version 2.")
            raise DotscoreError(f"{source.name} is not an Arrow file. " + advice)
        try:
            file.seek(0)
            schema = (pa.ipc.open_file if start == FILE else pa.ipc.open_stream)(file).schema
        except (pa.ArrowException, OSError) as error:
            raise source.truncated(None, "the Arrow schema cannot be read") from error
        yield TypedReader(schema, None, partial(_read, file, schema, start == FILE), source, contract)


def _read(
    file: IO[bytes], schema: pa.Schema, indexed: bool, names: Sequence[str], most_rows: int, _: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    file.seek(0)
    most_rows = min(most_rows, max(FEWEST_ROWS, MOST_CELLS // len(names)))
    options = pa.ipc.IpcReadOptions(included_fields=[schema.names.index(name) for name in names])
    if indexed:
        reader = pa.ipc.open_file(file, options=options)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = pa.ipc.open_stream(file, options=options)
    for batch in batches:
        batch.validate(full=True)  # the buffers are used as they stand, and there is no checksum
        for start in range(0, len(batch), most_rows):
            yield pa.record_batch([_plain(batch[name].slice(start, most_rows)) for name in names], names=names)


def _plain(cells: pa.Array) -> pa.Array:
    """Without the layouts that only save memory, which Parquet does not have."""
    if pa.types.is_run_end_encoded(cells.type):
        return _plain(pc.run_end_decode(cells))
    if pa.types.is_dictionary(cells.type):
        return _plain(cells.dictionary).take(cells.indices)
    return cells.cast(pa.string()) if pa.types.is_string_view(cells.type) else cells
