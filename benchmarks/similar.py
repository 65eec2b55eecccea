"""Times `dotscore similar` beside faiss as whole processes, and checks that they agree."""

import sys
from pathlib import Path

import numpy as np
from bench import DOTSCORE, PEERS, Bench, header, row
from timing import Job, time_in_turns

QUERIES, TOP, GROWTH = 1000, 5, 4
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


def similar_table(bench: Bench) -> None:
    header("dimensions", "metric", "dotscore", "faiss", "ratio", "memory", f"at {GROWTH}× the keys", "faiss's memory")
    for width in (384, 1536):
        queries = write_vectors(bench.folder / "queries.npy", QUERIES, width, seed=1)
        keys = write_vectors(bench.folder / "keys.npy", bench.rows // 20, width, seed=2)
        more_keys = write_vectors(bench.folder / "more-keys.npy", GROWTH * bench.rows // 20, width, seed=2)
        for metric in ("dot", "cosine", "attention"):
            job = ours(queries, keys, metric)
            peers = [] if metric == "attention" else [faiss(queries, keys, metric)]
            time_in_turns([job, *peers], bench.repeats)
            seconds = ratio = its_memory = ""
            for peer in peers:
                require_agreement(job, peer)
                seconds, ratio = f"{peer.seconds:.2f} s", f"{job.seconds / peer.seconds:.2f}×"
                its_memory = f"{peer.peak_megabytes():,.0f} MB"
            memory = [f"{each.peak_megabytes():.0f} MB" for each in (job, ours(queries, more_keys, metric))]
            row(f"{width:,}", f"`{metric}`", f"{job.seconds:.2f} s", seconds, ratio, *memory, its_memory)
