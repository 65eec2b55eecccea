"""`dotscore score`'s records, and the columns that those of `explain` share with them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa

from dotscore_cli.commands.score.run import Run
from dotscore_cli.core.attribution import Attribution
from dotscore_cli.load.buffers import as_text
from dotscore_cli.render.records import Block, Field, Flat, distinct, labels
from dotscore_cli.scan.plan import Rows

if TYPE_CHECKING:
    from dotscore_cli.render.sheet import Sheet

Encoded = TypeVar("Encoded")
Parts = Iterator[Field | Block]
FULL_TABLE = 1000


def score_records(run: Run, encode: Callable[[Flat], Encoded]) -> Iterator[Encoded]:
    return stream_records(run, run.rows(), partial(_parts, run), encode)


def _parts(run: Run, rows: Rows) -> Parts:
    yield from identity_fields(run, rows)
    outputs = {"score": rows.scored.scores}
    if run.model.link and rows.scored.linked is not None:
        outputs[run.model.link.column] = rows.scored.linked
    suffixes = [f"_{name}" for name in run.model.schema.classes] or [""]
    yield Block([name + suffix for name in outputs for suffix in suffixes], np.concatenate([*outputs.values()], 1))
    yield from decision_fields(run, rows)


def stream_records(
    run: Run, batches: Iterable[Rows], parts: Callable[[Rows], Parts], encode: Callable[[Flat], Encoded]
) -> Iterator[Encoded]:
    """`encode` runs on the threads too, since making text of floats takes longer than computing them."""
    return run.map(lambda rows: encode(distinct(Flat(list(parts(rows))))), batches)


def identity_fields(run: Run, rows: Rows) -> Iterator[Field]:
    return map(Field, run.identity.names, run.identity.columns(rows))


def decision_fields(run: Run, rows: Rows, attribution: Attribution | None = None) -> Iterator[Field]:
    """The decision and the reason codes, where there are any."""
    if run.model.decider and rows.scored.decisions is not None:
        yield labels("decision", run.model.decider.labels, rows.scored.decisions)
    if run.reasons:
        ranked, _ = run.reasons.rank((attribution or run.attribute(rows)).contributions, rows.scored)
        for rank, codes in enumerate(ranked, 1):
            yield labels(f"reason_{rank}", run.reasons.codes, codes)


def score_sheets(run: Run) -> Iterator["Sheet"]:
    """Short files share a table."""
    held: list[pa.RecordBatch] = []

    def sheet() -> "Sheet":
        records, held[:] = Flat.of(pa.concat_batches(held)), []
        return _sheet(records, len(run.identity.names))

    try:
        for batch in score_records(run, Flat.batch):
            held.append(batch)
            if len(run.scan.data.sources) == 1 or sum(map(len, held)) >= FULL_TABLE:
                yield sheet()
    finally:  # the rows above a fault are shown too
        if held:
            yield sheet()


def _sheet(records: Flat, copied: int) -> "Sheet":
    """The first `copied` columns came from the data, and are shown as they are."""
    from dotscore_cli.render.figures import Figures, probability
    from dotscore_cli.render.sheet import Column, Line, Sheet, Table

    columns, cells = [], []
    for index, (name, column) in enumerate(zip(records.names, records.arrays(), strict=True)):
        computed = index >= copied and pa.types.is_floating(column.type)
        columns.append(Column(name, left=not computed))
        if computed:
            numbers = column.to_pylist()
            cells.append(
                list(map(probability if name.startswith("probability") else Figures.of(numbers).text, numbers))
            )
        else:
            cells.append(as_text(column).to_pylist())
    return Sheet("", (Table(tuple(columns), tuple(map(Line, zip(*cells, strict=True)))),))
