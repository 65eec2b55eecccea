"""Reads a column of any type as load/values.py does, and says which of its rules a cell breaks.

A number's cell is null where it is empty, and infinite where it is no number. A category's is its key, or in
DuckDB its position among the keys.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import chain

import numpy as np
import pyarrow as pa

from dotscore_cli.commands.export.dialects import LARGEST, SPACES
from dotscore_cli.commands.export.query import FALSE, Operand, Query, Sql
from dotscore_cli.load.values import AMBIGUOUS, CellReader
from dotscore_cli.schema.categories import FLAG_WORDS, PLACEHOLDER_MARKS, PLACEHOLDERS, senses
from dotscore_cli.schema.contract import ColumnSpec, Contract
from dotscore_cli.schema.findings import RuleId
from dotscore_cli.schema.names import fold, plainest
from dotscore_cli.schema.notation import BOOLEANS, PLAIN, SHORT_BOOLEANS

Check = tuple[Sql, RuleId]

# Characters that have no other Unicode form and join no neighbour, so that they fold one at a time: ASCII, and the
# letters of Latin, Vietnamese, Greek, Cyrillic, Hebrew, Arabic, Japanese, Chinese and Korean.
TAME = " -~À-ıĴ-ľŁ-ňŊ-žȘ-țẠ-ỹΆΈ-ΊΌΎ-ΡΣ-ώЀ-ѿҐґ\u05d0-\u05ea\u0621-\u064aぁ-ゖァ-ー一-鿕가-힣"
# What a cell may hold if it is a listed category in a disguise that SQL cannot see through: another Unicode form, a
# run of spaces, quotes, a spreadsheet's error, UTF-8 that was read as cp1252, or bytes.
DISGUISES = (f"[^{TAME}]", "  ", "^[#\"'=]", "^Err:", "[Â-ô][ŒœŠšŸŽž]", r"[\\]x")
OTHER_MARKS = ("[0-9],", ",[0-9]")
INFINITIES = (("inf", "infinity"), ("-inf", "-infinity"))  # as engines variously write them
EXACT_DIGITS = 15


@dataclass(frozen=True)
class Read:
    cell: Sql
    may_be_empty: bool
    checks: list[Check]
    keys: Sequence[Operand] = ()  # what a category's cell is, for each slot up to `unknown`


def read_cells(q: Query, contract: Contract, columns: list[Sql]) -> list[Read]:
    reader, reads = CellReader(contract), []
    for index, (column, raw) in enumerate(zip(contract.columns, columns, strict=True)):
        q.subject = column.name
        reads.append(_category(q, reader, index, raw) if column.categories else _number(q, contract, column, raw))
    return reads


def _number(q: Query, contract: Contract, column: ColumnSpec, raw: Sql) -> Read:
    stored, number = q("is stored", raw), q("stored number", raw)
    marks = (*contract.empties.numbers, *column.codes, *column.edges, column.low, column.high)
    if "is narrow" in q.engine.rules and (snaps := [(n, mark) for n, mark in _narrowed(marks).items() if n != mark]):
        number = q.case([(q("is narrow", raw), q.case(snaps, number, of=number))], number)
    text = q("trim", q("text", raw), SPACES)
    # Where a fence keeps the planner from dropping these steps for a column of numbers, a null makes them quick.
    text = q.step(q.case([(q("NOT a", stored), text)]) if q.engine.fence else text, "text")
    lower, empties = q("LOWER(a)", text), [*contract.empties.words, "-nan", "+nan"]
    branches: list[tuple[Sql, Operand]] = [(stored, number), (q("a IS NULL OR b IN (c)", text, lower, empties), None)]
    for letter, word in SHORT_BOOLEANS.items():
        branches.append((q("a = b OR c = d", lower, word, text, letter), BOOLEANS[word]))
    cell = q.case(branches, q("COALESCE(a, b)", _parsed(q, text), math.inf))
    for marker in contract.empties.numbers:
        cell = q("NULLIF(a, b)", cell, marker)
    # Where an empty cell is refused, a NaN can stay, and only the rows that fail pay for the test.
    cell = q.step(q("without nan", cell) if column.allows_empty else cell, "value")

    outside = q.either(
        q(symbol, cell, bound) for symbol, bound in (("<", column.min), (">", column.max)) if bound is not None
    )
    if column.whole:
        outside = q.either([outside, q("a <> b", cell, q("floor", cell))])
    if column.codes and outside != FALSE:
        outside = q("a AND b NOT IN (c)", outside, cell, column.codes)
    empty = FALSE if column.allows_empty else q("is absent", cell)
    return Read(
        cell,
        column.allows_empty,
        [(empty, "empty-cell"), (q("ABS(a) > b", cell, LARGEST), "bad-number"), (outside, "out-of-range")],
    )


def _parsed(q: Query, text: Sql) -> Sql:
    return q("parse", q.step(q("digits", text), "digits"))


@np.errstate(over="ignore")
def _narrowed(marks: tuple[float, ...]) -> dict[float, float]:
    """A float32 cell that equals a mark in its own precision is read as the first such mark."""
    return {float(np.float32(mark)): mark for mark in reversed(marks) if np.isfinite(np.float32(mark))}


def _category(q: Query, reader: CellReader, index: int, raw: Sql) -> Read:
    column, exact = reader.contract.columns[index], q("text", raw)
    names = [*column.keys, *(_unlike(word, column.keys) for word in ("(unknown)", "(doubtful)"))]
    # Most cells are keys as they stand, and need nothing more.
    keys: Sequence[Operand] = names
    if "position" in q.engine.rules:
        keys = [Sql(str(position)) for position in range(1, len(names) + 1)]
        listed = q.step(q("position", exact, column.keys), "listed")
    else:
        listed = q.step(q.case([(q("in", exact, column.keys), exact)]), "listed")
    *_, unknown, doubtful = keys
    doubtful = doubtful if column.allows_unknown else unknown
    key_of = {**dict(enumerate(keys)), column.empty_slot: None, AMBIGUOUS: doubtful}

    def among(cell: Sql, slots: Mapping[str, int] | Mapping[float, int]) -> Iterator[tuple[Sql, Operand]]:
        groups: dict[int, list[Operand]] = {}
        for spelling, slot in slots.items():
            groups.setdefault(slot, []).append(spelling)
        for slot, each in groups.items():
            yield q("in", cell, each) if len(each) > 1 else q("==", cell, each[0]), key_of[slot]

    text = q.step(q.case([(q("a IS NULL", listed), q("trim", exact, SPACES))]), "text")
    by_spelling, by_fold, by_number = _slots(reader, index)
    branches = [(q("a IS NULL", text), None), *among(text, by_spelling), *among(_folded(q, text, by_fold), by_fold)]
    if by_number:
        number = q.step(_parsed(q, text), "number")
        # A float cannot tell longer codes apart.
        too_long = q("a AND LENGTH(b) > c", q("in", number, list(by_number)), q("trim", text, "+-0."), EXACT_DIGITS)
        branches += [(too_long, doubtful), *among(number, by_number)]
    if column.empty_differs:
        branches.append((q("a IN (b) OR c = ''", text, PLACEHOLDERS, q("trim", text, PLACEHOLDER_MARKS)), doubtful))
    if column.allows_unknown:
        branches.append((_holds_any(q, text, (*DISGUISES, *(OTHER_MARKS if by_number else ()))), doubtful))
    cell = q.step(q("COALESCE(a, b)", listed, q.case(branches, unknown)), "value")
    empty = FALSE if column.allows_empty else q("a IS NULL", cell)
    checks = [(empty, "empty-cell"), (q("==", cell, doubtful), "unknown-category")]
    return Read(cell, column.allows_empty, checks, keys[:-1])


def _slots(reader: CellReader, index: int) -> tuple[dict[str, int], dict[str, int], dict[float, int]]:
    """Three ways to match a trimmed cell, each laxer than the last: as it is spelled, in any case, and as a number."""
    column, empties = reader.contract.columns[index], reader.contract.empties
    assert column.categories is not None
    by_sense = column.categories.by_sense

    by_fold: dict[str, int] = {}
    for word in (*map(fold, column.keys), *BOOLEANS, "yes", "no"):
        if slots := {slot for sense in senses(word, PLAIN, letters=False) for slot in by_sense.get(sense, ())}:
            by_fold[word] = slots.pop() if len(slots) == 1 else AMBIGUOUS
    markers = [*empties.words, *(word for word, number in BOOLEANS.items() if number in empties.numbers)]
    for word in (*map(fold, markers), *(word for alike in INFINITIES if set(alike) & set(by_fold) for word in alike)):
        by_fold.setdefault(word, column.empty_slot if word in markers and word.isascii() else AMBIGUOUS)

    by_number: dict[float, int] = {}
    for sense, (slot, *others) in by_sense.items():
        if isinstance(sense, Decimal):
            is_clear = not others and float(sense) not in by_number and Decimal(repr(float(sense))) == sense
            by_number[float(sense)] = slot if is_clear else AMBIGUOUS
    by_number = dict.fromkeys(empties.numbers, column.empty_slot) | by_number
    if column.allows_unknown and column.categories.is_flag:
        by_fold = dict.fromkeys(chain(*FLAG_WORDS), AMBIGUOUS) | by_fold
        by_number = {0.0: AMBIGUOUS, 1.0: AMBIGUOUS} | by_number
    for narrow in _narrowed(tuple(by_number)):  # a float32 column may hold it with fewer digits
        by_number.setdefault(float(str(np.float32(narrow))), AMBIGUOUS)

    forms = [form for key in (*column.keys, *reader.contract.empty, *SHORT_BOOLEANS) for form in _forms(key)]
    distinct, which = reader.distinct_slots(index, pa.array(forms, pa.string()), PLAIN)
    by_spelling = {
        form: slot
        for form, slot in zip(forms, distinct[which].tolist(), strict=True)
        if not re.fullmatch("[!-~]*( [!-~]+)*", form) or by_fold.get(form.lower(), column.unknown_slot) != slot
    }
    return by_spelling, by_fold, by_number


def _unlike(word: str, keys: tuple[str, ...]) -> str:
    return _unlike(f"({word})", keys) if word in keys else word


def _forms(key: str) -> Iterator[str]:
    yield from (unicodedata.normalize(form, key.strip()) for form in ("NFC", "NFD"))
    yield plainest(key)


def _folded(q: Query, text: Sql, words: Iterable[str]) -> Sql:
    """LOWER may know only ASCII, so the other letters that matter are replaced one by one."""
    wanted = " ".join(words)
    for letter, folded in _capitals().items():
        if folded in wanted:
            text = q("REPLACE(a, b, c)", text, letter, folded)
    return q("LOWER(a)", q.step(q("before lower", text) if "i" in wanted else text, "folded"))


@cache
def _capitals() -> dict[str, str]:
    letters = re.findall(f"[{TAME}]", "".join(map(chr, range(0x80, 0x2000))))
    return {letter: fold(letter) for letter in letters if fold(letter) != letter}


def _holds_any(q: Query, text: Sql, patterns: tuple[str, ...]) -> Sql:
    if q.engine.name != "sqlite":
        return q("holds", text, "|".join(patterns))
    globs = (q("holds", text, f"*{pattern}*".removeprefix("*^")) for pattern in patterns)
    return q.either([*globs, q("a > 0", q("INSTR(a, b)", text, "\0"))])  # GLOB stops at a NUL
