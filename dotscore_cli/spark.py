"""`score` and `explain` on a Spark DataFrame: the order is checked on the driver, and each batch scored where it is."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Unpack

import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.api import frames as frames
from dotscore_cli.api import keywords
from dotscore_cli.api.calls import showing_keywords
from dotscore_cli.api.findings import in_python_terms
from dotscore_cli.api.frames import SchemaLike
from dotscore_cli.commands.score.baselines import average_of
from dotscore_cli.load.batch import UNNAMED_INDEX, Wanted
from dotscore_cli.load.frames.kinds import Frame, Slice, slices_of
from dotscore_cli.load.frames.spark_csv import require_own_names
from dotscore_cli.scan.stray_rows import TOTAL
from dotscore_cli.schema.errors import DotscoreError, require_extra
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.wording import quoted

require_extra("spark", "dotscore_cli.spark")

from pyspark.sql import DataFrame, functions  # noqa: E402
from pyspark.sql.pandas.types import from_arrow_schema  # noqa: E402

__all__ = ["explain", "score"]


@showing_keywords
def score(schema: SchemaLike, df: DataFrame, **given: Unpack[keywords.SparkScoreKeywords]) -> DataFrame:
    """Each row's id, score, probability and decision, with the bits that `dotscore score` gives.

    Drift in the columns raises `DriftError` at once. A bad row fails the action that reaches it, with its rule and id.
    `baseline` is a table or a file on the driver. Only its average is sent to the executors.
    """
    return _mapped("score", schema, df, given)


@showing_keywords
def explain(schema: SchemaLike, df: DataFrame, **given: Unpack[keywords.SparkExplainKeywords]) -> DataFrame:
    """Each row's contributions and score. It raises what `score` does."""
    return _mapped("explain", schema, df, given)


class _Outline:
    """A DataFrame's columns with none of its rows. It notes which of them a run reads."""

    def __init__(self, df: DataFrame) -> None:
        self._df = df
        self.names: tuple[str, ...] = tuple(df.columns)
        self.length: int | None = 0
        self.read: list[int] = []
        self.id: int | None = None

    def slices(self, wanted: Wanted) -> Iterator[Slice]:
        self.read, self.id = wanted.positions, wanted.id
        fields = self._df.schema.fields
        # Made afresh, since a stream cannot be collected, even for none of its rows.
        nulls = [functions.lit(None).cast(fields[place].dataType).alias(str(place)) for place in self.read]
        return slices_of(self._df.sparkSession.range(0).select(nulls).limit(0).toArrow(), wanted.most_rows)


class _Fragment:
    """One batch of a DataFrame, which holds only the columns that a run reads."""

    def __init__(self, names: tuple[str, ...], batch: pa.RecordBatch) -> None:
        self._batch = batch
        self.names = names
        self.length: int | None = len(batch)

    def slices(self, wanted: Wanted) -> Iterator[Slice]:
        return slices_of(self._batch.select(wanted.labels), wanted.most_rows)


def _require_real_rows(column: str, ids: pa.Array) -> None:
    """No row is the last, so a row of totals may be any."""
    if len(odd := ids.filter(pc.match_substring_regex(ids, rf"^\s*{TOTAL.pattern}\s*$", ignore_case=True))):
        message = f"a row's {column} is {quoted(odd[0].as_py().strip())}, so it looks like a row of totals"
        advice = "Filter it out or, if it is a real row, give it another id."
        raise DriftError(Finding("totals-row", frames.NAME, None, (column,), message, (advice,)))


def _ends_like_a_sheet(ids: pa.Array) -> bool:
    """With no digit in the last id, under ids that have some. That row is then held to the sums, as a file's is.

    Among thousands of other batches, some last row would equal the means by chance.
    """
    return len(ids) > 1 and [any(map(str.isdigit, str(ids[row].as_py()))) for row in (0, -1)] == [True, False]


def _mapped(command: str, schema: SchemaLike, df: DataFrame, given: Mapping[str, Any]) -> DataFrame:
    if not isinstance(df, DataFrame):
        advice = f"For a table in memory, use dotscore_cli.{command}."
        raise DotscoreError(f"the rows must be a Spark DataFrame, and this is of type {type(df).__name__}. {advice}")
    with in_python_terms():
        reading, request = frames.read_run(f"spark.{command}", given)
        model = frames.model_of(schema, reading, request.classes)
        if model.schema.id is None:
            raise DotscoreError("Spark has no row numbers, so the rows need an id. Pass id=, or give the schema one.")
        require_own_names(df)
        if request.baseline is not None:  # the executors need only its average
            baseline = frames.dataset_of(request.baseline, reading, "<baseline>")
            request = replace(request, baseline=average_of(model, baseline, skip_bad_rows=False))

    def records(frame: Frame, fragment: bool = True) -> pa.Table:
        with in_python_terms():
            source = frames.source_of(frame, reading, may_be_empty=True, fragment=fragment)
            return frames.records(command, model, source, request)

    df = df.drop(*filter(UNNAMED_INDEX.fullmatch, df.columns))  # as in a Parquet file that pandas wrote
    outline = _Outline(df)
    columns, names = from_arrow_schema(records(outline).schema, prefer_timestamp_ntz=True), outline.names
    key = outline.id
    assert key is not None

    def each(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            if (ids := batch.column(str(key))).type in (pa.string(), pa.large_string()):
                _require_real_rows(names[key], ids)
            yield from records(_Fragment(names, batch), fragment=not _ends_like_a_sheet(ids)).to_batches()

    # Named by position, since Spark reads dots and backticks in a name as syntax, and lets two columns share one.
    needed = df.toDF(*map(str, range(len(names)))).select(*map(str, outline.read))
    return needed.mapInArrow(each, columns)
