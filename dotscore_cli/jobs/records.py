"""The flat records that machine formats carry, as named Arrow columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.core.attribution import Attribution
from dotscore_cli.core.reasons import NONE
from dotscore_cli.jobs.rows import Rows
from dotscore_cli.jobs.run import Run
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import quoted

Encoded = TypeVar("Encoded")
Columns = Iterator[tuple[str, pa.Array]]


def stream_records(
    run: Run, batches: Iterable[Rows], columns: Callable[[Rows], Columns], encode: Callable[[pa.RecordBatch], Encoded]
) -> Iterator[Encoded]:
    """`encode` runs on the threads too, since making text of floats takes longer than computing them."""
    return run.map(lambda rows: encode(record_batch(columns(rows))), batches)


def record_batch(columns: Columns) -> pa.RecordBatch:
    names, arrays = zip(*columns, strict=True)
    if len(set(names)) < len(names):
        name = str(Counter(names).most_common(1)[0][0])
        advice = "Leave it out of --keep, or rename it in the data and the schema."
        raise DotscoreError(f"the output would have two columns called {quoted(name)}. {advice}")
    return pa.RecordBatch.from_arrays(list(arrays), names=list(names))


def identity_columns(run: Run, rows: Rows) -> Columns:
    return zip(run.identity.names, run.identity.columns(rows), strict=True)


def decision_columns(run: Run, rows: Rows, attribution: Attribution | None = None) -> Columns:
    """The decision and the reason codes, where there are any."""
    if run.model.decider and rows.scored.decisions is not None:
        yield "decision", labels(run.model.decider.labels, rows.scored.decisions)
    if run.reasons:
        ranked, _ = run.reasons.rank((attribution or run.attribute(rows)).contributions, rows.scored)
        for rank, codes in enumerate(ranked, 1):
            yield f"reason_{rank}", labels(run.reasons.codes, codes)


def floats(numbers: Floats) -> pa.Array:
    return pa.Array.from_buffers(pa.float64(), len(numbers), [None, pa.py_buffer(numbers + 0.0)])  # never -0.0


def labels(names: Sequence[str], choices: Ints) -> pa.Array:
    absent = choices == NONE
    indices = pa.array(choices.astype(np.int32), mask=absent if absent.any() else None)
    return pa.DictionaryArray.from_arrays(indices, pa.array(names, pa.string()), safe=False)
