"""`dotscore export`."""

from typing import Annotated

import typer

from dotscore_cli.cli.exits import DONE
from dotscore_cli.cli.options import SchemaPath
from dotscore_cli.commands.export.request import ExportRequest


def export(
    schema: SchemaPath,
    *,
    request: ExportRequest,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", show_default=False, help="Write the query to this file.")
    ] = "-",
) -> int:
    """Write a schema as one SQL query, which scores a table where it lives.

    The query reads columns by name, and gives the columns of score. A row that
    dotscore would refuse gets nulls, and its rule in a last column, problem.

    \b
    Examples:
      dotscore export credit.yaml --dialect postgres --from loans -o score.sql
      dotscore export schemas/scorecard.yaml --dialect postgres --test
    """
    from dotscore_cli.commands.export.job import exported
    from dotscore_cli.load.schema_file import read_schema
    from dotscore_cli.render.files import open_output
    from dotscore_cli.render.overwriting import Destination, format_of, refuse_loss

    loaded = read_schema(schema).schema
    refuse_loss([Destination(output, format_of(output, ["sql"]))], [schema], [loaded])
    text = exported(loaded, request)
    with open_output(output) as file:
        file.write(text.encode())
    return DONE
