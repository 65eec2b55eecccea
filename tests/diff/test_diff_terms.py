"""`diff` of schemas with terms."""

import json

import pytest

FEATURES = ["{name: a}", "{name: b}", "{name: g, categories: [x, y]}"]
OLD = """[{name: p, value: log(a), weight: 2}, {name: q, value: b * b, weight: 3}, {value: g == "x", weight: 1}]"""


def diff(shell, terms, *flags):
    shell.schema(FEATURES, name="old.yaml", terms=OLD)
    shell.schema(FEATURES, terms=terms)
    result = shell.run("diff", "old.yaml", "schema.yaml", "--format", "json", *flags)
    return result.code, json.loads(result.out)


def test_a_changed_term_is_listed_with_its_effect(shell):
    shell.write("data.csv", "a,b,g\n1,2,x\n1,4,y\n")
    code, found = diff(shell, OLD.replace("b * b", "b ** 3").replace("log(a)", "log( a )"), "--data", "data.csv")
    assert (code, found["changes"]) == (0, [{"feature": "q", "key": "value", "old": "b * b", "new": "b ** 3"}])
    assert found["effect"]["causes"] == {"q": pytest.approx(3 * (4 + 48) / 2)}


@pytest.mark.parametrize(
    "terms",
    [
        OLD.replace("2}", "9}").replace("3}", "2}").replace("9}", "3}"),
        OLD.replace("log(a)", "?").replace("b * b", "log(a)").replace("?", "b * b"),
    ],
)
def test_terms_that_trade_weights_or_values_fail(shell, terms):
    code, found = diff(shell, terms)
    assert (code, [(it["rule"], it["columns"]) for it in found["findings"]]) == (1, [("weights-swapped", ["p", "q"])])


def test_a_retrained_spline_is_one_short_line(shell):
    term = "[{{value: 'spline(a, {{1: 0, 2: {}, 3: 0.5, 4: 0.75}})', weight: 1}}, {{value: 'min(a, {})', weight: 2}}]"
    shell.schema(["{name: a}"], name="old.yaml", terms=term.format(0.25, 9))
    shell.schema(["{name: a}"], terms=term.format(0.3, 8))
    changes = json.loads(shell.run("diff", "old.yaml", "schema.yaml", "--format", "json").out)["changes"]
    assert [tuple(change.values()) for change in changes] == [
        ("spline(a, …)", "value", "8 numbers", "1 of them changed"),
        ("min(a, 8)", "value", "min(a, 9)", "min(a, 8)"),
    ]


def test_a_renamed_term_is_listed(shell):
    _, found = diff(shell, OLD.replace("name: q", "name: r"))
    assert found["changes"] == [{"feature": "r", "key": "name", "old": "q", "new": "r"}]
