"""Parquet and JSON Lines."""

import gzip
import io
import json
from datetime import date, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from driver import read_csv


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


def lines(*objects):
    return "".join(f"{item if isinstance(item, str) else json.dumps(item)}\n" for item in objects)


@pytest.fixture(autouse=True)
def _schema(shell):
    shell.schema(["{name: a, weight: 1}", "{name: b, weight: 10, fill: 7}"], id="id", ignore="[note*]")


@pytest.mark.parametrize(
    ("b", "expected"),
    [
        (pa.array([1, None], pa.int8()), [10, 70]),
        (pa.array([0.1, np.nan], pa.float32()), [10 * float(np.float32(0.1)), 70]),
        (pa.array([2**53 + 1, 0], pa.uint64()), [10 * float(2**53), 0]),
        (pa.array([True, False]), [10, 0]),
        (pa.array([" 2 ", "NA"], pa.large_string()), [20, 70]),
        (pa.array(["2", None]).dictionary_encode(), [20, 70]),
        (pa.nulls(2), [70, 70]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_parquet_types(shell, b, expected):
    assert shell.score(parquet(id=[1, 2], a=[0.0, 0.0], b=b), name="d.parquet").floats() == expected


def test_a_parquet_decimal_stays_on_its_side_of_a_bin_edge(shell):
    shell.schema(["{name: a, bins: [{below: 0.35, weight: 1}, {upto: 0.35, weight: 2}, {weight: 3}]}"])
    assert shell.score(parquet(a=[Decimal("0.35"), Decimal("0.34")]), name="d.parquet").floats() == [2, 1]


def test_parquet_categories_of_any_type(shell):
    shell.schema([f"{{name: {name}, categories: {{1: 1, 0: 2}}, missing: 100}}" for name in "abc"])
    data = parquet(a=[1, None], b=[1.0, np.nan], c=[False, True])
    assert shell.score(data, name="d.parquet").floats() == [4, 201]


def test_parquet_has_an_order_and_no_unnamed_index(shell):
    data = parquet(id=[2**60 + 1], a=[1], b=[2], note=[date(2024, 1, 2)], __index_level_0__=[5])
    result = shell.run("score", "schema.yaml", "-", "--input-format", "parquet", "--keep", "note", stdin=data)
    assert result.records == [{"id": str(2**60 + 1), "note": "2024-01-02", "score": "21.0"}]
    swapped = shell.score(parquet(id=[1], b=[1], a=[2]), name="d.parquet")
    assert swapped.places == [("column-order", None)]
    assert "scores 21.00 instead of 12.00" in swapped.err


def test_bad_parquet(shell):
    good = parquet(id=["r", "s"], a=[1, np.inf], b=[1, 1])
    result = shell.score(good, name="d.parquet")
    assert (result.places, "row 2: a is 'inf'" in result.err) == ([("bad-number", None)], True)
    assert shell.score(good, "--rejects", "bad.csv", name="d.parquet").floats() == [11]
    assert [row["row"] for row in read_csv((shell.folder / "bad.csv").read_text())] == ["2"]
    for a in ([[1]], [date(2024, 1, 2)], [timedelta(days=1)]):
        assert shell.score(parquet(id=[1], a=a, b=[1]), name="d.parquet").places == [("bad-number", None)]
    assert shell.score(good[:-20], name="d.parquet").places == [("truncated-input", None)]
    assert shell.score("id,a,b\n", name="d.parquet").code == 2


FILLER = [{"id": 1, "a": 1, "b": 0}] * 3000


def test_json_keys_match_by_name_and_an_absent_one_is_empty(shell):
    data = "\ufeff" + lines({"B": 1, "id": "r", "a": 2}, "", {"a": 1, "id": "s"}, {"a": 1, "B": None, "id": "t"})
    assert shell.score(gzip.compress(data.encode()), name="d.jsonl.gz").floats() == [12, 71, 71]
    result = shell.check(data, name="d.ndjson")
    assert (result.code, [finding["rule"] for finding in result.findings]) == (0, ["order-unchecked"])


@pytest.mark.parametrize("flags", [(), ("--header-only",), ("--by-name",)])
def test_a_source_cannot_vouch_for_the_order_of_a_list(shell, flags):
    flags = "--at", "x", "--source", shell.write("names.txt", "a\nb\n"), *flags
    for features, expected in (([1, 2], ["order-unchecked"]), ({"a": 1, "b": 2}, [])):
        result = shell.check(lines({"id": "r", "x": features}), *flags, name="d.jsonl")
        assert [finding["rule"] for finding in result.findings] == expected


def test_json_ids_and_dates_are_copied_as_typed(shell):
    ids = ["9007199254740993", "12345678901234567890123", "1.50", "1e5"]
    data = lines(*(f'{{"id": {id_}, "a": 1, "b": 1, "note": "2024-01-01T00:00:00+02:00"}}' for id_ in ids))
    result = shell.score(data, "--keep", "note", name="d.jsonl")
    assert (result.column("id"), set(result.column("note"))) == (ids, {"2024-01-01T00:00:00+02:00"})


def test_json_ignored_keys_may_hold_anything(shell):
    data = lines(*({"id": 1, "a": 1, "b": 1, "note": note} for note in ({"id": "x", "k": [1.5]}, "text", 3)))
    assert shell.score(data, name="d.jsonl").floats() == [11] * 3
    kept = shell.score(data.splitlines()[0], "--keep", "note", name="d.jsonl")
    assert kept.column("note") == ['{"id":"x","k":[1.5]}']


def test_a_json_feature_that_appears_late_is_found(shell):
    data = lines(*[{"id": 1, "a": 1}] * 200_000, {"id": 1, "a": 1, "b": 2})
    piped = shell.run("score", "schema.yaml", "-", "--input-format", "jsonl", stdin=data.encode())
    assert piped.floats() == [71] * 200_000 + [21]


def test_a_json_feature_that_no_object_holds_is_never_filled(shell):
    result = shell.score(lines(*[{"id": 1, "a": 1}] * 3000), name="d.jsonl")
    assert (result.out, result.places) == ("", [("column-missing", 1)])


@pytest.mark.parametrize(
    ("line", "rule", "stops"),
    [
        ({"id": 1, "a": "2", "b": 0}, "bad-number", False),
        ({"id": 1, "a": [2], "b": 0}, "bad-number", False),
        ('{"id": 1, "a": 1e999}', "bad-number", False),
        ('{"id": 1, "a": Infinity}', "bad-number", False),
        ({"id": "x", "a": 2, "b": 0}, "type-changed", False),
        ({"id": 1, "b": 0}, "empty-cell", False),
        ('{"id": 1, "a": 1, "a": 2}', "bad-json", False),
        ('{"id": 1, "a": 1} {"id": 1, "a": 1}', "bad-json", False),
        ("null", "bad-json", False),
        ('{"id": 1, "a": ' + "[" * 100_000 + "]" * 100_000 + "}", "bad-json", False),
        ({"id": 1, "a": 1, "c": 0}, "column-unexpected", True),
        ({"id": 1, "a": 1, "B": 0}, "column-duplicate", True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_json_line(shell, line, rule, stops):
    data = lines(*FILLER, line, FILLER[0])
    assert shell.score(data, name="d.jsonl").places == [(rule, 3001)]
    result = shell.score(data, "--rejects", "bad.csv", name="d.jsonl")
    assert (result.code, len(result.out.splitlines())) == ((1, 3001) if stops else (0, 3002))


def test_json_that_is_cut_short_or_is_an_array(shell):
    cut = shell.score(lines(*FILLER)[:-5], "--rejects", "bad.csv", name="d.jsonl")
    assert cut.places == [("truncated-input", 3000)]
    assert shell.score(json.dumps(FILLER[:2], indent=1), name="d.jsonl").places == [("bad-json", 1)]
    assert "--input-format jsonl" in shell.score(lines(*FILLER), name="d.csv").err


def test_parquet_uuids_are_ids(shell):
    ids = [UUID(int=number * 7**40) for number in (1, 2)]
    data = parquet(id=pa.array([ids[0].bytes, None, ids[1].bytes], pa.uuid()), a=[1] * 3, b=[1] * 3)
    assert shell.score(data, name="d.parquet").column("id") == [str(ids[0]), "", str(ids[1])]


def test_a_word_does_not_set_a_json_numbers_type_and_a_list_is_no_category(shell):
    data = lines(*({"id": 1, "a": 1, "b": b} for b in ("oops", "NA", 2, "NA")))
    assert shell.score(data, "--rejects", "bad.csv", name="d.jsonl").floats() == [71, 21, 71]
    shell.schema(["{name: c, categories: {1: 1}, unknown: 0}"])
    assert shell.score(lines({"c": [1]}), name="d.jsonl").places == [("type-changed", 1)]


@pytest.mark.parametrize("bad", [b"\xed\xa0\x80", b"\xc0\xaf", b"\xf4\x90\x80\x80", b"\xe9", b"\xe2\x82"])
def test_each_kind_of_invalid_utf_8_is_refused_with_its_line(shell, bad):
    shell.schema({"a": 1}, id="id")
    result = shell.score(b"a,id\n" + "1,é\n".encode() * 30 + b"2," + bad)
    assert (result.code, "data.csv:32: this is not UTF-8" in result.err) == (2, True)


def test_parquet_output_keeps_its_row_groups_in_order(shell):
    rows = np.arange(300_000)
    shell.score(parquet(id=rows, a=rows, b=0 * rows), "-o", "out.parquet", name="d.parquet")
    written = pq.ParquetFile(shell.folder / "out.parquet")
    assert written.num_row_groups > 1
    assert written.read().equals(pa.table({"id": rows, "score": rows.astype(float)}))
