"""`dotscore score`: each row's score, probability and decision."""

from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa

from dotscore_cli.jobs.records import Columns, Encoded, decision_columns, floats, identity_columns, stream_records
from dotscore_cli.jobs.rows import Rows
from dotscore_cli.jobs.run import Run


def score_records(run: Run, encode: Callable[[pa.RecordBatch], Encoded]) -> Iterator[Encoded]:
    return stream_records(run, run.rows(), partial(_columns, run), encode)


def _columns(run: Run, rows: Rows) -> Columns:
    yield from identity_columns(run, rows)
    suffixes = [f"_{name}" for name in run.model.schema.classes] or [""]
    for suffix, scores in zip(suffixes, rows.scored.scores.T, strict=True):
        yield f"score{suffix}", floats(scores)
    if run.model.link and rows.scored.linked is not None:
        for suffix, linked in zip(suffixes, rows.scored.linked.T, strict=True):
            yield f"{run.model.link.column}{suffix}", floats(linked)
    yield from decision_columns(run, rows)
