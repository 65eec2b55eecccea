"""Terms: what each form computes, what empty cells do, and what a bad expression is told."""

import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import records, saved, schema_of
from scipy import interpolate, stats

from dotscore_cli.commands.explain.records import long_records, wide_records
from dotscore_cli.render.shown import Shown
from dotscore_cli.schema.errors import DotscoreError, SchemaError
from dotscore_cli.schema.expression import written
from dotscore_cli.schema.findings import DriftError
from dotscore_cli.schema.options import RowName
from dotscore_cli.schema.parse import ExpressionError, parse

X = {"name": "x", "weight": 0, "missing": 0}
GRADE = {"name": "g", "categories": {"a": 0, "b": 0, "1": 0}, "unknown": 0, "missing": 0}


def outcomes(value, rows, x=X, g=GRADE, **keys):
    """Each row's score, or the rule that it breaks."""
    schema, rejected = schema_of(id="id", features=[x, g], terms=[{"value": value, "weight": 1, **keys}]), []
    with saved("id,x,g\n" + "".join(f"{number},{row}\n" for number, row in enumerate(rows))) as source:
        found = {int(record["id"]): record["score"] for record in records(schema, source, rejected=rejected)}
    found |= {record["row"] - 1: record["rule"] for record in rejected}
    return [found[number] for number in range(len(rows))]


@pytest.mark.parametrize(
    ("value", "x", "expected"),
    [
        ("-x ** 2 + 2 * x / 4 - 1", 3, -8.5),
        ("2 ** x ** 2", 3, 512),
        ("x ** 0.5 + x ** -1 + x ** 3", 4, 66.25),
        ("log(x) + log2(x) + log10(x) + log1p(x)", 8, math.log(72) + 3 + math.log10(8)),
        ("exp(x) - expm1(x) + sqrt(x)", 4, 3),
        ("abs(x) + 10 * sign(x) + 100 * floor(x) + 1000 * ceil(x)", -1.5, -1208.5),
        ("min(x, 5, 1) + max(x, 0) + clip(x, 0, 2)", 3, 6),
        ("round(x)", 2.5, 3),
        ("round(x)", -0.5, -1),
        ("round(x)", 0.49999999999999994, 0),
        ("round(x, 2)", 2.675, 2.68),
        ("round(x, -2)", 250, 300),
        ("(1 < x <= 3) + (x > 2) + (x != 3) + True", 3, 3),
        ("(x or 5) + (x and 7) + (not x)", 0, 6),
        ("(x in (1, 3)) + 10 * (x not in [3])", 3, 1),
        ("{1: 0.5, 3: 4}[x] + {1: 2}.get(x, x * 10)", 3, 34),
        ('col("x") + (g == "b") + ("a" != g) + (g in ("a", 1))', 3, 5),
        ('{"a": 1.5, "b": 2}[g] + {"a": 7}.get(g, x)', 3, 5),
    ],
)
def test_each_form_by_pencil(value, x, expected):
    assert outcomes(value, [f"{x!r}, B "]) == [pytest.approx(expected, abs=1e-12)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("log(x)", [0, "bad-term", "empty-cell"]),
        ("min(1 / x, 5)", [1, "bad-term", "empty-cell"]),
        ("1 / x > 0", [1, "bad-term", "empty-cell"]),
        ("x ** 0", [1, 1, "empty-cell"]),
        ("{1: 2}[x]", [2, "bad-term", "empty-cell"]),
        ("log(x) if x > 0 else 7", [0, 7, "empty-cell"]),
        ("9 if is_empty(x) else x", [1, 0, 9]),
        ("not is_empty(x) and x > 0 and 1 / x", [1, 0, 0]),
        ("is_empty(x) or x == 0 or log(x)", [0, 1, 1]),
    ],
)
def test_empty_and_impossible_values_count_only_where_they_are_needed(value, expected):
    rows = ["1,a", "0,a", ",a"]
    assert outcomes(value, rows) == outcomes(value, rows, x={"name": "x"}) == expected
    assert outcomes(value, rows, missing=-4) == [-4 if each == "empty-cell" else each for each in expected]


