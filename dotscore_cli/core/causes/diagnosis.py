"""Names the bug behind a log: the first kind, from the simplest, of which one reproduces every row that is tried."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from dotscore_cli.core.causes import edge_bugs, feature_bugs, order_bugs, output_bugs
from dotscore_cli.core.causes.trial import Suspect, Trial
from dotscore_cli.core.causes.weight_bugs import Recovery

Search = Callable[[Trial], Iterator[Suspect]]
MOST_RIVALS = 20


@dataclass(frozen=True)
class Diagnosis:
    suspect: Suspect
    rivals: Sequence[Suspect]  # of the same kind, which fit as well
    tried: int  # how many rows it reproduces


def _searches(trial: Trial, in_log: Sequence[int]) -> Sequence[Search]:
    recovery = Recovery(trial)
    return (
        output_bugs.wrong_link,
        output_bugs.wrong_class,
        output_bugs.misused_bias,
        feature_bugs.all_unprepared,  # to skip centring adds a constant, which any fitted bias would match
        output_bugs.changed_bias,
        feature_bugs.one_unprepared,
        output_bugs.ties,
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
        lambda _: recovery.other_weights(),
    )


@np.errstate(all="ignore")  # a bug may well overflow, and then it does not fit
def diagnose(trial: Trial, in_log: Sequence[int]) -> Diagnosis | None:
    """`in_log` has the features in the order of the log's columns."""
    unlogged = np.isnan(trial.logged).any(axis=1)
    if unlogged.any():  # only an empty feature explains an empty score; otherwise the other rows may have a cause
        return _first(trial, [edge_bugs.other_empties]) or (
            diagnose(trial.take(np.flatnonzero(~unlogged)), in_log) if (trial.differing & ~unlogged).any() else None
        )
    return _first(trial, _searches(trial, in_log)) if trial.differing.any() else None


def _first(trial: Trial, searches: Sequence[Search]) -> Diagnosis | None:
    for search in searches:
        if fitting := list(islice(filter(trial.reproduces, search(trial)), MOST_RIVALS)):
            return Diagnosis(fitting[0], fitting[1:], len(trial))
    return None
