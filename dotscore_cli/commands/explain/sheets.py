"""Lays out one row's explanation: its table, its outcome, and whatever else was asked about it."""

import re
from collections.abc import Iterator
from pathlib import Path

from dotscore_cli.commands.explain import explanation as data
from dotscore_cli.commands.explain.term_table import cell_text, given_cells, opened_groups, term_table
from dotscore_cli.render.figures import Figures, given, probability
from dotscore_cli.render.sheet import Column, Line, Sheet, Table, Text
from dotscore_cli.schema.wording import Worded, flag, listed, plain

MOST_TRACED = 12
DOUBTS = {
    "below": "below any in the data",
    "above": "above any in the data",
    "unseen": "in no row of the data",
    "fraction": "not a whole number",
    None: "",
}

Blocks = Iterator[Table | Text]


def explanation_sheet(explanation: data.Explanation) -> Sheet:
    outcome = explanation.outcome
    figures = Figures.of([term.contribution for term in explanation.terms], [explanation.base, outcome.score])
    table, notes = term_table(explanation, figures)
    notes = [*given_cells(explanation), *notes]
    lead = next((it.lead for it in explanation.extras if isinstance(it, data.Margin) and it.subject == "score"), 0.0)
    verdict = [f"score {figures.clear_of(outcome.score, lead).text(outcome.score)}"]
    if outcome.linked:
        verdict.append(f"{outcome.linked.column} {_linked(outcome.linked)} ({outcome.linked.link})")
    if outcome.decision:
        verdict.append(f"{outcome.decision.label} ({outcome.decision.because})")
    extras = [block for extra in explanation.extras for block in _extra(extra, outcome, figures)]
    facts = [block for block in extras if isinstance(block, Text) and block.role == "fact"]
    others = [block for block in extras if block not in facts]
    return Sheet(
        _title(explanation),
        (table, Text(" · ".join(verdict), "verdict"), *facts, *notes, *opened_groups(explanation, figures), *others),
    )


def _title(explanation: data.Explanation) -> str:
    label = explanation.label
    parts = [f"row {label.row}"]
    if label.id:
        column, cell = label.id
        parts = [f"{re.sub(r'(?i)[ _-]id$', '', column)} {cell} (row {label.row})".strip()]
    parts += [f"{name}: {cell}" for name, cell in label.kept.items()]
    return " · ".join([*parts, *([f"class {explanation.subject}"] if explanation.subject else [])])


def _linked(linked: data.Linked) -> str:
    return probability(linked.value) if linked.column == "probability" else given(linked.value, linked.value / 1e4)


def _extra(extra: data.Extra, outcome: data.Outcome, figures: Figures) -> Blocks:
    match extra:
        case data.Margin():
            yield _margin(extra, figures)
        case data.Shortfalls(by_code):
            reasons = tuple(Line((code, figures.text(size))) for code, size in by_code.items())
            if reasons:
                yield Table((Column("reason", left=True), Column("shortfall")), reasons)
            else:
                yield Text("There is no reason code, as no feature falls short of its baseline.", "note")
        case data.Edits():
            yield from _what_if(extra, outcome)
        case data.Flips():
            yield from _flips(extra)
        case data.Trace(steps):
            lines = tuple(Line((step.name, step.shape, _values(step.values))) for step in steps)
            yield Table((Column("step", left=True), Column("shape"), Column("values", left=True)), lines)


def _margin(margin: data.Margin, figures: Figures) -> Text:
    if isinstance(margin.over, str):
        text = f"margin {figures.text(margin.lead, True)} over {margin.over}"
    elif margin.subject != "score":
        text = f"margin {margin.lead:+z.3g} from the threshold at {margin.subject} {plain(margin.over)}"
    else:
        threshold = given(margin.over, figures.unit / 2)
        text = f"margin {figures.text(margin.lead, True)} from the threshold at score {threshold}"
    if margin.distance is not None:
        text += f" · distance {Figures.of([margin.distance]).text(margin.distance, True)}"
        text += " (scaled)" if margin.scaled else ""
    return Text(text)


def _what_if(what_if: data.Edits, after: data.Outcome) -> Blocks:
    before, lines = what_if.before, []
    for edit in what_if.edits:
        lines.append(
            Line((edit.feature, cell_text(edit.before), cell_text(edit.after), _change(edit.before, edit.after.value)))
        )
    figures = Figures.of([after.score - before.score], [before.score, after.score])
    totals = [
        Line(
            (
                "score",
                figures.text(before.score),
                figures.text(after.score),
                figures.text(after.score - before.score, True),
            )
        )
    ]
    if before.linked and after.linked:
        change = after.linked.value - before.linked.value
        totals.append(Line((after.linked.column, _linked(before.linked), _linked(after.linked), f"{change:+z.3g}")))
    if before.decision and after.decision:
        flips = "stays" if before.decision.label == after.decision.label else "flips"
        totals.append(Line(("decision", before.decision.label, after.decision.label, flips)))
    yield Table(
        (Column("what if", left=True), Column("before"), Column("after"), Column("change")), tuple(lines), tuple(totals)
    )


def _flips(flips: data.Flips) -> Blocks:
    columns = [
        Column(Worded("to flip, --set", python="to flip, set"), left=True),
        Column("now"),
        Column("change"),
        Column("decision"),
    ]
    if doubts := any(flip.doubt for flip in flips.flips):
        columns.append(Column("but", left=True))
    lines = []
    for flip in flips.flips:
        to = flip.to if isinstance(flip.to, str) else plain(flip.to)
        cells = f"{flip.feature}={to}", cell_text(flip.cell), _change(flip.cell, flip.to), flip.decision
        lines.append(Line((*cells, DOUBTS[flip.doubt]) if doubts else cells))
    if lines:
        yield Table(tuple(columns), tuple(lines))
        if flips.rows > 1:
            yield Text(f"The likeliest come first, going by {flips.rows:,} rows of {Path(flips.data).name}.", "note")
        else:
            yield Text("One row cannot show which values are likely. Name data with " + flag("baseline") + ".", "note")
    if flips.stuck:
        names = listed(flips.stuck, "or") if lines or flips.not_found else "any one feature"
        yield Text(f"No change to {names} alone flips the decision.", "note")
    if flips.not_found:
        yield Text(f"Flips for {listed(flips.not_found, 'or')}: none found, in a search that is not complete.", "note")


def _change(before: data.Cell, after: float | str | None) -> str:
    if isinstance(before.value, float) and isinstance(after, float) and before.state != "special":
        return f"{after - before.value:+z.6g}"
    return ""


def _values(values: tuple[float, ...]) -> str:
    figures = Figures.of(values)
    shown = ", ".join(figures.text(value) for value in values[:MOST_TRACED])
    return shown + (f", and {len(values) - MOST_TRACED:,} more" if len(values) > MOST_TRACED else "")
