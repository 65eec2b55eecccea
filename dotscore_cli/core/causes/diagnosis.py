"""Names the bug behind a log: the first kind, from the simplest, of which one reproduces every row that is tried."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np

from dotscore_cli.core.causes import descent, edge_bugs, feature_bugs, order_bugs, output_bugs, rounding_bugs
from dotscore_cli.core.causes.trial import Suspect, Trial
from dotscore_cli.core.causes.weight_bugs import Recovery

Search = Callable[[Trial], Iterator[Suspect]]
MOST_RIVALS = 20


@dataclass(frozen=True)
class Diagnosis:
    suspect: Suspect
    rivals: Sequence[Suspect]  # which fit as well
    tried: int  # how many rows it reproduces
    saturated: bool  # whether most of those are at the limit of the link, and so prove little


def _searches(trial: Trial, in_log: Sequence[int]) -> Sequence[Search]:
    recovery = Recovery(trial)
    return (
        output_bugs.wrong_link,
        output_bugs.wrong_class,
        output_bugs.misused_bias,
        feature_bugs.all_unprepared,  # to skip centring adds a constant, which any fitted bias would match
        rounding_bugs.cut_off,
        rounding_bugs.padded,
        output_bugs.changed_bias,
        feature_bugs.one_unprepared,
        rounding_bugs.ties,
        edge_bugs.other_edges,
        edge_bugs.other_empties,
        edge_bugs.fitted_empties,
        feature_bugs.other_unit,
        feature_bugs.fitted_unit,
        order_bugs.pairs,
        partial(order_bugs.whole_orders, in_log=in_log),
        order_bugs.triples,
        order_bugs.stretches,
        lambda _: recovery.shuffles(),
        descent.any_order,
        lambda _: recovery.other_weights(),
    )


@np.errstate(all="ignore")  # a bug may well overflow, and then it does not fit
def diagnose(trial: Trial, in_log: Sequence[int]) -> Diagnosis | None:
    """`in_log` has the features in the order of the log's columns."""
    unlogged = np.isnan(trial.logged).any(axis=1)
    if unlogged.any():  # only an empty feature explains an empty score; otherwise the other rows may have a cause
        if (found := _first(trial, [edge_bugs.other_empties])) or not (trial.differing & ~unlogged).any():
            return found
        trial = trial.take(np.flatnonzero(~unlogged))
    if not trial.differing.any():
        return None
    found = _first(trial, _searches(trial, in_log))
    if found is None and (coarser := rounding_bugs.without_padding(trial)):
        return diagnose(Trial(trial.columns, trial.logged, coarser), in_log)
    return found


def _first(trial: Trial, searches: Sequence[Search]) -> Diagnosis | None:
    found = (filter(trial.reproduces, search(trial)) for search in searches)
    for suspects in found:
        if fitting := list(islice(suspects, MOST_RIVALS)):
            if saturated := trial.is_saturated:  # bugs of many kinds end at the same 0 and 1
                later = (suspect for suspect in chain.from_iterable(found) if not suspect.fitted)
                fitting = sorted([*fitting, *islice(later, MOST_RIVALS)], key=lambda suspect: suspect.fitted)
            suspect, *rivals = {suspect.does: suspect for suspect in fitting}.values()
            return Diagnosis(suspect, rivals, len(trial), saturated)
    return None
