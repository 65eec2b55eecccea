"""A sheet for each question of an audit. A `full` one has the plots, and every line of each table."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from dotscore_cli.commands.audit.columns import EMPTY
from dotscore_cli.commands.audit.document import bins_of, so_far
from dotscore_cli.commands.audit.judge import auc_text, gap_text, has_moved, largest_move, shift_bar, weak
from dotscore_cli.commands.audit.measures import Z95, Rate
from dotscore_cli.commands.audit.result import (
    FEWEST_EVENTS,
    Audit,
    Challenge,
    Grouping,
    Period,
    Reference,
    Segment,
    can_judge,
)
from dotscore_cli.commands.audit.skill import ClassSkill, EventSkill, NumberSkill, ScoreBand
from dotscore_cli.render.figures import Figures
from dotscore_cli.render.sheet import Axis, Column, Line, Plot, Series, Sheet, Table, Text
from dotscore_cli.schema.profile import FEWEST_ROWS, NOTICEABLE, SHIFTED
from dotscore_cli.schema.wording import counted, listed, plain

MOST_FEATURES, MOST_SEGMENTS, MOST_CLASSES = 8, 40, 20
MOST_DRAWN = 12  # the groups with the lowest ratios, so that each has room for its name
SMALL = f"* Too few to judge: under {FEWEST_ROWS} rows or, for an AUC, under {FEWEST_EVENTS} with either outcome."

Blocks = Iterator[Table | Text | Plot]
Item = TypeVar("Item")


def figure(number: float, form: str = ".3f") -> str:
    return "" if math.isnan(number) else f"{number:z{form}}"


def with_interval(number: float, low: float, high: float, form: str = ".2f") -> str:
    return figure(number, form) + (f" ({low:z{form}} to {high:z{form}})" if low < high else "")


def _table(lines: Iterable[dict[str, str]], left: Sequence[str] = ()) -> Table:
    """Each line has a cell under each heading. A column that no line fills is left out."""
    rows = list(lines)
    first, *others = rows[0]
    names = [first, *(name for name in others if any(row[name] for row in rows))]
    columns = tuple(Column(name.strip(), left=name in (first, *left)) for name in names)
    return Table(columns, tuple(Line(tuple(row[name] for name in names)) for row in rows))


def _own(name: str) -> str:
    """A user's name as a heading, which the space keeps apart from ours."""
    return f"{name} "


