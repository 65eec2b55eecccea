"""The options that say where output goes, and what becomes of bad rows."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import listed

RECORD_FORMATS = ("csv", "tsv", "jsonl", "parquet")
ENDINGS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".txt": "table",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".sarif": "sarif",
    ".xml": "junit",
}

OutputPath = Annotated[
    str,
    typer.Option(
        "--output", "-o", metavar="FILE", show_default=False, help="Write this file, in the format of its extension."
    ),
]
Bom = Annotated[bool, typer.Option("--bom", help="Start a CSV with the mark that makes Excel open it as UTF-8.")]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column or glob to the output. Repeatable.")
]
RejectsPath = Annotated[
    str | None, typer.Option(metavar="FILE", help="Write bad rows here, with line and reason, and go on.")
]
MaxRejects = Annotated[
    str | None, typer.Option(metavar="PERCENT", help="Fail if more than this share of rows is rejected.")
]


@dataclass(frozen=True)
class Writing:
    output: OutputPath = "-"
    bom: Bom = False
    rejects: RejectsPath = None
    max_rejects: MaxRejects = None

    def format(self, asked: str | None, choices: Sequence[str]) -> str:
        """The first of `choices` is the default."""
        chosen = asked or format_of(self.output, choices)
        if self.bom and chosen not in ("csv", "tsv"):
            raise DotscoreError(f"--bom is for CSV, and the output is {chosen}. Leave it out, or add --format csv.")
        if chosen == "parquet" and self.output == "-" and sys.stdout and sys.stdout.isatty():
            raise DotscoreError("Parquet is not text, so it cannot go to a terminal. Name a file with -o.")
        return chosen

    def most_percent(self) -> float | None:
        if self.max_rejects is None:
            return None
        if self.rejects is None:
            raise DotscoreError("--max-rejects needs --rejects FILE. Without that, the first bad row stops the run.")
        return percentage(self.max_rejects, "--max-rejects")


def percentage(text: str, flag: str) -> float:
    digits = text.strip().removesuffix("%")
    if not digits.replace(".", "", 1).isdecimal() or float(digits) > 100:
        raise DotscoreError(f"{flag} takes a percentage from 0 to 100, as in {flag} 0.5.")
    return float(digits)


def format_of(path: str, choices: Sequence[str], refuse_unknown: bool = True) -> str:
    """The format that a file's name asks for. A name with no extension gets the first of `choices`."""
    ending = Path(path.lower().removesuffix(".gz").removesuffix(".zst")).suffix
    if ENDINGS.get(ending) in choices:
        return ENDINGS[ending]
    if ending and refuse_unknown:
        endings = listed([ending for ending, name in ENDINGS.items() if name in choices], "or", most=len(ENDINGS))
        raise DotscoreError(f"{path}: there is no {ending} output. End the name with {endings}, or pass --format.")
    return choices[0]
