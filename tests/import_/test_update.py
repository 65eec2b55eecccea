"""A listed model that has been retrained, and `import --update`. Expected scores are scikit-learn's."""

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from in_process import schema_of
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler
from sklearn.svm import LinearSVC

from dotscore_cli.commands.check.sources.job import Sources
from dotscore_cli.commands.check.sources.specs import SourceSpec
from dotscore_cli.commands.import_.editing import edited
from dotscore_cli.commands.import_.importers import Imported, schema_of_estimator
from dotscore_cli.commands.import_.update import Updating, updated
from dotscore_cli.load.schema_file import parse_schema
from dotscore_cli.render.schema_yaml import schema_text

OWNERS = "decision: {when: probability >= 0.3, then: call, else: wait}  # agreed with sales\n"


def rows(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(0, 4, (200, 3)), columns=["age", "income", "debt"])
    return frame, np.where(frame @ [1, -2, 1.2] + random.normal(size=200) > 0, "yes", "no")


def fitted(seed=0, model=None, columns=("age", "income", "debt"), labels=None):
    frame, target = rows(seed)
    return (model or LogisticRegression()).fit(frame[list(columns)], pd.Series(target).replace(labels or {}))


def text_of(model, decision=None):
    lines = schema_text(schema_of_estimator(model)).splitlines(keepends=True)
    return "".join(decision if decision and line.startswith("decision") else line for line in lines)


def update(text, model, **flags):
    old = parse_schema("s.yaml", text.encode())
    result = updated(old, Imported(schema_of_estimator(model), True), Updating("s.yaml", **flags))
    return [each.rule for each in result.report.findings if each.severity == "error"], result.new.content.decode()


def test_a_pipeline_with_terms_and_a_new_category(shell):
    def train(seed, regions):
        frame, target = rows(seed)
        frame["region"] = np.resize(regions, len(frame))
        steps = (SplineTransformer(n_knots=3), ["age"]), (StandardScaler(), ["income", "debt"])
        model = make_pipeline(make_column_transformer(*steps, (OneHotEncoder(), ["region"])), LogisticRegression())
        skops.io.dump(model.fit(frame, target), shell.folder / "m.skops")
        return model, frame

    text = text_of(train(0, ["n", "s"])[0], OWNERS).replace("{name: debt,", "{name: debt, min: 2.5, reason: Debt,")
    text = text[: text.index("examples:")].replace("terms:\n", "terms:\n  # a curve in age\n") + "sources: [m.skops]\n"
    schema = shell.write("s.yaml", text)
    assert shell.run("check", "s.yaml", "--strict").code == 0
    model, frame = train(1, ["e", "n", "s"])
    assert [each["rule"] for each in shell.run("check", "s.yaml", "--format", "json").findings] == ["model-stale"]

    result = shell.run("import", "m.skops", "--update", "s.yaml")
    assert (result.code, "region category e" in result.out) == (0, True)
    for kept in (OWNERS, "{name: debt, min: 2.5, reason: Debt,", "terms:\n  # a curve in age\n", "examples:"):
        assert kept in schema.read_text()
    assert shell.run("check", "s.yaml", "--strict").code == 0
    frame = frame[frame.debt >= 2.5]
    scored = shell.run("score", "s.yaml", shell.write("rows.csv", frame.to_csv(index=False)))
    assert scored.floats() == pytest.approx(model.decision_function(frame), abs=1e-9)


def tuned(threshold):
    return FixedThresholdClassifier(LogisticRegression(), threshold=threshold)


@pytest.mark.parametrize(
    ("decision", "retrained", "rule"),
    [
        (OWNERS, {"columns": ("age", "debt", "income")}, "order-changed"),
        (OWNERS, {"columns": ("age", "income")}, "feature-removed"),
        (None, {"labels": {"yes": "stay", "no": "leave"}}, "classes-changed"),
        (OWNERS, {"labels": {"yes": "a", "no": "b"}}, "classes-changed"),
        (None, {"model": LinearSVC()}, "link-changed"),
        (OWNERS, {"model": tuned(0.7)}, "threshold-changed"),
    ],
)
def test_what_stops_an_update_unless_it_is_allowed(decision, retrained, rule):
    text, model = text_of(fitted(), decision), fitted(1, **retrained)
    assert update(text, model) == ([rule], text)
    errors, new = update(text, model, allow=(rule,))
    features = parse_schema("s.yaml", new.encode()).schema.features
    assert (errors, [feature.name for feature in features]) == ([], list(model.feature_names_in_))
    assert [feature.weight for feature in features] == pytest.approx(getattr(model, "estimator_", model).coef_[0])


def test_either_threshold_may_be_chosen():
    text, model = text_of(fitted(), OWNERS), fitted(1, tuned(0.7))
    assert OWNERS in update(text, model, keep=("decision",))[1]
    assert OWNERS.replace("0.3", "0.7") in update(text, model, allow=("threshold-changed",))[1]


