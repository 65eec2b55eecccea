"""What the Python API and Spark share: schemas kept ready, and runs on a table in memory."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import msgspec
import pyarrow as pa

from dotscore_cli.api.calls import CALLS, Keywords
from dotscore_cli.api.results import DataProfile
from dotscore_cli.commands.explain.records import explain_records
from dotscore_cli.commands.score.records import score_records
from dotscore_cli.commands.score.request import Request
from dotscore_cli.commands.score.run import Run, open_run
from dotscore_cli.core.model import Model
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.frames.kinds import Frame
from dotscore_cli.load.frames.reader import FrameSource, frame_of
from dotscore_cli.load.profile_file import ProfileFile
from dotscore_cli.load.reading import Reading
from dotscore_cli.load.schema_file import SchemaFile, parse_schema, schema_bytes
from dotscore_cli.load.source import ReadOptions
from dotscore_cli.load.yaml_tree import Node
from dotscore_cli.render.records import Flat
from dotscore_cli.render.shown import Shown
from dotscore_cli.scan.loop import KEPT
from dotscore_cli.scan.rejects import Rejects
from dotscore_cli.schema.errors import DotscoreError, SchemaError
from dotscore_cli.schema.narrowing import only_classes, with_id_and_ignore
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.validate import validate

NAME = "<frame>"
SchemaLike = Schema | str | os.PathLike[str]
Classes = tuple[str, ...] | None
NO_KEYWORDS = Reading(), Request()


def read_run(call: str, given: Mapping[str, Any], format_: str = "parquet") -> tuple[Reading, Request]:
    if not given:
        return NO_KEYWORDS
    keywords = Keywords(call, given)
    request = keywords.of(Request)
    request.refuse_clashes(CALLS[call].command, format_)
    return keywords.of(Reading), request


def dataset_of(data: Any, reading: Reading, name: str = NAME) -> Dataset:
    """A frame, or the files that a path, a folder, a pattern or a list of those names."""
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return reading.dataset(list(map(os.fspath, paths)))
    return source_of(frame_of(data), reading, name)


def source_of(
    frame: Frame, reading: Reading, name: str = NAME, may_be_empty: bool = False, fragment: bool = False
) -> Dataset:
    """An id that a keyword names must be there, and a fragment has no row numbers to go by."""
    options = ReadOptions(
        decimal=reading.decimal,
        by_name=reading.by_name,
        may_be_empty=may_be_empty,
        id_optional=reading.id_column is None and not fragment,
        fragment=fragment,
    )
    return Dataset.of(FrameSource(name, options, frame=frame))


@contextmanager
def rejecting(give: Callable[[pa.Table], object] | None, most: float | None, data: Dataset) -> Iterator[Rejects | None]:
    """Gives the table of bad rows at the end, and then fails if they are too many."""
    if give is None:
        yield None
        return
    rejected: list[pa.RecordBatch] = []
    yield (rejects := Rejects(lambda flat: rejected.append(flat.batch()), most, files=bool(data.given)))
    give(pa.Table.from_batches(rejected))
    rejects.judge(data.name)


@contextmanager
def running(model: Model, data: Dataset, request: Request) -> Iterator[Run]:
    with (
        rejecting(request.rejects, request.max_rejects, data) as rejects,
        open_run(model, data, request, rejects) as run,
    ):
        yield run


def records(command: str, model: Model, source: Dataset, request: Request) -> pa.Table:
    """What the command would write as Parquet."""
    with running(model, source, request) as run:
        if command == "score":
            batches = list(score_records(run, Flat.batch))
        else:
            batches = list(explain_records(run, Shown.asked(request.top, request.sort), Flat.batch))
    return pa.Table.from_batches(batches)


class LoadedSchema(Schema, frozen=True, eq=False):
    """A schema that knows its file, and so its profile, as its copies do. It equals one that does not."""

    path: str = ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and _keys(self) == _keys(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(Schema(**_keys(self)))


def _keys(schema: Schema) -> dict[str, Any]:
    return {name: getattr(schema, name) for name in Schema.__struct_fields__}


def file_of(schema: SchemaLike, name: str = "<schema>") -> SchemaFile:
    """A loaded schema keeps its path, for its profile and sources, and its lines while the file is the same."""
    if not isinstance(schema, Schema):
        return _parsed(path := path_of(schema), schema_bytes(path))
    if path := getattr(schema, "path", ""):
        with suppress(OSError, DotscoreError):
            if (saved := file_of(path)).schema == schema:
                return saved
    return SchemaFile(path or name, checked(schema), b"", Node({}, 1))


def profile_of(given: object) -> str | ProfileFile | None:
    if isinstance(given, DataProfile):
        return ProfileFile("<profile>", given.content)
    if given is None or isinstance(given, str | os.PathLike):
        return None if given is None else os.fspath(given)
    raise DotscoreError(f"profile= takes a file's path, or what profile() gave, and not {given!r:.60}.")


def model_of(schema: SchemaLike, reading: Reading, classes: Classes = None) -> Model:
    """With the id, the ignored columns and the classes that keywords give it."""
    if isinstance(schema, Schema):
        return _model(None, _encoded(schema), reading, classes)
    path = path_of(schema)
    return _model(path, schema_bytes(path), reading, classes)


def checked(schema: Schema) -> Schema:
    return _decoded(_encoded(schema))


def path_of(schema: object) -> str:
    if not isinstance(schema, str | os.PathLike):
        problem = "the schema must be a path, or come from load_schema or from_sklearn, and this is of type"
        raise DotscoreError(f"{problem} {type(schema).__name__}. The schema comes before the frame.")
    return os.fspath(schema)


_parsed = lru_cache(KEPT)(parse_schema)


@lru_cache(KEPT)
def _model(path: str | None, content: bytes, reading: Reading, classes: Classes) -> Model:
    schema = _decoded(content) if path is None else _parsed(path, content).schema
    schema = with_id_and_ignore(schema, reading.id_column, reading.ignore)
    return Model(schema if classes is None else only_classes(schema, classes))


def _encoded(schema: Schema) -> bytes:
    plain = schema if type(schema) is Schema else Schema(**_keys(schema))
    return msgspec.msgpack.encode(plain, enc_hook=float)  # a weight may be one of NumPy's floats


@lru_cache(KEPT)
def _decoded(content: bytes) -> Schema:
    """A copy that later changes to the caller's schema cannot reach, held to the same rules as a file."""
    try:
        schema = msgspec.msgpack.decode(content, type=Schema)
        validate(schema)
    except (msgspec.ValidationError, SchemaError) as error:
        raise DotscoreError(f"the schema is not valid: {error}") from error
    return schema
