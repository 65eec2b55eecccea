"""The `dotscore` command."""

import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from dotscore_cli import __version__
from dotscore_cli.cli.exits import DONE, exiting
from dotscore_cli.cli.process import prepare_process

# Each is the function of that name in the module of that name. A keyword ends in an underscore.
COMMANDS = (
    "explain",
    "score",
    "check",
    "profile",
    "verify",
    "audit",
    "diff",
    "export",
    "init",
    "fit",
    "import_",
    "similar",
)


class GroupedHelp:
    def format_help(self, ctx: Any, formatter: Any) -> None:
        from dotscore_cli.cli.help import write_help

        write_help(self, ctx, formatter)


class Program(GroupedHelp, TyperGroup): ...


class Subcommand(GroupedHelp, TyperCommand): ...


app = typer.Typer(
    name="dotscore",
    cls=Program,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"dotscore {__version__}")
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
    exiting(_dispatch)()


def _dispatch() -> int:
    # Declaring a command's options takes time, so a run declares only its own.
    named = [name for name in COMMANDS if [name.removesuffix("_")] == sys.argv[1:2]]
    for name in () if sys.argv[1:] == ["--version"] else named or COMMANDS:
        from dotscore_cli.cli.options import with_options

        command = getattr(import_module(f"dotscore_cli.cli.{name}"), name)
        declare = app.command(name.removesuffix("_"), cls=Subcommand, no_args_is_help=name != "check")
        declare(exiting(with_options(command)))
    # On Windows, typer would put the files that match in place of a pattern of columns, such as --ignore 'note*'.
    return app(prog_name="dotscore", standalone_mode=False, windows_expand_args=False) or DONE
