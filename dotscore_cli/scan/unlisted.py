"""Follows the category cells that fit no key, since an `unknown` weight would hide that a column has gone wrong."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from dotscore_cli.core.arrays import Mask
from dotscore_cli.scan.plan import Assessed
from dotscore_cli.schema.categories import senses
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.findings import Finding
from dotscore_cli.schema.wording import counted, listed, quoted

FEWEST_ROWS = 30
# Of a column in a batch. Each different cell is looked up in Python.
MOST_TRACED = 300


@dataclass
class Unlisted:
    """Counts by the column's index. A stray of `(a, b)` is a cell of `a` that only other columns list, as `b` does."""

    rows: int = 0
    unknown: Counter[int] = field(default_factory=Counter)
    fitting: set[int] = field(default_factory=set)  # the columns in which some cell fits a key
    seen: dict[int, tuple[str, ...]] = field(default_factory=dict)  # in the others, up to two different cells
    strays: Counter[tuple[int, int]] = field(default_factory=Counter)
    # The strays in whose row `b` holds a key of its own. Those show that the two columns simply share values.
    sharing: Counter[tuple[int, int]] = field(default_factory=Counter)

    @classmethod
    def by_file(cls, assessed: Assessed) -> list[tuple[str, "Unlisted"]]:
        """Joined files are told apart only if they have strays, or enough rows on end that fit no key."""
        whole = cls.of(assessed, 0, assessed.end)
        if len(assessed.origin.files) == 1 or not (whole.strays or any(_has_gap(assessed, i) for i in whole.unknown)):
            return [(assessed.origin.files[0], whole)]
        return [(file, cls.of(assessed, start, end)) for file, start, end in assessed.origin.stretches(assessed.end)]

    @classmethod
    def of(cls, assessed: Assessed, start: int, end: int) -> "Unlisted":
        contract, values, found = assessed.plan.cells.contract, assessed.rows.values, cls(end - start)
        traced = {}
        for index in contract.categorical:
            slots, unknown = values[index][start:end], contract.columns[index].unknown_slot
            if (slots < unknown).any():
                found.fitting.add(index)
            if len(rows := start + np.flatnonzero(slots == unknown)):
                found.unknown[index] = len(rows)
                if index not in found.fitting:
                    different = assessed.batch.text(assessed.plan.positions[index], rows).unique()
                    found.seen[index] = tuple(different[:2].to_pylist())
                rows = rows[:: 1 + len(rows) // MOST_TRACED]
                traced[index] = rows, assessed.batch.text(assessed.plan.positions[index], rows).dictionary_encode()
        # A column with no unknown cell is in no swap, but a few rows from a slow pipe cannot show that it has none.
        suspects = set(contract.categorical if assessed.end < MOST_TRACED else traced)
        for index, (rows, cells) in traced.items() if len(suspects) > 1 else ():
            owners = [_owners(contract, senses(cell, assessed.batch.notation)) for cell in cells.dictionary.to_pylist()]
            for other in set().union(*owners) & suspects:
                strays = rows[np.array([other in each for each in owners])[cells.indices.to_numpy()]]
                found.strays[index, other] = len(strays)
                found.sharing[index, other] = int(_own_keys(contract, other, index)[values[other][strays]].sum())
        return found

    def add(self, later: "Unlisted") -> None:
        self.rows += later.rows
        self.fitting |= later.fitting
        if later.unknown:
            for index, cells in later.seen.items():
                self.seen[index] = tuple(dict.fromkeys((*self.seen.get(index, ()), *cells)))[:2]
            self.unknown.update(later.unknown)
            self.strays.update(later.strays)
            self.sharing.update(later.sharing)

    def swaps(self, contract: Contract, file: str) -> list[Finding]:
        if self.rows < FEWEST_ROWS or not self.strays:
            return []
        enough = min(FEWEST_ROWS, self.rows // 6)
        rising = reversed(self.strays.most_common())
        holds = {a: b for (a, b), count in rising if count >= max(enough, 10 * self.sharing[a, b])}
        return [self._swap(ring, contract, file) for ring in _rings(holds)]

    def _swap(self, ring: list[int], contract: Contract, file: str) -> Finding:
        names = tuple(contract.names[index] for index in sorted(ring))
        counts = [f"{self.unknown[index]:,} in {contract.names[index]}" for index in sorted(ring)]
        advice = (
            f"Cells fit the other's categories, and not their own: in {counted(self.rows, 'row')}, {listed(counts)}.",
            "Look at the query or export that filled these columns. If the cells are right, list them as categories.",
        )
        return Finding("values-swapped", file, None, names, f"{listed(names)} hold each other's values", advice)

    def dead_columns(self, contract: Contract, file: str, is_part: bool = False) -> list[Finding]:
        """One file of many may rightly hold a single value that is not listed, as one region's does."""
        return [
            self._dead(index, contract, file)
            for index, count in self.took_unknown(contract).items()
            if count >= FEWEST_ROWS and index not in self.fitting and len(contract.columns[index].keys) > 1
            if len(self.seen[index]) > 1 or not is_part
        ]

    def _dead(self, index: int, contract: Contract, file: str) -> Finding:
        name, keys, count = contract.names[index], contract.columns[index].keys, self.unknown[index]
        message = f"none of the {count:,} cells of {name} fits a category, so all take its unknown weight"
        advice = (
            f"It holds {quoted(self.seen[index][0])}, where the schema has {listed(keys)}.",
            "Spell them alike. If the cell is right, list it as a category, with the same weight as unknown.",
        )
        return Finding("all-unknown", file, None, (name,), message, advice)

    def took_unknown(self, contract: Contract) -> dict[int, int]:
        return {index: count for index, count in sorted(self.unknown.items()) if contract.columns[index].allows_unknown}


def _has_gap(assessed: Assessed, index: int) -> bool:
    slots, column = assessed.rows.values[index][: assessed.end], assessed.plan.cells.contract.columns[index]
    fitting = np.flatnonzero(slots < column.unknown_slot)
    return bool(np.diff(fitting, prepend=-1, append=len(slots)).max() > FEWEST_ROWS)


def _rings(holds: dict[int, int]) -> Iterator[list[int]]:
    while holds:
        path = [min(holds)]
        while path[-1] in holds:
            path.append(holds.pop(path[-1]))
        if path[-1] in path[:-1]:
            yield path[path.index(path[-1]) : -1]


def _owners(contract: Contract, forms: Iterator[Hashable]) -> set[int]:
    return {index for form in forms for index in _by_sense(contract).get(form, ())}


@lru_cache(8)
def _by_sense(contract: Contract) -> dict[Hashable, list[int]]:
    owners: dict[Hashable, list[int]] = {}
    for index, column in enumerate(contract.columns):
        for sense in column.categories.by_sense if column.categories else ():
            owners.setdefault(sense, []).append(index)
    return owners


@lru_cache(256)
def _own_keys(contract: Contract, index: int, other: int) -> Mask:
    """For each of a column's slots, whether it is a key that the `other` column lacks."""
    theirs = contract.columns[other].categories
    return np.array([*(not (theirs and theirs.matches(key)) for key in contract.columns[index].keys), False, False])
