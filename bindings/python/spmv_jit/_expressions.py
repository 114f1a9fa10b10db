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


def _keeping_type(
    operator: Callable[[Any, Any], Any], kind: type[Any]
) -> Callable[[Any, Any], Any]:
    @wraps(operator)
    def wrapped(left: Any, right: Any) -> Any:
        if isinstance(right, kind):
            return right._adopt(operator(left, right._for_reading()))
        return operator(left, right)

    return wrapped


@cache
def wrap_diagonal_operators(kind: type) -> None:
    for diagonal in sp.dia_array, sp.dia_matrix:
        for name in "__add__", "__sub__", "__mul__", "__matmul__":
            setattr(diagonal, name, _keeping_type(getattr(diagonal, name), kind))
