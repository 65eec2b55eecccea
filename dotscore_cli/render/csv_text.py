"""Records as CSV or TSV, with text cells that a spreadsheet cannot take for formulas."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.load.buffers import content_of, to_strings
from dotscore_cli.render.column_text import column_text, float_text, holds_any, joined, where

FORMULA = r"(?s)^(?:[=\t\r]|[-+@].*[^\pL\pM\pN _.-])"


def csv_header(names: list[str], separator: str) -> bytes:
    return f"{separator.join(_text(pa.array(names, pa.string()), separator).to_pylist())}\n".encode()


def csv_rows(records: pa.RecordBatch, separator: str) -> pa.Buffer:
    parts = [part for cells in _cells(records, separator) for part in (cells, separator)]
    return content_of(joined([*parts[:-1], "\n"]))


def _cells(records: pa.RecordBatch, separator: str) -> Iterator[pa.Array]:
    """Neighbouring float columns are written together, in one call for the lot."""
    types = records.schema.types
    for is_float, group in groupby(range(len(types)), lambda index: types[index] == pa.float64()):
        columns = records.select(list(group))
        if is_float and separator == "," and columns.num_columns > 1 and len(records):
            matrix = columns.to_tensor(null_to_nan=True).to_numpy()
            if np.isfinite(matrix).all():
                yield float_text(matrix)
                continue
        for column in columns.columns:
            yield column_text(column, lambda cells: _text(cells, separator), null="")


def _text(column: pa.Array, separator: str) -> pa.Array:
    cells = to_strings(column)
    if holds_any(cells, b"=\t\r+@") or pc.any(pc.starts_with(cells, "-")).as_py():
        cells = where(cells, FORMULA, lambda risky: joined(["'", risky]))
    if holds_any(cells, f'{separator}"\r\n '.encode()):
        cells = where(
            cells, rf'[{separator}"\r\n]|^ | $', lambda odd: joined(['"', pc.replace_substring(odd, '"', '""'), '"'])
        )
    return cells
