"""The rules for one feature that its types cannot express."""

import math
from collections.abc import Iterator

from dotscore_cli.schema.names import tidy
from dotscore_cli.schema.notation import PLAIN, Empties
from dotscore_cli.schema.types import Bin, Feature, KeyPath
from dotscore_cli.schema.wording import plain, quoted, suggestion

Problems = Iterator[tuple[KeyPath, str]]

KINDS = ("weight", "categories", "bins")
# None is a number that only terms read.
ONLY_WITH: dict[str, tuple[str | None, ...]] = {
    "center": ("weight",),
    "scale": ("weight",),
    "unknown": ("categories",),
    "special": ("weight", "bins", None),
    "min": ("weight", "bins", None),
    "max": ("weight", "bins", None),
    "whole": ("weight", "bins", None),
}
BARE = Feature(name="")


def feature_problems(feature: Feature, empties: Empties) -> Problems:
    kinds = [kind for kind in KINDS if getattr(feature, kind) is not None]
    if not feature.name.strip():
        yield ("name",), "has an empty name. Give it the name of its column."
    if len(kinds) > 1:
        yield (kinds[1],), f"has both {kinds[0]} and {kinds[1]}. Keep one of them."
    for key, allowed in ONLY_WITH.items():
        if (*kinds, None)[0] not in allowed and getattr(feature, key) != getattr(BARE, key):
            yield (key,), f"has {key}, which goes only with {' or '.join(filter(None, allowed))}. Remove it."
    if feature.categories is not None:
        yield from _category_problems(feature, list(feature.categories))
    else:
        yield from _number_problems(feature, empties)
    if feature.bins is not None:
        yield from _bin_problems(feature.bins)


def _number_problems(feature: Feature, empties: Empties) -> Problems:
    if feature.scale == 0:
        yield ("scale",), "has a scale of 0, and its value is divided by the scale. Use 1 for no scaling."
    if feature.min is not None and feature.max is not None and feature.min > feature.max:
        yield ("min",), f"has min {plain(feature.min)} above max {plain(feature.max)}. Exchange them."
    if feature.fill is not None and _finite(feature.fill) is None:
        yield (("fill",), f"is filled with {quoted(feature.fill)}. Give the number that an empty cell stands for.")
    seen = set()
    for key in feature.special:
        code = _finite(key)
        if code is None:
            advice = "Give a number, or list the text under empty and give the feature a missing weight."
            yield ("special", key), f"has the special code {quoted(key)}. {advice}"
        elif code in seen:
            yield ("special", key), f"has the special code {plain(code)} twice. Keep one."
        elif code in empties.numbers:
            yield ("special", key), f"has the special code {key}, which is also listed under empty. Keep one."
        seen.add(code)


def _category_problems(feature: Feature, keys: list[str]) -> Problems:
    if not keys:
        yield ("categories",), "lists no category. Write them as {rent: -0.4, owner: 0.3}."
    seen = set()
    for key in keys:
        if tidy(key) in seen:
            yield ("categories", key), f"lists the category {quoted(key)} twice. Keep one."
        seen.add(tidy(key))
    if feature.fill is not None:
        matches = feature.category_index.matches(feature.fill)
        if len(matches) > 1 or (not matches and feature.unknown is None):
            problem = f"is filled with {quoted(feature.fill)}, which is not one of its categories."
            yield ("fill",), f"{problem} {suggestion(feature.fill, keys)}"


def _bin_problems(bins: tuple[Bin, ...]) -> Problems:
    if not bins:
        yield ("bins",), "lists no bin. Write them as [{below: 25, weight: 10}, {weight: 30}]."
    previous = (-math.inf, False)
    for index, bin_ in enumerate(bins):
        bounds = [(bound, closed) for bound, closed in ((bin_.below, False), (bin_.upto, True)) if bound is not None]
        if index == len(bins) - 1:
            if bounds:
                yield ("bins", index), "has a bound on its last bin. End with a bin that has only a weight."
        elif len(bounds) != 1:
            yield (("bins", index), f"needs one bound, below or upto, on bin {index + 1}. Only the last has none.")
        elif bounds[0] <= previous:
            yield ("bins", index), f"has nothing left for bin {index + 1}. Put the bounds in rising order."
        else:
            previous = bounds[0]


def _finite(text: str) -> float | None:
    number = PLAIN.number(text)
    return number if number is not None and math.isfinite(number) else None
