"""`dotscore import` on saved scikit-learn and ONNX models."""

import io
import pickle
import re
import shutil
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from driver import ROOT
from importing import can_fit, fitted_case, schema_from
from in_process import records, saved
from patients import FRAME, WORSE, scored
from scipy import stats
from skl2onnx import to_onnx
from sklearn import base
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RandomizedSearchCV, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer
from sklearn.tree import DecisionTreeClassifier
from transcripts import replay

from dotscore_cli.commands.import_.importers import ImportRequest
from dotscore_cli.commands.import_.job import import_model
from dotscore_cli.commands.init.survey import survey
from dotscore_cli.render.schema_yaml import schema_text
from dotscore_cli.schema.errors import DotscoreError

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = FRAME[["age", "bp"]].to_numpy()
BARE = LogisticRegression().fit(ROWS, WORSE)
ONNX = to_onnx(BARE, ROWS.astype(np.float32)).SerializeToString()
NAMES = ("age", "bp")


def load(content, name, data=None, **flags):
    with saved(content, name) as model, saved(data or "") as rows:
        return import_model(ImportRequest(model.sources[0], data and survey(rows), **flags))


def test_from_a_pipeline_to_scores(shell):
    branches = make_column_transformer((OneHotEncoder(), ["sugar", "sex"]), (SimpleImputer(), ["bmi", "age"]))
    model = make_pipeline(branches, LogisticRegression(max_iter=500)).fit(FRAME, WORSE)
    joblib.dump(model, shell.folder / "risk.joblib", compress=3)
    shell.write("rows.csv", FRAME.assign(outcome=WORSE).to_csv(index_label="patient_id"))
    assert shell.run("import", "risk.joblib", "--trust", "--data", "rows.csv", "-o", "risk.yaml").code == 0
    assert shell.run("check", "risk.yaml").code == 0
    result = shell.run("score", "risk.yaml", "rows.csv")
    assert result.column("patient_id") == [str(row) for row in FRAME.index]
    assert result.floats("probability") == pytest.approx(model.predict_proba(FRAME)[:, 1], rel=1e-9)


def test_from_onnx_to_scores(shell):
    result = shell.run("import", shell.write("risk.onnx", ONNX), "--features", "age,bp", "-o", "schema.yaml")
    assert result.err == "Next: dotscore explain schema.yaml DATA\n"
    assert shell.run("check", "schema.yaml").code == 0
    assert shell.score("age,bp\n50,90\n").floats() == pytest.approx(BARE.decision_function([[50, 90]]), abs=1e-5)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_runs_only_if_trusted(tmp_path):
    content = pickle.dumps(Touches(tmp_path / "ran"))
    for name in ("model.pkl", "model.joblib", "model.skops.pkl"):
        with pytest.raises(DotscoreError, match="--trust"):
            load(content, name)
    with pytest.raises(DotscoreError, match="cannot load"):
        load(content, "model.skops")
    assert not (tmp_path / "ran").exists()
    with pytest.raises(DotscoreError, match="makes no predictions"):
        load(content, "model.pkl", trust=True)
    assert (tmp_path / "ran").exists()


class Own(LogisticRegression):
    pass


def test_skops_needs_trust_only_for_other_peoples_classes():
    network = MLPClassifier((2,), max_iter=1).fit(ROWS, WORSE)
    assert len(load(skops.io.dumps(network), "model.skops", features=NAMES).schema.layers) == 1
    with pytest.raises(DotscoreError, match="DecisionTreeClassifier"):
        load(skops.io.dumps(DecisionTreeClassifier(max_depth=1).fit(ROWS, WORSE)), "model.skops")
    own = skops.io.dumps(Own().fit(ROWS, WORSE))
    with pytest.raises(DotscoreError, match=r"Own.*--trust"):
        load(own, "model.skops", features=NAMES)
    assert load(own, "model.skops", features=NAMES, trust=True).schema.link == "sigmoid"


def test_categories_that_the_model_never_met_are_named():
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()).fit(FRAME[["sex"]], WORSE)
    (warning,) = load(skops.io.dumps(model), "model.skops", "sex,age\nf,1\nNone,2\nM,3\nNA,4\n").warnings
    assert warning.startswith("sex holds 'None', which")


@pytest.mark.parametrize("cell", ["None", "?"])
def test_a_cell_that_training_may_have_read_as_empty_is_not_taken_for_unknown(shell, cell):
    text = FRAME[["sugar", "age"]].fillna(cell).to_csv(index=False)
    rows = pd.read_csv(io.StringIO(text), na_values="?")
    branches = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["sugar"]))
    model = make_pipeline(branches, LogisticRegression()).fit(rows, WORSE)
    imported = load(skops.io.dumps(model), "model.skops", text)
    assert "scoring will refuse" in imported.warnings[0]
    shell.write("schema.yaml", schema_text(imported.schema))
    refused = shell.score(text)
    assert refused.code == 1
    (advice,) = re.findall(r"empty: \[.*?\]", refused.err)
    shell.write("schema.yaml", f"{schema_text(imported.schema)}{advice}\n")
    assert shell.score(text).floats() == pytest.approx(model.decision_function(rows))


