"""Explains one row at a time, for people to read."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dotscore_cli.commands.explain import explanation as data
from dotscore_cli.commands.explain.flips import FlipSearch
from dotscore_cli.commands.score.reasons import NONE, Reasons
from dotscore_cli.core.arrays import Floats
from dotscore_cli.core.attribution import Attributor
from dotscore_cli.core.decision import FirstBand
from dotscore_cli.core.encoder import Encoded
from dotscore_cli.core.focus import Focus
from dotscore_cli.core.model import Scored
from dotscore_cli.core.values import Values
from dotscore_cli.render.shown import Shown, remainder_name
from dotscore_cli.scan.spreads import Spreads
from dotscore_cli.schema.expression import names_in
from dotscore_cli.schema.notation import number_of


@dataclass(frozen=True)
class Row:
    """One row's values, and its category cells as they were typed."""

    values: Values
    typed: dict[int, str]


@dataclass(frozen=True)
class Explainer:
    attributor: Attributor
    shown: Shown
    reasons: Reasons | None = None
    edited: tuple[int, ...] = ()  # the features that a what-if has set
    spreads: Spreads | None = None  # of the data, if flips are wanted
    trace: bool = False

    def explain(self, label: data.Label, row: Row, before: Row) -> data.Explanation:
        """`before` is the row as it was before any what-if."""
        model = self.attributor.model
        scored = model.score(row.values)
        focus = replace(self.attributor.focus, output=int(self.attributor.focus.outputs(scored)[0]))
        attribution = self.attributor.attribute(scored)
        contributions, cells = attribution.contributions[0], Row(model.with_terms(row.values), row.typed)
        spelled = partial(self._term, cells, scored.encoded, focus.direction(scored)[0], attribution.by_term[0])
        kept, rest = self.shown.split(contributions)
        every = list(model.contributions.items())
        terms = [self._line(cells, every[place], float(contributions[place]), spelled) for place in kept.tolist()]
        given = self._given(cells, terms, [index for place in kept for index in every[place][1]])
        if len(rest):
            terms.append(data.Contribution(remainder_name(len(rest)), float(contributions[rest].sum()), None, None))
        extras: list[data.Extra] = list(self._margin(focus, scored))
        if self.reasons:
            codes, shortfalls = self.reasons.rank(attribution.contributions, scored)
            ranked = zip(codes[:, 0].tolist(), shortfalls[:, 0].tolist(), strict=True)
            extras.append(data.Shortfalls({self.reasons.codes[code]: size for code, size in ranked if code != NONE}))
        if self.edited:
            edits = (
                data.Edit(model.schema.features[i].name, self._cell(before, i), self._cell(row, i)) for i in self.edited
            )
            extras.append(data.Edits(tuple(edits), self._outcome(focus, model.score(before.values))))
        if self.spreads:
            extras.append(self._flips(row, self.spreads))
        if self.trace:
            extras.append(data.Trace(tuple(self._steps(scored))))
        return data.Explanation(
            label=label,
            subject=focus.name(model.schema.classes),
            terms=tuple(terms),
            given=given,
            base_name=self.attributor.base_name,
            base=float(attribution.base[0]),
            outcome=self._outcome(focus, scored),
            attributed=bool(model.layers),
            extras=tuple(extras),
        )

    def _line(
        self, row: Row, group: tuple[str, list[int]], size: float, spelled: Callable[[int], data.Contribution]
    ) -> data.Contribution:
        model, (name, members) = self.attributor.model, group
        if len(members) == 1 and (model.terms[members[0]].name == name or name not in model.schema.names):
            return replace(spelled(members[0]), name=name)
        cell = self._cell(row, model.schema.names.index(name)) if name in model.schema.names else None
        return data.Contribution(name, size, cell, None, tuple(map(spelled, members)) if self.trace else ())

    def _term(self, row: Row, encoded: Encoded, direction: Floats, by_term: Floats, index: int) -> data.Contribution:
        """`direction` says how much of each output the explained score takes."""
        model, baseline, cell = self.attributor.model, self.attributor.baseline, self._cell(row, index)
        term, size = model.terms[index], float(by_term[self.attributor.places[index]])
        if model.layers:
            return data.Contribution(term.name, size, cell, None)
        looked_up = usual = 0.0
        if term.looks_up:
            looked_up = float(term.table[encoded.slots[index][0]] @ direction)
            usual = float(baseline.looked_up[index] @ direction)
        working: data.Product | data.LookedUp = data.LookedUp(looked_up, usual)
        if (place := model.encoder.place(index)) is not None:
            weight, x0, scale = float(model.weights[:, place] @ direction), float(baseline.x[place]), term.weights.scale
            if cell.value is None or cell.value in term.column.codes:
                working = data.LookedUp(looked_up, usual + weight * x0)
            else:
                working = data.Product(weight, term.weights.origin + scale * x0, scale, looked_up - usual)
        return data.Contribution(term.name, size, cell, working)

    def _given(self, row: Row, lines: Sequence[data.Contribution], listed: Sequence[int]) -> dict[str, data.Cell]:
        """The features and steps that the `listed` terms and the link read."""
        model, formulas = self.attributor.model, self.attributor.model.formulas
        waiting = [*filter(None, [*map(formulas.terms.get, listed), formulas.link])]
        read: set[int] = set()
        while waiting:
            fresh = {formulas.index[name] for name in names_in(waiting.pop().tree)} - read
            waiting += filter(None, map(formulas.terms.get, fresh))
            read |= fresh
        shown = {line.name for line in lines if line.cell}
        return {model.columns[i].name: self._cell(row, i) for i in sorted(read) if model.columns[i].name not in shown}

    def _cell(self, row: Row, index: int) -> data.Cell:
        model = self.attributor.model
        column, term, held = model.columns[index], model.terms.get(index), row.values[index][0].item()
        if column.categories:
            if held == column.empty_slot:
                return data.Cell(None) if column.fill is None else data.Cell(column.fill, "filled")
            return (
                data.Cell(row.typed[index], "unknown") if held == column.unknown_slot else data.Cell(column.keys[held])
            )
        if (filled := math.isnan(held)) and math.isnan(held := number_of(column.fill)):
            return data.Cell(None)
        if math.isinf(held):  # a step in a branch that was not taken
            return data.Cell("(no value)")
        if held in column.codes:
            return data.Cell(held, "filled", "special") if filled else data.Cell(held, "special")
        holder = term.slot_names()[term.slots(np.array([held]))[0]] if term and term.weights.bins else ""
        return data.Cell(held, "filled" if filled else "", holder)

    def _outcome(self, focus: Focus, scored: Scored) -> data.Outcome:
        model, linked, decision = self.attributor.model, None, None
        if model.link and (value := focus.linked(scored)) is not None:
            link = model.link.name if focus.versus is None else "between the two"
            linked = data.Linked(model.link.column, link, float(value[0]))
        if model.decider and scored.decisions is not None:
            choice = int(scored.decisions[0])
            decision = data.Decision(model.decider.labels[choice], model.decider.because(choice))
        return data.Outcome(float(focus.score(scored)[0]), linked, decision)

    def _margin(self, focus: Focus, scored: Scored) -> Iterator[data.Margin]:
        model = self.attributor.model
        if model.decider is None:
            return
        leads, nearest = focus.margin(model, scored)
        lead, other = float(leads[0]), int(nearest[0])
        over: float | str
        if isinstance(model.decider, FirstBand):
            edge, direction = model.decider.boundaries[other], focus.direction(scored)[0]
            over, subject = edge.value, edge.subject
        else:
            over, direction = model.decider.labels[other], replace(focus, versus=other).direction(scored)[0]
            subject = "score"
        distance = None
        if not model.layers and not model.schema.has_formulas and model.weights.shape[1] == len(model.terms):
            length = math.hypot(*(direction @ model.weights))
            distance = lead / length if length else None
        if math.isfinite(lead):  # a probability of 0 or 1 lies infinitely far off
            yield data.Margin(
                lead, over, subject, distance, any(feature.scale != 1 for feature in model.schema.features)
            )

    def _flips(self, row: Row, spreads: Spreads) -> data.Flips:
        names, search = self.attributor.model.schema.names, FlipSearch(self.attributor.model, row.values, spreads)
        found = {index: search.flip(index) for index in range(len(names))}
        ranked = sorted(filter(None, found.values()), key=lambda each: (each.doubt is not None, each.size))
        return data.Flips(
            tuple(data.Flip(names[it.index], self._cell(row, it.index), it.to, it.label, it.doubt) for it in ranked),
            tuple(name for index, name in enumerate(names) if not found[index] and index not in search.incomplete),
            tuple(name for index, name in enumerate(names) if not found[index] and index in search.incomplete),
            spreads.data,
            spreads.rows,
        )

    def _steps(self, scored: Scored) -> Iterator[data.Step]:
        model = self.attributor.model
        outputs = model.outputs(model.encoder.dot_product(scored.encoded))
        inputs = len(model.terms)
        for number, output in enumerate(outputs, 1):
            width = output.shape[1]
            yield data.Step(f"layer {number}", f"{inputs} → {width}", tuple(output[0].tolist()))
            if number < len(outputs):
                layer = model.layers[number - 1]
                yield data.Step(layer.activation, str(width), tuple(np.ravel(layer.activate(output)).tolist()))
            inputs = width
