"""A count of rows on standard error, while a long run is watched on a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

QUIET_SECONDS = 1.0
SECONDS_BETWEEN = 0.2


class Counter:
    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS
        self._width = 0

    def show(self, rows: int) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + SECONDS_BETWEEN
            self._draw(f"{rows:,} rows read")

    def clear(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, text: str) -> None:
        print(f"{text:{self._width}}", end="\r", file=sys.stderr, flush=True)
        self._width = len(text)


@contextmanager
def progress() -> Iterator[Counter | None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    counter = Counter()
    try:
        yield counter
    finally:
        counter.clear()
