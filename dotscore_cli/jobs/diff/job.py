"""`dotscore diff`: what has changed between two schemas, and what that does to real rows."""

from collections.abc import Callable

from dotscore_cli.core.diff.difference import Difference
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.load.source import Source
from dotscore_cli.schema.breaking import breaking_changes
from dotscore_cli.schema.changes import changes
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import Finding, Report
from dotscore_cli.schema.wording import above_percent, agreeing, plain, share


def diff(
    old: SchemaFile | None,
    new: SchemaFile,
    source: Source | None,
    id_column: str | None,
    most_percent: float | None,
    progress: Callable[[int], None] | None = None,
) -> tuple[Report, Difference]:
    if old is None:
        return Report((), (new.path,), (), None), Difference(None, new.path, (), None)
    if most_percent is not None and not all(side.schema.decision or side.schema.classes for side in (old, new)):
        raise DotscoreError("--max-flips needs a decision or classes in both schemas.")
    findings = list(breaking_changes(old.schema, new.schema, new.path, new.line_of))
    effect = None
    if source is not None:
        from dotscore_cli.jobs.diff.rows import compare_rows

        in_rows, effect = compare_rows(old.schema, new.schema, source, id_column, progress)
        findings += in_rows
    if source is not None and effect is None and most_percent is not None:
        message = "the file could not be compared, so --max-flips was not tested"
        findings.append(Finding("no-rows", source.name, None, (), message, ("Mend the other findings in it.",)))
    if effect and effect.flips and most_percent is not None:
        flips = sum(effect.flips.values())
        if above_percent(flips, effect.rows, most_percent):
            flipped = f"{share(flips, effect.rows, 'decision')} {agreeing(flips, 'flip')}"
            message = f"{flipped}, which is above --max-flips {plain(most_percent)}"
            advice = "If it is meant, raise the limit or pass --allow decisions-flipped."
            findings.append(Finding("decisions-flipped", new.path, None, (), message, (advice,)))
    files, rows = ((), None) if source is None else ((source.name,), effect.rows if effect else 0)
    report = Report(tuple(findings), (old.path, new.path), files, rows)
    return report, Difference(old.path, new.path, changes(old.schema, new.schema), effect)
