"""The record of each row of a log that differs."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from dotscore_cli.core.arrays import Floats
from dotscore_cli.jobs.identity import Identity
from dotscore_cli.jobs.records import distinct, labels
from dotscore_cli.jobs.verify.columns import LogColumns
from dotscore_cli.jobs.verify.rows import Compared
from dotscore_cli.load.flat import Block, Field, Flat


def differing_records(
    batch: Compared, log: LogColumns, identity: Identity, decision: tuple[int, Sequence[str]]
) -> Flat:
    """`decision` is the position of a column of logged decisions, and their labels if it is one."""
    taken, (position, choices) = batch.offending, decision
    lines = batch.assessed.batch.lines(taken)
    parts: list[Field | Block] = [*map(Field, identity.names, identity.columns(batch.assessed.rows.take(taken)))]
    parts.append(Field("line", pa.nulls(len(taken), pa.int64()) if lines is None else pa.array(lines, pa.int64())))
    if choices:
        parts.append(Field(log.names[0], batch.assessed.batch.text(position, taken)))
        parts.append(labels(f"{log.names[0]}_expected", choices, batch.expected[taken, 0].astype(np.int32)))
    else:
        parts += _numbers(log.names, batch.logged[taken], batch.expected[taken])
    parts += _numbers(log.parts, batch.logged_parts[taken], batch.expected_parts[taken])
    return distinct(Flat(parts))


@np.errstate(over="ignore")
def _numbers(names: Sequence[str], logged: Floats, expected: Floats) -> Iterator[Field | Block]:
    for name, theirs, ours in zip(names, logged.T, expected.T, strict=True):
        columns = {name: theirs, f"{name}_expected": ours, f"{name}_difference": theirs - ours}
        yield from (Field(heading, pa.array(numbers, from_pandas=True)) for heading, numbers in columns.items())
