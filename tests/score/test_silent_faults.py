"""Inputs that could give a wrong number with exit 0: odd cells, narrow floats, rows of totals and misread reasons."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import records, saved, schema_of

from dotscore_cli import score
from dotscore_cli.core.model import Model
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.source import ReadOptions, Source
from dotscore_cli.scan.loop import open_scan
from dotscore_cli.schema.contract import ColumnSpec, Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError


def scores(schema, text, **options):
    with saved(text, **options) as source:
        return [record["score"] for record in records(schema, source)]


def rules(schema, text, **options):
    try:
        scores(schema, text, **options)
    except DriftError as error:
        return [finding.rule for finding in error.findings]
    return []


@pytest.mark.parametrize("link", ["sigmoid", "exp", "probit"])
def test_reasons_under_a_link_need_a_direction(shell, link):
    features, data = (
        ["{name: debt, weight: 1, center: 0}", "{name: savings, weight: -1, center: 0}"],
        "debt,savings\n2,1\n",
    )
    shell.schema(features, link=link)
    refused = shell.score(data, "--reasons", 1)
    assert (refused.code, "reasons: above" in refused.err, "reasons: below" in refused.err) == (2, True, True)
    for direction, first in (("above", "debt"), ("below", "savings")):
        shell.schema(features, link=link, reasons=direction)
        assert shell.score(data, "--reasons", 1).column("reason_1") == [first]


@pytest.mark.parametrize("keys", [("true", "false"), ("yes", "no"), ("1", "0"), ("t", "f")])
def test_a_database_dump_keeps_its_booleans_and_nulls(keys):
    flag = {"name": "a", "categories": dict(zip(keys, (1, 2), strict=True)), "unknown": 7, "missing": 3}
    schema = schema_of(features=[flag, {"name": "b", "weight": 10, "fill": "5"}])
    assert scores(schema, "a,b\nt,t\nf,f\n\\N,\\N\nTRUE,1\n") == [11, 2, 53, 11]


@pytest.mark.parametrize(("keys", "cells"), [("10", ["yes", "T", "n"]), ("YN", ["1", "0.0", "false", "yes"])])
def test_a_flag_in_other_words_never_takes_unknown(keys, cells):
    schema = schema_of(features=[{"name": "a", "categories": dict(zip(keys, (1, 2), strict=True)), "unknown": 7}])
    assert [rules(schema, f"a\n{cell}\n") for cell in cells] == [["unknown-category"]] * len(cells)
    assert scores(schema, f"a\n{keys[0]}\n2\nmaybe\n") == [1, 7, 7]


def test_the_f_of_a_sex_is_no_boolean():
    schema = schema_of(features=[{"name": "sex", "categories": {"f": 1, "m": 2}}])
    assert rules(schema, "sex\n0\n") == ["unknown-category"]
    assert rules(schema_of(features=[{"name": "n", "weight": 1}]), "n\nF\n") == ["bad-number"]


@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#DIV/0!", "#NAME?", "#WERT!", "#¡VALOR!", "#####", "Err:502"])
def test_a_spreadsheet_error_never_takes_unknown(error):
    features = [{"name": "a", "categories": {"x": 1}, "unknown": 7, "missing": 3}]
    assert rules(schema_of(features=features), f"a\nx\n{error}\n") == ["unknown-category"]
    assert scores(schema_of(features=features, empty=[error]), f"a\n#1\n{error}\n") == [7, 3]


HOME = "{name: home, categories: {own: 1, rent: 2, other: 3}, unknown: 0}"
JOB = "{name: job, categories: {clerk: 10, nurse: 20, other: 30}, unknown: 0}"
PAIRS = [("own", "clerk"), ("rent", "other"), ("other", "nurse")]


def table(rows):
    return "home,job\n" + "".join(f"{home},{job}\n" for home, job in rows)


def test_categories_in_each_others_columns_fail_with_no_profile(shell):
    shell.schema([HOME, JOB])
    swapped = [pair[::-1] for pair in PAIRS]
    for rows in (swapped * 10, PAIRS * 200 + swapped * 30):
        assert [(it["rule"], it["columns"]) for it in shell.check(table(rows)).findings] == [
            ("values-swapped", ["home", "job"])
        ]
        result = shell.score(table(rows))
        assert (result.code, result.out, result.places) == (1, "", [("values-swapped", None)])
    assert shell.score(table(swapped * 9)).code == 0


def test_a_ring_of_three_is_found_and_columns_that_share_values_pass():
    keys = {"a": "pq", "b": "rs", "c": "uv"}
    schema = schema_of(features=[{"name": n, "categories": dict.fromkeys(k, 1), "unknown": 0} for n, k in keys.items()])
    assert rules(schema, "a,b,c\n" + "r,u,p\ns,v,q\n" * 15) == ["values-swapped"]
    assert rules(schema, "a,b,c\n" + "".join(f"{a},{b},u\n" for a in "pqrs" for b in "pqrs") * 9) == []


def test_check_counts_unknown_cells_and_fails_a_column_of_them(shell):
    shell.schema([HOME, JOB])
    some = shell.run("check", "schema.yaml", shell.write("data.csv", table([*PAIRS, ("boat", "clerk")] * 10)))
    assert (some.code, "10 cells took an unknown weight (10 in home)" in some.out) == (0, True)
    assert '"home": 10' in shell.check(table([*PAIRS, ("boat", "clerk")] * 10)).out
    assert [it["rule"] for it in shell.check(table([("O", "clerk"), ("R", "nurse")] * 15)).findings] == ["all-unknown"]
    assert shell.check(table([("O", "clerk")] * 29)).code == 0


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_narrow_floats_are_compared_in_their_own_precision(shell, kind):
    bins = [{"upto": 0.3, "weight": 1}, {"below": 0.7, "weight": 2}, {"weight": 3}]
    features = [
        {"name": "a", "bins": bins, "min": 0.3, "max": 0.7, "special": {"0.1": 4}, "missing": 5},
        {"name": "k", "categories": {"0.1": 10, repr(float(kind(0.2))): 20}, "unknown": 0},
    ]
    schema = schema_of(features=features, empty=["0.9"], terms=[{"value": "a > 0.3", "weight": 100, "missing": 0}])
    columns = {"a": np.array([0.3, 0.7, 0.1, 0.9], kind), "k": np.array([0.1, 0.2, 0.1, 0.4], kind)}
    pq.write_table(pa.table(columns), shell.folder / "rows.parquet")
    from_file = records(schema, Dataset.at([str(shell.folder / "rows.parquet")], ReadOptions()))
    assert [record["score"] for record in from_file] == [11, 123, 14, 5]
    assert score(schema, pd.DataFrame(columns))["score"].to_pylist() == [11, 123, 14, 5]
    plain = schema_of(features=[{"name": "a", "weight": 1}], ignore=["k"])
    assert score(plain, pa.table(columns), where={"a": 0.7})["row"].to_pylist() == [2]


def test_the_summary_shares_out_the_spread_and_not_an_offset(shell):
    shell.schema(["{name: flat, categories: {x: 59, y: 61}}", "{name: sharp, categories: {x: 1, y: 19}}"])
    found = shell.explain("flat,sharp\nx,x\ny,y\n", "--summary", "--top", 2, "--format", "csv")
    assert (found.column("feature"), found.floats("share")) == (["sharp", "flat"], pytest.approx([0.9, 0.1]))


THREE = schema_of(id="id", features=[{"name": name, "weight": 1, "missing": 0} for name in "abc"])
ROWS = "id,a,b,c\nr1,1,10.5,0\nr2,2,20.25,1\nr3,4,31,1\n"


@pytest.mark.parametrize("piece_size", [None, 1])
@pytest.mark.parametrize(
    "last",
    [
        "Sum,7,61.75,2",
        "合计,7,61.75,",
        ",7,61.75,9",
        "Avg,2.333333333,20.58333333,1",
        "r4,7,20.58333333,0",
        "x,2.3333,20.583,1",
    ],
)
def test_a_row_of_totals_is_found_whatever_its_label(last, piece_size):
    assert rules(THREE, f"{ROWS}{last}\n", piece_size=piece_size) == ["totals-row"]
    assert rules(THREE, f"{ROWS}S,7,61.75,2\nM,2.333333333,20.58333333,1\n", piece_size=piece_size) == ["totals-row"]


def test_rows_that_only_resemble_totals_are_scored():
    assert rules(THREE, f"{ROWS}r4,7,5,2\n") == []  # c holds only two values
    assert rules(THREE, "id,a,b,c\nr1,1,10,0\nr2,2,20,1\nr3,3,30,1\n") == []  # the sum of two rows
    tiny = schema_of(features=[{"name": name, "weight": 1e-300} for name in "ab"])
    huge = pa.table({"a": [1e308, 1.2e308, 1.1e308, 3, 1e308], "b": [1.5e308, 1e308, 1e307, 4, 1.3e308]})
    assert len(score(tiny, huge)) == 5  # whose sums overflow
    generator = np.random.default_rng(5)
    for rows, width in ((500, 4), (12, 300)) * 40:
        names = [f"x{index}" for index in range(width)]
        frame = pa.table(list(generator.integers(0, 6, (width, rows))), names=names)
        assert len(score(schema_of(features=[{"name": name, "weight": 1} for name in names]), frame)) == rows


def test_a_flip_inside_a_narrow_bump_is_found(shell):
    """The hidden units make a tent from 7 to 7.002, which peaks at 1."""
    layers = "[{activation: relu, weights: [[1000], [-2000], [1000]]}]"
    keys = {"bias": "[-7, -7.001, -7.002]", "decision": "{when: score > 0.5, then: y, else: n}"}
    shell.schema(["{name: x, weight: [1, 1, 1]}"], layers=layers, **keys)
    (to,) = re.findall(r"(?m)^x=(\S+)", shell.explain("x\n0\n", "--flip").out)
    assert 7.0005 < float(to) < 7.0007
    shell.schema(
        ["{name: x, weight: [1, 1, 1]}"], layers="[{activation: tanh, weights: [[0.1], [0.1], [0.1]]}]", **keys
    )
    assert "none found" in shell.explain("x\n0\n", "--flip").out


def test_more_than_half_rejected_fails_by_default(shell):
    shell.schema({"a": 1})
    assert shell.score("a\n1\nx\n", "--rejects", "bad.csv").code == 0
    assert shell.score("a\n1\nx\ny\n", "--rejects", "bad.csv").places == [("too-many-rejects", None)]
    assert shell.score("a\n1\nx\ny\n", "--rejects", "bad.csv", "--max-rejects", 100).code == 0


def test_a_pinned_and_ignored_column_out_of_place_is_a_change_of_order(shell):
    shell.schema({"a": 1, "b": 10}, columns="[y, a, b]", ignore="[y]")
    assert shell.score("a,y,b\n1,2,3\n").places == [("column-order", 1)]
    assert [it["rule"] for it in shell.check("a,y,b\n1,word,3\n").findings] == ["column-order"]


NAMES = st.sampled_from(["a", "b", "k", "id", "y", "A", "z", ""])


@given(
    header=st.one_of(st.lists(NAMES, min_size=1, max_size=6), st.permutations(["a", "b", "k", "id", "y"])),
    pinned=st.none() | st.permutations(["id", "y", None]),
    ignore=st.lists(st.sampled_from(["y", "z", "*", "a"]), max_size=2),
    options=st.fixed_dictionaries({"by_name": st.booleans()}),
    named=st.booleans(),
    keep=st.lists(NAMES, max_size=1),
    ending=st.sampled_from(["csv", "parquet"]),
)
def test_no_header_gives_an_internal_fault(header, pinned, ignore, options, named, keep, ending):
    features = [{"name": "a", "weight": 1}, {"name": "k", "categories": {"1": 5}}, {"name": "b", "weight": 10}]
    columns = pinned and [name for each in pinned for name in ([each] if each else "akb")]
    schema = schema_of(features=features, columns=columns, ignore=ignore, id="id" if named else None)
    content = f"{','.join(header)}\n{','.join('1' * len(header))}\n"
    if ending == "parquet":
        pq.write_table(pa.table([[1]] * len(header), names=header), sink := pa.BufferOutputStream())
        content = sink.getvalue().to_pybytes()
    try:
        with saved(content, f"data.{ending}", **options) as source:
            assert [record["score"] for record in records(schema, source, keep=tuple(keep))] == [16]
    except (DriftError, DotscoreError):
        pass


def test_a_scan_reads_several_files_and_needs_no_model(shell):
    sources = [
        Source(str(shell.write(name, text)), ReadOptions())
        for name, text in (
            ("1.csv", "id,a,b\np,1,2\n"),
            ("2.jsonl", '{"b": "x", "a": 3, "id": "q"}\n'),
            ("3.csv", "b,a,id\n1,2,r\n"),
        )
    ]
    with open_scan(Contract((ColumnSpec("a"), ColumnSpec("b")), "id"), Dataset(tuple(sources[:2]))) as scan:
        found = [
            (it.origin.files[0][-5:], it.rows.numbers[0], it.rows.values[0][0], it.rows.texts[0][0].as_py(), it.bad[0])
            for it in scan.assess()
        ]
    assert found == [("1.csv", 1, 1, "p", False), ("jsonl", 2, 3, "q", True)]
    model = Model(schema_of(id="id", features=[{"name": n, "weight": 1} for n in "ab"]))
    with pytest.raises(DriftError) as drift, open_scan(model, Dataset(tuple(sources))):
        pass
    assert [(finding.rule, finding.file[-5:]) for finding in drift.value.findings] == [("column-order", "3.csv")]


def test_a_column_of_unknown_cells_fails_every_command(shell):
    shell.schema([HOME, JOB])
    coded = table([("O", "clerk"), ("R", "nurse")] * 15)
    for result in (shell.score(coded, "-o", "out.csv"), shell.explain(coded), shell.explain(coded, "--summary")):
        assert (result.code, result.places) == (1, [("all-unknown", None)])
    assert "out.csv" not in shell.files()
    for command in (("audit", "schema.yaml", "--group", "job"), ("diff", "schema.yaml", "schema.yaml", "--data")):
        assert [it["rule"] for it in shell.run(*command, "data.csv", "--format", "json").findings] == ["all-unknown"]
    shell.schema(
        [
            "{name: home, categories: {own: 1, rent: 2, O: 7}, unknown: 7}",
            "{name: job, categories: {clerk: 0, nurse: 0}}",
        ]
    )
    assert shell.score(coded).floats() == [7] * 30


def test_a_batch_of_one_new_category_is_scored_but_fails_the_gate(shell):
    shell.schema([HOME, JOB])
    boats = table([("boat", "clerk")] * 30)
    assert shell.score(boats).floats() == [10] * 30
    assert [it["rule"] for it in shell.check(boats).findings] == ["all-unknown"]


def test_a_run_that_stops_early_reads_on_until_a_cell_fits(shell):
    shell.schema([HOME, JOB])
    boats = [("boat", "clerk"), ("barge", "nurse")] * 200_000
    assert shell.explain(table(boats), "--row", 1).places == [("all-unknown", None)]
    assert shell.explain(table([*boats, *PAIRS]), "--row", 1).code == 0
