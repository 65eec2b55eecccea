"""`dotscore explain` for machines: a record for each row, or for each row and feature."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from dotscore_cli.commands.score.records import Encoded, Parts, decision_fields, identity_fields, stream_records
from dotscore_cli.commands.score.run import Run
from dotscore_cli.core.arrays import Ints
from dotscore_cli.core.attribution import Attribution
from dotscore_cli.load.buffers import arrow_of
from dotscore_cli.render.records import Block, Field, Flat, labels
from dotscore_cli.render.shown import Shown, remainder_name
from dotscore_cli.scan.plan import Rows

# How much more memory a row takes than when it is only scored. Long records repeat their row's id and score.
WIDE_GROWTH, LONG_GROWTH = 2, 12


def explain_records(run: Run, shown: Shown, encode: Callable[[Flat], Encoded]) -> Iterable[Encoded]:
    if run.request.summary:
        from dotscore_cli.commands.explain import job
        from dotscore_cli.commands.explain.summary import summary_records

        return [encode(summary_records(summary))] if (summary := job.summary(run, shown)) else []
    return long_records(run, shown, encode) if run.request.long else wide_records(run, encode)


def wide_records(run: Run, encode: Callable[[Flat], Encoded]) -> Iterator[Encoded]:
    names = [f"contribution_{name}" for name in run.model.contributions]
    return stream_records(run, run.rows(growth=WIDE_GROWTH), partial(_wide, run, names), encode)


def long_records(run: Run, shown: Shown, encode: Callable[[Flat], Encoded]) -> Iterator[Encoded]:
    batches = run.rows(run.category_columns.values(), LONG_GROWTH)
    return stream_records(run, batches, partial(_long, run, shown), encode)


def _wide(run: Run, names: list[str], rows: Rows) -> Parts:
    attribution = run.attribute(rows)
    yield from _opening(run, rows)
    outcome = _outcome(run, rows, attribution)
    yield Block([*names, *outcome.names], np.hstack([attribution.contributions, outcome.numbers]))
    yield from decision_fields(run, rows, attribution)


def _long(run: Run, shown: Shown, rows: Rows) -> Parts:
    attribution, names = run.attribute(rows), list(run.model.contributions)
    features, rest = shown.split(attribution.contributions)
    contributions = np.take_along_axis(attribution.contributions, features, axis=1)
    if rest.size:
        remainder = np.take_along_axis(attribution.contributions, rest, axis=1).sum(axis=1)
        contributions = np.column_stack([contributions, remainder])
        features = np.column_stack([features, np.full(len(rows), len(names))])
    owners, features = np.repeat(np.arange(len(rows), dtype=np.int32), features.shape[1]), features.ravel()

    yield from _repeated(_opening(run, rows), owners)
    yield labels("feature", [*names, remainder_name(rest.shape[1])], features)
    yield from _held(run, rows, owners, features)
    yield Field("contribution", arrow_of(contributions.ravel()))
    yield from _repeated([_outcome(run, rows, attribution), *decision_fields(run, rows, attribution)], owners)


def _held(run: Run, rows: Rows, owners: Ints, features: Ints) -> Parts:
    """What each record's cell holds: a number in `value`, or a category in `category`."""
    model, cells = run.model, run.model.with_terms(rows.values)
    feature_of = {name: index for index, name in enumerate(model.schema.names)}
    # A group of several terms holds nothing unless it is a feature's, and nor does the remainder.
    indices = [feature_of.get(name, terms[0] if len(terms) == 1 else -1) for name, terms in model.contributions.items()]
    numbers, start = np.full((len(indices) + 1, len(rows)), np.nan), np.full(len(indices) + 1, -1)
    texts: list[pa.Array] = []
    for place, index in enumerate(indices):
        if index in run.category_columns:
            start[place] = len(texts) * len(rows)
            texts.append(rows.texts[run.category_columns[index]].cast(pa.string()))
        elif index >= 0:
            numbers[place] = cells[index]
    held = numbers[features, owners]
    yield Field("value", pa.array(held, mask=np.isnan(held)))
    if texts:
        yield Field(
            "category", pa.concat_arrays(texts).take(pa.array(start[features] + owners, mask=start[features] < 0))
        )


def _repeated(parts: Iterable[Field | Block], owners: Ints) -> Parts:
    """As dictionaries, so that a writer makes text of each row's cell only once."""
    flat, indices = Flat(list(parts)), arrow_of(owners)
    for name, cells in zip(flat.names, flat.arrays(), strict=True):
        if pa.types.is_dictionary(cells.type):
            yield Field(name, cells.take(indices))
        else:
            yield Field(name, pa.DictionaryArray.from_arrays(indices, cells, safe=False))


def _opening(run: Run, rows: Rows) -> Parts:
    yield from identity_fields(run, rows)
    if classes := run.model.schema.classes:
        yield labels("class", classes, run.attributor.focus.outputs(rows.scored))


def _outcome(run: Run, rows: Rows, attribution: Attribution) -> Block:
    focus = run.attributor.focus
    outcome = {run.attributor.base_name: attribution.base, "score": focus.score(rows.scored)}
    if run.model.link and (linked := focus.linked(rows.scored)) is not None:
        outcome[run.model.link.column] = linked
    return Block(list(outcome), np.column_stack(list(outcome.values())))
