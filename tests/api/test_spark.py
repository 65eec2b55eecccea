"""Spark gives the command's bits. It is all one test, so that only one of pytest's workers starts a JVM."""

import datetime
import os
import shutil
import socket
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from driver import ROOT, require
from exporting import check_exports
from in_process import schema_of
from python_blocks import run_page
from sql_engines import Spark

from dotscore_cli import DotscoreError, DriftError, score
from dotscore_cli.load.frames import spark_csv

PAIR = schema_of(id="id", features=[{"name": "a", "weight": 1}, {"name": "b", "weight": 10}])
PORT = "spark.connect.grpc.binding.port"
SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # a short run starts sooner
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "500",
    "spark.sql.session.timeZone": "Asia/Tokyo",
    "spark.sql.shuffle.partitions": "2",
}


@pytest.fixture
def session(monkeypatch, tmp_path):
    require(shutil.which("java") or os.environ.get("JAVA_HOME"), "Spark needs Java 17 or later, and there is none")
    from pyspark.sql import SparkSession

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    with socket.create_server(("127.0.0.1", 0)) as free:
        settings = SETTINGS | {PORT: free.getsockname()[1]}
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as started:
        yield started


def test_spark(session, subtests, shell, request):
    from dotscore_cli import spark

    with subtests.test("the docs"):
        run_page(ROOT / "docs/spark.md", shell.folder)
    with subtests.test("types and names"):
        check_types_and_names(session, spark)
    with subtests.test("exported queries"):
        check_exports(Spark(session, shell.folder))
    with subtests.test("faults"):
        check_faults(session, spark)
    with subtests.test("a swap that Spark's CSV reader would hide"), pytest.MonkeyPatch.context() as monkeypatch:
        check_csv_headers(session, spark, shell.folder, monkeypatch)
    with subtests.test("the same under Spark Connect"), pytest.MonkeyPatch.context() as monkeypatch:
        check_connect(session, spark, shell.folder, monkeypatch)
    with subtests.test("credit"):
        check_credit(session, spark, shell, *request.getfixturevalue("credit"))


def check_credit(session, spark, shell, schema, data):
    rows = pyarrow.csv.read_csv(data)
    df = session.createDataFrame(rows)
    runs = [
        (spark.score, [], {}, (1, 2, 7)),
        (spark.explain, ["--reasons", 2, "--baseline", data], {"reasons": 2, "baseline": rows}, (3,)),
    ]
    for function, flags, keywords, counts in runs:
        expected = pq.read_table(
            pa.BufferReader(shell.run(function.__name__, schema, data, *flags, "--format", "parquet").raw)
        )
        assert len(expected) == 4454
        for count in counts:
            ours = function(schema, df.repartition(count), **keywords).toArrow().sort_by("applicant")
            assert ours.cast(expected.schema).equals(expected)
        with pytest.raises(DriftError, match="Amount and Price have changed places"):
            function(schema, df.select(*df.columns[:-2], "Price", "Amount"))


def check_types_and_names(session, spark):
    features = [
        {"name": "a.b", "bins": [{"upto": 0.35, "weight": 1}, {"weight": 2}]},
        {"name": "c `d`", "categories": {"true": 10}, "missing": 20},
    ]
    schema, moment = schema_of(id="key", features=features), datetime.datetime(2024, 1, 2, 3, 4)
    rows = [("a", Decimal("0.35"), True, moment, moment, [1]), ("b", Decimal("0.36"), None, None, None, None)]
    df = session.createDataFrame(
        rows, "a string, b decimal(9,2), c boolean, d timestamp, e timestamp_ntz, f array<int>"
    )
    df = df.selectExpr("*", "make_interval(1)", "make_interval(2)")
    df = df.toDF("key", "a.b", "c `d`", "kept.1", "kept.2", "kept.3", "odd", "odd")
    keywords = {"ignore": ["kept*", "odd"], "keep": "kept*"}
    assert [tuple(row) for row in spark.score(schema, df, **keywords).collect()] == [
        ("a", moment, moment, [1], 11),
        ("b", None, None, None, 22),
    ]
    indexed = df.selectExpr("7 as __index_level_0__", "key", "`a.b`", "`c ``d```")
    assert [row.score for row in spark.score(schema, indexed).collect()] == [11, 22]
    assert spark.explain(schema, df.limit(0), long=True, **keywords).collect() == []


