"""Recovers the weights in effect by least squares. They are the schema's in another order, or other weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from dotscore_cli.commands.verify.causes.order_bugs import polished, shuffled, stages
from dotscore_cli.commands.verify.causes.trial import (
    STANDARD_ERRORS,
    Bug,
    Recovered,
    Suspect,
    Trial,
    least_squares,
    shortened,
)
from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.schema.findings import Cause
from dotscore_cli.schema.wording import listed

MOST_WEIGHTS, LARGEST_DESIGN = 3000, 40_000_000
SPARE_ROWS = 10


@dataclass(frozen=True)
class Unknown:
    """One unknown: a number's weight, the weight of a slot, or the bias."""

    feature: int | None
    slot: int | None
    output: int
    value: float


def any_shuffle(trial: Trial) -> Iterator[Suspect]:
    return _recovery(trial).shuffles()


def other_weights(trial: Trial) -> Iterator[Suspect]:
    return _recovery(trial).other_weights()


@lru_cache(2)
def _recovery(trial: Trial) -> "Recovery":
    return Recovery(trial)


class Recovery:
    """The unknowns are those of each output in turn, and each output's last is its bias."""

    def __init__(self, trial: Trial) -> None:
        self._trial, model = trial, trial.model
        rows: list[tuple[int | None, int | None, Floats]] = [
            (index, None, weights) for index, weights in zip(trial.weighted, model.weights.T, strict=True)
        ]
        for index, lookup in ((term.index, term) for term in model.encoder.lookups):
            # A weighted number's first slot holds its ordinary cells, which add only their product.
            used = [s for s in np.unique(trial.encoded.slots[index]).tolist() if s or lookup.weights.weight is None]
            rows += ((index, slot, lookup.table[slot]) for slot in used)
        rows.append((None, None, model.bias))
        self._each, self._outputs = len(rows), len(model.bias)
        self._weights = [Unknown(i, slot, out, float(w[out])) for out in range(self._outputs) for i, slot, w in rows]

    def shuffles(self) -> Iterator[Suspect]:
        trial, model, weighted = self._trial, self._trial.model, self._trial.weighted
        if trial.linear_fit is None or self._fit is None or len(weighted) < 2:
            return
        gain, error = (part[: len(weighted)] for part in self._fit)
        moved = np.flatnonzero(np.abs(gain) > STANDARD_ERRORS * error)
        scales = np.array([model.terms[index].weights.scale for index in weighted])
        for scaled in stages(trial):
            unit, x = (1.0, trial.encoded.x) if scaled else (scales, (trial.encoded.x + model.centers) * scales)
            # A column's weight in effect is that of the feature which reads it, so the two sort alike.
            due, found = model.weights[0] / unit, (model.weights[0] + gain) / unit
            order: Ints = np.arange(len(weighted))
            order[moved[due[moved].argsort()]] = moved[found[moved].argsort()]
            order = polished(order, due, x, trial.linear_fit)
            shuffle = {weighted[a]: weighted[b] for a, b in enumerate(order.tolist()) if a != b}
            if shuffle and (suspect := shuffled(trial, shuffle, scaled, fitted=len(shuffle))):
                yield suspect

    def other_weights(self) -> Iterator[Suspect]:
        """Blames as few weights as will do."""
        if self._fit is None:
            return
        gain, error = self._fit
        clear = np.flatnonzero(np.abs(gain) > STANDARD_ERRORS * error)
        for blamed in (
            clear,
            np.union1d(clear, np.arange(len(gain))[self._each - 1 :: self._each]),
            np.arange(len(gain)),
        ):
            if len(blamed) and self._trial.reproduces(suspect := self._suspect(blamed)):
                yield suspect
                return

    def _suspect(self, blamed: Ints) -> Suspect:
        gain, error = self._fitted(blamed)
        changes = zip((self._weights[place] for place in blamed), gain, error, strict=True)
        recovered = [self._recovered(weight, by, doubt) for weight, by, doubt in changes if abs(by) > 3 * doubt]
        changed = {each.feature for each in recovered}
        names = tuple(column.name for column in self._trial.model.columns if column.name in changed)

        def change(trial: Trial) -> Floats:
            by_output = gain[:, None] * np.eye(self._outputs)[blamed // self._each]
            return np.asarray(self._design(trial, blamed) @ by_output)

        does = f"runs other weights for {listed(names)}" if names else "runs other weights"
        return Suspect(Cause("weights", names), does, Bug(changes=[change]), fitted=len(blamed), weights=recovered)

    def _recovered(self, weight: Unknown, gain: float, error: float) -> Recovered:
        in_effect = shortened(weight.value + gain, error)
        term = None if weight.feature is None else self._trial.model.terms[weight.feature]
        key = [term.slot_names()[weight.slot]] if term and weight.slot is not None else []
        key += [f"for {name}" for name in self._trial.schema.classes[weight.output :][:1]]
        return Recovered(term.name if term else None, " ".join(filter(None, key)), weight.value, in_effect)

    @cached_property
    def _fit(self) -> tuple[Floats, Floats] | None:
        """What each weight has gained, with its standard error. None if the rows cannot tell."""
        trial = self._trial
        if trial.fit is None or trial.model.layers or len(self._weights) * trial.logged.size > LARGEST_DESIGN:
            return None
        if len(self._weights) > min(MOST_WEIGHTS, np.isfinite(trial.fit[1]).sum() - SPARE_ROWS):
            return None
        return self._fitted(np.arange(len(self._weights)))

    def _fitted(self, places: Ints) -> tuple[Floats, Floats]:
        trial, outputs = self._trial, places // self._each
        assert trial.fit is not None
        design, biases = self._design(trial, places), np.flatnonzero(places % self._each == self._each - 1)
        means = design.mean(axis=0) * np.isin(outputs, outputs[biases])  # centred columns are far better conditioned
        means[biases] = 0
        shown = trial.seen((design - means).T[:, :, None] * np.eye(self._outputs)[outputs, None, :])
        gain, error = least_squares(shown.reshape(len(places), -1).T, trial.fit[0].ravel(), trial.fit[1].ravel())
        for bias in biases:
            its = outputs == outputs[bias]
            gain[bias] -= means[its] @ gain[its]
            error[bias] = np.hypot(error[bias], np.linalg.norm(means[its] * error[its]))
        if trial.is_softmax and len(places) == len(self._weights):
            # A weight can move by as much in every class. This leaves most classes as they were.
            by_class = gain.reshape(self._outputs, -1)
            by_class -= np.sort(by_class, axis=0)[(self._outputs - 1) // 2]
            error[:] = np.tile(2 * error.reshape(self._outputs, -1).max(axis=0), self._outputs)
        for bias in biases:
            its_own = slice(np.searchsorted(outputs, outputs[bias]), bias + 1)
            self._level(places[its_own], gain[its_own], error[its_own])
        return gain, error

    def _level(self, places: Ints, gain: Floats, error: Floats) -> None:
        """A constant can move between the bias and all of a feature's slots. This leaves most slots as they were."""
        owners = np.array([-1 if (w := self._weights[place]).slot is None else w.feature for place in places])
        for index, lookup in ((term.index, term) for term in self._trial.model.encoder.lookups):
            slots = np.flatnonzero(owners == index)
            if lookup.weights.weight is None and len(slots) == len(np.unique(self._trial.encoded.slots[index])):
                usual = slots[gain[slots].argsort()[(len(slots) - 1) // 2]]
                gain[-1] += gain[usual]
                gain[slots] -= gain[usual]
                error[[*slots, -1]] = np.hypot(error[[*slots, -1]], error[usual])

    def _design(self, trial: Trial, places: Ints) -> Floats:
        def column(weight: Unknown) -> Floats:
            if weight.feature is None:
                return np.ones(len(trial))
            if weight.slot is None:
                return trial.encoded.x[:, trial.model.encoder.place(weight.feature)]
            return np.where(trial.encoded.slots[weight.feature] == weight.slot, 1.0, 0.0)

        return np.array([column(self._weights[place]) for place in places]).T
