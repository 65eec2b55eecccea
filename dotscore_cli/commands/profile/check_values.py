"""Holds values to a profile, to find the drift that a header cannot show."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from dotscore_cli.commands.profile.broken import Broken
from dotscore_cli.commands.profile.diagnosis import Mishaps, diagnose
from dotscore_cli.commands.profile.likeness import Likeness
from dotscore_cli.commands.profile.sampled_cells import CellSample, SampledColumns
from dotscore_cli.commands.profile.shapes import Stability
from dotscore_cli.core.arrays import Ints
from dotscore_cli.core.model import Model
from dotscore_cli.load.batch import Batch
from dotscore_cli.load.profile_file import ProfileFile
from dotscore_cli.scan.order_effect import OrderEffect
from dotscore_cli.scan.plan import Assessed, Plan
from dotscore_cli.schema.findings import Finding, Stabilities
from dotscore_cli.schema.notation import PLAIN
from dotscore_cli.schema.profile import FEWEST_ROWS, SHIFTED, weights_checksum
from dotscore_cli.schema.wording import FRAME_OR_FILE, Worded, counted, listed, rescaling

# More rings than this have one cause, such as a reversed order, and make one finding.
MOST_RINGS = 4
ALLOW = Worded("--allow values-broken", python="allow=['values-broken']")
MEND = "Look at the join or export that fills it. If it is meant, pass " + ALLOW + "."


class ValueCheck:
    def __init__(self, model: Model, healthy: ProfileFile, file: str) -> None:
        self._healthy, self._file = healthy, file
        self._sample, self._notation = CellSample(model), PLAIN

    def add(self, assessed: Assessed, above: int = 0) -> None:
        """A bad row counts too, since a swap is just what puts a cell out of range. `above` are other files' rows."""

        def text(index: int, rows: Ints) -> pa.Array:
            return assessed.batch.text(assessed.plan.positions[index], rows)

        scores = np.where(assessed.bad[:, None], np.nan, assessed.rows.scored.scores)
        rows = replace(assessed.rows, numbers=assessed.rows.numbers + above)
        self._sample.add(rows, np.flatnonzero(~assessed.unsplit[: assessed.end]), scores, text)
        self._notation = assessed.batch.notation

    def as_part(self) -> tuple[list[Finding], dict[Broken, bool]] | None:
        """For one file of many: its mix-ups, and the columns that look dead, each with whether it would fail alone."""
        if self._sample.rows < FEWEST_ROWS:
            return None
        columns, names = self._columns, self._columns.model.schema.names
        stabilities, diagnosis = self._judged()
        findings = list(Mixups(columns, replace(diagnosis, broken=()), self._sample.rows).findings(self._file))
        dead = {each.features[0] for each in diagnosis.dead}
        doubts = ((index, doubt) for index, doubt in diagnosis.doubts.items() if index not in dead)
        findings += (shifted(self._file, names[index], stabilities[index], doubt) for index, doubt in doubts)
        return findings, {each: each in diagnosis.broken for each in diagnosis.dead}

    def share_like(self, dead: Broken) -> float:
        """How many of these rows are as that column is in one file."""
        return float(dead.rows_in(self._columns).mean())

    def conclude(self) -> tuple[list[Finding], Stabilities | None]:
        if self._sample.rows < FEWEST_ROWS:
            message = f"with {counted(self._sample.rows, 'row')}, there are too few to judge against the profile"
            advice = "Check a " + FRAME_OR_FILE + f" of at least {FEWEST_ROWS} rows."
            return [unchecked(self._file, message, advice)], None
        columns, names = self._columns, self._columns.model.schema.names
        stabilities, diagnosis = self._judged()
        features = dict(zip(names, stabilities, strict=True))
        findings = list(Mixups(columns, diagnosis, self._sample.rows).findings(self._file))

        scores = self._scores()
        explained = {name for finding in findings for name in finding.columns}
        unexplained = [(name, stability) for name, stability in features.items() if name not in explained]
        if scores and not findings:  # a swap moves the score too
            unexplained += scores.items()
        doubts = {names[index]: doubt for index, doubt in diagnosis.doubts.items()}
        findings += (
            shifted(self._file, name, each, doubts.get(name))
            for name, each in unexplained
            if each.shifted or name in doubts
        )
        if scores is None:
            message = "the weights have changed since this profile was made, so the scores were not compared with it"
            findings.append(unchecked(self._healthy.path, message, "Make it again with dotscore profile."))
        indices = ({name: it.index for name, it in part.items()} for part in (features, scores or {}))
        return findings, Stabilities(self._file, self._healthy.path, *indices)

    @cached_property
    def _columns(self) -> SampledColumns:
        return self._sample.columns(self._notation)

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(self._healthy.profile, self._columns)

    def _judged(self) -> tuple[Sequence[Stability], Mishaps]:
        distances, stabilities = zip(*map(self._likeness.own, range(len(self._likeness.healthy))), strict=True)
        return stabilities, diagnose(self._likeness, self._columns, distances)

    def _scores(self) -> dict[str, Stability] | None:
        profile, columns = self._healthy.profile, self._columns
        if profile.weights != weights_checksum(columns.model.schema):
            return None
        scores = columns.scores[np.isfinite(columns.scores).all(axis=1)]
        pairs = zip(profile.scores, scores.T, strict=False) if len(scores) else ()
        return {healthy.name: self._likeness.of_score(healthy, found) for healthy, found in pairs}


