"""Writes a schema to a file, whole or not at all."""

import re
from collections.abc import Sequence
from pathlib import Path

from dotscore_cli.load.schema_file import parse_schema, read_schema
from dotscore_cli.render.files import descriptor_of, open_output
from dotscore_cli.render.overwriting import Destination, format_of, refuse_loss
from dotscore_cli.render.schema_yaml import entries_of, schema_text
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.wording import flag, listed

OWNERS_KEYS = ("id", "ignore", "columns", "empty", "data", "sources", "link", "decision", "reasons")
OWNERS_ENTRY_KEYS = ("min", "max", "whole", "reason", "baseline")
UPDATE = "dotscore import MODEL --update SCHEMA takes a model's numbers, and keeps the rest."


def require_schema_path(path: str, force: bool, inputs: Sequence[str] = ()) -> None:
    refuse_loss([Destination(path, format_of(path, ["schema"]))], inputs)
    if not force and descriptor_of(path) is None and Path(path).is_file():
        loss = f" That would drop {lost}. {UPDATE}" if (lost := owners_work(path)) else ""
        advice = "Choose another file, or pass " + flag("force", True) + " to replace it."
        raise DotscoreError(f"{path} exists. " + advice + loss)


def owners_work(path: str, new: Schema | None = None) -> str:
    """What a person may have written in the schema at `path`, and a new one lacks or has otherwise."""
    if descriptor_of(path) is not None or not Path(path).is_file():
        return ""
    try:
        old = read_schema(path)
    except (DotscoreError, OSError):
        return ""
    written = entries_of(old.schema)
    lost = [key for key in OWNERS_KEYS if key in written and written[key] != getattr(new, key, None)]
    lost = [key for key in lost if new or key != "link"]  # which is most often the model's
    entries = {entry.name: entry for _, entry in new.entries()} if new else {}
    for _, entry in old.schema.entries():
        keys = (key for key in entries_of(entry) if key in OWNERS_ENTRY_KEYS)
        lost += (
            f"{entry.name}'s {key}"
            for key in keys
            if getattr(entry, key) != getattr(entries.get(entry.name), key, None)
        )
    has_comments = re.search(rb"(?ms)^[^#\s].*\s#", old.content)  # below the head, which holds our own
    return listed([*["comments"] * bool(has_comments), *lost], most=12)


def write_schema(schema: Schema, path: str, force: bool, notes: Sequence[str] = (), unfinished: bool = False) -> None:
    """`notes` head the file. Only an `unfinished` schema, whose NaN weights become null, may fail to load."""
    content = schema_text(schema, notes).encode()
    if not unfinished:
        try:
            parse_schema("line", content)
        except DotscoreError as error:
            problem = error.__cause__ or error  # the cause has no file or line, which would mean nothing here
            raise DotscoreError(f"the schema would not load, so nothing was written: {problem}") from error
    require_schema_path(path, force)
    with open_output(path) as file:
        file.write(content)
