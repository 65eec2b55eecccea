"""Adds up a log's compared batches, in order, to how each result differs from its schema."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from dotscore_cli.commands.verify.causes.trial import Recovered
from dotscore_cli.commands.verify.judges import Decisions, Judge, Precision
from dotscore_cli.commands.verify.log import LoggedCells, LoggedResult
from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.load.buffers import as_text
from dotscore_cli.render.sheet import Plot
from dotscore_cli.scan.plan import Assessed
from dotscore_cli.schema.wording import flag, plain

# Rows that match count as a stretch before or after the bug if chance would give so many once in a million.
UNLIKELY = math.log(1e6)
FEWEST_FOR_ONSET = 5
MOST_OFFENDERS = 5


@dataclass(frozen=True)
class Excused:
    """What it has taken for rows to agree."""

    rounding: bool = False  # whether any needs the log's rounding
    float32: float = 0.0  # the most that any needs of float32's error

    def merged(self, other: "Excused") -> "Excused":
        return Excused(self.rounding or other.rounding, max(self.float32, other.float32))


@dataclass(frozen=True)
class Compared:
    """One result in one batch. Each matrix has a row for each row, and a column for each of the result's."""

    assessed: Assessed
    cells: LoggedCells
    good: Mask
    logged: Floats
    expected: Floats
    error: Floats  # how far float32 might move that
    differs: Mask  # by row; never a bad one
    wrong: Mask  # by column
    alone: bool  # whether it differs in a row where every result before it agrees
    excused: Excused
    flips: int | None


@dataclass(frozen=True)
class Place:
    row: int
    line: int | None
    before: int  # how many compared rows come before it
    within: tuple[str, int] | None = None  # in a log of several files, its own, and its row there

    def __str__(self) -> str:
        file, row = self.within or (None, self.row)
        return (f"row {row:,}" if self.line is None else f"line {self.line:,}") + (f" of {file}" if file else "")


@dataclass(frozen=True)
class Offender:
    row: int
    line: int | None
    id: str | None
    column: str
    logged: float | str | None
    expected: float | str
    difference: float | None
    file: str | None = None  # in a log of several


@dataclass(frozen=True)
class Mismatch:
    columns: Sequence[str]
    holding: str
    tolerance: str
    rows: int
    differing: int  # rows whose logged value differs, those with none included
    unlogged: int
    largest: float | None
    mean: float | None
    flips: int | None  # None where the log does not say what production decided
    first: Place | None
    last: Place | None
    worst: Sequence[Offender]
    differing_columns: Sequence[str]
    contributions: dict[str, int] = field(default_factory=dict)  # in how many rows each feature's differs
    weights: Sequence[Recovered] = ()
    picture: Plot | None = None

    @property
    def starts(self) -> Place | None:
        return self.first if self.first and self._too_many_to_be_chance(self.first.before) else None

    @property
    def stops(self) -> Place | None:
        return self.last if self.last and self._too_many_to_be_chance(self.rows - 1 - self.last.before) else None

    def _too_many_to_be_chance(self, matching: int) -> bool:
        if self.first is None or self.last is None or self.differing < FEWEST_FOR_ONSET:
            return False
        rate = (self.differing - 1) / (self.last.before - self.first.before + 1)
        return -matching * math.log1p(-rate) > UNLIKELY


