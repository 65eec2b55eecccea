"""Where rows come from, what kind of file it is, and what to say when it cannot be read."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.names import Names
from dotscore_cli.schema.notation import Mark
from dotscore_cli.schema.wording import files_only


class InputFormat(NamedTuple):
    """Its functions are named, and imported only when they are needed."""

    endings: tuple[str, ...]
    reader: str
    header: str | None = None  # a way to read the header alone, without NumPy
    is_sheet: bool = False  # a grid of cells, whose header is just one of its rows, or is absent
    separator: str = ""  # what its name promises


CSV = InputFormat(("csv",), "csv.reader:open_csv", "csv.header:read_header", is_sheet=True)
JSONL = InputFormat(("jsonl", "ndjson"), "jsonl.reader:open_jsonl")
PARQUET = InputFormat(("parquet", "pq"), "parquet:open_parquet")
ARROW = InputFormat(("arrow", "feather", "arrows", "ipc"), "arrow:open_arrow")
WORKBOOK = InputFormat(("xlsx", "xlsm", "xls", "ods"), "workbook:open_workbook", is_sheet=True)
UNNAMED = InputFormat(("csv",), "sniffing:open_either", "sniffing:read_header", is_sheet=True)
FORMATS = {
    ending: kind
    for kind in (CSV, CSV._replace(endings=("tsv", "tab"), separator="\t"), JSONL, PARQUET, ARROW, WORKBOOK)
    for ending in kind.endings
}
MODEL_ENDINGS = ("skops", "joblib", "pkl", "pickle", "rds", "onnx", "pmml", "xml")
CODE_ENDINGS = ("py", "sql", "toml", "r", "java", "scala", "kt", "go", "js", "ts", "c", "h", "cpp", "cs", "rs", "rb")
COMPRESSIONS = {"gz": "gzip", "zst": "zstd"}
MAX_RECORD = 16 << 20
PIECE = 4 << 20
# What Spark, Hadoop, Hive and Beam call the file that each task writes.
PART = re.compile(r"part[-.](?:[mr]-)?[0-9]|[0-9]+_[0-9]+(?:\.|$)|.*-[0-9]+-of-[0-9]+")
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about a file."""

    input_format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Mark | None = None
    no_header: bool = False
    by_name: bool = False
    piece_size: int | None = None  # in bytes
    may_be_empty: bool = False  # no rows give an empty result, and no finding
    id_optional: bool = False  # a frame that lacks the id gets row numbers
    fragment: bool = False  # these are some of the rows, so their numbers mean nothing and none is the last
    vectors: str | None = None  # the JSON key whose lists are wanted as numbers, and need not keep their digits
    among_others: bool = False  # so a column's type must not depend on its values
    sheet: str | None = None
    headings: tuple[str, ...] = ()  # with no schema, the words by which the right sheet is known
    at: str | None = None
    named: tuple[str, ...] = ()  # with no contract, the partition columns and dotted paths that are wanted
    awaited: tuple[str, ...] | None = None  # to answer a pipe's rows as they come: the other columns that they need

    @property
    def at_path(self) -> tuple[str, ...]:
        return () if self.at is None else tuple(self.at.split("."))

    def names(self, column: str) -> bool:
        return bool(self.named and Names(self.named).find(column))


class Gauge:
    """How much of a file has been read."""

    file: IO[bytes] | None = None
    share: float | None = None  # from a reader that knows better than the place in the file

    def read(self, size: int) -> float:
        if self.share is None and self.file:
            with suppress(OSError, ValueError):  # a pipe, or a file that is done with
                return self.file.tell() / max(size, 1)
        return 1.0 if self.share is None else self.share


