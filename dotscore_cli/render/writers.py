"""Writers of flat records. Each encodes a batch on any thread, and writes what it has encoded in order."""

import codecs
import io
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import IO, Any, Protocol

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.load.bits import Bits
from dotscore_cli.load.buffers import Spans, arrow_of, content_of, holds_any, mask_of, offsets_of, to_strings
from dotscore_cli.render.files import Valve
from dotscore_cli.render.records import Block, Field, Flat

WIDEST_FLAT = 3
ROW_GROUP_SIZE, ROW_GROUP_LENGTH = 10 << 20, 1 << 17
# Linux caches a larger write in huge pages, which a virtual machine can take five times as long to supply.
WRITE_SIZE = 1 << 18
FORMULA = r"(?s)^(?:[=\t\r]|[-+@].*[^\pL\pM\pN _.-])"
# The backslash comes first, as the others bring in backslashes of their own.
ESCAPED = b'\\"' + bytes(range(0x20))


class Writer(Protocol):
    def encode(self, records: Flat) -> Any: ...

    def write(self, encoded: Any) -> None: ...


class TextWriter:
    """The header waits for the first rows, so a run that fails at once writes nothing."""

    def __init__(
        self, file: IO[bytes], header: Callable[[list[str]], bytes], rows: Callable[[Flat], pa.Buffer]
    ) -> None:
        self._file, self._header, self._rows = file, header, rows
        self._started = False

    def encode(self, records: Flat) -> tuple[list[str], pa.Buffer]:
        return records.names, self._rows(records)

    def write(self, encoded: tuple[list[str], pa.Buffer]) -> None:
        names, rows = encoded
        if not self._started:
            self._file.write(self._header(names))
            self._started = True
        for start in range(0, len(rows), WRITE_SIZE):
            self._file.write(rows[start : start + WRITE_SIZE])
        self._file.flush()


class ParquetWriter:
    """Each row group is encoded into memory on another thread, while the rows of the next are gathered."""

    def __init__(self, file: IO[bytes], pool: ThreadPoolExecutor) -> None:
        self._file, self._pool, self._memory = file, pool, io.BytesIO()
        self._writer: Any = None
        self._encoding: Future[None] | None = None
        self._waiting: list[pa.RecordBatch] = []
        self._size = self._rows = 0

    def encode(self, records: Flat) -> pa.RecordBatch:
        return records.batch()

    def write(self, encoded: pa.RecordBatch) -> None:
        self._waiting.append(encoded)
        self._size, self._rows = self._size + encoded.nbytes, self._rows + len(encoded)
        if self._size >= ROW_GROUP_SIZE or self._rows >= ROW_GROUP_LENGTH:
            self._hand_on()
            self._encoding = self._pool.submit(self._add_group, self._waiting)
            self._waiting, self._size, self._rows = [], 0, 0

    def finish(self) -> None:
        """Not after a failure, when a footer would make the part pass for the whole."""
        self._hand_on()
        if self._waiting:
            self._add_group(self._waiting)
        if self._writer:
            self._writer.close()
        self._hand_on()

    def _add_group(self, batches: list[pa.RecordBatch]) -> None:
        import pyarrow.parquet as pq

        table = pa.Table.from_batches(batches)
        # Scores seldom repeat, so a dictionary of them would only cost time.
        repeating = [field.name for field in table.schema if field.type == pa.string()]
        self._writer = self._writer or pq.ParquetWriter(Valve(self._memory), table.schema, use_dictionary=repeating)
        self._writer.write_table(table)

    def _hand_on(self) -> None:
        if self._encoding:
            self._encoding.result()
        size = self._memory.tell()
        self._memory.seek(0)
        for start in range(0, size, WRITE_SIZE):
            self._file.write(self._memory.read(min(WRITE_SIZE, size - start)))
        self._memory.seek(0)


@contextmanager
def open_writer(format_: str, file: IO[bytes], bom: bool) -> Iterator[Writer]:
    if format_ == "parquet":
        with ThreadPoolExecutor(1) as pool:
            yield (parquet := ParquetWriter(file, pool))
            parquet.finish()
    elif format_ == "jsonl":
        yield TextWriter(file, lambda _: b"", jsonl_rows)
    else:
        separator, mark = "\t" if format_ == "tsv" else ",", codecs.BOM_UTF8 if bom else b""
        yield TextWriter(
            file, lambda names: mark + csv_header(names, separator), lambda rows: csv_rows(rows, separator)
        )


def csv_header(names: list[str], separator: str) -> bytes:
    return f"{separator.join(_text(pa.array(names, pa.string()), separator).to_pylist())}\n".encode()


def _in_rows(texts: Sequence[pa.Array], chosen: Sequence[Ints]) -> pa.Array:
    """Row after row, the text that it takes from each of `texts`. One `take` needs half the time of joining them."""
    order = np.empty((len(chosen[0]), len(chosen)), np.int32)
    for place, start in enumerate(accumulate(map(len, texts[:-1]), initial=0)):
        np.add(chosen[place], start, out=order[:, place], dtype=np.int32)
    return pc.take(pa.concat_arrays(texts), arrow_of(order.ravel()), boundscheck=False)


def csv_rows(records: Flat, separator: str) -> pa.Buffer:
    texts, chosen, spare = zip(*(each for part in records.parts for each in _cells(part, separator)), strict=True)
    rows = _in_rows(texts, chosen)
    content, lasts = np.frombuffer(rows.buffers()[2], np.uint8), offsets_of(rows)[1:].reshape(-1, len(texts))
    for place in np.flatnonzero(spare[:-1]).tolist():
        content[lasts[:, place] - 1] = ord(separator)
    content[lasts[:, -1] - 1] = ord("\n")
    return content_of(rows)


