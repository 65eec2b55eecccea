"""Puts a retrained model's numbers into a schema, and finds the changes that are more than new numbers."""

from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from msgspec import structs

from dotscore_cli.convert.probes import probes_for
from dotscore_cli.core.model import Model
from dotscore_cli.scan.plan import assess_typed
from dotscore_cli.schema.bands import bands_of
from dotscore_cli.schema.contract import ColumnSpec, contract_of
from dotscore_cli.schema.counterparts import NUMBER, counterparts
from dotscore_cli.schema.expression import written
from dotscore_cli.schema.names import Names
from dotscore_cli.schema.notation import PLAIN
from dotscore_cli.schema.parse import parse
from dotscore_cli.schema.types import Example, Feature, OwnLink, Rule, Schema, Term, width_of
from dotscore_cli.schema.wording import listed, plain

OPPOSED = -0.5  # a correlation of old and new scores that retraining alone does not give


def retrained(old: Schema, model: Schema, ordered: bool, keep: Collection[str]) -> Schema:
    """`keep` may hold link and decision, which then stay the owner's whatever the model's are."""
    pairs = list(
        zip(counterparts(old.features, model.features), model.features, contract_of(model).columns, strict=True)
    )
    if not ordered:
        pairs.sort(key=lambda pair: len(old.features) if pair[0] is None else pair[0])
    features = tuple(
        new if place is None else _feature(old.features[place], new, column.allows_empty, model.width)
        for place, new, column in pairs
    )
    terms = tuple(
        new if place is None else _term(old.terms[place], new)
        for place, new in zip(counterparts(old.terms, model.terms), model.terms, strict=True)
    )
    names = [feature.name for feature in features]
    unused = [name for name in model.ignore if name in old.names]
    schema = structs.replace(
        old,
        features=features,
        terms=terms,
        bias=model.bias,
        classes=model.classes,
        layers=model.layers,
        link=old.link if "link" in keep or (model.link is None and _is_points(old.link)) else model.link,
        decision=old.decision if "decision" in keep else _decision(old, model),
        reasons=old.reasons or model.reasons,
        empty=tuple(dict.fromkeys((*old.empty, *model.empty))),
        ignore=tuple(name for name in dict.fromkeys((*old.ignore, *unused)) if name not in names),
        columns=old.columns and _columns(old.columns, names),
    )
    return structs.replace(schema, examples=tuple(_examples(schema, model)))


def _feature(old: Feature, new: Feature, takes_empty: bool, width: int) -> Feature:
    """The owner's rules for odd cells stay where the model refuses those cells, and so has no score to differ from."""
    kept: dict[str, Any] = {"reason": new.reason or old.reason}
    if old.is_numeric != new.is_numeric:
        return structs.replace(new, **kept)
    kept["baseline"] = old.baseline if new.baseline is None else new.baseline
    for key, tighter in (("min", max), ("max", min)):
        kept[key] = tighter((x for x in (getattr(old, key), getattr(new, key)) if x is not None), default=None)
    kept["whole"] = old.whole or new.whole
    if not takes_empty:
        kept["fill"] = old.fill
    for key, is_refused in (("missing", not takes_empty), ("unknown", new.unknown is None)):
        if is_refused and (weight := getattr(old, key)) is not None and width_of(weight) in (1, width):
            kept[key] = weight
    return structs.replace(new, **kept)


def _term(old: Term, new: Term) -> Term:
    if not new.as_feature.is_weighted:
        return new
    value = old.value if written(parse(old.value)) == written(parse(new.value)) else new.value
    baseline = old.baseline if new.baseline is None else new.baseline
    name, group, reason = new.name or old.name, old.group or new.group, new.reason or old.reason
    return structs.replace(new, name=name, value=value, group=group, reason=reason, baseline=baseline)