class Sheets:
    def __init__(self, audit: Audit, full: bool) -> None:
        self._audit, self._full = audit, full

    def __iter__(self) -> Iterator[Sheet]:
        for title, blocks in self._questions():
            yield Sheet(title, tuple(block for block in blocks if self._full or not isinstance(block, Plot)))

    def _questions(self) -> Iterator[tuple[str, Blocks]]:
        audit, skill = self._audit, self._audit.skill
        if isinstance(skill, EventSkill):
            yield "Does it rank, and what would a cut-off do?", self._ranking(skill)
            if skill.calibration:
                yield "Is it calibrated?", self._calibration(skill)
        elif isinstance(skill, NumberSkill):
            yield "Does it predict the amount?", self._amounts(skill)
        elif skill:
            yield "Does it pick the class?", self._confusion(skill)
        if audit.slopes:
            yield "Which feature went wrong?", self._slopes()
        if audit.reference:
            yield "Is it stable?", self._stability(audit.reference)
        if audit.periods:
            yield f"How does it change with {audit.period_column}?", self._periods()
        for grouping in audit.groupings:
            yield f"Whom does it affect, by {grouping.column}?", self._groups(grouping)
        if audit.challenge:
            yield "Is the challenger better?", self._challenge(audit.challenge)

    def _cut(self, items: Sequence[Item], most: int) -> tuple[Sequence[Item], list[Text]]:
        if self._full or len(items) <= most:
            return items, []
        return items[:most], [Text(f"There are {len(items) - most:,} more, which the page and JSON list.", "note")]

    def _spans(self, ends: Sequence[tuple[float, float]]) -> list[str]:
        figures = Figures.of([end for pair in ends for end in pair])
        text = plain if all(end % 1 == 0 for pair in ends for end in pair) else figures.text
        return [" to ".join(dict.fromkeys(map(text, pair))) for pair in ends]

    def _bands(self, bands: Sequence[ScoreBand]) -> list[dict[str, str]]:
        spans = self._spans([(band.low, band.high) for band in bands])
        return [{self._audit.unit: span, "rows": f"{band.rows:,}"} for span, band in zip(spans, bands, strict=True)]

    def _ranking(self, skill: EventSkill) -> Blocks:
        axes = Axis("share of the others taken"), Axis("share of the events taken")
        yield Plot(*axes, (Series("ROC curve", tuple(skill.roc), joined=True),), diagonal=True)
        lines = self._bands(skill.bands)
        for line, (band, events, others) in zip(lines, so_far(skill.bands, skill.ranking), strict=True):
            line |= {"events": f"{band.actual:,.0f}"}
            line |= {} if self._full else self._against_expected(band)
            line |= {"events so far": f"{events:.1%}", "others so far": f"{others:.1%}"}
        yield _table(lines)
        if self._full and len(skill.edges) > 1:
            edges = (self._audit.sign * skill.edges).tolist()
            middles, sides = [(a + b) / 2 for a, b in pairwise(edges)], skill.histogram.tolist()
            series = (
                Series(name, tuple(zip(middles, shares, strict=True)), stressed=name == "events", joined=True)
                for name, shares in zip(("events", "others"), sides, strict=True)
            )
            yield Plot(Axis(self._audit.unit), Axis("share of rows", reaches=(0,)), tuple(series))
            spans = self._spans([(min(pair), max(pair)) for pair in pairwise(edges)])
            yield _table(
                {self._audit.unit: span, "of the events": f"{events:.1%}", "of the others": f"{others:.1%}"}
                for span, events, others in reversed([*zip(spans, *sides, strict=True)])  # as the bands run
            )
            yield Text("The first and last bins take in the tails.", "note")

    def _against_expected(self, band: ScoreBand) -> dict[str, str]:
        return {"expected": figure(band.expected, ",.1f"), "Jeffreys' p": figure(band.jeffreys_p)}

    def _calibration(self, skill: EventSkill) -> Blocks:
        assert skill.calibration
        losses, slope, error = skill.calibration.losses, skill.calibration.slope, Z95 * skill.calibration.slope_error
        fitted = with_interval(slope, slope - error, slope + error) or "none, as no slope fits best"
        yield Text(f"Brier score {losses.brier:.4f} · log loss {losses.log_loss:.4f} · calibration slope {fitted}")
        if self._full:
            points = tuple((band.expected / band.rows, band.actual / band.rows) for band in skill.bands)
            spans = tuple(Rate(round(band.actual), band.rows).interval for band in skill.bands)
            axes = Axis("expected rate", reaches=(0,)), Axis("actual rate", reaches=(0,))
            yield Plot(*axes, (Series("a band, with its 95% interval", points, spans=spans),), diagonal=True)
            yield _table(
                line | {"events": f"{band.actual:,.0f}"} | self._against_expected(band)
                for line, band in zip(self._bands(skill.bands), skill.bands, strict=True)
            )

    def _amounts(self, skill: NumberSkill) -> Blocks:
        points = tuple((band.expected / band.rows, band.actual / band.rows) for band in skill.bands)
        figures = Figures.of([mean for point in points for mean in point])
        yield Plot(Axis("mean expected"), Axis("mean actual"), (Series("a band", points),), diagonal=True)
        yield _table(
            line | {"mean actual": figures.text(actual), "mean expected": figures.text(expected)}
            for line, (expected, actual) in zip(self._bands(skill.bands), points, strict=True)
        )

    def _confusion(self, skill: ClassSkill) -> Blocks:
        if len(skill.confusion) > MOST_CLASSES and not self._full:
            yield Text("There are too many classes for a table here. The page and JSON have it.", "note")
            return
        yield _table(
            {"actual \\ predicted": actual} | {_own(name): f"{count:,}" for name, count in line.items()}
            for actual, line in skill.confusion.items()
        )

    def _slopes(self) -> Blocks:
        found = weak(self._audit)
        ranked = sorted(
            self._audit.slopes, key=lambda it: (it not in found, it.varies, -abs(it.z) if it.error > 0 else 0)
        )
        shown, more = self._cut(ranked, MOST_FEATURES)
        yield _table(
            (
                {"feature": each.name, "slope": with_interval(each.slope, *each.interval), "z": figure(each.z, ".1f")}
                | {"": "weak" if each in found else each.doubt}
                for each in shown
            ),
            left=[""],
        )
        yield from more
        yield Text("A slope of 1 bears the weight out, 0 says that it tells nothing, and z is the gap from 1.", "note")

    def _stability(self, reference: Reference) -> Blocks:
        ranked = sorted(reference.shifts, key=lambda shift: (not shift.is_score, -shift.stability.index))
        (shown, more), z = self._cut(ranked, MOST_FEATURES), shift_bar(self._audit)
        left_out = f", leaving out {counted(reference.left_out, 'bad row')}" if reference.left_out else ""
        rows = counted(ranked[0].stability.sizes.found, "row")
        yield Text(f"{rows} against {reference.rows:,} in {reference.name}{left_out}.")
        if ranked[0].is_score and self._full:
            bins = bins_of(ranked[0])
            series = (
                Series(name, tuple(enumerate(each[key] for each in bins)), stressed=key == "found", joined=True)
                for name, key in (("reference", "reference"), ("audited rows", "found"))
            )
            numbers = tuple(str(place + 1) for place in range(len(bins)))
            yield Plot(
                Axis(f"bin of the {ranked[0].name}", numbers), Axis("share of rows", reaches=(0,)), tuple(series)
            )
            yield _table(
                {"bin": f"{number}: {each['bin']}", "reference": f"{each['reference']:.1%}"}
                | {"audited rows": f"{each['found']:.1%}", "part of the PSI": figure(each["part"])}
                for number, each in zip(numbers, bins, strict=True)
            )
        lines = []
        for shift in shown:
            notable = shift.stability.index > NOTICEABLE
            why = largest_move(shift) if has_moved(shift, NOTICEABLE, z) else "within chance" if notable else ""
            lines.append({"column": shift.name, "PSI": figure(shift.stability.index), "bin that adds most": why})
        yield _table(lines, left=["bin that adds most"])
        yield from more

    def _start(self, heading: str, segment: Segment) -> dict[str, str]:
        return {_own(heading): segment.value + " *" * segment.is_small, "rows": f"{segment.rows:,}"}

    def _skill_in(self, segment: Segment) -> dict[str, str]:
        if isinstance(self._audit.skill, EventSkill):
            ranking = segment.ranking
            return {"AUC": (auc_text(ranking) if can_judge(ranking) else f"{ranking.auc:.3f} *") if ranking else ""}
        if isinstance(self._audit.skill, NumberSkill):
            return {"RMSE": figure(math.sqrt(segment.loss), ",.4g")}
        return {"accuracy": figure(1 - segment.loss)}

    def _notes(self, segments: Iterable[Segment], more: Sequence[Text]) -> Blocks:
        yield from more
        if any(each.is_small or (each.ranking and not can_judge(each.ranking)) for each in segments):
            yield Text(SMALL, "note")

    def _periods(self) -> Blocks:
        audit, name, form, z = self._audit, self._audit.period_column or "", self._mean_form, shift_bar(self._audit)
        latest, more = self._cut(audit.periods[::-1], MOST_SEGMENTS)
        outcomes, shifts = [], []
        for period in (periods := latest[::-1]):
            segment, start = period.segment, self._start(name, period.segment)
            known = f"{segment.known / segment.rows:.0%}" if 0 < audit.whole.known < audit.whole.rows else ""
            means = {"actual": figure(segment.actual, form), "expected": figure(segment.expected, form)}
            outcomes.append(start | {"known": known} | means | self._skill_in(segment))
            moved = [each for each in period.shifts if not each.is_score and has_moved(each, NOTICEABLE, z)]
            most = max(moved, key=lambda each: each.stability.index, default=None)
            mover = f"{most.name} {most.stability.index:.2f}" if most else ""
            shifts.append(start | {"PSI": figure(period.psi), "moved most": mover})
        if self._full and (audit.skill or audit.reference):
            if audit.skill:
                yield from _auc_trend(name, periods)
                yield _table(outcomes)
            if audit.reference:
                yield from _psi_trend(name, periods)
                yield _table(shifts, left=["moved most"])
        else:
            yield _table((first | second for first, second in zip(outcomes, shifts, strict=True)), left=["moved most"])
        yield from self._notes((each.segment for each in periods), more)

    @property
    def _mean_form(self) -> str:
        return ".1%" if isinstance(self._audit.skill, EventSkill) else ",.4g"

    def _groups(self, grouping: Grouping) -> Blocks:
        ranked = sorted(grouping.groups, key=lambda it: (it.segment.is_small, it.rate.share if it.rate else it.gap))
        (groups, more), score = self._cut(ranked, MOST_SEGMENTS), self._audit.group_score
        figures, rates, gaps = Figures.of([group.mean_score for group in groups]), [], []
        for group in groups:
            start = self._start(grouping.column, group.segment)
            rate = {f"gets {self._audit.favourable}": f"{group.rate.share:.1%}" if group.rate else ""}
            rates.append(start | rate | {"ratio": with_interval(*group.ratio)} | self._skill_in(group.segment))
            gap = "" if group is grouping.against or math.isnan(group.gap) else figures.text(group.gap, True)
            mean = {f"mean {score}": figures.text(group.mean_score), "gap": gap, "mostly from": gap_text(group)}
            gaps.append(start | {"rows": ""} | mean)
        if drawn := [group for group in groups if group.ratio[0] >= 0 and not group.segment.is_small][:MOST_DRAWN]:
            points = tuple((place, group.ratio[0]) for place, group in enumerate(drawn))
            series = Series("ratio, with its 95% interval", points, spans=tuple(group.ratio[1:] for group in drawn))
            axis = Axis(grouping.column, tuple(group.segment.value for group in drawn))
            yield Plot(axis, Axis("ratio", reaches=(0, 1)), (series,))
        yield _table(rates)
        yield _table(gaps, left=["mostly from"])
        if grouping.against:
            yield Text(f"Each group is compared with {grouping.against.segment.value}.", "note")
        yield from self._notes((group.segment for group in groups), more)

    def _challenge(self, challenge: Challenge) -> Blocks:
        yield Text(contest_text(challenge))
        if challenge.swaps:
            swaps = {f"{each.ours} → {each.theirs}": each for each in challenge.swaps}
            if challenge.swapped:
                swaps |= {f"swapped {way}": it for way, it in zip(("in", "out"), challenge.swapped, strict=True)}
            mean = "event rate" if isinstance(self._audit.skill, EventSkill) else "mean actual"
            yield _table(
                {"schema → challenger": name, "rows": f"{each.rows:,}", mean: figure(each.rate, self._mean_form)}
                for name, each in swaps.items()
            )


