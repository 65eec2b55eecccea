"""Reads a pandas DataFrame a column at a time, so that its index and its other columns play no part."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dotscore_cli.load.batch import Wanted
from dotscore_cli.load.buffers import arrow_of, cell_text
from dotscore_cli.load.frames.kinds import Slice, names_of, not_unicode, one_array
from dotscore_cli.schema.errors import DotscoreError


class PandasFrame:
    def __init__(self, frame: pd.DataFrame) -> None:
        if frame.columns.nlevels > 1:
            raise DotscoreError("the frame's columns have several levels. Give each column one name.")
        self._frame, self._labels = frame, frame.columns.tolist()
        self.names: tuple[str, ...] = names_of(self._labels)
        self.length: int | None = len(frame)

    def slices(self, wanted: Wanted) -> Iterator[Slice]:
        only_numbers = set(wanted.numbers).difference(wanted.texts, wanted.categories)
        columns = [
            self._column(position, position in only_numbers, position in wanted.texts) for position in wanted.positions
        ]
        length, size = len(self._frame), wanted.most_rows
        for start in range(0, length or 1, size):
            yield min(size, length - start), partial(_batch, columns, slice(start, start + size))

    def _column(self, position: int, only_number: bool, copied: bool) -> Any:
        label = self._labels[position]  # by which a column is fetched in a fifth of the time
        is_plain = isinstance(label, str) and self._frame.columns.is_unique
        series = self._frame[label] if is_plain else self._frame.iloc[:, position]
        kind = series.dtype
        if only_number and isinstance(kind, np.dtype) and kind.kind in "fiu" and kind.isnative and kind.itemsize <= 8:
            return series.to_numpy()  # NaN is an empty cell already, and needs no search to become null
        try:
            # A result that shared the frame's memory would change when the frame did.
            return series_array(series.copy() if copied else series)
        except UnicodeError as error:
            raise not_unicode(self.names[position]) from error


def _batch(columns: Sequence[Any], rows: slice) -> pa.RecordBatch:
    arrays = [arrow_of(cells[rows]) if isinstance(cells, np.ndarray) else one_array(cells[rows]) for cells in columns]
    return pa.RecordBatch.from_arrays(arrays, names=[""] * len(arrays))


def series_array(series: pd.Series) -> pa.Array | pa.ChunkedArray:
    """A column with no Arrow type of its own becomes text, and is then read as a CSV file's would be."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, categories = series.array.codes, one_array(series_array(pd.Series(series.dtype.categories)))
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    if not isinstance(series.dtype, pd.IntervalDtype | pd.PeriodDtype):
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            cells = pa.array(series)
            if series.dtype != object or pa.types.is_nested(cells.type) or not _is_bent(series, cells):
                return cells
    texts = [None if absent else cell_text(cell) for cell, absent in zip(series, series.isna(), strict=True)]
    return pa.array(texts, pa.string())


def _is_bent(objects: pd.Series, cells: pa.Array) -> bool:
    """pyarrow bends objects to one type where it can: True to 1.0, 3 to a date, or a time to fewer digits."""
    if pd.api.types.infer_dtype(objects) in ("mixed", "mixed-integer"):
        return True
    return bool(pa.types.is_temporal(cells.type) and cells.drop_null().to_pylist() != objects.dropna().tolist())
