"""Opens the reader for a source's format, and adds the columns that the source's path gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.source import Source
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.header import Header
from dotscore_cli.schema.names import fold

if TYPE_CHECKING:
    from dotscore_cli.load.batch import Reader

FILES_AT_ONCE = 20
MOST_SHARED = 5000  # keys, as there is no end to them where an object's keys are ids
_resolved = cache(resolve_name)


@contextmanager
def open_reader(source: Source, contract: Contract | None) -> Iterator["Reader"]:
    """With no contract, the file's own shape says where its header is."""
    from dotscore_cli.load.placed import placed

    with _call(source.format.reader, source, contract) as reader:
        yield placed(reader, _with_path(reader.header, source, contract), source)


def header_of(source: Source, contract: Contract | None) -> Header:
    if source.format.header:
        return _with_path(_call(source.format.header, source, contract), source, contract)
    with _call(source.format.reader, source, contract) as reader:
        return _with_path(reader.header, source, contract)


def headers_of(
    data: Dataset, contract: Contract | None, each: Callable[..., Iterable[Any]] = map
) -> tuple[Dataset, list[Header | Sequence[Finding]]]:
    """Each file's header, or why it has none, and the dataset in which to read them. `each` may map on threads."""
    latest: dict[object, Header] = {}  # so that thousands of files share one list of names

    def read(source: Source) -> Header | Sequence[Finding]:
        try:
            header = header_of(source, contract)
        except DriftError as error:
            return error.findings
        if (like := latest.get(header.names)) and (like.types, like.paths) == (header.types, header.paths):
            header = replace(header, names=like.names, types=like.types, paths=like.paths)
        latest[header.names] = header
        return header

    groups = (data.sources[start : start + FILES_AT_ONCE] for start in range(0, len(data.sources), FILES_AT_ONCE))
    headers = list(chain.from_iterable(each(lambda group: list(map(read, group)), groups)))
    # A JSON writer may leave out its nulls, and a key is then missing from any file in which it has no value.
    keyed = {index: each for index, each in enumerate(headers) if isinstance(each, Header) and not each.ordered}
    sources = list(data.sources)
    for index, keys in _absent_keys(keyed, sources, contract or Contract(())):
        sources[index] = replace(sources[index], absent=keys)
        headers[index] = header_of(sources[index], contract)
    return replace(data, sources=tuple(sources)), headers


def _absent_keys(
    headers: dict[int, Header], sources: Sequence[Source], contract: Contract
) -> Iterator[tuple[int, tuple[tuple[str, bool], ...]]]:
    """The keys that a file lacks and others have. Only a job's part may lack a feature, and only an optional one."""
    needed = set(map(fold, contract.required))
    optional = {fold(column.name) for column in contract.columns if column.allows_empty}
    inner, outer = dict[str, bool](), dict[str, bool]()
    for index, header in {header.names: (index, header) for index, header in headers.items()}.values():
        any_will_do = sources[index].options.by_name or not contract.columns
        ignored = {position for entry in contract.ignore for position in header.lookup.glob(entry)}
        own = enumerate(header.names[: header.own])
        inner |= {name: True for place, name in own if any_will_do or place in ignored or fold(name) in needed}
        outer |= {name: False for name in header.names[header.own :] if name not in sources[index].path_cells}
    keys = list(islice((inner | {name: False for name in outer if name not in inner}).items(), MOST_SHARED))
    for index, header in headers.items():
        refused = needed - optional if sources[index].is_part else needed
        if absent := [key for key in keys if not header.lookup.find(key[0]) and fold(key[0]) not in refused]:
            yield index, tuple(absent)


def _call(function: str, source: Source, contract: Contract | None) -> Any:
    """The file itself is not searched for the columns that its path gives."""
    if source.options.no_header and not source.format.is_sheet:
        raise DotscoreError(f"--no-header is for CSV and TSV, and {source.name} names its own columns. Leave it out.")
    stored = contract and contract.without(source.path_cells)
    return _resolved(f"{__package__}.{function}")(source, stored)


def _with_path(header: Header, source: Source, contract: Contract | None) -> Header:
    if source.options.at is not None and source.format.is_sheet and header.ordered:
        raise DotscoreError(f"--at is for nested JSON Lines and Parquet, and {source.name} is flat. Leave it out.")
    return header.with_extra(name for name in source.path_cells if contract or source.options.names(name))