def test_a_term_sees_the_fill_and_takes_a_code_for_an_empty_cell():
    x = {"name": "x", "weight": 0, "center": 5, "scale": 2, "special": {"-9": 0}, "missing": 0}
    rows = ["3,a", "-9,a", ",a"]
    assert outcomes("x", rows, x=x, missing=100) == [3, 100, 100]
    assert outcomes("x + 10 * is_empty(x)", rows, x=x | {"fill": "4"}) == [3, 14, 14]
    assert outcomes('(g == "b") + 10 * is_empty(g)', ["1,", "1,zz"], g=GRADE | {"fill": "b"}) == [11, 0]
    assert outcomes('{"a": 2}[g]', ["1,a", "1,b", "1,zz", "1,"]) == [2, "bad-term", "bad-term", "empty-cell"]


def test_a_term_takes_bins_a_center_and_a_scale():
    bins = [{"below": 2, "weight": 10}, {"weight": 20}]
    assert outcomes("x / 2", ["3,a", "4,a", ",a"], weight=None, bins=bins, missing=5) == [10, 20, 5]
    assert outcomes("1 / x", ["0,a"], weight=None, bins=bins) == ["bad-term"]
    assert outcomes("x * x", ["3,a"], center=1, scale=4) == [2]


def test_splines_agree_with_scipy():
    x, knots, values = np.linspace(-4, 14, 37), [0, 1, 4, 4.5, 10], [1, -2, 0.5, 3, 2]
    rows, natural = [f"{each},a" for each in x], interpolate.CubicSpline(knots, values, bc_type="natural")
    inside = x.clip(0, 10)
    expected = natural(inside) + natural(inside, 1) * (x - inside)
    assert outcomes(f"spline(x, {dict(zip(knots, values, strict=True))})", rows) == pytest.approx(expected)
    for degree, knots in ((0, [0, 2, 10]), (1, [0, 10]), (3, [0, 1, 4, 4, 10]), (5, [0, 3, 10])):
        coefficients = [(7 * index) % 5 - 1.5 for index in range(len(knots) + degree - 1)]
        basis = interpolate.BSpline([0] * degree + knots + [10] * degree, coefficients, degree)
        assert outcomes(f"bspline(x, {knots}, {coefficients})", rows) == pytest.approx(basis(x))


GROUPED = {
    "features": [{"name": "age", "weight": 2}, {"name": "income"}, {"name": "area", "categories": ["n", "s"]}],
    "terms": [
        {"name": "over", "value": "max(age - 60, 0)"},
        {"value": "over ** 2", "weight": 0.5, "group": "age"},
        {"value": "log10(income)", "weight": -1},
        {"value": 'age * (area == "s")', "weight": 0.1, "group": "by area"},
        {"value": 'area == "s"', "weight": 3, "group": "by area"},
    ],
    "bias": 1,
}


def test_a_group_is_one_contribution():
    schema = schema_of(**GROUPED)
    with saved("age,income,area\n64,1000,s\n30,100,n\n") as source:
        first, _ = records(schema, source, wide_records)
        against, _ = records(schema, source, wide_records, against=RowName(2, None))
        changed, _ = records(schema, source, wide_records, settings=(("age", "70"),))
        lines = records(schema, source, lambda run, encode: long_records(run, Shown(), encode))
    names = ["contribution_age", "contribution_log10(income)", "contribution_by area"]
    assert list(first) == ["row", *names, "bias", "score"]
    assert [first[name] for name in (*names, "score")] == pytest.approx([136, -3, 9.4, 143.4])
    assert [against[name] for name in (*names, "baseline")] == pytest.approx([76, -1, 9.4, 59])
    assert changed["score"] == pytest.approx(140 + 50 - 3 + 10 + 1)
    assert [(line["feature"], line["value"]) for line in lines[:3]] == [
        ("age", 64),
        ("log10(income)", 3),
        ("by area", None),
    ]


def test_a_table_shows_what_it_takes_to_redo_the_sum(shell):
    shell.schema(
        ["{name: a}", "{name: b, weight: 1}"], terms="[{value: a * b, weight: 2, group: b}, {value: a / 4, weight: 8}]"
    )
    table = shell.explain("a,b\n3,5\n", "--trace")
    assert [float(word) for word in table.line("b ")[:2]] == [5, 35]
    assert [float(word) for word in table.line("a / 4")[:3]] == [0.75, 8, 6]
    assert [float(word) for word in table.line("a * b")] == [15, 2, 30]
    assert "Computed from a = 3." in table.out


