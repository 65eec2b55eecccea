"""What every kind of source comes down to: names in order, each at its line, and any numbers beside them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.wording import quoted, suggestion

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,9})?")
NAMES_ONLY = "keys()"
WEIGHT_KEYS = ("weight", "weights", "coef", "coef_", "coefs", "coefficient", "coefficients", "beta", "w")
BIAS_KEYS = ("bias", "intercept", "intercept_", "(intercept)", "const")
POSITION_KEYS = ("index", "position", "order")


class UnreadableError(Exception):
    """A source whose order cannot be known for sure."""

    def __init__(self, line: int | None, message: str, advice: str) -> None:
        super().__init__(message)
        self.line, self.advice = line, advice


@dataclass(frozen=True)
class Written:
    """A value in a config or in code. One that cannot be worked out holds the error, for whoever needs it."""

    content: "str | Decimal | tuple[Written, ...] | dict[str, Written] | UnreadableError | None"
    line: int

    def known(self) -> "Written":
        if isinstance(self.content, UnreadableError):
            raise self.content
        return self

    def first_of(self, keys: Sequence[str]) -> "Written | None":
        entries = self.content if isinstance(self.content, dict) else {}
        return next((value for key, value in entries.items() if key.lower() in keys), None)

    @property
    def number(self) -> Decimal | None:
        """Some programs put quotes around their numbers."""
        if isinstance(self.content, str) and NUMBER.fullmatch(self.content):
            return Decimal(self.content)
        return self.content if isinstance(self.content, Decimal) else None

    @cached_property
    def has_numbers(self) -> bool:
        if isinstance(self.content, tuple):
            return any(item.has_numbers for item in self.content)
        return self.number is not None


@dataclass(frozen=True)
class Listed:
    name: str
    line: int | None
    beside: Written | None = None


@dataclass(frozen=True)
class Mislabel:
    """A query gives one feature's values the name of another."""

    name: str
    holds: str
    line: int | None


@dataclass(frozen=True)
class Listing:
    line: int | None
    entries: tuple[Listed, ...]
    bias: Written | None = None
    mislabels: tuple[Mislabel, ...] = ()
    ordered: bool = True


@dataclass(frozen=True)
class Rival:
    """How a source would score a row, by which the effect of its mistake is measured."""

    opening: str  # of the sentence that gives the effect
    order: tuple[int, ...]  # for each of its inputs, the feature whose cells it gets
    schema: Schema


def listing_at(root: Written, path: str) -> Listing:
    """`path` is keys and list indices with dots between. A last `keys()` says that the numbers there are no weights."""
    parent, value, rest = None, root.known(), path
    while rest and rest != NAMES_ONLY:
        entries = (
            {str(n): v for n, v in enumerate(value.content)} if isinstance(value.content, tuple) else value.content
        )
        entries = entries if isinstance(entries, dict) else {}
        if not (fitting := [key for key in entries if f"{rest}.".startswith(f"{key}.")]):
            wanted = rest.partition(".")[0]
            advice = suggestion(wanted, list(entries)) if entries else "End the source's name at the list."
            raise UnreadableError(value.line, f"there is no key {quoted(wanted)} here", advice)
        key = max(fitting, key=len)  # a key may hold dots
        parent, value, rest = value, entries[key].known(), rest[len(key) + 1 :]
    found = _by_position(_entries(value))
    if rest:
        return Listing(value.line, tuple(replace(entry, beside=None) for entry in found))
    if parent and (weights := parent.first_of(WEIGHT_KEYS)) and weights is not value:
        found = _with_weights(found, weights)
    return Listing(value.line, tuple(found), parent and parent.first_of(BIAS_KEYS))


def _entries(value: Written) -> list[Listed]:
    if isinstance(value.content, dict):
        return [Listed(key, item.line, item) for key, item in value.content.items()]
    if not isinstance(value.content, tuple):
        raise UnreadableError(value.line, "this is no list or mapping", "Point to the one that holds the names.")
    return list(map(_entry, value.content))


def _entry(item: Written) -> Listed:
    match item.known().content:
        case str(name):
            return Listed(name, item.line)
        case Decimal() as number:
            return Listed(str(number), item.line)
        case {"name": named}:
            return replace(_entry(named), beside=item)
        case dict(pair) if len(pair) == 1:
            return _entries(item)[0]
        case (Written(str(name), line), beside):
            return Listed(name, line, beside)
    raise UnreadableError(item.line, "this entry is no name", "List names, or objects that each have a name.")


def _by_position(entries: list[Listed]) -> list[Listed]:
    """Where each name states its own position, as in {age: 0, debt: 1}, that is the order."""
    besides = [entry.beside for entry in entries if entry.beside]
    stated = [each.number for beside in besides if (each := beside.first_of(POSITION_KEYS))]
    bare = [beside.number for beside in besides]
    if len(bare) > 1 and set(map(str, bare)) == set(map(str, range(len(entries)))):
        stated, entries = bare, [replace(entry, beside=None) for entry in entries]
    positions = [number for number in stated if number is not None and number.is_finite()]
    if len(positions) != len(entries):
        return entries
    return [entries[index] for index in sorted(range(len(entries)), key=positions.__getitem__)]


def _with_weights(entries: Sequence[Listed], weights: Written) -> list[Listed]:
    """From a key beside the names. A list there has a number or a row for each name, or a row for each class."""
    if isinstance(by_name := weights.content, dict):
        return [replace(entry, beside=by_name.get(entry.name, Written(None, weights.line))) for entry in entries]
    if not isinstance(items := weights.content, tuple) or not weights.has_numbers:
        return list(entries)
    rows = [item.content for item in items if isinstance(item.content, tuple) and len(item.content) == len(entries)]
    if len(rows) == len(items) != len(entries):
        items = tuple(Written(column, column[0].line) for column in zip(*rows, strict=True))
    if len(items) != len(entries):
        advice = f"If they are not the schema's weights, end the source's name with .{NAMES_ONLY}."
        raise UnreadableError(weights.line, f"there are {len(items)} weights for {len(entries)} names", advice)
    return [replace(entry, beside=item) for entry, item in zip(entries, items, strict=True)]


def put(entries: dict[str, Written], key: str, value: Written) -> None:
    """Programs differ on which of two equal keys counts."""
    if key in entries:
        problem = f"the key {quoted(key)} is repeated from line {entries[key].line}"
        raise UnreadableError(value.line, problem, "Keep one.")
    entries[key] = value
