"""Sets bad rows aside, each with its line and reason, and judges whether there were too many."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Mask
from dotscore_cli.jobs.plan import Assessed
from dotscore_cli.load.flat import Flat
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.wording import above_percent, plain, share

COLUMNS = pa.schema(
    {
        "line": pa.int64(),
        "row": pa.int64(),
        "rule": pa.string(),
        "column": pa.string(),
        "reason": pa.string(),
        "record": pa.string(),
    }
)


class Rejects:
    def __init__(self, write: Callable[[Flat], None], most_percent: float | None = None) -> None:
        self._write, self._most_percent = write, most_percent
        self.count = self.scored = 0
        write(Flat.of(pa.RecordBatch.from_pylist([], COLUMNS)))  # the file has its header even if no row is bad

    def add(self, assessed: Assessed, judged: Mask) -> None:
        """Writes the bad rows among those `judged`, each under its first fault."""
        waiting = judged & assessed.bad
        self.scored += int(judged.sum() - waiting.sum())
        if not waiting.any():
            return
        places, parts = [], []
        for fault in assessed.faults:
            if len(rows := fault.rows[waiting[fault.rows]]):
                waiting[rows] = False
                evidence = pc.dictionary_encode(fault.evidence(rows))
                reasons = pa.array([fault.describe(cell)[0] for cell in evidence.dictionary.to_pylist()])
                names = [pa.repeat(pa.scalar(name, pa.string()), len(rows)) for name in (fault.rule, fault.column)]
                places.append(rows)
                parts.append([*names, reasons.take(evidence.indices)])
        order = np.argsort(np.concatenate(places))
        rows = np.concatenate(places)[order]
        lines = assessed.batch.lines(rows)
        columns = [
            pa.nulls(len(rows), pa.int64()) if lines is None else lines,
            assessed.rows.numbers[rows],
            *(pa.concat_arrays(column).take(order) for column in zip(*parts, strict=True)),
            assessed.batch.records(rows),
        ]
        self._write(Flat.of(pa.record_batch(columns, schema=COLUMNS)))
        self.count += len(rows)

    def judge(self, file: str) -> None:
        total, advice = self.count + self.scored, ("The rejects file gives each row's reason.",)
        if self.count and not self.scored:
            raise DriftError(
                Finding("no-rows", file, None, (), f"no row was scored: all {total:,} were rejected", advice)
            )
        if self._most_percent is not None and above_percent(self.count, total, self._most_percent):
            limit = f"--max-rejects {plain(self._most_percent)}"
            message = f"{share(self.count, total, 'row')} were rejected, which is above {limit}"
            raise DriftError(Finding("too-many-rejects", file, None, (), message, advice))
