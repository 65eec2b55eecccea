"""From assessed batches to the rows that a command works on: it stops at a bad row, or sets it aside."""

from collections.abc import Iterator

import numpy as np

from dotscore_cli.core.arrays import Mask
from dotscore_cli.scan.plan import Assessed, Rows
from dotscore_cli.scan.rejects import Rejects
from dotscore_cli.scan.selection import Selection
from dotscore_cli.schema.findings import DriftError


class GoodRows:
    """Rows outside the selection or past the limit are not judged, so the result is the same for any batch size."""

    def __init__(
        self,
        batches: Iterator[Assessed],
        selection: Selection,
        rejects: Rejects | None,
        limit: int | None = None,
        empty_too: bool = False,
    ) -> None:
        """`empty_too` hands on a batch with no rows left, which still says what the output's columns are."""
        self._empty_too = empty_too
        self._batches, self._selection, self._rejects, self._room = batches, selection, rejects, limit
        self.more = False  # whether the limit left rows out
        self.failure: DriftError | None = None  # known before the rows above it have been written

    def __iter__(self) -> Iterator[Rows]:
        try:
            yield from self._rows()
        except DriftError as error:
            self.failure = error
            raise

    def _rows(self) -> Iterator[Rows]:
        found = 0
        for assessed in self._batches:
            judged, chosen = self._within_limit(assessed, *self._selection.among(assessed))
            found += int(chosen.sum())
            if (good := self._without_bad(assessed, judged, chosen)).any() or self._empty_too:
                yield assessed.rows.where(good)
            if self.failure:
                raise self.failure
            if self.more or self._selection.ends_in(assessed):
                break
        if not self.more:
            self._selection.require(found)
        if dead := self._selection.scan.dead_columns(self._batches):
            raise DriftError(*dead)

    def _within_limit(self, assessed: Assessed, judged: Mask, chosen: Mask) -> tuple[Mask, Mask]:
        """A rejected row takes up none of the limit."""
        if self._room is not None:
            counted = np.flatnonzero(chosen & ~assessed.bad if self._rejects else chosen)
            if len(counted) >= self._room:
                end = counted[self._room - 1] + 1 if self._room else 0
                self.more = bool(chosen[end:].any())
                judged[end:] = chosen[end:] = False
            self._room -= min(self._room, len(counted))
        return judged, chosen

    def _without_bad(self, assessed: Assessed, judged: Mask, chosen: Mask) -> Mask:
        if self._rejects:
            self._rejects.add(assessed, judged)
        elif (bad := chosen & assessed.bad).any():
            self.failure = DriftError(*assessed.findings_of(int(bad.argmax())))
            chosen[bad.argmax() :] = False
        return chosen & ~assessed.bad
