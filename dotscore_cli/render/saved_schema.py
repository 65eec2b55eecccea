"""Writes a schema to a file, whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

from dotscore_cli.load.schema_file import parse_schema
from dotscore_cli.load.source import COMPRESSIONS
from dotscore_cli.render.files import open_output
from dotscore_cli.render.schema_yaml import schema_text
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.types import Schema

# A file behind one of these was opened by the shell, for this run.
STREAMS = ("/dev/stdout", "/dev/fd/")


def require_schema_path(path: str, force: bool) -> None:
    if path.lower().rpartition(".")[2] in COMPRESSIONS:
        raise DotscoreError(f"{path}: a schema is not compressed. End its name with .yaml.")
    if path != "-" and not force and Path(path).is_file() and not path.startswith(STREAMS):
        raise DotscoreError(f"{path} exists. Choose another file, or pass --force to replace it.")


def write_schema(schema: Schema, path: str, force: bool, notes: Sequence[str] = (), unfinished: bool = False) -> None:
    """`notes` head the file. Only an `unfinished` schema, whose NaN weights become null, may fail to load."""
    content = schema_text(schema, notes).encode()
    if not unfinished:
        try:
            parse_schema("line", content)
        except DotscoreError as error:
            problem = str(error).partition(": ")[2]
            raise DotscoreError(f"the schema would not load, so nothing was written: {problem}") from error
    require_schema_path(path, force)
    with open_output(path) as file:
        file.write(content)
