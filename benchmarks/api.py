"""Times the Python API beside a scikit-learn pipeline, and Spark by the core. Each pair must agree first."""

import os
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from bench import Bench, header, row
from data import NAMES
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import dotscore_cli

CATEGORIES = NAMES[-5:]
LEVELS = np.array([f"level {number}" for number in range(8)])
TRAINING_ROWS = 5000
CORES = 2

Job = Callable[[], object]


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


def race(title: str, target: float | None, ours: Job, theirs: Job, bench: Bench, calls: int = 1) -> None:
    """Each job gives the same figures."""
    np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=1e-9)
    turns = [[seconds(job, calls) for job in (ours, theirs)] for _ in range(bench.repeats)]
    dotscore, peer = (statistics.median(times) for times in zip(*turns, strict=True))
    times = (f"{taken * 1e3:,.{0 if taken > 0.01 else 2}f} ms" for taken in (dotscore, peer))
    verdict = [f"{target}×", "yes" if peer >= target * dotscore else "**no**"] if target else []
    row(title, *times, f"{peer / dotscore:.1f}×", *verdict)


def race_to_score(title: str, target: float, pipeline: Pipeline, frame: object, bench: Bench, calls: int = 1) -> None:
    """A pipeline takes no dicts, so its time includes making a frame of them."""
    schema = dotscore_cli.from_sklearn(pipeline)

    def theirs() -> object:
        rows = [frame] if isinstance(frame, dict) else frame
        return pipeline.predict_proba(pd.DataFrame(rows) if isinstance(rows, list) else rows)[:, 1]

    race(title, target, lambda: dotscore_cli.score(schema, frame)["probability"], theirs, bench, calls)


def seconds(job: Job, calls: int = 1) -> float:
    time.sleep(0.2)  # BLAS's threads keep a core busy for a while after the job before
    start = time.perf_counter()
    for _ in range(calls):
        job()
    return (time.perf_counter() - start) / calls


def api_table(bench: Bench) -> None:
    rows = bench.rows // 2
    header("rows", "dotscore", "scikit-learn", "speed-up", "target", "met")
    for kind, categories, target in (("numbers", [], 1), ("with categories", CATEGORIES, 3)):
        frame = make_frame(rows, categories)
        pipeline = fit(frame, categories)
        race_to_score(f"{rows:,} in pandas, {kind}", target, pipeline, frame, bench)
        dicts = frame[: rows // 10].to_dict("records")
        race_to_score(f"{len(dicts):,} dicts, {kind}", 1, pipeline, dicts, bench)
        first = frame[:1]
        ones = {"Arrow": pa.Table.from_pandas(first), "Polars": pl.from_pandas(first), "pandas": first}
        for name, one in (ones | {"a dict": dicts[0]}).items():
            race_to_score(f"1 in {name}, {kind}", 3, pipeline, one, bench, calls=200)
    header("call", "dotscore", "pandas and scikit-learn", "speed-up")
    for count in (1000, rows):
        race_the_gates(frame[:count], pipeline, bench)


def race_the_gates(frame: pd.DataFrame, pipeline: Pipeline, bench: Bench) -> None:
    """Each peer works out only the figure that is compared."""
    retrained = fit(frame[::-1][: len(frame) // 2], CATEGORIES)
    old, new = map(dotscore_cli.from_sklearn, (pipeline, retrained))
    chance = pipeline.predict_proba(frame)[:, 1]
    log = frame.assign(probability=chance, bad=np.random.default_rng(3).random(len(frame)) < chance)

    def described() -> float:
        frame.drop(columns=CATEGORIES).quantile(np.linspace(0, 1, 21))
        return sum(frame[name].value_counts().sum() for name in CATEGORIES) / len(CATEGORIES)

    jobs = {
        "verify": (
            lambda: dotscore_cli.verify(old, log).figures["differing"],
            lambda: (~np.isclose(pipeline.predict_proba(frame)[:, 1], log.probability)).sum(),
        ),
        "diff": (
            lambda: dotscore_cli.diff(old, new, data=frame).figures["flips"],
            lambda: (pipeline.predict(frame) != retrained.predict(frame)).sum(),
        ),
        "audit": (
            lambda: dotscore_cli.audit(old, log, outcome="bad", ignore="probability").figures["auc"],
            lambda: roc_auc_score(log.bad, pipeline.decision_function(frame)),
        ),
        "profile": (lambda: dotscore_cli.profile(old, frame).content.rows, described),
    }
    for name, (ours, theirs) in jobs.items():
        race(f"`{name}`, {len(frame):,} rows", None, ours, theirs, bench)


def spark_table(bench: Bench) -> None:
    """From a cached DataFrame to a sink that drops the rows, so that no file is timed."""
    from pyspark.sql import SparkSession, functions

    from dotscore_cli import spark

    rows = bench.rows // 2
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.driver.host": "127.0.0.1"}
    session = SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    pipeline = fit(make_frame(TRAINING_ROWS, []), [])
    schema = dotscore_cli.from_sklearn(pipeline)
    columns = (functions.randn(seed).alias(name) for seed, name in enumerate(NAMES))
    df = session.range(rows, numPartitions=CORES).select("id", *columns).cache()
    assert df.count() == rows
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
    header(f"{rows:,} rows on `local[{CORES}]`", "rows a second for each core")
    for title, result in jobs.items():
        write = result.write.format("noop").mode("overwrite").save
        write()  # the first run starts the workers and warms the JVM
        taken = statistics.median(seconds(write) for _ in range(bench.repeats))
        row(title, f"{round(rows / taken / CORES, -4):,.0f}")
    session.stop()
