"""`dotscore explain` for people: explanations of rows, a summary of the file, or both in one pass."""

from collections.abc import Iterable, Iterator
from functools import partial, reduce

import numpy as np

from dotscore_cli.commands.explain.explainer import Explainer, Row
from dotscore_cli.commands.explain.explanation import Explanation, Label
from dotscore_cli.commands.explain.summary import Summary, SummaryTally
from dotscore_cli.commands.score.run import Run
from dotscore_cli.load.buffers import as_text
from dotscore_cli.render.shown import Shown
from dotscore_cli.scan.plan import Rows
from dotscore_cli.scan.selection import Selection


def explainer_for(run: Run, shown: Shown) -> Explainer:
    return Explainer(run.attributor, shown, run.reasons, tuple(run.what_if.cells), run.spreads, run.request.trace)


def explanations(run: Run, explainer: Explainer) -> Iterator[Explanation]:
    return _explained(run, explainer, run.rows(run.category_columns.values()))


def summary(run: Run, shown: Shown) -> Summary | None:
    """None if every row was rejected."""
    return _summarised(run, shown, run.rows())


def report(run: Run, explainer: Explainer) -> tuple[Summary | None, list[Explanation]]:
    """The summary of the whole file, and the explanations of the chosen rows."""
    best = run.best()

    def every_row() -> Iterator[Rows]:
        for rows in run.good_rows(Selection(run.scan), None, run.category_columns.values()):
            best.add(rows.where(run.selection.chooses(rows)))
            yield rows

    if whole := _summarised(run, explainer.shown, every_row()):
        run.selection.require(best.seen)
    run.more = best.more
    return whole, list(_explained(run, explainer, best.ranked(run.scan.most_rows())))


def _explained(run: Run, explainer: Explainer, batches: Iterable[Rows]) -> Iterator[Explanation]:
    def as_row(row: Rows) -> Row:
        typed = {index: as_text(row.texts[position])[0].as_py() for index, position in run.category_columns.items()}
        return Row(row.values, typed)

    for rows in batches:
        for index in range(len(rows)):
            before = rows.take(np.array([index]))
            after = run.what_if.apply(before)
            run.attribute(after)  # refuses an overflow
            yield explainer.explain(_label(run, after), as_row(after), as_row(before))


def _label(run: Run, row: Rows) -> Label:
    cells = (as_text(column)[0].as_py() for column in run.identity.columns(row))
    first, *kept = zip(run.identity.names, cells, strict=True)
    return Label(int(row.numbers[0]), None if run.scan.layout.id is None else first, dict(kept))


def _summarised(run: Run, shown: Shown, batches: Iterable[Rows]) -> Summary | None:
    tallies = run.map(partial(_tally, run), batches)
    if (first := next(tallies, None)) is None:
        return None
    tally = reduce(SummaryTally.merged, tallies, first)
    run.require_finite(tally.means, tally.mean_abs, tally.std)
    return tally.summary(run.attributor, shown)


def _tally(run: Run, rows: Rows) -> SummaryTally:
    return SummaryTally.of(run.attributor, rows.scored)
