"""What a log that agrees with its schema has not shown: features that it would pass without, and columns too coarse."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress

import numpy as np

from dotscore_cli.commands.verify.judges import Computed, Judge, Precision
from dotscore_cli.commands.verify.log import LogColumns
from dotscore_cli.commands.verify.tally import LogTally
from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.core.decision import ROUNDING
from dotscore_cli.core.encoder import Encoded
from dotscore_cli.core.model import Model
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import Finding
from dotscore_cli.schema.wording import Worded, apart, counted, flag, listed, plain, quoted

# With fewer rows, it may be chance that they score alike.
FEWEST_FOR_SPREAD = 10
# The share of the spread of the scores that may pass for float32 error.
MOST_FOR_FLOAT32 = 0.01
# A few rows settle most features, which spares the rest of the batch.
FIRST_ROWS = 16
NUMBERS_AT_ONCE = 100_000
MORE_DIGITS = "Log more digits, or say how near it must be with " + flag("tolerance") + "."


class UncheckedFeatures:
    """A contribution is checked once some row would differ if the schema left it out.

    Float32 error counts against that only if the log has needed some. Threads may share this: they are only ever
    struck off, so their order changes nothing.
    """

    def __init__(self, model: Model, judges: Sequence[Judge]) -> None:
        self._model, self._judges = model, judges
        weighs = np.zeros(len(model.columns), dtype=bool)
        weighs[[term.index for term in model.encoder.products.terms]] = model.weights.any(axis=0)
        for term in model.encoder.lookups:
            weighs[term.index] |= term.table.any()
        self._members = list(model.contributions.values())
        weighs = np.array([weighs[members].any() for members in self._members], dtype=bool)
        self.possible = int(weighs.sum())  # one with no weight has nothing to check
        self._in_float32, self._in_float64, self._needs_float32 = weighs, weighs.copy(), False

    @property
    def names(self) -> list[str]:
        pending = self._in_float32 if self._needs_float32 else self._in_float64
        return list(compress(self._model.contributions, pending))

    def give_up(self) -> None:
        """For a log that fails anyway."""
        self._in_float32[:] = False

    def add(self, encoded: Encoded, computed: Computed, logged: Sequence[Floats], good: Ints) -> None:
        def differs(rows: Ints, scores: Floats, error: Floats) -> Mask:
            result = replace(computed.take(rows), scores=scores, error=error[rows])
            verdicts = (judge.differs(each[rows], result) for judge, each in zip(self._judges, logged, strict=True))
            return reduce(np.logical_or, verdicts)

        for rows in np.split(good, [FIRST_ROWS]):
            if not len(rows) or not len(pending := np.flatnonzero(self._in_float32.copy())):
                return
            if differs(rows, computed.scores[rows], computed.slack).any():
                self._needs_float32 = True
            for features, row, scores in self._left_out(encoded.take(rows), pending):
                self._in_float64[features[differs(rows[row], scores, computed.slack)]] = False
                self._in_float32[features[differs(rows[row], scores, computed.error)]] = False

    def _left_out(self, encoded: Encoded, pending: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Each feature and row where it adds something, with the row's scores without it."""
        whole = self._model.encoder.dot_product(encoded)
        step = max(1, NUMBERS_AT_ONCE // (len(whole) * self._model.outputs_size))
        for features in np.split(pending, range(step, len(pending), step)):
            terms = self._terms(encoded, features)
            feature, row = np.nonzero(terms.any(axis=2))
            yield features[feature], row, self._model.outputs(whole[row] - terms[feature, row])[-1]

    def _terms(self, encoded: Encoded, features: Ints) -> Floats:
        """What each adds to the first layer: (features, rows, outputs)."""
        encoder = self._model.encoder
        terms = np.zeros((len(features), len(encoded.x), len(self._model.bias)))
        for term, place in zip(terms, features.tolist(), strict=True):
            for index in self._members[place]:
                if (column := encoder.place(index)) is not None:
                    term += encoded.x[:, column, None] * self._model.weights[:, column]
                if index in encoded.slots:
                    term += self._model.terms[index].table[encoded.slots[index]]
        return terms


def unchecked_findings(file: str, tallies: Sequence[LogTally], features: UncheckedFeatures) -> Iterator[Finding]:
    """For a log that agrees. One that has no column fine enough to test is refused."""
    coarse = {each.result.names: why for each in tallies if (why := _coarseness(file, each, each is tallies[0]))}
    for names, problem in coarse.items():
        message = f"the column {quoted(names[0])} {problem}, so it is too coarse to test"
        if len(coarse) == len(tallies):
            raise DotscoreError(f"{file}: {message}. " + MORE_DIGITS)
        yield Finding("log-unchecked", file, None, names, message, ("Log more digits.",), severity="warning")
    if not (names := tuple(features.names)):
        return
    none = len(names) == features.possible
    extent = "no feature was checked" if none else f"{counted(len(names), 'feature')} went unchecked"
    message = f"{extent}: the log would pass as well if production left out {listed(names, 'or', most=40)}"
    finer = "Log the score with more digits"
    if isinstance(tallies[0].judge.tolerance, float):
        finer = "Pass a smaller " + flag("tolerance")
    advice = finer + f", or verify rows in which {'it adds' if len(names) == 1 else 'they add'} more."
    yield Finding("log-unchecked", file, None, names, message, (advice,), severity="error" if none else "warning")


def stranger_findings(file: str, log: LogColumns) -> Iterator[Finding]:
    for name in log.strangers:
        message = f"the column {quoted(name)} was not compared, since the schema gives no {name.casefold()}"
        naming = Worded(f"--column {quoted(name)} --as KIND", python=f"column={quoted(name)} and as_=")
        advice = "Say what it holds with " + naming + ", or pass " + flag("ignore", [name]) + "."
        yield Finding("log-unchecked", file, None, (name,), message, (advice,), severity="warning")


def _coarseness(file: str, tally: LogTally, is_first: bool) -> str | None:
    """A column says nothing if its tolerance is as large as the differences between its rows."""
    precision, holding = tally.judge.tolerance, tally.result.holding
    if not isinstance(precision, Precision):
        return None
    largest, spread = max(abs(tally.lowest), abs(tally.highest)), float(tally.highest) - float(tally.lowest)
    size = spread if tally.rows >= FEWEST_FOR_SPREAD and spread > ROUNDING * largest else largest
    column = f"{file}: the column {quoted(tally.result.names[0])}"
    extent = f"every {holding} lies between {' and '.join(apart(tally.lowest, tally.highest))}"
    unit = 2 * float(precision.half_unit(np.array([tally.largest_logged]))[0])
    if tally.excused.float32 > MOST_FOR_FLOAT32 * size > 0:
        problem = f"is out by up to {tally.excused.float32:.3g}, and {extent}"
        if not is_first:
            return problem
        raise DotscoreError(
            f"{column} {problem}. With terms of this size float32 may lose that much, but so may a bug. "
            "Say how near it must be with " + flag("tolerance") + "."
        )
    if tally.excused.rounding and holding == "probability" and unit >= 1:
        problem = f"{column} holds only whole numbers, like labels, so it is too coarse to test. "
        advice = "If it holds decisions, name it with " + flag("column") + " and pass " + flag("as", "decision") + ". "
        raise DotscoreError(problem + advice + (MORE_DIGITS if is_first else "Or log more digits."))
    if tally.excused.rounding and unit >= size:
        return f"is rounded to {plain(float(f'{unit:.1g}'))}, and {extent}"
    return None
