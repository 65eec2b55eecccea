"""The Python API: each command as a call, on a pandas, Polars or Arrow table, or on dicts."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import pyarrow as pa
from msgspec.structs import asdict

from dotscore_cli.api import frames as frames
from dotscore_cli.api import keywords as keywords
from dotscore_cli.api.calls import Keywords, showing_keywords
from dotscore_cli.api.findings import Findings, in_python_terms
from dotscore_cli.api.frames import LoadedSchema, SchemaLike, checked, path_of
from dotscore_cli.api.gates import audit, check, diff, verify
from dotscore_cli.api.results import DataProfile, GateResult, Tables, Verification
from dotscore_cli.commands.export.request import ExportRequest
from dotscore_cli.commands.profile.request import Profiling
from dotscore_cli.commands.score.request import Request
from dotscore_cli.core.model import Model
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.frames.reader import frame_of
from dotscore_cli.load.reading import Reading
from dotscore_cli.load.schema_file import read_schema
from dotscore_cli.render.sheet import Sheet, Text
from dotscore_cli.render.shown import Shown
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.options import NAMES, Needs
from dotscore_cli.schema.types import Schema

__all__ = [
    "DataProfile",
    "DotscoreError",
    "DriftError",
    "Finding",
    "Findings",
    "GateResult",
    "Schema",
    "Tables",
    "Verification",
    "audit",
    "check",
    "contribution_table",
    "diff",
    "explain",
    "export",
    "from_sklearn",
    "from_statsmodels",
    "load_schema",
    "profile",
    "save_schema",
    "score",
    "verify",
]
NAMES_NEEDED = "names= takes a list of the inputs' names, in order."


def load_schema(path: str | os.PathLike[str]) -> Schema:
    """The schema in a YAML file, as it is now. An invalid one raises `DotscoreError`, with its line."""
    return LoadedSchema(**asdict(read_schema(path_of(path)).schema), path=str(Path(path).absolute()))


def from_sklearn(estimator: Any, names: Iterable[str | int] | None = None, name: str = "model") -> Schema:
    """A schema that scores as a fitted model or pipeline does. One trained on arrays needs its inputs' `names`.

    What a schema cannot express raises `DotscoreError`, and is never approximated.
    """
    from dotscore_cli.commands.import_.importers import schema_of_estimator

    with in_python_terms():
        return schema_of_estimator(estimator, _texts(names, NAMES_NEEDED), name)


def from_statsmodels(
    result: Any,
    names: Iterable[str | int] | None = None,
    name: str = "model",
    *,
    offset: str | Iterable[str] = (),
    data: Any = None,
) -> Schema:
    """A schema that scores as fitted statsmodels results do. A model fitted on arrays needs its inputs' `names`.

    One with an offset or an exposure needs `offset`, as in "log(years)". That is proved on the training rows, and
    `data` is a pandas frame of them, for a model that does not hold the offset's columns itself.
    """
    from dotscore_cli.commands.import_.formulas import schema_of_results

    offsets = _texts(offset, "offset= takes an expression, such as 'log(years)', or a list of them.")
    with in_python_terms():
        return schema_of_results(result, _texts(names, NAMES_NEEDED), name, offsets or (), data)


def _texts(given: Any, needed: str) -> Any:
    try:
        return None if given is None else NAMES.read(given)
    except Needs:
        raise DotscoreError(needed) from None


def save_schema(schema: Schema, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Writes the schema as YAML, whole or not at all. A file that exists is replaced only with `force`."""
    from dotscore_cli.render.saved_schema import write_schema

    if not isinstance(schema, Schema):
        raise DotscoreError("save_schema takes a schema from load_schema or from_sklearn, and then the path.")
    with in_python_terms():
        write_schema(checked(schema), str(Path(path).absolute()), force)  # so that - names a file


