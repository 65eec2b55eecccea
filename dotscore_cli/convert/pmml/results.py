"""A model's weighted sum, and what PMML makes of it: links, Targets and Output."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal
from xml.etree.ElementTree import Element

from dotscore_cli.convert.fold.entries import Weighed
from dotscore_cli.convert.pmml.choices import key_of, lowered
from dotscore_cli.convert.pmml.derived import Scope
from dotscore_cli.convert.pmml.document import (
    bad_attribute,
    called,
    choice,
    number,
    only_part,
    parts,
    require_known,
    unsupported,
)
from dotscore_cli.convert.pmml.fields import NUMERIC, Typed
from dotscore_cli.convert.pmml.functions import rounded
from dotscore_cli.convert.trees import simplified
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import SCORE, Call, Constant, Expression, call, names_in, walk, written
from dotscore_cli.schema.parse import parse
from dotscore_cli.schema.types import LinkChoice, OwnLink, Rule
from dotscore_cli.schema.wording import plain

FORMULAS = {
    "sigmoid": "1 / (1 + exp(-score))",
    "cloglog": "-expm1(-exp(score))",
    "exp": "exp(score)",
    "inverse": "1 / score",
}


@dataclass(frozen=True)
class Sum:
    """A model before it is folded."""

    entries: list[Weighed]
    bias: Floats
    link: LinkChoice | None = None
    classes: tuple[str, ...] = ()
    decision: Rule | tuple[Rule, ...] | None = None
    reasons: Literal["below", "above"] | None = None
    codes: dict[str, tuple[str, float]] = field(default_factory=dict)  # a group's reason and baseline
    warnings: tuple[str, ...] = ()


def rescaled(total: Sum, factor: float, shift: float = 0.0) -> Sum:
    """With its result times `factor`, plus `shift`."""
    if (factor, shift) == (1, 0):
        return total
    if total.link == "exp" and factor > 0 and not shift:
        return replace(total, bias=total.bias + math.log(factor))
    if total.link is not None:
        return _then(total, call("+", call("*", factor, SCORE), shift) if shift else call("*", factor, SCORE))
    flipped: Literal["below", "above"] = "below" if total.reasons == "above" else "above"
    return replace(
        total,
        entries=[replace(entry, weight=entry.weight * factor) for entry in total.entries],
        bias=total.bias * factor + shift,
        reasons=flipped if factor < 0 and total.codes else total.reasons,
        codes={group: (code, baseline * factor) for group, (code, baseline) in total.codes.items()},
    )


def _then(total: Sum, step: Expression) -> Sum:
    """With a further step, in which `score` stands for the result so far."""
    link = total.link
    formula = link.probability or link.prediction if isinstance(link, OwnLink) else FORMULAS.get(link or "")
    if link is not None and formula is None:
        raise unsupported(f"trials or a Target that change the result of the link {link}")
    result = parse(formula or "score", in_link=True)

    def inserted(node: Expression) -> Expression:
        if isinstance(node, Call):
            return result if node == SCORE else Call(node.function, tuple(map(inserted, node.arguments)))
        return node

    return replace(total, link=OwnLink(prediction=written(simplified(inserted(step)), in_link=True)))


def with_targets(total: Sum, model: Element) -> Sum:
    """The result is clipped, then rescaled, then rounded."""
    targets = model.findall("Targets/Target")
    for target in targets:
        if name := next((name for name in target.attrib if name not in ("field", "optype")), None):
            before = total
            for end, function in (("min", "max"), ("max", "min")):
                total = _then(total, call(function, SCORE, number(target, end))) if end in target.attrib else total
            total = rescaled(total, number(target, "rescaleFactor", 1.0), number(target, "rescaleConstant", 0.0))
            if "castInteger" in target.attrib:
                casts = {"round": rounded(SCORE), "ceiling": call("ceil", SCORE), "floor": call("floor", SCORE)}
                total = _then(total, casts[choice(target, "castInteger", *casts)])
            if total is not before and (len(targets) > 1 or model.get("functionName") != "regression"):
                raise bad_attribute(target, name)
    for name in ("defaultValue", "priorProbability"):
        if model.find(f"Targets/Target/TargetValue[@{name}]") is not None:
            warning = f"where a missing value makes the model fall back on its Target's {name}, the row is a finding."
            total = replace(total, warnings=(*total.warnings, warning))
    return total


def with_outputs(total: Sum, model: Element, scope: Scope) -> Sum:
    """A further output never changes the model's result. One becomes the link or the decision if that is free."""
    names, result = {}, total.link
    for output in model.findall("Output/OutputField"):
        name, feature = output.get("name", ""), output.get("feature", "predictedValue")
        if feature == "predictedValue" and model.get("functionName") == "regression":
            names[name] = Typed("double", SCORE)
        if feature not in ("transformedValue", "decision"):
            continue
        if not parts(output):
            raise bad_attribute(output, "feature")
        try:
            require_known(only_part(output))
            value = names[name] = scope.defined(output, names)
        except DotscoreError:  # such as for one that reads a probability, or joins texts
            value = Typed("string", Constant(""))
        if output.get("isFinalResult") in ("false", "0"):
            continue
        tree = simplified(scope.spent(lowered(value.tree)))
        subject = "score" if result is None else "prediction" if _predicts(result) else "probability"
        if value.type in NUMERIC and total.link is None and SCORE in walk(tree) and not names_in(tree):
            total = _then(total, tree)
        elif total.decision is None and len(rules := _bands(tree, subject, value.type)) > 1:
            total = replace(total, decision=rules)
        else:
            warning = f"the {called(output)} is left out. The schema gives the model's own result, without that step."
            total = replace(total, warnings=(*total.warnings, warning))
    return total


def _predicts(link: LinkChoice) -> bool:
    return link in ("exp", "inverse") or (isinstance(link, OwnLink) and link.prediction is not None)


def _bands(tree: Expression, subject: str, kind: str) -> tuple[Rule, ...]:
    """Empty for a tree that is no list of thresholds."""

    def label(end: Expression) -> str | None:
        if not isinstance(key := key_of(end), float):
            return key
        return str(bool(key)).lower() if kind == "boolean" else plain(key)

    match tree:
        case Call("<" | "<=" | ">" | ">="):
            return _bands(call("if", tree, 1, 0), subject, kind)
        case Call("if", (Call("<" | "<=" | ">" | ">=" as symbol, (Call("score"), Constant(float(bound)))), yes, no)):
            rest = _bands(no, subject, kind)
            return (Rule(f"{subject} {symbol} {plain(bound)}", label(yes)), *rest) if rest and label(yes) else ()
    return (Rule(otherwise=label(tree)),) if label(tree) else ()
