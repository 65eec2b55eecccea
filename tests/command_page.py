"""Makes docs/commands.md from `--help`. A group of options that several commands have is given once."""

import re
from collections import Counter

from driver import ROOT, Shell

from dotscore_cli.cli.app import COMMANDS

PAGE = ROOT / "docs/commands.md"
OPENING = """# Commands

This page is every command's `--help`, with the [options that they share](#shared-options) given once.
`dotscore --install-completion` sets up completion for bash, zsh, fish or PowerShell.
"""


def helps():
    """By command, after the program's own."""
    names = ["", *(name.removesuffix("_") for name in COMMANDS)]
    return {name: Shell(ROOT).run(*name.split(), "--help", env={"COLUMNS": "80"}).out for name in names}


def page(helps):
    sections = {name: re.split(r"\n\n(?=\S)", text.rstrip()) for name, text in helps.items()}
    program, uses = "\n\n".join(sections.pop("")), Counter(each for every in sections.values() for each in every)
    shared = [each for each, count in uses.items() if count > 1 and "\n  -" in each]
    parts = [OPENING, fenced(program)]
    for name, every in sections.items():
        own = [each for each in every if each not in shared]
        parts += [f"## {name}\n", fenced("\n\n".join(own))]
        if others := [heading(each).lower() for each in every if each in shared and "--help" not in each]:
            parts.append(f"Shared: {', '.join(others)}.\n")
    parts.append("## Shared options\n")
    for each in (each for each in shared if "--help" not in each):
        users = [name for name, every in sections.items() if each in every]
        parts.append(fenced(each.replace(":", f" ({', '.join(users)}):", 1)))
    return "\n".join(parts)


def heading(section):
    return section.partition(":")[0]


def fenced(text):
    return f"```text\n{text}\n```\n"
