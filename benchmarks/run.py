"""Times dotscore beside its peers, checks that they agree, and prints the tables in docs/performance.md."""

import argparse
import compileall
import os
import platform
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import polars as pl
from data import write_models, write_rows
from polars.testing import assert_frame_equal
from timing import Job, time_in_turns

import dotscore_cli

PEERS = Path(__file__).parent / "peers"
DOTSCORE = shutil.which("dotscore", path=Path(sys.executable).parent)


class Bench:
    def __init__(self, folder: Path, rows: int, repeats: int) -> None:
        self.folder, self.rows, self.repeats = folder, rows, repeats
        write_models(folder)
        self.large, self.small = self.data(rows), self.data(100)

    def data(self, rows: int) -> Path:
        return write_rows(self.folder / f"rows-{rows}.csv", rows)

    def ours(self, command: str, *arguments, model="linear", output="ours.csv") -> Job:
        path = self.folder / output
        return Job([DOTSCORE, command, self.folder / f"{model}.yaml", *arguments, "-o", path], path)

    def peer(self, script: str, data: Path) -> Job:
        path = self.folder / f"{script}.csv"
        return Job([sys.executable, PEERS / f"{script}.py", self.folder / "linear.yaml", data, path], path)

    def race(self, ours: Job, *peers: Job) -> None:
        time_in_turns([ours, *peers], self.repeats)
        expected = pl.read_csv(ours.output)
        for peer in peers:
            assert_frame_equal(pl.read_csv(peer.output), expected, rel_tol=1e-9, abs_tol=1e-9)
            peer.output.unlink()

    def against_peers(self) -> None:
        small, shap_small = self.ours("explain", self.small), self.peer("shap_explain", self.small)
        self.race(small, shap_small)
        table = self.ours("explain", self.small, output="ours.txt")
        first_rows = self.ours("explain", self.large, output="ours.txt")
        time_in_turns([table, first_rows], self.repeats)
        score = self.ours("score", self.large)
        sklearn, polars, duckdb = (self.peer(f"{name}_score", self.large) for name in ("sklearn", "polars", "duckdb"))
        self.race(score, sklearn, polars, duckdb)
        explain = self.ours("explain", self.large)
        shap, polars_explain = (self.peer(f"{name}_explain", self.large) for name in ("shap", "polars"))
        self.race(explain, shap, polars_explain)

        header("job", "dotscore", "peer", "ratio", "target", "met")
        faster("`score` against pandas + scikit-learn", score, sklearn, 4)
        within("`score` against Polars", score, polars, 1.4)
        within("`score` against DuckDB", score, duckdb, 1.4)
        faster("`explain` to CSV against pandas + SHAP", explain, shap, 15)
        within("`explain` to CSV against Polars", explain, polars_explain, 1.2)
        faster("`explain` of 100 rows to CSV against pandas + SHAP", small, shap_small, 5)
        faster("`explain` of 100 rows as a table against the same", table, shap_small, 5)
        faster("`explain` of the large file's first rows against the same", first_rows, shap_small, 5)

    def gates(self) -> None:
        score, check = (
            self.ours("score", self.large, model="ranged"),
            self.ours("check", self.large, model="ranged", output="ours.txt"),
        )
        pandera, frictionless = (self.peer(f"{name}_check", self.large) for name in ("pandera", "frictionless"))
        time_in_turns([score, check, pandera, frictionless], self.repeats)
        copies = [self.folder / f"copy-{number}.csv" for number in range(50)]
        for copy in copies:
            copy.hardlink_to(self.large)
        headers = self.ours("check", *copies, "--header-only", output="ours.txt")
        start_up = Job([DOTSCORE, "--version"], self.folder / "nothing")
        time_in_turns([headers, start_up], 3 * self.repeats)
        within("`check` against `score`", check, score, 1)
        faster("`check` against pandera", check, pandera, 4)
        faster("`check` against frictionless", check, frictionless, 20)
        within("`check --header-only` of 50 such files against `--version`", headers, start_up, 1.5)

    def forms(self, data: Path) -> dict[str, Job]:
        return {
            "`score`": self.ours("score", data),
            "`check`": self.ours("check", data, output="ours.txt"),
            "`score --reasons 4`": self.ours("score", data, "--reasons", "4"),
            "`score --pick highest --limit 100`": self.ours("score", data, "--pick", "highest", "--limit", "100"),
            "`score`, 10 classes": self.ours("score", data, model="classes"),
            "`score`, 3 layers": self.ours("score", data, model="layers"),
            "`explain --summary`": self.ours("explain", data, "--summary"),
            "`explain --pick closest`": self.ours("explain", data, "--pick", "closest", output="ours.txt"),
            "`explain` to CSV": self.ours("explain", data),
            "`explain --baseline` (the same file)": self.ours("explain", data, "--baseline", data),
            "`explain --long` to Parquet": self.ours("explain", data, "--long", output="ours.parquet"),
            "`explain`, 10 classes": self.ours("explain", data, model="classes"),
            "`explain`, 3 layers": self.ours("explain", data, model="layers"),
            "`diff --data`": self.ours("diff", self.folder / "retuned.yaml", "--data", data, output="ours.txt"),
        }

    def against_score(self, growth: int) -> None:
        jobs, larger = self.forms(self.large), self.forms(self.data(growth * self.rows))
        time_in_turns(list(jobs.values()), self.repeats)
        header("job", "time", "against `score`", "peak memory", f"at {growth}× the rows")
        for name, job in jobs.items():
            memory = [f"{each.peak_megabytes():.0f} MB" for each in (job, larger[name])]
            row(name, f"{job.seconds:.2f} s", f"{job.seconds / jobs['`score`'].seconds:.2f}×", *memory)
            job.output.unlink()


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def faster(name: str, ours: Job, peer: Job, target: float) -> None:
    ratio = peer.seconds / ours.seconds
    compared(name, ours, peer, f"{ratio:.1f}× faster", f"at least {target}×", ratio >= target)


def within(name: str, ours: Job, peer: Job, target: float) -> None:
    ratio = ours.seconds / peer.seconds
    compared(name, ours, peer, f"{ratio:.2f}× its time", f"at most {target}×", ratio <= target)


def compared(name: str, ours: Job, peer: Job, ratio: str, target: str, met: bool) -> None:
    row(name, f"{ours.seconds:.2f} s", f"{peer.seconds:.2f} s", ratio, target, "yes" if met else "**no**")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--growth", type=int, default=10, help="how many times the rows to measure memory at")
    parser.add_argument("--only", choices=["peers", "forms"], help="print just the first or the second table")
    arguments = parser.parse_args()

    for package in (Path(dotscore_cli.__file__).parent, PEERS):
        compileall.compile_dir(package, quiet=1)
    libraries = ("numpy", "pyarrow", "polars", "duckdb", "pandas", "scikit-learn", "shap", "pandera", "frictionless")
    print(f"{arguments.rows:,} rows; {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in libraries))
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.rows, arguments.repeats)
        if arguments.only != "forms":
            bench.against_peers()
            bench.gates()
        if arguments.only != "peers":
            bench.against_score(arguments.growth)


if __name__ == "__main__":
    main()
