"""Several files, folders and globs, read as one table."""

import gzip
import io
import json
import os
import subprocess
import tempfile
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from driver import DOTSCORE, ENVIRONMENT, posix_only, read_csv
from hypothesis import given, settings
from hypothesis import strategies as st
from in_process import records, saved, schema_of
from pyarrow import feather

from dotscore_cli.cli import progress
from dotscore_cli.load import parquet_batches
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.source import ReadOptions
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError

AB = {"a": 1, "b": 10}
SCHEMA = schema_of(id="id", features=[{"name": name, "weight": weight} for name, weight in AB.items()])
REGION = "{name: region, categories: {north: 100, 'far south': 200}, missing: 300}"


def tree(shell, files):
    for name, content in files.items():
        path = shell.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), path)
        else:
            shell.write(name, content)


def dataset(shell, *names, **options):
    return Dataset.at([str(shell.folder / name) for name in names], ReadOptions(**options))


def failure(schema, data, **request):
    with pytest.raises(DriftError) as drift:
        records(schema, data, **request)
    return drift.value.findings


def places(findings):
    return [(finding.rule, os.path.basename(finding.file), finding.line) for finding in findings]  # noqa: PTH119


def test_the_same_rows_give_the_same_bits_in_every_form(shell):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"{row:04}" for row in range(300)], "a": random.normal(size=300).round(12)})
    frame = frame.assign(region=np.repeat(["far south", "north"], 150), b=random.integers(0, 10**12, 300) / 8)
    shell.schema(["{name: a, weight: 0.1}", REGION, "{name: b, weight: -3.0e-11}"], id="id", link="sigmoid")
    frame.to_csv(shell.folder / "rows.csv", index=False)
    frame.to_parquet(shell.folder / "parts", partition_cols=["region"])
    frame.to_excel(shell.folder / "rows.xlsx", index=False)
    feather.write_feather(frame, shell.folder / "rows.feather", chunksize=70)
    for index, (region, rows) in enumerate(frame.groupby(["region", np.arange(300) // 7])):
        tree(shell, {f"days/region={region[0]}/{index}.csv": rows.drop(columns="region").to_csv(index=False)})
    log = [{"id": row.pop("id"), "request": {"user": 1, "features": row}} for row in frame.to_dict("records")]
    shell.write("log.json.gz", gzip.compress("\n".join(map(json.dumps, log)).encode()))
    pq.write_table(pa.Table.from_pylist(log), shell.folder / "log.parquet")

    plain = shell.run("score", "schema.yaml", "rows.csv")
    by_hand = 0.1 * frame.a + np.repeat([200, 100], 150) - 3e-11 * frame.b
    assert plain.floats() == pytest.approx(by_hand.tolist(), abs=1e-12)
    for form in ("parts", "days", "days/**/*.csv", "rows.xlsx", "rows.feather", "log.json.gz", "log.parquet"):
        result = shell.run("score", "schema.yaml", form, *["--at", "request.features"] * form.startswith("log"))
        assert (form, result.err, result.out) == (form, "", plain.out)


def test_a_folder_is_read_in_natural_order_without_what_a_job_leaves_in_it(shell):
    names = "out/day10.csv", "out/day2.csv", "out/day3/x.csv", "out/_temporary/0.csv", "out/.day2.csv.crc"
    tree(shell, {name: f"a,b\n{index},0\n" for index, name in enumerate(names)})
    tree(shell, {"out/_SUCCESS": "", "out/part-00007.json": "", "out/part-8.csv.gz": gzip.compress(b"")})
    tree(shell, {"out/day1.csv": "a,b\n"})
    schema = schema_of(features=[{"name": name, "weight": 1} for name in AB])
    for names in (["out"], ["out/*"], ["out/**"], ["out", "out/day2.csv"]):
        assert [(row["row"], row["score"]) for row in records(schema, dataset(shell, *names))] == [
            (1, 1),
            (2, 2),
            (3, 0),
        ]
    tree(shell, {"out/day4.csv": ""})
    assert places(failure(schema, dataset(shell, "out"))) == [("header-missing", "day4.csv", 1)]


@pytest.mark.parametrize(
    ("sign", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/x", "Hudi")]
)
def test_a_table_with_dead_rows_is_refused_by_name(shell, sign, name):
    tree(shell, {f"lake/t/{sign}": "{}", "lake/t/dt=1/part-0.csv": "id,a,b\np,1,2\n"})
    for given_ in ("lake", "lake/t", "lake/t/dt=1", "lake/t/*/*.csv"):
        with pytest.raises(DotscoreError, match=name):
            dataset(shell, given_)


def test_the_path_gives_columns_only_where_they_are_named(shell):
    shell.schema(["{name: a, weight: 1}", REGION, "{name: year, weight: 1000}", "{name: b, weight: 10}"])
    for region in ("far%20south", "__HIVE_DEFAULT_PARTITION__"):
        tree(shell, {f"t/dt=x/year=2/region={region}/0.csv": "a;b\n1,5;2\n"})
    assert shell.run("score", "schema.yaml", "t", "--keep", "*").records == [
        {"row": "1", "a": "1,5", "b": "2", "score": "2321.5"},
        {"row": "2", "a": "1,5", "b": "2", "score": "2221.5"},
    ]
    named = shell.run("score", "schema.yaml", "t", "--id", "_file", "--keep", "dt", "--where", "region=far south")
    assert named.records == [{"_file": "t/dt=x/year=2/region=far%20south/0.csv", "dt": "x", "score": "2221.5"}]
    tree(shell, {"bare/year=1/region=north/0.csv": "1,2\n"})
    assert shell.run("score", "schema.yaml", "bare", "--no-header").floats() == [1121]


def test_one_drifted_file_among_a_hundred_is_one_finding_before_any_output(shell):
    shell.schema(AB, id="id")
    tree(shell, {f"d/{day}.csv": "id,a,b\np,1,2\nq,3,5\n" for day in range(100)} | {"d/57.csv": "id,b,a\nr,2,1\n"})
    scored = shell.run("score", "schema.yaml", "d")
    assert (scored.code, scored.out, scored.places) == (1, "", [("column-order", 1)])
    assert scored.err.startswith("d/57.csv:1:")
    assert "row 1 scores 12.00 instead of 21.00" in scored.err
    for flags in ([], ["--header-only"]):
        checked = shell.run("check", "schema.yaml", "d", "--format", "json", *flags)
        assert [(finding["rule"], finding["file"]) for finding in checked.findings] == [("column-order", "d/57.csv")]


def test_files_may_differ_in_format_and_in_where_ignored_columns_stand(shell):
    shell.schema(AB, id="id", ignore="[n, note]")
    tree(
        shell, {"d/1.parquet": {"id": [7], "a": [1.0], "n": [4], "b": [2]}, "d/2.csv": "n,a,b,id,note\n05,2,2,008,x\n"}
    )
    tree(shell, {"d/3.jsonl": '{"b": 2, "a": 3, "id": 9}\n', "d/4.jsonl": '{"b": 2, "a": 4, "id": "x", "n": 1.50}\n'})
    assert shell.run("score", "schema.yaml", "d", "--keep", "n", "-o", "out.parquet").code == 0
    assert pq.read_table(shell.folder / "out.parquet").to_pydict() == {
        "id": ["7", "008", "9", "x"],
        "n": ["4", "05", None, "1.50"],
        "score": [21, 22, 23, 24],
    }
    lacking = shell.run("score", "schema.yaml", "d/2.csv", "-", "--keep", "note", stdin=b"id,a,b\np,1,2\n")
    assert (lacking.code, lacking.out, "<stdin> has no column 'note'" in lacking.err) == (2, "", True)


def test_a_part_may_leave_out_a_key_that_is_null_in_all_its_rows_but_a_day_may_not(shell):
    schema = schema_of(features=[{"name": "a", "weight": 1}, {"name": "b", "weight": 1, "missing": 50}])
    for stem in ("part-", "day"):
        tree(shell, {f"{stem}/{stem}0.json": '{"a": 1}\n', f"{stem}/{stem}1.json": '{"a": 1, "b": 2}\n'})
    assert [row["score"] for row in records(schema, dataset(shell, "part-"))] == [51, 3]
    assert places(failure(schema, dataset(shell, "day"))) == [("column-missing", "day0.json", 1)]


def test_a_bad_row_is_placed_in_its_own_file(shell):
    shell.schema(AB, id="id")
    tree(shell, {f"d/{day}.csv": "id,a,b\np,1,2\nq,3,5\n" for day in range(4)} | {"d/2.csv": "id,a,b\n\nr,x,1\n"})
    tree(shell, {"d/5.parquet": {"id": ["s", "t"], "a": [1, None], "b": [1, 1]}})
    assert shell.run("score", "schema.yaml", "d", "--rejects", "bad.csv").floats() == [21, 53] * 3 + [11]
    rejected = [list(row.values())[:5] for row in read_csv((shell.folder / "bad.csv").read_text())]
    assert rejected == [["d/2.csv", "1", "3", "5", "bad-number"], ["d/5.parquet", "2", "", "9", "empty-cell"]]
    (finding,) = failure(SCHEMA, dataset(shell, "d"), spans=((9, 9),))
    assert (finding.file[-9:], finding.message) == ("5.parquet", "row 2: a is empty")


LINES = ["p,1,2", "q,3,5.5", "r,2,9", "s,6,16.5", "Total,1,1", "", ",,", "t,x,1", "u,1", "id,a,b", '"v,1,2', 'w",1,2']
LINES += ['"x\ny",1,2', 'z"z,1,2', "y,1,2\r", "y,1,2\rx,2,2", '"é","1",2']


@settings(max_examples=60)
@given(st.lists(st.tuples(st.lists(st.sampled_from(LINES), max_size=5), st.booleans()), min_size=2, max_size=4))
def test_small_files_read_together_as_each_does_alone(tmp_path_factory, files):
    def outcome(path):
        rejected = []
        try:
            scored = records(SCHEMA, Dataset.at([str(path)], ReadOptions()), rejected=rejected)
        except DriftError as error:
            return ([], [], []) if error.findings[0].rule == "no-rows" else ([], [], places(error.findings))
        return scored, [(row["line"], row["rule"], row["record"]) for row in rejected], []

    folder, scored, rejected, stops = tmp_path_factory.mktemp("small"), [], [], []
    for index, (lines, closed) in enumerate([(LINES[:1], True), *files]):
        (path := folder / f"{index}.csv").write_bytes(("\n".join(["id,a,b", *lines]) + "\n" * closed).encode())
        its = outcome(path)
        scored, rejected, stops = scored + its[0], rejected + its[1], stops or its[2]
    assert outcome(folder) == (([], [], stops) if stops else (scored, rejected, []))


def test_small_parquet_files_keep_their_own_rows_and_partitions(shell):
    for day, cells in enumerate(([1.0], [2.0, 3.0], [], [4.0, None], [5.0])):
        ids, a = pa.array(["p"] * len(cells), pa.string()), pa.array(cells, pa.float64())
        tree(shell, {f"d/b={day}/0.parquet": {"id": ids, "a": a}})
    assert [row["score"] for row in records(SCHEMA, dataset(shell, "d"), rejected=[])] == [1, 12, 13, 34, 45]
    (finding,) = failure(SCHEMA, dataset(shell, "d"))
    assert ("b=3" in finding.file, finding.message) == (True, "row 2: a is empty")


def test_int96_times_have_one_type_though_only_some_files_hold_far_ones(shell):
    for day, year in enumerate((2027, 9999, 2028)):
        table = pa.table({"id": ["p"], "a": [1], "b": [2], "until": [datetime(year, 12, 31)]})
        pq.write_table(table, shell.folder / f"{day}.parquet", use_deprecated_int96_timestamps=True)
    rows = records(SCHEMA, dataset(shell, "*.parquet", by_name=True), keep=("until",))
    assert [row["until"] for row in rows] == [f"{year}-12-31 00:00:00.000000000" for year in (2027, 9999, 2028)]


def test_each_small_file_has_its_own_row_of_sums_and_its_own_decimal_mark(shell):
    rows = "id,a,b\np,1.25,2\nq,3.5,5.5\nr,2.125,9.75\n"
    tree(shell, {f"d/{day}.csv": rows + "s,6.875,17.25\n" * (day == 2) for day in range(5)})
    assert places(failure(SCHEMA, dataset(shell, "d"))) == [("totals-row", "2.csv", 5)]
    tree(shell, {f"e/{day}.csv": f"id;a;b\np;{cell};0\n" for day, cell in enumerate(["1", "1,5", "2.5"])})
    assert [row["score"] for row in records(SCHEMA, dataset(shell, "e"))] == [1, 1.5, 2.5]


def test_swapped_categories_in_one_short_file_do_not_hide(shell):
    listed = {"a": {"x": 1, "y": 2}, "b": {"p": 1, "q": 2}}
    schema = schema_of(features=[{"name": name, "categories": keys, "unknown": 0} for name, keys in listed.items()])
    tree(shell, {f"d/{day}.csv": "a,b\n" + ("p,x\n" if day == 6 else "x,p\n") * 30 for day in range(9)})
    assert places(failure(schema, dataset(shell, "d"))) == [("values-swapped", "6.csv", None)]


def found(result):
    return [(finding["severity"], finding["rule"], finding["file"]) for finding in result.findings]


def test_all_unknown_judges_each_dataset_as_a_whole(shell):
    feature = ["{name: a, categories: {x: 1, y: 2}, unknown: 0}"]
    tree(shell, {"d/1.csv": "a\n" + "x\n" * 40, "d/2.csv": "a\n" + "z\n" * 40, "e/1.csv": "a\n" + "z\n" * 20})
    tree(shell, {"e/2.csv": "a\n" + "z\n" * 20})
    for entries, names, dead in (
        ("[d, 'e/*.csv', d/2.csv]", [], ["e/*.csv", "d/2.csv"]),
        ("[]", ["d/1.csv", "d/2.csv"], []),
        ("[]", ["e"], ["e"]),
    ):
        shell.schema(feature, data=entries)
        result = shell.run("check", "schema.yaml", *names, "--format", "json")
        assert found(result) == [("error", "all-unknown", file) for file in dead]


def test_a_profile_finds_one_swapped_file_and_judges_dead_columns_in_all(shell):
    shell.schema(["{name: a, weight: 1}", "{name: b, weight: 1, missing: 0}", "{name: c, weight: 1, missing: 0}"])
    random = np.random.default_rng(1)
    days = [pd.DataFrame(random.normal([40, 900, 5], [9, 200, 1], (80, 3)), columns=[*"abc"]) for _ in range(12)]
    for day in days[:4]:
        day["c"] = np.nan  # as one region's may be

    def check(changed):
        tree(shell, {f"d/{index}.csv": changed.get(index, day).to_csv(index=False) for index, day in enumerate(days)})
        return found(shell.run("check", "schema.yaml", "d", "--format", "json"))

    assert check({}) == []
    assert shell.run("profile", "schema.yaml", "d").code == 0
    assert check({}) == []
    assert check({7: days[7].assign(a=days[7].b, b=days[7].a)}) == [("error", "values-swapped", "d/7.csv")]
    assert ("error", "values-broken", "d/7.csv") in check({7: days[7].assign(b=np.nan)})
    assert check({index: day.assign(b=np.nan) for index, day in enumerate(days)}) == [("error", "values-broken", "d")]


def test_no_output_lands_inside_an_input(shell):
    shell.schema(AB)
    tree(shell, {"d/1.csv": "a,b\n1,2\n", "d/2.csv": "a,b\n1,2\n"})
    for words in (
        "score schema.yaml d -o d/out.parquet",
        "score schema.yaml d/*.csv --rejects d/bad.csv",
        "explain schema.yaml d/1.csv --baseline d -o d/report.html",
        "check schema.yaml d -o d/report.txt",
        "diff schema.yaml schema.yaml --data d -o d/report.txt",
        "init d -o d/new.yaml",
    ):
        result = shell.run(*words.split())
        assert (result.code, "would be part of the input" in result.err) == (2, True), words
    assert shell.run("score", "schema.yaml", "d/*.csv", "-o", "d/out.parquet").code == 0


def test_a_baseline_may_be_a_dataset_but_not_spill_into_the_data(shell):
    shell.schema(AB)
    tree(shell, {"d/1.csv": "a,b\n1,2\n", "d/2.csv": "a,b\n3,4\n", "new.csv": "a,b\n5,5\n"})
    for flags in (["d"], ["d/1.csv", "--baseline", "d/2.csv"]):
        result = shell.run("explain", "schema.yaml", "new.csv", "--format", "csv", "--baseline", *flags)
        assert (result.floats("contribution_a"), result.floats("contribution_b")) == ([3], [20])
    spilled = shell.run("explain", "schema.yaml", "new.csv", "--baseline", "d/1.csv", "d/2.csv")
    assert (spilled.code, "in quotes" in spilled.err) == (2, True)


def test_every_other_command_takes_a_dataset(shell):
    for day in range(3):
        rows = "".join(f"{a + 0.5},{a * a + day + 0.25},{a + 0.5 + 10 * (a * a + day + 0.25)}\n" for a in range(9))
        tree(shell, {f"d/shop={'xyx'[day]}/{day}.csv": f"a,b,score\n{rows}"})
    assert "shop" not in shell.run("init", "d").out
    assert "x: null" in shell.run("init", "d", "--category", "shop").out
    assert shell.run("fit", "d", "--target", "score", "-o", "fitted.yaml").code == 0
    assert shell.run("score", "fitted.yaml", "d", "--row", "27").floats() == pytest.approx([8.5 + 652.5])
    shell.schema(AB)
    assert "27 rows in 3 files" in shell.run("verify", "schema.yaml", "d").out
    assert "27 rows in 3 files" in shell.run("diff", "schema.yaml", "fitted.yaml", "--data", "d").out
    tree(shell, {"d/shop=z/0.csv": "a,b,score\n1,1,11\n1,2,99\n"})
    mismatch = shell.run("verify", "schema.yaml", "d", "--format", "json").findings[0]
    assert (mismatch["file"], mismatch["line"]) == ("d/shop=z/0.csv", 3)


def test_keys_may_be_a_folder(shell):
    tree(
        shell, {"q.csv": "e0,e1\n1.5,0.5\n", "k/0.csv": "e0,e1\n", "k/1.csv": "e0,e1\n1,1\n", "k/2.csv": "e0,e1\n2,0\n"}
    )
    for index, vector in enumerate(([1, 1], [2, 0])):
        np.save(buffer := io.BytesIO(), [vector])
        tree(shell, {f"n/{index}.npy": buffer.getvalue()})
    for keys in ("k", "n"):
        result = shell.run("similar", "q.csv", keys, "--format", "csv")
        assert (result.column("key"), result.floats()) == (["2", "1"], [3, 2])
    tree(shell, {"k/3.csv": "e0,e1\n0,0\n"})
    assert shell.run("similar", "q.csv", "k", "--metric", "cosine").err.startswith("k/3.csv:2: error [zero-vector]")


@posix_only
def test_few_files_are_open_at_once(shell):
    shell.schema(AB)
    tree(
        shell,
        {
            f"d/{n}.{'parquet' if n % 2 else 'csv'}": {"a": [n], "b": [0]} if n % 2 else f"a,b\n{n},0"
            for n in range(200)
        },
    )
    command = ["sh", "-c", 'ulimit -n 32; exec "$0" score schema.yaml d', DOTSCORE]
    done = subprocess.run(command, capture_output=True, cwd=shell.folder, env=ENVIRONMENT, check=True, text=True)
    assert [float(row["score"]) for row in read_csv(done.stdout)] == list(range(200))


def test_progress_has_a_bar_and_the_time_left_where_the_size_is_known(monkeypatch, capsys):
    monkeypatch.setattr(progress.time, "monotonic", iter([0, 0, 30, 31]).__next__)
    counter = progress.Counter()
    for rows, share in ((1, 0.0), (2500, 0.25), (2600, None)):
        counter.show(rows, share)
    monkeypatch.undo()
    drawn = [line.strip() for line in capsys.readouterr().err.split("\r")]
    assert drawn == ["[#####---------------]  25%  2,500 rows read, 1:30 left", "2,600 rows read", ""]


def test_piped_json_lines_need_no_flag(shell):
    shell.schema(AB)
    assert shell.run("score", "schema.yaml", "-", stdin=b'\n{"b": 1, "a": 2}\n').floats() == [12]
    assert "order-unchecked" in shell.run("check", "schema.yaml", "-", stdin=b'{"b": 1, "a": 2}\n').out


def nested(form, rows, schema=SCHEMA, at="r.f", **request):
    content = "".join(f"{json.dumps(row)}\n" for row in rows)
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), buffer := io.BytesIO())
        content = buffer.getvalue()
    with saved(content, f"data.{form}", at=at) as data:
        return records(schema, data, **request)


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_nested_features_are_an_object_or_a_list(form):
    for features in ({"a": 1, "b": 2}, [1, 2]):
        rows = [{"id": "p", "a": 9, "user": {"name": "Al"}, "r": {"f": features}}] * 30
        assert nested(form, rows, keep=("user.name",)) == [{"id": "p", "user.name": "Al", "score": 21}] * 30


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_a_row_without_its_features_is_not_filled_in(form):
    schema = schema_of(features=[{"name": name, "weight": 1, "fill": "5"} for name in AB])
    for good, others in (({"a": 1, "b": None}, [None]), ([1, None], [None, [1], [1, 2, 3]])):
        rows, rejected = [{"r": {"f": each}} for each in (*[good] * 25, *others)] + [{"r": None}], []
        assert [row["score"] for row in nested(form, rows, schema, rejected=rejected)] == [6] * 25
        assert [row["rule"] for row in rejected] == ["row-length"] * (len(others) + 1)


@pytest.mark.parametrize(
    ("form", "features", "at", "rule"),
    [
        ("parquet", {"b": 1, "a": 2}, "r.f", "column-order"),
        ("parquet", {"b": 1}, "r.f", "column-missing"),
        ("jsonl", {"b": 1}, "r.f", "column-missing"),
        ("jsonl", {"a": 1, "b": 1, "c": 1}, "r.f", "column-unexpected"),
        ("jsonl", {"a": 1, "b": 1}, "r.g", "column-missing"),
    ],
)
def test_nested_features_are_held_to_the_schema(form, features, at, rule):
    with pytest.raises(DriftError) as drift:
        nested(form, [{"id": "p", "a": 9, "r": {"f": features}}], at=at)
    assert [finding.rule for finding in drift.value.findings] == [rule]


def test_an_arrow_stream_is_read_and_a_cut_file_is_a_finding():
    table = pa.table({"id": pa.array(["p"]).dictionary_encode(), "a": pa.array([1], pa.int8()), "b": [2.0]})
    with pa.ipc.new_stream(stream := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    with saved(stream.getvalue(), "data.arrow") as data:
        assert records(SCHEMA, data) == [{"id": "p", "score": 21}]
    feather.write_feather(table, file := io.BytesIO())
    for damaged in (file.getvalue()[:-20], file.getvalue().replace(b"id\0", b"\xa4d\0")):
        with saved(damaged, "data.feather") as data:
            assert places(failure(SCHEMA, data)) == [("truncated-input", "data.feather", None)]


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (b"SQLite format 3\0", "SQLite database.*sqlite3 "),
        (b"\x01\xff\x02\x03\x04\x05\x06\x07DUCK@\0", "DuckDB database.*duckdb "),
        (b"ORC\n\x06\n\x02\0\0", "ORC file.*orc"),
        (b'[\n  {"a": 1}\n]', "JSON array.*jq "),
    ],
)
def test_another_kind_of_file_is_named_with_a_way_to_pipe_it_in(start, words):
    with saved(start, "data") as data, pytest.raises(DotscoreError, match=words):
        records(SCHEMA, data)


def test_a_wide_parquet_file_keeps_its_columns_and_rows_in_place():
    cells = np.arange(5 * 250).reshape(5, 250)
    schema = schema_of(features=[{"name": f"x{index}", "weight": index} for index in range(250)])
    pq.write_table(pa.table(list(cells.T), names=schema.names), file := io.BytesIO(), row_group_size=2)
    with saved(file.getvalue(), "wide.parquet") as data:
        assert [row["score"] for row in records(schema, data)] == (cells @ np.arange(250)).tolist()


@pytest.mark.parametrize("has_room", [True, False])
def test_parquet_with_too_many_pages_to_hold_is_read_a_few_columns_at_a_time(monkeypatch, tmp_path, has_room):
    monkeypatch.setattr(parquet_batches, "MOST_PAGES", 0)
    cells, ids = np.arange(9000 * 70).reshape(9000, 70), [f"p{row % 7}" for row in range(9000)]
    schema = schema_of(id="id", features=[{"name": f"x{index}", "weight": index} for index in range(70)])
    table = pa.table([*cells.T, pa.array(ids).dictionary_encode()], names=[*schema.names, "id"])
    pq.write_table(table, tmp_path / "wide.parquet", row_group_size=6000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path if has_room else tmp_path / "absent"))
    rows = records(schema, Dataset.at([str(tmp_path / "wide.parquet")], ReadOptions()))
    assert [(row["id"], row["score"]) for row in rows] == list(zip(ids, cells @ np.arange(70), strict=True))


