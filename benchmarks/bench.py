"""What the benchmarks share: a folder of data, the jobs to time in it, and lines of Markdown tables."""

import shutil
import sys
from pathlib import Path

import polars as pl
from data import write_models, write_rows
from polars.testing import assert_frame_equal
from timing import Job

PEERS = Path(__file__).parent / "peers"
DOTSCORE = shutil.which("dotscore", path=Path(sys.executable).parent)
READERS = {
    ".csv": pl.read_csv,
    ".tsv": lambda path: pl.read_csv(path, separator="\t"),
    ".jsonl": pl.read_ndjson,
    ".parquet": pl.read_parquet,
}


class Bench:
    def __init__(self, folder: Path, rows: int, repeats: int) -> None:
        self.folder, self.rows, self.repeats = folder, rows, repeats
        self.models = write_models(folder)

    def data(self, rows: int) -> Path:
        return write_rows(self.folder / f"{rows}-rows.csv", rows)

    def ours(self, command: str, *arguments, model="linear", output="ours.csv", stdin=None) -> Job:
        path, schema = self.folder / output, [self.folder / f"{model}.yaml"] if model else []
        return Job([DOTSCORE, command, *schema, *arguments, "-o", path], path, stdin=stdin)

    def peer(self, script: str, data: Path | str, *options, model="linear", ending="csv", stdin=None) -> Job:
        path, schema = self.folder / f"{script}.{ending}", self.folder / f"{model}.yaml"
        return Job([sys.executable, PEERS / f"{script}.py", schema, data, path, *options], path, stdin=stdin)

    def require_agreement(self, ours: Job, *peers: Job) -> None:
        read = READERS[ours.output.suffix]
        expected = read(ours.output)
        for peer in peers:
            assert_frame_equal(read(peer.output), expected, rel_tol=1e-9, abs_tol=1e-9)
            peer.output.unlink()


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def faster(name: str, ours: Job, peer: Job, target: float) -> None:
    ratio = peer.seconds / ours.seconds
    _compared(name, ours, peer, f"{ratio:.1f}× faster", f"at least {target}×", ratio >= target)


def within(name: str, ours: Job, peer: Job, target: float) -> None:
    ratio = ours.seconds / peer.seconds
    _compared(name, ours, peer, f"{ratio:.2f}× its time", f"at most {target}×", ratio <= target)


def _compared(name: str, ours: Job, peer: Job, ratio: str, target: str, met: bool) -> None:
    row(name, f"{ours.seconds:.2f} s", f"{peer.seconds:.2f} s", ratio, target, "yes" if met else "**no**")
