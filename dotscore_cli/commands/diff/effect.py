"""Scores a file under two schemas, in one pass."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from dotscore_cli.commands.diff.movement import Comparison, Effect, Movement
from dotscore_cli.core.model import Model
from dotscore_cli.load.buffers import as_text
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.scan.fault_counts import FaultCounts
from dotscore_cli.scan.loop import Progress, Scan, open_scan
from dotscore_cli.scan.plan import Assessed
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.header import match_header
from dotscore_cli.schema.types import Schema

# Each row is scored and explained twice.
GROWTH = 3


def compare_rows(
    old: Schema, new: Schema, data: Dataset, id_column: str | None, progress: Progress | None
) -> tuple[list[Finding], Effect | None]:
    """A row that either schema cannot score is a finding, and the rest are compared."""
    before, after = Model(structs.replace(old, id=None)), Model(structs.replace(new, id=id_column or new.id))
    try:
        with open_scan(after, data, progress, after.contract.joined(before.contract)) as scan:
            if drift := [*scan.findings, *match_header(before.contract, scan.header, by_name=True).findings]:
                return list(dict.fromkeys(drift)), None
            return _compare(scan, before)
    except DriftError as error:
        return list(error.findings), None


def _compare(scan: Scan, old: Model) -> tuple[list[Finding], Effect | None]:
    comparison = Comparison(old, scan.model)

    def work(new: Assessed) -> tuple[Assessed, Assessed, Movement | None]:
        (before,) = new.beside
        good = before.good & new.good
        if not good.any():
            return before, new, None
        rows = new.rows.where(good)
        movement = comparison.movement(rows.numbers, before.rows.where(good).scored, rows.scored)
        if scan.layout.id is not None:
            ids, first = new.rows.texts[scan.layout.id], new.rows.numbers[0]
            movers = [replace(m, id=as_text(ids.slice(m.row - first, 1))[0].as_py()) for m in movement.movers]
            movement = replace(movement, movers=movers)
        return before, new, movement

    old_faults, new_faults, whole = FaultCounts(), FaultCounts(), None
    try:
        for before, after, movement in scan.threads.map(work, scan.assess(growth=GROWTH, beside=[old])):
            old_faults.add(before)
            new_faults.add(after)
            if movement:
                whole = whole.merged(movement) if whole else movement
    except DriftError as error:
        return [*_by_side(old_faults.findings(), new_faults.findings()), *error.findings], None
    decides = bool(old.decider and scan.model.decider)
    effect = _effect(whole, comparison, decides) if whole else None
    return [*_by_side(old_faults.findings(), new_faults.findings()), *scan.dead_columns()], effect


def _by_side(old: list[Finding], new: list[Finding]) -> list[Finding]:
    shared = set(old) & set(new)
    own = [
        replace(finding, message=f"under the {side} schema, {finding.message}")
        for side, findings in (("new", new), ("old", old))
        for finding in findings
        if finding not in shared
    ]
    return [*(finding for finding in new if finding in shared), *own]


def _effect(whole: Movement, comparison: Comparison, decides: bool) -> Effect:
    bars = whole.histogram.bars()
    if not np.isfinite([whole.total, whole.lowest, whole.highest, bars[0].low, bars[-1].high, *whole.sizes]).all():
        raise DotscoreError("the changes in the scores are too large to add up. Look for a weight in the wrong unit.")
    order = np.argsort(-whole.sizes, kind="stable").tolist()
    return Effect(
        rows=whole.rows,
        changed=whole.changed if comparison.has_scores else None,
        mean=whole.total / whole.rows,
        lowest=whole.lowest,
        highest=whole.highest,
        histogram=bars,
        flips=dict(sorted(whole.flips.items())) if decides else None,
        causes={comparison.parts[part]: float(whole.sizes[part]) / whole.rows for part in order if whole.sizes[part]},
        movers=whole.movers,
    )
