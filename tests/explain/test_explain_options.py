"""Baselines, reason codes, summaries, wide schemas and classes, through the command."""

import math

import numpy as np
import pytest
from driver import ANSWERS, SCORECARD, TWO_LAYERS, WINE
from pytest import approx  # noqa: PT013

DATA = "id,a,kind\nr,1,u\ns,3,v\nt,8,v\n"
FEATURES = ["{name: a, weight: 2}", "{name: kind, categories: {u: 6, v: -3}}"]


@pytest.fixture(autouse=True)
def _schema(shell):
    shell.schema(FEATURES, id="id", bias=1, decision="{when: score >= 5, then: y, else: n}")


def figures(record):
    return [float(record[name]) for name in ("contribution_a", "contribution_kind", "baseline", "score")]


def test_a_baseline_is_the_average_encoded_row(shell):
    first = shell.explain(DATA, "--baseline", "data.csv", "--format", "csv").records[0]
    assert figures(first) == approx([2 * (1 - 4), 6 - 0, 2 * 4 + 0 + 1, 9])
    piped = shell.run("explain", "schema.yaml", "-", "--baseline", "-", "--format", "csv", stdin=DATA.encode())
    assert piped.records[0] == first
    shell.write("base.jsonl", '{"kind": "v", "a": 0}\n')
    assert figures(shell.explain(DATA, "--baseline", "base.jsonl", "--format", "csv").records[0]) == [2, 9, -2, 9]


def test_a_baseline_is_held_to_the_schema(shell):
    for text, rule in (("id,kind,a\nr,u,1\n", "column-order"), (DATA + "x,,u\n", "empty-cell")):
        result = shell.explain(DATA, "--baseline", shell.write("base.csv", text).name)
        assert (result.code, result.out, result.places[0][0], "base.csv" in result.err) == (1, "", rule, True)


def test_against_a_later_row_of_a_pipe(shell):
    result = shell.run("explain", "schema.yaml", "-", "--against", 3, "--format", "csv", stdin=DATA.encode())
    assert [figures(record) for record in result.records] == [[-14, 9, 14, 9], [-10, 0, 14, 4], [0, 0, 14, 14]]


def test_deeplift_by_hand(shell):
    """From z₀ = (0.1, −0.1, 0) to z = (0.36, 0.40, −0.16), relu's multipliers are 1, 0.4 / 0.5 and 0."""
    record = shell.run("explain", *TWO_LAYERS, "--format", "csv").records[0]
    expected = [0.2 * (0.5 * 0.6 + -0.3 * 0.8 * -0.5), 0.8 * (0.2 * 0.6 + 0.7 * 0.8 * -0.5), 0.1 * 0.6 - 0.2]
    assert [float(record[name]) for name in ("contribution_x1", "contribution_x2", "baseline")] == approx(expected)


def test_deeplift_takes_the_gradient_where_the_two_meet(shell):
    shell.schema({"a": 1, "b": -1}, bias=0.5, layers="[{activation: tanh, weights: [[2]]}]")
    (record,) = shell.explain("a,b\n3,3\n", "--format", "csv").records
    assert float(record["contribution_a"]) == approx(3 * 2 / math.cosh(0.5) ** 2)


def reasons(result):
    return [[cell for name, cell in record.items() if name.startswith("reason_")] for record in result.records]


def test_reason_codes_add_up_by_code(shell):
    expected = [
        ["", "", ""],
        ["credit history", "short time in job", "housing"],  # 46 + 28, 33, 18
        ["short time in job", "housing", ""],  # 17, 11
    ]
    for command in ("score", "explain"):
        assert reasons(shell.run(command, *SCORECARD, "--reasons", 3, "--format", "csv"))[:3] == expected
    assert shell.run("explain", *SCORECARD, "--reasons", 1, "--row", 2).line("credit history") == ["74.00"]


@pytest.mark.parametrize(
    ("feature", "cell", "below", "above"),
    [
        ("weight: 2, baseline: 10, center: 0, max: 99", "1", 8, None),
        ("weight: 2, center: 5, min: 0, max: 9", "1", 8, None),
        ("weight: 2, center: 0", "1", None, 2),
        ("weight: 2, scale: 4, min: -4, max: 8", "2", 3, 3),
        ("weight: -2, min: 0, max: 8", "2", 4, 12),
        ("categories: {u: 1, v: 3}, unknown: 7, missing: -5", "u", 6, 6),
        ("categories: {u: 1, v: 3}", "u", 2, None),
        ("bins: [{below: 0, weight: 1}, {weight: 2}], special: {9: 10}", "5", 8, 1),
    ],
)
def test_what_a_shortfall_is_measured_from(shell, feature, cell, below, above):
    for direction, shortfall in (("below", below), ("above", above)):
        shell.schema([f"{{name: x, reason: why, {feature}}}", "{name: idle, weight: 0}"], reasons=direction)
        lines = shell.explain(f"x,idle\n{cell},1\n", "--reasons", 2).out.splitlines()
        assert lines[-1].split() == ["why", f"{shortfall}.00"] if shortfall else "no reason code" in lines[-1]


