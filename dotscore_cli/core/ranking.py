"""Each query's best keys so far. Ties go to the earlier key."""

import numpy as np

from dotscore_cli.core.arrays import Floats, Ints


class Ranking:
    """A row for each query, best first. It widens to `top` as keys come, so a huge `top` costs nothing."""

    def __init__(self, queries: int, top: int) -> None:
        self._top = top
        self.scores: Floats = np.empty((queries, 0))
        self.keys: Ints = np.empty((queries, 0), np.int64)

    def floor(self) -> Floats:
        """The score that a later key must beat."""
        full = self.scores.shape[1] == self._top
        return self.scores[:, -1].copy() if full else np.full(len(self.scores), -np.inf)

    def add(self, queries: Ints, keys: Ints, scores: Floats) -> None:
        """Takes pairs in the order of query and then key. The keys come after all that were added before."""
        if not len(queries):
            return
        touched, starts, counts = np.unique(queries, return_index=True, return_counts=True)
        held, most = self.scores.shape[1], int(counts.max())
        room = ((0, 0), (0, most))
        all_scores = np.pad(self.scores[touched], room, constant_values=-np.inf)
        all_keys = np.pad(self.keys[touched], room)
        places = np.repeat(np.arange(len(touched)), counts), held + np.arange(len(queries)) - np.repeat(starts, counts)
        all_scores[places], all_keys[places] = scores, keys

        if (wider := min(self._top, held + most) - held) > 0:
            self.scores = np.pad(self.scores, ((0, 0), (0, wider)), constant_values=-np.inf)
            self.keys = np.pad(self.keys, ((0, 0), (0, wider)))
        best = np.argsort(-all_scores, axis=1, kind="stable")[:, : self._top]
        self.scores[touched] = np.take_along_axis(all_scores, best, axis=1)
        self.keys[touched] = np.take_along_axis(all_keys, best, axis=1)
