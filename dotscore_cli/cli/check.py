"""`dotscore check`."""

from dataclasses import asdict
from typing import Annotated, get_args

import typer

from dotscore_cli.cli.gating import GateFormat, Gating, ReportFormat
from dotscore_cli.cli.progress import progress
from dotscore_cli.cli.reading import Reading
from dotscore_cli.cli.writing import format_of
from dotscore_cli.schema.errors import DotscoreError


def check(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Schemas, folders of schemas and data files.")
    ] = None,
    *,
    header_only: Annotated[
        bool, typer.Option("--header-only", help="Check the headers, and no row or example.")
    ] = False,
    profile: Annotated[
        str | None, typer.Option(metavar="FILE", help="Hold the values to this profile, not the one beside the schema.")
    ] = None,
    format_: GateFormat = None,
    gating: Gating,
    reading: Reading,
) -> int:
    """Check schemas, and their files' headers, rows and values.

    With no schema named, those in schemas/ are checked. With no data named, each is held to its data key.
    Values are checked where a schema has a profile.

    \b
    Examples:
      dotscore check
      dotscore check schemas/answer-quality.yaml examples/answers-swapped.csv
      dotscore check models/ --strict --format github
    """
    from dotscore_cli.jobs.check import job
    from dotscore_cli.jobs.check.targets import targets
    from dotscore_cli.load.profile_file import find_profile
    from dotscore_cli.render.files import refuse_overlap
    from dotscore_cli.render.findings import report_text

    chosen = format_ or format_of(gating.output, get_args(ReportFormat), refuse_unknown=False)
    found = targets(paths or ())
    if profile is not None and header_only:
        raise DotscoreError("--profile is for values, and --header-only reads none. Keep one.")
    tasks = [
        job.Task(
            reading.adjusted(target.loaded),
            [reading.source(path) for path in target.files],
            target.unchecked,
            None if header_only else find_profile(target.loaded.schema, target.loaded.path, profile),
        )
        for target in found
    ]
    inputs = [path for target in found for path in (target.loaded.path, *target.files)]
    refuse_overlap([*inputs, *(task.profile.path for task in tasks if task.profile)], [gating.output])
    with progress() as counter:
        report = job.check(tasks, header_only, counter.show if counter else None)
    figures = {"files": len(report.files), "rows": report.rows or 0}
    indices = {"psi": list(map(asdict, report.stabilities))} if report.stabilities else {}
    return gating.conclude(report, chosen, report_text, figures | indices)
