"""Finds the columns that have died: wholly empty, wholly unlisted, stuck at a filler, or a copy of another."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dotscore_cli.commands.profile.likeness import Likeness
from dotscore_cli.commands.profile.quantiles import common_values, edges_of
from dotscore_cli.commands.profile.sampled_cells import SampledColumns
from dotscore_cli.commands.profile.shapes import Steps
from dotscore_cli.core.arrays import Floats, Mask
from dotscore_cli.schema.profile import Distribution
from dotscore_cli.schema.wording import plain

# A state that chance gives more often than this, in a file of this size, is not called broken.
CHANCE = 1e-6
# A column that was empty or unlisted in more rows than this may well be so in all of one month's or one region's.
NEARLY_ALWAYS = 0.9
# What programs write for "no value": 0, -1, a run of nines such as -999 or 99.99, or the limit of an integer type.
FILLER = re.compile(r"0|-1|-9|-?99+(\.9+)?|-?99+8|-?3276[78]|65535|-?214748364[78]|4294967295")
HOURS = 24  # the longest cycle that is counted from 0
FEWEST_VARIED = 10
# The shares of the profiled rows that make a precedent: with no cell, with the filler, and where two columns may agree.
OFTEN_BLANK, OFTEN_FILLED, OFTEN_EQUAL = 0.5, 0.2, 0.9


@dataclass(frozen=True)
class Broken:
    features: tuple[int, ...]  # the dead column, then any that it copies
    state: str
    has_precedent: bool  # some of the profiled rows may have been so, and then a file of just those would be
    usual: float = 0  # their share
    filler: float | None = None

    def rows_in(self, columns: SampledColumns) -> Mask:
        """Which of some other rows are stuck or blank in the same way."""
        index = self.features[0]
        return np.logical_or(*_blanks(columns, index)) if self.filler is None else columns.numbers(index) == self.filler


def broken_columns(
    likeness: Likeness, columns: SampledColumns, own: Sequence[float], features: Sequence[int]
) -> Iterator[Broken]:
    """Among these `features`. `own` is each column's distance from its profile."""
    names, originals = columns.model.schema.names, dict[int, int]()
    for index in sorted(features, key=own.__getitem__):  # of two equal columns, the one that fits is the original
        healthy = likeness.healthy[index]
        if found := _blank(columns, index, healthy) or _stuck(columns, index, healthy):
            yield found
            continue
        cells = _comparable(columns, index)
        first = originals.setdefault(hash(cells.tobytes()), index)
        if first != index and _is_copy(cells, unlike := _unlike(healthy, likeness.healthy[first])):
            state = f"equal to {names[first]} in every row, unlike in the profile"
            yield Broken((index, first), state, 1 - unlike > OFTEN_EQUAL)


def _blanks(columns: SampledColumns, index: int) -> tuple[Mask, Mask]:
    """The cells that are unlisted, and those that are empty."""
    if (column := columns.model.columns[index]).categories is None:
        return np.zeros(len(columns), dtype=bool), np.isnan(columns.numbers(index))
    return columns.values[index] == column.unknown_slot, columns.values[index] == column.empty_slot


def _blank(columns: SampledColumns, index: int, healthy: Distribution) -> Broken | None:
    unlisted, empty = _blanks(columns, index)
    if not (unlisted | empty).all():
        return None
    # `unknown` may stand for a category that was left out, and one region's file may hold only that.
    like_a_category = healthy.unlisted >= 0.5 / (len(healthy.categories or ()) + 1)
    if unlisted.any() and like_a_category and len(columns.text(index).take(np.flatnonzero(unlisted)).unique()) == 1:
        return None
    state, was = ("unlisted", healthy.unlisted) if unlisted.any() else ("empty", 0.0)
    if unlisted.any() and empty.any():
        state = "unlisted or empty"
    was += healthy.empty if empty.any() else 0
    if was > NEARLY_ALWAYS or was ** len(columns) > CHANCE:
        return None
    return Broken((index,), f"{state} in every row, against {was:.0%} of rows in the profile", was > OFTEN_BLANK, was)