STOCK = [
    RandomizedSearchCV(LogisticRegression(), {"C": stats.loguniform(0.1, 10)}, n_iter=2, cv=2, scoring="roc_auc"),
    make_pipeline(SelectKBest(k=1), SplineTransformer(), TunedThresholdClassifierCV(LogisticRegression(), cv=2)),
    CalibratedClassifierCV(LogisticRegression(), cv=2, ensemble=False),
]


@pytest.mark.parametrize("model", STOCK, ids=["distribution", "selector", "calibration"])
def test_stock_parts_need_no_trust(model):
    schema = load(skops.io.dumps(model.fit(ROWS, WORSE)), "model.skops", features=NAMES).schema
    np.testing.assert_allclose(scored(schema, FRAME[[*NAMES]]).probability, model.predict_proba(ROWS)[:, 1])


def test_a_distribution_is_never_loaded(monkeypatch):
    """SciPy runs text from the file when it restores one."""
    content = skops.io.dumps(STOCK[0].fit(ROWS, WORSE))
    monkeypatch.setattr(stats.rv_continuous, "__setstate__", None)
    assert load(content, "model.skops", features=NAMES).schema.link == "sigmoid"


def test_a_forest_that_only_selects_imports_with_trust():
    model = make_pipeline(SelectFromModel(RandomForestClassifier(2, random_state=0)), LogisticRegression())
    content = skops.io.dumps(model.fit(ROWS, WORSE))
    with pytest.raises(DotscoreError, match="--trust"):
        load(content, "model.skops", features=NAMES)
    assert len(load(content, "model.skops", features=NAMES, trust=True).schema.features) == 1


def saved_case(folder):
    return schema_from(skops.io.dumps(fitted_case(folder)), (folder / "data.csv").read_bytes(), "model.skops")


CASES = "ames-kaggle cancer-logit churn-onehot hitters-lasso iris-lda pima-anova-svc wage-spline wages-logtarget"


@pytest.mark.parametrize("name", CASES.split())
def test_models_from_textbooks(cases, name):
    if not can_fit(folder := cases / "models" / f"sklearn-{name}"):
        pytest.skip("this case needs scikit-learn 1.9")
    with saved((folder / "data.csv").read_bytes()) as rows:
        ours = pd.DataFrame(records(saved_case(folder), rows))
    theirs, linked = pd.read_csv(folder / "expected.csv"), ours.filter(regex="^(probability|prediction)")
    scores = ours.filter(regex="^score")
    np.testing.assert_allclose(scores, theirs.filter(like="link"), rtol=1e-8)
    np.testing.assert_allclose(scores if linked.empty else linked, theirs.filter(like="response"), rtol=1e-8)


def test_a_mean_of_calibrated_models_is_refused_by_name(cases):
    with pytest.raises(DotscoreError, match=r"\(CalibratedClassifierCV\) is the mean of 5"):
        saved_case(cases / "models/sklearn-credit-calibrated")


def test_a_model_from_another_version_is_flagged(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(base, "__version__", "1.2.0")
        content = pickle.dumps(BARE)
    assert "1.2.0 saved this model" in load(content, "old.pkl", features=NAMES, trust=True).warnings[0]


@pytest.mark.parametrize(
    ("content", "name"), [(ONNX, "m.onnx"), (skops.io.dumps(BARE), "m.skops")], ids=["onnx", "skops"]
)
def test_the_data_only_suggests_names(content, name):
    data = "id,age,outcome,bp\na1,50,1,90.5\na2,60,0,80\n"
    with pytest.raises(DotscoreError, match=r"has 3 that could be features.*--features"):
        load(content, name, data)
    with pytest.raises(DotscoreError, match=r"in that order, pass --features age,bp$"):
        load(content, name, data, ignore=("outcome",))
    schema = load(content, name, data, features=NAMES).schema
    assert (schema.id, schema.names, schema.ignore) == ("id", ["age", "bp"], ("outcome",))
    with pytest.raises(DotscoreError, match="--features"):
        load(content, name)
    with pytest.raises(DotscoreError, match="again"):
        load(content[: len(content) // 2], name, features=NAMES)


@pytest.mark.parametrize(
    ("module", "name", "extra"), [("skops", "m.skops", "sklearn"), ("onnxruntime", "m.onnx", "onnx")]
)
def test_a_missing_extra_gives_the_install_command(monkeypatch, module, name, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DotscoreError, match=rf"uv tool install '\.\[{extra}\]'"):
        load(b"", name)


def test_the_three_commands_in_the_docs(tmp_path, monkeypatch):
    page = (ROOT / "docs/import.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"(?s)```python\n(.*?)```", page)
    (session,) = re.findall(r"(?s)\$ python train.py\n(.*?)```", page)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(script, {})
    assert replay(session, tmp_path) == session
