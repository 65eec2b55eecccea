"""The three kinds of feature, and what a cell may hold."""

import pytest
from importing import scored

from dotscore_cli.load.schema_file import read_schema


def rows_of(cells):
    return "id,x\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells))


def scores(shell, feature, *cells, flags=(), **keys):
    shell.schema([f"{{name: x, {feature}}}"], id="id", **keys)
    return shell.score(rows_of(cells), *flags)


@pytest.mark.parametrize(
    ("feature", "cells", "expected"),
    [
        ("weight: 2, center: 10, scale: -4", ["12", "6"], [-1, 2]),
        ("weight: 2, fill: 3", ["", "NA", "n/a", "NaN", "nULL", " na ", "1"], [6, 6, 6, 6, 6, 6, 2]),
        ("weight: 2, center: 5, missing: 7", ["", "6"], [7, 2]),
        ("weight: 2, center: 1, fill: 3, missing: 7", ["", "3"], [11, 4]),
        ("weight: 2, center: 1, min: 0, special: {-9: 50}", ["-9", "-9.0", "2"], [50, 50, 2]),
        ("weight: 2, fill: -9, missing: 1, special: {-9: 50}", ["", "-9"], [51, 50]),
        ("weight: 2, min: 0, max: 1", ["0", "1"], [0, 2]),
        ("weight: 2", ["true", "FALSE", "True", "+1", ".5", "5.", "1E2", "\u22123"], [2, 0, 2, 2, 1, 10, 200, -6]),
        ("weight: 1", ['"1,234.5"', "1\u00a0234", "1'234'567.5"], [1234.5, 1234, 1234567.5]),
        (
            "bins: [{below: 25, weight: 10}, {upto: 40, weight: 20}, {weight: 30}]",
            ["24.999", "25", "40", "40.0000001", "-1e300"],
            [10, 20, 20, 30, 10],
        ),
        (
            "bins: [{below: 0, weight: 1}, {upto: 0, weight: 2}, {weight: 3}]",
            ["-1e-9", "0", "-0", "1e-9"],
            [1, 2, 2, 3],
        ),
        ("bins: [{below: 5, weight: 1}, {weight: 2}], fill: 9, missing: 10, special: {3: 7}", ["", "3"], [12, 7]),
        ("categories: {no: 1, 007: 2, 1: 3, 2024-01-01: 4}", ["no", "007", "1", "2024-01-01"], [1, 2, 3, 4]),
        ("categories: {Rent: 1, 1: 2, 007: 3}, unknown: 9", [" rent ", "1.0", "true", "7", "x"], [1, 2, 2, 3, 9]),
        ("categories: {true: 1, false: 2}, unknown: 9", ["1", "0.0", "TRUE", "2"], [1, 2, 1, 9]),
        ("categories: {yes: 1, no: 2}, unknown: 9", ["True", "false", "2"], [1, 2, 9]),
        ("categories: {a: 1, A: 2}", ["a", "A"], [1, 2]),
        ("categories: {café au lait: 1}, unknown: 9", ["cafe\u0301 au lait", "café\u00a0au  lait\0"], [1, 1]),
        ("categories: {12345678901234567890: 1}, unknown: 9", ["12345678901234567891"], [9]),
        ("categories: {NA: 1, EU: 2}, fill: EU, missing: 10", ["NA", "", "null"], [1, 12, 12]),
        ("categories: {a: 1}, unknown: 9, fill: other", [""], [9]),
    ],
)
def test_cells_and_their_weights(shell, feature, cells, expected):
    schema = read_schema(str(shell.schema([f"{{name: x, {feature}}}"], id="id"))).schema
    assert scored(schema, rows_of(cells)) == expected


def test_the_schemas_own_empty_markers(shell):
    result = scores(shell, "weight: 1, missing: 7", ".", "\\N", "-999", "-999.0", "1", empty=r"['.', '\N', -999]")
    assert result.floats() == [7, 7, 7, 7, 1]


