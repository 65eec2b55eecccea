"""Splits CSV records into cells with pyarrow."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from dotscore_cli.core.arrays import Bytes, Ints, Mask
from dotscore_cli.load.batch import Wanted
from dotscore_cli.load.buffers import bytes_of, offsets_of, sparse_positions
from dotscore_cli.load.quotes import SPACE, ends_cell, find_quotes, past_spaces
from dotscore_cli.load.records import Records
from dotscore_cli.schema.notation import Mark

# Each spelling costs pyarrow time for every column. Any other sends its piece to be read as text.
USUAL_NULLS = ("", "NA", "N/A", "NULL", "null")
CATEGORY = pa.dictionary(pa.int32(), pa.string())


class Splitter:
    def __init__(self, separator: str, width: int, wanted: Wanted, mark: Mark, markers: Sequence[str]) -> None:
        self._separator = ord(separator)
        self._names = [str(position) for position in range(width)]
        self._parse_options = csv.ParseOptions(delimiter=separator, newlines_in_values=True)
        texts = dict.fromkeys((*wanted.texts, *wanted.spare), pa.string())
        others = dict.fromkeys(wanted.categories, CATEGORY) | texts
        nulls = [*USUAL_NULLS, *markers]

        def options(number: pa.DataType) -> csv.ConvertOptions:
            types = dict.fromkeys(wanted.numbers, number) | others
            return csv.ConvertOptions(
                column_types={str(position): kind for position, kind in types.items()},
                include_columns=[str(position) for position in wanted.positions],
                null_values=nulls,
                decimal_point=mark,
                check_utf8=False,  # every record has been decoded already
            )

        self._as_numbers, self._as_text = options(pa.float64()), options(pa.string())

    def split(self, records: Records, numbers: bool) -> pa.RecordBatch:
        """Raises ArrowInvalid for a record of another width or, with `numbers`, a cell that is no number."""
        content = bytes_of(records.texts)
        if b" " in records.block and self._separator != SPACE:
            content = self._unpadded(content, quoted=b'"' in records.block)
        convert = self._as_numbers if numbers else self._as_text
        if not len(records):
            kinds = convert.column_types
            return pa.record_batch({name: pa.array([], kinds[name]) for name in convert.include_columns})
        read = csv.ReadOptions(column_names=self._names, use_threads=False, block_size=len(content) + 1)
        (cells,) = csv.read_csv(pa.py_buffer(content), read, self._parse_options, convert).combine_chunks().to_batches()
        assert len(cells) == len(records), "pyarrow and the record cutter disagree"
        return cells

    def widths(self, records: Records) -> Ints:
        content, offsets = bytes_of(records.texts), offsets_of(records.texts)
        separators = np.flatnonzero(content == self._separator)
        if b'"' in records.block:
            separators = separators[~find_quotes(content, self._separator).cover(separators)]
        widths: Ints = np.diff(np.searchsorted(separators, offsets - offsets[0])) + 1
        return widths

    def _unpadded(self, content: Bytes, quoted: bool) -> Bytes:
        """Removes the spaces around cells, since pyarrow takes a quote after a space for text."""
        space, edge = content == SPACE, np.ones(len(content) + 2, dtype=bool)
        edge[1:-1] = ends_cell(content, self._separator)
        leading, trailing = sparse_positions(space & edge[:-2]), sparse_positions(space & edge[2:])
        if quoted and (len(leading) or len(trailing)):
            quotes = find_quotes(content, self._separator)
            leading, trailing = leading[~quotes.cover(leading)], trailing[~quotes.cover(trailing)]
        if not (len(leading) or len(trailing)):
            return content
        # A cell of spaces only is among the leading runs already.
        trailing_starts = past_spaces(content, trailing, -1) + 1
        new = ~edge[trailing_starts]
        bounds = [leading, past_spaces(content, leading, 1), trailing_starts[new], trailing[new] + 1]
        stretches = np.diff(np.sort(np.concatenate(bounds), kind="stable"), prepend=0, append=len(content))
        kept: Mask = np.repeat(np.arange(len(stretches)) % 2 == 0, stretches)
        return content[kept]
