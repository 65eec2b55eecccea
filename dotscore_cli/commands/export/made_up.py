"""Rows that reach every weight and rule of a schema, and dotscore's answers for them."""

import math
from random import Random

import numpy as np

from dotscore_cli.core.attribution import Attributor, Baseline
from dotscore_cli.core.focus import Focus
from dotscore_cli.core.model import Model
from dotscore_cli.scan.plan import assess_typed
from dotscore_cli.schema.contract import ColumnSpec

Cell = float | str | None
MOST_BAD = 40


def made_up_rows(model: Model) -> dict[str, list[Cell]]:
    """By column. The rows that prove an import come first, and then rows with one odd cell each."""
    from dotscore_cli.convert.probes import probes_for

    random, probes = Random(0), probes_for(model, frozenset(), {})
    good = {column.name: [_typed(column, cell) for cell in probes[column.name]] for column in model.contract.columns}
    odd = [(column.name, cell) for column in model.contract.columns for cell in _odd_cells(model, column)]
    odd = random.sample(odd, min(len(odd), MOST_BAD))
    return {
        name: cells + [cell if spoilt == name else random.choice(cells) for spoilt, cell in odd]
        for name, cells in good.items()
    }


def _typed(column: ColumnSpec, cell: str | None) -> Cell:
    if cell is None or column.categories:
        return cell
    number = float(cell)  # PostgreSQL takes the floats beside 0 for 0
    return math.copysign(math.ulp(1.0), number) if abs(number) == math.ulp(0.0) else number


def _odd_cells(model: Model, column: ColumnSpec) -> list[Cell]:
    if column.categories:
        cased = next((key.upper() for key in column.keys if key.isascii() and key.isalnum()), None)
        return [None, "NA", "none of these", cased and f" {cased} "]
    beyond = (bound + side * (1 + abs(bound)) for side, bound in ((-1, column.low), (1, column.high)))
    return [None, 0.0, -1.0, *[1.5] * column.whole, *filter(math.isfinite, beyond), *model.contract.empties.numbers]


def answers_to(model: Model, cells: dict[str, list[Cell]], explains: bool) -> dict[str, list[Cell]]:
    """The columns of `score` or `explain`, and `problem`."""
    texts = ([None if cell is None else str(cell) for cell in column] for column in cells.values())
    assessed = assess_typed(model, [dict(zip(cells, row, strict=True)) for row in zip(*texts, strict=True)])
    scored, link, focus = assessed.rows.scored, model.schema.link_column, Focus()
    if explains:
        attributor = Attributor(model, Baseline.zero(model), focus)
        attribution = attributor.attribute(scored)
        names = (f"contribution_{name}" for name in model.contributions)
        results = dict(zip(names, attribution.contributions.T, strict=True))
        results |= {attributor.base_name: attribution.base, "score": focus.score(scored)}
        results |= {link: linked} if link and (linked := focus.linked(scored)) is not None else {}
    else:
        suffixes = [f"_{name}" for name in model.schema.classes] or [""]
        blocks = [("score", scored.scores), *([(link, scored.linked)] if scored.linked is not None else [])]
        results = {f"{name}{end}": block[:, place] for name, block in blocks for place, end in enumerate(suffixes)}
    if model.decider and scored.decisions is not None:
        results["decision"] = np.array(model.decider.labels, dtype=object)[scored.decisions]
    problems = np.full(len(assessed.bad), None)
    for fault in reversed(assessed.faults):
        problems[fault.rows] = fault.rule
    answers = {name: np.where(assessed.bad, np.array(None), column) for name, column in results.items()}
    return {name: column.tolist() for name, column in (answers | {"problem": problems}).items()}
