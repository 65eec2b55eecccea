"""Dicts are frames, and a frame of just the features needs no id."""

import datetime
import itertools
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from in_process import schema_of

from dotscore_cli import DotscoreError, DriftError, check, contribution_table, explain, score

FEATURES = [{"name": "x", "weight": 2, "missing": -1}, {"name": "y", "weight": 10, "missing": -100}]
PAIR = schema_of(id="id", features=FEATURES, ignore=["note"])
NUMBER = schema_of(features=FEATURES[:1])
CATEGORY = schema_of(features=[{"name": "x", "categories": {"a": 2, "1": 6}, "missing": -1, "unknown": 0}])
ROW = {"id": "a", "x": 1, "y": 2}


def scores(schema, frame, **keywords):
    return score(schema, frame, **keywords)["score"].to_pylist()


def found(schema, frame, **keywords):
    return [(finding.rule, finding.message) for finding in check(schema, frame, **keywords)]


def test_a_row_rows_and_columns():
    assert score(PAIR, ROW).to_pylist() == [{"id": "a", "score": 22}]
    assert scores(PAIR, {**ROW, "note": ["a list", "in a cell"]}) == [22]
    assert scores(PAIR, (ROW, {"x": 3, "note": object(), "y": 4.5, "id": "b"})) == [22, 51]
    assert scores(PAIR, {"id": range(2), "x": (1, 3), "y": [2, 4.5]}) == [22, 51]
    assert explain(PAIR, ROW, baseline=[{"x": 0, "y": 0}, {"x": 4, "y": 2}])["contribution_x"].to_pylist() == [-2]
    assert score(PAIR, []).to_pydict() == {"id": [], "score": []}


def test_keys_are_checked_as_a_header_is():
    swapped = {"id": "a", "y": 2, "x": 1}
    for frame in (swapped, [swapped], {name: [cell] for name, cell in swapped.items()}):
        assert check(PAIR, frame) == check(PAIR, pa.Table.from_pylist([swapped]))
        assert found(PAIR, frame) == [("column-order", "x and y have changed places")]
        assert scores(PAIR, frame, by_name=True) == [22]


@pytest.mark.parametrize(
    ("odd", "rule", "by_name"),
    [
        ({"id": "b", "y": 2, "x": 1}, "column-order", [22] * 3),
        ({**ROW, "z": 0}, "column-unexpected", [22] * 3),
        ({"id": "b", "x": 1}, "column-missing", None),
        ({"x": 1, "y": 2}, "column-missing", None),
        (defaultdict(int, id="b", x=1), "column-missing", None),
        ({}, "column-missing", None),
    ],
)
@pytest.mark.parametrize("place", range(3))
def test_one_odd_dict_is_found_wherever_it_stands(odd, rule, by_name, place):
    rows = [ROW, ROW]
    rows.insert(place, odd)
    for header_only in (False, True):
        ((its_rule, message),) = found(PAIR, rows, header_only=header_only)
        assert (its_rule, message[:7]) == (rule, f"row {place + 1}: ")
    with pytest.raises(DriftError, match=rule):
        score(PAIR, rows, rejects=print)
    if by_name:
        assert scores(PAIR, rows, by_name=True) == by_name
    else:
        with pytest.raises(DriftError, match=rule):
            score(PAIR, rows, by_name=True)


def test_every_order_of_keys_scores_alike_by_name_and_an_allowed_order_hides_no_cell():
    rows = [dict(pairs) for pairs in itertools.permutations(ROW.items())]
    assert scores(PAIR, rows, by_name=True) == [22] * 6
    assert [rule for rule, _ in found(PAIR, [*rows, {**ROW, "x": "?!"}], allow="column-order")] == ["bad-number"]


@pytest.mark.parametrize(
    "cells",
    [
        [1, None, 3.0], [True, np.nan, 3], ["1", "NA", 3], [Decimal(1), pd.NA, np.float32(3)], [b"1", pd.NaT, "3"],
        [np.int8(1), np.float32("nan"), np.int8(3)], [Decimal(1), Decimal("NaN"), Decimal(3)],
        np.array([1, np.nan, 3], ">f8"), np.ma.array([1, 2, 3], mask=[0, 1, 0]), np.array(["1", "", "3"]),
        pd.Series([1, None, 3], [9, 8, 7], "Int64"), pd.Categorical([1, None, 3]), pl.Series([1, None, 3]),
        pa.chunked_array([[1], [None, 3]]),
    ],
    ids=lambda cells: type(cells).__name__,
)  # fmt: skip
def test_cells_are_read_as_a_files_are(cells):
    assert scores(NUMBER, {"x": cells}) == [2, -1, 6]
    if isinstance(cells, list):
        assert scores(NUMBER, [{"x": cell} for cell in cells]) == [2, -1, 6]
        assert [scores(NUMBER, {"x": cell})[0] for cell in cells] == [2, -1, 6]


