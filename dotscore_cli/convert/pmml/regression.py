"""PMML's RegressionModel."""

from xml.etree.ElementTree import Element

from msgspec import structs

from dotscore_cli.convert.pmml.derived import Inputs
from dotscore_cli.convert.pmml.document import bad_attribute, choice, inexpressible, number, text
from dotscore_cli.convert.pmml.equations import Equation, LinkName, deciding, linear_schema
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.wording import counted, listed

# For one number, PMML's softmax is the logistic function.
LINKS: dict[str, LinkName | None] = {"none": None, "logit": "sigmoid", "softmax": "sigmoid", "exp": "exp"}


def regression_schema(model: Element, inputs: Inputs) -> Schema:
    tables = model.findall("RegressionTable")
    equations = [_equation(table, inputs) for table in tables]
    function = choice(model, "functionName", "regression", "classification")
    if not tables or (function == "regression") != (len(tables) == 1):
        raise DotscoreError(
            f"a {function} model cannot have {counted(len(tables), 'RegressionTable')}. Export it again."
        )
    if function == "regression":
        link = LINKS[choice(model, "normalizationMethod", *LINKS, default="none")]
        return linear_schema(equations, link, empty_level_is_zero=True)
    classes = tuple(text(table, "targetCategory") for table in tables)
    method = model.get("normalizationMethod", "none")
    # The classes of an ordinal target take cumulative probabilities.
    target = inputs.fields.target
    if target is not None and target.get("optype") == "ordinal" and (len(classes) > 2 or method != "logit"):
        raise bad_attribute(target, "optype")
    if method == "softmax":
        return structs.replace(linear_schema(equations, "softmax", empty_level_is_zero=True), classes=classes)
    if method != "logit" or len(classes) > 2 or not equations[1].is_zero:
        raise inexpressible(f"normalizationMethod='{method}' with an equation for each of {listed(classes)}")
    return deciding(linear_schema(equations[:1], "sigmoid", empty_level_is_zero=True), *classes)


def _equation(table: Element, inputs: Inputs) -> Equation:
    equation = Equation(inputs, number(table, "intercept"))
    for predictor in table.findall("NumericPredictor"):
        if number(predictor, "exponent", 1) != 1:
            raise bad_attribute(predictor, "exponent")
        equation.add_slope(text(predictor, "name"), number(predictor, "coefficient"))
    for predictor in table.findall("CategoricalPredictor"):
        equation.add_level(text(predictor, "name"), text(predictor, "value"), number(predictor, "coefficient"))
    for term in table.findall("PredictorTerm"):
        names = [text(reference, "field") for reference in term.findall("FieldRef")]
        raise inexpressible(f"the interaction PredictorTerm of {listed(names)}")
    return equation
