"""`dotscore check`: holds files to their schemas, and gathers every finding.

NumPy and pyarrow are imported only on the way to reading rows, so that a check of CSV headers starts quickly.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from dotscore_cli.commands.check.sources.specs import SourceSpec, specs_of
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.profile_file import ProfileFile, find_profile
from dotscore_cli.load.readers import headers_of
from dotscore_cli.load.reading import Reading
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.schema.contract import Contract, contract_of
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import Finding, Report, Stabilities
from dotscore_cli.schema.header import Header, match_header
from dotscore_cli.schema.options import PATH_OR_OBJECT, PATHS, SWITCH, Option
from dotscore_cli.schema.wording import flag, listed

if TYPE_CHECKING:
    from dotscore_cli.commands.check.sources.job import Sources


@dataclass(frozen=True)
class Checking:
    header_only: Annotated[bool, Option(SWITCH, "Check headers and code, and no row, example or model.")] = False
    # A path. The Python API may put a ProfileFile here.
    profile: Annotated[
        Any, Option(PATH_OR_OBJECT, "Hold the values to this profile, not the one beside the schema.", "FILE")
    ] = None
    source: Annotated[
        tuple[str, ...], Option(PATHS, "Check the order here too, as in features.py:NAME. Repeatable.", "SPEC")
    ] = ()
    trust: Annotated[bool, Option(SWITCH, "Load a listed pickle or .rds file, which runs its code.")] = False

    def __post_init__(self) -> None:
        if self.header_only and (model := next((x for x in self.source if SourceSpec.of(x).is_model), None)):
            raise DotscoreError(f"{model} is a model, and " + flag("header_only", True) + " reads none. Keep one.")
        if self.header_only and self.profile is not None:
            raise DotscoreError(
                flag("profile") + " is for values, and " + flag("header_only", True) + " reads none. Keep one."
            )

    def task(self, loaded: SchemaFile, reading: Reading, datasets: Sequence[Dataset], unchecked: bool) -> "Task":
        healthy = None if self.header_only else find_profile(loaded.schema, loaded.path, self.profile)
        sources = None
        if specs := (*specs_of(loaded), *map(SourceSpec.of, self.source)):
            from dotscore_cli.commands.check.sources.job import Sources

            sources = Sources(loaded, tuple({(spec.file, spec.part): spec for spec in specs}.values()), self.trust)
        return Task(reading.adjusted(loaded), datasets, unchecked, healthy, sources)


class Task(NamedTuple):
    loaded: SchemaFile
    datasets: Sequence[Dataset]
    unchecked: bool  # no file was named, and the schema lists none
    profile: ProfileFile | None = None
    sources: "Sources | None" = None

    @property
    def specs(self) -> tuple[SourceSpec, ...]:
        return self.sources.specs if self.sources else ()

    @property
    def inputs(self) -> list[str]:
        profiles = [self.profile.path] if self.profile else []
        files = (path for data in self.datasets for path in data.inputs)
        return [self.loaded.path, *files, *profiles, *(spec.file for spec in self.specs)]


def check(
    tasks: Sequence[Task], header_only: bool, progress: Callable[[int, float | None], None] | None = None
) -> Report:
    finders: dict[Finding, list[str]] = {}  # two schemas that share a file find the same broken quote in it
    rows: dict[str, int] = {}
    stabilities: list[Stabilities] = []
    unknown: Counter[str] = Counter()
    sources: list[str] = []
    for task in tasks:
        in_sources = task.sources.findings(header_only) if task.sources else {}
        sources += (read := [spec.file for spec in task.specs if not (header_only and spec.is_model)])
        if header_only:
            found, unordered = _check_headers(contract_of(task.loaded.schema), task.datasets)
            found += in_sources
        else:
            from dotscore_cli.commands.check.full_check import check_rows

            checked = check_rows(task.loaded, task.datasets, task.profile, progress, in_sources)
            found, unordered = checked.findings, checked.unordered
            rows |= checked.rows
            unknown += checked.unknown
            stabilities += checked.stabilities
        profiled = {each.file for each in stabilities if task.profile and each.profile == task.profile.path}
        for finding in dict.fromkeys((*found, *_unchecked(task, unordered, profiled, bool(read)))):
            finders.setdefault(finding, []).append(task.loaded.path)
    files = Counter(file for task in tasks for file in {file: None for data in task.datasets for file in data.files})
    findings = tuple(
        replace(finding, advice=(f"Checked against {listed(paths)}.", *finding.advice))
        if files[finding.file] > 1
        else finding
        for finding, paths in finders.items()
    )
    schemas = tuple(task.loaded.path for task in tasks)
    total, unread = None if header_only else sum(rows.values()), sum(len(task.specs) for task in tasks) - len(sources)
    return Report(findings, schemas, tuple(files), total, tuple(stabilities), unknown, tuple(sources), unread)


def unloaded(path: str, error: Exception) -> Finding:
    """Keeps a report from passing where one of its schemas was left out."""
    return Finding("schema-unchecked", path, None, (), "this schema was not checked", (str(error),))


def _check_headers(contract: Contract, datasets: Sequence[Dataset]) -> tuple[list[Finding], dict[str, Header]]:
    """The findings, and by file, the headers that show no order."""
    findings, unordered = list[Finding](), dict[str, Header]()
    for data in datasets:
        for header in headers_of(data, contract)[1]:
            if isinstance(header, Header):
                findings += match_header(contract, header, data.options.by_name).findings
                unordered.update({} if header.ordered else {header.file: header})
            else:
                findings += header
    return findings, unordered


def _unchecked(
    task: Task, unordered: Mapping[str, Header], profiled: Collection[str], sourced: bool
) -> Iterator[Finding]:
    """`profiled` are the datasets whose values were held to a profile, which shows their order without a header.

    A source shows the order in which code reads the columns, but not that of a file with no names.
    """

    def warning(file: str, message: str, advice: str) -> Finding:
        return Finding("order-unchecked", file, None, (), message, (advice,), severity="warning")

    if task.unchecked and not sourced:
        advice = "Name a data file, or list data or sources in the schema."
        yield warning(task.loaded.path, "no data was checked, and so no order was", advice)
    for data in task.datasets:
        files = [file for file in data.files if data.options.no_header or file in unordered]
        name = files[0] if len(files) == 1 else data.name
        if not files or data.name in profiled or name in profiled:
            continue
        if data.options.no_header:
            advice = "Add a header, or check its values against a profile."
            yield warning(name, "with no header, the order was not checked", advice)
        elif any(unordered[file].is_list for file in files):
            advice = "Log the features as an object, or check their values against a profile."
            yield warning(name, f"the list at {data.options.at} has no names, so its order was not checked", advice)
        elif not data.options.by_name and not sourced:
            advice = "Check a CSV or Parquet file too, or pass --by-name if order does not matter."
            yield warning(name, "JSON objects have no order, so none was checked", advice)
