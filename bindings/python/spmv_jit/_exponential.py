"""The exponential of a symmetric or Hermitian matrix, times a vector."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._matrix import Array, Matrix, lendable, working_type
from ._operator import Operator
from ._options import Options, option_words
from ._plans import Plans

if TYPE_CHECKING:
    from typing_extensions import Unpack


def expm_multiply(A: Any, x: ArrayLike, t: complex = 1, **options: "Unpack[Options]") -> Array:
    """Return ``exp(t * A) @ x``, for a vector or matrix x and a real or complex t.

    A is a symmetric or Hermitian sparse matrix, which is planned with the options. For many calls,
    give an `Operator`, whose plan is kept.
    """
    if not isinstance(A, Operator):
        words = option_words({"calls": "adaptive", **options})
        A = Operator(Plans(Matrix.of(A, copy=False), words, copy=False), False, False)
    elif options:
        raise ValueError("an operator has its options already; give them to compile")
    x = np.asarray(x)
    if x.ndim not in (1, 2) or x.shape[0] != A.shape[1]:
        raise ValueError(f"dimension mismatch: cannot multiply {A.shape} by {x.shape}")
    dtype = working_type(A.dtype, x.dtype)
    if np.iscomplexobj(t):
        dtype = working_type(dtype, np.dtype(np.complex64))
    plan = A._plans.get(A._view, dtype)
    vectors = lendable(np.atleast_2d(x.T), dtype)
    results = np.empty((len(vectors), A.shape[0]), dtype)
    for vector, y in zip(vectors, results, strict=True):
        plan.exponential(t, vector, y)
    return results.T if x.ndim == 2 else results[0]
