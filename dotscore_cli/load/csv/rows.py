"""Reads the rows of a CSV or TSV file."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Ints, Mask
from dotscore_cli.load.batch import Batch, Fault, Wanted, with_gaps
from dotscore_cli.load.buffers import arrow_of, as_text, mask_of
from dotscore_cli.load.csv.blanks import keeping_empty_rows, without_blanks
from dotscore_cli.load.csv.cells import Splitter
from dotscore_cli.load.csv.header import find_header, split_cells
from dotscore_cli.load.csv.repeats import RepeatedHeader
from dotscore_cli.load.source import Source
from dotscore_cli.load.text.batch import TextBatch
from dotscore_cli.load.text.records import Records, cut_records
from dotscore_cli.load.text.stream import TextStream, open_text
from dotscore_cli.schema.findings import Finding
from dotscore_cli.schema.notation import PLAIN, Notation, settled_by
from dotscore_cli.schema.types import Feature, Schema
from dotscore_cli.schema.wording import counted, quoted

SETTLING_SIZE = 1 << 20


@contextmanager
def open_csv(source: Source, schema: Schema | None) -> Iterator["CsvReader"]:
    with open_text(source) as stream:
        yield CsvReader(stream, source, schema)


class CsvReader:
    def __init__(self, stream: TextStream, source: Source, schema: Schema | None) -> None:
        self._stream, self._source = stream, source
        self._start = find_header(stream, source, schema)
        self.header = self._start.header
        # With no schema, any column may hold numbers.
        names = () if schema else filter(None, self.header.names)
        self._schema = schema or Schema(1, "", tuple(Feature(name, weight=0.0) for name in names))

    def pieces(self, wanted: Wanted) -> Iterator["CsvPiece"]:
        schema, separator, width = self._schema, self._start.separator, len(self.header.names)
        notation = self._notation()
        splitter = Splitter(separator, width, wanted, notation.mark, schema.empty)
        parser = Parser(splitter, width, wanted.spare, notation, RepeatedHeader(schema, self.header, separator))
        pieces = cut_records(self._stream, self._source, self._start.first_line, separator, width)
        if schema.id is None and all(feature.allows_empty for feature in schema.features):
            pieces = keeping_empty_rows(pieces, separator, width, wanted.most_rows)
        else:
            pieces = without_blanks(pieces, separator)
        for records in pieces:
            for part in records.split(wanted.most_rows):
                yield CsvPiece(part, parser)

    def _notation(self) -> Notation:
        """The decimal mark: as given, as a comma separator demands, or as the first telling number shows."""
        separator = self._start.separator
        if self._source.options.decimal or separator == ",":
            return Notation(self._source.options.decimal or ".")
        features = {position: f for f in self._schema.features for position in self.header.lookup.find(f.name)}
        in_order = sorted(features.items())
        head = self._stream.peek(SETTLING_SIZE + 1)
        lines = [line.decode(errors="replace") for line in head[:SETTLING_SIZE].splitlines(keepends=True)]
        with suppress(csv.Error):  # the record cutter will say what is wrong
            for cells in split_cells(lines if len(head) <= SETTLING_SIZE else lines[:-1], separator):
                if len(cells) == len(self.header.names) and re.search("[.,][0-9]", " ".join(cells)):
                    for position, feature in in_order:
                        if notation := _settles(cells[position], feature):
                            return notation
        return Notation(".", doubtful=True) if separator == ";" else PLAIN


def _settles(cell: str, feature: Feature) -> Notation | None:
    """A category is a number only where it spells a key otherwise, as 1,5 does 1.5."""
    notation = settled_by(cell)
    if notation is None or feature.categories is None:
        return notation
    return (
        notation if cell.strip() not in feature.categories and feature.category_index.matches(cell, notation) else None
    )


@dataclass
class Parser:
    splitter: Splitter
    width: int
    spare: Sequence[int]
    notation: Notation
    repeated_header: RepeatedHeader
    numbers_work: bool = True  # saves the attempt in a file whose number columns keep holding words

    def parse(self, records: Records) -> "CsvBatch":
        """Lets pyarrow convert the numbers where it can. Otherwise they stay text, for `numbers` to read."""
        if self.numbers_work and not (self.notation.doubtful and b"." in records.marks.block):
            with suppress(pa.ArrowInvalid):
                return self._batch(self.splitter.split(records, numbers=True), [], records)
            self.numbers_work = False
        return self.parse_as_text(records)

    def parse_as_text(self, records: Records) -> "CsvBatch":
        with suppress(pa.ArrowInvalid):
            return self._batch(self.splitter.split(records, numbers=False), [], records)
        widths = self.splitter.widths(records)
        whole = widths == self.width
        ragged = Fault(
            "row-length", None, np.flatnonzero(~whole), lambda rows: as_text(pa.array(widths[rows])), self._ragged
        )
        cells = self.splitter.split(records.where(whole), numbers=False)
        return self._batch(with_gaps(cells, whole), [ragged], records)

    def _batch(self, cells: pa.RecordBatch, faults: list[Fault], records: Records) -> "CsvBatch":
        for position in self.spare:
            column = cells.column(str(position))
            if len(rows := np.flatnonzero(mask_of(pc.not_equal(column, "")))):
                faults.append(Fault("row-length", None, rows, column.take, _beyond_header))
        return CsvBatch(cells, faults, records, self)

    def _ragged(self, width: str) -> tuple[str, str]:
        message = f"this row has {counted(int(width), 'cell')} instead of {self.width:,}"
        if int(width) < self.width:
            return message, "Give every column a cell, even an empty one."
        advice = "Put quotes around any cell that holds the separator, as a decimal comma or a thousands mark may."
        if int(width) == self.width + 1:
            advice += " If every row has one more, it may be the index that R's write.table adds."
        return message, advice


def _beyond_header(cell: str) -> tuple[str, str]:
    return (
        f"{quoted(cell)} stands in a column with no name, past the header's last",
        "Remove the cell, or name its column.",
    )


@dataclass(frozen=True)
class CsvPiece:
    records: Records
    parser: Parser

    def __len__(self) -> int:
        return len(self.records)

    def parse(self) -> Batch:
        return self.parser.parse(self.records)


class CsvBatch(TextBatch):
    def __init__(self, cells: pa.RecordBatch, faults: Sequence[Fault], source: Records, parser: Parser) -> None:
        super().__init__(cells, parser.notation, faults, source)
        self._parser = parser

    def text(self, position: int, rows: Ints) -> pa.Array:
        batch = self._as_typed if pa.types.is_floating(self.column(position).type) else self
        return as_text(batch.column(position).take(arrow_of(rows)))

    def stop(self, bad: Mask) -> tuple[int, Finding] | None:
        return self._parser.repeated_header.find(self.source, bad)

    @cached_property
    def _as_typed(self) -> Batch:
        return self._parser.parse_as_text(self.source)
