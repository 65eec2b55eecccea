"""PMML's RegressionModel and GeneralRegressionModel."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

import numpy as np

from dotscore_cli.convert.fold.entries import Weighed
from dotscore_cli.convert.pmml.choices import NO_RESULT, compared, defaulted, translated
from dotscore_cli.convert.pmml.derived import Scope
from dotscore_cli.convert.pmml.document import array, bad_attribute, called, choice, number, text, unsupported
from dotscore_cli.convert.pmml.fields import Typed, by_name, constant, keyed
from dotscore_cli.convert.pmml.results import Sum, rescaled
from dotscore_cli.convert.trees import FALSE, TRUE, Key, joined
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Constant, Expression, call
from dotscore_cli.schema.types import LinkChoice, OwnLink, Rule
from dotscore_cli.schema.wording import counted, listed, plain, quoted

PROBABILITIES: dict[str, LinkChoice] = {
    "logit": "sigmoid",
    "probit": "probit",
    "cloglog": "cloglog",
    "loglog": OwnLink(probability="exp(-exp(-score))"),
}
# For one number, PMML's softmax is the logistic function.
NORMALISATIONS: dict[str, LinkChoice | None] = {**PROBABILITIES, "none": None, "softmax": "sigmoid", "exp": "exp"}
POWERS: dict[float, LinkChoice | None] = {1: None, 0: "exp", -1: "inverse"}


@dataclass
class Equation:
    intercept: float = 0.0
    terms: list[tuple[Expression, float]] = field(default_factory=list)

    @property
    def is_zero(self) -> bool:
        return not self.intercept and not any(weight for _, weight in self.terms)


def regression_sum(model: Element, scope: Scope) -> Sum:
    tables = model.findall("RegressionTable")
    equations = [Equation(number(table, "intercept"), list(_terms(table, scope))) for table in tables]
    function = choice(model, "functionName", "regression", "classification")
    if not tables or (function == "regression") != (len(tables) == 1):
        raise DotscoreError(
            f"a {function} model cannot have {counted(len(tables), 'RegressionTable')}. Export it again."
        )
    if function == "regression":
        return _sum(equations, NORMALISATIONS[choice(model, "normalizationMethod", *NORMALISATIONS, default="none")])
    classes = tuple(text(table, "targetCategory") for table in tables)
    method = model.get("normalizationMethod", "none")
    # The classes of an ordinal target take cumulative probabilities.
    declared = (scope.target, scope.mining.get(scope.target_name), *model.findall("Targets/Target"))
    for target in declared if len(classes) > 2 or method not in PROBABILITIES else ():
        if target is not None and target.get("optype") == "ordinal":
            raise bad_attribute(target, "optype")
    if method == "softmax":
        return replace(_sum(equations, "softmax"), classes=classes)
    links = {**PROBABILITIES, "none": OwnLink(probability="clip(score, 0, 1)")}
    if method not in links or len(classes) > 2 or not equations[1].is_zero:
        raise unsupported(f"normalizationMethod='{method}' with an equation for each of {listed(classes)}")
    return _deciding(_sum(equations[:1], links[method]), *classes)


def _terms(table: Element, scope: Scope) -> Iterator[tuple[Expression, float]]:
    for each in table.findall("NumericPredictor"):
        yield _power(scope[text(each, "name")], each, number(each, "exponent", 1)), number(each, "coefficient")
    levels: dict[str, list[Element]] = {}
    for each in table.findall("CategoricalPredictor"):
        levels.setdefault(text(each, "name"), []).append(each)
    for name, predictors in levels.items():
        source, weights = scope[name], dict[Key, float]()
        for each in predictors:
            if (level := keyed(source.type, text(each, "value"), quoted(name))) in weights:
                raise unsupported(
                    f"a second {called(each)} for {quoted(text(each, 'value'))}, which not all engines add"
                )
            weights[level] = number(each, "coefficient")
        tree = translated(source.tree, {level: Constant(weight) for level, weight in weights.items()}, FALSE)
        yield defaulted(tree, FALSE), float(any(weights.values()))  # a missing category adds nothing
    for each in table.findall("PredictorTerm"):
        factors = [_power(scope.expression(factor, {}), factor, 1) for factor in each.findall("FieldRef")]
        yield joined("*", factors or [TRUE]), number(each, "coefficient")


def _power(value: Typed, user: Element, exponent: float) -> Expression:
    if value.type == "string":
        raise unsupported(f"{called(user)}, which takes a string field as a number")
    return value.tree if exponent == 1 else call("**", value.tree, exponent)


def _sum(equations: Sequence[Equation], link: LinkChoice | None) -> Sum:
    weights: dict[Expression, np.typing.NDArray[np.float64]] = {}
    for output, equation in enumerate(equations):
        for tree, weight in equation.terms:
            weights.setdefault(tree, np.zeros(len(equations)))[output] += weight
    bias = np.array([equation.intercept for equation in equations])
    return Sum([Weighed(tree, weight) for tree, weight in weights.items()], bias, link)


def _deciding(total: Sum, event: str, other: str) -> Sum:
    """The probability is that of `event`."""
    link = (
        OwnLink(probability=total.link.prediction or total.link.probability)
        if isinstance(total.link, OwnLink)
        else total.link
    )
    when = "score >= 0" if link in ("sigmoid", "probit") else "probability >= 0.5"
    return replace(total, link=link, decision=Rule(when, event, other))


def general_sum(model: Element, scope: Scope) -> Sum:
    kind = choice(model, "modelType", "regression", "generalLinear", "generalizedLinear", "multinomialLogistic")
    function = choice(model, "functionName", "regression", "classification")
    equations, trials = _equations(model, scope), number(model, "trialsValue", 1)
    if trials != 1 and (kind, function) != ("generalizedLinear", "regression"):
        raise bad_attribute(model, "trialsValue")
    _add_offset(model, equations, kind, scope)
    link = _link(model) if kind == "generalizedLinear" else None
    if function == "regression":
        if kind == "multinomialLogistic" or len(equations) != 1:
            raise unsupported("functionName='regression' with parameters for several categories")
        return rescaled(_sum(list(equations.values()), link), trials)
    by_class, reference = _by_class(model, scope, equations)
    if kind == "multinomialLogistic":
        return replace(_sum(list(by_class.values()), "softmax"), classes=tuple(by_class))
    if kind != "generalizedLinear" or len(by_class) != 2:
        raise unsupported(f"a classification into {listed(list(by_class))} with modelType='{kind}'")
    if link is None or link in ("exp", "inverse"):
        link = OwnLink(probability={None: "score", "exp": "exp(score)", "inverse": "1 / score"}[link])
    (event,) = set(by_class) - {reference}
    return _deciding(_sum([by_class[event]], link), event, reference)


def _link(model: Element) -> LinkChoice | None:
    links = {**PROBABILITIES, "identity": None, "log": "exp", "logc": OwnLink(prediction="-expm1(score)")}
    name = choice(model, "linkFunction", *links, "power", "oddspower", "negbin")
    if name == "negbin":
        return OwnLink(prediction=f"1 / ({plain(number(model, 'distParameter'))} * expm1(-score))")
    if name in links:
        return links[name]
    d = number(model, "linkParameter")
    if name == "power":
        return POWERS[d] if d in POWERS else OwnLink(prediction=f"score ** {plain(1 / d)}")
    return OwnLink(probability=f"1 / (1 + (1 + {plain(d)} * score) ** {plain(-1 / d)})") if d else "sigmoid"


def _equations(model: Element, scope: Scope) -> dict[str | None, Equation]:
    """By target category. A parameter that has no predictor is the intercept."""
    parameters = by_name(model.findall("ParameterList/Parameter"))
    factors, covariates = (by_name(model.findall(f"{kind}List/Predictor")) for kind in ("Factor", "Covariate"))
    products: dict[str, list[Expression]] = {}
    for cell in model.findall("PPMatrix/PPCell"):
        if ((name := text(cell, "predictorName")) in factors) == (name in covariates):
            raise DotscoreError(
                f"{quoted(name)} must be in either the FactorList or the CovariateList. Export it again."
            )
        if name in factors:
            tree = _coded(scope[name], factors[name], text(cell, "value"))
        else:
            tree = _power(scope[name], covariates[name], number(cell, "value"))
        products.setdefault(text(cell, "parameterName"), []).append(tree)
    cells = model.findall("ParamMatrix/PCell")
    if strays := {*products, *(text(cell, "parameterName") for cell in cells)} - set(parameters):
        raise DotscoreError(f"the ParameterList lacks {listed(sorted(strays))}. Export it again.")
    equations: dict[str | None, Equation] = {}
    for cell in cells:
        equation, beta = equations.setdefault(cell.get("targetCategory"), Equation()), number(cell, "beta")
        if (name := text(cell, "parameterName")) in products:
            equation.terms.append((scope.spent(joined("*", products[name])), beta))
        elif equation.intercept and beta:
            raise DotscoreError(
                f"the Parameter {quoted(parameters[name].get('label') or name)} has no PPCell, so it would count as a "
                "second intercept. R's pmml writes this for a column of text or of TRUE and FALSE. Make such columns "
                "factors, and fit the model again."
            )
        else:
            equation.intercept += beta
    return equations


def _coded(value: Typed, predictor: Element, level: str) -> Expression:
    """An indicator, or else the level's column of a contrast matrix, which has a row for each category."""
    owner, rows = called(predictor), [array(row) for row in predictor.findall("Matrix/Array")]
    key = keyed(value.type, level, owner)
    if predictor.find("Matrix") is None:
        if "contrastMatrixType" in predictor.attrib:
            raise unsupported(f"a contrastMatrixType with no Matrix, on {owner}")
        return compared("==", value.tree, key)
    levels = [keyed(value.type, text(each, "value"), owner) for each in predictor.findall("Categories/Category")]
    if key not in levels or len(rows) != len(levels) or min(map(len, rows)) <= levels.index(key):
        raise DotscoreError(
            f"the Matrix of {owner} needs a row for each of its Categories, and a column for {quoted(level)}."
        )
    column = [constant("double", row[levels.index(key)], owner) for row in rows]
    return translated(value.tree, dict(zip(levels, column, strict=True)), NO_RESULT)


def _add_offset(model: Element, equations: Mapping[str | None, Equation], kind: str, scope: Scope) -> None:
    given = [name for name in ("offsetVariable", "offsetValue") if name in model.attrib]
    if given == ["offsetValue"] and not number(model, "offsetValue"):
        return
    if given and (kind != "generalizedLinear" or len(given) > 1 or len(equations) > 1):
        raise bad_attribute(model, given[0])
    for equation in equations.values():
        equation.intercept += number(model, "offsetValue", 0.0)
        if "offsetVariable" in given:
            equation.terms.append((_power(scope[text(model, "offsetVariable")], model, 1), 1.0))


def _by_class(model: Element, scope: Scope, equations: dict[str | None, Equation]) -> tuple[dict[str, Equation], str]:
    """Every class's equation, and the reference class, whose equation is 0."""
    values = [] if (target := scope.target) is None else target.findall("Value")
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
    return {name: equations.get(name, Equation()) for name in classes}, reference
