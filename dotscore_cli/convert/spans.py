"""Turns stretches of the number line, each with its weight, into a feature's bins, range and special codes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.types import Bin, Feature, Weight
from dotscore_cli.schema.wording import plain


@dataclass(frozen=True)
class Span:
    """The floats from `first` to `last`, both included, so that an open end needs no flag."""

    first: float
    last: float

    @classmethod
    def between(cls, low: float, high: float, with_low: bool, with_high: bool) -> "Span":
        return cls(
            low if with_low or math.isinf(low) else after(low), high if with_high or math.isinf(high) else before(high)
        )

    def __contains__(self, number: float) -> bool:
        return self.first <= number <= self.last

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """As a feature's min and max."""
        return None if math.isinf(self.first) else self.first, None if math.isinf(self.last) else self.last


def after(number: float) -> float:
    return math.nextafter(number, math.inf)


def before(number: float) -> float:
    return math.nextafter(number, -math.inf)


def binned(
    name: str, spans: Sequence[tuple[Span, Weight]], special: dict[float, Weight], missing: Weight | None
) -> Feature:
    """The spans must meet, unless a special code is all that lies between them."""
    ordered = sorted(spans, key=lambda pair: (pair[0].first, pair[0].last))
    bins = []
    for (span, weight), (following, _) in pairwise(ordered):
        if following.first <= span.last:
            raise DotscoreError(f"two bins of {name} overlap at {_near(following.first)}. Give each number one bin.")
        if after(span.last) in special:
            span = replace(span, last=min(after(span.last), before(following.first)))
        if after(span.last) < following.first:
            gap = f"{_near(span.last)} and {_near(following.first)}"
            raise DotscoreError(f"{name} has no bin between {gap}, and a schema's bins have no gaps. Close the gap.")
        is_below = len(plain(following.first)) <= len(plain(span.last))
        bins.append(Bin(weight, below=following.first) if is_below else Bin(weight, upto=span.last))
    low, high = Span(ordered[0][0].first, ordered[-1][0].last).bounds
    codes = {plain(code): weight for code, weight in special.items()}
    return Feature(name, bins=(*bins, Bin(ordered[-1][1])), missing=missing, special=codes, min=low, max=high)


def _near(edge: float) -> str:
    """The edge as it was typed, if it is an open end's neighbour."""
    return min(map(plain, (edge, before(edge), after(edge))), key=len)
