"""Works out which files `check` holds to which schemas. Whatever would leave nothing to check is an error."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from dotscore_cli.load.schema_file import SchemaFile, read_schema
from dotscore_cli.load.source import ReadOptions, Source
from dotscore_cli.load.yaml_tree import MAX_SIZE
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.profile import PROFILE_ENDING
from dotscore_cli.schema.wording import quoted

USUAL_FOLDER = "schemas"
YAML = (".yaml", ".yml")
SCHEMA_KEY = re.compile(rb"""(?m)\bdotscore["']?\s*:\s*["']?\d|^(?:[^\0-\x7f]+)?["']?(?:dotscore|features)["']?\s*:""")


@dataclass(frozen=True)
class Target:
    loaded: SchemaFile
    files: Sequence[str]
    unchecked: bool  # no file was named, and the schema lists none


def targets(arguments: Sequence[str]) -> list[Target]:
    schemas: list[str] = []
    named: list[str] = []
    for path in _expanded(arguments):
        if Path(path).is_dir():
            schemas += _schemas_in(path)
        elif not path.endswith(PROFILE_ENDING):  # as in `check schemas/*`; its schema will find it
            (schemas if _is_schema(path) else named).append(path)
    loaded = [read_schema(path) for path in _distinct(schemas or _schemas_in(USUAL_FOLDER))]
    if not named:
        return [Target(schema, _data_files(schema), not schema.schema.data) for schema in loaded]
    if len(loaded) == 1:
        return [Target(loaded[0], _distinct(named), unchecked=False)]
    found = []
    for schema in loaded:
        listed = set(map(os.path.realpath, _data_files(schema)))
        found.append(Target(schema, [path for path in _distinct(named) if os.path.realpath(path) in listed], False))
    held = {os.path.realpath(path) for target in found for path in target.files}
    if stray := next((path for path in named if os.path.realpath(path) not in held), None):
        raise DotscoreError(f"{stray} is in no schema's data. List it there, or name just the schema that it must fit.")
    return found


def _expanded(arguments: Sequence[str]) -> Iterator[str]:
    """A pattern reaches us whole where it was quoted, or where the shell expands none."""
    for argument in arguments:
        if argument == "-" or Path(argument).exists():
            yield argument
        elif matches := sorted(glob(argument, recursive=True)):
            yield from matches
        else:
            raise DotscoreError(f"{argument}: no file matches this name or pattern.")


def _is_schema(path: str) -> bool:
    if path.lower().endswith(YAML):
        return True
    return not Source(path, ReadOptions()).has_known_ending and Path(path).is_file() and _holds_schema(path, 4096)


def _holds_schema(path: str | Path, size: int) -> bool:
    with Path(path).open("rb") as file:
        return bool(SCHEMA_KEY.search(file.read(size).replace(b"\0", b"")))  # UTF-16 must be refused, not missed


def _schemas_in(folder: str) -> list[str]:
    """Other YAML may share the folder, but a file with either of a schema's main keys must load as one."""
    paths = (Path(folder, name) for name in sorted(glob("**/*", root_dir=folder, recursive=True)))
    found = [str(path) for path in paths if path.suffix.lower() in YAML and _holds_schema(path, MAX_SIZE)]
    if not found:
        advice = "Name a schema or a folder of schemas, and name data by file or pattern."
        raise DotscoreError(f"there is no schema in {folder}/. {advice}")
    return found


def _data_files(loaded: SchemaFile) -> list[str]:
    folder = Path(loaded.path).parent
    paths: list[str] = []
    for pattern in loaded.schema.data:
        names = [pattern] if (folder / pattern).is_file() else sorted(glob(pattern, root_dir=folder, recursive=True))
        if not (files := [folder / name for name in names if (folder / name).is_file()]):
            problem = f"no file matches {quoted(pattern)}. Paths in data are relative to the schema's folder."
            raise DotscoreError(f"{loaded.path}:{loaded.line_of('data')}: {problem}")
        paths += map(_shortened, files)
    return _distinct(paths)


def _shortened(path: Path) -> str:
    """Without `schemas/../`, which an annotation would not find, unless a link makes that another file."""
    short = os.path.normpath(path)
    return short if Path(short).exists() and path.samefile(short) else str(path)


def _distinct(paths: Sequence[str]) -> list[str]:
    return list({os.path.abspath(path): path for path in paths}.values())  # noqa: PTH100
