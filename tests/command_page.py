"""Makes docs/commands.md from `--help`. What several commands have is given once."""

import re
from collections import defaultdict
from textwrap import fill
from typing import NamedTuple

from driver import ROOT, Shell

from dotscore_cli.cli.app import COMMANDS

PAGE = ROOT / "docs/commands.md"
OPENING = """# Commands

This is each command's `--help`, less its examples. The [shared options](#shared-options) are listed once, at the end.
`dotscore --version` prints the version. `--install-completion` sets up completion for bash, zsh, fish or PowerShell,
and `--show-completion` prints its script.
"""


class Entry(NamedTuple):
    heading: str
    name: str
    words: str


def helps():
    """By command, after the program's own."""
    names = ["", *(name.removesuffix("_") for name in COMMANDS)]
    return {name: Shell(ROOT).run(*name.split(), "--help", env={"COLUMNS": "80"}).out for name in names}


def page(helps):
    entries = {name: list(entries_of(text)) for name, text in helps.items() if name}
    users = defaultdict(list)
    for name, every in entries.items():
        for entry in every:
            users[entry].append(name)
    parts = [OPENING]
    for name, every in entries.items():
        own = grouped((entry.heading, entry) for entry in every if users[entry] == [name])
        description = sections_of(helps[name])[0].partition("\n\n  Example")[0]
        parts += [f"## {name}\n", fenced("\n\n".join([description, *own]))]
    ordered = sorted((entry for entry in users if users[entry][1:]), key=lambda entry: entry.heading)
    shared = grouped((f"{entry.heading} ({', '.join(users[entry])})", entry) for entry in ordered)
    return "\n".join([*parts, "## Shared options\n", fenced("\n\n".join(shared))])


def sections_of(text):
    return re.split(r"\n\n(?=\S)", text.rstrip())


def entries_of(text):
    for section in sections_of(text)[1:-1]:  # between the description and --help itself
        heading, *entries = re.split(r"\n  (?=\S)", section)
        for entry in entries:
            name, words = re.split(r"\s\s+", entry, maxsplit=1)
            yield Entry(heading.removesuffix(":"), name, " ".join(words.split()))


def grouped(entries):
    groups = defaultdict(list)
    for heading, entry in entries:
        groups[heading].append(entry)
    for heading, group in groups.items():
        width = max(len(entry.name) for entry in group) + 4
        lines = (fill(f"  {it.name}".ljust(width) + it.words, 100, subsequent_indent=" " * width) for it in group)
        yield "\n".join([f"{heading}:", *lines])


def fenced(text):
    return f"```text\n{text}\n```\n"