def test_categories_and_ids_keep_their_meaning():
    assert scores(CATEGORY, {"x": ["a", float("nan"), 1, 1.0, None, "b"]}) == [2, -1, 6, 6, -1, 0]
    for ids, expected in (([2**53 + 1, None], [2**53 + 1, None]), ([10**30, "007"], [str(10**30), "007"])):
        assert score(PAIR, {"id": ids, "x": [1, 1], "y": [1, 1]})["id"].to_pylist() == expected
    binned = schema_of(features=[{"name": "x", "bins": [{"upto": 0.1, "weight": 1}, {"weight": 2}]}])
    for cells in ([np.float32(0.1)], np.float32([0.1]), pl.Series([0.1], dtype=pl.Float32), [Decimal("0.1")]):
        assert scores(binned, {"x": cells}) == [1]


@pytest.mark.parametrize(
    "x",
    [
        [1, 2], {0: 1}, datetime.date(2024, 1, 1), np.timedelta64(3, "ns"), 10**400, float("inf"), 1 + 2j, object(),
    ],
    ids=lambda cell: type(cell).__name__,
)  # fmt: skip
def test_what_is_no_number_never_passes_for_one(x):
    for frame in ({**ROW, "x": x}, [ROW, {**ROW, "x": x}], {"id": ["a"], "x": np.array([x]), "y": [1]}):
        assert [rule for rule, _ in found(PAIR, frame)] == ["bad-number"]


def test_several_values_never_pass_for_one():
    for frame in ({"x": pd.DataFrame({7: [1]})}, {"x": np.ones((2, 1))}, {"x": [["a"], "a"]}, {"x": iter("a")}):
        assert {rule for rule, _ in found(NUMBER, frame)} == {"bad-number"}
        assert {rule for rule, _ in found(CATEGORY, frame)} == {"unknown-category"}


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ({"x": [1, 2], "y": [1]}, "'x' has 2 values, and 'y' has 1"),
        ({"x": pd.Series([1, 2]), "y": pd.Series([1, 2], index=[1, 0])}, "different indexes"),
        ([{"x": 1, "y": 2}, {"X": 1, "y": 2}], "both 'x' and 'X'"),
        (pd.DataFrame({"x": [1], "y": [2]}).to_dict(), "every value in this dict is a dict"),
        ([(1, 2)], "of type tuple, so it has no names to check"),
        ({"x": "\udc80", "y": 1}, "'x' holds text that is not valid Unicode"),
    ],
)
def test_what_has_two_readings_or_none_is_refused(frame, message):
    with pytest.raises(DotscoreError, match=message):
        score(PAIR, frame, by_name=True)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_just_the_features_get_row_numbers(make):
    bare = make({"x": [1, 3], "y": [2, 4]})
    for schema in (PAIR, schema_of(id="id", features=FEATURES, columns=["x", "id", "y"])):
        assert score(schema, bare).to_pydict() == {"row": [1, 2], "score": [22, 46]}
        assert check(schema, bare, strict=True).passed
    assert str(contribution_table(PAIR, bare, row=2)).startswith("row 2\n")
    assert found(PAIR, make({"y": [2], "x": [1]})) == [("column-order", "x and y have changed places")]
    assert found(PAIR, make({"x": [1]})) == [("column-missing", "there is no column y")]
    assert found(PAIR, bare, id="id") == [("column-missing", "there is no column id")]
    assert ("column-missing", "there is no column id") in found(PAIR, make({"key": [7], "x": [1], "y": [2]}))


def test_no_feature_is_taken_for_the_id():
    alike = schema_of(id="X", features=FEATURES)
    assert score(alike, {"x": 1, "y": 2}).to_pylist() == [{"row": 1, "score": 22}]
    with pytest.raises(DriftError, match="did you mean 'userid'"):
        score(schema_of(id="user_id", features=FEATURES), {"userid": 1, "x": 1, "y": 2}, by_name=True)
