"""Keeps the best rows of a stream, in one pass."""

from collections.abc import Callable, Iterator

import numpy as np

from dotscore_cli.core.arrays import Floats
from dotscore_cli.core.model import Model
from dotscore_cli.jobs.rows import Rows


class Best:
    """Holds at most about twice `limit` rows. The lowest key wins, and the earlier row on a tie."""

    def __init__(self, model: Model, key: Callable[[Rows], Floats], limit: int | None) -> None:
        self._model, self._key, self._limit = model, key, limit
        self._parts: list[Rows] = []
        self._worst: float | None = None
        self.seen = 0

    @property
    def more(self) -> bool:
        return self._limit is not None and self.seen > self._limit

    def add(self, rows: Rows) -> None:
        self.seen += len(rows)
        if self._worst is not None:
            rows = rows.where(self._key(rows) < self._worst)
        if len(rows):
            self._parts.append(rows)
        if self._limit is not None and sum(map(len, self._parts)) > 2 * self._limit:
            self._parts = list(self.ranked(self._limit))
            self._worst = float(self._key(self._parts[-1])[-1])

    def ranked(self, size: int) -> Iterator[Rows]:
        if self._parts:
            rows = Rows.join(self._parts, self._model)
            order = np.argsort(self._key(rows), kind="stable")[: self._limit]
            for start in range(0, len(order), size):
                yield rows.take(order[start : start + size])
