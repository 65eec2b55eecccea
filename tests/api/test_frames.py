"""Frames as people have them."""

import datetime
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from in_process import schema_of

from dotscore_cli import DotscoreError, DriftError, check, explain, score

NUMBER = schema_of(features=[{"name": "x", "weight": 2, "missing": -1}])
CATEGORY = schema_of(features=[{"name": "x", "categories": {"a": 2, "1": 6}, "missing": -1, "unknown": 0}])
PAIR = schema_of(id="id", features=[{"name": "x", "weight": 2}, {"name": "y", "weight": 10}])
WORDS = ["a", None, "1"]


def frame_with(cells):
    if isinstance(cells, pl.Series):
        return cells.to_frame("x")
    return cells.to_frame("x") if isinstance(cells, pd.Series) else pa.table({"x": cells})


def scores(schema, frame, **keywords):
    return score(schema, frame, **keywords)["score"].to_pylist()


def rules(schema, frame):
    return [finding.rule for finding in check(schema, frame)]


@pytest.mark.parametrize(
    "cells",
    [
        *(pd.Series([1, None, 3], dtype=kind) for kind in (
            "float16", "float32", "longdouble", "Int8", "Float32", "int64[pyarrow]", "category", "Sparse[float]", object
        )),
        *(pd.Series(cells, dtype=object) for cells in (
            [True, pd.NA, 3.0], ["1", np.nan, 3], [Decimal(1), pd.NaT, 3.0], [b"1", "N/A", np.float32(3)],
            [Decimal(1), Decimal("NaN"), Decimal(3)], [np.int8(1), None, np.float32(3)],
        )),
        *(pl.Series([1, None, 3]).cast(kind) for kind in (pl.UInt8, pl.Int128, pl.Decimal(9, 2), pl.String)),
        pl.Series([1, float("nan"), 3], dtype=pl.Float32),
        pl.Series([1, None, "3"], dtype=pl.Object),
        pl.Series(["1", None, "3"], dtype=pl.Categorical),
        pa.chunked_array([[9, 9, 1], [], [None, 3, 9]], pa.float64())[2:5],
        pc.run_end_encode(pa.array([1, None, 3])),
    ],
    ids=lambda cells: f"{type(cells).__module__.partition('.')[0]} {getattr(cells, 'dtype', '')}",
)  # fmt: skip
def test_numbers_of_every_type(cells):
    assert scores(NUMBER, frame_with(cells)) == [2, -1, 6]


@pytest.mark.parametrize(
    "cells",
    [
        *(pd.Series(WORDS, dtype=kind) for kind in (object, "string[python]", "string[pyarrow]", "category")),
        pd.Series(["a", np.nan, 1], dtype=object),
        pd.Series(["a", pd.NA, 1.0], dtype="category"),
        pd.Series(WORDS, dtype=pd.CategoricalDtype(["unused", "1", "spare", "a"], ordered=True)),
        pd.concat([pd.Series([word], dtype="string[pyarrow]") for word in WORDS]),
        *(pl.Series(WORDS, dtype=kind) for kind in (pl.String, pl.Categorical, pl.Enum(["1", "a"]))),
        pl.Series(WORDS, dtype=pl.Enum(["1", "a", "b", "c", "d"])),
        pl.concat([pl.Series(["a"]), pl.Series(WORDS[1:])], rechunk=False),
        pa.chunked_array([pa.array([word], pa.string()).dictionary_encode("encode") for word in WORDS]),
        pa.DictionaryArray.from_arrays(pa.array([1, None, 0], pa.uint64()), ["1", "a"]),
        pa.array(["z", *WORDS], pa.large_string())[1:],
        pa.array(["z", *WORDS], pa.string_view())[1:],
    ],
    ids=lambda cells: f"{type(cells).__module__.partition('.')[0]} {getattr(cells, 'dtype', '')}",
)
def test_categories_of_every_type(cells):
    frame = frame_with(cells)
    assert scores(CATEGORY, frame) == [2, -1, 6]
    assert scores(CATEGORY, frame, where={"x": "a"}) == [2]
    assert explain(CATEGORY, frame, long=True, keep="x")["category"].to_pylist()[:2] == ["a", None]
    assert rules(schema_of(features=[{"name": "x", "categories": {"1": 0}}]), frame) == [
        "unknown-category",
        "empty-cell",
    ]


