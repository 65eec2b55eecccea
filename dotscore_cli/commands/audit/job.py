"""`dotscore audit`: reads the data, and answers each question whose inputs are there."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np
from msgspec import structs

from dotscore_cli.commands.audit.columns import Labels, Observer, Outcomes
from dotscore_cli.commands.audit.forecast import Forecast
from dotscore_cli.commands.audit.judge import findings_of
from dotscore_cli.commands.audit.measures import Misses, Numbers, Rate, ranking
from dotscore_cli.commands.audit.reference import Opener, counted, first_period, opening_grid, settled
from dotscore_cli.commands.audit.request import Questions
from dotscore_cli.commands.audit.result import Audit, Challenge, Group, Grouping, Period, Reference, Segment, Swap
from dotscore_cli.commands.audit.skill import (
    ClassSkill,
    Contest,
    EventSkill,
    FeatureSlope,
    NumberSkill,
    Skill,
    bands_of,
    slopes_of,
)
from dotscore_cli.commands.audit.stability import BinGrid
from dotscore_cli.commands.audit.tally import (
    ACTUAL,
    EXPECTED,
    FAVOURED,
    KNOWN,
    LOSS,
    MOST_BY_PERIOD,
    ROWS,
    SCORE,
    Gathered,
    Gatherer,
    Key,
)
from dotscore_cli.core.arrays import Floats
from dotscore_cli.core.model import Model
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.profile_file import ProfileFile
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.scan.loop import Progress, open_scan
from dotscore_cli.scan.rejects import Rejects
from dotscore_cli.schema import wording
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import Report
from dotscore_cli.schema.profile import FEWEST_ROWS, score_names
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.wording import flag, quoted, suggestion


@dataclass(frozen=True)
class Yardstick:
    """The reference, before any rows are held to it."""

    name: str
    grid: BinGrid
    shares: Floats
    rows: int
    left_out: int = 0
    period: int | None = None


def audit(
    loaded: SchemaFile,
    data: Dataset,
    questions: Questions,
    profile: ProfileFile | None = None,
    rejects: Rejects | None = None,
    progress: Progress | None = None,
) -> tuple[Report, Audit] | None:
    """None if every row was rejected."""
    theirs: Schema | None = questions.challenger and questions.challenger.schema
    schema, challenger = loaded.schema, Model(structs.replace(theirs, id=None)) if theirs else None
    spare = [*questions.columns, *(theirs.names if theirs else ())]
    model = Model(schema if data.options.no_header else _allowing(schema, spare))
    forecast = Forecast(model, questions.event, schema.classes)
    rival = Forecast(challenger, questions.event, schema.classes) if challenger else None
    _require_answerable(forecast, rival, questions, profile)

    yardstick = None
    if questions.reference is not None:
        yardstick = _of_data(model, questions.reference, rejects is not None, progress)
    elif profile:
        saved = BinGrid(model, profile.profile)
        yardstick = Yardstick(profile.path, saved, saved.shares, saved.sampled)
    with ExitStack() as stack:
        by_period = yardstick is None and questions.period is not None
        data = stack.enter_context(data.rereadable()) if by_period else data
        opener = partial(_observing, model, data, questions, challenger, progress)
        grid = opening_grid(opener) if by_period else yardstick.grid if yardstick else None
        with opener() as observer:
            amounts = observer.outcomes is not None and observer.outcomes.kind == "number"
            gatherer = Gatherer(forecast, rival, grid, questions.favourable, amounts)
            gathered = gatherer.gather(observer.batches(rejects), observer.scan.threads)
            dead = observer.scan.dead_columns()
        if not gathered.sums:
            return None
        if not all(np.isfinite(table).all() for table in gathered.sums.values()):
            raise DotscoreError("the scores or outcomes are too large to add up. Look for a cell in the wrong unit.")
        if by_period and grid:
            yardstick = _of_first_period(opener, observer, grid, gathered)
    score = score_names(schema)[gatherer.focus.output or 0]
    with ThreadPoolExecutor(1) as spare_core:
        if questions.outcome and forecast.is_probability:  # for Jeffreys' p. It takes as long as the sorting does
            spare_core.submit(import_module, "scipy.special")
        result = Auditor(observer, questions, forecast, gathered).audit(yardstick, rival, score)
    paths = (loaded.path, *([questions.challenger.path] if theirs else []))
    findings = findings_of(result, questions, data.name, loaded.path)
    return Report((*dead, *findings), paths, data.files, result.whole.rows), result


def _allowing(schema: Schema, columns: Sequence[str]) -> Schema:
    """These may stand anywhere or be absent, even if the schema pins its header. The features keep their order."""
    if not columns:
        return schema
    return structs.replace(schema, columns=None, ignore=(*schema.ignore, *(schema.columns or ()), *columns))


def _require_answerable(
    forecast: Forecast, rival: Forecast | None, questions: Questions, profile: ProfileFile | None
) -> None:
    decider, has_reference = forecast.model.decider, questions.reference or profile or questions.period
    if (favourable := questions.favourable) is not None:
        if decider is None:
            raise DotscoreError(flag("favourable") + " needs a decision. Add one to the schema.")
        if favourable not in decider.labels:
            hint = suggestion(favourable, list(dict.fromkeys(decider.labels)))
            raise DotscoreError(flag("favourable") + f": there is no decision {quoted(favourable)}. {hint}")
    if questions.max_psi is not None and not has_reference:
        ways = flag("reference") + " or " + flag("period")
        raise DotscoreError(flag("max_psi") + " has nothing to compare with. Add " + ways + ", or make a profile.")
    if not (has_reference or questions.columns or rival):
        ways = flag("outcome") + ", " + flag("reference") + ", " + flag("period") + " or " + flag("group")
        raise DotscoreError("there is nothing to audit the scores against. Add " + ways + ".")
    if rival and questions.outcome and rival.picks_class != forecast.picks_class:
        raise DotscoreError("only one of the schemas has classes. Name the event, with " + flag("outcome") + ".")
    if rival and not questions.outcome and not (decider and rival.model.decider):
        raise DotscoreError(flag("challenger") + " needs " + flag("outcome") + ", or a decision in both schemas.")


@contextmanager
def _observing(
    model: Model, data: Dataset, questions: Questions, challenger: Model | None, progress: Progress | None
) -> Iterator[Observer]:
    with open_scan(model, data, progress, model.contract.joined(challenger.contract) if challenger else None) as scan:
        scan.require_header()
        yield Observer(scan, questions, challenger)


def _of_data(model: Model, data: Dataset, skip_bad: bool, progress: Progress | None) -> Yardstick:
    with data.rereadable() as stored:
        opener = partial(_observing, model, stored, Questions(), None, progress)
        if grid := opening_grid(opener):
            counts, left_out = counted(opener, grid, skip_bad)
            if (rows := grid.rows_in(counts[0])) >= FEWEST_ROWS:
                grid, counts = settled(opener, grid, counts, 0)
                return Yardstick(data.name, grid, counts[0] / rows, rows, left_out)
        elif not skip_bad:
            with opener() as observer:
                next(observer.batches(), None)  # says what is wrong with the first row
    problem = f": {data.name} has under {FEWEST_ROWS} good rows, too few to compare with"
    raise DotscoreError(flag("reference") + f"{problem}. Give some hundreds if you can.")


def _of_first_period(opener: Opener, observer: Observer, grid: BinGrid, gathered: Gathered) -> Yardstick | None:
    periods, rows = observer.periods, gathered.sums["period"][:, ROWS]
    assert periods is not None
    if not periods.is_ordered:
        names = wording.listed([quoted(name) for name in periods.values], most=4)
        raise DotscoreError(
            flag("period") + f": neither their names nor the rows' order says which of {names} came first. "
            "Sort the rows by time, or write the year first, as in 2027-01, or give " + flag("reference") + "."
        )
    if (first := first_period(periods, rows)) is None or rows[first] == rows.sum():
        return None
    grid, gathered.sums["bins"] = settled(opener, grid, gathered.sums["bins"], first)
    name = f"{periods.name} {list(periods.values)[first]}"
    return Yardstick(name, grid, gathered.sums["bins"][first] / rows[first], int(rows[first]), period=first)


class Auditor:
    """Makes an audit of what a pass has gathered."""

    def __init__(self, observer: Observer, questions: Questions, forecast: Forecast, gathered: Gathered) -> None:
        self._observer, self._questions, self._forecast, self._gathered = observer, questions, forecast, gathered
        self._sums, self._model = gathered.sums, forecast.model
        self._outcomes = self._known(observer.outcomes) if observer.outcomes else None
        self._events = self._outcomes is not None and self._outcomes.dtype == bool
        self._predicts = forecast.is_probability if self._events else not forecast.picks_class

    def audit(self, yardstick: Yardstick | None, rival: Forecast | None, group_score: str) -> Audit:
        observer, skill, named = self._observer, self._skill(), self._observer.outcomes
        return Audit(
            name=self._model.schema.name,
            unit=self._forecast.unit,
            sign=self._forecast.sign,
            whole=self._segment("all", self._sums["period"].sum(axis=0)),
            rejected=observer.left_out,
            outcome="=".join(filter(None, [named.name, named.event])) if named else None,
            others=named.others if named else (),
            skill=skill,
            slopes=self._slopes(range(len(self._sums["period"]))),
            reference=self._reference(yardstick) if yardstick else None,
            period_column=observer.periods.name if observer.periods else None,
            periods=list(self._periods(observer.periods, yardstick)) if observer.periods else (),
            in_time_order=bool(observer.periods and observer.periods.is_ordered),
            favourable=self._questions.favourable,
            decides=self._model.decider is not None,
            group_score=group_score,
            groupings=[self._grouping(index, column) for index, column in enumerate(observer.groups)],
            challenge=self._challenge(rival, skill) if rival else None,
        )

    def _known(self, column: Outcomes) -> Numbers:
        """The outcomes, as a mask if they are events. Fails where they can show nothing."""
        outcomes, start = self._gathered.kept("outcome"), flag("outcome") + ": "
        without = "To audit the rest, leave out " + flag("outcome") + "."
        if not len(outcomes):
            raise DotscoreError(start + f"no outcome is known, as {column.name} is empty in every row. " + without)
        low, high = outcomes.min(), outcomes.max()
        if column.kind == "number" and self._model.link is None and ((outcomes == low) | (outcomes == high)).all():
            if {low, high} <= {0, 1}:
                outcomes = outcomes == 1
            elif low < high:
                raise column.in_doubt([wording.plain(high), wording.plain(low)])
        if outcomes.dtype == bool and low == high:
            if column.event and not high:
                hint = suggestion(column.event, column.others)
                raise DotscoreError(start + f"{column.name} is {quoted(column.event)} in no row. {hint} " + without)
            problem = f"{'every' if high else 'no'} row with a known {column.name} had the event"
            raise DotscoreError(start + f"{problem}, so there is only one class and nothing to rank. " + without)
        return outcomes

    def _skill(self) -> Skill | None:
        if self._outcomes is None:
            return None
        standing, count = self._gathered.kept("standing"), self._questions.bands
        if self._events:
            return EventSkill.of(self._forecast, standing, self._outcomes, count)
        if self._forecast.picks_class:
            return ClassSkill.of(self._model.schema.classes, self._gathered)
        return NumberSkill(
            Misses.of(standing, self._outcomes), bands_of(self._forecast, standing, self._outcomes, count)
        )

    def _segment(self, value: str, sums: Floats, key: Key | None = None, code: int = 0) -> Segment:
        actual, expected, loss = (sums[[ACTUAL, EXPECTED, LOSS]] / (sums[KNOWN] or math.nan)).tolist()
        ranked = None
        if key and self._events and self._outcomes is not None:
            ranked = ranking(self._gathered.kept("standing"), self._outcomes, self._gathered.kept(key) == code)
        actual, expected = math.nan if self._forecast.picks_class else actual, expected if self._predicts else math.nan
        return Segment(value, int(sums[ROWS]), int(sums[KNOWN]), actual, expected, loss, ranked)

    def _segments(self, column: Labels, key: Key) -> dict[int, Segment]:
        """In order, without any value that only bad rows had."""
        table, names = self._sums[key], list(column.values)
        present = (code for code in column.order() if code < len(table) and table[code, ROWS])
        return {code: self._segment(names[code], table[code], key, code) for code in present}

    def _reference(self, yardstick: Yardstick) -> Reference:
        counts, period = self._sums["bins"].sum(axis=0), None
        if yardstick.period is not None and self._observer.periods:
            counts -= self._sums["bins"][yardstick.period]
            period = list(self._observer.periods.values)[yardstick.period]
        shifts = yardstick.grid.shifts(yardstick.shares, yardstick.rows, counts)
        return Reference(yardstick.name, yardstick.rows, yardstick.left_out, period, yardstick.grid.has_scores, shifts)

    def _slopes(self, periods: Iterable[int]) -> list[FeatureSlope]:
        parts = [self._sums["newton", code] for code in periods if ("newton", code) in self._sums]
        if not (parts and self._predicts):
            return []
        return slopes_of(list(self._model.contributions), np.sum(parts, axis=0), self._events)

    def _periods(self, column: Labels, held: Yardstick | None) -> Iterator[Period]:
        for code, segment in self._segments(column, "period").items():
            shifts = held.grid.shifts(held.shares, held.rows, self._sums["bins"][code]) if held else ()
            yield Period(
                segment, shifts, self._slopes([code] if len(self._model.contributions) <= MOST_BY_PERIOD else [])
            )

    def _grouping(self, index: int, column: Labels) -> Grouping:
        """With no favourable decision, the others are held to the largest group."""
        segments, table = self._segments(column, ("group", index)), self._sums["group", index]
        rates = {code: Rate(int(table[code, FAVOURED]), each.rows) for code, each in segments.items()}
        has_rates, large = self._questions.favourable is not None, [c for c in segments if not segments[c].is_small]
        best = max(large, key=lambda code: (rates[code].share, rates[code].rows), default=None)
        means = np.column_stack([table[:, SCORE], self._sums["contributions", index]]) / table[:, [ROWS]].clip(1)
        groups = {}
        for code, segment in segments.items():
            ratio, gap, parts = (math.nan,) * 3, math.nan, {}
            if best is not None:
                gap, *gaps = (means[code] - means[best]).tolist()
                pairs = zip(self._model.contributions, gaps, strict=True)
                parts = dict(sorted(pairs, key=lambda pair: -math.copysign(1, gap) * pair[1]))
                if rates[best].count:
                    ratio = (1.0, 1.0, 1.0) if code == best else rates[code].over(rates[best])
            groups[code] = Group(segment, rates[code] if has_rates else None, ratio, float(means[code, 0]), gap, parts)
        return Grouping(column.name, list(groups.values()), None if best is None else groups[best])

    def _challenge(self, rival: Forecast, skill: Skill | None) -> Challenge:
        contest, swaps, swapped, ours, theirs = None, None, None, self._model.decider, rival.model.decider
        if skill and self._outcomes is not None:
            contest = Contest.of(skill, rival, self._gathered, self._outcomes)
        if ours and theirs:
            totals: dict[tuple[str, str], Floats] = {}
            for code in np.flatnonzero(self._sums["pairs"][:, ROWS]).tolist():
                pair = ours.labels[code // len(theirs.labels)], theirs.labels[code % len(theirs.labels)]
                totals[pair] = totals.get(pair, 0) + self._sums["pairs"][code]
            swaps = [
                Swap(*pair, int(sums[ROWS]), int(sums[KNOWN]), math.nan if rival.picks_class else float(sums[ACTUAL]))
                for pair, sums in totals.items()
                if pair[0] != pair[1]
            ]
            if (favourable := self._questions.favourable) in theirs.labels:
                into, out = (
                    [each for each in swaps if getattr(each, side) == favourable] for side in ("theirs", "ours")
                )
                swapped = Swap.joined(into), Swap.joined(out)
        return Challenge(rival.model.schema.name, self._questions.challenger.path, contest, swaps, swapped)
