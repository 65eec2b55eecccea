"""PMML's Scorecard, with its reason codes."""

from xml.etree.ElementTree import Element

from msgspec import structs

from dotscore_cli.convert.pmml.derived import Inputs
from dotscore_cli.convert.pmml.document import called, choice, inexpressible, number, parts, text
from dotscore_cli.convert.pmml.features import bins_feature, category_feature, require_few
from dotscore_cli.convert.pmml.fields import Value
from dotscore_cli.convert.pmml.predicates import Predicates
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.types import Feature, Schema
from dotscore_cli.schema.wording import listed, quoted


def scorecard_schema(model: Element, inputs: Inputs) -> Schema:
    choice(model, "functionName", "regression")
    has_reasons = choice(model, "useReasonCodes", "true", "1", "false", "0", default="true") in ("true", "1")
    algorithm = choice(model, "reasonCodeAlgorithm", "pointsBelow", "pointsAbove", default="pointsBelow")
    features: dict[str, Feature] = {}
    for characteristic in model.findall("Characteristics/Characteristic"):
        feature = _feature(characteristic, inputs)
        if feature.name in features:
            raise inexpressible(f"{called(characteristic)}, a second one on {quoted(feature.name)}")
        features[feature.name] = _with_reason(feature, characteristic, model) if has_reasons else feature
    bias = number(model, "initialScore", 0.0)
    return Schema(
        1, "", tuple(features.values()), bias=bias, reasons="above" if algorithm == "pointsAbove" else "below"
    )


def _feature(characteristic: Element, inputs: Inputs) -> Feature:
    tested = (element for element in characteristic.iter() if element.tag in ("SimplePredicate", "SimpleSetPredicate"))
    names = list(dict.fromkeys(inputs.unchanged(text(element, "field")).name for element in tested))
    if len(names) != 1:
        raise inexpressible(f"{called(characteristic)}, which tests {listed(names) or 'no field'}")
    field, attributes = inputs.fields[names[0]], []
    predicates = Predicates(field)
    for attribute in characteristic.findall("Attribute"):
        if len(parts(attribute)) != 1:
            raise DotscoreError(f"each Attribute of {called(characteristic)} needs one predicate. Export it again.")
        attributes.append((predicates.read(parts(attribute)[0]), number(attribute, "partialScore")))
    values = len(predicates.mentioned) + len(field.listed) + len(field.intervals)
    require_few(called(characteristic), values, predicates.count + len(field.intervals))

    def weigh(value: Value) -> float | None:
        """The first attribute that holds gives the points."""
        return next((points for holds, points in attributes if holds(value)), None)

    is_binned = (field.is_continuous or predicates.orders) and not field.is_closed
    return (bins_feature if is_binned else category_feature)(field, predicates.mentioned, weigh)


def _with_reason(feature: Feature, characteristic: Element, model: Element) -> Feature:
    codes = {
        attribute.get("reasonCode", characteristic.get("reasonCode"))
        for attribute in characteristic.findall("Attribute")
    }
    owner = characteristic if "baselineScore" in characteristic.attrib else model
    if codes == {None} and not any("reasonCode" in element.attrib for element in model.iter()):
        return feature  # many files leave useReasonCodes at its default, and give no code
    if len(codes) > 1 or None in codes:
        advice = 'To import the scores alone, set useReasonCodes="false".'
        problem = f"{called(characteristic)} has no one reasonCode for all its Attributes"
        raise DotscoreError(f"a feature has one reason, and {problem}. {advice}")
    return structs.replace(feature, reason=codes.pop(), baseline=number(owner, "baselineScore"))