def check_faults(session, spark):
    from pyspark.errors import PythonException

    schema = schema_of(features=[{"name": "x", "weight": 1, "max": 1500}])
    df = session.range(1502, numPartitions=1).selectExpr("concat('r', id) as key", "id as x")
    with pytest.raises(DotscoreError, match="Pass id="):
        spark.score(schema, df)
    with pytest.raises(DotscoreError, match=r"dotscore_cli\.spark"):
        score(schema, df)
    with pytest.raises(DriftError, match="x holds date32"):
        spark.score(schema, df.selectExpr("key", "current_date() as x"), id="key")
    with pytest.raises(PythonException, match=r"DriftError: \[out-of-range\] key 'r1501': x is 1501, above its max"):
        spark.score(schema, df, id="key").collect()
    with pytest.raises(DriftError, match="there is no column key"):
        spark.score(schema_of(id="key", features=[{"name": "x", "weight": 1}]), df.drop("key"))
    odd = "if(id = 1, {}, 'Totally') as key"
    summed, blank = (session.range(3).selectExpr(odd.format(it), "id as x") for it in ("'Grand total '", "null"))
    with pytest.raises(PythonException, match=r"\[totals-row\] a row's key is 'Grand total'"):
        spark.score(schema, summed, id="key").collect()
    assert spark.score(schema, blank, id="key").count() == 3
    sheet = pa.table({"id": ["r1", "r2", "r3", "r4", "Summe"], "a": [1, 5, 2, 9, 17], "b": [3, 4, 8, 6, 21]})
    with pytest.raises(PythonException, match=r"\[totals-row\].*'Summe'.*holds the sums"):
        spark.score(PAIR, session.createDataFrame(sheet).coalesce(1)).collect()
    numbered = sheet.set_column(0, "id", pa.array([1, 2, 3, 4, None]))  # as Spark reads a label among numbers
    with pytest.raises(PythonException, match=r"\[totals-row\].*holds the sums"):
        spark.score(PAIR, session.createDataFrame(numbered).coalesce(1)).collect()


def check_csv_headers(session, spark, tmp_path, monkeypatch):
    (tmp_path := tmp_path / "months").mkdir()
    (tmp_path / "jan [1].csv").write_text("id;a;b\nr;1;2\n")
    (tmp_path / "feb.csv").write_text("id;a;b\ns;1;2\n")
    options = {"header": True, "sep": ";"}
    assert [row.score for row in spark.score(PAIR, session.read.csv(str(tmp_path), **options)).collect()] == [21, 21]
    (tmp_path / "feb.csv").write_text("id;b;a\ns;2;1\n")
    for path, columns in ((tmp_path, None), (tmp_path / "feb.csv", "id string, a int, b int")):
        with pytest.raises(DriftError, match=r"column-order.*by position"):
            spark.score(PAIR, session.read.csv(str(path), columns, **options).where("a > 0"), by_name=True)
    (tmp_path / "mar.csv").write_text("id;a;c;b\ns;1;7;2\n")
    with pytest.raises(DriftError, match="reads the column 'c' as 'b'"):
        spark.score(PAIR, session.read.csv(str(tmp_path / "mar.csv"), "id string, a int, b int", **options))
    stream = session.readStream.schema("id string, a int, b int").options(**options)
    with pytest.raises(DotscoreError, match="this stream's CSV files by position"):
        spark.score(PAIR, stream.csv(str(tmp_path)))
    assert spark.score(PAIR, stream.csv(str(tmp_path), enforceSchema=False)).isStreaming
    monkeypatch.setattr(spark_csv, "MOST_HEADERS", 1)
    with pytest.raises(DotscoreError, match="enforceSchema=False"):
        spark.score(PAIR, session.read.csv(str(tmp_path), **options))
    with pytest.raises(Exception, match=r"FAILED_READ_FILE|does not conform"):
        spark.score(PAIR, session.read.csv(str(tmp_path), enforceSchema=False, **options), by_name=True).collect()


def check_connect(classic, spark, folder, monkeypatch):
    from pyspark.sql.connect.session import SparkSession

    port = classic.sparkContext.getConf().get(PORT)
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    session = SparkSession(f"sc://127.0.0.1:{port}")
    try:
        reader = session.read.schema("id string, a int, b int").options(header=True, sep=";")
        assert spark.score(PAIR, reader.csv(str(folder / "months/jan*"))).first().score == 21
        with pytest.raises(DriftError, match="reads the column 'b' as 'a'"):
            spark.score(PAIR, (swapped := reader.csv(str(folder / "months/feb.csv"))).where("a > 0"))
        swapped.createTempView("february")
        with pytest.raises(DotscoreError, match="does not show how it reads the CSV files"):
            spark.score(PAIR, session.table("february"))
        stream = session.readStream.schema(swapped.schema)
        with pytest.raises(DotscoreError, match="this stream's CSV files"):
            spark.score(PAIR, stream.csv(str(folder / "months"), header=True))
        assert spark.score(PAIR, stream.json(str(folder / "months"))).isStreaming
    finally:
        session.client.close()


@pytest.mark.parametrize(("header", "message"), [("id a c", "reads the column 'c' as 'b'"), ("id a", "only some")])
def test_a_file_that_differs_from_the_first_is_not_taken_for_a_renaming(header, message):
    names = ["id", "a", "b"]
    spark_csv.check_header("feb.csv", ["key", "A", "c"], names, first=["key", "a", "c"])
    with pytest.raises(DriftError, match=message):
        spark_csv.check_header("feb.csv", header.split(), names, first=names)
