"""PMML's Scorecard, with its predicates and reason codes."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from dotscore_cli.convert.fold.entries import Weighed
from dotscore_cli.convert.pmml.choices import (
    MISSING,
    NO_RESULT,
    Case,
    absent,
    both,
    chosen,
    compared,
    defaulted,
    either,
    first,
    lowered,
    member,
    negated,
)
from dotscore_cli.convert.pmml.derived import Scope
from dotscore_cli.convert.pmml.document import array, bad_attribute, called, choice, number, only_part, parts, text
from dotscore_cli.convert.pmml.fields import NUMERIC, keyed
from dotscore_cli.convert.pmml.functions import SYMBOLS
from dotscore_cli.convert.pmml.results import Sum
from dotscore_cli.convert.trees import FALSE, TRUE, joined, rewritten, simplified
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Constant, Expression, Name, call, names_in
from dotscore_cli.schema.wording import quoted

SCORES_ALONE = 'To import the scores alone, set useReasonCodes="false".'


@dataclass(frozen=True)
class Truth:
    """A predicate that neither holds nor fails is unknown, as a test of a missing value is."""

    holds: Expression
    fails: Expression


def scorecard_sum(model: Element, scope: Scope) -> Sum:
    choice(model, "functionName", "regression")
    algorithm = choice(model, "reasonCodeAlgorithm", "pointsBelow", "pointsAbove", default="pointsBelow")
    has_reasons = choice(model, "useReasonCodes", "true", "1", "false", "0", default="true") in ("true", "1")
    # Many files leave useReasonCodes at its default, and give no code.
    has_reasons &= model.find(".//*[@reasonCode]") is not None
    bias, entries, codes = number(model, "initialScore", 0.0), dict[str, Expression](), {}
    for place, characteristic in enumerate(model.findall("Characteristics/Characteristic"), 1):
        attributes, title = characteristic.findall("Attribute"), characteristic.get("name") or str(place)
        cases = [_case(attribute, scope) for attribute in attributes]
        reasons = [
            each.get("reasonCode", characteristic.get("reasonCode", "")) if has_reasons else "" for each in attributes
        ]
        if has_reasons and not all(reasons):
            raise DotscoreError(f"an Attribute of {called(characteristic)} has no reasonCode. {SCORES_ALONE}")
        owner = characteristic if "baselineScore" in characteristic.attrib else model
        baseline = number(owner, "baselineScore") if has_reasons else 0.0
        trees = dict.fromkeys(reasons or [""], first(cases, NO_RESULT))
        if len(trees) > 1:  # a contribution has one reason, so each gets its own, of the points beyond the baseline
            for code in trees:
                own = (
                    call("-", points, baseline) if its == code else FALSE
                    for (_, points), its in zip(cases, reasons, strict=True)
                )
                trees[code] = scope.spent(
                    first([(test, points) for (test, _), points in zip(cases, own, strict=True)], NO_RESULT)
                )
            bias, baseline = bias + baseline, 0.0
        for code, points in trees.items():
            names = names_in(tree := _empty_first(scope.spent(lowered(scope.spent(points)))))
            # Features come before terms, and the order breaks ties between reasons.
            is_feature = len(names) == len(trees) == 1 and (not has_reasons or entries.keys() <= scope.mining.keys())
            group = names[0] if is_feature else title if len(trees) == 1 else f"{title}: {code}"
            while group in entries or (group in scope.declared and not is_feature):
                group, is_feature = f"{group} ({place})", False
            entries[group] = tree
            if has_reasons:
                codes[group] = code, baseline
    weighed = [Weighed(tree, np.ones(1), group) for group, tree in entries.items()]
    return Sum(weighed, np.array([bias]), reasons="above" if algorithm == "pointsAbove" else "below", codes=codes)


def _case(attribute: Element, scope: Scope) -> Case:
    holds = _truth(only_part(attribute), scope).holds
    if (computed := attribute.find("ComplexPartialScore")) is None:
        return holds, Constant(number(attribute, "partialScore"))
    if (points := scope.defined(computed, {})).type not in NUMERIC:
        raise DotscoreError(f"a ComplexPartialScore gives a {points.type}, and no number. Export it again.")
    return holds, points.tree


def _empty_first(tree: Expression) -> Expression:
    """The points for one field ask once whether it is empty, and not in every predicate."""
    if len(names := names_in(tree)) != 1:
        return tree
    empty = call("is_empty", Name(names[0]))

    def given(truth: Expression) -> Expression:
        return simplified(rewritten(tree, lambda node: truth if node == empty else None))

    then, otherwise = given(TRUE), given(FALSE)
    return otherwise if then == NO_RESULT and absent(otherwise) == empty else chosen(empty, then, otherwise)


def _truth(element: Element, scope: Scope) -> Truth:
    if element.tag == "CompoundPredicate":
        truth = _compound(element, [_truth(part, scope) for part in parts(element)])
        return Truth(scope.spent(truth.holds), scope.spent(truth.fails))
    test = _test(element, scope)
    return Truth(defaulted(test, FALSE), defaulted(negated(test), FALSE))


def _compound(element: Element, truths: list[Truth]) -> Truth:
    holds, fails = [each.holds for each in truths], [each.fails for each in truths]
    match choice(element, "booleanOperator", "and", "or", "xor", "surrogate"):
        case "and":
            return Truth(both(holds), either(fails))
        case "or":
            return Truth(either(holds), both(fails))
        case "xor":
            known = both(either([each.holds, each.fails]) for each in truths)
            is_odd = joined("!=", holds or [FALSE])
            return Truth(both([known, is_odd]), both([known, negated(is_odd)]))
    known_ones = [either([each.holds, each.fails]) for each in truths]
    return Truth(*(first(list(zip(known_ones, answers, strict=True)), FALSE) for answers in (holds, fails)))


def _test(element: Element, scope: Scope) -> Expression:
    if element.tag in ("True", "False"):
        return TRUE if element.tag == "True" else FALSE
    value, owner = scope[text(element, "field")], quoted(text(element, "field"))
    if element.tag == "SimpleSetPredicate":
        keys = [keyed(value.type, item, owner) for item in array(only_part(element))]
        inside = member(value.tree, keys) if keys else chosen(absent(value.tree), MISSING, FALSE)
        return inside if choice(element, "booleanOperator", "isIn", "isNotIn") == "isIn" else negated(inside)
    name = choice(element, "operator", *SYMBOLS, "isMissing", "isNotMissing")
    if name not in SYMBOLS:
        return absent(value.tree) if name == "isMissing" else negated(absent(value.tree))
    if value.type not in NUMERIC and name not in ("equal", "notEqual"):
        raise bad_attribute(element, "operator")
    return compared(SYMBOLS[name], value.tree, keyed(value.type, text(element, "value"), owner))
