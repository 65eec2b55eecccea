"""Bugs after the dot product: in the bias, the link, the cut-off, the rounding or what is logged."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from dotscore_cli.commands.verify.causes.trial import (
    OFFSETS,
    STANDARD_ERRORS,
    Bug,
    Suspect,
    Trial,
    adding,
    least_squares,
    shortened,
)
from dotscore_cli.commands.verify.judges import (
    ALL_DIGITS,
    Computed,
    Decisions,
    Numbers,
    Precision,
    Step,
    link_at,
    link_in,
    through,
)
from dotscore_cli.core.arrays import Floats
from dotscore_cli.core.decision import FirstBand
from dotscore_cli.core.links import LINKS
from dotscore_cli.schema.findings import Cause
from dotscore_cli.schema.wording import counted, flag, listed, plain, quoted, rescaling

LINK, BIAS = Cause("link"), Cause("bias")
MOST_CLASSES = 50
UNKNOWN = Cause("unknown")
# Fewer different numbers than this may all be round by chance.
FEWEST_ROUND = 5


def wrong_link(trial: Trial) -> Iterator[Suspect]:
    judge, model = trial.judge, trial.model
    if not isinstance(judge, Numbers):
        return
    several = len(trial.schema.classes) > 1
    link = link_in(model) or LINKS["softmax" if several else "sigmoid"]
    once, linked = through(link), link.column
    steps: dict[str, tuple[Step, ...]] = {"applies the link twice": (once, once)}
    if judge.link:
        steps[f"logs the score as the {linked}"] = ()
    else:
        steps[f"logs the {linked} as the score"] = (once,)
    if linked == "probability":
        steps["logs the probability as a percentage"] = (once, _percent)
    if linked == "probability" and link.name != "softmax":
        steps["logs the other class's probability"] = (once, _complement)
    are_shares = 0 <= trial.logged.min() <= trial.logged.max() <= 1  # if not, it spares loading SciPy for probit
    for name, other in LINKS.items():
        if other is not link and (name != "softmax" or several) and (are_shares or other.column != "probability"):
            steps[f"applies {name} as the link"] = (through(other),)
    for does, chain in steps.items():
        yield Suspect(LINK, does, judge=replace(judge, steps=chain))


def wrong_class(trial: Trial) -> Iterator[Suspect]:
    judge, classes = trial.judge, trial.schema.classes
    if not classes or not isinstance(judge, Numbers):
        return
    every = tuple(range(len(classes)))
    if judge.outputs != every:
        for output, name in enumerate(classes):
            yield Suspect(LINK, f"logs the class {name}", judge=replace(judge, outputs=(output,)))
        return
    orders = {every[::-1]: "in reverse order", tuple(sorted(every, key=classes.__getitem__)): "in alphabetical order"}
    for a, b in combinations(every[:MOST_CLASSES], 2):
        order = tuple({a: b, b: a}.get(output, output) for output in every)
        orders[order] = f"with {classes[a]} and {classes[b]} in each other's places"
    for order, how in orders.items():
        yield Suspect(LINK, f"logs the classes {how}", judge=replace(judge, outputs=order))


def _percent(values: Floats, error: Floats, _: Computed) -> tuple[Floats, Floats]:
    return 100 * values, 100 * error


def _complement(values: Floats, error: Floats, _: Computed) -> tuple[Floats, Floats]:
    return 1 - values, error


def whole_score(trial: Trial) -> Iterator[Suspect]:
    yield Suspect(Cause("scale"), "negates the whole score, as if for the other class", Bug(factor=-1))
    yield Suspect(Cause("scale"), "doubles the whole score", Bug(factor=2))


def fitted_factor(trial: Trial) -> Iterator[Suspect]:
    factor, error = trial.fitted(lambda factor: Bug(factor=factor), 1) or (1, 0)
    if abs(factor - 1) > STANDARD_ERRORS * error:
        does = f"has the whole score {rescaling(shortened(factor, error))}"
        yield Suspect(Cause("scale"), does, Bug(factor=factor), fitted=1)


def one_result(trial: Trial) -> Iterator[Suspect]:
    """As a fallback gives. A decision that is always the same is more likely a cut-off's or a feature's doing."""
    if isinstance(trial.judge, Numbers):
        logged = trial.logged[0]
        does = f"logs {listed(list(map(plain, logged)))} whatever the features are"
        yield Suspect(Cause("constant"), does, logs=lambda _: (logged, 0 * logged), fitted=int(logged.any()), leeway=1)


def one_decision(trial: Trial) -> Iterator[Suspect]:
    if isinstance(trial.judge, Decisions):
        logged = trial.logged[0]
        does = f"decides {quoted(trial.judge.decider.labels[int(logged[0])])} whatever the features are"
        yield Suspect(Cause("constant"), does, logs=lambda _: (logged, 0 * logged), fitted=1)


def other_row(trial: Trial) -> Iterator[Suspect]:
    for place, offset in enumerate(OFFSETS):
        if trial.nearby is not None and np.isfinite(trial.nearby[trial.differing, place, 0, 0]).mean() > 0.5:
            does = f"logs each result {counted(abs(offset), 'row')} {'late' if offset < 0 else 'early'}"
            yield Suspect(Cause("row-shift"), does, logs=partial(_of_neighbour, place))


def _of_neighbour(place: int, trial: Trial) -> tuple[Floats, Floats]:
    """A row with no such neighbour in the log may hold anything."""
    assert trial.nearby is not None
    expected, error = trial.nearby[:, place].swapaxes(0, 1)
    return np.where(np.isnan(expected), trial.logged, expected), np.nan_to_num(error)


def misused_bias(trial: Trial) -> Iterator[Suspect]:
    first, layers = trial.model.bias, trial.model.layers
    for times, verb in ((-1, "leaves out"), (1, "doubles"), (-2, "negates")):
        name = "the first layer's bias" if layers else "the bias"
        yield Suspect(BIAS, f"{verb} {name}", adding(times * first))
        if layers:
            yield Suspect(BIAS, f"{verb} the last layer's bias", Bug(shift=times * layers[-1].bias))


def changed_bias(trial: Trial) -> Iterator[Suspect]:
    if trial.fit is None:
        return
    bias = trial.model.layers[-1].bias if trial.model.layers else trial.model.bias
    design = trial.seen(np.eye(len(bias))[:, None, :].repeat(len(trial), axis=1)).reshape(len(bias), -1).T
    shift, errors = least_squares(design, trial.fit[0].ravel(), trial.fit[1].ravel())
    if trial.is_softmax:  # a constant in every class changes nothing, so most are left as they were
        shift, errors = shift - np.sort(shift)[(len(shift) - 1) // 2], 2 * errors
    shown, error = list(map(shortened, (bias + shift).tolist(), errors)), errors.max()
    does = f"has a bias of {listed(list(map(plain, shown)))}, in place of {listed(list(map(plain, bias)))}"
    if trial.schema.link == "exp" and len(bias) == 1:  # as a loading does, or an exposure in another unit
        factor = float(np.exp(shift[0]))
        does += f", or has the prediction {rescaling(shortened(factor, factor * error))}"
    # Many rows pin one bias down. Twice the tolerance would let it pass for a point that most rows of a scorecard lose.
    leeway = min(2, 1 + STANDARD_ERRORS * error / trial.fit[1].min()) if trial.linear_fit else 2
    yield Suspect(BIAS, does, Bug(shift=shift), fitted=1, leeway=leeway)


def ties(trial: Trial) -> Iterator[Suspect]:
    if isinstance(trial.judge, Decisions):
        does = "decides otherwise just where a score is tied or on a threshold, as > in place of >= would"
        yield Suspect(Cause("threshold"), does, judge=replace(trial.judge, ties_go_either_way=True))


def other_thresholds(trial: Trial) -> Iterator[Suspect]:
    """Each lies between the last row that production let into its band and the first that it passed on."""
    judge, computed = trial.judge, trial.computed
    if not isinstance(judge, Decisions) or not isinstance(bands := judge.decider, FirstBand):
        return
    linked = link_at(judge.own, computed).apply(computed.scores) if judge.own else computed.scores
    near, far, moved, left = copy(bands), copy(bands), [], np.ones(len(trial), dtype=bool)
    near.thresholds, far.thresholds = list(bands.thresholds), list(bands.thresholds)
    for band, (threshold, condition) in enumerate(zip(bands.thresholds, bands.conditions, strict=True)):
        taken = left & (trial.logged[:, 0] == bands.labels.index(bands.labels[band]))
        due, left = threshold.holds(*threshold.lead(computed.scores, computed.slack, linked)), left & ~taken
        if taken.any() and left.any() and ((taken & ~due) | (left & due)).any():
            values = (computed.scores if threshold.subject == "score" else linked)[:, 0]
            lead = values if threshold.above else -values
            last, first = np.where(taken, lead, np.inf).argmin(), np.where(left, lead, -np.inf).argmax()
            if lead[last] <= lead[first]:
                return
            near.thresholds[band] = replace(threshold, value=values[last], inclusive=True)
            far.thresholds[band] = replace(threshold, value=values[first], inclusive=False)
            low, high = np.sort((computed.scores if condition.subject == "score" else linked)[[last, first], 0])
            moved.append(f"has the cut-off of {condition} between {' and '.join(_around(low, high))}")
    if moved:
        other_end = Suspect(Cause("threshold"), "", judge=replace(judge, decider=far))
        yield replace(
            other_end,
            does="; and ".join(moved),
            judge=replace(judge, decider=near),
            fitted=1,
            leeway=1,
            or_else=other_end,
        )


def _around(low: float, high: float) -> list[str]:
    """Short numbers that still have the range between them."""
    decimals = 1 - int(np.floor(np.log10(max(high - low, 1e-12))))
    outwards = ((low, np.floor), (high, np.ceil))
    return [plain(round(whole(round(end * 10.0**decimals, 6)) / 10.0**decimals, decimals)) for end, whole in outwards]


def cut_off(trial: Trial) -> Iterator[Suspect]:
    """As `int()` does. A fitted bias would match it too."""
    judge = trial.judge
    if not isinstance(judge, Numbers) or not isinstance(judge.tolerance, Precision) or judge.tolerance.is_full:
        return
    unit = 10.0**judge.tolerance.place

    def suspect(how: str, whole: np.ufunc) -> Suspect:
        def cut(values: Floats, error: Floats, _: Computed) -> tuple[Floats, Floats]:
            return whole(np.round(values / unit, 6)) * unit, error

        does = f"rounds {how}, and not to the nearest; if that is meant, pass " + flag("tolerance", unit)
        return Suspect(UNKNOWN, does, judge=replace(judge, steps=(*judge.chain, cut)))

    yield suspect("down", np.floor)
    yield suspect("up", np.ceil)
    if trial.logged.min() < 0 < trial.logged.max():
        yield suspect("towards zero", np.trunc)


def padded(trial: Trial) -> Iterator[Suspect]:
    """Zeros that were printed claim a precision, so they are held to it; but they may only fill a column."""
    if (judge := without_padding(trial)) and isinstance(judge.tolerance, Precision):
        unit = 10.0**judge.tolerance.place
        does = f"rounds to {unit:g}, and prints zeros after that; if that is meant, pass " + flag("tolerance", unit / 2)
        yield Suspect(UNKNOWN, does, judge=judge)


def without_padding(trial: Trial) -> Numbers | None:
    """A judge that takes no notice of the zeros that end every logged number, if there are any."""
    judge, logged = trial.judge, trial.logged
    if isinstance(judge, Numbers) and isinstance(judge.tolerance, Precision) and len(np.unique(logged)) >= FEWEST_ROUND:
        for decimals in range(min(-judge.tolerance.place, ALL_DIGITS)):
            if (logged.round(decimals) == logged).all():
                return replace(judge, tolerance=replace(judge.tolerance, place=-decimals))
    return None
