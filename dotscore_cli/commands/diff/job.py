"""`dotscore diff`: what has changed between two schemas, and what that does to real rows."""

from collections.abc import Callable, Iterator

from dotscore_cli.commands.diff.changes import breaking_changes, changes
from dotscore_cli.commands.diff.movement import Difference, Effect
from dotscore_cli.commands.diff.request import Comparing
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import Finding, Report
from dotscore_cli.schema.wording import above_percent, agreeing, flag, share


def diff(
    old: SchemaFile | None,
    new: SchemaFile,
    asked: Comparing,
    id_column: str | None = None,
    progress: Callable[[int, float | None], None] | None = None,
) -> tuple[Report, Difference]:
    if old is None:
        return Report((), (new.path,), (), None), Difference(None, new.path, (), None)
    findings = list(breaking_changes(old.schema, new.schema, new.path, new.line_of))
    paths, changed = (old.path, new.path), changes(old.schema, new.schema)
    if asked.data is None:
        return Report(tuple(findings), paths, (), None), Difference(*paths, changed, None)
    if asked.max_flips is not None and not all(side.schema.decision or side.schema.classes for side in (old, new)):
        raise DotscoreError(flag("max_flips") + " needs a decision or classes in both schemas.")

    from dotscore_cli.commands.diff.effect import compare_rows

    data = asked.data.with_options(by_name=True)
    in_rows, effect = compare_rows(old.schema, new.schema, data, id_column, progress)
    findings += [*in_rows, *_too_many_flips(new.path, asked, effect)]
    report = Report(tuple(findings), paths, data.files, effect.rows if effect else 0)
    return report, Difference(*paths, changed, effect)


def _too_many_flips(path: str, asked: Comparing, effect: Effect | None) -> Iterator[Finding]:
    if asked.max_flips is None:
        return
    if effect is None:
        message = "the rows could not be compared, so " + flag("max_flips") + " was not tested"
        yield Finding("no-rows", asked.data.name, None, (), message, ("Mend the other findings in them.",))
    elif above_percent(flips := sum((effect.flips or {}).values()), effect.rows, asked.max_flips):
        flipped = f"{share(flips, effect.rows, 'decision')} {agreeing(flips, 'flip')}"
        message = f"{flipped}, which is above " + flag("max_flips", float(asked.max_flips))
        advice = "If it is meant, raise the limit or pass " + flag("allow", "decisions-flipped") + "."
        yield Finding("decisions-flipped", path, None, (), message, (advice,))
