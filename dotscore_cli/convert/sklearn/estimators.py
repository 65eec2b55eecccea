"""The weights, link and classes of each of scikit-learn's linear models and networks."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dotscore_cli.convert.columns import StepError
from dotscore_cli.convert.converted import ONE_VS_REST
from dotscore_cli.convert.fold.entries import as_weight
from dotscore_cli.convert.sklearn.kinds import kind_of
from dotscore_cli.convert.sklearn.transformers import PARTIAL_LEAST_SQUARES
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.types import Activation, Layer, LinkChoice, Rule


@dataclass(frozen=True)
class Head:
    """A pipeline's last step."""

    weights: Floats  # (inputs, outputs)
    bias: Floats
    scores: Callable[[Any], Any]  # its own scores, before any link
    link: LinkChoice | None = None
    classes: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()
    notes: tuple[str, ...] = ()
    decision: Rule | None = None  # where it is not the usual one


ACTIVATIONS: dict[str, Activation] = {"identity": "identity", "logistic": "sigmoid", "relu": "relu", "tanh": "tanh"}
OUTPUTS: dict[str, LinkChoice | None] = {"identity": None, "logistic": "sigmoid", "softmax": "softmax", "exp": "exp"}


def _linear(model: Any, scores: Callable[[Any], Any]) -> Head:
    coefficients = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_  # after sparsify()
    weights = np.atleast_2d(coefficients).T.astype(np.float64)
    return Head(weights, np.zeros(weights.shape[1]) + np.ravel(model.intercept_), scores)


def _regressor(model: Any) -> Head:
    return _one_target(_linear(model, model.predict))


def _generalised(model: Any) -> Head:
    logarithmic = type(model._base_loss.link).__name__ == "LogLink"
    return replace(_linear(model, model._linear_predictor), link="exp" if logarithmic else None)


def _classifier(model: Any) -> Head:
    return replace(_linear(model, model.decision_function), classes=_classes(model))


def _logistic(model: Any) -> Head:
    head = _classifier(model)
    # Before scikit-learn 1.8 these settings chose other probabilities.
    scheme = vars(model).get("multi_class")
    if len(head.classes) == 2 and scheme == "multinomial":
        raise StepError("has two classes and multi_class='multinomial', which doubles its log-odds. Train it without.")
    separate = scheme == "ovr" or (scheme != "multinomial" and model.solver == "liblinear")
    return _with_probabilities(head, separate)


def _descent(model: Any) -> Head:
    head = _classifier(model)
    if model.loss == "modified_huber":
        return replace(head, notes=("No link gives the probabilities of modified_huber. The schema has no link.",))
    return _with_probabilities(head, separate=True) if model.loss == "log_loss" else head


def _least_squares(model: Any) -> Head:
    head = _regressor(model)
    return replace(head, bias=head.bias - model._x_mean @ head.weights)


def _support_vectors(model: Any) -> Head:
    if model.kernel != "linear":
        raise StepError("has a kernel that is not linear, so it is no weighted sum of its columns.")
    if not hasattr(model, "classes_"):
        return _regressor(model)
    if len(model.classes_) > 2:
        raise StepError("decides by a vote between each pair of classes. Use LinearSVC or OneVsRestClassifier.")
    notes = ("No link gives libsvm's probabilities, so the schema has none. CalibratedClassifierCV's import.",)
    return replace(_classifier(model), notes=notes if hasattr(model, "predict_proba") else ())


def _with_probabilities(head: Head, separate: bool) -> Head:
    if len(head.classes) == 2:
        return replace(head, link="sigmoid")
    return replace(head, notes=(ONE_VS_REST,)) if separate else replace(head, link="softmax")


def _one_vs_rest(model: Any) -> Head:
    classes, heads = _classes(model), []
    for part in model.estimators_:
        if (kind := kind_of(part, CLASSIFIERS)) is None:
            raise StepError(f"holds a {type(part).__name__}, and only a linear classifier imports from inside it.")
        heads.append(CLASSIFIERS[kind](part))
    if len(heads) == 1:
        return replace(heads[0], classes=classes)
    weights, bias = np.hstack([head.weights for head in heads]), np.hstack([head.bias for head in heads])
    notes = (ONE_VS_REST,) if hasattr(model, "predict_proba") else ()
    return Head(weights, bias, model.decision_function, classes=classes, notes=notes)


def _network(model: Any) -> Head:
    layers = tuple(
        Layer(ACTIVATIONS[model.activation], tuple(map(as_weight, weights)), as_weight(bias))
        for weights, bias in zip(model.coefs_[1:], model.intercepts_[1:], strict=True)
    )
    unlinked = copy.copy(model)  # a network has no decision_function
    unlinked.out_activation_ = "identity"
    weights, bias = model.coefs_[0].astype(np.float64), model.intercepts_[0].astype(np.float64)
    head = Head(weights, bias, unlinked._forward_pass_fast, OUTPUTS[model.out_activation_], layers=layers)
    if hasattr(model, "classes_"):
        return replace(head, classes=_classes(model))
    return _one_target(head, model.n_outputs_)


def _one_target(head: Head, targets: int | None = None) -> Head:
    if (count := targets or len(head.bias)) > 1:
        raise StepError(f"predicts {count} targets, and a schema's outputs are classes. Train one for each target.")
    return head


def _classes(model: Any) -> tuple[str, ...]:
    binarizer = getattr(model, "_label_binarizer", None) or getattr(model, "label_binarizer_", None)
    if binarizer is not None and binarizer.y_type_.startswith("multilabel"):
        raise StepError("gives a row several labels, and a schema makes one decision. Train one for each label.")
    if len(model.classes_) < 2:
        raise StepError("was trained on one class, so it decides nothing.")
    return tuple(map(str, model.classes_))


REGRESSORS = """
    LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV Lars LarsCV LassoLars LassoLarsCV LassoLarsIC
    OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV BayesianRidge ARDRegression HuberRegressor QuantileRegressor
    TheilSenRegressor SGDRegressor PassiveAggressiveRegressor LinearSVR
"""
CLASSIFIERS: dict[str, Callable[[Any], Head]] = {
    "LogisticRegression": _logistic,
    "LogisticRegressionCV": _logistic,
    "SGDClassifier": _descent,
    "LinearDiscriminantAnalysis": lambda model: _with_probabilities(_classifier(model), separate=False),
    **dict.fromkeys(("SVC", "NuSVC"), _support_vectors),
    **dict.fromkeys(
        ("LinearSVC", "RidgeClassifier", "RidgeClassifierCV", "Perceptron", "PassiveAggressiveClassifier"), _classifier
    ),
}
ESTIMATORS: dict[str, Callable[[Any], Head]] = {
    **CLASSIFIERS,
    **dict.fromkeys(REGRESSORS.split(), _regressor),
    **dict.fromkeys(("PoissonRegressor", "GammaRegressor", "TweedieRegressor"), _generalised),
    **dict.fromkeys(("SVR", "NuSVR"), _support_vectors),
    **dict.fromkeys(PARTIAL_LEAST_SQUARES, _least_squares),
    "OneVsRestClassifier": _one_vs_rest,
    "MLPClassifier": _network,
    "MLPRegressor": _network,
}
