"""Weights that were picked by hand say what matters, but on raw columns the units decide. This notices, and scales."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from dotscore_cli.convert.tables.coefficient_layout import ERRORS, INTERCEPTS, Coefficient
from dotscore_cli.convert.tables.table import ModelTable
from dotscore_cli.core.model import Model
from dotscore_cli.render.histogram import percent
from dotscore_cli.scan.spreads import Spread, Spreads
from dotscore_cli.schema.names import fold
from dotscore_cli.schema.types import Feature, Schema
from dotscore_cli.schema.wording import listed

# Columns swamp a score if they have these shares of its spread and its range, at so many times their weights' odds.
OF_SPREAD, OF_RANGE, MOST_ODDS = 0.9, 0.8, 10
DIGITS = 4  # of a scale
LOWER_IS_BETTER = "Where lower is better, as for a price, make the weight negative."


class Pull(NamedTuple):
    """How far a feature moves the score. Categories count as a flag whose weight is the gap between their ends."""

    name: str
    weight: float
    sd: float
    range: float


def is_hand_picked(table: ModelTable, terms: Sequence[Coefficient]) -> bool:
    """People write round weights, or parts of a whole. A fitted table has more digits, or an intercept or errors."""
    if table.column(ERRORS) is not None or any(fold(it.text) in INTERCEPTS and fold(it.text) != "bias" for it in terms):
        return False
    sizes = [abs(term.weight[0]) for term in terms]
    if any(math.isclose(sum(sizes), whole, rel_tol=0.002) for whole in (1, 100)):
        return True
    digits = [f"{size:.9e}".partition("e")[0].replace(".", "").rstrip("0") for size in sizes]
    if not all(len(each) <= 2 + each.endswith("5") for each in digits):
        return False
    # Coefficients that were rounded to two digits are still seldom as round as 0.3, 0.25 or 12.
    rounder = (len(it) < 2 or it[-1] == "5" or size in range(100) for it, size in zip(digits, sizes, strict=True))
    return 2 * sum(rounder) > len(sizes)


def swamping(schema: Schema, spreads: Spreads) -> list[str]:
    """Both the usual rows and the extreme ones must show it, as a rare flag may have its great weight on purpose."""
    pulls = _pulls(schema, spreads)
    if not pulls:
        return []
    weights, sds, ranges = (np.cumsum(sizes) / sum(sizes) for sizes in list(zip(*pulls, strict=True))[1:])
    last = int((sds >= OF_SPREAD).argmax())
    share, due = min(sds[last], ranges[last]), weights[last]
    if last == len(pulls) - 1 or share < OF_RANGE or share * (1 - due) <= MOST_ODDS * due * (1 - share):
        return []
    names, (has, its) = listed([pull.name for pull in pulls[: last + 1]]), ("have", "their") if last else ("has", "its")
    return [
        f"{names} {has} {due:.0%} of the weight, but {its} units swamp the score. {_shares(pulls)} "
        f"Pass --scale to put the columns on one scale. {LOWER_IS_BETTER}"
    ]


def scaled(schema: Schema, spreads: Spreads) -> Schema:
    features = (_scaled(feature, spreads.numbers.get(index)) for index, feature in enumerate(schema.features))
    return structs.replace(schema, features=tuple(features))


def unscaled(schema: Schema, spreads: Spreads) -> list[str]:
    names = [f.name for i, f in enumerate(schema.features) if f.is_numeric and not _varies(spreads.numbers.get(i))]
    return [f"--scale found no spread in {listed(names)}. Give each a center and a scale by hand."] if names else []


def outcome(schema: Schema, spreads: Spreads) -> list[str]:
    """What the weights mean once they are scaled."""
    signs = {f.name: f.weight for f in schema.features if isinstance(f.weight, float)}
    ways = {"raises": [n for n, w in signs.items() if w > 0], "lowers": [n for n, w in signs.items() if w < 0]}
    said = [f"More {listed(names, 'or')} {verb} the score." for verb, names in ways.items() if names]
    said += [] if ways["lowers"] else [LOWER_IS_BETTER]
    return [_shares(pulls), " ".join(said)] if (pulls := _pulls(schema, spreads)) else []


def _varies(spread: Spread | None) -> bool:
    return spread is not None and spread.sd > 0


def _scaled(feature: Feature, spread: Spread | None) -> Feature:
    if spread is None or not _varies(spread):
        return feature
    decimals = DIGITS - 1 - math.floor(math.log10(spread.sd))
    return structs.replace(feature, center=round(spread.mean, decimals) + 0.0, scale=round(spread.sd, decimals))


def _pulls(schema: Schema, spreads: Spreads) -> list[Pull]:
    """Of the features that move the score at all, the strongest first."""
    pulls = []
    for index, term in Model(schema).terms.items():
        if (spread := spreads.numbers.get(index)) and isinstance(weight := term.weights.weight, float):
            slope = abs(weight / term.weights.scale)
            pulls.append(Pull(term.name, abs(weight), slope * spread.sd, slope * (spread.high - spread.low)))
        elif (shares := spreads.categories.get(index)) is not None:
            points, shares = term.table[shares > 0, 0], shares[shares > 0]
            gap = float(np.ptp(points))
            pulls.append(Pull(term.name, gap, math.sqrt(shares @ (points - shares @ points) ** 2), gap))
    return sorted((pull for pull in pulls if 0 < pull.range < math.inf and pull.sd), key=lambda pull: -pull.sd)


def _shares(pulls: Sequence[Pull]) -> str:
    total = sum(pull.sd for pull in pulls)
    return f"Shares of the score's spread: {listed([f'{pull.name} {percent(pull.sd / total)}' for pull in pulls])}."
