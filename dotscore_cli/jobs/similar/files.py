"""Opens the queries and the keys, and holds the two files to each other."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

from dotscore_cli.load.source import Source
from dotscore_cli.load.vectors.block import VectorFile
from dotscore_cli.load.vectors.npy import NpyFile, is_npy
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.header import match_header
from dotscore_cli.schema.types import MAX_FEATURES
from dotscore_cli.schema.wording import counted, listed, quoted, suggestion

if TYPE_CHECKING:
    from dotscore_cli.jobs.similar.layout import VectorLayout

Opened: TypeAlias = "VectorLayout | NpyFile"


@dataclass(frozen=True)
class Naming:
    """What the flags say about the columns that are no coordinates."""

    id: str | None = None
    key_id: str | None = None
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class VectorFiles:
    queries: VectorFile
    keys: VectorFile
    notes: tuple[str, ...]


@contextmanager
def open_vector_files(queries: Source, keys: Source, naming: Naming) -> Iterator[VectorFiles]:
    """A pipe is copied to a temporary file, since a file's start is read twice, and the keys may be read often."""
    with ExitStack() as stack:
        queries = stack.enter_context(queries.rereadable())
        keys = queries if keys.path == queries.path else stack.enter_context(keys.rereadable())
        key_id = naming.id if naming.key_id is None else naming.key_id
        first, second = _open(queries, naming.id, naming), _open(keys, key_id, naming)
        if naming.key_id is None:
            _require_id("--id", naming.id, first, second)
        else:
            _require_id("--id", naming.id, first)
            _require_id("--key-id", naming.key_id, second)
        if queries.options.no_header and not any(each.source.is_delimited for each in _layouts(first, second)):
            raise DotscoreError("--no-header is for CSV and TSV, and neither file is one. Leave it out.")
        files = _paired(first, second, queries.options.by_name)
        if files[0].width != files[1].width:
            raise DriftError(_width_mismatch(*files))
        if files[0].width > MAX_FEATURES:
            raise DotscoreError(f"{files[0].name} has over {MAX_FEATURES:,} coordinates, the limit for a vector.")
        notes = (
            f"Left {listed(layout.left_out)} out of the vectors in {layout.source.name}, as an id is no coordinate. "
            "Name it with --id or --ignore."
            for layout in _layouts(first, second)
            if layout.left_out
        )
        yield VectorFiles(*files, tuple(dict.fromkeys(notes)))


def _open(source: Source, id_column: str | None, naming: Naming) -> Opened:
    if is_npy(source):
        return NpyFile(source)
    from dotscore_cli.jobs.similar.layout import vector_layout

    if not source.is_delimited:  # --no-header is about the other file
        source = replace(source, options=replace(source.options, no_header=False))
    return vector_layout(source, id_column, naming.ignore)


def _layouts(*files: Opened) -> list["VectorLayout"]:
    return [file for file in files if not isinstance(file, NpyFile)]


def _require_id(flag: str, name: str | None, *files: Opened) -> None:
    """One file with the column is enough, and the other's rows are then numbered."""
    layouts = _layouts(*files)
    if name is None or any(layout.id is not None for layout in layouts):
        return
    if not layouts:
        raise DotscoreError(f"{flag} names a column, and a .npy file has none. Leave it out, and rows are numbered.")
    columns = list(dict.fromkeys(column for layout in layouts for column in layout.header.names))
    where = listed(list(dict.fromkeys(layout.source.name for layout in layouts)), "or")
    raise DotscoreError(f"{flag}: there is no column {quoted(name)} in {where}. {suggestion(name, columns)}")


def _paired(queries: Opened, keys: Opened, by_name: bool) -> tuple[VectorFile, VectorFile]:
    named = [layout for layout in _layouts(queries, keys) if layout.is_named]
    if len(named) < 2:
        if by_name:
            raise DotscoreError("--by-name needs both files to have a named column for each coordinate. Leave it out.")
        for layout in named:
            layout.require_words()
        first, second = (file if isinstance(file, NpyFile) else file.file() for file in (queries, keys))
        return first, second
    # JSON objects have no order to hold another file to.
    model, other = named if named[0].header.ordered or by_name else reversed(named)
    for layout in (model, other):
        if findings := match_header(layout.schema(model.coordinates), layout.header, by_name).findings:
            own = [each.file() for each in named]
            widths = [_width_mismatch(*own)] if own[0].width != own[1].width and not by_name else []
            role = f"The columns of {model.source.name} stand for the schema here."
            raise DriftError(*widths, *(replace(each, advice=(role, *each.advice)) for each in findings))
    return named[0].file(model.coordinates), named[1].file(model.coordinates)


def _width_mismatch(queries: VectorFile, keys: VectorFile) -> Finding:
    message = (
        f"the keys have {counted(keys.width, 'coordinate')}, but the queries in {queries.name} have {queries.width:,}"
    )
    advice = "Make both with the same model."
    if queries.names or keys.names:
        advice += " If a column is no coordinate, name it with --id or --ignore."
    return Finding("width-mismatch", keys.name, None, (), message, (advice,))
