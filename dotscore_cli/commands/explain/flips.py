"""For each feature, the smallest change to it alone that gives a row another decision.

A number is probed outwards from its value, at every point where the score jumps or bends. Where the score is straight
between those, no flip can hide between two probes, since each band and each class holds one stretch of a line.
"""

import math
from dataclasses import dataclass

import numpy as np

from dotscore_cli.commands.explain.explanation import FlipDoubt
from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.core.layers import ACTIVATIONS
from dotscore_cli.core.model import Model
from dotscore_cli.core.terms import NumberTerm
from dotscore_cli.core.values import Values
from dotscore_cli.scan.spreads import Spreads
from dotscore_cli.schema.contract import ColumnSpec
from dotscore_cli.schema.notation import number_of

# A number is first probed at these multiples of its own size: closely nearby, then out to the ends of the floats.
REACHES = np.concatenate([[0], 10.0 ** np.arange(-12, -3), np.geomspace(1e-3, 1e3, 240), 10.0 ** np.arange(4, 309, 8)])
PARTS, NARROWINGS = np.linspace(0, 1, 129)[1:-1], 13
TINY = 1e-25  # about where narrowing ends, when there is no rounding error to stop it
DIGITS = (3, 5, 9, 13, 17)  # the fewest that flip are offered
NUMBERS_AT_ONCE = 1 << 20
MOST_PROBES = 50_000
NO_SCORE = -1


@dataclass(frozen=True, order=True)
class Crossing:
    distance: float
    to: float  # a number, or a category's slot
    label: str


@dataclass(frozen=True)
class Alternative:
    index: int
    to: float | str
    label: str
    size: float  # in standard deviations of the column
    doubt: FlipDoubt | None


@dataclass(frozen=True)
class Ray:
    """The numbers that a column allows on one side of `start`."""

    column: ColumnSpec
    start: float
    sign: int
    whole: bool

    def points(self, *parts: Floats) -> Floats:
        """Those of `parts` that are on it, or the whole numbers beside them, nearest first."""
        points, column = np.concatenate(parts, axis=None), self.column
        points = np.unique([np.floor(points), np.ceil(points)] if self.whole else points) + 0.0
        allowed = (
            np.isfinite(points) & (points >= column.low) & (points <= column.high) & ~np.isin(points, column.codes)
        )
        return points[allowed & (self.sign * (points - self.start) >= 0)][:: self.sign]


