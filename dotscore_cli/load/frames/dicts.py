"""Reads a dict, or a list of dicts, as a table. A cell is always fetched by its key, and never by its place."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
        self._arrays: dict[tuple[int, bool], pa.Array] = {}  # for a job that reads the rows several times

    def slices(self, wanted: Wanted) -> Iterator[Slice]:
        arrays = [self._array(position, position in wanted.categories) for position in wanted.positions]
        return slices_of(pa.RecordBatch.from_arrays(arrays, names=wanted.labels), wanted.most_rows)

    def _array(self, position: int, is_category: bool) -> pa.Array:
        if (key := (position, is_category)) not in self._arrays:
            try:
                self._arrays[key] = _column(self._cells(position), is_category)
            except UnicodeError as error:
                raise not_unicode(self.names[position]) from error
        return self._arrays[key]


def frame_of_dict(data: Mapping[Any, Any]) -> DictFrame:
    """With any lone value it is one row. A list beside that is a cell, and nothing is repeated to fit it."""
    columns = list(data.values())
    if columns and all(isinstance(cells, Mapping) for cells in columns):
        raise DotscoreError("every value in this dict is a dict. Pass a list of rows, or a list for each column.")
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
    return isinstance(cells, list | tuple | range | pa.Array | pa.ChunkedArray) or len(getattr(cells, "shape", ())) == 1


def _column(cells: Any, is_category: bool) -> pa.Array:
    if isinstance(cells, list):
        return _of_objects(cells, is_category)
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
    return _of_objects(list(cells), is_category)


def _of_objects(cells: list[Any], is_category: bool) -> pa.Array:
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
    if is_category and any(isinstance(cell, Iterable) and not isinstance(cell, str | bytes) for cell in cells):
        return pa.nulls(len(cells), pa.list_(pa.string()))  # which is refused, where its text would pass for unknown
    return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())


def _is_absent(cell: object) -> bool:
    return bool(cell != cell) if isinstance(cell, float | np.floating) else type(cell).__name__ in ABSENT
