"""The Python API: `score`, `explain` and `check` on a pandas, Polars or Arrow table."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

import pyarrow as pa

from dotscore_cli.jobs.check import job as checking
from dotscore_cli.jobs.frames import job as frames
from dotscore_cli.jobs.frames.keywords import Checking, Explaining, Name, Scoring, read_keywords, read_names
from dotscore_cli.jobs.frames.prepared import SchemaLike, checked, path_of
from dotscore_cli.load.frames.kinds import frame_of
from dotscore_cli.load.schema_file import parse_schema, read_schema
from dotscore_cli.load.source import COMPRESSIONS
from dotscore_cli.render.for_python import Findings, in_python_terms, reworded
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.types import Schema

__all__ = [
    "DotscoreError",
    "DriftError",
    "Finding",
    "Findings",
    "Schema",
    "check",
    "explain",
    "from_sklearn",
    "load_schema",
    "save_schema",
    "score",
]


def load_schema(path: str | os.PathLike[str]) -> Schema:
    """The schema in a YAML file, as it is now. An invalid one raises `DotscoreError`, with its line."""
    return read_schema(path_of(path)).schema


def from_sklearn(estimator: Any, names: Iterable[Name] | None = None, name: str = "model") -> Schema:
    """A schema that scores as a fitted model or pipeline does. One trained on arrays needs its inputs' `names`.

    What a schema cannot express raises `DotscoreError`, and is never approximated.
    """
    from dotscore_cli.jobs.import_.sklearn import schema_of_estimator

    with in_python_terms():
        return schema_of_estimator(estimator, None if names is None else read_names(names), name)


def save_schema(schema: Schema, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Writes the schema as YAML, whole or not at all. A file that exists is replaced only with `force`."""
    from dotscore_cli.render.files import open_output
    from dotscore_cli.render.schema_yaml import schema_text

    if not isinstance(schema, Schema):
        raise DotscoreError("save_schema takes a schema from load_schema or from_sklearn, and then the path.")
    target = Path(path)
    if target.suffix.lower().removeprefix(".") in COMPRESSIONS:
        raise DotscoreError(f"{target}: a schema is not compressed. End its name with .yaml.")
    if target.is_file() and not force:
        raise DotscoreError(f"{target} exists. Choose another file, or pass force=True to replace it.")
    content = schema_text(checked(schema)).encode()
    parse_schema(str(target), content)
    with open_output(str(target.absolute())) as file:
        file.write(content)


def score(schema: SchemaLike, frame: Any, **keywords: Unpack[Scoring]) -> pa.Table:
    """Each row's id, score, probability and decision, as `dotscore score` gives them.

    `schema` is a path or a loaded schema. The keywords are the command's options: by_name, id, ignore, decimal, keep,
    reasons, baseline, classes, row, where, pick, limit, rejects and max_rejects.

    Raises `DriftError` if the columns have drifted, or at the first bad row.
    """
    return _records("score", schema, frame, read_keywords("score", keywords, Scoring))


def explain(schema: SchemaLike, frame: Any, **keywords: Unpack[Explaining]) -> pa.Table:
    """Each row's contributions and score, as `dotscore explain --format parquet` gives them.

    It takes the keywords of `score`, and also against, set, class_, versus, long, top and sort.
    """
    return _records("explain", schema, frame, read_keywords("explain", keywords, Explaining))


def check(schema: SchemaLike, frame: Any, **keywords: Unpack[Checking]) -> Findings:
    """Every way in which the frame disagrees with the schema, so that `assert not check(schema, frame)` is a test.

    The keywords are by_name, id, ignore, decimal, header_only, and allow, which names rules to leave out.
    """
    read = read_keywords("check", keywords, Checking)
    loaded = frames.prepared_for(schema, read).loaded
    with in_python_terms():
        task = checking.Task(loaded, [frames.source_of(frame_of(frame), read)], unchecked=False)
        report = checking.check([task], read.get("header_only", False))
    return Findings(reworded(finding) for finding in report.findings if finding.rule not in read.get("allow", ()))


def _records(command: str, schema: SchemaLike, data: Any, keywords: Mapping[str, Any]) -> pa.Table:
    with in_python_terms():
        model, frame = frames.prepared_for(schema, keywords).model, frame_of(data)
        request = frames.request_of(model, keywords, data, frame)
        return frames.records(command, model, frames.source_of(frame, keywords, may_be_empty=True), request, keywords)
