"""Spark names a CSV file's columns by position, after its schema or the first file. This holds each header to those."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple
from urllib.parse import unquote

from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.names import fold
from dotscore_cli.schema.wording import quoted

MOST_HEADERS = 100  # reading each takes a job
# How a plan's text shows a table of CSV files, and a stream of files in any format.
CSV_LEAF = re.compile(r"(?m)^\W*(?:Relation.*\] csv\b|(?:StreamingRelation )?FileSource\[)")


class CsvRead(NamedTuple):
    options: Mapping[str, str]  # by their names in lower case; none for a stream in another format
    names: Sequence[str] = ()
    files: Sequence[str] | None = None  # None for a stream


def require_own_names(df: Any) -> None:
    if "_jdf" in vars(df):
        plan = df._jdf.queryExecution().analyzed()
        text, reads = plan.toString(), list(_reads_in_java(plan))
    else:  # Spark Connect
        text = df._explain_string(extended=True).partition("== Analyzed")[2].partition("== Optimized")[0]
        reads = list(_reads_in_message(df.sparkSession, df._plan.plan(df.sparkSession.client)))
    if len(CSV_LEAF.findall(text)) > len(reads):
        raise DotscoreError(
            "Spark does not show how it reads the CSV files under this table or view, so their headers cannot be "
            "checked. Pass a DataFrame that comes from session.read.csv, or save the rows as Parquet first."
        )
    for read in reads:
        if _goes_by_position(read.options):
            _check_headers(df.sparkSession, read)


def _goes_by_position(options: Mapping[str, str]) -> bool:
    return options.get("header", "").lower() == "true" and options.get("enforceschema", "").lower() != "false"


def _is_csv(format_: str) -> bool:
    return "csv" in format_.lower().split(".")  # it may be a class's whole name


def _reads_in_java(plan: Any) -> Iterator[CsvRead]:
    def options_of(source: Any) -> dict[str, str]:
        pairs = source.options().toList()
        return {pair._1().lower(): pair._2() for pair in map(pairs.apply, range(pairs.size()))}

    leaves = plan.collectLeaves()
    for leaf in map(leaves.apply, range(leaves.size())):
        if leaf.nodeName() == "StreamingRelation":
            yield CsvRead(options_of(leaf.dataSource()) if _is_csv(leaf.dataSource().className()) else {})
        elif CSV_LEAF.match(leaf.toString()) and leaf.nodeName() == "LogicalRelation":
            table = leaf.relation()
            yield CsvRead(options_of(table), list(table.dataSchema().fieldNames()), list(table.inputFiles()))


def _reads_in_message(session: Any, message: Any) -> Iterator[CsvRead]:
    """In the plan that a client sends. It does not reach into tables and views, which the server holds."""
    if message.DESCRIPTOR.name == "Read":
        source = message.data_source
        options = {key.lower(): value for key, value in source.options.items() if _is_csv(source.format)}
        if _goes_by_position(options) and not message.is_streaming:
            table = session.read.load(list(source.paths) or None, "csv", source.schema or None, **options)
            yield CsvRead(options, table.columns, table.inputFiles())
        elif _is_csv(source.format) or (message.is_streaming and source.format):
            yield CsvRead(options)
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _reads_in_message(session, part)


def _check_headers(session: Any, read: CsvRead) -> None:
    if read.files is None or len(read.files) > MOST_HEADERS:
        files = "this stream's" if read.files is None else f"these {len(read.files):,}"
        raise DotscoreError(
            f"Spark reads {files} CSV files by position, whatever their headers say. "
            "Read them with enforceSchema=False, which checks each header."
        )
    passed = read.options.keys() - {"path", "paths", "basepath", "inferschema"}
    reader, first = session.read.options(**{key: read.options[key] for key in passed}), None
    for file in read.files:
        path = re.sub(r"[][{}*?\\]", r"\\\g<0>", unquote(file))  # Spark takes a path for a pattern
        if header := reader.csv(path).columns:
            check_header(file, header, read.names, first := first or header)


def check_header(file: str, header: Sequence[str], names: Sequence[str], first: Sequence[str]) -> None:
    """A Spark schema may rename a column, if it is the same one in every file and takes no other's name."""
    theirs, ours = set(map(fold, header)), set(map(fold, names))
    for name, (found, usual) in zip(names, zip_longest(header, first, fillvalue=""), strict=False):
        is_misplaced = fold(found) != fold(name) and (fold(found) in ours or fold(name) in theirs)
        if is_misplaced or fold(found) != fold(usual):
            problem = f"Spark reads the column {quoted(found)} as {quoted(name)}, since it goes by position"
            advice = "Give every file the same columns in order, or read this one apart, with no Spark schema."
            if not (found and usual):
                problem = (
                    f"only some of the files have the column {quoted(name)}, and Spark leaves it empty in the rest"
                )
            rule = "column-order" if is_misplaced else "column-missing"
            raise DriftError(Finding(rule, file, 1, tuple(filter(None, [name, found])), problem, (advice,)))
