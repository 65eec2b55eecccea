"""`dotscore explain`."""

from dataclasses import replace
from typing import Annotated, Literal, get_args

import typer

from dotscore_cli.cli.choosing import Choosing, pairs
from dotscore_cli.cli.exits import DONE, tell
from dotscore_cli.cli.explaining import Explaining
from dotscore_cli.cli.reading import DataPath, Reading, SchemaPath
from dotscore_cli.cli.writing import RECORD_FORMATS, Writing
from dotscore_cli.schema.wording import counted

Format = Literal["table", "markdown", "html", "csv", "tsv", "jsonl", "parquet"]
USUAL_LIMIT = 10


def explain(
    schema: SchemaPath,
    data: DataPath,
    *,
    format_: Annotated[
        Format | None,
        typer.Option("--format", metavar="FORMAT", help="table (default), markdown, html, csv, tsv, jsonl or parquet."),
    ] = None,
    writing: Writing,
    choosing: Choosing,
    explaining: Explaining,
    reading: Reading,
) -> int:
    """Show where each row's score comes from.

    Tables cover the first 10 rows. csv, tsv, jsonl and parquet give every row.

    \b
    Examples:
      dotscore explain schemas/answer-quality.yaml examples/answers.csv
      dotscore explain credit.yaml loans.csv --row 7 --flip --reasons 4
      dotscore explain credit.yaml loans.csv --baseline loans.csv -o report.html
    """
    chosen = writing.format(format_, RECORD_FORMATS if explaining.long and not format_ else get_args(Format))
    explaining.refuse_clashes(choosing, chosen)
    loaded, source = reading.schema(schema), reading.source(data)
    tables = chosen == "html" or not (chosen in RECORD_FORMATS or explaining.summary)
    request = choosing.request(reading, data, USUAL_LIMIT if tables else None)
    request = replace(
        request,
        baseline=explaining.against or request.baseline,
        settings=pairs(explaining.settings, "--set", "FEATURE"),
        subject=explaining.subject,
        versus=explaining.versus,
    )

    from dotscore_cli.cli.explain_output import write_explanation
    from dotscore_cli.cli.running import running

    with running(loaded, source, request, choosing, writing, chosen) as (run, output):
        write_explanation(loaded, run, explaining, output)
    features = len(loaded.schema.features)
    if explaining.top is None and (top := explaining.shown(features, chosen).top):
        tell(f"Listed the {top} largest of {features:,} features. --top K lists more, and --top 0 lists all.")
    if tables and run.more and request.limit:
        shown = f"the {request.pick or 'first'} {counted(request.limit, 'row')}"
        tell(f"Showed {shown}, and there are more: use --limit N (0 for all), --row, --where or --format csv.")
    return DONE
