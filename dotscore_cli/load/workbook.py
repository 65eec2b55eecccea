"""Reads a workbook's sheet. Its stored values are written as CSV, so that one set of rules holds for any grid."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from dotscore_cli.core.arrays import Ints
from dotscore_cli.load.batch import Batch, Deferred, Fault, Piece, Reader, Wanted
from dotscore_cli.load.buffers import content_of, mask_of
from dotscore_cli.load.csv.header import SEARCHED_LINES
from dotscore_cli.load.csv.reader import open_csv
from dotscore_cli.load.placed import PlacedBatch
from dotscore_cli.load.sheet_areas import Area, areas_in
from dotscore_cli.load.source import Source
from dotscore_cli.schema.categories import SPREADSHEET_ERROR
from dotscore_cli.schema.cell_messages import UNCALCULATED
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.names import Names, fold
from dotscore_cli.schema.wording import files_only, listed, quoted, suggestion

MAX_UNZIPPED = 1 << 30
CELLS_AT_ONCE = 100_000
LARGEST_WHOLE = 1e18
DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, SyntaxError, ValueError)


@contextmanager
def open_workbook(source: Source, contract: Contract | None) -> Iterator["SheetReader"]:
    if source.compression:
        raise DotscoreError(f"{source.name}: a workbook compresses itself. Decompress the file first.")
    with source.rereadable() as whole, whole.open() as file:
        try:
            areas = _unzipped(file, source) if file.read(2) == b"PK" else None
            file.seek(0)
            with CalamineWorkbook.from_filelike(file) as workbook:
                sheet = _chosen(workbook, source, contract, with_merges=areas is None)
        except PasswordError as error:
            raise DotscoreError(f"{source.name} has a password. Save a copy with none.") from error
        except BaseException as error:  # a panic in calamine is no Exception, and its class cannot be imported
            if not isinstance(error, DAMAGE) and type(error).__name__ != "PanicException":
                raise
            advice = files_only("Save it again with just the table or, if it is none, pass --input-format.")
            raise DotscoreError(f"{source.name} cannot be read as a workbook ({error}). " + advice) from error
    if areas is None:
        areas = {sheet.name: [Area(top, True, left, *end) for (top, left), end in sheet.merged_cell_ranges]}
    text = SheetText(sheet, areas.get(sheet.name, []), source)
    options = replace(source.options, encoding=None, delimiter=text.separator, input_format="csv")
    with open_csv(SheetSource(source.path, options, text=text), contract) as reader:
        yield SheetReader(reader, text)


def _chosen(workbook: CalamineWorkbook, source: Source, contract: Contract | None, with_merges: bool) -> CalamineSheet:
    """The sheet whose header holds most of the contract's names. Two that hold as many leave it in doubt."""
    names = [each.name for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if (asked := source.options.sheet) is not None:
        if len(found := Names(names).find(asked)) != 1:
            raise DotscoreError(f"--sheet: {source.name} has no sheet {quoted(asked)}. {suggestion(asked, names)}")
        names = [names[found[0]]]
    wanted = set(map(fold, contract.required if contract and not source.options.no_header else ()))
    wanted.update(source.options.headings)
    best, most, rivals = None, -2, list[str]()
    for sheet in (workbook.get_sheet_by_name(name, load_merged_cells=with_merges) for name in names):
        rows = sheet.to_python(nrows=SEARCHED_LINES)
        held = max((len(wanted.intersection(fold(_text(cell)) for cell in row)) for row in rows), default=-1)
        if held > most:
            best, most, rivals = sheet, held, []
        rivals += [quoted(sheet.name)] if held == most else []
    if best is None:
        raise DotscoreError(f"{source.name} has no sheet of cells. Name another file.")
    if len(rivals) > 1 and most >= bool(wanted and contract):
        problem = f"{source.name}: the rows could be in the sheet {listed(rivals, 'or')}. "
        apart = " With --data, give the table a file of its own." * bool(source.options.headings)
        raise DotscoreError(problem + files_only(f"Name one, as in --sheet {rivals[0]}.{apart}"))
    return best


def _unzipped(file: IO[bytes], source: Source) -> dict[str, list[Area]]:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED:
            limit = f"{MAX_UNZIPPED >> 30} GiB, the limit for a workbook"
            raise DotscoreError(f"{source.name} unzips to over {limit}. Save the sheet as CSV UTF-8.")
        return areas_in(archive)


class SheetText(io.RawIOBase):
    """A sheet as CSV, made as it is read."""

    def __init__(self, sheet: CalamineSheet, areas: Sequence[Area], source: Source) -> None:
        self._sheet, self._areas, self._gauge = sheet, areas, source.gauge
        self._mark = source.options.decimal or "."
        self.separator = "," if self._mark == "." else ";"
        self._blocks, self._held = self._written(), io.BytesIO()
        self._last_lines = [np.zeros(0, dtype=np.int64)]  # of each row, since a cell may hold line breaks

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if not (content := self._held.read(size)):
            self._held = io.BytesIO(next(self._blocks, b""))
        return content or self._held.read(size)

    def rows_of(self, lines: Ints) -> Ints:
        """The sheet's own numbers for the rows on these lines."""
        return np.concatenate(self._last_lines).searchsorted(lines) + 1

    def _written(self) -> Iterator[bytes]:
        if self._sheet.start is None or self._sheet.end is None:
            return
        (_, left), (bottom, _), width = self._sheet.start, self._sheet.end, self._sheet.width
        last = max([bottom, *(area.bottom for area in self._areas if not area.is_merged)])
        stored = self._sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        rows = _filled(chain(stored, ([None] * width for _ in range(bottom, last))), self._areas, left)
        done = line = 0
        while block := list(islice(rows, 1 + CELLS_AT_ONCE // width)):
            gaps, blank = (None,) * len(block), pa.repeat("", len(block))  # a stray cell makes thousands of these
            columns = (blank if cells == gaps else self._column(cells) for cells in zip(*block, strict=True))
            records = pc.binary_join_element_wise(pc.binary_join_element_wise(*columns, self.separator), "", "\n")
            self._last_lines.append(line + np.cumsum(pc.count_substring_regex(records, r"\r\n|\r|\n").to_numpy()))
            done, line = done + len(block), self._last_lines[-1][-1]
            self._gauge.share = done / (last + 1)
            yield content_of(records).to_pybytes()

    def _column(self, cells: Sequence[Any]) -> pa.Array:
        kinds = set(map(type, cells)) - {type(None)}
        if kinds <= {float}:
            numbers = pa.array(cells, pa.float64())
            texts = numbers.cast(pa.string())
            # Arrow would give a long id an exponent.
            if (
                long := pc.and_(pc.greater_equal(pc.abs(numbers), 1e10), pc.equal(pc.floor(numbers), numbers))
            ).true_count:
                texts = pc.if_else(long, pa.array(map(_text, cells)), texts)
            return (texts if self._mark == "." else pc.replace_substring(texts, ".", self._mark)).fill_null("")
        texts = pa.array(cells if kinds == {str} else [_text(cell, self._mark) for cell in cells], pa.string())
        enclosed = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        return pc.if_else(pc.match_substring_regex(texts, f'["\r\n{self.separator}]|^ | $'), enclosed, texts).fill_null(
            ""
        )


def _filled(rows: Iterator[list[Any]], areas: Sequence[Area], left: int) -> Iterator[list[Any]]:
    """A merged cell's value stands in each of its rows. Text that runs across columns is a title or a remark."""
    waiting, reached = sorted(areas, reverse=True), list[tuple[int, range, object]]()
    for number, row in enumerate(rows):
        while waiting and waiting[-1].top <= number:
            area = waiting.pop()
            if columns := range(max(area.left - left, 0), min(area.right - left + 1, len(row))):
                if not area.is_merged:
                    row[columns[0]] = UNCALCULATED
                is_title = area.is_merged and isinstance(row[columns[0]], str)
                reached.append((area.bottom, columns[:1] if is_title else columns, row[columns[0]]))
        if reached := [each for each in reached if each[0] >= number]:
            has_own = row.count(None) < len(row)  # or else it only makes the row above taller
            for _, columns, value in reached:
                if has_own or value is UNCALCULATED:
                    row[columns.start : columns.stop] = [value] * len(columns)
        yield row


def _text(cell: object, mark: str = ".") -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < LARGEST_WHOLE else repr(cell).replace(".", mark)
    if isinstance(cell, CellError):
        return cell.value if SPREADSHEET_ERROR.fullmatch(cell.value) else "#ERROR!"
    return "" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


@dataclass(frozen=True)
class SheetSource(Source):
    text: SheetText = field(kw_only=True)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        yield cast(IO[bytes], self.text)


class SheetReader:
    """A line is a row of the sheet."""

    def __init__(self, reader: Reader, text: SheetText) -> None:
        self._reader, self._text, line = reader, text, reader.header.line
        self.header = replace(reader.header, line=line and int(text.rows_of(np.array([line]))[0]))

    def pieces(self, wanted: Wanted) -> Iterator[Piece]:
        for piece in self._reader.pieces(wanted):
            yield Deferred(len(piece), partial(self._batch, piece, wanted.id))

    def _batch(self, piece: Piece, id_position: int | None) -> Batch:
        batch = PlacedBatch(piece.parse(), {}, self._text.rows_of)
        if id_position is not None:  # no rule for cells would look at it
            name, ids = self.header.names[id_position], batch.kept(id_position)
            if len(rows := np.flatnonzero(mask_of(pc.match_substring_regex(ids, r"^#([A-Z/0_]+[!?]|N/A)$")))):
                batch.faults = [*batch.faults, Fault("empty-cell", name, rows, ids.take, partial(_no_id, name))]
        return batch


def _no_id(name: str, cell: str) -> tuple[str, str]:
    return f"{name} is {quoted(cell)}, a spreadsheet error", "Mend the formula, or remove the row."
