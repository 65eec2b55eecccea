"""Names the bug behind some rows: the first cause, from the simplest, that reproduces every one of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from dotscore_cli.commands.verify.causes import cell_bugs, feature_bugs, order_bugs, output_bugs, rounding, weight_bugs
from dotscore_cli.commands.verify.causes.trial import ODDS, Change, Search, Suspect, Trial, misfit
from dotscore_cli.schema.findings import Cause

MOST_RIVALS = 20
MOST_GUESSES = 3  # where more causes than this end at the same 0 and 1, none is named
AT_LIMIT = "drives the result to its limit"
# Of two bugs, the larger leaves at most about this share of the gap's variance. So many of the best are followed up.
LEFT_BY_LARGER, MOST_FIRSTS = 0.7, 3
MOST_AGREEING = 0.25  # the share of rows that may agree although two bugs are in all


@dataclass(frozen=True)
class Diagnosis:
    suspect: Suspect
    rivals: Sequence[Suspect]  # which fit as well
    saturated: bool  # whether most of its rows are at the limit of the link, and so prove little


def _after_filling(trial: Trial) -> Iterator[Suspect]:
    """A misreading one step later in a pipeline, where it takes a feature's `fill` along with its other cells."""

    def later(change: Change) -> Change:
        return lambda trial: change(trial.filled)

    for search in MISREADINGS if trial.filled is not trial else ():
        for each in search(trial.filled):
            cells = {index: later(read) for index, read in each.bug.cells.items()}
            bug = replace(each.bug, cells=cells, changes=list(map(later, each.bug.changes)))
            yield replace(each, does=each.does + ", once empty cells are filled", bug=bug)


def _two_bugs(trial: Trial) -> Iterator[Suspect]:
    """One that closes most of the gap, or one in the bias, and then whatever explains the rest."""
    if (~trial.differing & trial.telling).mean() > MOST_AGREEING:
        return
    probe, near = trial.probe, []
    if probe.fit is not None and np.isfinite(probe.fit[1]).all(axis=1).sum() > 2:
        pool = [each for search in (*WITHOUT_FITTING, order_bugs.nearest_pairs) for each in search(probe)]
        left = np.array([misfit(probe.fit[0] - probe.moved(each.bug), probe.fit[1]) for each in pool])
        near = [
            pool[place]
            for place in left.argsort(kind="stable")[:MOST_FIRSTS]
            if left[place] < LEFT_BY_LARGER * misfit(*probe.fit)
        ]
    for first in (*near, *islice(output_bugs.misused_bias(trial), 1)):
        rest = replace(trial, given=first.bug, hunches=())
        found = _first(rest, [each for each in ONE_BUG if each not in ANY_ORDER]) if rest.differing.any() else None
        if not found or not {*first.cause.features}.isdisjoint((second := found.suspect).cause.features):
            continue
        if rest.evidence(second, rest.differing) > 0:
            or_else = second.or_else and replace(second.or_else, bug=first.bug + second.or_else.bug)
            does, bug = first.does + ", and " + second.does, first.bug + second.bug
            yield replace(second, does=does, bug=bug, or_else=or_else, parts=(first, second))
            return


# The causes, in the order in which they are tried. Each is a function that yields suspects, and one is named only if
# it reproduces the rows, so a search may be generous. Those that one search yields are each other's rivals.
ANY_ORDER: tuple[Search, ...] = (weight_bugs.any_shuffle, order_bugs.any_order)  # too slow to try beside another bug
MISREADINGS: tuple[Search, ...] = (
    feature_bugs.other_cells,
    order_bugs.pairs,
    order_bugs.whole_orders,
    order_bugs.triples,
    order_bugs.stretches,
    feature_bugs.one_value,
    feature_bugs.clipped,
    feature_bugs.fitted_unit,  # where columns move together, some factor matches their swap too
    *ANY_ORDER,
)
ONE_BUG: tuple[Search, ...] = (
    output_bugs.wrong_link,
    output_bugs.wrong_class,
    output_bugs.misused_bias,
    output_bugs.whole_score,
    feature_bugs.all_unprepared,  # to skip centring adds a constant, which any fitted bias would match
    output_bugs.cut_off,
    output_bugs.padded,
    output_bugs.other_row,
    output_bugs.one_result,
    output_bugs.changed_bias,
    feature_bugs.one_unprepared,
    output_bugs.ties,
    output_bugs.other_thresholds,
    feature_bugs.other_functions,
    cell_bugs.other_edges,
    cell_bugs.other_empties,
    cell_bugs.fitted_empties,
    *MISREADINGS,
    _after_filling,
    output_bugs.fitted_factor,
    output_bugs.one_decision,
)
CAUSES: tuple[Search, ...] = (*ONE_BUG, _two_bugs, weight_bugs.other_weights, rounding.rounded_features)
# The quick searches among them that fit no number, and change only the score.
WITHOUT_FITTING: tuple[Search, ...] = (
    output_bugs.whole_score,
    feature_bugs.all_unprepared,
    feature_bugs.one_unprepared,
    feature_bugs.other_functions,
    feature_bugs.other_cells,
    order_bugs.whole_orders,
)


@np.errstate(all="ignore")  # a bug may well overflow, and then it does not fit
def diagnose(trial: Trial, searches: Sequence[Search] = CAUSES) -> Diagnosis | None:
    found = _first(trial, (*trial.hunches, *searches))
    if found is None and (coarser := output_bugs.without_padding(trial)):
        coarse = replace(trial, judge=coarser)
        if coarse.differing.any() and (found := diagnose(coarse, searches)):
            return replace(found, suspect=replace(found.suspect, judge=found.suspect.judge or coarser))
    return found


def _first(trial: Trial, searches: Sequence[Search]) -> Diagnosis | None:
    for place, search in enumerate(searches):
        if fitting := list(islice(filter(trial.reproduces, search(trial)), MOST_RIVALS)):
            return _best(trial, fitting, searches[place + 1 :])
    return None


def _best(trial: Trial, fitting: list[Suspect], later: Sequence[Search]) -> Diagnosis:
    """Bugs of many kinds end at the same 0 and 1, so there every later search may have a rival.

    And a fitted number can stand in for a plainer bug, as a bias does for a unit under a logarithm. That one is named
    if the log is too fine for it to match by luck.
    """
    saturated = trial.is_saturated and not (fitting[0].judge or fitting[0].cause.kind == "row-shift")
    if not saturated:
        later = [each for each in later if fitting[0].fitted and each in WITHOUT_FITTING]
    plainer = (each for search in later for each in search(trial) if not each.fitted and trial.reproduces(each))
    fitting = list({each.does: each for each in (*fitting, *islice(plainer, MOST_RIVALS))}.values())
    is_exact = fitting[0].logs and not fitting[0].fitted  # a result of 0, which is the usual fallback
    if saturated and len({each.cause for each in fitting}) > MOST_GUESSES and not is_exact:
        return Diagnosis(replace(fitting[0], cause=Cause("unknown"), does=AT_LIMIT, parts=()), fitting, saturated)
    if saturated or np.median(trial.gaps[trial.differing]) > ODDS:
        fitting.sort(key=lambda suspect: suspect.fitted)
    return Diagnosis(fitting[0], fitting[1:], saturated)
