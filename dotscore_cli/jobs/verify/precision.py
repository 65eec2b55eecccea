"""Judges from a log's own text what tolerance it deserves, and refuses one that is too coarse to test."""

from contextlib import suppress
from functools import reduce

import numpy as np
import pyarrow as pa

from dotscore_cli.core.verify.judges import Judge
from dotscore_cli.core.verify.tolerance import Precision
from dotscore_cli.jobs.plan import Assessed
from dotscore_cli.jobs.scan import open_scan
from dotscore_cli.jobs.verify.columns import LogColumns
from dotscore_cli.jobs.verify.tally import Tally
from dotscore_cli.load.buffers import as_text
from dotscore_cli.load.printed import precision_of
from dotscore_cli.load.source import Source
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError
from dotscore_cli.schema.wording import listed, plain, quoted

EXACT = Precision(-400, 17)
# With fewer rows, it may be chance that they score alike.
FEWEST_FOR_SPREAD = 10


def survey_log(source: Source, log: LogColumns, given: float | None) -> tuple[Precision | float, Precision | float]:
    """The tolerance of the logged values, and that of the contributions, which one program has printed alike."""
    count = 0 if log.holding == "decision" else len(log.names)
    groups = (range(count), range(count, count + len(log.parts)))
    found: list[list[Precision]] = [[], []]
    stranger, understood = None, False
    with open_scan(log.model, source, expected=log.whole) as scan, suppress(DriftError):  # the next reading reports it
        plan, numeric = log.plan(scan.header), [scan.layout.features[index] for index in log.model.encoder.numeric]

        def work(assessed: Assessed) -> tuple[Assessed, list[Precision | None]]:
            def of(rows: range) -> Precision | None:
                cells = pa.concat_arrays([as_text(assessed.rows.texts[numeric[row]]) for row in rows])
                return precision_of(cells, assessed.rows.values.numbers[rows].ravel(), assessed.batch.notation.mark)

            return assessed, [of(rows) if rows and given is None else None for rows in groups]

        for assessed, precisions in scan.threads.map(work, scan.assess(numeric)):
            found = [
                [reduce(Precision.merged, so_far, new)] if new else so_far
                for so_far, new in zip(found, precisions, strict=True)
            ]
            if not understood:
                understood = not np.isnan(log.read(assessed.batch, plan)[0]).all()
                stranger = stranger or _first_word(assessed, plan.features[0], log)
            settled = (
                given is not None or not rows or (it and it[0].is_full) for rows, it in zip(groups, found, strict=True)
            )
            if understood and all(settled):
                break
    if stranger and not understood:
        raise _not_understood(source, log, stranger)
    if given is not None:
        return given, given
    of_values, of_parts = (each[0] if each else EXACT for each in found)
    if log.holding == "probability" and of_values.place >= 0 and of_values.digits == 1:
        raise _too_coarse(
            source, log, "holds only whole numbers, like labels", "If it holds decisions, pass --as decision. "
        )
    return of_values, of_parts


def require_fine_enough(source: Source, judge: Judge, log: LogColumns, tally: Tally) -> None:
    """A log that agrees says nothing if its last place is as large as the differences between its rows."""
    if isinstance(judge.tolerance, Precision) and tally.needs_rounding:
        spread = tally.highest - tally.lowest if tally.rows >= FEWEST_FOR_SPREAD else 0
        unit = 2 * float(judge.tolerance.half_unit(np.array([tally.largest_logged]))[0])
        if unit >= (spread or max(abs(tally.lowest), abs(tally.highest))):
            extent = f"every {log.holding} lies between {tally.lowest:.3g} and {tally.highest:.3g}"
            raise _too_coarse(source, log, f"is rounded to {plain(float(f'{unit:.1g}'))}, and {extent}")


def _first_word(assessed: Assessed, position: int, log: LogColumns) -> str | None:
    values = assessed.rows.values
    if lookup := log.model.encoder.categories.get(0):
        rows = np.flatnonzero(values.categories[0] == lookup.unknown)
    else:
        rows = np.flatnonzero(np.isinf(values.numbers[0]))
    return assessed.batch.text(position, rows[:1])[0].as_py() if len(rows) else None


def _not_understood(source: Source, log: LogColumns, cell: str) -> DotscoreError:
    where = f"{source.name}: the column {quoted(log.names[0])} holds cells such as {quoted(cell)}"
    if labels := log.model.schema.features[0].categories:
        return DotscoreError(f"{where}, and none of the schema's decisions: {listed(list(labels))}. Spell them alike.")
    return DotscoreError(f"{where}, and no number. If they are decisions, pass --as decision; or look at --decimal.")


def _too_coarse(source: Source, log: LogColumns, problem: str, advice: str = "") -> DotscoreError:
    return DotscoreError(
        f"{source.name}: the column {quoted(log.names[0])} {problem}, so it is too coarse to test. "
        f"{advice}Log more digits, or say how near it must be with --tolerance."
    )
