"""Finds which rows share a bug and what sets them apart, and has each such group diagnosed."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from dotscore_cli.commands.verify.causes.cell_bugs import other_empties
from dotscore_cli.commands.verify.causes.diagnosis import ONE_BUG, Diagnosis, diagnose
from dotscore_cli.commands.verify.causes.trial import Trial
from dotscore_cli.commands.verify.judges import Numbers
from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.core.model import Model
from dotscore_cli.schema.expression import Call, names_in, walk
from dotscore_cli.schema.findings import Where
from dotscore_cli.schema.wording import plain

MOST_CAUSES, MOST_GROUPS = 4, 2
# In the logarithm of a likelihood ratio: a column that does this well does not go with the gap by chance.
UNLIKELY = 12
# The share of a cause's rows that may lie outside its column's value, since a few match any cause by luck.
STRAYS = 0.02
# Suspects from single rows are compared on this many rows. For a wider schema, that search is too slow.
ROWS_FOR_SEEDS, WIDEST_FOR_SEEDS, MOST_FROM_SEED = 300, 300, 200
PARTS, LEAST_SHARE = 8, 0.05  # a number is cut in so many, and must account for this share of the gap's variance


@dataclass(frozen=True)
class CodedColumn:
    """A column, with each row's place among its different cells."""

    values: list[str]
    codes: Ints


@dataclass(frozen=True)
class Located:
    diagnosis: Diagnosis
    rows: int  # how many of those that differ it reproduces
    everywhere: bool  # whether the rows that agree would still do so under it
    where: Where | None
    in_stretch: bool