class Mixups:
    """Puts a diagnosis into findings, each with what it does to the scores."""

    def __init__(self, columns: SampledColumns, diagnosis: Mishaps, rows: int) -> None:
        self._columns, self._names = columns, columns.model.schema.names
        rings, self._rescaled, self._broken = diagnosis.rings, diagnosis.rescaled, diagnosis.broken
        self._untried = diagnosis.untried
        self._holds = {column: ring[(place + 1) % len(ring)] for ring in rings for place, column in enumerate(ring)}
        self._groups = rings if len(rings) <= MOST_RINGS else [list(self._holds)]
        self._scope = "" if len(columns) == rows else f" (in a sample of {counted(len(columns), 'row')})"

    def findings(self, file: str) -> Iterator[Finding]:
        for group in self._groups:
            yield self._swapped(file, sorted(group))
        for factor in dict.fromkeys(each.factor for each in self._rescaled.values()):
            yield self._in_another_unit(file, [i for i, its in self._rescaled.items() if its.factor == factor], factor)
        for each in self._broken:
            names = tuple(self._names[index] for index in each.features)
            yield Finding("values-broken", file, None, names, f"{names[0]} is {each.state}{self._scope}", (MEND,))
        if self._untried:
            message = f"so many columns do not fit the profile that {self._untried:,} were not tried for swaps"
            advice = "Look at the step that made the " + FRAME_OR_FILE + ". If it is healthy, make the profile again."
            yield Finding("values-unchecked", file, None, (), message, (advice,))

    def _swapped(self, file: str, group: Sequence[int]) -> Finding:
        names = [self._names[column] for column in group]
        moves = [f"{self._names[column]} holds those of {self._names[self._holds[column]]}" for column in group]
        advice = (
            *([f"Column {listed(moves, most=12)}."] if len(group) > 2 else []),
            *self._effect(group),
            "Look at the query or export that filled these columns.",
        )
        return Finding("values-swapped", file, None, tuple(names), f"{listed(names)} hold each other's values", advice)

    def _in_another_unit(self, file: str, group: Sequence[int], factor: float) -> Finding:
        names = [self._names[index] for index in group]
        message = f"the values of {listed(names)} look {rescaling(factor)}, compared with the profile"
        advice = f"Give them the {'sign' if factor < 0 else 'unit'} that the weights are for."
        return Finding("values-rescaled", file, None, tuple(names), message, (*self._effect(group), advice))

    def _effect(self, group: Collection[int]) -> list[str]:
        """Compares the rows with every fault mended, and with just these features left as they stand."""
        columns, features = self._columns, range(len(self._names))
        mended = {feature: columns.cells(column, feature) for column, feature in self._holds.items()}
        mended |= {index: pa.array(each.mended) for index, each in self._rescaled.items()}
        cells = [mended[index] if index in mended else columns.cells(index, index) for index in features]
        places = {index: place for place, index in enumerate(group, len(cells))}
        cells += (columns.cells(index, index) for index in group)
        batch = Batch(pa.record_batch(cells, names=list(map(str, range(len(cells))))), columns.notation)
        assessed = Plan(columns.model, "", tuple(features)).assess(batch)
        effect = OrderEffect(columns.model, [places.get(index, index) for index in features])
        effect.add(replace(assessed, rows=replace(assessed.rows, numbers=columns.row_numbers)))
        return effect.sentences(f"As they stand{self._scope}")


def shifted(file: str, name: str, stability: Stability, doubt: str | None) -> Finding:
    message = f"{name} has shifted from its profile: the population stability index is {stability.index:.2f}"
    message += f", above {SHIFTED}" if stability.shifted else ""
    advice = (
        *([f"Drift can explain that, but the values also look {doubt}."] if doubt else []),
        "Look at where the rows come from. If they are healthy, make the profile again.",
    )
    return Finding("values-shifted", file, None, (name,), message, advice, severity="warning")


def unchecked(file: str, message: str, advice: str) -> Finding:
    return Finding("values-unchecked", file, None, (), message, (advice,), severity="warning")