@pytest.mark.parametrize(
    ("feature", "cell", "rule", "words"),
    [
        ("weight: 0", "", "empty-cell", "fill"),
        ("weight: 1", "NaN", "empty-cell", "'NaN'"),
        ("categories: {1: 1}, unknown: 0", "NA", "empty-cell", "missing"),
        ("categories: {1: 1, rent: 2}", "rnet", "unknown-category", "Did you mean 'rent'"),
        ("categories: {1: 1, ab: 1, AB: 2}, unknown: 0", "Ab", "unknown-category", "could be 'ab' or 'AB'"),
        ("categories: {1: 1, 01: 2}, unknown: 0", "1.0", "unknown-category", "could be"),
        ("weight: 1, min: 0, max: 5", "5.01", "out-of-range", "0 to 5"),
        ("bins: [{weight: 1}], min: 0", "-1", "out-of-range", "min of 0"),
        ("weight: 0, fill: 0", "inf", "bad-number", "not finite"),
        ("bins: [{weight: 1}]", "1e999", "bad-number", "'1e999', which is too large"),
        ("weight: 1", "12%", "bad-number", "percent"),
        ("weight: 1", "€12", "bad-number", "currency"),
        ("weight: 1", '"1,250"', "bad-number", "thousands"),
        ("weight: 1", '"1,5"', "bad-number", "--decimal ,"),
        ("weight: 1", "1.234.567", "bad-number", "thousands"),
        ("weight: 1", "(5)", "bad-number", "negative"),
        ("weight: 1", "5-", "bad-number", "negative"),
        ("weight: 1", "5 kg", "bad-number", "unit"),
        ("weight: 1", "#DIV/0!", "bad-number", "spreadsheet error"),
        ("weight: 1", "2024-01-02", "bad-number", "not a number"),
        ("weight: 1", "0x10", "bad-number", "0x10"),
        ("weight: 1", "1_000", "bad-number", "1_000"),
        ("weight: 1e300", "1e300", "score-overflow", "too large"),
    ],
)
def test_a_bad_cell_stops_the_run_with_its_line_and_cause(shell, feature, cell, rule, words):
    result = scores(shell, feature, "1", cell, "1")
    assert (result.code, result.places) == (1, [(rule, 3)])
    assert words in result.err
    assert len(result.out.splitlines()) == 2  # the header, and the good row above


def test_every_kind_of_weight_may_be_a_list(shell):
    features = [
        "{name: a, weight: [1, 2], missing: [3, 4], special: {9: [5, 6]}}",
        "{name: b, categories: {u: [10, 20]}, unknown: 0}",
        "{name: c, bins: [{below: 0, weight: [100, 0]}, {weight: [0, 200]}]}",
    ]
    shell.schema(features, bias=1000, classes="[p, q]")
    result = shell.score("a,b,c\n2,u,-1\n,v,1\n9,u,1\n")
    assert (result.floats("score_p"), result.floats("score_q")) == ([1112, 1003, 1015], [1024, 1204, 1226])
    assert result.column("decision") == ["p", "q", "q"]


def test_marks_that_cannot_be_seen_do_not_make_a_category_unknown(shell):
    shell.schema(["{name: home, categories: {rented: 1}, unknown: 9}"])
    assert shell.score("home\u200e\nrented\u200f\n\u202arented\u202c\nrent\u00aded\nrent\n").floats() == [1, 1, 1, 9]


def test_a_category_that_an_export_has_disguised_is_a_finding_and_not_unknown(shell):
    shell.schema(["{name: a, categories: {'007': 1, é: 2, \"'s\": 3}, unknown: 9}"])
    disguised = ['="007"', "'007", "'é'", '\t"007"', "Ã©"]
    result = shell.score("\n".join(["a", *disguised, "'s", "'008'", '007"', "Ã", "ü"]), "--rejects", "bad.csv")
    assert result.floats() == [3, 9, 9, 9, 9]
    reasons = (shell.folder / "bad.csv").read_text(encoding="utf-8")
    assert (reasons.count(" in quotes"), reasons.count("may be 'é' in the wrong encoding")) == (4, 1)


def test_a_whole_feature_refuses_fractions_and_flips_to_none(shell):
    shell.schema(["{name: n, weight: 1, whole: true}"], decision="{when: score >= 2.5, then: up, else: down}")
    assert shell.score("n\n2.0\n2.5\n").places == [("out-of-range", 3)]
    assert shell.explain("n\n1\n", "--flip").line("n=3") == ["1", "+2", "up"]
