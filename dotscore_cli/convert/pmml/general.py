"""PMML's GeneralRegressionModel."""

from xml.etree.ElementTree import Element

from msgspec import structs

from dotscore_cli.convert.pmml.derived import Inputs
from dotscore_cli.convert.pmml.document import bad_attribute, choice, inexpressible, number, text
from dotscore_cli.convert.pmml.equations import Equation, LinkName, deciding, linear_schema
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.wording import listed, quoted

LINKS: dict[str, LinkName | None] = {"identity": None, "log": "exp", "logit": "sigmoid"}
# The families of links that turn into one of those, at one value of linkParameter.
LIMITS = {("power", 1.0): "identity", ("power", 0.0): "log", ("oddspower", 0.0): "logit"}


def general_schema(model: Element, inputs: Inputs) -> Schema:
    kind = choice(model, "modelType", "regression", "generalLinear", "generalizedLinear", "multinomialLogistic")
    function = choice(model, "functionName", "regression", "classification")
    if number(model, "trialsValue", 1) != 1:
        raise bad_attribute(model, "trialsValue")
    equations = _equations(model, inputs)
    _add_offset(model, equations, kind)
    link = _link(model) if kind == "generalizedLinear" else None
    if function == "regression":
        if kind == "multinomialLogistic" or len(equations) != 1:
            raise inexpressible("functionName='regression' with parameters for several categories")
        return linear_schema(list(equations.values()), link, empty_level_is_zero=False)
    by_class, reference = _by_class(model, inputs, equations)
    if kind == "multinomialLogistic":
        schema = linear_schema(list(by_class.values()), "softmax", empty_level_is_zero=False)
        return structs.replace(schema, classes=tuple(by_class))
    if link != "sigmoid" or len(by_class) != 2:
        raise inexpressible(
            f"a classification into {listed(list(by_class))} with modelType='{kind}' and this linkFunction"
        )
    (event,) = set(by_class) - {reference}
    return deciding(linear_schema([by_class[event]], link, empty_level_is_zero=False), event, reference)


def _link(model: Element) -> LinkName | None:
    name = text(model, "linkFunction")
    if name in ("power", "oddspower"):
        name = LIMITS.get((name, number(model, "linkParameter")), name)
    if name not in LINKS:
        raise bad_attribute(model, "linkFunction")
    return LINKS[name]


def _equations(model: Element, inputs: Inputs) -> dict[str | None, Equation]:
    """By target category. A parameter that has no predictor is the intercept."""
    parameters = {text(parameter, "name"): parameter for parameter in model.findall("ParameterList/Parameter")}
    factors, covariates = (
        {text(p, "name") for p in model.findall(f"{kind}List/Predictor")} for kind in ("Factor", "Covariate")
    )
    predictors: dict[str, Element] = {}
    for cell in model.findall("PPMatrix/PPCell"):
        if (first := predictors.setdefault(text(cell, "parameterName"), cell)) is not cell:
            names = f"{text(first, 'predictorName')} and {text(cell, 'predictorName')}"
            raise inexpressible(f"the interaction of {names} in Parameter {quoted(text(cell, 'parameterName'))}")
    cells = model.findall("ParamMatrix/PCell")
    if strays := {*predictors, *(text(cell, "parameterName") for cell in cells)} - set(parameters):
        raise DotscoreError(f"the ParameterList lacks {listed(sorted(strays))}. Export it again.")
    equations: dict[str | None, Equation] = {}
    for cell in cells:
        equation, beta = equations.setdefault(cell.get("targetCategory"), Equation(inputs)), number(cell, "beta")
        if (predictor := predictors.get(text(cell, "parameterName"))) is None:
            if equation.intercept and beta:
                raise _second_intercept(parameters[text(cell, "parameterName")])
            equation.intercept += beta
        elif ((name := text(predictor, "predictorName")) in factors) == (name in covariates):
            raise DotscoreError(
                f"{quoted(name)} must be in either the FactorList or the CovariateList. Export it again."
            )
        elif name in factors:
            equation.add_level(name, text(predictor, "value"), beta)
        elif number(predictor, "value") == 1:
            equation.add_slope(name, beta)
        else:
            raise inexpressible(f"the PPCell that raises {quoted(name)} to the power {text(predictor, 'value')}")
    return equations


def _second_intercept(parameter: Element) -> DotscoreError:
    name = quoted(parameter.get("label") or text(parameter, "name"))
    return DotscoreError(
        f"the Parameter {name} has no PPCell, so it would count as a second intercept. R's pmml writes this for "
        "a column of text or of TRUE and FALSE. Make such columns factors, and fit the model again."
    )


def _add_offset(model: Element, equations: dict[str | None, Equation], kind: str) -> None:
    given = [name for name in ("offsetVariable", "offsetValue") if name in model.attrib]
    if given == ["offsetValue"] and not number(model, "offsetValue"):
        return
    if given and (kind != "generalizedLinear" or len(given) > 1 or len(equations) > 1):
        raise bad_attribute(model, given[0])
    for equation in equations.values():
        equation.intercept += number(model, "offsetValue", 0.0)
        if "offsetVariable" in given:
            equation.add_slope(text(model, "offsetVariable"), 1.0)


def _by_class(model: Element, inputs: Inputs, equations: dict[str | None, Equation]) -> tuple[dict[str, Equation], str]:
    """Every class's equation, and the reference class, whose equation is 0."""
    values = [] if (target := inputs.fields.target) is None else target.findall("Value")
    listed_classes = [text(value, "value") for value in values if value.get("property", "valid") == "valid"]
    reference = model.get("targetReferenceCategory")
    classes = [name for name in dict.fromkeys([*listed_classes, *equations, reference]) if name is not None]
    if None in equations:
        others = [name for name in classes if name != reference]
        if reference is None or len(others) != 1 or len(equations) > 1:
            raise DotscoreError("a PCell has no targetCategory, so it is unclear which class it predicts. Add it.")
        equations = {others[0]: equations[None]}
    zero = [name for name in classes if name not in equations] or [name for name in classes if equations[name].is_zero]
    if reference is None and len(zero) == 1:
        reference = zero[0]
    if (
        reference not in zero
        or reference is None
        or len(classes) < 2
        or any(name not in equations for name in classes if name != reference)
    ):
        raise DotscoreError(
            f"of the classes {listed(classes)}, exactly one must be the targetReferenceCategory, with no parameters."
        )
    return {name: equations.get(name, Equation(inputs)) for name in classes}, reference
