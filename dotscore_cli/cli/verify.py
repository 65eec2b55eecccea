"""`dotscore verify`."""

import math
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import typer

from dotscore_cli.cli.gating import Allowed, GateFormat, Gating
from dotscore_cli.cli.progress import progress
from dotscore_cli.cli.reading import Reading, SchemaPath
from dotscore_cli.cli.writing import RECORD_FORMATS, Bom, Keep, Writing
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Report


def verify(
    schema: SchemaPath,
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="Rows with their features and what production made of them.")
    ],
    *,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The logged column (score). With classes, {} stands for each.")
    ] = None,
    holding: Annotated[
        Literal["score", "probability", "prediction", "decision"] | None,
        typer.Option("--as", metavar="KIND", help="What it holds: score, probability, prediction or decision."),
    ] = None,
    subject: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="The class that the column is for.")
    ] = None,
    contributions: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Compare a column for each feature too, as in '{}_points'.")
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(min=0, metavar="GAP", help="The largest gap that passes, in place of the log's rounding."),
    ] = None,
    format_: GateFormat = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write every row that differs to this file.")
    ] = None,
    keep: Keep = None,
    bom: Bom = False,
    allow: Allowed = None,
    reading: Reading,
) -> int:
    """Check production's log against a schema, and find its bug.

    Each row is scored again, with the features matched by name.

    \b
    Examples:
      dotscore verify schemas/scorecard.yaml examples/production.csv
      dotscore verify credit.yaml log.jsonl.gz --column pd --as probability -o differing.csv
    """
    if reading.no_header:
        raise DotscoreError("verify finds the features and the logged column by name, so it needs a header.")
    if tolerance is not None and not math.isfinite(tolerance):
        raise DotscoreError("--tolerance takes a number, as in --tolerance 0.01.")
    if output is None and (keep or bom):
        raise DotscoreError(f"{'--keep' if keep else '--bom'} is for the file of differing rows. Name one with -o.")
    gating, rows_format = Gating(allow=allow), Writing(output or "-", bom).format(None, RECORD_FORMATS)
    loaded, source = reading.schema(schema), replace(reading, by_name=True).source(log)

    from dotscore_cli.jobs.verify import job
    from dotscore_cli.jobs.verify.columns import Asked
    from dotscore_cli.render.files import open_output, refuse_overlap
    from dotscore_cli.render.verify_sheet import verify_json, verify_text
    from dotscore_cli.render.writers import open_writer

    if output == "-":
        raise DotscoreError("the report goes to standard output, so the differing rows cannot. Name a file with -o.")
    refuse_overlap([schema, log], ["-", *filter(None, [output])])
    asked = Asked(column, holding, subject, contributions, tolerance, tuple(keep or ()))
    try:
        with ExitStack() as stack:
            writer = output and stack.enter_context(
                open_writer(rows_format, stack.enter_context(open_output(output)), bom)
            )
            counter = stack.enter_context(progress())
            sink = (writer.encode, writer.write) if writer else None
            report, mismatch = job.verify(loaded, source, asked, sink, counter.show if counter else None)
    except DriftError as error:
        report, mismatch = Report(error.findings, (schema,), (), None), None
    return gating.conclude(report, format_ or "text", partial(verify_text, mismatch), verify_json(mismatch))
