"""Keeps the sparse types through an expression whose left operand is one of SciPy's diagonal ones.

Python asks the right operand first only if it is a subclass of the left, and SciPy never declines a
sparse operand. So `I - A` and `diags(d) @ A` would be plain, whatever A's own methods did. These
operators of SciPy's two DIA types are therefore wrapped, once a matrix of this package is made.
For any other right operand they do what they did.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import scipy.sparse as sp


def _asking_right_first(operator: Callable[[Any, Any], Any], reflected: str, kind: type) -> Any:
    @wraps(operator)
    def wrapped(left: Any, right: Any) -> Any:
        return getattr(right, reflected)(left) if isinstance(right, kind) else operator(left, right)

    return wrapped


@cache
def wrap_diagonal_operators(kind: type) -> None:
    for diagonal in sp.dia_array, sp.dia_matrix:
        for name in "add", "sub", "mul", "matmul":
            operator = getattr(diagonal, f"__{name}__")
            setattr(diagonal, f"__{name}__", _asking_right_first(operator, f"__r{name}__", kind))
