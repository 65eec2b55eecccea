"""The dot product, added up in an order that no batch size or thread count changes."""

from collections.abc import Sequence

import numpy as np

from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.types import Weight

# BLAS shares a longer dot product out between threads, which changes the order of addition.
BLOCK = 8192


def dot(rows: Floats, weights: Floats) -> Floats:
    """`w·x` for each row `x` and each output's weights `w`: (rows, inputs), (outputs, inputs) → (rows, outputs).

    `rows @ weights.T` would round a row differently according to how many rows come with it.
    """
    return paired_dot(np.ascontiguousarray(rows)[:, None, :], np.ascontiguousarray(weights))


def paired_dot(x: Floats, w: Floats) -> Floats:
    """`w·x` for each pair of vectors, which lie along the last axis."""
    total: Floats = np.vecdot(x[..., :BLOCK], w[..., :BLOCK])
    for start in range(BLOCK, w.shape[-1], BLOCK):
        total += np.vecdot(x[..., start : start + BLOCK], w[..., start : start + BLOCK])
    return total


def as_matrix(weights: Sequence[Weight], outputs: int) -> Floats:
    """A row for each weight and a column for each output. A lone number stands for every output, and -0 is 0."""
    rows = [weight if isinstance(weight, tuple) else (weight,) * outputs for weight in weights]
    return np.array(rows, dtype=np.float64).reshape(len(weights), outputs) + 0.0