def test_reasons_tie_in_schema_order_and_follow_a_baseline(shell):
    shell.schema(["{name: a, weight: 1, baseline: 0.3}", "{name: b, weight: 1, baseline: 0.2}"])
    assert reasons(shell.score("a,b\n0.1,0\n0.3,0.2\n", "--reasons", 3)) == [["a", "b", ""], ["", "", ""]]
    assert reasons(shell.score("a,b\n0,1\n1,0\n", "--reasons", 1, "--baseline", "data.csv")) == [["a"], ["b"]]


def test_reasons_need_something_to_compare_with(shell):
    result = shell.score(DATA, "--reasons", 1)
    assert result.code == 2
    assert all(way in result.err for way in ("compare a with", "--baseline", "center", "min and max"))


def test_the_summary(shell):
    a, kind = np.array([2, 6, 16]), np.array([6, -3, -3])
    records = shell.explain(DATA, "--summary", "--format", "csv").records
    assert [record["feature"] for record in records] == ["a", "kind"]
    assert [[float(record[name]) for name in ("mean", "mean_abs", "std", "share")] for record in records] == [
        approx([8, 8, a.std(), a.std() / (a.std() + kind.std())]),
        approx([0, 4, kind.std(), kind.std() / (a.std() + kind.std())]),
    ]
    table = shell.explain(DATA, "--summary")
    assert (table.line("y ")[:2], table.line("n ")[:2], table.line("[14, 15)")[0]) == (
        ["2", "66.7%"],
        ["1", "33.3%"],
        "1",
    )


def test_the_summary_merges_batches(shell):
    x = np.sort(np.random.default_rng(0).normal(1e6, 3, 600_000)).round(3)
    shell.schema({"a": 2})
    (record,) = shell.explain("\n".join(["a", *map(str, x)]), "--summary", "--format", "csv").records
    assert [float(record["mean"]), float(record["std"])] == approx([2 * x.mean(), 2 * x.std()], rel=1e-9)


def test_long_records(shell):
    assert shell.explain(DATA, "--long", "--row", 1).out.splitlines() == [
        "id,feature,value,category,contribution,bias,score,decision",
        "r,a,1.0,,2.0,1.0,9.0,y",
        "r,kind,,u,6.0,1.0,9.0,y",
    ]


def test_a_ranked_list(shell):
    assert shell.score(DATA, "--pick", "highest").column("id") == ["t", "r", "s"]
    assert shell.score(DATA, "--pick", "closest", "--limit", 1).column("id") == ["s"]
    assert shell.explain(DATA, "--pick", "lowest", "--limit", 1).out.startswith("id s (row 2)")


def test_a_class_ranks_by_its_probability(shell):
    shell.schema({"a": [1, 0], "b": [0, 1]}, classes="[p, q]", link="softmax")
    result = shell.explain("a,b\n100,99\n2,0\n60,0\n50,0\n", "--class", "p", "--pick", "highest", "--format", "csv")
    assert result.column("row") == ["3", "4", "2", "1"]


def test_flip_lists_what_to_set(shell):
    listed = shell.explain(DATA, "--flip", "--row", 2).out.partition("to flip")[2].splitlines()[1:3]
    assert [line.split() for line in listed] == [["a=4", "3", "+1", "y"], ["kind=u", "v", "y"]]
    shell.schema(["{name: a, weight: 2, max: 3.4}"], decision="{when: score >= 7, then: y, else: n}")
    assert "No change to any one feature alone" in shell.explain("a\n3\n", "--flip").out


def test_a_wide_schema_gives_a_short_table_that_adds_up(shell):
    shell.schema({f"f{index}": index for index in range(1536)})
    data = ",".join(f"f{index}" for index in range(1536)) + "\n" + ",".join(["1"] * 1536)
    result = shell.explain(data)
    assert (len(result.out.splitlines()) < 30, "--top" in result.err) == (True, True)
    assert result.out.splitlines()[2].startswith("f1535 ")
    assert [float(word) for word in result.line("(1,516 other features)")[:2]] == [sum(range(1516)), sum(range(1536))]
    in_order = shell.explain(data, "--top", 2, "--sort", "schema").out.splitlines()[2:5]
    assert [line.split()[0] for line in in_order] == ["f1534", "f1535", "(1,534"]


