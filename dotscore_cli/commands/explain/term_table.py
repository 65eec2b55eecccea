"""The contribution table: each feature's arithmetic, the running total and a waterfall."""

from collections.abc import Iterator, Sequence

from dotscore_cli.commands.explain.explanation import Cell, Contribution, Explanation, LookedUp, Product
from dotscore_cli.render.figures import WATERFALL_COLUMNS, Figures, given, waterfall
from dotscore_cli.render.sheet import Column, Line, Table, Text
from dotscore_cli.schema.wording import flag, listed, plain

# A bias this many times the features' whole span gets no bar, as it would flatten theirs.
DWARFS = 3
MOST_GIVEN = 40


def term_table(explanation: Explanation, figures: Figures) -> tuple[Table, list[Text]]:
    """The table, and notes on how to read any column that it needed beyond the usual ones."""
    terms, against = explanation.terms, explanation.base_name == "baseline"
    names, cells = _workings(explanation, terms, figures)
    lines, running = waterfall(cells, [term.contribution for term in terms], figures)

    total, base, blank = running[-1], explanation.base, [""] * len(names)
    dwarfs = abs(base) > DWARFS * (max(running) - min(running))
    totals = (
        Line(("difference" if against else "dot product", *blank, figures.text(total, True), "")),
        Line(
            (explanation.base_name, *blank, figures.text(base, True), figures.text(explanation.outcome.score)),
            None if dwarfs else (total, total + base),
        ),
    )
    columns = (Column("feature", left=True, text=True), *(Column(name, text=name == "value") for name in names))
    return Table((*columns, *WATERFALL_COLUMNS), lines, totals), _notes(explanation, names)


def opened_groups(explanation: Explanation, figures: Figures) -> Iterator[Table]:
    for group, parts in ((line, line.parts) for line in explanation.terms if line.parts):
        names, cells = _workings(explanation, parts, figures)
        lines = (Line((*row, figures.text(part.contribution, True))) for row, part in zip(cells, parts, strict=True))
        total = Line((group.name, *[""] * len(names), figures.text(group.contribution, True)))
        yield Table(
            (Column("term", left=True, text=True), *map(Column, [*names, "contribution"])), tuple(lines), (total,)
        )


def given_cells(explanation: Explanation) -> Iterator[Text]:
    def shown(cell: Cell) -> str:
        return cell_text(cell, f"{cell.value:.10g}" if isinstance(cell.value, float) else None)

    if explanation.given:
        cells = [f"{name} = {shown(cell)}" for name, cell in explanation.given.items()]
        yield Text(f"Computed from {listed(cells, most=MOST_GIVEN)}.", "note")
    if not explanation.attributed and any(line.parts == () for line in explanation.terms):
        yield Text("A line with no weight adds up a group of terms, which " + flag("trace", True) + " lists.", "note")


def _workings(
    explanation: Explanation, terms: Sequence[Contribution], figures: Figures
) -> tuple[list[str], list[tuple[str, ...]]]:
    """The columns that it takes to redo these terms' arithmetic, and each term's name and cells."""
    against = explanation.base_name == "baseline"
    products = [term.working for term in terms if isinstance(term.working, Product)]
    center = "baseline" if against else "center"
    wanted = {
        "value": True,
        center: not explanation.attributed and (against or any(product.center for product in products)),
        "scale": any(product.scale != 1 for product in products),
        "weight": not explanation.attributed,
        "added": any(product.added for product in products),
    }
    names = [name for name, needed in wanted.items() if needed]
    workings = ((term.name, _working(term, figures, center, against)) for term in terms)
    return names, [(title, *(each.get(name, "") for name in names)) for title, each in workings]


def cell_text(cell: Cell, number: str | None = None) -> str:
    """`number` is how to show the cell's number, if not exactly."""
    if cell.value is None:
        return "(empty)"
    value = cell.value if isinstance(cell.value, str) else number or plain(cell.value)
    return " ".join(filter(None, [value, cell.bin, cell.state and f"({cell.state})"]))


def _working(term: Contribution, figures: Figures, center: str, against: bool) -> dict[str, str]:
    """Each number is rounded only so far that redoing the sum still gives the contribution's last digit."""
    if term.cell is None:
        return {}
    value, error = term.cell.value, figures.unit / 4
    match term.working:
        case Product(weight, origin, scale, added) if isinstance(value, float):
            offset = abs(value - origin)
            within = error * abs(scale / weight) if weight else abs(value)
            return {
                "value": cell_text(term.cell, plain(value) if term.cell.state else given(value, within)),
                center: given(origin, within) if origin or against else "",
                "scale": given(scale, within * abs(scale) / offset if offset else abs(scale)) if scale != 1 else "",
                "weight": given(weight, error * abs(scale) / offset if offset else abs(weight), signed=True),
                "added": figures.text(added, True) if added else "",
            }
        case LookedUp(weight, usual):
            return {
                "value": cell_text(term.cell),
                center: figures.text(usual, True) if against else "",
                "weight": figures.text(weight, True),
            }
    return {
        "value": cell_text(
            term.cell, given(value, abs(value) / 1e4) if isinstance(value, float) and not term.cell.bin else None
        )
    }


def _notes(explanation: Explanation, names: list[str]) -> list[Text]:
    if explanation.attributed:
        return [
            Text(
                "Through layers, a contribution is an attribution (DeepLIFT's rescale rule), not weight × value.",
                "note",
            )
        ]
    notes, center = [], "baseline" if explanation.base_name == "baseline" else "center"
    if {center, "scale", "added"} & set(names) and any(isinstance(term.working, Product) for term in explanation.terms):
        formula = f"weight × {f'(value − {center})' if center in names else 'value'}"
        formula += " / scale" * ("scale" in names) + " + added" * ("added" in names)
        notes.append(f"A number contributes {formula}.")
    if "added" in names:
        notes.append("What is added comes from the feature's missing and special weights.")
    if "baseline" in names and any(isinstance(term.working, LookedUp) for term in explanation.terms):
        notes.append("A category, bin, code or empty cell contributes weight − baseline.")
    return [Text(note, "note") for note in notes]