def _cells(part: Field | Block, separator: str) -> Iterator[tuple[pa.Array, Ints, bool]]:
    """Some texts, which of them each row takes, and whether their last byte has yet to be made the separator."""
    if isinstance(part, Block):
        spans = _float_spans(part.numbers)
        content = spans.content
        if separator != ",":
            content = content ^ (content == ord(",")).view(np.uint8) * (ord(",") ^ ord(separator))
        yield Spans(content, spans.starts, spans.ends + 1).with_gaps(), np.arange(0, 2 * len(part.numbers), 2), True
    elif pa.types.is_dictionary(part.cells.type) and not part.cells.null_count:
        labels = column_text(part.cells.dictionary, partial(_text, separator=separator), null="")
        yield joined([labels, separator]), part.cells.indices.to_numpy(), False
    else:
        yield column_text(part.cells, partial(_text, separator=separator), null=""), np.arange(len(part.cells)), False
        yield pa.array([separator]), np.zeros(len(part.cells), np.intp), False


def _text(column: pa.Array, separator: str) -> pa.Array:
    cells = to_strings(column)
    if holds_any(cells, b"=\t\r+@") or (holds_any(cells, b"-") and pc.starts_with(cells, "-").true_count):
        cells = where(cells, FORMULA, lambda risky: joined(["'", risky]))
    if holds_any(cells, f'{separator}"\r\n '.encode()):
        cells = where(
            cells, rf'[{separator}"\r\n]|^ | $', lambda odd: joined(['"', pc.replace_substring(odd, '"', '""'), '"'])
        )
    return cells


def jsonl_rows(records: Flat) -> pa.Buffer:
    values = [each for part in records.parts for each in _values(part)]
    keys = (
        f"{',' if place else '{'}{json.dumps(name, ensure_ascii=False)}:" for place, name in enumerate(records.names)
    )
    first = np.zeros(len(values[0][1]), np.intp)
    parts = [each for key, value in zip(keys, values, strict=True) for each in ((pa.array([key]), first), value)]
    return content_of(_in_rows(*zip(*parts, (pa.array(["}\n"]), first), strict=True)))


def _values(part: Field | Block) -> Iterator[tuple[pa.Array, Ints]]:
    """For each column, some texts of JSON, and which of them each row takes."""
    if isinstance(part, Block):
        yield from ((_float_spans(column).with_gaps(), np.arange(0, 2 * len(column), 2)) for column in part.numbers.T)
    elif pa.types.is_dictionary(part.cells.type) and not part.cells.null_count:
        yield column_text(part.cells.dictionary, _strings, "null"), part.cells.indices.to_numpy()
    else:
        yield column_text(part.cells, _strings, "null"), np.arange(len(part.cells))


def _strings(column: pa.Array) -> pa.Array:
    cells = to_strings(column)
    if holds_any(cells, ESCAPED):
        for character in ESCAPED:
            if holds_any(cells, bytes([character])):
                cells = pc.replace_substring(cells, chr(character), json.dumps(chr(character))[1:-1])
    return joined(['"', cells, '"'])


def _float_spans(numbers: Floats) -> Spans:
    """Each finite number, or each row of a matrix with commas between, as text that reads back to the same bits."""
    # orjson writes [1.0,2.0] or [[1.0,2.0],[3.0,4.0]]. The first is quicker, and the second has fewer cuts to find.
    width = numbers.size // max(1, len(numbers))
    nested = width > WIDEST_FLAT
    dumped = orjson.dumps(
        np.ascontiguousarray(numbers) if nested else numbers.ravel(), option=orjson.OPT_SERIALIZE_NUMPY
    )
    content = np.frombuffer(dumped, np.uint8)
    if nested:
        ends = Bits.where(content, ord("]")).positions()[:-1]
        return Spans(content, np.append(2, ends[:-1] + 3), ends)
    ends = np.append(Bits.where(content, ord(",")).positions()[width - 1 :: width or 1], len(content) - 1)[
        : len(numbers)
    ]
    return Spans(content, np.append(0, ends)[:-1] + 1, ends)


def column_text(column: pa.Array, of_others: Callable[[pa.Array], pa.Array], null: str) -> pa.Array:
    """Numbers as they are, a null as `null`, and any other cell as `of_others` writes it."""
    if pa.types.is_dictionary(column.type):
        text = column_text(column.dictionary, of_others, null).take(column.indices)
    elif pa.types.is_floating(column.type):
        numbers = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
        text = _float_spans(numbers).texts()
        if not (finite := np.isfinite(numbers)).all():  # orjson has written null for these
            others = column.filter(pa.array(~finite))
            text = pc.replace_with_mask(text, pa.array(~finite), of_others(others))
    elif pa.types.is_integer(column.type) or pa.types.is_decimal(column.type) or pa.types.is_boolean(column.type):
        text = column.cast(pa.string())
    else:
        text = of_others(column)
    return text.fill_null(null) if text.null_count else text


def where(cells: pa.Array, pattern: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`cells`, with `change` applied to those that match `pattern`."""
    matches = pa.array(mask_of(pc.match_substring_regex(cells, pattern)))
    return pc.replace_with_mask(cells, matches, change(cells.filter(matches))) if matches.true_count else cells


def joined(parts: Sequence[pa.Array | str]) -> pa.Array:
    """Each row's parts, end to end."""
    return pc.binary_join_element_wise(*(pa.scalar(part) if isinstance(part, str) else part for part in parts), "")
