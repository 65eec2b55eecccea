"""The `dotscore` command."""

from typing import Annotated

import typer

from dotscore_cli import __version__
from dotscore_cli.cli.check import check
from dotscore_cli.cli.diff import diff
from dotscore_cli.cli.exits import exiting
from dotscore_cli.cli.explain import explain
from dotscore_cli.cli.groups import with_groups
from dotscore_cli.cli.process import prepare_process
from dotscore_cli.cli.score import score

app = typer.Typer(
    name="dotscore",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (explain, score, check, diff):
    app.command(no_args_is_help=command is not check)(exiting(with_groups(command)))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"dotscore {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Score rows against a YAML schema, explain each score, and fail when the columns drift.

    \b
    Example:
      dotscore explain schemas/answer-quality.yaml examples/answers.csv

    Exit codes: 0 done, 1 the data disagrees with the schema, 2 could not run.
    """


def main() -> None:
    prepare_process()
    app(prog_name="dotscore")
