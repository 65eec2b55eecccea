"""Names what a table hides, when no reading of it gives the model's answers."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from shlex import quote

import numpy as np

from dotscore_cli.commands.import_.tables.proof import COARSEST
from dotscore_cli.commands.import_.tables.rows import TableRows
from dotscore_cli.commands.import_.tables.search import (
    Answered,
    Attempt,
    TableReading,
    choices,
    directed,
    enough_for,
    passing,
)
from dotscore_cli.commands.verify.job import verify
from dotscore_cli.commands.verify.request import Asked, Holding
from dotscore_cli.convert.tables.coefficient_layout import NOT_WEIGHTS
from dotscore_cli.convert.tables.equation import Addend, TableEquation
from dotscore_cli.convert.tables.terms import OF_EVIDENCE, ORDINAL
from dotscore_cli.convert.trees import TRUE
from dotscore_cli.core.links import Link, link_of
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.schema_file import parse_schema
from dotscore_cli.render.schema_yaml import schema_text
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Expression, Name, call, written
from dotscore_cli.schema.findings import DriftError
from dotscore_cli.schema.types import LinkChoice, OwnLink
from dotscore_cli.schema.wording import counted, listed, plain, quoted

LINKS: tuple[LinkChoice, ...] = ("sigmoid", "probit", "cloglog", "exp", "inverse")
ANY_CONSTANT = Addend("", (0.0,), half=(math.inf,))


@dataclass(frozen=True)
class Disproof:
    equation: TableEquation
    helds: Sequence[Answered]
    rows: TableRows
    source: Dataset
    column: str
    is_card: bool

    def cause(self) -> str:
        causes: list[Callable[[], str | None]] = [self._ratios, self._edges, self._one_value]
        if not self.equation.classes:
            causes += [self._offset, self._constant, self._scale if self.is_card else self._link]
        return next(filter(None, (cause() for cause in causes)), None) or " ".join(self._otherwise())

    def _first(
        self, equation: TableEquation, helds: Sequence[Answered] = (), rows: TableRows | None = None
    ) -> TableReading | None:
        return next(passing(equation, helds or self.helds, rows or self.rows), None)

    @cached_property
    def _usual(self) -> list[tuple[TableReading, Attempt]]:
        """The readings with the usual codings whose link can give such answers, from the nearest."""
        usual = {name: codings[0] for name, codings in choices(self.equation, self.rows).items()}
        readings = (TableReading(it, usual, held, negated) for it, held, negated in directed(self.equation, self.helds))
        tried = ((reading, Attempt(reading, self.rows)) for reading in readings)
        possible = (pair for pair in tried if not np.isnan(pair[1].gaps).any())
        return sorted(possible, key=lambda pair: (pair[1].differs.mean() > 0.5, np.median(pair[1].gaps)))

    def _ratios(self) -> str | None:
        logged = []
        for addend in self.equation.addends:
            if any(weight < 0 for weight in addend.weight):
                return None
            pairs = list(zip(addend.weight, addend.half, strict=False))
            logs = tuple(math.log(weight) if weight else 0.0 for weight, _ in pairs)
            # A ratio that was rounded to 0 may stand for any low weight.
            halves = tuple(
                -math.log1p(-half / weight) if weight > half else half and math.inf for weight, half in pairs
            )
            logged.append(replace(addend, weight=logs, half=halves) if pairs else addend)
        if not (self.equation.has_constant or self.equation.classes):
            logged.append(ANY_CONSTANT)
        if self.is_card or not self._first(replace(self.equation, addends=tuple(logged))):
            return None
        return f"Its numbers are odds ratios, or ratios of rates or hazards. {NOT_WEIGHTS}"

    def _edges(self) -> str | None:
        near = {
            edge: np.abs(self.rows.cells(edge.column) - edge.at) <= edge.half * 1.001 for edge in self.equation.edges
        }
        far = ~np.any([np.zeros(len(self.rows)), *near.values()], axis=0)
        if far.all() or not far.any() or not (reading := self._first(self.equation, rows=self.rows.where(far))):
            return None
        differs = Attempt(reading, self.rows).differs
        alone = np.sum(list(near.values()), axis=0) == 1
        blamed = [edge for edge, rows in near.items() if (rows & differs & alone).any()]
        at = f", as at {listed([f'{edge.column} {plain(edge.at)}' for edge in blamed])}" if blamed else ""
        return (
            f"Its bin edges are rounded: only rows within an edge's last digit differ{at}. Save the edges with more "
            "digits: in optbinning, fit the Scorecard with show_digits=8."
        )

    def _one_value(self) -> str | None:
        differs = self._usual[0][1].differs
        for name in self.equation.columns if 0 < differs.mean() < 1 else ():
            cells = self.rows.cells(name)
            values = np.unique(cells[differs])
            if name not in self.equation.factors:
                if self.is_card and len(values) == 1 and (differs == (cells == values[0])).all():
                    return (
                        f"Only the rows whose {name} is {plain(values[0])} differ. If that is a special code, give it "
                        "a row in the table. If it is an edge, look at its digits and at which side is closed."
                    )
                continue
            levels = [level for level, slot in self.rows.slots(name).items() if slot in values]
            if (differs == np.isin(cells, values)).all() and set(levels) <= set(self.equation.factors[name].spare):
                return (
                    f"Only the rows whose {name} is {listed([quoted(str(level)) for level in levels], 'or')} differ. "
                    "The table has no term for that, but it is no reference level: it is a new level, or its row is "
                    "lost. Add that row to the table, or take those rows out of the data."
                )
        return None

    def _offset(self) -> str | None:
        own = tuple(addend for addend in self.equation.addends if addend.printed)
        if own != self.equation.addends:
            cause = replace(self, equation=replace(self.equation, addends=own))._offset()
            return cause and f"The --offset that you gave is not the model's. {cause}"
        few, answers = self.rows.thinned(enough_for(self.equation)), self.rows.answers.shape[1]
        names = (Name(feature.name) for feature in self.rows.features[:-answers] if feature.is_numeric)
        trees: list[Expression] = [tree for name in names for tree in (call("log", name), name)]
        for tree in () if self.is_card else trees:
            numbers, equation = self.rows.number(tree), self.equation.plus(tree)
            if not np.isfinite(numbers).all():
                continue
            advice = f"--offset {quote(written(tree))}"
            if self._first(equation, rows=few) and self._first(equation):
                return f"The model has an exposure or offset, which the table does not show. Pass {advice}."
            if np.ptp(numbers) and self._shift(equation, few) and (found := self._shift(equation, self.rows)):
                return f"The model has an exposure or offset, in another unit. Pass {advice} --offset {found[1]}."
        return None

    def _shift(
        self, equation: TableEquation, rows: TableRows, helds: Sequence[Answered] = ()
    ) -> tuple[TableReading, str] | None:
        """A reading that passes with a constant added, and that constant."""
        if not (reading := self._first(replace(equation, addends=(*equation.addends, ANY_CONSTANT)), helds, rows)):
            return None
        attempt = Attempt(reading, rows)
        assert attempt.corrections is not None
        least = (attempt.low - attempt.scores - attempt.allowed).max()
        most = (attempt.high - attempt.scores + attempt.allowed).min()
        fitted = attempt.corrections[-1]
        shift = fitted if least <= fitted <= most else (least + most) / 2
        return (reading, f"{shift:.12g}") if least <= most and math.isfinite(shift) else None

    def _constant(self) -> str | None:
        if not (found := self._shift(self.equation, self.rows)):
            return None
        (reading, shift), is_probability = found, found[0].held.noun == "probability"
        advice = f"If that is so, pass --offset {shift}."
        if self.is_card and reading.negated:
            return f"The scorecard is reversed: the answers fall as its points rise. {advice}"
        if self.is_card:
            return (
                None
                if is_probability
                else f"Each answer is {shift} more, as when the base points are left out. {advice}"
            )
        if self.equation.has_constant:
            return f"Each score is off by {shift}, as when the model has a constant offset or centred columns. {advice}"
        if is_probability:
            problem = f"It has no intercept, and the answers need one. These may be the slopes of {ORDINAL}"
            return f"{problem} For this one probability, pass --offset {shift}."
        return f"It has no intercept, and is off by {shift}, as when a Cox model is centred on its means. {advice}"

    def _link(self) -> str | None:
        for link in (None, *LINKS):
            if self._first(self.equation, [Answered(link, link is not None)]):
                return f"The model has another link. Pass --link {link or 'identity'}."
        return None

    def _scale(self) -> str | None:
        """A card's probabilities lie on a line in log-odds, whatever its maker has called the scale."""
        attempt = Attempt(replace(self._usual[0][0], equation=self.equation, held=Answered("sigmoid", True)), self.rows)
        telling = np.isfinite(attempt.doubt[:, 0])
        points, log_odds = attempt.scores[telling, 0], (attempt.low[telling, 0] + attempt.high[telling, 0]) / 2
        if len(np.unique(points)) < 3:
            return None
        slope, constant = np.polyfit(points, log_odds, 1, w=1 / attempt.doubt[telling, 0])
        for digits in (2, 3, 12) if slope else ():
            pdo = float(f"{-math.log(2) / slope:.{digits}g}")
            even = float(-constant / slope)  # the points at even odds
            if found := self._shift(self.equation, self.rows, [Answered(OwnLink(even, 1, pdo), True)]):
                way = "The scorecard is reversed: more points mean a higher probability." if pdo < 0 else ""
                scale = f"--points {even - float(found[1]):.12g} --odds 1 --pdo {plain(pdo)}"
                return f"{way or 'The answers are probabilities, on another scale.'} Pass {scale}."
        return None

    def _otherwise(self) -> Iterator[str]:
        verified = (self._verified(reading, attempt) for reading, attempt in self._usual if not reading.negated)
        if found := next(filter(None, verified), None):
            yield f"Taking the answers for production's log, verify finds that {found}."
            return
        attempt, links = self._usual[0][1], {held.link for held in self.helds}
        yield f"It misses {attempt.differs.sum() or len(self.rows):,} of {counted(len(self.rows), 'row')}."
        slopes = [addend.weight[0] for addend in self.equation.addends if addend.number != TRUE]
        ties = len(np.unique(self.rows.answers, axis=0)) < 0.9 * len(np.unique(attempt.scores, axis=0))
        one_sign = len(slopes) > 1 and abs(np.mean(np.sign(slopes))) > 0.7
        if not (self.is_card or self.equation.has_constant):
            yield f"It has no intercept, so it may hold a Cox model with strata, or the slopes of {ORDINAL}"
        elif slopes and "sigmoid" in links and (ties or one_sign):
            yield f"These may be the coefficients of weights of evidence, and not of the raw columns. {OF_EVIDENCE}"
        if links == {"exp"}:
            yield "If the model has an exposure, the data needs its column."
        if names := [name for name, factor in self.equation.factors.items() if factor.style not in ("level", "bins")]:
            yield f"No coding that was tried fits {listed(names)}: the data must hold every level of the model."
        yield "Check that the answers are this model's, for these rows, and that no column was changed before the fit."

    def _verified(self, reading: TableReading, attempt: Attempt) -> str | None:
        schema, held = reading.schema("table"), reading.held
        holding: Holding = (held.linked and schema.link_column) or "score"
        tolerance = None
        if (attempt.allowed > 2 * attempt.noise).any():  # the table's rounding, which verify knows nothing of
            link, ends = link_of(schema), np.array([attempt.scores, attempt.scores + attempt.allowed])
            with np.errstate(all="ignore"):
                if held.linked:
                    ends = np.exp(ends) if schema.classes else link.apply(ends) if isinstance(link, Link) else 1 / ends
                tolerance = float(np.nan_to_num(np.abs(ends[1] - ends[0]) + self.rows.half).max())
        if tolerance and tolerance > COARSEST * self.rows.answers.std():  # any cause would fit
            tolerance = None
        subject = schema.classes[held.outputs[0]] if schema.classes and len(held.outputs) == 1 else None
        asked = Asked(self.column, holding, subject, tolerance=tolerance)
        with suppress(DotscoreError, DriftError):
            report, _ = verify(parse_schema("table", schema_text(schema).encode()), self.source, asked, ignore=["*"])
            return next((f.message for f in report.findings if f.cause and f.cause.kind != "unknown"), None)
        return None
