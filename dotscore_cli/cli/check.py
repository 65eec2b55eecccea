"""`dotscore check`."""

from typing import Annotated, Literal, get_args

import typer

from dotscore_cli.cli.gating import Gating
from dotscore_cli.cli.progress import progress
from dotscore_cli.cli.reading import Reading
from dotscore_cli.cli.writing import format_of

Format = Literal["text", "json", "github", "sarif", "junit"]


def check(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Schemas, folders of schemas and data files.")
    ] = None,
    *,
    header_only: Annotated[
        bool, typer.Option("--header-only", help="Check the headers, and no row or example.")
    ] = False,
    format_: Annotated[
        Format | None, typer.Option("--format", metavar="FORMAT", help="text (default), json, github, sarif or junit.")
    ] = None,
    gating: Gating,
    reading: Reading,
) -> int:
    """Check schemas, and their files' headers and rows.

    With no schema named, those in schemas/ are checked. With no data named, each is held to its data key.

    \b
    Examples:
      dotscore check
      dotscore check schemas/answer-quality.yaml examples/answers-swapped.csv
      dotscore check models/ --strict --format github
    """
    from dotscore_cli.jobs import check as job
    from dotscore_cli.jobs.check_targets import targets
    from dotscore_cli.render.files import refuse_overlap
    from dotscore_cli.render.findings import report_text

    chosen = format_ or format_of(gating.output, get_args(Format), refuse_unknown=False)
    found = targets(paths or ())
    refuse_overlap([path for target in found for path in (target.loaded.path, *target.files)], [gating.output])
    tasks = [
        job.Task(reading.adjusted(t.loaded), [reading.source(path) for path in t.files], t.unchecked) for t in found
    ]
    with progress() as counter:
        report = job.check(tasks, header_only, counter.show if counter else None)
    return gating.conclude(report, chosen, report_text, {"files": len(report.files), "rows": report.rows or 0})
