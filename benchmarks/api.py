"""Times the Python API beside a scikit-learn pipeline, and Spark by the core. Each pair must agree first."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from data import NAMES
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import dotscore_cli

CATEGORIES = NAMES[-5:]
LEVELS = np.array([f"level {number}" for number in range(8)])
TRAINING_ROWS = 5000


def make_frame(rows: int, categories: list[str]) -> pd.DataFrame:
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            name: random.choice(LEVELS, rows) if name in categories else random.normal(1, 10 ** (index % 3), rows)
            for index, name in enumerate(NAMES)
        }
    )


def fit(frame: pd.DataFrame, categories: list[str]) -> Pipeline:
    sample = frame[:TRAINING_ROWS]
    numbers = [name for name in NAMES if name not in categories]
    encode = StandardScaler()
    if categories:
        encode = make_column_transformer((encode, numbers), (OneHotEncoder(), categories))
    label = sample[NAMES[0]] + np.random.default_rng(2).normal(size=len(sample)) > 1
    return make_pipeline(encode, LogisticRegression()).fit(sample, label)


def race(title: str, target: float, pipeline: Pipeline, frame: object, options, calls: int = 1) -> None:
    schema = dotscore_cli.from_sklearn(pipeline)
    np.testing.assert_allclose(
        dotscore_cli.score(schema, frame)["probability"], pipeline.predict_proba(frame)[:, 1], rtol=0, atol=1e-12
    )
    jobs = [lambda: dotscore_cli.score(schema, frame), lambda: pipeline.predict_proba(frame)]
    turns = [[seconds(job, calls, options.clock) for job in jobs] for _ in range(options.repeats)]
    dotscore, sklearn = (statistics.median(times) for times in zip(*turns, strict=True))
    print(f"| {title} | {dotscore * 1e3:.3g} ms | {sklearn * 1e3:.3g} ms | {sklearn / dotscore:.1f}× | {target}× |")


def seconds(job: Callable[[], object], calls: int = 1, clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    for _ in range(calls):
        job()
    return (clock() - start) / calls


def against_sklearn(options) -> None:
    print("| rows | dotscore | scikit-learn | speed-up | target |\n| --- | --- | --- | --- | --- |")
    for kind, categories, target in (("numbers", [], 1), ("with categories", CATEGORIES, 3)):
        frame = make_frame(options.rows, categories)
        pipeline = fit(frame, categories)
        race(f"{options.rows:,} in pandas, {kind}", target, pipeline, frame, options)
        row = frame[:1]
        race(f"1 in Arrow, {kind}", 3, pipeline, pa.Table.from_pandas(row), options, calls=200)
        race(f"1 in Polars, {kind}", 3, pipeline, pl.from_pandas(row), options, calls=200)


def on_spark(options) -> None:
    """From a cached DataFrame to a sink that drops the rows, so that no file is timed."""
    from pyspark.sql import SparkSession, functions

    from dotscore_cli import spark

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.driver.host": "127.0.0.1"}
    session = SparkSession.builder.master(f"local[{options.cores}]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    pipeline = fit(make_frame(TRAINING_ROWS, []), [])
    schema = dotscore_cli.from_sklearn(pipeline)
    columns = (functions.randn(seed).alias(name) for seed, name in enumerate(NAMES))
    df = session.range(options.rows, numPartitions=options.cores).select("id", *columns).cache()
    assert df.count() == options.rows
    head = df.where("id < 1000").orderBy("id")
    np.testing.assert_allclose(
        spark.score(schema, head, id="id").toArrow()["probability"],
        pipeline.predict_proba(head.drop("id").toArrow().to_pandas())[:, 1],
        rtol=0,
        atol=1e-12,
    )
    jobs = {
        "`spark.score`": spark.score(schema, df, id="id"),
        "`spark.explain`": spark.explain(schema, df, id="id"),
        "`mapInArrow` that only hands back the id": df.mapInArrow(
            lambda batches: (batch.select(["id"]) for batch in batches), "id long"
        ),
    }
    print(f"\n| {options.rows:,} rows on local[{options.cores}] | rows a second for each core |\n| --- | --- |")
    for title, result in jobs.items():
        write = result.write.format("noop").mode("overwrite").save
        write()  # the first run starts the workers and warms the JVM
        taken = statistics.median(seconds(write) for _ in range(options.repeats))
        print(f"| {title} | {options.rows / taken / options.cores:,.0f} |")
    session.stop()


if __name__ == "__main__":
    parts = {"sklearn": against_sklearn, "spark": on_spark}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cores", type=int, default=2, help="for Spark")
    parser.add_argument(
        "--cpu",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="race scikit-learn by the CPU time of all threads, for a busy machine",
    )
    arguments = parser.parse_args()
    for part in [arguments.only] if arguments.only else parts:
        parts[part](arguments)
