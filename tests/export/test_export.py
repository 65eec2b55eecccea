"""Exported queries give the answers of `score` and `explain` on real engines. Spark's are in api/test_spark.py."""

import inspect
import math
import re
import shutil
import sqlite3
import subprocess
import unicodedata

import pyarrow.csv
import pyarrow.parquet
import pytest
import sql_engines
from driver import ANSWERS, ROOT, SCORECARD, TWO_LAYERS, WINE, require
from exporting import CASES, LINKS, VALUES, check_case, drawn, numbers, require_agreement
from importing import can_fit, fitted_case
from in_process import schema_of
from msgspec.structs import replace
from scipy.special import ndtr
from sql_engines import table_of

from dotscore_cli.commands.export import cells as sql_cells
from dotscore_cli.commands.export.cells import TAME
from dotscore_cli.commands.export.job import exported
from dotscore_cli.commands.export.request import ExportRequest
from dotscore_cli.commands.import_.formulas import schema_of_results
from dotscore_cli.commands.import_.importers import ImportRequest, schema_of_estimator
from dotscore_cli.commands.import_.job import import_model
from dotscore_cli.core import links
from dotscore_cli.load import values
from dotscore_cli.load.schema_file import read_schema
from dotscore_cli.load.source import ReadOptions, Source
from dotscore_cli.schema.checksum import checksum_in, checksum_of
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import NAMED
from dotscore_cli.schema.findings import RULES

CLAIMS = ROOT / "schemas/claims.yaml", ROOT / "examples/policies.csv"


@pytest.fixture(scope="module", params=["duckdb", "sqlite", "postgres"])
def engine(request):
    with getattr(sql_engines, request.param)() as started:
        yield started


def query(engine, schema, **options):
    return exported(schema, ExportRequest(engine.dialect, "cells", **options))


@pytest.mark.parametrize("name", CASES)
def test_chosen_cases(engine, name):
    check_case(engine, name)


@pytest.mark.parametrize("seed", range(12))
def test_random_schemas(engine, seed):
    schema, table = drawn(seed)
    require_agreement(engine, schema, table, contributions=seed % 2)
    assert engine.run(query(engine, schema, test=True, contributions=seed % 3 == 0)) == []


@pytest.mark.parametrize(("path", "data"), [ANSWERS, SCORECARD, WINE, TWO_LAYERS, CLAIMS], ids=lambda path: path.stem)
def test_the_repositorys_schemas(engine, path, data):
    schema, cells = read_schema(str(path)).schema, pyarrow.csv.read_csv(data)
    table = table_of(**{name: cells[name] for name in schema.names})
    for contributions in (False, True):
        require_agreement(engine, replace(schema, id="id", columns=None), table, contributions)


def test_the_cases_reach_every_function_and_link():
    assert {name for name in NAMED if not any(f"{name}(" in value for value in VALUES)} == set()
    assert [name for name in links.LINKS if name not in (*LINKS, "softmax")] == []


def test_the_credit_scorecard(engine, credit):
    schema, cells = read_schema(str(credit[0])).schema, pyarrow.csv.read_csv(credit[1])[:500]
    require_agreement(engine, replace(schema, id="id"), table_of(**{name: cells[name] for name in schema.names}))


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/published/*.yaml")), ids=lambda path: path.stem)
def test_published_equations(engine, cases, path):
    schema, cells = (
        read_schema(str(path)).schema,
        pyarrow.csv.read_csv(cases / f"models/published-{path.stem}/data.csv"),
    )
    require_agreement(engine, replace(schema, id="id"), table_of(**{name: cells[name][:100] for name in schema.names}))


@pytest.fixture(scope="module")
def textbook_models(cases, tmp_path_factory):
    """Every case that imports, by its folder."""
    require(shutil.which("Rscript"), "R is absent")
    schemas, saved = {}, tmp_path_factory.mktemp("fits") / "fit.rds"
    for script in sorted(cases.glob("models/*/fit.*")):
        folder = script.parent
        if folder.name in ("r-wage-cut", "sklearn-credit-calibrated") or not can_fit(folder):
            continue
        if script.suffix == ".R":
            subprocess.run(["Rscript", "-e", f"source('fit.R'); saveRDS(fit, '{saved}')"], cwd=folder, check=True)
            schemas[folder] = import_model(ImportRequest(Source(str(saved), ReadOptions()), trust=True)).schema
            continue
        fit = fitted_case(folder)
        if folder.name.startswith("sklearn"):
            schemas[folder] = schema_of_estimator(fit)
        else:
            offsets = ["log(service)"] if "exposure" in folder.name else []
            schemas[folder] = schema_of_results(fit, None, "fit", offsets, None)
    return schemas


