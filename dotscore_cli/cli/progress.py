"""A count of rows, with a bar where the size is known, on standard error, while a long run is watched on a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dotscore_cli.render.screen import Screen

QUIET_SECONDS = 1.0
SECONDS_BETWEEN = 0.2
BAR = 20


class Counter:
    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS
        self._first: tuple[float, float] | None = None  # a time and the share read by then, to give the pace
        self._width = 0

    def show(self, rows: int, share: float | None = None) -> None:
        now = time.monotonic()
        if share is not None and (self._first is None or share < self._first[1]):
            self._first = now, share
        if now >= self._due:
            self._due, text = now + SECONDS_BETWEEN, f"{rows:,} rows read"
            if share is not None and self._first:
                began, start = self._first
                text = f"[{'#' * int(BAR * share):-<{BAR}}] {share:4.0%}  {text}"
                if share > start:
                    minutes, seconds = divmod(round((now - began) * (1 - share) / (share - start)), 60)
                    text += f", {minutes}:{seconds:02} left"
            self._draw(text[: Screen.plain(sys.stderr).width])  # a line that wraps cannot be drawn over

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
