"""`dotscore check`: holds files to their schemas, and gathers every finding.

NumPy and pyarrow are imported only on the way to reading rows, so that a check of CSV headers starts quickly.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from dotscore_cli.load.csv_header import find_header
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.load.source import Source, open_text
from dotscore_cli.schema.findings import DriftError, Finding, Report
from dotscore_cli.schema.header import Header, match_header
from dotscore_cli.schema.types import Schema


@dataclass(frozen=True)
class Task:
    loaded: SchemaFile
    sources: Sequence[Source]
    unchecked: bool


def check(tasks: Sequence[Task], header_only: bool, progress: Callable[[int], None] | None = None) -> Report:
    findings: list[Finding] = []
    rows = 0
    for task in tasks:
        if header_only:
            findings += (found for source in task.sources for found in _check_header(task.loaded.schema, source))
        else:
            from dotscore_cli.jobs.check_rows import check_rows

            found, count = check_rows(task.loaded, task.sources, progress)
            findings += found
            rows += count
        findings += _unchecked(task)
    files = dict.fromkeys(source.name for task in tasks for source in task.sources)
    schemas = tuple(task.loaded.path for task in tasks)
    # Two schemas that share a file find the same broken quote in it.
    return Report(tuple(dict.fromkeys(findings)), schemas, tuple(files), None if header_only else rows)


def _check_header(schema: Schema, source: Source) -> Sequence[Finding]:
    try:
        return match_header(schema, _header(schema, source), source.options.by_name).findings
    except DriftError as error:
        return error.findings


def _header(schema: Schema, source: Source) -> Header:
    if source.is_delimited:
        with open_text(source) as stream:
            return find_header(stream, source, schema).header
    from dotscore_cli.load.readers import open_reader

    with open_reader(source, schema) as reader:
        return reader.header


def _unchecked(task: Task) -> Iterator[Finding]:
    def warning(file: str, message: str, advice: str) -> Finding:
        return Finding("order-unchecked", file, None, (), message, (advice,), severity="warning")

    if task.unchecked:
        advice = "Name a data file, or list one under the schema's data."
        yield warning(task.loaded.path, "no data was checked, and so no order was", advice)
    for source in task.sources:
        if source.options.no_header:
            yield warning(source.name, "with no header, the order was not checked", "Add a header.")
        elif source.format == "jsonl" and not source.options.by_name:
            advice = "Check a CSV or Parquet file too, or pass --by-name if order does not matter."
            yield warning(source.name, "JSON objects have no order, so none was checked", advice)