def _stuck(columns: SampledColumns, index: int, healthy: Distribution) -> Broken | None:
    """Any other constant may be healthy: one month's file has one month, and one rate of interest."""
    if not healthy.quantiles or healthy.empty == 1:
        return None
    numbers = columns.numbers(index)
    filled = numbers[~np.isnan(numbers)]
    if len(filled) < FEWEST_VARIED or (filled != filled[0]).any():
        return None
    value = float(filled[0])
    if not (FILLER.fullmatch(plain(value)) or value in columns.model.columns[index].codes):
        return None
    levels = {level: share / (1 - healthy.empty) for level, share in common_values(healthy.quantiles).items() if share}
    steps = Steps.of([healthy])
    # A rare flag's 0 has no step to itself, so the whole step that holds it counts.
    was = float(steps.shares[0] @ steps.count(filled)[0]) / (1 - healthy.empty) if value == 0 else levels.get(value, 0)
    if was > 0.5 or was ** len(filled) > CHANCE or _is_a_level(value, levels):
        return None
    state = f"stuck at {plain(value)}, though it varies in the profile"
    return Broken((index,), state, value in levels and was > OFTEN_FILLED, was, value)


def _is_a_level(value: float, levels: dict[float, float]) -> bool:
    """Whether the column only labels groups, as a flag, a weekday or a year does, and `value` may be one of them."""
    if len(levels) > HOURS or sum(levels.values()) < 0.8:
        return False
    if len(levels) <= 2 and abs(value) <= 1:
        return True
    # A count, such as of children, has many levels too, but they are far from equally common.
    labels = len(levels) <= 4 or max(levels.values()) < 2 * np.quantile([*levels.values()], 0.25)
    return bool(labels) and min(levels) <= value <= 3 * max(levels) - 2 * min(levels) + 1  # later ones are to come


def _comparable(columns: SampledColumns, index: int) -> Floats:
    """A column's numbers, or for words a number that stands for each."""
    if not np.isinf(numbers := columns.numbers(index)).any():
        return np.where(np.isnan(numbers), np.inf, numbers + 0.0)
    words = columns.text(index).fill_null("").dictionary_encode()
    hashes = np.array([hash(word) for word in words.dictionary.to_pylist()], dtype=np.float64)
    return hashes[np.asarray(words.indices, dtype=np.int64)]


def _is_copy(cells: Floats, unlike: float) -> bool:
    """Two columns with these same `cells` may always have been nearly equal, or be mostly zeros."""
    counts = np.unique(cells, return_counts=True)[1]
    # Columns of a few values, such as flags, agree far more easily.
    enough = 2 if len(counts) >= FEWEST_VARIED else 7
    return bool(len(cells) - counts.max() >= FEWEST_VARIED and unlike * len(cells) >= enough)


def _unlike(one: Distribution, other: Distribution) -> float:
    """The least share of the profiled rows in which the two columns differed."""
    empty = abs(one.empty - other.empty)
    if one.categories is not None and other.categories is not None:
        gaps = (abs(one.categories[key] - other.categories[key]) for key in one.categories.keys() & other.categories)
        return max(empty, *gaps, 0)
    (x, below_x), (y, below_y) = _running_total(one), _running_total(other)
    if not (len(x) and len(y)):
        return empty
    cuts = np.concatenate([x, y])
    return max(empty, float(np.abs(np.interp(cuts, x, below_x) - np.interp(cuts, y, below_y)).max()))


def _running_total(column: Distribution) -> tuple[Floats, list[float]]:
    """The share of rows below each of some numbers. Categories count if they are numbers."""
    quantiles, levels = list(column.quantiles or ()), []
    for key, share in (column.categories or {}).items():
        with suppress(ValueError):
            levels.append((float(key), share))
    totals = np.cumsum([0, *(share for _, share in sorted(levels))]).tolist()
    for (level, _), (below, upto) in zip(sorted(levels), pairwise(totals), strict=True):
        quantiles += [("<", level, below), ("<=", level, upto)]
    return edges_of(quantiles), [share for _, _, share in quantiles]
