"""Reads values that were typed in a schema or on the command line, by the same rules as a file's cells."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from dotscore_cli.core.model import Model
from dotscore_cli.jobs.plan import Assessed, Plan
from dotscore_cli.load.batch import Batch


def assess_typed(model: Model, rows: Sequence[Mapping[str, str | None]], file: str = "") -> Assessed:
    """A feature that a row leaves out is an empty cell."""
    names = model.schema.names
    columns = {str(index): pa.array([row.get(name) for row in rows], pa.string()) for index, name in enumerate(names)}
    # Numbering from 2 keeps the first row from being taken for a row of units.
    return Plan(model, file, tuple(range(len(names)))).assess(Batch(pa.record_batch(columns)), first_row=2)
