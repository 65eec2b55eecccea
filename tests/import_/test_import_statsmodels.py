"""statsmodels results score as their predict does, on rows beyond those that they were fitted on too."""

import contextlib
import io
import pickle
import runpy

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from driver import ROOT
from formula_rows import NEW, TRAINING, assert_agrees_with_case, assert_predicts
from importing import refusal, schema_from
from python_blocks import run_page
from statsmodels.formula import options

from dotscore_cli import DotscoreError, from_statsmodels

FORMULAS = [
    "age * region + C(kids) + kids:years + owner * debt + I(2 * age)",
    "C(region, Sum) * C(size, Poly) + C(sex, Treatment('m')):age + C(kids, Helmert) + 0",
    "bs(age, knots=np.percentile(age, [30, 60]), lower_bound=0, upper_bound=100) * sex + cr(income, df=3)",
    "standardize(age) * center(np.log(income)) + I(center(years) ** 2) + scale(debt)",
    "Q('net worth') * Q('2nd.pläce') + np.power(age, 2) + np.round(years * 2) + I(age // 10)",
    "I((age > 60) + (sex == 'm')) + np.where(region == 'west', age, 0) + C(np.minimum(kids, 3)) + age.between(30, 40)",
    "pd.cut(age, [0, 30, 50, np.inf]) * owner + gap.fillna(0) + gap.isna() + years.clip(upper=2)",
]
LINKS = sm.families.links
MODELS = {
    "WLS": lambda: smf.wls("y ~ age * sex", TRAINING, weights=TRAINING.years),
    "inverse": lambda: smf.glm("y ~ age * sex", TRAINING, family=sm.families.Gamma()),
    "inverse squared": lambda: smf.glm("y ~ age * sex", TRAINING, family=sm.families.InverseGaussian()),
    "sqrt": lambda: smf.glm("y ~ age * sex", TRAINING, family=sm.families.Poisson(LINKS.Sqrt())),
    "cloglog": lambda: smf.glm("event ~ age * sex", TRAINING, family=sm.families.Binomial(LINKS.CLogLog())),
    "NegativeBinomial": lambda: smf.negativebinomial("claims ~ years + sex", TRAINING),
    "MNLogit": lambda: smf.mnlogit("kids ~ np.log(age) * sex", TRAINING),
    "GEE": lambda: smf.gee("event ~ gap + sex", "kids", TRAINING, family=sm.families.Binomial()),
    "subset": lambda: smf.quantreg("y ~ center(age)", TRAINING, subset=TRAINING.age > 30),
}
CASES = ["cps-logwage", "guerry-plain", "mroz-probit", "mtcars-center", "ships-exposure", "spector-logit"]
pytestmark = pytest.mark.filterwarnings("ignore")  # statsmodels doubts some links and designs


def through_a_file(result, data=None, job=schema_from, **request):
    return job(pickle.dumps(result), data, name="fit.pickle", trust=True, **request)


def exposed():
    return smf.poisson("claims ~ gap + region", TRAINING, exposure=TRAINING.years, offset=TRAINING.debt).fit()


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
@pytest.mark.parametrize("formula", FORMULAS)
def test_formulas(monkeypatch, engine, formula):
    """The file does not name the engine, and the two divide by different numbers in scale()."""
    with monkeypatch.context() as patch:
        patch.setattr(options, "formula_engine", engine)
        result = smf.ols(f"y ~ {formula}", TRAINING).fit()
        theirs = result.predict(NEW)
    assert_predicts(through_a_file(result), theirs)


def test_what_only_formulaic_has(monkeypatch):
    monkeypatch.setattr(options, "formula_engine", "formulaic")
    monkeypatch.setattr(options, "ordering", "degree")
    formula = "y ~ poly(age, 3) * sex + center(`net worth`) + bs(income, df=4, extrapolation='extend') + {debt ** 2}"
    result = smf.ols(formula, TRAINING).fit()
    matrix = result.model.data.model_spec.get_model_matrix(NEW)
    assert_predicts(from_statsmodels(result), result.predict(matrix, transform=False))


@pytest.mark.parametrize("name", MODELS)
def test_models(name):
    result = MODELS[name]().fit()
    assert_predicts(through_a_file(result), result.predict(NEW))


def test_a_text_in_another_case_is_another_text_where_the_rows_hold_both():
    rows = pd.DataFrame({"sex": ["M", "m", "f"], "y": [5, 1, 1]})
    assert_predicts(from_statsmodels(smf.ols("y ~ I(sex == 'M')", rows).fit()), rows.y, rows)


def test_columns_with_one_name_are_refused():
    with pytest.raises(DotscoreError, match="have one name"):
        from_statsmodels(sm.OLS(TRAINING.y, TRAINING[["age", "debt"]].set_axis(["x", "x"], axis=1)).fit())


def test_a_cox_model_has_no_intercept():
    result = smf.phreg("time ~ age + sex", TRAINING, status=TRAINING.event).fit()
    assert_predicts(through_a_file(result), np.exp(np.c_[NEW.sex == "m", NEW.age] @ result.params))


@pytest.mark.parametrize("name", CASES)
def test_textbook_models(cases, name):
    folder = cases / "models" / f"statsmodels-{name}"
    with contextlib.chdir(folder):
        result = runpy.run_path("fit.py")["fit"]
    offsets = ("log(service)",) if name == "ships-exposure" else ()
    assert_agrees_with_case(through_a_file(result, (folder / "data.csv").read_text(), offsets=offsets), folder)


