"""`dotscore explain`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer

from dotscore_cli.cli.exits import DONE, tell
from dotscore_cli.cli.options import DataPaths, SchemaPath
from dotscore_cli.cli.writing import Output, Writing
from dotscore_cli.commands.score.request import Request
from dotscore_cli.load.reading import Reading
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.render.overwriting import RECORD_FORMATS
from dotscore_cli.schema.formulas import contributions_of
from dotscore_cli.schema.wording import counted

if TYPE_CHECKING:
    from dotscore_cli.commands.explain.explainer import Explainer
    from dotscore_cli.commands.score.run import Run
    from dotscore_cli.render.shown import Shown

Format = Literal["table", "markdown", "html", "csv", "tsv", "jsonl", "parquet"]


def explain(
    schema: SchemaPath,
    data: DataPaths,
    *,
    format_: Annotated[
        Format | None,
        typer.Option("--format", metavar="FORMAT", help="table (default), markdown, html, csv, tsv, jsonl or parquet."),
    ] = None,
    writing: Writing,
    request: Request,
    reading: Reading,
) -> int:
    """Show where each row's score comes from.

    Tables cover the first 10 rows. csv, tsv, jsonl and parquet give every row.

    \b
    Examples:
      dotscore explain schemas/answer-quality.yaml examples/answers.csv
      dotscore explain credit.yaml loans.csv --row 7 --flip --reasons 4
      dotscore explain leads.yaml leads.csv --row L-103 --against L-101
      dotscore explain credit.yaml loans.csv --baseline loans.csv -o report.html
    """
    chosen = writing.format(format_, RECORD_FORMATS if request.long and not format_ else get_args(Format))
    request.refuse_clashes("explain", chosen)
    loaded, dataset = reading.schema(schema, tell), reading.dataset(data)

    from dotscore_cli.cli.running import running
    from dotscore_cli.commands.explain.tables import omissions, with_usual_limit
    from dotscore_cli.render.shown import Shown

    if tables := chosen == "html" or not (chosen in RECORD_FORMATS or request.summary):
        request = with_usual_limit(request)
    features = len(contributions_of(loaded.schema))
    shown = Shown.asked(request.top, request.sort, None if chosen in RECORD_FORMATS else features)
    with running(loaded, dataset, request, writing, chosen) as (run, output):
        _write(loaded, run, shown, output)
    for note in omissions(run, shown, tables):
        tell(note)
    return DONE


def _write(loaded: SchemaFile, run: "Run", shown: "Shown", output: Output) -> None:
    from dotscore_cli.commands.explain import job
    from dotscore_cli.commands.explain.records import explain_records
    from dotscore_cli.commands.explain.tables import sheets_of

    if output.format == "html":
        _write_report(loaded, run, job.explainer_for(run, shown), output)
    elif output.format in RECORD_FORMATS:
        output.records(partial(explain_records, run, shown))
    else:
        output.sheets(sheets_of(run, shown))


def _write_report(loaded: SchemaFile, run: "Run", explainer: "Explainer", output: Output) -> None:
    from hashlib import sha256

    from dotscore_cli.commands.explain import job
    from dotscore_cli.commands.explain.sheets import explanation_sheet
    from dotscore_cli.commands.explain.summary import summary_sheet
    from dotscore_cli.render.html import Provenance, report_page

    summary, explanations = job.report(run, explainer)
    if summary is None:
        return
    request = run.request
    # A report gets handed over, so it names files without their folders.
    facts = {"data": Path(run.scan.data.name).name}
    if (rejected := run.scan.rows_read - summary.rows) > 0:
        facts["left out"] = counted(rejected, "rejected row")
    if run.against:
        facts["baseline"] = f"row {run.against}"
    elif request.baseline:
        facts["baseline"] = (
            f"the average of {counted(run.attributor.baseline.rows, 'row')} in {Path(request.baseline.name).name}"
        )
    if request.settings:
        facts["what if"] = ", ".join(f"{name}={value}" for name, value in request.settings) + " in every row"
    if run.model.schema.classes != loaded.schema.classes:
        facts["classes"] = f"only {', '.join(run.model.schema.classes)}"
    order = f", {request.pick} first" if request.pick else ""
    facts["rows explained"] = f"{len(explanations):,} of {summary.rows:,}{order}"
    facts["schema file"] = Path(loaded.path).name
    provenance = Provenance(loaded.schema.name, sha256(loaded.content).hexdigest(), facts)
    output.text(report_page(provenance, summary_sheet(summary), [explanation_sheet(row) for row in explanations]))