@showing_keywords
def score(schema: SchemaLike, frame: Any, **given: Unpack[keywords.ScoreKeywords]) -> pa.Table:
    """Each row's id, score, probability and decision, as `dotscore score` gives them.

    `schema` is a path or a loaded schema. `frame` is a pandas, Polars or Arrow table, a dict or a list of dicts.
    The keywords are the command's options, as in `row=[3, 7]`, `where={"decision": "review"}` or `baseline=frame`.

    Raises `DriftError` if the columns have drifted, or at the first bad row. With `rejects`, a function such as a
    list's `append`, that is given the table of bad rows, and the others are scored.
    """
    return _records("score", schema, frame, given)


@showing_keywords
def explain(schema: SchemaLike, frame: Any, **given: Unpack[keywords.ExplainKeywords]) -> pa.Table:
    """Each row's contributions and score, as `dotscore explain --format parquet` gives them.

    It takes and raises what `score` does. `set={"coverage": 3}` asks what if, and `long=True` gives a record for each
    row and feature. `contribution_table` lays the same numbers out for reading.
    """
    return _records("explain", schema, frame, given)


@showing_keywords
def contribution_table(schema: SchemaLike, frame: Any, **given: Unpack[keywords.ContributionTableKeywords]) -> Tables:
    """The tables that `dotscore explain` prints, which a notebook shows as HTML. It raises what `score` does.

    They cover the first 10 rows, unless `row`, `where`, `pick` or `limit` choose others. `against` compares with
    another row, `flip=True` lists the changes that would flip the decision, and `summary=True` sums up every row.
    """
    from dotscore_cli.commands.explain.tables import omissions, sheets_of, with_usual_limit

    with in_python_terms():
        model, source, request = _run_of("contribution_table", schema, frame, given, "a table")
        shown = Shown.asked(request.top, request.sort, len(model.contributions))
        with frames.running(model, source, request if request.summary else with_usual_limit(request)) as run:
            sheets = list(sheets_of(run, shown))
    notes = (Text(note, "note") for note in omissions(run, shown, by_row=not request.summary))
    return Tables([*sheets, Sheet("", tuple(notes))])


def _records(command: str, schema: SchemaLike, data: Any, given: Mapping[str, Any]) -> pa.Table:
    with in_python_terms():
        return frames.records(command, *_run_of(command, schema, data, given, "parquet"))


def _run_of(
    call: str, schema: SchemaLike, data: Any, given: Mapping[str, Any], format_: str
) -> tuple[Model, Dataset, Request]:
    reading, request = frames.read_run(call, given, format_)
    model = frames.model_of(schema, reading, request.classes)
    if isinstance(data, list | tuple) and not data:  # no row is there to name the columns
        data = {name: [] for name in model.contract.pinned or model.contract.required}
    frame = frame_of(data)
    if request.baseline is data:
        request = replace(request, baseline=frames.source_of(frame, reading, "<baseline>"))
    elif request.baseline is not None:
        request = replace(request, baseline=frames.dataset_of(request.baseline, reading, "<baseline>"))
    return model, frames.source_of(frame, reading, may_be_empty=format_ == "parquet" and not request.summary), request


@showing_keywords
def profile(schema: SchemaLike, frame: Any, **given: Unpack[keywords.ProfileKeywords]) -> DataProfile:
    """What healthy rows look like, so that `check` can find swapped, rescaled and shifted values under right names.

    `frame` may be paths too, and needs at least 30 rows. It raises what `score` does.
    """
    from dotscore_cli.commands.profile import job

    with in_python_terms():
        options = Keywords("profile", given)
        reading, request = options.of(Reading), options.of(Profiling).request
        with frames.running(frames.model_of(schema, reading), frames.dataset_of(frame, reading), request) as run:
            return DataProfile(job.profile(run))


@showing_keywords
def export(schema: SchemaLike, **given: Unpack[keywords.ExportKeywords]) -> str:
    """One SQL query that scores a table where it lives, as in `export(schema, dialect="postgres", from_="loans")`.

    A row that `score` would refuse gets nulls, and its rule in a last column, `problem`. With `test=True`, the query
    scores made-up rows, and returns those that the engine gets wrong.
    """
    from dotscore_cli.commands.export.job import exported

    with in_python_terms():
        return exported(frames.file_of(schema).schema, Keywords("export", given).of(ExportRequest))