def test_a_stopped_update_writes_nothing_and_force_says_what_it_drops(shell):
    text = text_of(fitted(), OWNERS).replace("{name: age,", "{name: age, max: 99,") + "data: [rows.csv]\n"
    schema = shell.write("s.yaml", text)
    skops.io.dump(fitted(1, columns=("debt", "income", "age")), shell.folder / "m.skops")
    assert (shell.run("import", "m.skops", "--update", "s.yaml").code, schema.read_text()) == (1, text)
    for flags, code in ([], 2), (["--force"], 0):
        result = shell.run("import", "m.skops", "-o", "s.yaml", *flags)
        assert (
            result.code,
            "comments, data, decision and age's max. dotscore import MODEL --update" in result.err,
        ) == (code, True)


@pytest.mark.parametrize(
    ("model", "rules"),
    [
        (fitted(), []),
        (fitted(1), ["model-stale"]),
        (fitted(columns=("age", "debt", "income")), ["column-order"]),
        (LogisticRegression().fit(rows(0)[0].to_numpy(), rows(0)[1]), []),
        (LogisticRegression().fit(rows(0)[0].to_numpy()[:, ::-1], rows(0)[1]), ["model-stale"]),
        (fitted(model=tuned(0.7)), ["threshold-changed"]),
    ],
)
def test_a_listed_pickle_is_read_only_on_trust(tmp_path, model, rules):
    joblib.dump(model, tmp_path / "m.joblib")
    schema, specs = parse_schema("s.yaml", text_of(fitted(), OWNERS).encode()), (SourceSpec.of("m.joblib", tmp_path),)
    assert [each.rule for each in Sources(schema, specs, trust=True).findings(False)] == rules
    (refusal,) = Sources(schema, specs).findings(False)
    assert (refusal.rule, "--trust" in refusal.advice[0]) == ("source-unreadable", True)


def test_the_schema_says_what_a_listed_fit_s_exposure_is(shell):
    frame = rows(0)[0].assign(claims=np.arange(200) % 4)
    fit = sm.formula.glm("claims ~ bs(age, df=4)", frame, family=sm.families.Poisson(), exposure=frame.debt).fit()
    fit.save(shell.folder / "fit.pickle")
    shell.run("import", "fit.pickle", "--trust", "--offset", "log(debt)", "-o", "s.yaml")
    assert shell.run("check", "s.yaml", "--source", "fit.pickle", "--trust", "--strict").code == 0


BY_HAND = """\
# Café: the head
dotscore: 1
name: "test"
features:
# about a
- name: a   # first
  scale: 1
  weight: 1.50
# about b
- {name: b, weight: 2}  # second

- name: c
  categories:
    x: 1  # usual
    y: 2  # rare
bias: 1 # last
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_comments_move_with_their_entries(newline):
    features = [{"name": "b", "weight": 3}, {"name": "a", "weight": 1.5, "center": 2}]
    new = schema_of(features=[*features, {"name": "c", "categories": {"x": 4, "z": 5}}], bias=2)
    content = BY_HAND.replace("\n", newline).encode()
    expected = """\
# Café: the head
dotscore: 1
name: "test"
features:
# about b
- {name: b, weight: 3}  # second
# about a
- name: a   # first
  scale: 1
  weight: 1.50
  center: 2

- name: c
  categories:
    x: 4  # usual
    z: 5
bias: 2 # last
# rare
"""
    assert edited(content, parse_schema("", content).schema, new).decode() == expected.replace("\n", newline)


NUMBERS = st.sampled_from([1, -2.5, 1e-7, 0.12345678901234567])
KINDS = st.one_of(
    st.fixed_dictionaries({"weight": NUMBERS}, optional={"center": NUMBERS, "special": st.just({"-1": 2})}),
    st.fixed_dictionaries(
        {"categories": st.dictionaries(st.sampled_from(["x", "1", "é #", "a" * 130]), NUMBERS, min_size=1)}
    ),
    st.lists(NUMBERS, min_size=1, max_size=6).map(
        lambda weights: {"bins": [*({"below": n, "weight": w} for n, w in enumerate(weights)), {"weight": 1}]}
    ),
)
SCHEMAS = st.builds(
    lambda kinds, bias: schema_of(features=[{"name": name, **kind} for name, kind in kinds.items()], bias=bias),
    st.dictionaries(st.sampled_from("abcd"), KINDS, min_size=1),
    st.sampled_from([0, 1]),
)


@given(SCHEMAS, SCHEMAS, st.booleans())
def test_any_schema_can_be_edited_into_any_other(old, new, by_hand):
    lines = schema_text(old).splitlines()
    text = BY_HAND if by_hand else "".join(f"{line}  # note {n}.\n" for n, line in enumerate(lines))
    result = edited(text.encode(), parse_schema("", text.encode()).schema, new)
    assert parse_schema("", result).schema == new
    assert result.count(b"# note") == text.count("# note")


def test_a_table_of_coefficients_is_listed_and_updated(shell):
    example = "[{values: {a: 1, b: 10}, score: 21}]"
    schema = shell.schema({"a": 1, "b": 2}, sources="[table.csv]", examples=example)
    shell.write("table.csv", "term,estimate\nIntercept,0\nb,3\na,1\n")
    assert [each["rule"] for each in shell.run("check", schema, "--format", "json").findings] == ["model-stale"]
    assert shell.run("import", "table.csv", "--as-written", "--link", "identity", "--update", schema).code == 0
    assert schema.read_text().startswith("# Unproved")
    assert "[{values: {a: 1, b: 10}, score: 31.000000000}]" in schema.read_text()
    assert shell.run("check", schema, "--strict").code == 0
