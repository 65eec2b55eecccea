"""`dotscore diff`."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Literal, get_args

import typer

from dotscore_cli.cli.gating import Form, Gating
from dotscore_cli.cli.progress import progress
from dotscore_cli.commands.diff.request import Comparing
from dotscore_cli.load.reading import Reading
from dotscore_cli.render.overwriting import Destination, format_of, refuse_loss
from dotscore_cli.schema.errors import DotscoreError

Format = Literal["text", "markdown", "json", "github", "sarif", "junit"]


def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A schema, or REF:path as git spells it.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The same, after the change.")],
    *,
    asked: Comparing,
    format_: Annotated[
        Format | None,
        typer.Option("--format", metavar="FORMAT", help="text (default), markdown, json, github, sarif or junit."),
    ] = None,
    gating: Gating,
    reading: Reading,
) -> int:
    """Show what a change to a schema does.

    A reordered, added or removed feature fails, and so do traded weights. A retuned weight is only reported.

    \b
    Examples:
      dotscore diff HEAD:schemas/scorecard.yaml schemas/scorecard.yaml
      dotscore diff main:credit.yaml credit.yaml --data loans.csv --max-flips 2
    """
    from dotscore_cli.commands.diff import job
    from dotscore_cli.commands.diff.report import diff_json, diff_text
    from dotscore_cli.commands.diff.revisions import read_revisions

    chosen = format_of(gating.output, get_args(Format), format_)
    if reading.no_header:
        raise DotscoreError("diff matches the data to both schemas by name, so it needs a header.")
    before, after = read_revisions(old, new)
    data = asked.data and reading.dataset(asked.data)
    inputs, schemas = [old, new, *(data.inputs if data else ())], [it.schema for it in (before, after) if it]
    refuse_loss([Destination(gating.output, chosen)], inputs, schemas, reading.options())
    with progress() as counter:
        shown = counter.show if counter else None
        report, result = job.diff(before, after, replace(asked, data=data), reading.id_column, shown)
    return gating.conclude(report, Form(chosen, partial(diff_text, result, chosen), diff_json(result)))
