"""Reads a dict, or a list of dicts, as a table. A cell is always fetched by its key, and never by its place."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from dotscore_cli.load.batch import Wanted
from dotscore_cli.load.buffers import cell_text
from dotscore_cli.load.frames.kinds import Slice, is_a, names_of, not_unicode, one_array, slices_of
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.header import Variants
from dotscore_cli.schema.names import fold
from dotscore_cli.schema.wording import counted, quoted

# Naming a column's type spares pyarrow a search that takes longer than the conversion.
PLAIN: dict[frozenset[type], pa.DataType] = {
    frozenset([float]): pa.float64(),
    frozenset([float, int]): pa.float64(),
    frozenset([int]): pa.int64(),
    frozenset([str]): pa.string(),
}
ABSENT = ("NAType", "NaTType", "MaskedConstant")


class DictFrame:
    def __init__(
        self, names: tuple[str, ...], length: int, cells: Callable[[int], Any], variants: Variants = ()
    ) -> None:
        """`cells` gives the column at a position."""
        self.names, self.variants, self._cells = names, variants, cells
        self.length: int | None = length
        self._arrays: dict[int, pa.Array] = {}  # for a job that reads the rows several times

    def slices(self, wanted: Wanted) -> Iterator[Slice]:
        for position in wanted.positions:
            if position not in self._arrays:
                try:
                    self._arrays[position] = _column(self._cells(position))
                except UnicodeError as error:
                    raise not_unicode(self.names[position]) from error
        arrays = [self._arrays[position] for position in wanted.positions]
        return slices_of(pa.RecordBatch.from_arrays(arrays, names=wanted.labels), wanted.most_rows)


def frame_of_dict(data: Mapping[Any, Any]) -> DictFrame:
    """With any lone value it is one row. A list beside that is a cell, and nothing is repeated to fit it."""
    columns = list(data.values())
    if not columns or not all(map(_is_column, columns)):
        return frame_of_rows([data])
    names, length = names_of(data), len(columns[0])
    for name, cells in zip(names, columns, strict=True):
        if len(cells) != length:
            problem = f"{quoted(names[0])} has {counted(length, 'value')}, and {quoted(name)} has {len(cells):,}"
            raise DotscoreError(f"{problem}. Give each column a value for each row.")
    indexes = [cells.index for cells in columns if is_a(cells, "pandas", "Series")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise DotscoreError("these Series have different indexes. Line them up with pandas.DataFrame(columns).")
    return DictFrame(names, length, columns.__getitem__)


def frame_of_rows(rows: Sequence[Mapping[Any, Any]]) -> DictFrame:
    if odd := [kind.__name__ for kind in set(map(type, rows)) if not issubclass(kind, Mapping)]:
        problem = f"a row in this list is of type {min(odd)}, so it has no names to check"
        raise DotscoreError(f"{problem}. Make each row a dict.")
    first_with: dict[tuple[Any, ...], int] = {}
    for number, order in enumerate(map(tuple, rows), 1):
        first_with.setdefault(order, number)
    keys, variants = list(dict.fromkeys(chain(*first_with))), Variants()
    if len(first_with) > 1:
        _require_one_spelling(keys, set(keys).intersection(*first_with))
        variants = tuple((number, names_of(order)) for order, number in first_with.items())

    def cells(position: int) -> list[Any]:
        key = keys[position]
        return [row.get(key) for row in rows]

    return DictFrame(names_of(keys), len(rows), cells, variants)


def _require_one_spelling(keys: Sequence[Any], in_every_row: set[Any]) -> None:
    """Either spelling would fit a feature, and the rows with the other would pass for empty."""
    spelled: dict[str, Any] = {}
    for key in keys:
        if (other := spelled.setdefault(fold(str(key)), key)) is not key and not {other, key} <= in_every_row:
            raise DotscoreError(f"the dicts have both {other!r} and {key!r} as keys. Spell it one way in all.")


def _is_column(cells: Any) -> bool:
    return isinstance(cells, list | tuple | range | pa.Array | pa.ChunkedArray) or bool(getattr(cells, "shape", ()))


def _column(cells: Any) -> pa.Array:
    if isinstance(cells, list):
        return _of_objects(cells)
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return one_array(cells)
    if is_a(cells, "pandas", "Series"):
        from dotscore_cli.load.frames.pandas_frame import series_array

        return one_array(series_array(cells.copy()))
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiub":
        with suppress(pa.ArrowException):
            return pa.array(cells.copy(), from_pandas=True)  # or the result would change when the array did
    if is_a(cells, "polars", "Series") and cells.dtype.is_float():  # whose items would forget their precision
        return cells.to_arrow()
    return _of_objects(list(cells))


def _of_objects(cells: list[Any]) -> pa.Array:
    """A mixture becomes text, to be read as a file's is. pyarrow would bend it: True to 1.0, or 3 to a date."""
    if kind := PLAIN.get(frozenset(map(type, cells)) - {NoneType}):
        try:
            return pa.array(cells, kind, from_pandas=True)
        except (pa.ArrowInvalid, OverflowError):  # a whole number that is too long
            pass
    cells = [None if _is_absent(cell) else cell for cell in cells]
    if len(set(map(type, cells)) - {NoneType}) < 2:
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            array = pa.array(cells)
            if not pa.types.is_temporal(array.type) or array.to_pylist() == cells:
                return array
    return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())


def _is_absent(cell: object) -> bool:
    return bool(cell != cell) if isinstance(cell, float | np.floating) else type(cell).__name__ in ABSENT
