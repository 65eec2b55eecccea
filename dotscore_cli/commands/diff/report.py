"""Lays out what a change to a schema does: for a terminal, a pull request or a program."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

from dotscore_cli.commands.diff.movement import Difference, Effect
from dotscore_cli.render.figures import Figures
from dotscore_cli.render.findings import coverage, place_of, report_text
from dotscore_cli.render.histogram import count_table, histogram_table
from dotscore_cli.render.markdown import sheet_markdown
from dotscore_cli.render.screen import Screen
from dotscore_cli.render.sheet import Column, Line, Sheet, Table, Text
from dotscore_cli.render.terminal import sheet_text
from dotscore_cli.schema.findings import Report
from dotscore_cli.schema.wording import IN_FULL, agreeing, counted, share

MOST_CHANGES, MOST_CAUSES = 60, 10

Blocks = Iterator[Table | Text]


def diff_sheets(difference: Difference, report: Report) -> list[Sheet]:
    title = f"{difference.old} → {difference.new}" if difference.old else difference.new
    sheets = [Sheet(title, tuple(_changes(difference, report)))]
    if effect := difference.effect:
        sheets.append(Sheet(f"effect on {counted(effect.rows, 'row')}", tuple(_effect(effect))))
    return sheets


def diff_text(difference: Difference, format_: str, report: Report, screen: Screen) -> str:
    sheets = diff_sheets(difference, report)
    if format_ == "markdown":
        return "\n".join(map(sheet_markdown, [_verdict(report), *sheets]))
    return "\n".join([*(sheet_text(sheet, screen) for sheet in sheets), report_text(report, screen)])


def diff_json(difference: Difference) -> dict[str, Any]:
    effect = difference.effect
    flips = (effect and effect.flips) or {}
    document: dict[str, Any] = {
        "rows": effect.rows if effect else 0,
        "flips": sum(flips.values()),
        "new": difference.old is None,
        "changes": [asdict(change) for change in difference.changes],
    }
    if effect:
        directions = [{"old": old, "new": new, "rows": count} for (old, new), count in flips.items()]
        document["effect"] = asdict(effect) | {"flips": directions}
        if effect.changed is None:
            document["effect"] |= dict.fromkeys(("mean", "lowest", "highest")) | {"histogram": []}
    return document


def _verdict(report: Report) -> Sheet:
    lines = tuple(
        Line((f.rule, f.severity, place_of(f), " ".join([f"{f.message}.", *f.advice]))) for f in report.findings
    )
    table = Table(tuple(Column(name, left=True) for name in ("rule", "severity", "where", "finding")), lines)
    return Sheet(
        f"dotscore diff {'failed' if report.errors else 'passed'}: {coverage(report)}", (table,) if lines else ()
    )


def _changes(difference: Difference, report: Report) -> Blocks:
    if difference.old is None:
        yield Text("This schema is new: the old revision has no such file.")
    elif difference.changes:
        lines = tuple(
            Line((" ".join(filter(None, [change.feature, change.key])), change.old or "(none)", change.new or "(none)"))
            for change in difference.changes[:MOST_CHANGES]
        )
        yield Table((Column("changed", left=True), Column("old"), Column("new")), lines)
        if (more := len(difference.changes) - MOST_CHANGES) > 0:
            yield Text(f"There are {more:,} more, which " + IN_FULL + " lists.", "note")
    else:
        others = any(finding.file == difference.new for finding in report.findings)
        yield Text("No weight or setting has changed." if others else "Nothing has changed.")


def _effect(effect: Effect) -> Blocks:
    figures = Figures.of([effect.lowest, effect.highest])
    low, high, mean = (figures.text(number, True) for number in (effect.lowest, effect.highest, effect.mean))
    sizes = (
        f", by {' to '.join(dict.fromkeys([low, high]))}; the mean over all rows is {mean}" if effect.changed else ""
    )
    if effect.changed is None:
        yield Text("The scores do not compare, as the schemas have other scales or no class in common.")
        yield Text("dotscore audit --challenger compares how well they rank.", "note")
    else:
        yield Text(f"{share(effect.changed, effect.rows, 'score')} {agreeing(effect.changed, 'change')}{sizes}.")
    if effect.flips is not None:
        flips = sum(effect.flips.values())
        yield Text(f"{share(flips, effect.rows, 'decision')} {agreeing(flips, 'flip')}.", "verdict")
    if effect.flips:
        yield count_table("flip", {f"{old} → {new}": count for (old, new), count in effect.flips.items()}, effect.rows)
    if effect.changed:
        yield histogram_table("change in score", effect.histogram, effect.mean)
        causes = tuple(
            Line((name, figures.text(size)), (0, size)) for name, size in islice(effect.causes.items(), MOST_CAUSES)
        )
        yield Table((Column("moved by", left=True, text=True), Column("mean size", chart=True)), causes)
        yield _movers(effect, figures)


def _movers(effect: Effect, figures: Figures) -> Table:
    lines = []
    for mover in effect.movers:
        name = f"row {mover.row}" if mover.id is None else f"{mover.id} (row {mover.row})"
        decision = " → ".join(dict.fromkeys(mover.decisions or ()))
        causes = ", ".join(f"{cause} {figures.text(size, True)}" for cause, size in mover.causes.items())
        lines.append(Line((name, figures.text(mover.old), figures.text(mover.new), decision, causes)))
    columns = (Column("moved most", left=True), Column("old"), Column("new"), Column("decision", left=True))
    return Table((*columns, Column("through", left=True)), tuple(lines))
