"""Every scikit-learn step that imports scores as scikit-learn does, and every other is refused by name."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import UNSET, structs
from patients import FRAME, GRADE, NUMBERS, PROGRESS, TEXTS, WORSE, scored
from sklearn import linear_model as lm
from sklearn import preprocessing as pp
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.compose import make_column_transformer as by_column
from sklearn.decomposition import KernelPCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline as chain
from sklearn.svm import SVC, LinearSVC, LinearSVR
from sklearn.tree import DecisionTreeClassifier

from dotscore_cli.commands.import_.importers import schema_of_estimator
from dotscore_cli.commands.import_.proof import proven
from dotscore_cli.convert.sklearn.model import convert_estimator
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.types import Rule

pytestmark = pytest.mark.filterwarnings("ignore")
FULL = ["age", "bp"]
Hot, Bins = pp.OneHotEncoder, pp.KBinsDiscretizer


def usual():
    return by_column((Hot(handle_unknown="ignore"), TEXTS), (chain(SimpleImputer(), pp.StandardScaler()), NUMBERS))


def assert_matches(model, frame, link, names=None, precision=1e-9):
    schema = schema_of_estimator(model, names)
    ours, rows = scored(schema, frame), frame if names is None else frame.to_numpy()
    assert schema.link == link
    assert schema.names == [name for name in frame if name not in schema.ignore]

    def same(column, theirs):
        found = ours.filter(regex=f"^{column}").to_numpy()
        np.testing.assert_allclose(found, np.reshape(theirs, found.shape), rtol=precision, atol=precision)

    if not hasattr(model, "classes_"):
        return same("prediction" if link else "score", model.predict(rows))
    assert ours.decision.tolist() == [str(label) for label in model.predict(rows)]
    if hasattr(model, "decision_function"):
        same("score", model.decision_function(rows))
    if link:
        same("probability", model.predict_proba(rows)[:, link == "sigmoid" :])
    return None


def net(kind, **settings):
    return kind(**{"hidden_layer_sizes": (5, 3), "max_iter": 5, "random_state": 0} | settings)


ESTIMATORS = [
    *((kind(), PROGRESS, None) for kind in (lm.LinearRegression, lm.Ridge, lm.RidgeCV, lm.Lasso, lm.ElasticNet)),
    *((kind(), PROGRESS, None) for kind in (lm.SGDRegressor, lm.HuberRegressor, lm.BayesianRidge, LinearSVR)),
    (lm.Ridge(fit_intercept=False), PROGRESS.to_frame(), None),
    (lm.PoissonRegressor(), PROGRESS, "exp"),
    (lm.GammaRegressor(), PROGRESS, "exp"),
    (lm.TweedieRegressor(power=0), PROGRESS, None),
    (lm.TweedieRegressor(power=1.5), PROGRESS, "exp"),
    (lm.LogisticRegression(), WORSE, "sigmoid"),
    (lm.LogisticRegression(solver="liblinear"), PROGRESS > 140, "sigmoid"),
    (lm.LogisticRegression(), GRADE, "softmax"),
    (lm.SGDClassifier(loss="log_loss"), WORSE, "sigmoid"),
    (lm.SGDClassifier(loss="log_loss", average=True), GRADE, None),
    (lm.SGDClassifier(loss="modified_huber"), WORSE, None),
    (lm.RidgeClassifier(), WORSE, None),
    (lm.RidgeClassifier(), GRADE, None),
    (lm.Perceptron(), GRADE, None),
    (LinearSVC(), WORSE, None),
    (LinearSVC(fit_intercept=False), GRADE, None),
    (OneVsRestClassifier(lm.LogisticRegression()), GRADE, None),
    (OneVsRestClassifier(lm.LogisticRegression()), WORSE, "sigmoid"),
    (GridSearchCV(lm.LogisticRegression(), {"C": [0.1, 1]}, cv=2), WORSE, "sigmoid"),
    (chain(pp.MaxAbsScaler(), chain("passthrough", lm.Ridge())), PROGRESS, None),
    (net(MLPClassifier), WORSE, "sigmoid"),
    (net(MLPClassifier, activation="tanh"), GRADE, "softmax"),
    (net(MLPClassifier, hidden_layer_sizes=()), GRADE, "softmax"),
    (net(MLPRegressor, activation="logistic", hidden_layer_sizes=(1,)), PROGRESS, None),
    (net(MLPRegressor, activation="identity"), PROGRESS, None),
]


@pytest.mark.parametrize(("estimator", "target", "link"), ESTIMATORS, ids=lambda part: type(part).__name__)
def test_estimators(estimator, target, link):
    assert_matches(chain(usual(), estimator).fit(FRAME, target), FRAME, link)


BRANCHES = {
    "standard": (chain(pp.StandardScaler(), SimpleImputer(strategy="median")), NUMBERS),
    "uncentred": (chain(pp.StandardScaler(with_mean=False), pp.StandardScaler(with_std=False)), FULL),
    "min-max": (pp.MinMaxScaler((-1, 3)), FULL),
    "robust": (chain(pp.RobustScaler(), pp.RobustScaler(with_centering=False), pp.MaxAbsScaler()), FULL),
    "passthrough": ("passthrough", slice("bp", "ratio")),
    "selector": (SimpleImputer(strategy="constant", fill_value=-1), make_column_selector(dtype_include="number")),
    "indicator": (chain(SimpleImputer(add_indicator=True), pp.StandardScaler()), NUMBERS),
    "code": (chain(SimpleImputer(missing_values=4, add_indicator=True), pp.MinMaxScaler()), ["ratio"]),
    "coded bins": (chain(SimpleImputer(missing_values=2), Bins(3)), ["ratio"]),
    "coded text": (chain(SimpleImputer(missing_values="f", strategy="constant"), Hot()), ["sex"]),
    "empty category": (Hot(), TEXTS),
    "drop first": (Hot(drop="first", handle_unknown="ignore"), [*TEXTS, "ratio"]),
    "drop binary": (Hot(drop="if_binary"), TEXTS),
    "drop named": (Hot(drop=["m", "usual"]), TEXTS),
    "infrequent": (Hot(min_frequency=20, handle_unknown="infrequent_if_exist", drop="first"), [*TEXTS, "ratio"]),
    "few categories": (Hot(max_categories=3, handle_unknown="ignore"), ["sugar", "ratio"]),
    "commonest": (chain(SimpleImputer(strategy="most_frequent", add_indicator=True), Hot()), TEXTS),
    "constant": (chain(SimpleImputer(strategy="constant"), Hot(handle_unknown="ignore")), TEXTS),
    "scaled categories": (chain(Hot(sparse_output=False), pp.StandardScaler()), TEXTS),
    "bins": (chain(SimpleImputer(strategy="median"), Bins(4)), NUMBERS),
    "ordinal bins": (Bins(6, encode="ordinal", strategy="uniform"), FULL),
    "ordinal then one-hot": (chain(Bins(3, encode="ordinal"), Hot(drop="first")), FULL),
    "scaled bins": (chain(pp.StandardScaler(), pp.MinMaxScaler(), SimpleImputer(strategy="median"), Bins(8)), NUMBERS),
    "nested": (by_column((pp.StandardScaler(), [1]), remainder=Bins(3)), FULL),
}


@pytest.mark.parametrize("branch", BRANCHES.values(), ids=BRANCHES)
def test_transformers(branch):
    assert_matches(chain(by_column(branch), lm.LogisticRegression()).fit(FRAME, GRADE), FRAME, "softmax")


@pytest.mark.parametrize(
    ("scaler", "center"), [(pp.RobustScaler(), 0), (pp.MinMaxScaler(), 0), (pp.MaxAbsScaler(), UNSET)]
)
def test_a_center_of_zero_is_kept_for_reason_codes(scaler, center):
    debts = pd.DataFrame({"debt": [0, 0, 0, 0, 5, 9]})
    assert schema_of_estimator(chain(scaler, lm.Ridge()).fit(debts, range(6))).features[0].center == center


def test_a_step_that_works_in_place():
    model = chain(pp.StandardScaler(copy=False), lm.LogisticRegression()).fit(FRAME[FULL].copy(), WORSE)
    assert schema_of_estimator(model).features[0].center == pytest.approx(FRAME.age.mean())


def test_rows_unlike_any_in_training():
    model = chain(usual(), lm.Ridge()).fit(FRAME, PROGRESS)
    odd = {"sugar": FRAME.sugar.mask(FRAME.age > 20, "new"), "age": np.nan, "sex": FRAME.sex.mask(FRAME.age > 50)}
    assert_matches(model, FRAME.assign(**odd), None)


def test_weighted_branches_and_data_frames_between_steps():
    branches = [("a", pp.StandardScaler(), FULL), ("b", Hot(sparse_output=False), ["sex"])]
    first = ColumnTransformer(branches, transformer_weights={"a": 3, "b": 0.5})
    model = chain(first, by_column((Bins(3, encode="onehot-dense"), ["a__bp"]), remainder="passthrough"), lm.Ridge())
    assert_matches(model.set_output(transform="pandas").fit(FRAME, PROGRESS), FRAME, None)


def test_columns_that_give_no_weight_are_ignored():
    frame = FRAME.assign(site="north", unasked=np.nan, smoker=FRAME.age > 50)
    branches = by_column((Hot(drop="first"), ["site", "smoker"]), (SimpleImputer(), ["unasked", "bmi"]))
    model = chain(branches, lm.Ridge()).fit(frame, PROGRESS)
    assert schema_of_estimator(model).names == ["bmi", "smoker"]
    assert_matches(model, frame, None)


def test_a_model_trained_on_arrays_needs_names():
    model = chain(by_column((Hot(), [1]), (pp.StandardScaler(), [0, 4])), lm.Ridge()).fit(FRAME.to_numpy(), PROGRESS)
    assert_matches(model, FRAME, None, names=list(FRAME))
    for names, message in ((None, "does not know their names"), (["a"], "6 columns, but was given 1 name")):
        with pytest.raises(DotscoreError, match=message):
            schema_of_estimator(model, names)


def test_single_precision_and_a_large_bias():
    model = chain(by_column((Bins(4, dtype=np.float32), FULL)), lm.LogisticRegression()).fit(FRAME, WORSE)
    assert_matches(model, FRAME, "sigmoid", precision=1e-5)
    years = pd.DataFrame({"year": np.arange(2000.0, 2010)})
    assert_matches(lm.PoissonRegressor(solver="newton-cholesky").fit(years, 2.0 ** np.arange(10, 0, -1)), years, "exp")


class Cautious(lm.LogisticRegression):
    def predict(self, rows):
        return self.classes_[(self.predict_proba(rows)[:, 1] > 0.5001).astype(int)]


class Logged(lm.LogisticRegression):
    def fit(self, rows, target):
        return super().fit(rows, target)


def test_a_subclass_that_only_trains_differently_imports():
    assert_matches(Logged().fit(FRAME[FULL], WORSE), FRAME[FULL], "sigmoid")


TWO_LABELS = np.column_stack([PROGRESS > 100, PROGRESS > 200])
REFUSED = [
    (DecisionTreeClassifier(), WORSE, r"the model \(DecisionTreeClassifier\)"),
    (SVC(), WORSE, "SVC"),
    (Cautious(), WORSE, r"\(Cautious\) overrides predict of LogisticRegression"),
    (OneVsRestClassifier(DecisionTreeClassifier()), GRADE, "holds a DecisionTreeClassifier"),
    (SVC(kernel="linear"), GRADE, "a vote between each pair"),
    (TransformedTargetRegressor(transformer=pp.QuantileTransformer()), PROGRESS, "QuantileTransformer"),
    (CalibratedClassifierCV(LinearSVC(), cv=2), WORSE, "mean of 2 calibrated models"),
    (CalibratedClassifierCV(LinearSVC(), method="isotonic", ensemble=False), WORSE, "isotonic"),
    (lm.Ridge(), TWO_LABELS, "predicts 2 targets"),
    (net(MLPRegressor), TWO_LABELS, "predicts 2 targets"),
    (net(MLPClassifier), TWO_LABELS, "several labels"),
    (lm.RidgeClassifier(), TWO_LABELS, "several labels"),
    (pp.StandardScaler(), PROGRESS, "makes no predictions"),
    *(
        (chain(step, lm.Ridge()), PROGRESS, message)
        for step, message in [
            (by_column((chain(KernelPCA(2)), FULL)), r"'columntransformer__pipeline__kernelpca' \(KernelPCA\)"),
            (pp.FunctionTransformer(np.sin), "applies sin"),
            (pp.FunctionTransformer(lambda x: np.log(x)), "applies <lambda>"),
            (chain(pp.StandardScaler(), Hot()), "'age' after scaling"),
        ]
    ),
]


@pytest.mark.parametrize(("model", "target", "message"), REFUSED, ids=[message for *_, message in REFUSED])
def test_refusals(model, target, message):
    with pytest.raises(DotscoreError, match=message):
        schema_of_estimator(model.fit(FRAME[FULL], target))


@pytest.mark.parametrize("model", [lm.Ridge(), chain(usual(), lm.Ridge())])
def test_an_unfitted_model_is_refused(model):
    with pytest.raises(DotscoreError, match="is not fitted"):
        schema_of_estimator(model)


def changed(schema, name, change):
    features = [structs.replace(f, **change(f)) if f.name == name else f for f in schema.features]
    return structs.replace(schema, features=tuple(features))


def closed_above(feature):
    return {"bins": tuple(structs.replace(each, below=None, upto=each.below) for each in feature.bins)}


FAULTS = [
    (lambda s: changed(s, "bmi", lambda f: {"weight": f.weight * (1 + 1e-7)}), "score"),
    (lambda s: changed(s, "bmi", lambda f: {"fill": "20"}), "score"),
    (lambda s: changed(s, "sugar", lambda f: {"unknown": 0.1}), "score"),
    (lambda s: changed(s, "sugar", lambda f: {"categories": f.categories | {"scarce": 0.0}}), "score"),
    (lambda s: changed(s, "age", closed_above), "score"),
    (lambda s: structs.replace(s, link="exp"), "prediction"),
    (lambda s: structs.replace(s, decision=Rule("score > 0", "stable", "worse")), "decision"),
]


@pytest.mark.parametrize(("fault", "where"), FAULTS)
def test_the_proof_catches_a_wrong_schema(fault, where):
    branches = by_column((Hot(handle_unknown="ignore"), TEXTS), (SimpleImputer(), ["bmi"]), (Bins(3), ["age"]))
    converted = convert_estimator(chain(branches, lm.LogisticRegression()).fit(FRAME, WORSE), None, "test")
    with pytest.raises(DotscoreError, match=f"the {where} is .* and not"):
        proven(replace(converted, schema=fault(converted.schema)))


def test_examples_hold_the_models_own_scores():
    model = chain(usual(), lm.LogisticRegression()).fit(FRAME, WORSE)
    examples = schema_of_estimator(model).examples
    rows = pd.DataFrame([example.values for example in examples]).fillna(np.nan).astype(dict.fromkeys(NUMBERS, float))
    assert len(examples) == 3
    np.testing.assert_allclose([float(e.score) for e in examples], model.decision_function(rows), atol=1e-9, rtol=0)
