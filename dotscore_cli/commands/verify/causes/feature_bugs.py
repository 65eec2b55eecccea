"""Bugs in what is done to one feature or term before the dot product: scaling, units, functions, caps and constants."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
from msgspec.structs import replace

from dotscore_cli.commands.profile.units import FACTORS
from dotscore_cli.commands.verify.causes.trial import STANDARD_ERRORS, Bug, Suspect, Trial, changed, middle, shortened
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.expression import COMPARISONS, Call, Expression, call, walk
from dotscore_cli.schema.findings import Cause
from dotscore_cli.schema.wording import listed, plain, quoted, rescaling

SKIPPED: dict[str, dict[str, Any]] = {
    "centring": {"center": 0.0},
    "scaling": {"scale": 1.0},
    "centring and scaling": {"center": 0.0, "scale": 1.0},
}
TRANSFORMS: dict[str, Callable[[Floats], Floats]] = {
    "cuts {} to a whole number": np.trunc,
    "rounds {} to a whole number": lambda cells: np.trunc(cells + np.copysign(0.5, cells)),
    "rounds {} to a whole number, with halves to the even one": np.round,
    "rounds {} down": np.floor,
    "rounds {} up": np.ceil,
    "takes the log of {}": np.log,
    "takes log1p of {}": np.log1p,
    "takes log10 of {}": np.log10,
    "takes log2 of {}": np.log2,
    "takes the square root of {}": np.sqrt,
    "squares {}": np.square,
    "takes the absolute value of {}": np.abs,
}
LOGS = ("log", "log10", "log2", "log1p")
# A function of a term, what production does, and what it makes of the arguments.
MISTAKES: list[tuple[str, str, Callable[..., Expression]]] = [
    (
        "/",
        "divides in whole numbers",
        lambda *a: call("*", call("sign", x := call("/", *a)), call("floor", call("abs", x))),
    ),
    *(
        (name, f"leaves out {name}", lambda x, *_: x)
        for name in (*LOGS, "sqrt", "abs", "floor", "ceil", "round", "clip")
    ),
    *(
        (ours, f"has {theirs} for {ours}", partial(call, theirs))
        for alike in (LOGS, ("floor", "ceil"), ("min", "max"), ("<", "<="), (">", ">="))
        for ours, theirs in permutations(alike, 2)
    ),
]
CODES = (1, -1, -999, 999, 9999)  # which often stand for a value that was not found
MOST_KEYS = 50


def all_unprepared(trial: Trial) -> Iterator[Suspect]:
    return _unprepared(trial, trial.weighted, "")


def one_unprepared(trial: Trial) -> Iterator[Suspect]:
    for index in sorted({*trial.weighted} & {*trial.followed}):
        yield from _unprepared(trial, [index], f" for {trial.name(index)}")


def _unprepared(trial: Trial, indices: Sequence[int], scope: str) -> Iterator[Suspect]:
    features = {index: trial.model.terms[index].weights for index in indices}
    centred, scaled = any(f.origin for f in features.values()), any(f.scale != 1 for f in features.values())
    for (step, keys), applies in zip(SKIPPED.items(), (centred, scaled, centred and scaled), strict=True):
        if applies:
            bare = {index: replace(feature, **keys) for index, feature in features.items()}
            bare = {i: f for i, f in bare.items() if (f.origin, f.scale) != (features[i].origin, features[i].scale)}
            cause = Cause("preprocessing", tuple(feature.name for feature in bare.values()))
            variants = {index: trial.weighed_as(index, feature).variants[index] for index, feature in bare.items()}
            yield Suspect(cause, f"skips {step}{scope}", Bug(variants=variants))


def other_functions(trial: Trial) -> Iterator[Suspect]:
    """In one term, or in all that have the function."""
    trees = {index: formula.tree for index, formula in trial.model.formulas.terms.items()}
    calls = {index: {node.function for node in walk(tree) if isinstance(node, Call)} for index, tree in trees.items()}
    for function, does, mistaken in MISTAKES:
        having = [index for index in trees if function in calls[index]]
        for indices in [[index] for index in having if index in trial.followed] + [having] * (len(having) > 1):
            names = tuple(map(trial.name, indices))
            bug = Bug(trees={index: _rewritten(trees[index], function, mistaken) for index in indices})
            cause = Cause("bin-edge" if function in COMPARISONS else "transform", names)
            yield Suspect(cause, f"{does} in {listed(names)}", bug)


def _rewritten(node: Expression, function: str, mistaken: Callable[..., Expression]) -> Expression:
    if not isinstance(node, Call):
        return node
    arguments = tuple(_rewritten(argument, function, mistaken) for argument in node.arguments)
    return mistaken(*arguments) if node.function == function else Call(node.function, arguments)


def other_cells(trial: Trial) -> Iterator[Suspect]:
    """These are one search, since several may come to the same: a share that is cut to a whole number is 0."""
    followed = set(trial.followed)
    for name, members in trial.model.contributions.items():
        if not followed.isdisjoint(members):
            cause, is_plain = Cause("scale", (name,)), _is_plain(trial, members[0]) and not members[1:]
            # For such a number, a weight that is lost is lost in every row, and in only some it is the cell that is 0.
            if not (is_plain and trial.is_part):
                yield Suspect(cause, f"drops {name}", _times(members, 0))
            if not is_plain:
                yield Suspect(cause, f"negates the contribution of {name}", _times(members, -1))
    for index in trial.numeric:
        name = trial.name(index)
        if trial.is_part or not _is_plain(trial, index):
            yield Suspect(Cause("constant", (name,)), f"has 0 for {name}", _in_unit(index, 0))
            if trial.model.columns[index].allows_empty:
                yield Suspect(Cause("constant", (name,)), f"has 0 for {name}", _constant(index, 0))
        for factor in FACTORS:
            cause, does = Cause("scale", (name,)), f"has {name} {rescaling(factor)}"
            yield Suspect(cause, does, _in_unit(index, factor))
            if trial.model.columns[index].codes:
                yield Suspect(cause, does, Bug({index: partial(_codes_too, index, factor)}))
        for step in (1, -1) if index in trial.model.formulas.read else ():  # elsewhere it is a bias, or a bin's edge
            does = f"has {name} too {'high' if step > 0 else 'low'} by 1"
            yield Suspect(Cause("transform", (name,)), does, changed(index, partial(np.add, step)))
        for does, transform in TRANSFORMS.items():
            yield Suspect(Cause("transform", (name,)), does.replace("{}", name), changed(index, transform))
        if index in trial.model.terms and (weights := trial.model.terms[index].weights).scale != 1:
            bug = changed(index, partial(_divided_whole, weights.origin, weights.scale))
            yield Suspect(Cause("transform", (name,)), f"divides in whole numbers to scale {name}", bug)


def _is_plain(trial: Trial, index: int) -> bool:
    """Whether all that a feature or term does is to be multiplied."""
    term = trial.model.terms.get(index)
    return bool(term and not term.looks_up and not term.weights.origin and index not in trial.model.formulas.read)


def _divided_whole(center: float, scale: float, cells: Floats) -> Floats:
    return np.asarray(center + scale * np.trunc((cells - center) / scale))


def _times(members: Sequence[int], factor: float) -> Bug:
    return Bug(changes=[lambda trial: (factor - 1) * np.sum([trial.columns.contribution(i) for i in members], axis=0)])


def _in_unit(index: int, factor: float) -> Bug:
    return changed(index, lambda cells: cells * factor)


def _codes_too(index: int, factor: float, trial: Trial) -> Floats:
    return np.asarray(trial.columns.matrix[index] * factor)


def _constant(index: int, value: float) -> Bug:
    return Bug({index: lambda trial: np.full_like(trial.columns.cells[index], value)})


def fitted_unit(trial: Trial) -> Iterator[Suspect]:
    for index in trial.numeric:
        factor, error = trial.fitted(partial(_in_unit, index), 1) or (1, 0)
        if abs(factor - 1) > STANDARD_ERRORS * error:
            does = f"has {trial.name(index)} {rescaling(shortened(factor, error))}"
            if _is_plain(trial, index) and isinstance(weight := trial.model.terms[index].weights.weight, float):
                does += f", or gives it a weight of {plain(shortened(weight * factor, abs(weight) * error))}"
            yield Suspect(Cause("scale", (trial.name(index),)), does, _in_unit(index, factor), fitted=1)


def one_value(trial: Trial) -> Iterator[Suspect]:
    for index in trial.followed:
        name, keys, cells = trial.name(index), trial.model.columns[index].keys, trial.columns.matrix[index]
        cause = Cause("constant", (name,))
        for slot, key in enumerate(keys[:MOST_KEYS]):
            yield Suspect(cause, f"has {quoted(key)} for {name}", _constant(index, slot), fitted=1, leeway=1)
        for value, bin_ in _within_bins(trial, index):
            yield Suspect(cause, f"has one value {bin_} for {name}", _constant(index, value), fitted=1, leeway=1)
        for code in () if keys else CODES:
            yield Suspect(cause, f"has {code} for {name}", _constant(index, code))
        # Some value far from any cell would match the loss of a feature beside any bug in the bias.
        fit = None if keys else trial.fitted(partial(_constant, index), middle(cells))
        if fit and (cells <= fit[0]).any() and (cells >= fit[0]).any():
            yield Suspect(cause, f"has {plain(shortened(*fit))} for {name}", _constant(index, fit[0]), fitted=1)


def _within_bins(trial: Trial, index: int) -> list[tuple[float, str]]:
    """A number from each bin, and what the bin is called."""
    if index not in trial.model.terms or len((term := trial.model.terms[index]).weights.bins or ()) < 2:
        return []
    return list(zip([np.nextafter(term.steps()[0], -np.inf), *term.steps()], term.slot_names(), strict=False))[
        :MOST_KEYS
    ]


def clipped(trial: Trial) -> Iterator[Suspect]:
    """Only rows that agree can tell this from a constant. They lie together, between those that differ."""
    if not (agreeing := ~trial.differing & trial.telling).any():
        return
    for index in trial.numeric:
        name, cells = trial.name(index), trial.columns.matrix[index]
        cause, pivot, wrong = Cause("clip", (name,)), middle(cells[agreeing]), cells[trial.differing]
        nearest = [wrong.max(where=wrong < pivot, initial=-np.inf), wrong.min(where=wrong > pivot, initial=np.inf)]
        if ((cells < nearest[0]) | (cells > nearest[1]))[agreeing].mean() > 0.5:
            continue
        bounds, deeds = [-np.inf, np.inf], []
        for end, (verb, bound) in enumerate((("floors", np.maximum), ("caps", np.minimum))):
            for value, bin_ in _within_bins(trial, index):
                does = f"{verb} {name} at a value {bin_}"
                yield Suspect(cause, does, _bounded(index, bound, value), fitted=1, leeway=1)
            start = nearest[end] + (pivot - nearest[end]) / 100
            if np.isfinite(start) and (fit := trial.fitted(partial(_bounded, index, bound), start)):
                bounds[end] = fit[0]
                deeds.append(f"{verb} {name} at {plain(shortened(*fit))}")
        if deeds:
            bug = changed(index, partial(np.clip, a_min=bounds[0], a_max=bounds[1]))
            yield Suspect(cause, " and ".join(deeds), bug, fitted=len(deeds))


def _bounded(index: int, bound: np.ufunc, value: float) -> Bug:
    return changed(index, partial(bound, value))
