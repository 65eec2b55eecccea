"""Which sources a schema has."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.load.source import MODEL_ENDINGS

TABLE_ENDINGS = ("csv", "tsv", "tab", "jsonl", "parquet", "xlsx", "xlsm", "xls", "ods")  # of weights or points


class SourceSpec(NamedTuple):
    file: str
    part: str  # the name or the keys after the colon
    listed_at: tuple[str, int] | None = None  # the schema's file and line

    @classmethod
    def of(cls, text: str, folder: Path = Path(), listed_at: tuple[str, int] | None = None) -> "SourceSpec":
        """A colon may also be part of the path or of a key, so the file is the longest start that exists."""
        ends = [len(text), *(at for at in reversed(range(len(text))) if text[at] == ":")]
        end = next((end for end in ends if os.path.isfile(folder / text[:end])), ends[:2][-1])  # noqa: PTH113
        return cls(shortened(folder / text[:end]), text[end + 1 :], listed_at)

    @property
    def ending(self) -> str:
        return Path(self.file).suffix.lower().removeprefix(".")

    @property
    def is_model(self) -> bool:
        return self.ending in (*MODEL_ENDINGS, *TABLE_ENDINGS)

    def text(self) -> str:
        """Bytes that are not UTF-8 may stand in a comment. In a name, they make it match none."""
        return Path(self.file).read_text(encoding="utf-8-sig", errors="replace")


def specs_of(loaded: SchemaFile) -> Iterator[SourceSpec]:
    for index, text in enumerate(loaded.schema.sources):
        yield SourceSpec.of(text, Path(loaded.path).parent, (loaded.path, loaded.line_of("sources", index)))


def shortened(path: Path) -> str:
    """Without `schemas/../`, which an annotation would not find, unless a link makes that another file."""
    short = os.path.normpath(path)
    return short if os.path.realpath(short) == os.path.realpath(path) else str(path)
