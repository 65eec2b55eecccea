"""How each column's cells are spread over a whole dataset, gathered in one pass and in flat memory."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.scan.loop import Progress, open_scan
from dotscore_cli.scan.plan import Assessed
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError

MOST_DECIMALS = 6


@dataclass(frozen=True)
class Spread:
    """A column's numbers, less its special codes."""

    low: float
    high: float
    mean: float
    sd: float
    decimals: int | None  # the most that any has; None is more than MOST_DECIMALS


@dataclass(frozen=True)
class Spreads:
    """By each column's index. One cell says nothing of its column, so a column with no more is left out."""

    data: str
    rows: int
    numbers: dict[int, Spread]
    categories: dict[int, Floats]  # the share of the rows in each slot


def spreads_of(contract: Contract, data: Dataset, progress: Progress | None = None) -> Spreads:
    """Of the rows that can be read, with or without an id. Reporting the others is left to whoever scores them."""
    if not data.options.no_header:
        contract, data = replace(contract, id=None), data.with_options(by_name=True)
    tally = SpreadTally(contract)
    with suppress(DriftError, DotscoreError), open_scan(contract, data, progress) as scan:
        scan.require_header()
        for assessed in scan.assess(stop_at_swap=False):
            tally.add(assessed)
    return tally.spreads(data.name)


class SpreadTally:
    def __init__(self, contract: Contract) -> None:
        self._contract, self._rows, width = contract, 0, len(contract.numeric)
        self._counts, self._decimals = np.zeros((2, width), dtype=int)
        self._means, self._squares = np.zeros((2, width))
        self._lows, self._highs = np.full((2, width), np.nan)
        self._slots: dict[int, Ints] = {
            index: np.zeros(contract.columns[index].empty_slot + 1, dtype=int) for index in contract.categorical
        }

    def add(self, assessed: Assessed) -> None:
        usable = np.arange(len(assessed.bad)) < assessed.end
        for fault in assessed.faults:
            if fault.rule != "empty-cell":  # a gap casts no doubt on the cells beside it
                usable[fault.rows] = False
        values = assessed.rows.values.take(np.flatnonzero(usable))
        self._rows += len(values)
        for index, counts in self._slots.items():
            counts += np.bincount(values[index], minlength=len(counts))
        for index in self._contract.numeric:
            if codes := self._contract.columns[index].codes:
                values[index][np.isin(values[index], codes)] = np.nan
        self._add_numbers(values.numbers)

    @np.errstate(all="ignore")
    def _add_numbers(self, numbers: Floats) -> None:
        self._lows = np.fmin(self._lows, np.fmin.reduce(numbers, axis=1, initial=np.nan))
        self._highs = np.fmax(self._highs, np.fmax.reduce(numbers, axis=1, initial=np.nan))
        empty = np.isnan(numbers)
        numbers[empty], counts = 0, numbers.shape[1] - empty.sum(axis=1)
        unsettled = np.flatnonzero(self._decimals <= MOST_DECIMALS)
        while len(unsettled):
            cells, unit = numbers[unsettled], 10.0 ** self._decimals[unsettled, None]
            unsettled = unsettled[(np.rint(cells * unit) / unit != cells).any(axis=1)]
            self._decimals[unsettled] += 1
            unsettled = unsettled[self._decimals[unsettled] <= MOST_DECIMALS]
        means = numbers.sum(axis=1) / np.maximum(counts, 1)
        numbers -= means[:, None]
        numbers[empty] = 0
        gaps, shares = means - self._means, counts / np.maximum(self._counts + counts, 1)
        self._squares += np.einsum("ij,ij->i", numbers, numbers) + self._counts * shares * gaps * gaps
        self._means += shares * gaps
        self._counts += counts

    def spreads(self, name: str) -> Spreads:
        # Half the range is the most that it can be, which holds it in where the squares overflow or are all rounding.
        sds = np.fmin(np.sqrt(self._squares / np.maximum(self._counts, 1)), self._highs / 2 - self._lows / 2)
        decimals = [each if each <= MOST_DECIMALS else None for each in self._decimals.tolist()]
        spreads = map(Spread, self._lows.tolist(), self._highs.tolist(), self._means.tolist(), sds.tolist(), decimals)
        columns = zip(self._contract.numeric, self._counts, spreads, strict=True)
        return Spreads(
            name,
            self._rows,
            {index: spread for index, count, spread in columns if count > 1},
            {index: counts / self._rows for index, counts in self._slots.items() if self._rows > 1},
        )
