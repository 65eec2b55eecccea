"""`dotscore verify`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from dotscore_cli.cli.exits import tell
from dotscore_cli.cli.gating import Form, GateOrPageFormat, Gating, PageFormat
from dotscore_cli.cli.options import SchemaPath
from dotscore_cli.cli.progress import progress
from dotscore_cli.cli.writing import Bom, Writing
from dotscore_cli.commands.verify.request import Asked
from dotscore_cli.load.reading import Reading
from dotscore_cli.render.overwriting import ENDINGS, RECORD_FORMATS, Destination, format_of, refuse_loss
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError
from dotscore_cli.schema.options import Judging

if TYPE_CHECKING:
    from dotscore_cli.commands.verify.job import Sink


def verify(
    schema: SchemaPath,
    log: Annotated[
        list[str], typer.Argument(metavar="LOG...", help="Rows with their features and what production made of them.")
    ],
    *,
    asked: Asked,
    format_: GateOrPageFormat = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write every row that differs here; or the report, to .md or .html."
        ),
    ] = None,
    bom: Bom = False,
    judging: Judging,
    reading: Reading,
) -> int:
    """Check production's log against a schema, and find its bug.

    Each row is scored again, with the features matched by name, and every result that the log holds is compared.

    \b
    Examples:
      dotscore verify schemas/scorecard.yaml examples/production.csv
      dotscore verify credit.yaml log.jsonl.gz --column pd --as probability
      dotscore verify credit.yaml requests.csv --scores results.csv -o page.html
    """
    if reading.no_header:
        raise DotscoreError("verify finds the features and the logged column by name, so it needs a header.")
    if output is None and (asked.keep or bom):
        raise DotscoreError(
            f"{'--keep' if asked.keep else '--bom'} is for the file of differing rows. Name one with -o."
        )
    if "-" in log and "-" in (asked.scores or ()):
        raise DotscoreError("standard input can hold the log or --scores, but not both. Name a file for one.")
    # A page is no file of rows, so where -o names one, it is for the report.
    pages = {"markdown", "html"}.intersection(ENDINGS.get(Path(output or "").suffix.lower(), ()))
    page, rows = (output, None) if pages and not (asked.keep or bom) else (None, output)
    chosen = format_of(page or "-", get_args(PageFormat), format_)
    gating, rows_format = Gating(page or "-", judging), Writing(rows or "-", bom).format(None, RECORD_FORMATS)
    loaded, source = reading.schema(schema, tell), reading.dataset(log)
    scores = None if asked.scores is None else reading.dataset(asked.scores)

    from dotscore_cli.commands.verify import job
    from dotscore_cli.commands.verify.report import verify_json, verify_markdown, verify_page, verify_text

    outputs = [Destination(path, rows_format, ".+_expected", asked.keep) for path in dict.fromkeys(["-", rows or "-"])]
    outputs += [Destination(page, chosen)] if page else []
    refuse_loss(outputs, [schema, *source.inputs, *(scores.inputs if scores else ())], [loaded.schema], source.options)
    asked = replace(asked, scores=scores)
    try:
        with _rows_to(rows, rows_format, bom) as sink, progress() as counter:
            report, mismatches = job.verify(
                loaded, source, asked, sink, counter.show if counter else None, reading.ignore
            )
    except DriftError as error:
        report, mismatches = error.report(schema), []
    forms: dict[str, Callable[..., str]] = {"markdown": verify_markdown, "html": partial(verify_page, loaded)}
    conclude = gating.conclude_aside if rows == "-" else gating.conclude
    return conclude(report, Form(chosen, partial(forms.get(chosen, verify_text), mismatches), verify_json(mismatches)))


@contextmanager
def _rows_to(path: str | None, format_: str, bom: bool) -> Iterator["Sink | None"]:
    """A reader that leaves early, as `head` does, ends the rows but not the verdict."""
    from dotscore_cli.commands.verify.job import Sink
    from dotscore_cli.render.files import open_output
    from dotscore_cli.render.records import distinct
    from dotscore_cli.render.writers import open_writer

    if path is None:
        yield None
        return
    with suppress(BrokenPipeError), open_output(path) as file, open_writer(format_, file, bom) as writer:

        def write(encoded: object) -> None:
            with suppress(BrokenPipeError):
                writer.write(encoded)

        yield Sink(lambda records: writer.encode(distinct(records)), write)
