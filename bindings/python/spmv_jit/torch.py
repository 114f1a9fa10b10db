"""Sparse products on PyTorch's CPU tensors, with gradients.

>>> import spmv_jit.torch
>>> adjacency = spmv_jit.torch.operator(A)
>>> loss = (adjacency @ X).sum()
"""

from typing import Any

import torch

from ._operator import Operator, compile
from ._options import option_words
from ._torch_op import operator_of
from ._torch_tensor import TorchOperator, to_scipy
from ._torch_values import pattern_of

__all__ = ["TorchOperator", "operator", "solve"]

# Pickles name the type by this public name.
TorchOperator.__module__ = __name__


@torch.compiler.disable  # type: ignore[untyped-decorator]
def operator(A: Any, **options: Any) -> TorchOperator:
    """Plan products with a sparse tensor, a SciPy sparse matrix, or an `Operator` that is made.

    The matrix is copied, unless it is a tensor that requires gradients: each product then reads its
    values. The options are those of `spmv_jit.compile`, and `threads` is PyTorch's by default.
    """
    if isinstance(A, Operator):
        if options:
            raise TypeError("an Operator has its options already")
        return TorchOperator(A)
    options = {"threads": torch.get_num_threads(), **options}
    is_tensor = isinstance(A, torch.Tensor)
    learns = is_tensor and A.requires_grad
    if learns:
        if options.get("op", "none") != "none" or options.get("inverse"):
            raise ValueError("a matrix with gradients takes no op or inverse; use .T, or solve")
        options["calls"] = 1  # Only the pattern of this plan is used.
    made = TorchOperator(compile(to_scipy(A) if is_tensor else A, **options))
    made._is_updatable = False
    made._values, made._has_values = A if learns else None, learns
    return made


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _with_own_values(A: TorchOperator) -> Any:
    if A._is_updatable:
        raise TypeError("an Operator's values may change unseen by a graph; use with_values")
    return A.with_values(torch.from_numpy(pattern_of(operator_of(A._handle)).matrix.values))


def solve(A: Any, b: Any, **options: Any) -> Any:
    """Solve A x = b, with gradients for b and for A's values. The backward pass is a second solve.

    A is what `operator` takes or returns, and b is a vector, a matrix or a batch of matrices. The
    options are those of `spmv_jit.Solver`, with any preconditioner given by its name.
    """
    if not isinstance(options.get("preconditioner"), str | None):
        raise TypeError("the preconditioner must be a name, since it is made for A and for A.T")
    if "op" in options:
        raise ValueError("use .T for a transposed system")
    if not isinstance(A, TorchOperator):
        A = operator(A) if isinstance(A, Operator) else operator(A, calls=1)
    return (A if A._has_values else _with_own_values(A))._solve(b, option_words(options))
