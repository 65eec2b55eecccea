"""Times dotscore beside its peers, checks that they agree, and prints the tables in benchmarks/README.md."""

import argparse
import compileall
import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

from api import api_table, spark_table
from audit import audit_table, noise_table
from bench import PEERS, Bench
from datasets import datasets_table
from export import export_table
from growth import growth_table
from shapes import SHAPES, shapes_table
from similar import similar_table
from targets import targets_table

import dotscore_cli

LIBRARIES = "numpy pyarrow polars duckdb pandas scikit-learn statsmodels shap pandera frictionless faiss-cpu pyspark"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = {
        "shapes": lambda bench: shapes_table(bench, arguments.shape),
        "targets": targets_table,
        "datasets": datasets_table,
        "growth": lambda bench: growth_table(bench, arguments.growth),
        "audit": audit_table,
        "audit-noise": noise_table,
        "similar": similar_table,
        "export": export_table,
        "api": api_table,
        "spark": spark_table,
    }
    parser.add_argument("--only", choices=tables, action="append", help="print just this table")
    parser.add_argument("--shape", choices=SHAPES, action="append", help="time just this shape")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--growth", type=int, default=10, help="how many times the rows to measure again at")
    parser.add_argument("--folder", type=Path, help="keep the data here, for the next run")
    arguments = parser.parse_args()

    for package in (Path(dotscore_cli.__file__).parent, PEERS):
        compileall.compile_dir(package, quiet=1)
    print(f"{arguments.rows:,} rows; {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in LIBRARIES.split()))
    # Each program brings its own OpenBLAS, and these choose the kernels of all.
    print(*(f"{name}={value}" for name, value in os.environ.items() if name.startswith("OPENBLAS_")))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.folder or Path(scratch), arguments.rows, arguments.repeats)
        for name in arguments.only or (["shapes"] if arguments.shape else tables):
            tables[name](bench)


if __name__ == "__main__":
    main()
