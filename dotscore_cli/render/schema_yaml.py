"""Writes a schema as YAML that a person can read and edit, and that loads back the same."""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache

from msgspec import Struct, structs

from dotscore_cli.render.escape import printable
from dotscore_cli.schema.types import Schema

WIDTH = 120
FIRST_KEYS = (
    "dotscore",
    "name",
    "id",
    "ignore",
    "columns",
    "empty",
    "data",
    "sources",
    "classes",
    "features",
    "terms",
    "below",
    "upto",
)
ONE_A_LINE = ("features", "terms", "layers", "weights", "examples")
# Under these keys, text that spells a number is meant as one.
NUMBERS_AS_TEXT = ("fill", "special", "values")
DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
BARE = re.compile(r"[^\W\d][\w ./()<>=+*-]*(?<! )")
# Other YAML readers take these for booleans or null.
RESERVED = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
LONGEST_KEY = 250  # YAML allows a key 1,024 bytes, unless a question mark comes first


def schema_text(schema: Schema, notes: Sequence[str] = ()) -> str:
    """`notes` become the leading comments. A NaN, which stands for a weight not yet known, is written as null."""
    lines = [f"# {printable(note)}".rstrip() for note in notes]
    for key, value in entries_of(schema).items():
        lines += entry_lines(key, value, "", key in NUMBERS_AS_TEXT)
    return "".join(f"{line}\n" for line in lines)


def entries_of(part: Struct) -> dict[str, object]:
    """The keys that differ from their defaults."""
    values = ((key, getattr(part, name), default) for key, name, default in _keys(type(part)))
    return {key: value for key, value, default in values if value != default}


@cache
def _keys(kind: type[Struct]) -> list[tuple[str, str, object]]:
    """Each key in the order of writing, with its attribute and its default."""
    keys = {
        field.encode_name: (field.name, field.default_factory() if callable(field.default_factory) else field.default)
        for field in structs.fields(kind)
    }
    return [(key, *keys[key]) for key in dict.fromkeys((*FIRST_KEYS, *keys)) if key in keys]


def entry_lines(key: str, value: object, indent: str, numeric: bool) -> Iterator[str]:
    """One line where that fits, and otherwise a line for each part."""
    always_split = key in ONE_A_LINE and isinstance(value, tuple) and len(indent) <= 4
    line = "" if always_split else f"{indent}{key}: {flow(value, numeric)}"
    if line and (len(line) <= WIDTH or not _splits(value)):
        yield line
        return
    yield f"{indent}{key}:"
    if isinstance(value, tuple):
        for item in value:
            yield from item_lines(item, f"{indent}  ")
    elif isinstance(value, dict):
        for name, item in value.items():
            yield f"{indent}  {key_text(name, numeric)}: {flow(item, numeric)}"


def item_lines(item: object, indent: str) -> Iterator[str]:
    line = f"{indent}- {flow(item, False)}"
    entries = entries_of(item) if isinstance(item, Struct) and len(line) > WIDTH else {}
    if not any(map(_splits, entries.values())) and "weights" not in entries:
        yield line
        return
    lines = [
        line
        for key, value in entries.items()
        for line in entry_lines(key, value, f"{indent}  ", key in NUMBERS_AS_TEXT)
    ]
    yield f"{indent}- {lines[0].lstrip()}"
    yield from lines[1:]


def _splits(value: object) -> bool:
    """A list of numbers stays on one line, however long."""
    if isinstance(value, dict):
        return bool(value) and all(len(_text(key, False)) <= LONGEST_KEY for key in value)
    return isinstance(value, tuple) and bool(value) and isinstance(value[0], str | tuple | Struct)


def flow(value: object, numeric: bool) -> str:
    match value:
        case Struct():
            pairs = (f"{key}: {flow(item, key in NUMBERS_AS_TEXT)}" for key, item in entries_of(value).items())
            return f"{{{', '.join(pairs)}}}"
        case dict():
            return f"{{{', '.join(f'{key_text(key, numeric)}: {flow(item, numeric)}' for key, item in value.items())}}}"
        case tuple() | list():
            return f"[{', '.join(flow(item, numeric) for item in value)}]"
        case str():
            return _text(value, numeric)
        case float():
            return _number(value)
        case bool():
            return str(value).lower()
        case int() | Decimal():
            return str(value)
        case None:
            return "null"
    raise TypeError(f"a schema cannot hold {type(value).__name__}")


def _number(number: float) -> str:
    if math.isnan(number):
        return "null"
    digits = repr(float(number) + 0.0).removesuffix(".0")
    return digits if "." in digits else digits.replace("e", ".0e")  # PyYAML takes 1e-05 for text


def key_text(key: str, numeric: bool) -> str:
    text = _text(key, numeric)
    return text if len(text) <= LONGEST_KEY else f"? {text} "


def _text(text: str, numeric: bool) -> str:
    if (BARE.fullmatch(text) and text.lower() not in RESERVED) or (numeric and DECIMAL.fullmatch(text)):
        return text
    if text.isprintable():
        return "'{}'".format(text.replace("'", "''"))
    escaped = (
        char if char.isprintable() else char.encode("unicode_escape").decode()
        for char in text.replace("\\", "\\\\").replace('"', '\\"')
    )
    return f'"{"".join(escaped)}"'