def test_decimals_keep_their_bin_and_cut_intervals_their_names():
    binned = schema_of(features=[{"name": "x", "bins": [{"upto": 0.35, "weight": 1}, {"weight": 2}]}])
    cells = [Decimal("0.35"), Decimal("0.36")]
    assert scores(binned, pl.DataFrame({"x": cells})) == scores(binned, pd.DataFrame({"x": cells})) == [1, 2]
    named = schema_of(features=[{"name": "x", "categories": {"(0, 5]": 1, "(5, 9]": 2}}])
    assert scores(named, pd.DataFrame({"x": pd.cut([7, 5], [0, 5, 9])})) == [2, 1]
    assert scores(NUMBER, pd.DataFrame({"x": ["1,5"]}), decimal=",") == [3]


@pytest.mark.parametrize(
    "cells",
    [
        pd.Series([datetime.timedelta(days=3)]),
        pd.Series([datetime.date(2024, 1, 1)], dtype="category"),
        pd.Series([datetime.date(2024, 1, 1), 3], dtype=object),
        pd.Series([[1.0], [2.0]]),
        pd.Series([1 + 2j]),
        pd.Series([1, np.inf]),
        pd.Series([10**400], dtype=object),
        pl.Series([datetime.timedelta(days=3)]),
        pl.Series([{"a": 1}]),
        pa.array(pd.period_range("2024", periods=1, freq="M")),
    ],
)
def test_what_is_no_number_never_passes_for_one(cells):
    assert rules(NUMBER, frame_with(cells)) == ["bad-number"]


def test_a_pandas_index_is_no_column():
    frame = pd.DataFrame({"id": list("abc"), "x": [1, 2, 3], "y": 1}).iloc[[2, 0]]
    for shaped in (frame, frame.rename_axis("y"), frame.set_index(["x", "id"], drop=False), pa.table(frame)):
        assert score(PAIR, shaped).to_pydict() == {"id": ["c", "a"], "score": [16, 12]}
    assert score(PAIR, frame.set_index("id")).to_pydict() == {"row": [1, 2], "score": [16, 12]}
    with pytest.raises(DriftError, match="there is no column id") as caught:
        score(PAIR, frame.set_index("id"), id="id")
    assert "reset_index()" in caught.value.__notes__[0]
    assert "Drop it, or allow the column with ignore=['index']" in str(check(PAIR, frame.reset_index()))


def test_labels_that_are_numbers_or_repeat():
    schema = schema_of(features=[{"name": "0", "weight": 2}, {"name": "1", "weight": 10}])
    frame = pd.DataFrame(np.array([[1, 2, 7], [3, 4, 8]]), copy=False)
    assert score(schema, frame, id=2).to_pydict() == {"2": [7, 8], "score": [22, 46]}
    assert rules(schema, frame[[1, 0]]) == ["column-order"]
    for make in (lambda names: pd.DataFrame([[1] * 5], columns=names), lambda names: pa.table([[1]] * 5, names=names)):
        assert "column-duplicate" in rules(PAIR, make(["id", "x", "x", "y", "z"]))
        assert scores(PAIR, make(["z", "id", "x", "z", "y"]), ignore="z") == [12]


