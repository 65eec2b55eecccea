"""What differs between two schemas, and which of it breaks code that reads by position or looks like a slip."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from dotscore_cli.commands.diff.trades import trades
from dotscore_cli.schema.bands import bands_of
from dotscore_cli.schema.counterparts import NUMBER, counterparts
from dotscore_cli.schema.expression import written
from dotscore_cli.schema.findings import Finding
from dotscore_cli.schema.order import order_finding
from dotscore_cli.schema.parse import parse
from dotscore_cli.schema.types import Feature, Schema, Term
from dotscore_cli.schema.wording import flag, listed, plain

# A list of more numbers than this is counted, not spelled out.
LONGEST_LIST = 6
# Those of a term that stand in a table, in lists, or as a function's last arguments.
NUMBERS = re.compile(r"\{[^}]*\}|\[-?\d.*\]|(?<![\w.])-?\d[\d.e, -]*(?=\))")


@dataclass(frozen=True)
class Change:
    feature: str | None
    key: str
    old: str | None  # None where that side has no such key
    new: str | None


def changes(old: Schema, new: Schema) -> list[Change]:
    """Added and removed features are left to the findings."""
    before = {feature.name: feature for feature in old.features}
    found: list[Change] = []
    for feature in new.features:
        if before.get(feature.name, feature) != feature:
            found += _differences(feature.name, _feature_settings(before[feature.name]), _feature_settings(feature))
    places = counterparts(old.terms, new.terms)
    pairs: list[tuple[Term | None, Term | None]] = [
        (None if place is None else old.terms[place], term) for place, term in zip(places, new.terms, strict=True)
    ]
    pairs += [(old.terms[place], None) for place in sorted(set(range(len(old.terms))).difference(places))]
    for was, now in pairs:
        found += _term_differences(was, now) if was != now else ()
    return [*found, *_differences(None, _schema_settings(old), _schema_settings(new))]


def _term_differences(old: Term | None, new: Term | None) -> Iterator[Change]:
    """The numbers of a spline or a lookup can fill several lines, so they are only counted."""
    was, now = (_term_settings(term) if term else {} for term in (old, new))
    before, after = ([found[0] for found in NUMBER.finditer(each.get("value", ""))] for each in (was, now))
    term = new or old
    assert term
    if min(len(before), len(after)) <= LONGEST_LIST or before == after:
        return _differences(term.title, was, now)
    if NUMBER.sub("", was["value"]) == NUMBER.sub("", now["value"]):
        retuned = sum(a != b for a, b in zip(before, after, strict=True))
        was["value"], now["value"] = f"{len(before):,} numbers", f"{retuned:,} of them changed"
    return _differences(term.name or NUMBERS.sub("…", term.title), was, now)


def _differences(feature: str | None, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if before == after:
            continue
        was, now = list(_numbers(before)), list(_numbers(after))
        if len(was) == len(now) > LONGEST_LIST and (retuned := sum(a != b for a, b in zip(was, now, strict=True))):
            yield Change(feature, key, _text(before), f"{retuned:,} of them changed")
        else:
            yield Change(feature, key, _text(before), _text(after))


def _feature_settings(feature: Feature) -> dict[str, Any]:
    settings: dict[str, Any] = msgspec.structs.asdict(feature) | {"center": feature.origin}
    if isinstance(feature.categories, tuple):
        settings["categories"] = dict.fromkeys(feature.categories, "listed")
    for key, noun in (("categories", "category"), ("special", "special")):
        settings |= {f"{noun} {name}": weight for name, weight in (settings.pop(key) or {}).items()}
    for number, bin_ in enumerate(settings.pop("bins") or (), 1):
        settings |= {f"bin {number} {key}": value for key, value in msgspec.structs.asdict(bin_).items()}
    return settings


def _term_settings(term: Term) -> dict[str, Any]:
    """Without the defaults, which would pad out a term that is new or gone."""
    settings, usual = _feature_settings(term.as_feature), _feature_settings(Feature(term.title))
    own = {key: value for key, value in settings.items() if value != usual.get(key)}
    return {"name": term.name, "value": written(parse(term.value)), **own, "group": term.group}


def _schema_settings(schema: Schema) -> dict[str, Any]:
    settings = msgspec.structs.asdict(schema)
    for key in ("features", "terms", "examples", "decision"):
        del settings[key]
    for number, example in enumerate(schema.examples, 1):
        settings[f"example {number} score"] = example.score
    for number, layer in enumerate(settings.pop("layers"), 2):
        settings |= {f"layer {number} {key}": value for key, value in msgspec.structs.asdict(layer).items()}
    if bands := bands_of(schema):
        for number, (condition, label) in enumerate(zip(bands.conditions, bands.labels, strict=False), 1):
            settings[f"decision threshold {number}"] = f"{condition}: {label}"
        settings["decision else"] = bands.labels[-1]
    return {key: None if value == () else value for key, value in settings.items()}


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, tuple):
        for item in value:
            yield from _numbers(item)
    elif isinstance(value, float):
        yield value


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return plain(value)
    if (count := sum(1 for _ in _numbers(value))) > LONGEST_LIST:
        return f"{count:,} numbers"
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).replace('"', "")


def breaking_changes(old: Schema, new: Schema, file: str, line_of: Callable[..., int]) -> Iterator[Finding]:
    """`line_of` gives the line of some keys in the new schema's `file`."""
    before, position = set(old.names), {name: index for index, name in enumerate(new.names)}
    paths = {entry.name: path for path, entry in reversed(list(new.entries()))}

    def finding(rule: str, names: Sequence[str], message: str, consequence: str) -> Finding:
        line = line_of(*(paths.get(names[0], ["features"]) if names else ["features"]))
        advice = f"{consequence} If it is meant, pass " + flag("allow", rule) + "."
        return Finding(rule, file, line, tuple(names), message, (advice,))

    shifts = "Code that reads by position must change with it."
    # The features' order is part of a pinned header's, so one edit would otherwise be two findings.
    columns = (
        ("columns", old.columns, new.columns) if old.columns and new.columns else ("features", old.names, new.names)
    )
    for key, was, now in (columns, ("classes", old.classes, new.classes)):
        shared = set(was) & set(now)
        expected, found = ([name for name in names if name in shared] for names in (was, now))
        if expected != found:
            moved = order_finding(file, None, was, expected, found)
            advice = finding("order-changed", moved.columns, "", shifts).advice
            yield replace(
                moved, rule="order-changed", line=line_of(key, now.index(moved.moves[0].found)), advice=advice
            )
    if old.columns and new.columns and (others := (set(old.columns) ^ set(new.columns)) - before - position.keys()):
        message = f"the pinned columns gain or lose {listed(sorted(others))}"
        yield replace(finding("order-changed", sorted(others), message, shifts), line=line_of("columns"))
    added, removed = (
        [name for name in new.names if name not in before],
        [name for name in old.names if name not in position],
    )
    if added:
        renamed = f" (a new name for {removed[0]}?)" if len(added) == len(removed) == 1 else ""
        yield finding("feature-added", added, f"the schema gains {listed(added)}{renamed}", shifts)
    if removed:
        yield finding("feature-removed", removed, f"the schema loses {listed(removed)}", shifts)
    for trade in trades(old, new):
        yield finding("weights-swapped", trade.features, trade.message, "Retuning seldom does that.")
