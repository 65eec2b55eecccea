"""`dotscore profile`."""

from typing import Annotated

import typer

from dotscore_cli.cli.exits import DONE, tell
from dotscore_cli.cli.options import DataPaths, SchemaPath
from dotscore_cli.cli.writing import Writing
from dotscore_cli.commands.profile.request import Profiling
from dotscore_cli.load.reading import Reading


def profile(
    schema: SchemaPath,
    data: DataPaths,
    *,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write this file, in place of NAME.profile.json."),
    ] = None,
    profiling: Profiling,
    reading: Reading,
) -> int:
    """Save what healthy data looks like, for check.

    With the profile beside its schema, check finds swapped, rescaled and shifted values under a right header.

    \b
    Examples:
      dotscore profile schemas/wine.yaml examples/wine.csv
      dotscore profile credit.yaml last-year.parquet -o last-year.profile.json
    """
    loaded, dataset = reading.schema(schema, tell), reading.dataset(data)

    from dotscore_cli.cli.running import running
    from dotscore_cli.commands.profile import job
    from dotscore_cli.load.profile_file import usual_path

    writing = Writing(usual_path(schema) if output is None else output)
    with running(loaded, dataset, profiling.request, writing, writing.format(None, ["profile"])) as (run, out):
        made = job.profile(run)
        out.text(job.profile_json(made.profile))
    for note in made.notes("" if writing.output == "-" else f", in {writing.output}"):
        tell(note)
    return DONE