def test_only_the_columns_that_are_needed_are_converted():
    class Untouchable:
        def __str__(self):
            raise AssertionError("an ignored cell was read")

    columns = {"id": ["a"], "^.*$": [Untouchable()], "x": [1], "y": [1]}
    failing = pl.DataFrame(columns).lazy().with_columns(z=pl.col("id").cast(pl.Int64))
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns), failing):
        assert scores(PAIR, frame, ignore=["^.*$", "z"]) == [12]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pd.Series([2**63 + 1, 5], dtype="uint64"), [2**63 + 1, 5]),
        (pd.Series([10**30, 5], dtype=object), [str(10**30), "5"]),
        (pd.Series(["007", 8], dtype=object), ["007", "8"]),
        (pd.Series(["007", None], dtype="category"), ["007", None]),
        (pd.Series([uuid.UUID(int=1)] * 2), ["00000000-0000-0000-0000-000000000001"] * 2),
        (pd.Series(pd.to_datetime(["2024-01-02"] * 2)), [datetime.datetime(2024, 1, 2)] * 2),
    ],
)
def test_ids_are_copied_as_they_are(ids, expected):
    assert score(PAIR, pd.DataFrame({"id": ids, "x": 1, "y": 1}))["id"].to_pylist() == expected


def test_a_result_does_not_change_with_the_frame():
    frame = pd.DataFrame({"id": [1], "x": pd.array([1], "Int64"), "y": [1.0]})
    table = score(PAIR, frame, keep=["x", "y"])
    frame.iloc[0] = 9
    assert table.to_pylist() == [{"id": 1, "x": 1, "y": 1, "score": 12}]


def test_bytes_and_lists_can_be_ids_or_kept():
    frame = pl.DataFrame({"id": [b"\xff", b"\xfe"], "x": [1, 2], "y": 1, "tags": [["a"], ["b"]]})
    best = score(PAIR, frame, by_name=True, keep="tags", pick="highest", limit=1)
    assert best.to_pylist() == [{"id": b"\xfe", "tags": ["b"], "score": 14}]
    assert rules(PAIR, frame.drop("tags").with_columns(y=None)) == ["empty-cell"]


def test_record_batches_streams_and_a_row_of_totals():
    batch = pa.record_batch({"id": ["a", "b", "Total"], "x": [1, 2, 3], "y": [1, 1, 2]})
    assert scores(PAIR, batch[1:2]) == [14]
    assert scores(PAIR, pa.RecordBatchReader.from_batches(batch.schema, [batch[:1], batch[:0], batch[1:2]])) == [12, 14]
    assert rules(PAIR, batch) == ["totals-row"]


@pytest.mark.parametrize(
    "make",
    [
        lambda columns: pd.DataFrame(columns)[:0],
        lambda columns: pd.DataFrame(columns=list(columns)),
        lambda columns: pl.LazyFrame(columns).filter(False),
        lambda columns: pa.Table.from_batches([], pa.table(columns).schema),
    ],
)
def test_no_rows_give_an_empty_table_but_fail_a_check(make):
    features = [{"name": "x", "weight": 1, "center": 0}, {"name": "y", "categories": {"a": 1}}]
    decision = {"when": "score > 0", "then": "y", "else": "n"}
    schema = schema_of(features=features, link="sigmoid", decision=decision, reasons="below")
    columns = {"x": [1.0], "y": ["a"]}
    for function, keywords in ((score, {"pick": "highest"}), (explain, {"reasons": 1}), (explain, {"long": True})):
        empty = function(schema, make(columns), **keywords)
        assert empty.equals(function(schema, pa.table(columns), **keywords)[:0])
    assert rules(schema, make(columns)) == ["no-rows"]
    with pytest.raises(DriftError, match="column-order"):
        score(schema, make({"y": ["a"], "x": [1.0]}))
    with pytest.raises(DriftError, match="no-rows"):
        explain(schema, pa.table(columns), baseline=make(columns))
    with pytest.raises(DotscoreError, match="against=: there is no row 1"):
        explain(schema, make(columns), against=1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((2, 1)), "order cannot be checked"),
        ("rows.csv", "Read the file first"),
        (pd.Series({"x": 1}), "For one row"),
        (pl.Series([1]), "of type Series"),
        (pd.DataFrame({("x", "mean"): [1]}), "several levels"),
        (pd.DataFrame({"x": pd.Series(["\udc80"], dtype=object)}), "not valid Unicode"),
    ],
)
def test_what_is_no_frame_is_refused(data, message):
    for function in (score, check):
        with pytest.raises(DotscoreError, match=message):
            function(NUMBER, data)
