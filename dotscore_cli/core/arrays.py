"""Short names for the kinds of NumPy array in use, and a search of one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]


def set_in(mask: Mask) -> tuple[Ints, Ints]:
    """As `np.nonzero` of a matrix, but far quicker, and in the order of its memory."""
    if mask.flags.c_contiguous:
        return np.divmod(np.flatnonzero(mask), mask.shape[1])
    columns, rows = np.divmod(np.flatnonzero(mask.T), mask.shape[0])
    return rows, columns
