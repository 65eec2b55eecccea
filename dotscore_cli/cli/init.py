"""`dotscore init`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from dotscore_cli.cli.data_file import DataFile
from dotscore_cli.cli.exits import DONE, tell
from dotscore_cli.cli.options import DataPaths, refuse_spill
from dotscore_cli.cli.saving import Saving

Numbers = Annotated[
    list[str] | None, typer.Option("--number", metavar="COLUMN", help="This column or glob holds numbers. Repeatable.")
]
CategoryColumns = Annotated[
    list[str] | None,
    typer.Option("--category", metavar="COLUMN", help="This column or glob holds categories. Repeatable."),
]


def init(
    data: DataPaths,
    *,
    weights: Annotated[
        str | None, typer.Option(metavar="FILE", help="A sheet of name and weight. Columns not in it are ignored.")
    ] = None,
    scale: Annotated[
        bool, typer.Option("--scale", help="Centre and scale the numbers, so that weights compare whatever the units.")
    ] = False,
    numbers: Numbers = None,
    categories: CategoryColumns = None,
    saving: Saving,
    data_file: DataFile,
) -> int:
    """Start a schema from a file's header and values.

    Numbers and categories become features, in the file's order. Their weights are null
    until you fill them in, or give them with --weights. Dates and free text are ignored.

    \b
    Examples:
      dotscore init examples/leads.csv -o leads.yaml
      dotscore init leads.csv --weights weights.csv --scale -o leads.yaml
    """
    refuse_spill("--weights", data)
    dataset = data_file.dataset(data, saving.id_column, *numbers or (), *categories or ())
    saving.check(*dataset.inputs, weights)

    from dotscore_cli.commands.init.job import draft_schema
    from dotscore_cli.commands.init.other_columns import with_kinds
    from dotscore_cli.commands.init.survey import survey

    sheet = None if weights is None else data_file.table(weights, alone=False)
    with dataset.rereadable() if weights or scale else nullcontext(dataset) as rows:
        columns = with_kinds(survey(rows, partitions=weights is not None), numbers or (), categories or ())
        draft = draft_schema(rows, columns, sheet, saving.id_column, saving.ignored, scale)
    saving.save(draft.schema, draft.notes, unfinished=weights is None)
    for line in (*draft.remarks, *(f"warning: {warning}" for warning in draft.warnings)):
        tell(line)
    saving.suggest("explain", data, "Next" if weights else "Next, fill in the weights and run", data_file.flags)
    return DONE