class FlipSearch:
    def __init__(self, model: Model, row: Values, spreads: Spreads) -> None:
        assert model.decider is not None
        self._model, self._row, self._decider, self._spreads = model, row, model.decider, spreads
        self._scored = model.score(row)
        self._dot = model.encoder.dot_product(self._scored.encoded)
        assert self._scored.decisions is not None
        self._labels = np.array(self._decider.labels)
        self._label = self._labels[self._scored.decisions[0]]
        self.incomplete: set[int] = set()  # the features for which a flip may have been missed

    @np.errstate(all="ignore")  # the farthest probes overflow
    def flip(self, index: int) -> Alternative | None:
        return self._other_category(index) if self._model.columns[index].keys else self._other_number(index)

    def _other_category(self, index: int) -> Alternative | None:
        """One that some row has, if any will do. Its size is that of a flag's change from 0 to 1, if as rare."""
        keys, shares = self._model.columns[index].keys, self._spreads.categories.get(index)
        every = np.arange(len(keys))
        seen = every if shares is None else every[shares[every] > 0]
        if not (found := self._confirmed(index, seen, None) or self._confirmed(index, every, None)):
            return None
        share = 0.5 if shares is None else min(float(shares[int(found.to)]), 0.5)
        size = 1 / math.sqrt(share * (1 - share)) if share else math.inf
        return Alternative(index, keys[int(found.to)], found.label, size, None if share else "unseen")

    def _other_number(self, index: int) -> Alternative | None:
        start, spread = self._start(index), self._spreads.numbers.get(index)
        only_whole = self._model.columns[index].whole
        whole = only_whole or (spread is not None and spread.decimals == 0)
        found = self._nearest(index, start, True) if whole else None
        if not (found := found if found or only_whole else self._nearest(index, start, False)):
            return None
        if spread is None:  # the feature's scale stands in for it, or else the value does
            scale = self._model.schema.features[index].scale
            return Alternative(
                index, found.to, found.label, found.distance / abs(scale if scale != 1 else start or 1), None
            )
        doubt: FlipDoubt | None = "fraction" if whole and found.to % 1 else None
        if not spread.low <= found.to <= spread.high:
            doubt = "below" if found.to < spread.low else "above"
        return Alternative(index, found.to, found.label, found.distance / spread.sd if spread.sd else math.inf, doubt)

    def _nearest(self, index: int, start: float, whole: bool) -> Crossing | None:
        rays = (Ray(self._model.columns[index], start, sign, whole) for sign in (-1, 1))
        edges = ((ray, edge) for ray in rays if (edge := self._crossing(index, ray)) is not None)
        return min(filter(None, (self._easy_to_type(index, ray, edge) for ray, edge in edges)), default=None)

    def _start(self, index: int) -> float:
        """The number to measure a change from. A cell with none starts as near the center as the data comes."""
        column, held = self._model.columns[index], float(self._row[index][0])
        held = number_of(column.fill) if math.isnan(held) else held
        if math.isnan(held) or held in column.codes:
            held, spread = self._model.schema.features[index].origin, self._spreads.numbers.get(index)
            held = min(max(held, spread.low), spread.high) if spread else held
        return min(max(held, column.low), column.high)

    def _crossing(self, index: int, ray: Ray) -> float | None:
        """The first number on the ray that has another label."""
        points = self._probes(index, ray)
        for _ in range(NARROWINGS):
            choices = self._tried(index, points)[1]
            flipped = (choices != NO_SCORE) & (self._labels[choices] != self._label)
            end = flipped.argmax() + 1 if flipped.any() else len(points)
            # Two bands can share a label, with a narrow one between them that no probe has landed in.
            gaps = np.flatnonzero(np.diff(choices[:end]))
            crossing = float(points[end - 1]) if flipped.any() else None
            ends = points[np.union1d(gaps, gaps + 1)]
            points = ray.points(ends, _between(points, gaps[:, None], PARTS))
            if len(points) <= len(ends):
                break
        return crossing

    def _probes(self, index: int, ray: Ray) -> Floats:
        model, term = self._model, self._model.terms.get(index)
        column, size = ray.column, max(abs(ray.start), abs(model.schema.features[index].scale))
        steps = np.array([*(term.steps() if term else ()), *column.edges, column.low, column.high])
        beside = (np.nextafter([*steps, *column.codes], end) for end in (-np.inf, np.inf))
        points = ray.points(ray.start + ray.sign * size * REACHES, steps, *beside)
        curves = [ACTIVATIONS[layer.activation] for layer in model.layers]
        is_curved = model.formulas.link or not all(curve.is_straight for curve in curves)
        if index in model.formulas.read or (is_curved and isinstance(term, NumberTerm)):
            self.incomplete.add(index)
        for depth, curve in enumerate(curves):
            z, bends = self._tried(index, points)[0][depth], []
            for level in curve.bends:
                shares = (level - z[:-1]) / np.diff(z, axis=0)
                gaps, units = np.nonzero((shares > 0) & (shares < 1))
                bends.append(_between(points, gaps, shares[gaps, units]))
            if sum(map(len, bends)) + len(points) > MOST_PROBES:
                self.incomplete.add(index)
                break
            points = ray.points(points, *bends)
        return points

    def _tried(self, index: int, cells: Floats) -> tuple[list[Floats], Ints]:
        """Each layer's outputs, and the decision, with each of these numbers in the feature's cell."""
        model = self._model
        if model.schema.has_formulas:
            parts = [model.score(rows) for rows in self._rows_with(index, cells)]
            dots = np.concatenate([model.encoder.dot_product(part.encoded) for part in parts])
            return model.outputs(dots), np.concatenate([np.where(p.failed, NO_SCORE, p.decisions) for p in parts])  # type: ignore[arg-type]
        term = model.terms[index]
        outputs = model.outputs(self._dot - term.contribute(self._row[index]) + term.contribute(cells))
        choices = self._decider.decide(outputs[-1], np.broadcast_to(self._scored.slack, outputs[-1].shape))
        return outputs, np.where(np.isfinite(outputs[-1]).all(axis=1), choices, NO_SCORE)

    def _easy_to_type(self, index: int, ray: Ray, edge: float) -> Crossing | None:
        """Tries round numbers at and on both sides of `edge`, with as few decimals as will do."""
        for decimals in [0] if ray.whole else self._decimals(index, ray.start, edge):
            near = [round(edge + steps * 10.0**-at, at) for at in {decimals, max(decimals, 0)} for steps in (-1, 0, 1)]
            near += [ray.start, *(end for end in (ray.column.low, ray.column.high) if min(near) <= end <= max(near))]
            if found := self._confirmed(index, ray.points(np.array(near)), ray.start):
                return found
        return None

    def _decimals(self, index: int, start: float, edge: float) -> list[int]:
        """Enough for a few digits of the change and the value, then more. The column's own come first, if fewer."""
        scale, place = self._model.schema.features[index].scale, self._model.encoder.place(index)
        slope = 0.0 if place is None else float(np.abs(self._model.weights[:, place] / scale).max())
        change = abs(edge - start)
        if change <= 4 * math.ulp(start) or 0 < change * slope <= 4 * self._scored.slack.max() or change < TINY:
            # The row is on the edge, so any change would do. This one is small beside the value and the score.
            change = min(max(abs(start), abs(scale)), 1 / slope if slope else math.inf)
        if not 0 < change < math.inf:
            return []
        size = min(change, max(abs(edge), change / 100))
        tries = [min(digits - 1 - math.floor(math.log10(size or change)), 300) for digits in DIGITS]
        spread = self._spreads.numbers.get(index)
        return [spread.decimals, *tries] if spread and spread.decimals and spread.decimals < tries[0] else tries

    def _confirmed(self, index: int, cells: Floats | Ints, start: float | None) -> Crossing | None:
        """Scores the row with each cell in full, exactly as `--set` would. Categories are as near as their scores."""
        found: list[Crossing] = []
        for rows in self._rows_with(index, cells):
            scored = self._model.score(rows)
            labels = self._labels[scored.decisions]
            moved = (
                np.abs(scored.scores - self._scored.scores).max(axis=1) if start is None else abs(rows[index] - start)
            )
            flipped = (labels != self._label) & ~scored.failed
            found += map(Crossing, *(column[flipped].tolist() for column in (moved, rows[index], labels)))
        return min(found, default=None)

    def _rows_with(self, index: int, cells: Floats | Ints) -> list[Values]:
        parts = np.array_split(cells, 1 + len(cells) * self._model.row_size // NUMBERS_AT_ONCE)
        return [self._row.take(np.zeros(len(part), dtype=int)).replaced({index: part}) for part in parts]


def _between(points: Floats, gaps: Ints, shares: Floats) -> Floats:
    """Numbers that lie these `shares` of the way from each of some points to the next."""
    return points[gaps] + (points[gaps + 1] - points[gaps]) * shares
