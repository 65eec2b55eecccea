"""Times `dotscore similar` beside faiss as whole processes, checks that they agree, and prints a table."""

import argparse
import compileall
import os
import platform
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
from bench import DOTSCORE, PEERS, header, row
from timing import Job, time_in_turns

import dotscore_cli

TOP = 5
CHUNK = 10_000


def write_vectors(path: Path, count: int, width: int, seed: int) -> Path:
    random = np.random.default_rng(seed)
    vectors = np.lib.format.open_memmap(path, "w+", np.float32, (count, width))
    for start in range(0, count, CHUNK):
        random.standard_normal(dtype=np.float32, out=vectors[start : start + CHUNK])
    vectors.flush()
    return path


def ours(queries: Path, keys: Path, metric: str) -> Job:
    output = queries.with_name("ours.csv")
    return Job([DOTSCORE, "similar", queries, keys, "--metric", metric, "--top", str(TOP), "-o", output], output)


def faiss(queries: Path, keys: Path, metric: str) -> Job:
    output = queries.with_name("faiss.csv")
    return Job([sys.executable, PEERS / "faiss_similar.py", queries, keys, metric, str(TOP), output], output)


def require_agreement(first: Job, second: Job) -> None:
    """faiss adds up in float32, so it may order two keys otherwise where their scores are that close."""
    mine, theirs = (np.loadtxt(job.output, delimiter=",", skiprows=1) for job in (first, second))
    np.testing.assert_array_equal(mine[:, [0, 2]], theirs[:, [0, 2]])
    np.testing.assert_allclose(mine[:, 3], theirs[:, 3], rtol=1e-5)
    assert (mine[:, 1] == theirs[:, 1]).mean() > 0.998


def compare(folder: Path, width: int, arguments: argparse.Namespace) -> None:
    queries = write_vectors(folder / "queries.npy", arguments.queries, width, seed=1)
    keys = write_vectors(folder / "keys.npy", arguments.keys, width, seed=2)
    more_keys = write_vectors(folder / "more-keys.npy", arguments.growth * arguments.keys, width, seed=2)
    for metric in ("dot", "cosine", "attention"):
        job = ours(queries, keys, metric)
        peers = [] if metric == "attention" else [faiss(queries, keys, metric)]
        time_in_turns([job, *peers], arguments.repeats)
        against = ["", "", ""]
        for peer in peers:
            require_agreement(job, peer)
            ratio = f"{job.seconds / peer.seconds:.2f}× its time"
            against = [f"{peer.seconds:.2f} s", f"{peer.peak_megabytes():.0f} MB", ratio]
        memory = [f"{each.peak_megabytes():.0f} MB" for each in (job, ours(queries, more_keys, metric))]
        row(f"{width:,}", f"`{metric}`", f"{job.seconds:.2f} s", *memory, *against)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--keys", type=int, default=100_000)
    parser.add_argument("--widths", type=int, nargs="+", default=[384, 1536])
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--growth", type=int, default=4, help="how many times the keys to measure memory at")
    arguments = parser.parse_args()

    compileall.compile_dir(Path(dotscore_cli.__file__).parent, quiet=1)
    print(f"{arguments.queries:,} queries, {arguments.keys:,} keys, float32, top {TOP}", end="; ")
    print(f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}")
    # Each side brings its own OpenBLAS, and these settings choose the kernels of both.
    settings = [f"{name}={value}" for name, value in sorted(os.environ.items()) if name.startswith("OPENBLAS_")]
    print(", ".join([*(f"{name} {version(name)}" for name in ("numpy", "faiss-cpu")), *settings]))
    growth = f"at {arguments.growth}× the keys"
    header("dimensions", "metric", "dotscore", "peak memory", growth, "faiss", "its peak memory", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        for width in arguments.widths:
            compare(Path(folder), width, arguments)


if __name__ == "__main__":
    main()