def test_textbook_models(engine, textbook_models):
    assert len(textbook_models) > 20
    for folder, schema in textbook_models.items():
        cells = pyarrow.csv.read_csv(folder / "data.csv")
        table = table_of(**{name: cells[name][:100] for name in schema.names})
        require_agreement(engine, replace(schema, id="id"), table)


def test_fractions_where_only_whole_numbers_will_do(engine):
    schema = schema_of(
        id="id", features=[{"name": "a", "weight": 2, "whole": True, "fill": "0.5", "special": {"-0.5": 7}}]
    )
    require_agreement(engine, schema, table_of(a=[3.0, 2.5, -0.5, -1e-9, None, 1e300, float("inf")]))


def test_a_wide_schema(engine):
    names = [f"x{place}" for place in range(130)]
    table = table_of(**{name: [0.5, place, None] for place, name in enumerate(names)})
    require_agreement(engine, schema_of(id="id", features=numbers(*names)), table)


def test_probit_is_good_in_its_tails(engine):
    scores = [step / 4 for step in range(-148, 40)]
    engine.load(table_of(x=scores))
    rows = engine.run(query(engine, schema_of(features=numbers("x", weight=1), link="probit")))
    assert [row["probability"] for row in rows] == pytest.approx(ndtr([row["score"] for row in rows]), 1e-11, 0)


def test_the_test_finds_a_wrong_weight(engine):
    schema = schema_of(features=[*numbers("score"), {"name": "c", "categories": {"u": 1, "v": 2.25}}])
    sql = query(engine, schema, test=True)
    made_up, steps = sql.split("-- The columns")
    assert engine.run(sql) == []
    assert {row["c"] for row in engine.run(made_up + "--" + steps.replace("2.25", "2.2501"))} == {"v"}


def test_the_test_reaches_a_branch_far_from_the_usual_numbers(engine):
    schema = schema_of(features=[{"name": "x"}], terms=[{"value": "2.25 if x > 60 else 0", "weight": 1}])
    made_up, steps = query(engine, schema, test=True).split("-- The columns")
    wrong = engine.run(made_up + "--" + steps.replace("2.25", "2.2501"))
    assert wrong
    assert all(row["x"] > 60 for row in wrong)


def test_sql_checks_every_rule_that_a_cell_can_break():
    def rules_in(module):
        return set(re.findall(r'"([a-z-]+)"', inspect.getsource(module))).intersection(RULES)

    assert rules_in(sql_cells) == rules_in(values) != set()


def test_a_missing_column_stops_the_query(engine):
    engine.load(table_of(x=[1.0]))
    with pytest.raises(Exception, match="absent"):
        engine.run(query(engine, schema_of(features=numbers("x", "absent", missing=0))))


def test_a_collation_does_not_merge_categories():
    with sql_engines.duckdb() as engine:
        engine.run("CREATE TABLE cells AS SELECT 'A' COLLATE NOCASE AS c")
        schema = schema_of(features=[{"name": "c", "categories": {"a": 1, "A": 2}}])
        assert engine.run(query(engine, schema)) == [{"score": 2, "problem": None}]


def test_a_nan_that_a_parquet_files_statistics_leave_out(tmp_path):
    table = table_of(x=[1.0, math.nan, 2.0, 1.0], y=[1.0, 1.0, math.nan, 1.0], z=[math.nan, 1.0, 1.0, 1.0])
    pyarrow.parquet.write_table(table, tmp_path / "cells.parquet")
    binned = {"name": "x", "bins": [{"below": 5, "weight": 1}, {"weight": 2}]}
    schema = schema_of(features=[binned, *numbers("y"), *numbers("z", missing=3, max=5)])
    with sql_engines.duckdb() as engine:
        rows = engine.run(exported(schema, ExportRequest("duckdb", f"'{tmp_path}/cells.parquet'")))
    assert [row["problem"] or row["score"] for row in rows] == [5.5, "empty-cell", "empty-cell", 4]