def test_a_b_spline_has_no_score_where_patsy_has_none():
    result, inside = smf.ols("y ~ bs(age, df=4)", TRAINING).fit(), NEW.age.between(20, 70)
    assert_predicts(from_statsmodels(result), result.predict(NEW[inside]).reindex(NEW.index))


def test_arrays_need_names_and_frames_have_them():
    columns = ["years", "age"]
    result = sm.Logit(TRAINING.event.to_numpy(), sm.add_constant(TRAINING[columns].to_numpy(), prepend=False)).fit()
    with pytest.raises(DotscoreError, match=r"takes 2 columns.*names=\["):
        from_statsmodels(result)
    theirs = result.predict(NEW[columns].assign(const=1))
    assert_predicts(from_statsmodels(result, columns, data=NEW), theirs, NEW[columns])
    framed = sm.Logit(TRAINING.event, sm.add_constant(TRAINING[columns])).fit()
    assert_predicts(through_a_file(framed), theirs, NEW[[*columns, "event"]])
    result.remove_data()
    assert_predicts(through_a_file(result, features=tuple(columns)), theirs, NEW[columns])


def test_levels_keep_their_types():
    training, new = (frame.assign(band=pd.cut(frame.age, [0, 40, 100])) for frame in (TRAINING, NEW))
    result = smf.ols("y ~ band + C(kids, levels=[4, 3, 2, 1, 0, 9]) + C(years)", training).fit()
    assert_predicts(from_statsmodels(result), result.predict(new), new)


def test_an_exposure_is_asked_for_and_the_advice_is_right(shell):
    result = smf.glm("claims ~ age", TRAINING, family=sm.families.Poisson(), exposure=TRAINING.years).fit()
    assert "Pass --offset 'log(years)'." in through_a_file(result, job=refusal)
    result.save(shell.folder / "fit.pickle")
    assert "Pass --trust" in shell.run("import", "fit.pickle").err
    assert shell.run("import", "fit.pickle", "--trust", "--offset", "log(years)", "-o", "schema.yaml").code == 0
    ours = shell.score(NEW.to_csv(index=False)).floats("prediction")
    assert ours == pytest.approx(list(result.predict(NEW, exposure=NEW.years)), rel=1e-9)


def test_offsets_add_up_on_the_rows_that_were_kept():
    result = exposed()
    theirs = result.predict(NEW, exposure=NEW.years, offset=NEW.debt)
    assert_predicts(from_statsmodels(result, offset=["log(years)", "debt"]), theirs)


@pytest.mark.parametrize(
    ("offset", "message"),
    [
        ("years + debt", "offset= gives .* on training row 1"),
        ("log(years)", "offset= gives"),
        ("log(yeras)", "'yeras', which is no column of the training rows"),
        ("ln(years)", "The natural logarithm is log"),
    ],
)
def test_a_wrong_offset_is_refused(offset, message):
    with pytest.raises(DotscoreError, match=message):
        from_statsmodels(exposed(), offset=offset)


def test_an_offset_that_the_model_lacks_is_refused():
    assert "has no offset" in through_a_file(smf.ols("y ~ age", TRAINING).fit(), job=refusal, offsets=("debt",))


def test_without_a_formula_an_offset_is_proved_on_the_data():
    result = sm.Poisson(TRAINING.claims, sm.add_constant(TRAINING[["age"]]), exposure=TRAINING.years).fit()
    assert "fitted on with --data" in through_a_file(result, job=refusal, offsets=("log(years)",))
    schema = through_a_file(result, TRAINING.to_csv(index=False), offsets=("log(years)",))
    assert_predicts(schema, result.predict(sm.add_constant(NEW[["age"]]), exposure=NEW.years))


@pytest.mark.parametrize("fit", [smf.poisson, smf.glm])
def test_removing_the_data_does_not_hide_an_offset(fit):
    plain, offset = (fit("claims ~ center(age)", TRAINING, **more).fit() for more in ({}, {"offset": TRAINING.debt}))
    theirs = plain.predict(NEW)
    plain.remove_data()
    offset.remove_data()
    assert_predicts(through_a_file(plain), theirs)
    assert "without remove_data" in through_a_file(offset, job=refusal)


def test_a_frame_that_changed_before_saving_is_caught():
    frame = TRAINING.copy()
    result = smf.ols("y ~ center(age)", frame).fit()
    frame["age"] = frame.age**2
    assert "has been changed since the fit" in through_a_file(result, job=refusal)


def test_joblib_may_have_saved_the_results():
    result, file = smf.ols("y ~ np.log(age)", TRAINING).fit(), io.BytesIO()
    joblib.dump(result, file)
    assert_predicts(schema_from(file.getvalue(), name="fit.joblib", trust=True), result.predict(NEW))


def sqrt(x):
    return pd.Series(x) ** 0.4


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("I(age - age.mean())", "whose constants the model does not keep"),
        ("pd.cut(age, 4)", "whose constants the model does not keep"),
        ("cc(age, df=4)", "does not know cc"),
        ("sqrt(age)", "does not know your own sqrt"),
    ],
)
def test_what_cannot_be_imported_is_named(formula, message):
    result = smf.ols(f"y ~ {formula}", TRAINING).fit()
    with pytest.raises(DotscoreError, match=message):
        from_statsmodels(result)
    assert through_a_file(result, job=refusal)


def test_other_kinds_are_named():
    mixed = smf.mixedlm("y ~ age", TRAINING, groups=TRAINING.region)
    assert "a mixed model (MixedLM)" in through_a_file(mixed.fit(), job=refusal)
    with pytest.raises(DotscoreError, match="Give what fit"):
        from_statsmodels(mixed)


def test_the_manual(tmp_path):
    run_page(ROOT / "docs/import.md", tmp_path)
