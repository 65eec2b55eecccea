"""Which of an audit's figures are findings. A gap counts only where chance cannot explain it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist

from dotscore_cli.commands.audit.columns import EMPTY
from dotscore_cli.commands.audit.measures import Z95, Discrimination, Rate
from dotscore_cli.commands.audit.request import Questions
from dotscore_cli.commands.audit.result import Audit, Group, Period, can_judge
from dotscore_cli.commands.audit.skill import EventSkill, FeatureSlope
from dotscore_cli.commands.audit.stability import Shift
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import Finding
from dotscore_cli.schema.profile import FEWEST_ROWS, SHIFTED
from dotscore_cli.schema.wording import counted, flag, listed, plain

# How often each rule may speak on healthy data, however many periods, groups and features it looks at.
FALSE_ALARMS = 0.001
FOUR_FIFTHS = 0.8
LEAST_FALL, LEAST_PENDING, WEAK = 0.05, 0.05, 0.5
ROWS_PER_SLOPE = 10
BY_CHANCE = "Chance could explain that in so few rows, so it is no error."


def beyond_chance(tests: int) -> float:
    """The standard errors that one of so many figures must pass."""
    return -NormalDist().inv_cdf(FALSE_ALARMS / max(tests, 1))


def findings_of(audit: Audit, questions: Questions, file: str, schema: str) -> Iterator[Finding]:
    _require_testable(audit, questions)
    found, whole = list[Finding](), audit.skill.ranking if isinstance(audit.skill, EventSkill) else None
    if whole and _is_reversed(whole):
        yield _reversed(schema, whole)
    else:
        found += _weak_features(audit)
    if whole:
        found += [*_low_auc(audit, whole, questions.min_auc), *_fallen(audit, whole)]
    found += [*_pending(audit), *_shifted(audit, questions.max_psi), *_low_ratios(audit, questions.min_ratio)]
    yield from (replace(finding, file=file) for finding in found)
    contest = audit.challenge and audit.challenge.contest
    if audit.challenge and contest and contest.ranking and _is_reversed(contest.ranking):
        yield replace(_reversed(audit.challenge.path, contest.ranking), severity="warning")
    if audit.reference and not audit.reference.has_scores:
        message = "the weights have changed since this profile was made, so the scores were not compared with it"
        advice = "Make it again with dotscore profile, or give " + flag("reference") + "."
        finding = _finding("values-unchecked", (), message, advice, error=questions.max_psi is not None)
        yield replace(finding, file=audit.reference.name)


def _require_testable(audit: Audit, questions: Questions) -> None:
    """A limit must not pass for want of a figure."""
    if questions.min_auc is not None and not isinstance(audit.skill, EventSkill):
        raise DotscoreError(
            flag("min_auc") + " needs an event. Name one, as in " + flag("outcome", "COLUMN=VALUE") + "."
        )
    if questions.max_psi is not None and audit.reference is None:
        problem = f" needs a first period of {FEWEST_ROWS} rows or more, and another period. Give "
        raise DotscoreError(flag("max_psi") + problem + flag("reference") + ".")
    for grouping in audit.groupings if questions.min_ratio is not None else ():
        if grouping.against is None or math.isnan(grouping.against.ratio[0]):
            problem = f"no group of {FEWEST_ROWS} rows or more in {grouping.column} gets {audit.favourable}"
        elif sum(not group.segment.is_small for group in grouping.groups) < 2:
            problem = f"{grouping.column} has no two groups of {FEWEST_ROWS} rows or more"
        else:
            continue
        raise DotscoreError(flag("min_ratio") + f" has nothing to test, as {problem}. Give more rows.")


def _finding(rule: str, columns: Sequence[str], message: str, *advice: str, error: bool = False) -> Finding:
    return Finding(rule, "", None, tuple(columns), message, advice, severity="error" if error else "warning")


def auc_text(ranking: Discrimination) -> str:
    low, high = ranking.interval
    return f"{ranking.auc:.3f}" + ("" if math.isnan(low) else f" ({low:.3f} to {high:.3f})")


def _is_reversed(ranking: Discrimination) -> bool:
    """In a handful of rows DeLong's interval can shrink to nothing, so Mann and Whitney's test must agree."""
    events, others = ranking.events.count, ranking.others.count
    by_luck = 2 * math.sqrt((events + others + 1) / (12 * events * others))
    return ranking.interval[1] < 0.5 and (can_judge(ranking) or 0.5 - ranking.auc > by_luck)


def _reversed(schema: str, ranking: Discrimination) -> Finding:
    advice = (
        "The event is what the schema's probability is of: on a points scale, the bad outcome. "
        "With no link, it is what a high score predicts.",
        "Name that value in " + flag("outcome") + ", or look at the signs of the weights.",
    )
    message = f"the score ranks the event the wrong way round: its AUC is {auc_text(ranking)}"
    return Finding("score-reversed", schema, None, (), message, advice)


def _ranked(audit: Audit, whole: Discrimination) -> list[tuple[str, float, float]]:
    """Each period that can be judged, with its AUC and a variance that a lucky few rows cannot shrink."""
    rankings = ((period.segment.value, period.segment.ranking) for period in audit.periods)
    return [
        (value, each.auc, max(each.variance, whole.variance_in(each), 1e-18))
        for value, each in rankings
        if each and can_judge(each) and value != EMPTY
    ]


def _low_auc(audit: Audit, whole: Discrimination, limit: float | None) -> Iterator[Finding]:
    if limit is None:
        return
    below, advice = "below " + flag("min_auc", float(limit)), "Look at the features' slopes, or fit the model again."
    if sure := whole.auc < limit:
        sure = can_judge(whole) and whole.interval[1] < limit
        message = f"the AUC is {auc_text(whole)}, " + below
        yield _finding("auc-low", (), message, advice if sure else BY_CHANCE, error=sure)
    periods = _ranked(audit, whole)
    z = beyond_chance(len(periods))
    low = [f"{auc:.3f} in {value}" for value, auc, variance in periods if auc + z * math.sqrt(variance) < limit]
    if low and not sure:
        yield _finding("auc-low", (), f"the AUC is {listed(low)}, " + below, advice, error=True)


def _fallen(audit: Audit, whole: Discrimination) -> Iterator[Finding]:
    """Each period is held to the mean of those before it, weighted by their precision."""
    periods, falls = _ranked(audit, whole) if audit.in_time_order else [], []
    z, weight, total = beyond_chance(len(periods) - 1), 0.0, 0.0
    for value, auc, variance in periods:
        if weight and total / weight - auc > max(LEAST_FALL, z * math.sqrt(variance + 1 / weight)):
            falls.append((total / weight, auc, value))
        else:
            weight, total = weight + 1 / variance, total + auc / variance
    if falls:
        before, worst = falls[0][0], min(falls, key=lambda fall: fall[1])[2]
        message = f"the AUC fell from {before:.3f} to " + listed([f"{auc:.3f} in {value}" for _, auc, value in falls])
        slopes = next(period.slopes for period in audit.periods if period.segment.value == worst)
        advice = "Look at what changed in the rows, or in how the outcome is recorded."
        if suspect := min((each for each in slopes if each.z < -Z95), key=lambda each: each.z, default=None):
            advice = f"Look first at {suspect.name}, whose slope in {worst} is {suspect.slope:z.2f}."
        yield _finding("auc-fell", (), message, advice)


def weak(audit: Audit, period: Period | None = None) -> list[FeatureSlope]:
    """The weights were estimated too, so the bar is that for the gap between two samples of this size."""
    slopes, segment = (period.slopes, period.segment) if period else (audit.slopes, audit.whole)
    ranking = audit.skill.ranking if isinstance(audit.skill, EventSkill) and not period else segment.ranking
    if isinstance(audit.skill, EventSkill) and not (ranking and can_judge(ranking)):
        return []
    if segment.known < FEWEST_ROWS + ROWS_PER_SLOPE * len(slopes):
        return []
    z = math.sqrt(2) * beyond_chance(len(slopes) * (len(audit.periods) if period else 1))
    return sorted((each for each in slopes if each.slope < WEAK and each.z < -z), key=lambda each: each.z)


def _weak_features(audit: Audit) -> Iterator[Finding]:
    found = {each.name: [f"{each.slope:z.2f}"] for each in weak(audit)}
    overall = set(found)
    for period in audit.periods:
        for each in (each for each in weak(audit, period) if each.name not in overall):
            found.setdefault(each.name, []).append(f"{each.slope:z.2f} in {period.segment.value}")
    if found:
        each_one = listed([f"{name} (slope {listed(slopes, most=4)})" for name, slopes in found.items()])
        message = f"the outcomes bear out under half of the weight of {each_one}"
        advice = "Look at how the column is filled. If it is sound, fit the model again."
        yield _finding("feature-weak", list(found), message, advice)


def _pending(audit: Audit) -> Iterator[Finding]:
    """The longest run of last periods of which each has a smaller share of known outcomes than those before it."""
    dated = [period.segment for period in audit.periods if period.segment.value != EMPTY]
    if audit.skill is None or not audit.in_time_order:
        return
    known, rows = [each.known for each in dated], [each.rows for each in dated]
    for start in range(1, len(dated)):
        early, late = (Rate(sum(known[part]), sum(rows[part])) for part in (slice(start), slice(start, None)))
        each_lower = all(each.known / each.rows < early.share - LEAST_PENDING for each in dated[start:])
        if each_lower and late.apart_from(early) > beyond_chance(len(dated)):
            message = (
                f"late periods have fewer known outcomes: {late.share:.0%} from {dated[start].value} on, "
                f"against {early.share:.0%} before"
            )
            advice = "Outcomes that come early may be unlike the rest, so trust those periods' figures less."
            yield _finding("outcomes-pending", (), message, advice)
            return


def _judged_periods(audit: Audit) -> list[Period]:
    own = audit.reference and audit.reference.period
    return [each for each in audit.periods if not each.segment.is_small and each.segment.value != own]


def shift_bar(audit: Audit) -> float:
    return beyond_chance(len(audit.reference.shifts) * (1 + len(_judged_periods(audit)))) if audit.reference else 0


def has_moved(shift: Shift, limit: float, z: float) -> bool:
    stability = shift.stability
    return stability.sizes.found >= FEWEST_ROWS and stability.index > max(limit, stability.by_chance(z))


def _shifted(audit: Audit, limit: float | None) -> Iterator[Finding]:
    if audit.reference is None:
        return
    most, z, periods = SHIFTED if limit is None else limit, shift_bar(audit), _judged_periods(audit)
    above = "above " + (plain(most) if limit is None else flag("max_psi", float(limit)))
    for place, shift in sorted(enumerate(audit.reference.shifts), key=lambda pair: -pair[1].stability.index):
        moved = [each for each in periods if has_moved(each.shifts[place], most, z)]
        start = f"{shift.name} has shifted from {audit.reference.name}: its PSI is "
        if has_moved(shift, most, z):
            worst, figures = shift, f"{shift.stability.index:.3f}"
        elif moved:
            worst = max((each.shifts[place] for each in moved), key=lambda each: each.stability.index)
            figures = listed([f"{it.shifts[place].stability.index:.3f} in {it.segment.value}" for it in moved], most=4)
        else:
            if limit is not None and shift.stability.index > limit:
                message = f"the PSI of {shift.name} is {shift.stability.index:.3f}, " + above
                yield _finding("psi-high", [shift.name], message, BY_CHANCE)
            continue
        advice = f"The bin that adds most is {largest_move(worst)}."
        yield _finding("psi-high", [shift.name], f"{start}{figures}, " + above, advice, error=limit is not None)


def largest_move(shift: Shift) -> str:
    place = int(shift.stability.parts.argmax())
    return f"{shift.labels[place]}, from {shift.reference[place]:.1%} of rows to {shift.found[place]:.1%}"


def gap_text(group: Group, most: int = 3) -> str:
    parts = [(name, gap) for name, gap in list(group.gap_by_feature.items())[:most] if gap * group.gap > 0]
    return ", ".join(f"{name} {gap:+.3g}" for name, gap in parts if abs(gap) >= abs(parts[0][1]) / 10)


def _low_ratios(audit: Audit, limit: float | None) -> Iterator[Finding]:
    judged = [[group for group in each.groups if not group.segment.is_small] for each in audit.groupings]
    z = beyond_chance(sum(len(groups) * (len(groups) - 1) for groups in judged))  # any group might have come top
    least = FOUR_FIFTHS if limit is None else limit
    below = "below " + (plain(least) if limit is None else flag("min_ratio", float(limit)))
    for grouping, groups in zip(audit.groupings, judged, strict=True):
        for group in sorted((each for each in groups if each.ratio[0] < least), key=lambda each: each.ratio[0]):
            assert group.rate and grouping.against  # noqa: PT018
            (ratio, low, high), share = group.ratio, group.rate.share
            # The top group may be too small to prove a gap that a larger one, a little below it, does prove.
            higher = (each.rate for each in groups if each.rate and share < least * each.rate.share)
            rivals = grouping.against.rate, max(higher, key=lambda rate: rate.rows, default=None)
            real = any(rate and group.rate.apart_from(rate) > z for rate in rivals)
            if not real and limit is None:
                continue
            message = (
                f"{grouping.column} {group.segment.value} gets {audit.favourable} in {share:.1%} of "
                f"{counted(group.segment.rows, 'row')}, which is {ratio:.3f} ({low:.2f} to {high:.2f}) of the rate "
                f"for {grouping.against.segment.value}, " + below
            )
            advice = (
                *([] if real else [BY_CHANCE]),
                f"Its mean {audit.group_score} differs by {group.gap:+.3g}, through {gap_text(group) or 'no feature'}.",
            )
            yield _finding("ratio-low", [grouping.column], message, *advice, error=limit is not None and real)
