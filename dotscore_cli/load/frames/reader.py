"""Reads the rows of a table in memory, for the same loop that reads files."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.load.batch import Batch, Deferred, Wanted, require_cells
from dotscore_cli.load.frames.dicts import DictFrame, frame_of_dict, frame_of_rows
from dotscore_cli.load.frames.kinds import ArrowFrame, Frame, PolarsFrame, is_a
from dotscore_cli.load.source import InputFormat, Source
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.header import Header
from dotscore_cli.schema.notation import PLAIN, Notation
from dotscore_cli.schema.wording import quoted

# Below this, starting threads takes longer than they save.
FEW_CELLS = 200_000
# The types that every reader of cells takes as they are.
USUAL = frozenset(kind.id for kind in (pa.float64(), pa.float32(), pa.int64(), pa.int32(), pa.bool_(), pa.string()))
FRAME = InputFormat((), "frames.reader:open_frame")


@dataclass(frozen=True)
class FrameSource(Source):
    """`path` is only what messages call it."""

    frame: Frame = field(kw_only=True)

    @cached_property
    def format(self) -> InputFormat:
        return FRAME

    @property
    def wants_threads(self) -> bool:
        length = self.frame.length
        return not self.options.fragment and (length is None or length * len(self.frame.names) > FEW_CELLS)

    @property
    def identity(self) -> object:
        return id(self.frame)

    @cached_property
    def size(self) -> int:
        return 0

    @cached_property
    def path_cells(self) -> dict[str, str | None]:
        return {}

    @contextmanager
    def rereadable(self) -> Iterator[Source]:
        yield self


def open_frame(source: FrameSource, contract: Contract | None) -> AbstractContextManager["FrameReader"]:
    return nullcontext(FrameReader(source))


class FrameReader:
    def __init__(self, source: FrameSource) -> None:
        self._source = source
        self._notation = Notation(source.options.decimal) if source.options.decimal else PLAIN
        frame = source.frame
        variants = frame.variants if isinstance(frame, DictFrame) else ()
        self.header = Header(source.name, None, frame.names, id_optional=source.options.id_optional, variants=variants)

    def pieces(self, wanted: Wanted) -> Iterator[Deferred]:
        for length, cells in self._source.frame.slices(wanted):
            if length or self._source.options.may_be_empty:
                yield Deferred(length, partial(self._batch, cells, wanted))

    def _batch(self, fetch: Callable[[], pa.RecordBatch], wanted: Wanted) -> Batch:
        cells = fetch()
        if USUAL.issuperset(kind.id for kind in cells.schema.types):
            cells = cells.rename_columns(wanted.labels)
        else:
            only_categories = set(wanted.categories).difference(wanted.numbers, wanted.texts)
            columns = zip(wanted.positions, cells.columns, strict=True)
            arrays = [_usual(column, position in only_categories) for position, column in columns]
            cells = pa.RecordBatch.from_arrays(arrays, names=wanted.labels)
            require_cells(self.header, dict(zip(wanted.positions, cells.schema.types, strict=True)), wanted)
        id_column = None if wanted.id is None else (wanted.id, self.header.names[wanted.id])
        return FrameBatch(cells, self._notation, id_column, numbered=not self._source.options.fragment)


class FrameBatch(Batch):
    def __init__(
        self, cells: pa.RecordBatch, notation: Notation, id_column: tuple[int, str] | None, numbered: bool
    ) -> None:
        super().__init__(cells, notation)
        self._id_column, self._numbered = id_column, numbered

    def place(self, row: int, number: int) -> str:
        """With the id, since a frame that has been filtered or sorted does not show its rows' numbers."""
        if self._id_column is not None:
            position, name = self._id_column
            with suppress(DotscoreError):  # an id that has no form as text
                named = f"{name} {quoted(self.text(position, np.array([row]))[0].as_py())}"
                return f"row {number} ({named})" if self._numbered else named
        return super().place(row, number)


def _usual(column: pa.Array, only_category: bool) -> pa.Array:
    """The same cells, without the layouts that only save memory."""
    kind = column.type
    if kind.id in USUAL:
        return column
    if pa.types.is_run_end_encoded(kind):
        return _usual(pc.run_end_decode(column), only_category)
    if pa.types.is_dictionary(kind):
        indices, values = column.indices.cast(pa.int32()), column.dictionary
        if only_category and len(values) <= len(column) and not pa.types.is_nested(values.type):
            return pa.DictionaryArray.from_arrays(indices, _usual(values, False), safe=False)
        return _usual((_usual(values, False) if pa.types.is_string_view(values.type) else values).take(indices), False)
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        if only_category:
            return column
        # A cast would count the text before a slice towards its limit of 2 GiB.
        return (pa.concat_arrays([column]) if column.offset else column).cast(pa.string())
    return column


def frame_of(data: Any) -> Frame:
    if isinstance(data, pa.Table | pa.RecordBatch):
        return ArrowFrame(data)
    if isinstance(data, Mapping):
        return frame_of_dict(data)
    if isinstance(data, list | tuple):
        return frame_of_rows(data)
    if is_a(data, "polars", "DataFrame") or is_a(data, "polars", "LazyFrame"):
        return PolarsFrame(data, lazy=is_a(data, "polars", "LazyFrame"))
    if is_a(data, "pandas", "DataFrame"):
        from dotscore_cli.load.frames.pandas_frame import PandasFrame

        return PandasFrame(data)
    if is_a(data, "pyspark.sql", "DataFrame"):
        advice = "Score it with dotscore_cli.spark, or bring it here with .toArrow()."
        raise DotscoreError(f"a Spark DataFrame is not in this process's memory. {advice}")
    if hasattr(type(data), "__arrow_c_stream__") and not is_a(data, "pandas", "Series"):
        with suppress(pa.ArrowInvalid):  # a stream of one column
            return ArrowFrame(pa.RecordBatchReader.from_stream(data).read_all())
    raise DotscoreError(_not_a_frame(data))


def _not_a_frame(data: object) -> str:
    if is_a(data, "numpy", "ndarray"):
        return (
            "a NumPy array is not a table with named columns, so its order cannot be checked. Name the columns "
            "in the order in which the array was built, as in pandas.DataFrame(array, columns=[...])."
        )
    advice = ""
    if isinstance(data, str | os.PathLike):
        advice = " Read the file first, or score it with the dotscore command."
    elif is_a(data, "pandas", "Series"):
        advice = " For one row, use frame.iloc[[position]]."
    problem = "the rows must be a pandas, Polars or Arrow table, a dict or a list of dicts"
    return f"{problem}, and this is of type {type(data).__name__}.{advice}"