def test_the_predicted_class_is_explained_unless_another_is_named(shell):
    scored = shell.run("score", *WINE).records
    predicted = shell.run("explain", *WINE, "--format", "csv").records
    named = shell.run("explain", *WINE, "--format", "csv", "--class", "cultivar_2").records
    for scores, *explained in zip(scored, predicted, named, strict=True):
        assert [record["class"] for record in explained] == [scores["decision"], "cultivar_2"]
        for record in explained:
            assert record["probability"] == scores[f"probability_{record['class']}"]


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        (ANSWERS, "--against 1 --baseline x.csv", "Keep one"),
        (ANSWERS, "--against 9", "--against: there is no row 9"),
        (ANSWERS, "--summary --long", "whole file"),
        (ANSWERS, "--long --format table", "--format csv"),
        (ANSWERS, "--flip --format csv", "--format table"),
        (ANSWERS, "--top 2 --format csv", "--long"),
        (ANSWERS, "--class a", "classes"),
        (ANSWERS, "--set coverag=1", "Did you mean 'coverage'"),
        (ANSWERS, "--set coverage=x", "not a number"),
        (ANSWERS, "--set coverage=1 --set coverage=2", "twice"),
        (ANSWERS, "--set coverage=1.7e308", "too large"),
        (ANSWERS, "--no-header --by-name", "Keep one"),
        (ANSWERS, "--bom", "CSV"),
        (ANSWERS, "--encoding klingon", "--encoding"),
        (SCORECARD, "--set card_use=3", "range"),
        (TWO_LAYERS, "--flip", "decision"),
        (TWO_LAYERS, "--pick closest", "threshold"),
        (TWO_LAYERS, "--reasons 1", "--baseline"),
        (WINE, "--class cultivar_1 --versus cultivar_1", "same class"),
        (WINE, "--classes cultivar_1", "two or more"),
        (WINE, "--classes cultivar_1,cultivar_2 --class cultivar_3", "no class"),
        (WINE, "--reasons 1", "classes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_options_that_cannot_work_exit_2_and_say_why(shell, files, flags, words):
    result = shell.run("explain", *files, *flags.split())
    assert (result.code, result.out) == (2, "")
    assert words in result.err


@pytest.mark.parametrize(
    ("feature", "bias", "cell", "listed"),
    [
        ("weight: 1, center: 1700000000", -1, "1700000000", "a=1700000001"),
        ("weight: 1e9", -1, "0", "a=1e-09"),
        ("weight: 1", 0, "0", "a=-0.0001"),
        ("weight: 1e-300", -1, "1", "a=1e+300"),
        ("bins: [{below: 50000, weight: 1}, {weight: -1}]", 0, "250000", "a=49999"),
    ],
)
def test_a_flip_is_small_at_any_magnitude(shell, feature, bias, cell, listed):
    shell.schema([f"{{name: a, {feature}}}"], bias=bias, decision="{when: score >= 0, then: y, else: n}")
    assert float(shell.explain(f"a\n{cell}\n", "--flip").line("a=")[0]) == approx(float(listed[2:]), rel=1e-11, abs=0)


def test_a_class_is_never_explained_against_itself(shell):
    shell.schema({"a": [1, 2, 3]}, classes="[x, y, z]", link="softmax")
    result = shell.explain("a\n1\n-1\n", "--versus", "z", "--format", "csv")
    assert (result.column("class"), result.floats()) == (["y", "x"], [-1, 2])


def test_set_takes_a_decimal_comma_and_a_name_with_an_equals_sign(shell):
    shell.schema({"k=v": 2})
    assert shell.explain("k=v\n1\n3\n", "--set", "k=v=2,5", "--where", "k=v=3", "--format", "csv").floats() == [5]


def test_rejected_rows_are_left_out_of_their_own_files_baseline(shell):
    result = shell.explain(DATA + "u,x,u\n", "--baseline", "./data.csv", "--rejects", "bad.csv", "--format", "csv")
    assert result.floats("baseline") == approx([9] * 3)


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_the_spread_of_very_large_and_very_small_contributions(shell, size):
    shell.schema({"a": size})
    assert shell.explain("a\n1\n3\n", "--summary", "--format", "csv").floats("std") == approx([size], abs=0)