def _columns(pinned: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """The features take the features' places, in their new order."""
    places, features = iter(names), set(names)
    return tuple(next(places) if name in features else name for name in dict.fromkeys((*pinned, *names)))


def _examples(schema: Schema, model: Schema) -> Iterator[Example]:
    """The model's made-up rows, moved into the owner's ranges. Where it brings none, the owner's are pinned anew."""
    scorer = Model(structs.replace(schema, link=None, decision=None))
    for example in model.examples or schema.examples:
        values = {x.name: _in_range(example.values[x.name], x) for x in schema.features if x.name in example.values}
        if model.examples and values == example.values:
            yield example
        elif not (assessed := assess_typed(scorer, [values])).bad[0]:
            first, *others = (Decimal(f"{score:.9f}") for score in assessed.rows.scored.scores[0])
            yield Example(values, (first, *others) if others else first)


def _in_range(cell: str | None, feature: Feature) -> str | None:
    digits = PLAIN.digits(cell) if cell and feature.is_numeric and cell not in feature.special else None
    if digits is None:
        return cell
    column = ColumnSpec.of(feature)
    nearest = min(max(round(float(digits)) if feature.whole else float(digits), column.low), column.high)
    return cell if nearest == float(digits) else plain(nearest)


def _decision(old: Schema, model: Schema) -> Rule | tuple[Rule, ...] | None:
    if old.classes != model.classes or changed_labels(old, model):
        return model.decision
    if not changed_threshold(old, model):
        return old.decision
    if isinstance(old.decision, Rule) and isinstance(model.decision, Rule) and _rises(old) == _rises(model):
        return structs.replace(old.decision, when=model.decision.when)
    return model.decision


def _rises(schema: Schema) -> bool:
    return bool((bands := bands_of(schema)) and ">" in bands.conditions[0].operator)


def _is_points(link: object) -> bool:
    return isinstance(link, OwnLink) and link.points is not None


def decision_text(schema: Schema) -> str:
    if (bands := bands_of(schema)) is None:
        return "no decision"
    cases = (f"{label} at {condition}" for condition, label in zip(bands.conditions, bands.labels, strict=False))
    return f"{', '.join(cases)}, else {bands.labels[-1]}"


def changed_threshold(old: Schema, model: Schema) -> str | None:
    """A model that was not tuned decides at even odds, and then the threshold is the owner's to choose."""
    ours, theirs = bands_of(old), bands_of(model)
    even = ("score > 0", "score >= 0", *(() if model.link == "sigmoid" else ["probability >= 0.5"]))
    if theirs is None or (len(theirs.conditions) == 1 and str(theirs.conditions[0]) in even):
        return None
    if ours and ours.conditions == theirs.conditions:
        return None
    return f"the model has its own threshold ({decision_text(model)}), and the schema has {decision_text(old)}"


def changed_labels(old: Schema, model: Schema) -> str | None:
    """With one score, the classes are the decision's labels, unless the owner has written another decision."""
    ours, theirs = bands_of(old), bands_of(model)
    if not ours or not theirs or len(ours.labels) != len(theirs.labels):
        return None
    aligned = theirs.labels if _rises(old) == _rises(model) else theirs.labels[::-1]
    if ours.labels == aligned or (set(ours.labels).isdisjoint(aligned) and ours.conditions != theirs.conditions):
        return None
    return f"the model decides {decision_text(model)}, and the schema {decision_text(old)}"


def changed_link(old: Schema, new: Schema) -> str | None:
    """The numbers in a link's expression are retrained like any others."""
    was, now = (
        str(schema.link or "none") if not isinstance(schema.link, OwnLink) else _own(schema) for schema in (old, new)
    )
    return None if NUMBER.sub("", was) == NUMBER.sub("", now) else f"the link was {was}, and is now {now}"


def _own(schema: Schema) -> str:
    return schema.link_formula or "a scale of points"


def is_reversed(old: Schema, new: Schema) -> bool:
    """Whether a high score now means what a low one did, as when the target's two values are recoded."""
    if old.classes or new.classes:
        return False
    names, rows = Names(old.names), made_up_rows(old)
    same = {name: old.names[found[0]] for name in new.names if (found := names.find(name))}
    filler = made_up_rows(new)[0] if len(same) < len(new.names) else {}
    before = assess_typed(Model(old), rows)
    after = assess_typed(Model(new), [filler | {name: row[was] for name, was in same.items()} for row in rows])
    a, b = (side.rows.scored.scores[~before.bad & ~after.bad, 0] for side in (before, after))
    return bool(len(a) > 2 and np.ptp(a) and np.ptp(b) and np.corrcoef(a, b)[0, 1] < OPPOSED)


def kept_rules(schema: Schema, model: Schema) -> Iterator[str]:
    """What may be the owner's, or else left from the last model."""
    own = {feature.name: feature for feature in model.features}
    rules = [
        f"{feature.name}'s {key}"
        for feature in schema.features
        for key in ("fill", "missing", "unknown")
        if getattr(feature, key) != getattr(own[feature.name], key)
    ]
    if rules:
        yield f"{listed(rules)}, for cells that the model refuses"
    if model.decision and bands_of(schema) != bands_of(model):
        yield f"{decision_text(schema)}, where the model has {decision_text(model)}"


def made_up_rows(schema: Schema) -> list[dict[str, str | None]]:
    probes = probes_for(Model(schema), frozenset(), {})
    return [dict(zip(probes, cells, strict=True)) for cells in zip(*probes.values(), strict=True)]
