"""Options, declared once for the command line and the Python API.

A command's options are the fields of a frozen dataclass, each annotated with an `Option`. The command line makes a flag
of each and the API a keyword, and the dataclass itself refuses those that clash.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple

from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import RULES
from dotscore_cli.schema.wording import listed, quoted, suggestion


class Needs(Exception):
    """What a keyword should have held."""


class OptionKind(NamedTuple):
    """How each front end's form of a value becomes the field's."""

    typed: Any  # the type that the command line's parser makes of it
    read: Callable[[Any], object]  # from a Python caller's value; raises Needs
    parse: Callable[[Any, str], object] = lambda value, _: value  # from the parser's value and the flag
    least: int | None = None
    most: int | None = None


class Option(NamedTuple):
    kind: OptionKind
    help: str
    metavar: str | None = None
    name: str | None = None  # of the flag and the keyword, where it is not the field's
    only: str | None = None  # the one command that has it, among those that share its dataclass
    reach: Literal["shell", "python", "spark"] = "spark"  # each has all that the next has


def option_in(annotation: object) -> Option | None:
    return next((each for each in getattr(annotation, "__metadata__", ()) if isinstance(each, Option)), None)


def _needing(need: str, fits: Callable[[Any], bool], convert: Callable[[Any], object]) -> Callable[[Any], Any]:
    def read(value: object) -> object:
        if not fits(value):
            raise Needs(need)
        return convert(value)

    return read


def _is_name(value: object) -> bool:
    """pandas lets a number label a column, and a class or an id is often one."""
    return isinstance(value, str | Integral)


def _is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _several(read: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    """One on its own is a list of one, and never a list of its letters."""
    return lambda value: tuple(map(read, value if _is_several(value) else [value]))


def count(least: int, most: int | None = None) -> OptionKind:
    def fits(value: object) -> bool:
        return isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= (most or math.inf)

    need = f"a whole number from {least}" + (f" to {most}" if most else "")
    return OptionKind(int, _needing(need, fits, int), least=least, most=most)


def _is_up_to(most: float, value: Any) -> bool:
    return (
        isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value) and 0 <= float(value) <= most
    )


def number(example: float, most: float = math.inf) -> OptionKind:
    need = "a number from 0" + (f" to {most}" if most < math.inf else "")

    def parse(value: float, flag: str) -> float:
        if not _is_up_to(most, value):
            raise DotscoreError(f"{flag} takes {need}, as in {flag} {example}.")
        return value

    return OptionKind(float, _needing(need, partial(_is_up_to, most), float), parse)


def one_of(*choices: str) -> OptionKind:
    need = listed([repr(choice) for choice in choices], "or")
    return OptionKind(Literal[choices], _needing(need, lambda value: isinstance(value, str) and value in choices, str))


def _require_text(text: str, flag: str) -> None:
    if re.search("[\ud800-\udfff]", text):  # how Python hands on bytes that it cannot decode
        raise DotscoreError(f"{flag}: {quoted(text)} is not UTF-8 text. Type it in a UTF-8 locale.")


def cells(noun: str) -> OptionKind:
    """Names, each with a value as a file would hold it."""

    def text(cell: object) -> str:
        if isinstance(cell, Real) and not isinstance(cell, Integral):
            cell = float(cell)  # a narrow float widens exactly, as it does in a column of its own
        return cell.decode() if isinstance(cell, bytes) else "" if cell is None else str(cell)

    def parse(texts: list[str], flag: str) -> tuple[tuple[str, str], ...]:
        for each in texts:
            if "=" not in each:
                raise DotscoreError(f"{flag} takes {noun}=VALUE, and {quoted(each)} has no =.")
            _require_text(each, flag)
        return tuple((name.strip(), value) for name, _, value in (each.partition("=") for each in texts))

    read = _needing(
        "a dict of columns, each with one value",
        lambda value: isinstance(value, Mapping) and not any(map(_is_several, value.values())),
        lambda value: tuple((_name(name), text(cell)) for name, cell in value.items()),
    )
    return OptionKind(list[str], read, parse)


Span = tuple[int, int]  # a first row and a last


class RowName(NamedTuple):
    """What a text may say of a row. Bare digits may be either."""

    number: int | None
    id: str | None


def _row_name(text: str, flag: str = "the id") -> RowName:
    _require_text(text, flag)
    if match := re.fullmatch(r"(row:)?\s*0*([1-9][0-9]{0,17})", text.strip()):
        return RowName(int(match[2]), None if match[1] else text.strip())
    return RowName(None, text.removeprefix("id:"))


def _read_spans(value: object) -> tuple[Span | RowName, ...]:
    """Runs of neighbouring rows, since each span costs a pass over the batch."""
    if not (given := _several(lambda row: _row_name(row) if isinstance(row, str) else count(1).read(row))(value)):
        raise Needs("at least one row")
    rows = {row for row in given if isinstance(row, int)}
    firsts, lasts = (sorted(row for row in rows if row + step not in rows) for step in (-1, 1))
    return (*zip(firsts, lasts, strict=True), *(row for row in given if isinstance(row, RowName)))


def _parse_spans(texts: list[str], flag: str) -> tuple[Span | RowName, ...]:
    """Plain numbers are rows here, so that reading can stop at the last of them."""
    spans: list[Span | RowName] = []
    for whole in texts:
        if re.search(r"[^0-9,\s-]|^0[0-9]+$", whole):
            spans.append(_row_name(whole, flag))
            continue
        for text in whole.split(","):
            match = re.fullmatch(r"\s*([0-9]{1,18})\s*(?:-\s*([0-9]{1,18})\s*)?", text)
            if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
                advice = f"Rows count from 1, and ranges rise, as in {flag} 3,7-9. For an id, write {flag} id:{whole}."
                raise DotscoreError(f"{flag} cannot read {quoted(text)}. {advice}")
            spans.append((int(match[1]), int(match[2] or match[1])))
    return tuple(spans)


def _parse_percent(text: str, flag: str) -> float:
    digits = text.strip().removesuffix("%")
    if not digits.replace(".", "", 1).isdecimal() or float(digits) > 100:
        raise DotscoreError(f"{flag} takes a percentage from 0 to 100, as in {flag} 0.5.")
    return float(digits)


def _parse_rules(rules: list[str], flag: str) -> tuple[str, ...]:
    for rule in rules:
        if rule not in RULES:
            raise DotscoreError(f"{flag}: there is no rule {quoted(rule)}. {suggestion(rule, list(RULES))}")
    return tuple(rules)


_name = _needing("a name", _is_name, str)
_rule = _needing("the ids of rules, such as 'column-order'", lambda rule: isinstance(rule, str) and rule in RULES, str)

# NumPy's booleans are known by name, as this layer may not import them.
SWITCH = OptionKind(bool, _needing("True or False", lambda value: type(value).__name__ in ("bool", "bool_"), bool))
NAME = OptionKind(str, _name)
NAMES = OptionKind(list[str], _several(_name), lambda names, _: tuple(names))
NAMES_WITH_COMMAS = OptionKind(str, _several(_name), lambda text, _: tuple(text.split(",")))
RULE_IDS = OptionKind(list[str], _several(_rule), _parse_rules)
ROW = OptionKind(str, _needing("a row's number or id", _is_name, lambda name: _row_name(str(name))), _row_name)
SPANS = OptionKind(list[str], _read_spans, _parse_spans)
PERCENT = OptionKind(str, _needing("a percentage from 0 to 100", partial(_is_up_to, 100), float), _parse_percent)
PATH = OptionKind(str, _needing("a file's path", lambda value: isinstance(value, str | os.PathLike), os.fspath))
PATHS = NAMES._replace(read=_several(PATH.read))
PATH_OR_OBJECT = OptionKind(str, lambda value: value)
PATHS_OR_FRAME = OptionKind(list[str], lambda value: value)
PATH_OR_FUNCTION = OptionKind(
    str, _needing("a function to give the table of bad rows to, such as a list's append", callable, lambda value: value)
)

# Those that several commands have, each among others of its own.
Keep = Annotated[tuple[str, ...], Option(NAMES, "Copy this column or glob to the output. Repeatable.", "COLUMN")]
Allowed = Annotated[tuple[str, ...], Option(RULE_IDS, "Make this rule a warning. Repeatable.", "RULE")]


@dataclass(frozen=True)
class Judging:
    strict: Annotated[bool, Option(SWITCH, "Fail on warnings too, apart from those of --allow.")] = False
    allow: Allowed = ()
