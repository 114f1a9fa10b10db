"""The exponential of a symmetric or Hermitian matrix, times a vector."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._matrix import Array, Matrix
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
    result: Array = A._for_each_vector(
        x, np.iscomplexobj(t), lambda plan, vector, y: plan.exponential(t, vector, y)
    )
    return result