def test_terms_under_classes_and_layers():
    features, terms = [{"name": "x"}], [{"value": "x ** 2", "weight": [1, -1]}, {"value": "x", "weight": [0, 3]}]
    layers = [{"activation": "relu", "weights": [[1], [10]]}]
    with saved("x\n2\n") as source:
        (classes,) = records(schema_of(features=features, terms=terms, classes=["p", "q"]), source)
        (layered,) = records(schema_of(features=features, terms=terms, layers=layers), source, wide_records)
    assert (classes["score_p"], classes["score_q"], classes["decision"]) == (4, 2, "p")
    assert (layered["score"], layered["contribution_x ** 2"] + layered["contribution_x"]) == pytest.approx((24, 24))


@pytest.mark.parametrize(
    ("link", "column", "function"),
    [
        ("probit", "probability", stats.norm.cdf),
        ("cloglog", "probability", stats.gumbel_l.cdf),
        ("exp", "prediction", np.exp),
        ("inverse", "prediction", np.reciprocal),
        ({"probability": "1 - 0.95 ** exp(score)"}, "probability", lambda s: 1 - 0.95 ** np.exp(s)),
        ({"prediction": "score ** 2 - x"}, "prediction", lambda s: s**2 - s),
    ],
)
def test_links_with_a_threshold_and_a_pick(link, column, function):
    x = np.array([-3, -0.2, 0.4, 1.1, 2.9])
    decision = {"when": f"{column} >= 0.5", "then": "y", "else": "n"}
    schema = schema_of(features=[{"name": "x", "weight": 1}], link=link, decision=decision)
    with saved("x\n" + "\n".join(map(str, x))) as source:
        found, ranked = records(schema, source), records(schema, source, pick="highest")
    assert [record[column] for record in found] == pytest.approx(function(x), rel=1e-12)
    assert [record["decision"] == "y" for record in found] == list(function(x) >= 0.5)
    assert [record["row"] - 1 for record in ranked] == list(np.argsort(-function(x)))


def test_a_link_that_gives_no_probability_is_a_finding():
    schema = schema_of(features=[{"name": "x", "weight": 1}], link={"probability": "score / 2"})
    with saved("x\n1\n3\n") as source, pytest.raises(DriftError, match=r"\[bad-term\] the link"):
        records(schema, source)


def test_chains_within_chains_stop_at_the_limit():
    with pytest.raises(SchemaError, match="over 50,000 steps"):
        schema_of(features=[{"name": "x"}], terms=[{"value": "(1 < " * 24 + "x" + " < 2)" * 24, "weight": 1}])


def test_a_finding_shows_the_cells(shell):
    shell.schema(["{name: debt}", "{name: income}"], terms="[{name: ratio, value: debt / income, weight: 1}]")
    result = shell.score("debt,income\n1,2\n5,0\n")
    assert result.places == [("bad-term", 3)]
    assert "the term 'ratio' has no finite value for debt=5, income=0" in result.err


def test_a_flip_follows_the_terms_and_the_link(shell):
    shell.schema(
        ["{name: x}", "{name: k}"],
        terms="[{value: log(x), weight: 1}]",
        link="{prediction: score * k}",
        decision="{when: prediction < -4, then: low, else: high}",
    )
    flips = dict(re.findall(r"(?m)^(\w)=(\S+)", shell.explain("x,k\n10,2\n", "--flip").out))
    assert (float(flips["x"]), float(flips["k"])) == pytest.approx((math.exp(-2), -4 / math.log(10)), rel=3e-3)


