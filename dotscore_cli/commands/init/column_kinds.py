"""Counts a column's cells in flat memory, and says what kind of thing they are, and whether that is in doubt."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.load.buffers import as_text
from dotscore_cli.load.numbers import read_numbers
from dotscore_cli.schema.names import RowLabel, row_label, tidy
from dotscore_cli.schema.notation import SHORT_BOOLEANS, Empties, Notation
from dotscore_cli.schema.survey import Doubt, Kind, SurveyedColumn, level_order

MOST_LEVELS = 2000
# Measurements are seldom levels, and a wide file has many columns of them.
MOST_FRACTIONS, FRACTIONS_IN_ALL = 100, 200_000
SAMPLE = 200
EMPTIES = Empties.of(())
MOST_CATEGORIES = 250
FEW = 20
LONG_CODE = 6  # digits, as in 202403
LONGEST_CATEGORY = 60
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){1,2}|(19|20)\d\d-(0\d|1[0-2])|\d\d?:\d\d(:\d\d)?"
    rf"|(\d\d?\.?[- ]?)?{MONTH}\.?[- ]?(\d\d?,? )?(\d\d){{1,2}})([T ,]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
# A number that scoring will refuse, with the cause: it has a unit, or a mark that this file does not use.
AMOUNT = re.compile(r"[-+−(]?[$€£¥]? ?[-+−]?[0-9][0-9.,' ]* ?[%$€£¥]?\)?")
MEASURE = re.compile(r"\W*[0-9][0-9.,]* ?\D{0,4}")  # such as 12 kg or <5
NAME = re.compile(r"[^\s@]+( [^\s@]+){0,4}")
# Category keys go into a schema, which gets committed.
PRIVATE = re.compile(r"(?i)(name|address|street|mail|phone|ssn|iban|notes|comments?|remarks?)(?![a-z])")


@dataclass
class ColumnTally:
    most_fractions: int
    filled: int = 0
    numbers: int = 0
    fractions: bool = False
    odd: str | None = None
    temporal: bool = False
    nested: bool = False
    repeats: bool = False  # within any one batch
    sample: list[str] = field(default_factory=list)  # the first cells that are not empty
    levels: Counter[str] | None = field(default_factory=Counter)
    gaps: set[str] = field(default_factory=set)

    @property
    def measures(self) -> bool:
        """Whether it is all numbers, some with fractions, which leaves no doubt of its kind."""
        return self.fractions and self.odd is None

    @property
    def is_distinct(self) -> bool:
        return not self.repeats and max((self.levels or Counter(self.sample)).values()) == 1

    def distinct(self, texts: pa.Array) -> tuple[pa.Array, Ints | None]:
        """The cells to read and how often each occurs, or every cell where nothing more is learned by counting."""
        if self.levels is None and (self.repeats or self.fractions):
            return texts, None
        counts = pc.value_counts(texts)
        return counts.field(0), counts.field(1).to_numpy()

    def add(self, column: pa.Array, texts: pa.Array, counts: Ints | None, numbers: Floats) -> None:
        """`numbers` are those of `texts`, which stand for the `column`."""
        finite, odd, filled = np.isfinite(numbers), np.isinf(numbers), ~np.isnan(numbers)
        self.filled += int((filled if counts is None else counts[filled]).sum())
        self.numbers += int((finite if counts is None else counts[finite]).sum())
        self.fractions = self.fractions or bool((numbers[finite] % 1).any())
        if self.odd is None and odd.any():
            self.odd = texts[int(odd.argmax())].as_py().strip()
        if not self.measures and (wanted := SAMPLE - len(self.sample)):
            if not filled.all():
                column = column.filter(pc.invert(pc.is_in(column, texts.filter(pa.array(~filled)))))
            self.sample += map(tidy, column[:wanted].to_pylist())
        if counts is not None:
            self._count(texts if filled.all() else texts.filter(pa.array(filled)), counts[filled])
        if self.levels is not None and not filled.all():
            self.gaps.update(map(tidy, texts.filter(pa.array(~filled)).to_pylist()))

    def _count(self, texts: pa.Array, counts: Ints) -> None:
        self.repeats |= bool((counts > 1).any())
        most = self.most_fractions if self.measures else MOST_LEVELS
        if self.levels is not None and len(counts) <= most:
            for level, count in zip(texts.to_pylist(), counts.tolist(), strict=True):
                self.levels[tidy(level)] += count
        if self.levels is not None and max(len(counts), len(self.levels)) > most:
            self.levels = None


def new_tallies(width: int) -> list[ColumnTally]:
    return [ColumnTally(min(MOST_FRACTIONS, FRACTIONS_IN_ALL // width)) for _ in range(width)]


def add_batch(tallies: Sequence[ColumnTally], columns: Sequence[pa.Array], notation: Notation) -> None:
    """Reads the numbers of all columns in one call, since a wide file has thousands."""
    parts = []
    for tally, cells in zip(tallies, columns, strict=True):
        tally.temporal |= pa.types.is_temporal(cells.type)
        tally.nested |= _has_no_text(cells.type)
        if not tally.nested and len(cells):
            parts.append((tally, column := as_text(cells), *tally.distinct(column)))
    if not parts:
        return
    joined = pa.concat_arrays([texts for _, _, texts, _ in parts])
    (numbers,), start = read_numbers(pa.record_batch({"": joined}), notation, EMPTIES), 0
    for tally, column, texts, counts in parts:
        tally.add(column, texts, counts, numbers[start : (start := start + len(texts))])


def _has_no_text(kind: pa.DataType) -> bool:
    checks = (pa.types.is_nested, pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
    return any(check(kind) for check in checks)


def column_of(name: str, tally: ColumnTally, rows: int) -> SurveyedColumn:
    levels = None if tally.levels is None else tuple(sorted(tally.levels, key=level_order))
    kind, doubt = _kind(name, tally, rows)
    if not name and kind not in ("id", "empty"):
        doubt = "nameless"
    names_rows = kind == "text" and doubt is None and _names_rows(name, tally, rows)
    gaps = tuple(sorted(tally.gaps))
    return SurveyedColumn(name, kind, tally.filled < rows, levels, tally.odd, gaps, doubt, names_rows)


def _names_rows(name: str, tally: ColumnTally, rows: int) -> bool:
    """An id is copied to every output, so notes and ways to reach someone are none."""
    if tally.filled != rows or rows < 2 or not tally.is_distinct or PRIVATE.search(re.sub("(?i)name", "", name)):
        return False
    return _mostly(NAME, tally)


def _kind(name: str, tally: ColumnTally, rows: int) -> tuple[Kind, Doubt | None]:
    """A column that could be a feature is never given another kind without a doubt."""
    if tally.nested:
        return "text", None
    if not tally.filled:
        return "empty", None
    if tally.temporal:
        return "date", None
    if tally.odd and _mostly(DATE, tally):  # with no year in full, 3:45 and 10-10-10 may be something else
        return "date", None if re.search(r"\d{4}", " ".join(tally.sample)) else "clock"
    if tally.measures:
        return "number", None
    counts, label = tally.levels or Counter(tally.sample), row_label(name)
    unique = tally.is_distinct and tally.filled == rows
    singles = 1 if tally.levels is None else list(counts.values()).count(1) / tally.filled
    scattered = singles > 0.5
    if unique and not tally.fractions and (label == "id" or (label == "index" and (not name or _rises(tally)))):
        return "id", None
    if _holds_numbers(tally):
        if label == "id" and not (scattered or tally.fractions) and len(counts) <= MOST_CATEGORIES:
            return "category", None
        return "number", None if tally.fractions else _doubt_of_whole_numbers(label, tally)
    if scattered and not label and _mostly(MEASURE, tally):
        return "text", "measure"
    if unique and not re.search(r"[\s@]", "".join(tally.sample)) and _mostly(re.compile(r".*\d.*"), tally):
        return "id", None
    if singles > 0.9:
        return "text", None
    if scattered or len(counts) > MOST_CATEGORIES or sum(map(len, counts)) > LONGEST_CATEGORY * len(counts):
        return "text", "sprawling"
    return ("text", "private") if _is_private(name, counts) else ("category", None)


def _is_private(name: str, levels: Counter[str]) -> bool:
    """Two words under such a name are a choice, as in email: yes."""
    if PRIVATE.search(name) and (len(levels) > 2 or any(" " in level for level in levels)):
        return True
    return len(levels) > 1 and all("@" in level or (" " in level and level.istitle()) for level in levels)


def _doubt_of_whole_numbers(label: RowLabel | None, tally: ColumnTally) -> Doubt | None:
    numbers = [int(cell) for cell in tally.sample if cell.isdecimal() and len(cell) < 100]
    # Of n measurements, two will nearly always be equal unless there are some n² / 10 values to choose from.
    crowded = tally.filled >= FEW and numbers and tally.filled**2 > 10 * (max(numbers) - min(numbers))
    if tally.is_distinct and (label or crowded):
        return "serial"
    one_width = len(numbers) == len(tally.sample) and len(set(map(len, tally.sample))) == 1
    return "code" if label in ("id", "index") or (one_width and len(tally.sample[0]) >= LONG_CODE) else None


def _rises(tally: ColumnTally) -> bool:
    return tally.sample == sorted(tally.sample, key=level_order)


def _holds_numbers(tally: ColumnTally) -> bool:
    """A stray word does not turn a column of numbers into categories, but 0, 1, 2 and 3+ are categories."""
    if tally.odd and not SHORT_BOOLEANS.keys().isdisjoint(tally.sample):  # f beside m is no boolean
        return False
    if any(cell[:1] == "0" and cell[1:].isdecimal() for cell in tally.sample) and not tally.fractions:
        return False
    if tally.odd is None or (_mostly(AMOUNT, tally) and AMOUNT.fullmatch(tally.odd)):
        return True
    varied = tally.levels is None or len(tally.levels) > FEW or tally.fractions
    stray = tally.filled - tally.numbers <= max(1, tally.filled // 100) or not re.match(r"[^#]*(\w\w|\d)", tally.odd)
    return 2 * tally.numbers > tally.filled and (varied or stray)


def _mostly(pattern: re.Pattern[str], tally: ColumnTally) -> bool:
    return 2 * sum(len(cell) < 100 and bool(pattern.fullmatch(cell)) for cell in tally.sample) > len(tally.sample)
