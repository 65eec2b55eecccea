"""`dotscore check`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import starmap
from typing import Annotated, get_args

import typer

from dotscore_cli.cli.exits import COULD_NOT_RUN, tell
from dotscore_cli.cli.gating import Form, GateFormat, Gating, ReportFormat
from dotscore_cli.cli.progress import progress
from dotscore_cli.commands.check import job
from dotscore_cli.commands.check.job import Checking
from dotscore_cli.commands.check.targets import tasks_of
from dotscore_cli.load.reading import Reading
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.render.findings import report_text
from dotscore_cli.render.overwriting import Destination, format_of, refuse_loss
from dotscore_cli.schema.errors import DotscoreError


def check(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Schemas and data, as files, folders or quoted globs."),
    ] = None,
    *,
    checking: Checking,
    format_: GateFormat = None,
    gating: Gating,
    reading: Reading,
) -> int:
    """Check schemas, their sources, and their files' headers, rows and values.

    With no schema named, those in schemas/ are checked. With no data named, each is held to its data key.
    Values are checked where a schema has a profile.

    \b
    Examples:
      dotscore check
      dotscore check schemas/answer-quality.yaml examples/answers-swapped.csv
      dotscore check churn.yaml --source serving/features.py:FEATURES
      dotscore check models/ --strict --format github
    """
    chosen = format_of(gating.output, get_args(ReportFormat), format_)

    def prepare(loaded: SchemaFile, named: Sequence[Sequence[str]], unchecked: bool) -> job.Task:
        return checking.task(loaded, reading, list(map(reading.dataset, named)), unchecked)

    tasks, errors = tasks_of(paths or (), prepare)
    if checking.source and len(tasks) + len(errors) > 1:
        raise DotscoreError("--source is held to one schema, and there are several. Name it.")
    for error in errors.values():
        tell(f"error: {error}")
    inputs, schemas = (
        [*errors, *(path for task in tasks for path in task.inputs)],
        [task.loaded.schema for task in tasks],
    )
    refuse_loss([Destination(gating.output, chosen)], inputs, schemas, reading.options())
    with progress() as counter:
        report = job.check(tasks, checking.header_only, counter.show if counter else None)
    report = replace(report, findings=(*starmap(job.unloaded, errors.items()), *report.findings))
    figures = {"files": len(report.files), "rows": report.rows or 0, "unknown": dict(report.unknown)}
    figures |= {"sources": len(report.sources)} if report.sources else {}
    indices = {"psi": list(map(asdict, report.stabilities))} if report.stabilities else {}
    verdict = gating.conclude(report, Form(chosen, report_text, figures | indices))
    return COULD_NOT_RUN if errors else verdict