def test_each_parquet_row_group_has_its_own_dictionary_of_categories():
    schema = schema_of(features=[{"name": "c", "categories": {"x": 1, "y": 2}, "missing": 3}])
    cells = pa.array(["x", None, "y"] * 4000 + ["y", "", "x"] * 4000, pa.large_string())
    pq.write_table(pa.table({"c": cells}), file := io.BytesIO(), row_group_size=12_000)
    with saved(file.getvalue(), "data.parquet") as data:
        assert [row["score"] for row in records(schema, data)] == [1, 3, 2] * 4000 + [2, 3, 1] * 4000


def test_small_files_with_a_column_called_file_keep_their_own_lines(shell):
    tree(shell, {f"d/{day}.csv": f"id,a,b,_file\np,{'x' if day == 3 else 1},2,z\n" for day in range(4)})
    assert places(failure(SCHEMA, dataset(shell, "d", by_name=True))) == [("bad-number", "3.csv", 2)]


def test_a_file_with_other_codes_does_not_hide_though_one_of_a_single_value_passes(shell):
    schema = schema_of(features=[{"name": "a", "categories": {"x": 1, "y": 2}, "unknown": 0}])
    for odd in (0, 2, 4):
        tree(shell, {f"d/{day}.csv": "a\n" + ("1\n2\n" if day == odd else "x\ny\n") * 15 for day in range(5)})
        assert places(failure(schema, dataset(shell, "d"))) == [("all-unknown", f"{odd}.csv", None)]
    shell.schema(["{name: a, categories: {x: 1, y: 2}, unknown: 0}"])
    assert found(shell.run("check", "schema.yaml", "d", "--format", "json")) == [("error", "all-unknown", "d/4.csv")]
    tree(shell, {f"d/{day}.csv": "a\n" + f"{cell}\n" * 30 for day, cell in enumerate("zwvxu")})
    assert sum(row["score"] for row in records(schema, dataset(shell, "d"))) == 30


@pytest.mark.parametrize("filler", [np.nan, 0])
def test_one_dead_day_fails_though_the_profile_has_more_such_cells_here_and_there(shell, filler):
    shell.schema(["{name: a, weight: 1, missing: 0}", "{name: b, weight: 1}"])
    random = np.random.default_rng(2)
    days = [pd.DataFrame(random.normal([40, 900], [9, 200], (60, 2)), columns=[*"ab"]) for _ in range(20)]
    for day in days:
        day.loc[:5, "a"] = filler
    tree(shell, {f"d/{index}.csv": day.to_csv(index=False) for index, day in enumerate(days)})
    assert shell.run("profile", "schema.yaml", "d").code == 0
    tree(shell, {"d/7.csv": days[7].assign(a=filler).to_csv(index=False)})
    assert found(shell.run("check", "schema.yaml", "d", "--format", "json")) == [("error", "values-broken", "d/7.csv")]
