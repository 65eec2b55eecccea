"""Reads a table of weights or points whole, with or without a header."""

from dataclasses import replace

from dotscore_cli.convert.tables.points import HEADINGS
from dotscore_cli.convert.tables.table import ModelTable, TableRow
from dotscore_cli.load.readers import open_reader
from dotscore_cli.load.source import Source
from dotscore_cli.load.text_columns import cells_of, text_pieces
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError
from dotscore_cli.schema.notation import PLAIN

MOST_ROWS = 1_000_000
SIGNS = (*(word for words in HEADINGS for word in words), "term", "estimate", "coefficient", "weight")


def read_table(source: Source) -> ModelTable:
    """A table stands for a schema, so a fault in it is an error and not a finding."""
    with replace(source, options=replace(source.options, headings=SIGNS)).rereadable() as whole:
        try:
            return _read_either_way(whole)
        except DriftError as error:
            finding = error.findings[0]
            place = finding.file if finding.line is None else f"{finding.file}:{finding.line}"
            raise DotscoreError(f"{place}: {finding.message}. {' '.join(finding.advice)}") from error


def _read_either_way(source: Source) -> ModelTable:
    try:
        return _read(source)
    except DriftError as error:
        if error.findings[0].rule != "header-missing" or source.options.no_header:
            raise
    return _read(replace(source, options=replace(source.options, no_header=True)))


def _read(source: Source) -> ModelTable:
    rows: list[TableRow] = []
    notation = PLAIN
    with open_reader(source, None) as reader:
        names = reader.header.names
        for cells in (cells_of(reader.header, piece) for piece in text_pieces(reader)):
            if cells.fault:
                raise DriftError(cells.fault)
            notation, lines = cells.batch.notation, cells.batch.lines(cells.rows)
            columns = [cells.batch.text(position, cells.rows).to_pylist() for position in range(len(names))]
            for index, texts in enumerate(zip(*columns, strict=True)):
                rows.append(TableRow(None if lines is None else int(lines[index]), tuple(map(str.strip, texts))))
            if len(rows) > MOST_ROWS:
                raise DotscoreError(
                    f"{source.name} has over {MOST_ROWS:,} rows, the limit for a table. Is it the data?"
                )
    if not rows:
        raise DotscoreError(f"{source.name} has no rows below its header. Export it again.")
    return ModelTable(source.name, names, tuple(rows), notation)