class LogTally:
    def __init__(self, result: LoggedResult, judge: Judge, id_column: int | None, several: bool) -> None:
        self.result, self.judge, self._id, self._several = result, judge, id_column, several
        self.rows = self._differing = self._unlogged = 0
        self._flips: int | None = None
        self._total = self._largest = self.largest_logged = 0.0
        self.lowest, self.highest = math.inf, -math.inf  # of what the log should hold
        self.excused = Excused()
        self._first: Place | None = None
        self._last: Place | None = None
        self._worst: list[tuple[float, Offender]] = []
        self._wrong, self.alone = np.zeros(len(result.names), dtype=bool), False

    @np.errstate(over="ignore")
    def add(self, batch: Compared) -> None:
        expected, rows = batch.expected[batch.good], np.flatnonzero(batch.differs)
        self.lowest, self.highest = expected.min(initial=self.lowest), expected.max(initial=self.highest)
        self.largest_logged = np.fmax.reduce(np.abs(batch.logged), axis=None, initial=self.largest_logged)
        self.excused = self.excused.merged(batch.excused)
        self._wrong, self.alone = self._wrong | batch.wrong, self.alone or batch.alone
        self._flips = None if batch.flips is None else (self._flips or 0) + batch.flips
        if len(rows):
            self._add_differing(batch, rows)
        self.rows += len(expected)

    def _add_differing(self, batch: Compared, rows: Ints) -> None:
        self._first, self._last = self._first or self._place(batch, rows[0]), self._place(batch, rows[-1])
        gaps = np.abs(batch.logged[rows] - batch.expected[rows]).clip(max=np.finfo(float).max)
        unlogged = np.isnan(gaps).any(axis=1)
        widest = np.where(unlogged, -1, 0 if self.result.labels else gaps.max(axis=1))  # an empty cell ranks last
        self._differing += len(rows)
        self._unlogged += int(unlogged.sum())
        self._total += float(widest[~unlogged].sum())
        self._largest = max(self._largest, float(widest.max()))
        bar = self._worst[-1][0] if len(self._worst) == MOST_OFFENDERS else -math.inf
        above = np.flatnonzero(widest > bar)
        for place in above[np.argsort(-widest[above], kind="stable")[:MOST_OFFENDERS]]:
            self._worst.append((widest[place], self._offender(batch, rows[place], gaps[place])))
        self._worst = sorted(self._worst, key=lambda pair: -pair[0])[:MOST_OFFENDERS]

    def mismatch(self) -> Mismatch:
        measured = 0 if self.result.labels else self._differing - self._unlogged
        return Mismatch(
            columns=self.result.names,
            holding=self.result.holding,
            tolerance=self._tolerance(),
            rows=self.rows,
            differing=self._differing,
            unlogged=self._unlogged,
            largest=self._largest if measured else None,
            mean=min(self._total / measured, self._largest) if measured else None,
            flips=self._flips,
            first=self._first,
            last=self._last,
            worst=[offender for _, offender in self._worst],
            differing_columns=[name for name, wrong in zip(self.result.names, self._wrong, strict=True) if wrong],
        )

    def _tolerance(self) -> str:
        judge = self.judge
        if isinstance(judge.tolerance, Precision):
            size = judge.tolerance.describe(self.largest_logged)
        else:
            size = (
                "float32 error" if judge.tolerance is None else f"{plain(judge.tolerance)}, from " + flag("tolerance")
            )
        if isinstance(judge, Decisions):
            return size + f", in a {judge.link.column if judge.link else 'score'} near a threshold"
        return size + f", plus the effect of {plain(judge.leeway)} in the score" if judge.leeway else size

    def _place(self, batch: Compared, row: int) -> Place:
        lines = batch.assessed.batch.lines(np.array([row]))
        before = self.rows + int(batch.good[:row].sum())
        within = batch.assessed.origin.place(row) if self._several else None
        return Place(int(batch.assessed.rows.numbers[row]), None if lines is None else int(lines[0]), before, within)

    def _offender(self, batch: Compared, row: int, gaps: Floats) -> Offender:
        place, column = self._place(batch, row), int(gaps.argmax())
        within = place.within
        ids = batch.assessed.rows.texts.get(-1 if self._id is None else self._id)
        name = None if ids is None else as_text(ids.slice(row, 1))[0].as_py()
        logged, expected = float(batch.logged[row, column]), float(batch.expected[row, column])
        offender = partial(
            Offender, place.row, place.line, name, self.result.names[column], file=within[0] if within else None
        )
        if self.result.labels:
            typed = batch.cells.typed(self.result.names[0], np.array([row]))[0].as_py()
            return offender(typed or None, self.result.labels[int(expected)], None)
        if math.isnan(logged):
            return offender(None, expected, None)
        return offender(logged, expected, math.copysign(gaps[column], logged - expected))