class Locator:
    def __init__(self, trial: Trial, stretch: Mask | None, others: Callable[[], Mapping[str, CodedColumn]]) -> None:
        """`stretch` has the rows from the first that differs to the last. `others` reads the log's other columns."""
        self._trial, self._stretch, self._others = trial, stretch, others
        self._unlogged: Mask = np.asarray(np.isnan(trial.logged).any(axis=1))
        self.unexplained = trial.differing & ~self._unlogged

    @np.errstate(all="ignore")
    def explanations(self) -> list[Located]:
        trial, found = self._trial, list[tuple[Diagnosis, Mask]]()
        # Only an empty feature explains an empty score; otherwise the other rows may have a cause.
        if self._unlogged.any() and (diagnosis := diagnose(trial, [other_empties])):
            self.unexplained = np.zeros_like(self._unlogged)
            return [self._explanation(diagnosis, trial.differing)]
        while self.unexplained.any() and len(found) < MOST_CAUSES:
            if (diagnosis := next(filter(None, map(diagnose, self._groups())), None)) is None:
                break
            found.append((diagnosis, self.unexplained & trial.explained(diagnosis.suspect)))
            self.unexplained = self.unexplained & ~found[-1][1]
        explained = [self._explanation(*pair) for pair in found]
        if self.unexplained.sum() <= sum(each.rows for each in explained):
            return explained
        # A bug of another kind may match a known one in a corner, as x² does 10x where x is 10.
        kept = []
        for each, (_, rows) in zip(explained, found, strict=True):
            if each.diagnosis.suspect.logs or each.where:
                kept.append(each)
            else:
                self.unexplained |= rows
        return kept

    def _groups(self) -> Iterator[Trial]:
        """Rows that may share one bug, from those that can best speak against a wrong guess."""
        trial, wrong = self._trial, self.unexplained
        rest = wrong | ~trial.differing

        def part(rows: Mask, chosen: bool = False) -> Trial:
            return replace(trial.take(np.flatnonzero(rows)), is_part=True, chosen=chosen)

        yield trial if rest.all() else trial.take(np.flatnonzero(rest))
        if self._stretch is not None:
            yield part(rest & self._stretch)
        by_value = self._by_value(rest)
        yield from (part(rows) for rows in by_value if not (wrong & ~rows).any())
        if not isinstance(trial.judge, Numbers):  # any bug that flips a decision would explain it
            return
        if (rest & ~wrong).sum() > STRAYS * wrong.sum():
            yield part(wrong, chosen=True)
        for rows in self._like_a_seed():
            if (rest & ~wrong).any() or rows.sum() > wrong.sum() / 2:  # they may stand for the whole log
                yield trial.take(np.flatnonzero(rows | ~trial.differing))
            yield part(rows, chosen=True)
        yield from (part(rows) for rows in by_value if (wrong & ~rows).any())

    def _by_value(self, rest: Mask) -> list[Mask]:
        """The rows of each of the columns' values in which far more differ than elsewhere."""
        wrong, best = self.unexplained, []
        for column in self._columns.values() if (rest & ~wrong).any() else ():
            size, hits = (np.bincount(column.codes[rows], minlength=len(column.values)) for rows in (rest, wrong))
            gain = _likelihood(hits, size) + _likelihood(wrong.sum() - hits, rest.sum() - size)
            gain = (gain - _likelihood(wrong.sum(), rest.sum())) * (hits * rest.sum() > size * wrong.sum())
            if gain.max() > UNLIKELY:
                best.append((gain.max(), rest & (column.codes == gain.argmax())))
        return [rows for _, rows in sorted(best, key=lambda pair: -pair[0])[:MOST_GROUPS]]

    def _like_a_seed(self) -> Iterator[Mask]:
        """Where several bugs have different rows: the most that one suspect reproduces, of those that fit some row.

        The seeds are the worst row, one with the commonest logged value, and two others.
        """
        trial, rows = self._trial, np.flatnonzero(self.unexplained)
        if len(trial.model.columns) > WIDEST_FOR_SEEDS:
            return
        _, firsts, counts = np.unique(trial.logged[rows, 0], return_index=True, return_counts=True)
        clear = rows[np.lexsort((trial.gaps[rows], trial.telling[rows]))]
        seeds = [
            clear[-len(rows) // 4],
            clear[-len(rows) // 2],
            rows[firsts[counts.argmax()]],
            rows[trial.gaps[rows].argmax()],
        ]
        some = trial.take(rows[:: 1 + len(rows) // ROWS_FOR_SEEDS])
        for seed in dict.fromkeys(seeds):
            single = replace(trial.take(np.array([seed])), is_part=True)
            suspects = (each for search in ONE_BUG for each in search(single) if single.explained(each)[0])
            pool = list(islice(suspects, MOST_FROM_SEED))
            best = sorted(pool, key=lambda each: -some.explained(each).sum())[:1]
            for suspect in (*best, *(each for each in pool if each.logs)):  # a fallback may well have few rows
                alike = self.unexplained & trial.explained(suspect)
                if trial.evidence(suspect, alike) > _log_choices(len(rows), int(alike.sum())):
                    yield alike

    def _explanation(self, diagnosis: Diagnosis, rows: Mask) -> Located:
        against = ~self._trial.differing & ~self._trial.explained(diagnosis.suspect)
        in_stretch = against.any() and self._stretch is not None and not (against & self._stretch).any()
        where = self._where(rows, against) if against.any() else None
        return Located(diagnosis, int(rows.sum()), not against.any(), where, bool(in_stretch))

    def _where(self, rows: Mask, against: Mask) -> Where | None:
        """A value that a cause's `rows` have, and that those which speak `against` it do not."""
        for name, column in self._columns.items():
            inside = column.codes == (code := np.bincount(column.codes[rows]).argmax())
            strays = (rows & ~inside).sum() + (against & inside).sum()
            if strays <= STRAYS * rows.sum() and _log_choices(int((rows | against).sum()), int(rows.sum())) > UNLIKELY:
                return Where(name, column.values[code])
        return None

    @cached_property
    def _columns(self) -> dict[str, CodedColumn]:
        """Those that are no features come first, since a host says more than a category that happens to go with it."""
        columns = self._trial.model.columns
        categories = self._trial.columns.values.categories.items()
        own = {
            columns[index].name: CodedColumn([*columns[index].keys, "(unlisted)", ""], slots)
            for index, slots in categories
        }
        for index in _looked_up(self._trial.model):
            levels, codes = np.unique(self._trial.columns.matrix[index], return_inverse=True)
            own[columns[index].name] = CodedColumn(["" if np.isnan(x) else plain(x) for x in levels.tolist()], codes)
        return {**self._others(), **own}

    @np.errstate(all="ignore")
    def companions(self) -> list[str]:
        """The columns and features that the unexplained gaps go with, closest first."""
        trial, rows = self._trial, self.unexplained | ~self._trial.differing
        views: list[Floats] = [self.unexplained.astype(np.float64)]
        if isinstance(trial.judge, Numbers):
            # A link makes an even gap in the score uneven in the result, and the reverse, so it must show in both.
            views = [(trial.logged - trial.judge.expected(trial.computed)[0])[:, 0]]
            if trial.fit is not None and trial.judge.link and not trial.is_softmax:
                views, rows = [*views, trial.fit[0][:, 0]], rows & trial.telling
        if rows.sum() < 2 * PARTS:
            return []
        ranks = [[_parts(form(view[rows]), 100) for view in views] for form in (np.asarray, np.abs)]

        def closeness(codes: Ints) -> float:
            return max(min(_share(codes, each) for each in by_view) for by_view in ranks)

        shares = {name: closeness(column.codes[rows]) for name, column in self._columns.items()}
        shares |= {trial.name(index): closeness(_parts(trial.columns.matrix[index, rows])) for index in trial.numeric}
        # A gap that goes with the score itself goes with every large feature, and that says nothing of them.
        of_score = closeness(_parts(trial.computed.scores[rows, 0]))
        least = max(LEAST_SHARE, of_score, max(shares.values(), default=0) / 2)
        return [name for name in sorted(shares, key=lambda name: -shares[name]) if shares[name] >= least][:3]


def _looked_up(model: Model) -> list[int]:
    """The number features that stand for categories, as R's factor(x) makes them."""
    nodes = (node for formula in model.formulas.terms.values() for node in walk(formula.tree))
    keys = (node.arguments[1] for node in nodes if isinstance(node, Call) and node.function == "lookup")
    return sorted({model.formulas.index[name] for key in keys for name in names_in(key)} & {*model.contract.numeric})


def _parts(numbers: Floats, count: int = PARTS) -> Ints:
    """By rank, with empty cells last."""
    return np.searchsorted(np.sort(numbers), numbers) * count // len(numbers)


def _share(codes: Ints, ranks: Ints) -> float:
    """How much of the gaps' variance lies between the groups. It is 0 if chance could give as much."""
    sizes, gaps = np.bincount(codes), ranks - ranks.mean()
    share = float((np.bincount(codes, gaps) ** 2 / sizes.clip(1)).sum() / (gaps @ gaps or 1))
    groups = np.count_nonzero(sizes)
    return share if share * len(gaps) > groups + 2 * math.sqrt(groups * UNLIKELY) + 2 * UNLIKELY else 0.0


def _likelihood(hits: Ints | np.integer, size: Ints | np.integer) -> Floats:
    """The logarithm, at the rate that fits best."""
    return np.asarray(sum(np.nan_to_num(count * np.log(count / size)) for count in (hits, size - hits)))


def _log_choices(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
