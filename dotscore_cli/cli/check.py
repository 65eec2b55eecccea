"""`dotscore check`."""

import sys
from contextlib import suppress
from typing import Annotated, Literal

import typer

from dotscore_cli.cli.exits import DONE, FINDING
from dotscore_cli.cli.progress import progress
from dotscore_cli.cli.reading import Reading, SchemaPath
from dotscore_cli.cli.writing import OutputPath, format_of


def check(
    schema: SchemaPath,
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA]...", help="The files; by default those of the schema's data key."),
    ] = None,
    *,
    format_: Annotated[Literal["text", "json"] | None, typer.Option("--format", help="text is the default.")] = None,
    output: OutputPath = "-",
    reading: Reading,
) -> int:
    """Check the schema, and each file's header and rows.

    Every fault is reported once, with a count of the rows that have it.

    \b
    Examples:
      dotscore check schemas/answer-quality.yaml examples/answers-swapped.csv
      dotscore check credit.yaml exports/*.csv --format json
    """
    chosen = format_ or format_of(output, ("text", "json"), refuse_unknown=False)
    loaded = reading.schema(schema)

    from dotscore_cli.core.model import Model
    from dotscore_cli.jobs import check as job
    from dotscore_cli.render.files import open_output, refuse_overlap
    from dotscore_cli.render.findings import report_json, report_text
    from dotscore_cli.render.screen import Screen

    paths = data or job.data_files(loaded)
    refuse_overlap([schema, *paths], [output])
    with progress() as counter:
        report = job.check(
            loaded, Model(loaded.schema), [reading.source(path) for path in paths], counter.show if counter else None
        )
    text = (
        report_json(report)
        if chosen == "json"
        else report_text(report, Screen.of(sys.stdout if output == "-" else None))
    )
    with suppress(BrokenPipeError), open_output(output) as file:
        file.write(text.encode())
    return FINDING if report.errors else DONE
