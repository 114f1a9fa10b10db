"""Where random walks restart, as the arrays that the library takes."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._matrix import Array, lendable

Weights: TypeAlias = ArrayLike | Mapping[int, float] | None


def restart_nodes(given: ArrayLike, rows: int) -> Array:
    nodes = np.asarray(given)
    if nodes.size and nodes.dtype.kind not in "iu":
        raise TypeError(f"nodes are integers, not {nodes.dtype}")
    outside = nodes[(nodes < 0) | (nodes >= rows)]
    if outside.size:
        raise ValueError(f"node {outside[0]} is outside 0..{rows - 1}")
    return nodes.astype(np.int64, "C")


def restart_weights(given: Weights, rows: int) -> Array:
    if isinstance(given, Mapping):
        weights = np.zeros(rows)
        weights[restart_nodes(list(given), rows)] = list(given.values())
        return weights
    weights = lendable(np.asarray(given), np.dtype(np.float64))
    if weights.shape[-1:] != (rows,):
        raise ValueError(f"the personalization has shape {weights.shape}, not {(rows,)}")
    return weights