def _auc_trend(name: str, periods: Sequence[Period]) -> Iterator[Plot]:
    rankings = {each.segment.value: each.segment.ranking for each in periods if each.segment.value != EMPTY}
    if judged := {place: each for place, each in enumerate(rankings.values()) if each and can_judge(each)}:
        points = tuple((place, each.auc) for place, each in judged.items())
        spans = tuple(each.interval for each in judged.values())
        series = Series("AUC, with its 95% interval", points, joined=True, spans=spans)
        yield Plot(Axis(name, tuple(rankings)), Axis("AUC", reaches=(0.5,)), (series,))


def _psi_trend(name: str, periods: Sequence[Period]) -> Iterator[Plot]:
    dated = [each for each in periods if each.segment.value != EMPTY]
    if points := tuple((place, it.psi) for place, it in enumerate(dated) if it.psi >= 0 and not it.segment.is_small):
        axes = Axis(name, tuple(each.segment.value for each in dated)), Axis("PSI", reaches=(0, SHIFTED))
        yield Plot(*axes, (Series("PSI of the score", points, joined=True),))


def contest_text(challenge: Challenge) -> str:
    parts = []
    if contest := challenge.contest:
        measure = "accuracy" if contest.measure == "accuracy" else contest.measure.upper()
        better = (contest.z < 0) != (contest.measure == "rmse")
        verdict = ("is better" if better else "is worse") if contest.p < 0.05 else "is not clearly better or worse"
        figures = f"{measure} {contest.theirs:,.4g} against {contest.ours:,.4g}"
        chance = "" if math.isnan(contest.p) else ", p < 0.001" if contest.p < 0.001 else f", p = {contest.p:.3f}"
        parts.append(f"{verdict} ({figures}{chance})")
    if challenge.swaps is not None:
        parts.append(f"gives {counted(sum(each.rows for each in challenge.swaps), 'row')} another decision")
    return f"The challenger, {challenge.name}, {listed(parts)}."
