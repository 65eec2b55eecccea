"""Runs the installed command as a user would, and reads what it prints."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DOTSCORE = shutil.which("dotscore", path=Path(sys.executable).parent)
UNSET = ("COLUMNS", "NO_COLOR", "PYTHONDONTWRITEBYTECODE")  # with the last, every run would compile the package again
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in UNSET}

ANSWERS = ROOT / "schemas/answer-quality.yaml", ROOT / "examples/answers.csv"
SCORECARD = ROOT / "schemas/scorecard.yaml", ROOT / "examples/applications.csv"
WINE = ROOT / "schemas/wine.yaml", ROOT / "examples/wine.csv"
TWO_LAYERS = ROOT / "schemas/two-layers.yaml", ROOT / "examples/two-layers.csv"

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, devices or permissions")


def require(present, reason):
    """Skips a test whose means are absent, except in CI, where every test must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@dataclass(frozen=True)
class Result:
    code: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    @property
    def records(self):
        assert self.code == 0, self.err
        return read_csv(self.out)

    def column(self, name):
        return [record[name] for record in self.records]

    def floats(self, name="score"):
        return [float(cell) for cell in self.column(name)]

    @property
    def findings(self):
        return json.loads(self.out)["findings"]

    @property
    def places(self):
        """The rule and line of each finding on standard error."""
        found = re.findall(r"(?m)^\S.*?(?::(\d+))?: error \[([a-z-]+)\]", self.err)
        return [(rule, int(line) if line else None) for line, rule in found]

    def line(self, start):
        """The words of the first line of a table that starts so."""
        assert self.code == 0, self.err
        return next(line for line in self.out.splitlines() if line.startswith(start)).removeprefix(start).split()


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@dataclass(frozen=True)
class Shell:
    folder: Path

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def schema(self, features, name="schema.yaml", **keys):
        """`features` is a list of YAML entries, or a mapping of names to weights."""
        if isinstance(features, dict):
            features = [f"{{name: {json.dumps(name)}, weight: {weight}}}" for name, weight in features.items()]
        lines = ["dotscore: 1", "name: test", "features:", *(f"  - {feature}" for feature in features)]
        return self.write(name, "\n".join([*lines, *(f"{key}: {value}" for key, value in keys.items())]) + "\n")

    def run(self, *arguments, stdin=b"", env=None):
        done = subprocess.run(
            [DOTSCORE, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=self.folder,
            env=ENVIRONMENT | (env or {}),
            timeout=120,
            check=False,
        )
        result = Result(done.returncode, done.stdout, done.stderr.decode())
        for sign in ("Traceback", "internal fault", "Warning", "Exception ignored"):
            assert sign not in result.err, result.err
        return result

    def start(self, *arguments, **streams):
        return subprocess.Popen([DOTSCORE, *map(str, arguments)], cwd=self.folder, env=ENVIRONMENT, **streams)

    def score(self, data, *flags, name="data.csv"):
        return self.run("score", "schema.yaml", self.write(name, data).name, *flags)

    def explain(self, data, *flags, name="data.csv", **more):
        return self.run("explain", "schema.yaml", self.write(name, data).name, *flags, **more)

    def check(self, data, *flags, name="data.csv"):
        return self.run("check", "schema.yaml", self.write(name, data).name, "--format", "json", *flags)

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())