def test_sqlite_with_any_type_in_any_cell():
    schema = schema_of(features=[*numbers("x"), {"name": "c", "categories": {"u": 1, "1": 2}, "unknown": 4}])
    rows = [(2, "u"), ("2", 1), (b"2", 1.0), ("2\0x", "u"), ("two", "u"), (2, "u\0"), (2, math.nextafter(1, 2))]
    with sql_engines.sqlite() as engine:
        engine.connection.execute("CREATE TABLE cells (x, c)")
        engine.connection.executemany("INSERT INTO cells VALUES (?, ?)", rows)
        results = [row["problem"] or row["score"] for row in engine.run(query(engine, schema))]
    assert results == [4, 5, 5, "bad-number", "bad-number", "unknown-category", 7]


def test_postgres_stops_where_floats_would_lose_digits():
    with sql_engines.postgres() as engine:
        engine.load(table_of(x=[0.1 + 0.2]))
        sql = query(engine, schema_of(features=numbers("x", weight=1)))
        engine.connection.execute("SET extra_float_digits = 0")
        with pytest.raises(Exception, match="SET extra_float_digits = 1"):
            engine.run(sql)
        engine.connection.execute("SET extra_float_digits = 1")
        assert engine.run(sql) == [{"score": 0.1 + 0.2, "problem": None}]


def test_tame_characters_have_one_form():
    tame = "".join(re.findall(f"[{TAME}]", "".join(map(chr, range(0xD800)))))
    assert unicodedata.is_normalized("NFKC", tame)
    assert not any(unicodedata.category(letter)[0] in "MC" for letter in tame)


def test_the_command(shell):
    schema = shell.schema({"a": 2, "b": 0.5}, decision="{when: score >= 3, then: hi, else: lo}")
    command = "export", schema, "--dialect", "sqlite", "--from", "step1", "--keep", "who", "-o"
    assert [shell.run(*command, "score.sql").code for _ in range(2)] == [0, 0]
    sql = (shell.folder / "score.sql").read_text()
    assert sql.startswith("-- Schema test, for sqlite.")
    assert checksum_in(sql) == checksum_of(read_schema(str(schema)).schema)
    connection = sqlite3.connect(":memory:")
    connection.executescript("CREATE TABLE step1 (b, who, a); INSERT INTO step1 VALUES (3, 'x', 1), (3, 'y', 'n/a')")
    assert connection.execute(sql).fetchall() == [("x", 3.5, "hi", None), ("y", None, None, "empty-cell")]
    connection.close()

    shell.write("mine.sql", "SELECT 1\n")
    for name, message in (("mine.sql", "not a query that dotscore wrote"), ("out.csv", "End the name with .sql")):
        result = shell.run(*command, name)
        assert (result.code, message in result.err) == (2, True)
    assert (shell.folder / "mine.sql").read_text() == "SELECT 1\n"


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["a"], ("", "t"), "--dialect"),
        (["a"], ("duckdb",), "--from"),
        *(
            (["a"], ("sqlite", text), "not a table's name")
            for text in ("my table", "t; DROP TABLE t", "t, u", "'", " ")
        ),
        (["a", "A"], ("duckdb", "t"), "cannot tell the columns"),
        (["a"], ("postgres", "t", ("score",)), "cannot tell the columns"),
        (["é" * 32], ("postgres", "t"), "63 bytes"),
        (["${a}"], ("spark", "t"), "cannot name a column"),
        ([f"x{place}" for place in range(900)], ("postgres", "t"), "allows 1,600"),
    ],
)
def test_what_cannot_be_exported(names, options, message):
    with pytest.raises(DotscoreError, match=message):
        exported(schema_of(features=numbers(*names)), ExportRequest(*options))


def test_the_checksum_follows_only_what_an_export_depends_on():
    def checksum(feature=(), **keys):
        return checksum_of(schema_of(features=numbers("a", **dict(feature)), **keys))

    examples = [{"values": {"a": "2"}, "score": "3"}]
    assert checksum() == checksum(data=["x.csv"], examples=examples, ignore=["b"]) == checksum({"reason": "low"})
    changed = [checksum({key: 2}) for key in ("weight", "center", "min", "missing")]
    changed += [checksum(), checksum(id="b"), checksum(empty=["?"]), checksum(link="exp"), checksum(bias=1e-300)]
    assert len(set(changed)) == len(changed)
    sql = exported(schema_of(features=numbers("a")), ExportRequest("spark", "{{ ref('rows') }}"))
    assert checksum_in("{{ config() }}\r\n" + sql.replace("\n", "\r\n")) == checksum()
    assert checksum_in("SELECT 1") is None