@dataclass(frozen=True)
class Source:
    path: str
    options: ReadOptions
    copy: str | None = None  # where a pipe's content has been put
    # JSON keys that only the dataset's other files show, and whether each stands beside the features.
    absent: tuple[tuple[str, bool], ...] = ()
    gauge: Gauge = field(default_factory=Gauge, compare=False)

    @property
    def name(self) -> str:
        return "<stdin>" if self.path == "-" else self.path

    @cached_property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(self._endings[-1]) or COMPRESSIONS.get(self.path.lower().rpartition(".")[2])

    @cached_property
    def format(self) -> InputFormat:
        endings = [ending for ending in self._endings if ending not in COMPRESSIONS]
        return FORMATS.get(endings[-1] if endings else "", UNNAMED)

    @cached_property
    def size(self) -> int:
        """0 for a pipe."""
        return 0 if self.path == "-" and not self.copy else os.stat(self.copy or self.path).st_size  # noqa: PTH116

    @property
    def is_part(self) -> bool:
        return bool(PART.match(os.path.basename(self.path)))  # noqa: PTH119

    @cached_property
    def path_cells(self) -> dict[str, str | None]:
        """The columns that folders such as `dt=2027-01-01` give every row, and `_file`."""
        cells: dict[str, str | None] = {}
        name = self.name.encode(errors="replace").decode()  # a file's name need not be UTF-8
        if "=" in name:
            from urllib.parse import unquote

            for folder in Path(os.path.normpath(name)).parts[:-1]:
                key, equals, value = folder.partition("=")
                if key and equals:
                    cells[unquote(key)] = None if value == NULL_PARTITION else unquote(value)
        return cells | {"_file": name}

    @property
    def wants_threads(self) -> bool:
        return True

    @property
    def is_live(self) -> bool:
        """Whether rows may be long in coming, and must not wait for later ones. Windows cannot poll a pipe."""
        if self.options.awaited is None or self.copy or self.compression or sys.platform == "win32":
            return False
        return not (Path("/dev/stdin").is_file() if self.path == "-" else self._is_file)

    @property
    def has_known_ending(self) -> bool:
        return not FORMATS.keys().isdisjoint(Path(self.path).name.lower().split(".")[1:])

    @cached_property
    def _is_file(self) -> bool:
        return self.path != "-" and os.path.isfile(self.path)  # noqa: PTH113

    @property
    def _endings(self) -> list[str]:
        return (self.options.input_format or os.path.basename(self.path)).lower().split(".")  # noqa: PTH119

    @property
    def identity(self) -> object:
        """Equal for two names of one file."""
        return self.path if self.path == "-" else ((status := Path(self.path).stat()).st_dev, status.st_ino)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """With no buffer, whose loop over a quiet pipe would sit on an interrupt until more data came."""
        piped = self.path == "-" and not self.copy
        if piped and sys.stdin is None:
            raise DotscoreError("standard input is closed. Name a file instead of -.")
        with open(
            sys.stdin.fileno() if piped else self.copy or self.path, "rb", buffering=0, closefd=not piped
        ) as file:
            self.gauge.file, self.gauge.share = file, None
            yield file

    @contextmanager
    def rereadable(self) -> Iterator["Source"]:
        """The source itself or, if it is a pipe, a temporary copy of it."""
        if self.copy or self._is_file:
            yield self
            return
        import shutil
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "input")
            with self.open() as pipe:
                try:
                    with copy.open("wb") as file:
                        shutil.copyfileobj(pipe, file)
                except OSError as error:
                    problem = f"cannot be copied to {tempfile.gettempdir()}, to be read twice: {error.strerror}"
                    raise DotscoreError(f"{self.name} {problem}. Name a file, or set TMPDIR.") from error
            yield replace(self, copy=str(copy))

    def undecodable(self, line: int | None) -> DotscoreError:
        where = self.name if line is None else f"{self.name}:{line}"
        advice = files_only("Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16.")
        return DotscoreError(f"{where}: this is not {self.options.encoding or 'UTF-8'} text. " + advice)

    def too_long(self, line: int) -> DotscoreError:
        limit = f"{MAX_RECORD >> 20} MiB, the limit for a record"
        return DotscoreError(
            f"{self.name}:{line}: this record is over {limit}. Drop the long cell, or split the record."
        )

    def bad_quote(self, line: int, problem: str) -> DriftError:
        message = f"a quote opens on this line and {problem}"
        advice = (
            'The rows after it cannot be told apart. Remove it, or quote the whole cell and double it: "say ""hi""".'
        )
        return DriftError(Finding("unclosed-quote", self.name, line, (), message, (advice,)))

    def truncated(self, line: int | None, detail: str) -> DriftError:
        message = f"the input is cut short or damaged ({detail})"
        return DriftError(Finding("truncated-input", self.name, line, (), message, ("Copy or export it again.",)))
