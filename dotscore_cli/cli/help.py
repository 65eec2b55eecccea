"""`--help`: commands and options under headings that say what they are for. No other run loads this."""

import inspect
import shlex
from collections.abc import Mapping
from typing import Any

from dotscore_cli.render.screen import Screen

COMMANDS = {
    "Score and explain": "explain score similar",
    "Catch drift and bugs": "check profile diff verify audit",
    "Make a schema": "init import fit",
    "Ship a schema": "export",
}
# A flag stands under the first heading that lists it: its command's own, and then those that all share.
OWN = {
    "explain": {
        "Choosing rows": "--row --where --pick --limit",
        "Asking why": "--against --baseline --reasons --set --flip",
        "What to show": "--summary --top --sort --trace --long --keep",
        "With classes": "--class --versus --classes",
    },
    "score": {
        "Choosing rows": "--row --where --pick --limit",
        "What to give": "--keep --reasons --baseline --classes",
    },
    "check": {"What to check": "--header-only --profile --source --trust"},
    "verify": {
        "What the log holds": "--column --as --class --contributions --scores",
        "What to compare": "--where --tolerance",
    },
    "audit": {
        "Performance": "--outcome --bands --challenger --min-auc",
        "Stability": "--reference --period --max-psi",
        "Fairness": "--group --favourable --min-ratio",
    },
    "diff": {"The effect on rows": "--data --max-flips"},
    "export": {"The query": "--dialect --from --keep --contributions --test"},
    "init": {"Weights": "--weights --scale"},
    "fit": {"The model": "--target --link --l2 --term"},
    "import": {
        "The model": "--data --features --offset --trust",
        "A table of coefficients or points": "--proof --as-written --link --points --odds --pdo",
        "After retraining": "--update --keep --allow",
    },
    "similar": {"The search": "--metric --top --limit --explain --coordinates"},
}
SHARED = {
    "Output": "--format --output --keep --bom --force",
    "What fails": "--strict --allow",
    "Bad rows": "--rejects --max-rejects",
    "Columns": "--id --key-id --ignore --number --category --na-is-empty --by-name --by-position --no-header",
    "Reading files": "--delimiter --decimal --encoding --input-format --sheet --at",
}

Entries = Mapping[str, tuple[str, str]]  # by name: the two columns of its line


def write_help(command: Any, context: Any, formatter: Any) -> None:
    """The three are of classes that typer keeps private."""
    command.format_usage(context, formatter)
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(_examples(paragraph, formatter.width) if paragraph.startswith("\b") else paragraph)
    summaries = {name: (name, each.help.partition("\n")[0]) for name, each in getattr(command, "commands", {}).items()}
    _write_groups(formatter, summaries, COMMANDS, "Other commands")
    _write_groups(formatter, _entries(command, context, "argument"), {}, "Arguments")
    _write_groups(formatter, _entries(command, context, "option"), OWN.get(command.name, {}) | SHARED, "Options")


def _examples(paragraph: str, width: int) -> str:
    mark, heading, *examples = paragraph.splitlines()
    lines = (line for example in examples for line in Screen(width).command("  ", shlex.split(example)))
    return "\n".join([mark, heading, *lines])


def _entries(command: Any, context: Any, kind: str) -> Entries:
    parameters = (each for each in command.get_params(context) if each.param_type_name == kind)
    return {max(each.opts, key=len): each.get_help_record(context) for each in parameters}


def _write_groups(formatter: Any, entries: Entries, groups: Mapping[str, str], others: str) -> None:
    left = dict(entries)
    for heading, names in (*groups.items(), (others, " ".join(entries))):
        if lines := [left.pop(name) for name in names.split() if name in left]:
            with formatter.section(heading):
                formatter.write_dl(lines, col_max=24)
