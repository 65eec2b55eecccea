"""Times whole processes in turns, so that a noisy machine slows them all alike."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import psutil

# A job that takes this long varies little, and is run once.
LONG_SECONDS = 10


@dataclass
class Job:
    command: list[str | Path]
    output: Path
    stdin: Path | None = None  # a file to pipe in
    times: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    def start(self) -> subprocess.Popen:
        self.output.unlink(missing_ok=True)
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        pipe = self.stdin and subprocess.Popen(["cat", self.stdin], stdout=subprocess.PIPE).stdout
        with pipe or nullcontext():
            return subprocess.Popen(
                self.command, env=environment, stdin=pipe, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )

    def finish(self, process: subprocess.Popen) -> None:
        _, errors = process.communicate()
        if process.returncode:
            sys.exit(f"{self.command} failed:\n{errors.decode()}")

    def time(self) -> None:
        self.output.unlink(missing_ok=True)
        if hasattr(os, "sync"):  # or this job would share the machine with the writing of the last one's output
            os.sync()
        for path in (*self.command[1:], self.stdin):  # or whichever job comes first might have to fetch it from disk
            if isinstance(path, Path) and path.is_file():
                subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
        start = time.perf_counter()
        self.finish(self.start())
        self.times.append(time.perf_counter() - start)

    def peak_megabytes(self) -> float:
        """Resident memory, sampled each millisecond in a run of its own."""
        process, peak = self.start(), 0
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.001)
        self.finish(process)
        return peak / 1e6


def time_in_turns(jobs: list[Job], repeats: int) -> None:
    for _ in range(repeats):
        for job in jobs:
            if not job.times or job.times[0] < LONG_SECONDS:
                job.time()
