"""Explains the columns that do not fit their profile: they fit each other's, or their own in another unit."""

from collections.abc import Callable, Iterator

import numpy as np

from dotscore_cli.core.arrays import Floats

FACTORS = (100, 1000, 12, 1 / 100, 1 / 1000, 1 / 12, -1)
# Swapped or rescaled values may have drifted as well, by about half a standard deviation.
DRIFT = 0.2


def fits_better(distances: Floats, own: Floats | float, by_chance: float) -> Floats:
    """The `distances` that count as a fit, for a column that is `own` from its profile. The rest are infinite."""
    return np.where(distances < np.minimum(own / 2, by_chance + DRIFT), distances, np.inf)


def best_factor(distance_after: Callable[[float], float], own: float, by_chance: float) -> tuple[float, float]:
    """What the column seems to have been multiplied by, and how well it fits with that undone."""
    distances = fits_better(np.array([distance_after(factor) for factor in FACTORS]), own, by_chance)
    # A column that drifts across zero looks like its own mirror image, so a change of sign must fit closely.
    distances[(np.array(FACTORS) < 0) & (distances > by_chance)] = np.inf
    return FACTORS[distances.argmin()], float(distances.min())


def cycles(distances: Floats) -> Iterator[list[int]]:
    """Rings of columns in which each fits the next one's profile best. `distances` has a row for each column.

    These are top trading cycles: a column that fits its own or nothing drops out, and the others choose again.
    """
    open_ = np.ones(len(distances), dtype=bool)
    path: dict[int, None] = {}
    while open_.any():
        if not path:
            path[int(open_.argmax())] = None
        column = next(reversed(path))
        choices = np.where(open_, distances[column], np.inf)
        best = int(choices.argmin()) if np.isfinite(choices.min()) else column
        if best not in path:
            path[best] = None
            continue
        ring = list(path)[list(path).index(best) :]
        open_[ring] = False
        for member in ring:
            del path[member]
        if len(ring) > 1:
            first = ring.index(min(ring))
            yield ring[first:] + ring[:first]