@pytest.mark.parametrize(
    ("value", "marked", "advice"),
    [
        ("age ^ 2", "age ^ 2", "**"),
        ("ln(age)", "ln", "log(x)"),
        ("np.log(age)", "np.log", "Did you mean 'log'"),
        ("1 + agee", "agee", "Did you mean 'age'"),
        ('area == "west"', '"west"', "no category of area"),
        ("area == n", "n", "in quotes"),
        ("2 * area", "area", "look it up"),
        ("log(age, 10)", "log(age, 10)", "another base"),
        ("Sepal.Length", "Sepal.Length", 'col("Sepal.Length")'),
        ("age = 3", "=", "Compare with =="),
        ("é + later", "é", "no feature or term"),
        ("age + later", "later", "Put that term above"),
        ("age # + 1", "# + 1", "comment"),
        ("spline(age, {2: 0, 1: 1})", "{2: 0, 1: 1}", "knots that rise"),
        ('__import__("os")', "__import__", "no function"),
    ],
)
def test_a_bad_expression_gives_its_line_a_mark_and_the_fix(value, marked, advice):
    from dotscore_cli.load.schema_file import parse_schema

    text = (
        "dotscore: 1\nname: t\nfeatures: [{name: age, weight: 1}, {name: area, categories: {n: 0, s: 1}}]\nterms:\n"
        f"  - weight: 1\n    value: '{value}'\n  - {{name: later, value: age, weight: 1}}\n"
    )
    with pytest.raises(DotscoreError) as raised:
        parse_schema("s.yaml", text.encode())
    (message,) = str(raised.value).splitlines()
    assert message.startswith("s.yaml:6: ")
    assert advice in message
    assert re.search("»(.*)«", message)[1] == marked


@pytest.mark.parametrize(
    ("features", "terms", "message"),
    [
        (["{name: a}", "{name: b}"], "[{value: a, weight: 1}]", "'b' has no weight, and no term reads it"),
        (["{name: a, weight: 1}"], "[{name: s, value: a}]", "'s' has no weight, and no term reads it"),
        (["{name: a, weight: null}"], "[{value: a, weight: 1}]", "no weight"),
        (["{name: a}"], "[{value: max(a, 0), weight: 1}]", "Put quotes around"),
        (["{name: a, weight: 1}"], "[{name: a, value: a * a, weight: 1}]", "group: a"),
        (["{name: a}"], "[{value: a * a, weight: 1}, {value: a * a, weight: 1}]", "repeated"),
        (["{name: a}"], "[{value: a * a, weight: [1, 2]}, {value: a, weight: 1}]", "one number per output"),
    ],
)
def test_a_schema_whose_terms_do_not_fit_is_refused(shell, features, terms, message):
    shell.schema(features, terms=terms)
    result = shell.run("check", "schema.yaml")
    assert (result.code, message in result.err) == (2, True), result.err


@pytest.mark.parametrize(
    "text",
    [
        "x.__class__",
        "(lambda: 1)()",
        "[y for y in (1,)]",
        "(y := 1)",
        'f"{x}"',
        'open("f", "w")',
        "log.__globals__",
        '{"a": 1}.pop("a", 1)',
        "log(*x)",
        "x[0]",
        "await x",
        "9" * 5000,
        "1+" * 20_000 + "1",
        "-" * 40_000 + "1",
        "(" * 20_000,
        "x" + " and x" * 5000,
    ],
    ids=lambda text: text[:20],
)
def test_no_expression_reaches_python(text):
    with pytest.raises(ExpressionError):
        parse(text)


WORDS = [
    *"x g 1 0.5 -2 1e400 'a' ( ) [ ] { } , : . + - * / ** < == in not and or if else # \\ \0 \n é \ud800".split(" ")  # noqa: SIM905
]


@given(st.lists(st.sampled_from([*WORDS, "log", "col", "spline", "round", "get", " "]), max_size=12).map(" ".join))
def test_any_text_is_refused_or_scored(text):
    try:
        found = outcomes(text, ["1,a", "0,b", ","])
    except DotscoreError:
        return
    assert all(each in ("bad-term", "empty-cell") or math.isfinite(each) for each in found)


EXPRESSIONS = st.recursive(
    st.sampled_from(["x", "2", "-3", "0.5"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "<", "==", "and", "or"]), inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
        st.builds("({}{})".format, st.sampled_from(["-", "not "]), inner),
        st.builds("(({}) ** 2)".format, inner),
        st.builds("max({}, {})".format, inner, inner),
    ),
    max_leaves=8,
)


@given(EXPRESSIONS, st.sampled_from([0.0, 1.5, -2.0]))
def test_an_expression_means_what_it_does_in_python_and_is_written_back(text, x):
    try:
        expected = pytest.approx(float(eval(text, {"x": x})))
    except ZeroDivisionError:
        expected = "bad-term"
    assert outcomes(text, [f"{x},a"]) == outcomes(written(parse(text)), [f"{x},a"]) == [expected]
