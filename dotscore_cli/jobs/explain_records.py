"""`dotscore explain` for machines: a record for each row, or for each row and feature."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from dotscore_cli.core.arrays import Ints
from dotscore_cli.core.attribution import Attribution
from dotscore_cli.core.shown import Shown, remainder_name
from dotscore_cli.jobs.records import (
    Columns,
    Encoded,
    decision_columns,
    floats,
    identity_columns,
    labels,
    stream_records,
)
from dotscore_cli.jobs.rows import Rows
from dotscore_cli.jobs.run import Run

# Every record repeats its row's id and score, so a batch makes several times the usual output.
LONG_GROWTH = 8


def wide_records(run: Run, encode: Callable[[pa.RecordBatch], Encoded]) -> Iterator[Encoded]:
    names = [f"contribution_{name}" for name in run.model.schema.names]
    return stream_records(run, run.rows(), partial(_wide, run, names), encode)


def long_records(run: Run, shown: Shown, encode: Callable[[pa.RecordBatch], Encoded]) -> Iterator[Encoded]:
    batches = run.rows(run.category_columns.values(), LONG_GROWTH)
    return stream_records(run, batches, partial(_long, run, shown), encode)


def _wide(run: Run, names: list[str], rows: Rows) -> Columns:
    attribution = run.attribute(rows)
    yield from _opening(run, rows)
    by_feature = floats(attribution.contributions.T.ravel())
    for index, name in enumerate(names):
        yield name, by_feature.slice(index * len(rows), len(rows))
    yield from _closing(run, rows, attribution)


def _long(run: Run, shown: Shown, rows: Rows) -> Columns:
    attribution, names = run.attribute(rows), run.model.schema.names
    features, rest = shown.split(attribution.contributions)
    contributions = np.take_along_axis(attribution.contributions, features, axis=1)
    if rest.size:
        remainder = np.take_along_axis(attribution.contributions, rest, axis=1).sum(axis=1)
        contributions = np.column_stack([contributions, remainder])
        features = np.column_stack([features, np.full(len(rows), len(names))])
    owners, features = np.repeat(np.arange(len(rows), dtype=np.int32), features.shape[1]), features.ravel()

    yield from _repeated(_opening(run, rows), owners)
    yield "feature", labels([*names, remainder_name(rest.shape[1])], features)
    yield from _held(run, rows, owners, features)
    yield "contribution", floats(contributions.ravel())
    yield from _repeated(_closing(run, rows, attribution), owners)


def _held(run: Run, rows: Rows, owners: Ints, features: Ints) -> Columns:
    """What each record's cell holds: a number in `value`, or a category in `category`."""
    count = len(run.model.schema.features) + 1  # the remainder holds nothing
    numbers = np.full((count, len(rows)), np.nan)
    numbers[run.model.encoder.numeric] = rows.values.numbers
    held = numbers[features, owners]
    yield "value", pa.array(held, mask=np.isnan(held))
    if columns := run.category_columns:
        start = np.full(count, -1)
        start[list(columns)] = np.arange(len(columns)) * len(rows)
        cells = pa.concat_arrays([rows.texts[position].cast(pa.string()) for position in columns.values()])
        yield "category", cells.take(pa.array(start[features] + owners, mask=start[features] < 0))


def _repeated(columns: Columns, owners: Ints) -> Columns:
    """As dictionaries, so that a writer makes text of each row's cell only once."""
    indices = pa.array(owners)
    for name, column in columns:
        is_labels = pa.types.is_dictionary(column.type)
        yield (name, column.take(indices) if is_labels else pa.DictionaryArray.from_arrays(indices, column, safe=False))


def _opening(run: Run, rows: Rows) -> Columns:
    yield from identity_columns(run, rows)
    if classes := run.model.schema.classes:
        yield "class", labels(classes, run.attributor.focus.outputs(rows.scored))


def _closing(run: Run, rows: Rows, attribution: Attribution) -> Columns:
    focus = run.attributor.focus
    yield run.attributor.base_name, floats(attribution.base)
    yield "score", floats(focus.score(rows.scored))
    if run.model.link and (linked := focus.linked(rows.scored)) is not None:
        yield run.model.link.column, floats(linked)
    yield from decision_columns(run, rows, attribution)
