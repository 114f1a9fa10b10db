"""Sparse products on PyTorch's CPU tensors, with gradients.

>>> import spmv_jit.torch
>>> adjacency = spmv_jit.torch.operator(A)
>>> loss = (adjacency @ X).sum()
"""

from typing import Any

import scipy.sparse as sp
import torch

from ._operator import Operator, compile

__all__ = ["TorchOperator", "operator"]


class _Product(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(X: Any, product: Operator) -> Any:
        x = X.numpy(force=True)
        return torch.from_numpy(product._in_precision_of(x.dtype).apply(x))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, Operator], output: Any) -> None:
        ctx.product, ctx.is_complex = inputs[1], inputs[0].is_complex()

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None]:
        result = _Product.apply(gradient, ctx.product.H)
        return result if ctx.is_complex else result.real, None

    @staticmethod
    def jvp(ctx: Any, tangent: Any, _: None) -> Any:
        return _Product.apply(tangent, ctx.product)


def _checked(X: Any) -> Any:
    if X.device.type != "cpu" or X.layout != torch.strided:
        raise TypeError(f"X must be a dense tensor on the CPU, not {X.layout} on {X.device}")
    if X.dtype in (torch.float16, torch.bfloat16):
        raise TypeError(f"there are no kernels for {X.dtype}; use X.float()")
    return X


class TorchOperator:
    """What `operator` returns. As with a tensor, X may be a vector, a matrix or a batch of them.

    The result has the precision of X, to which the matrix is rounded if need be.
    """

    def __init__(self, product: Operator) -> None:
        self.product = product
        self.shape = torch.Size(product.shape)

    @property
    def T(self) -> "TorchOperator":
        return TorchOperator(self.product._transpose())

    def __matmul__(self, X: Any) -> Any:
        if not isinstance(X, torch.Tensor):
            return NotImplemented
        if _checked(X).ndim <= 2:
            return _Product.apply(X, self.product)
        rows_first = X.movedim(-2, 0)
        Y = _Product.apply(rows_first.flatten(1), self.product)
        return Y.unflatten(1, rows_first.shape[1:]).movedim(0, -2)

    def __rmatmul__(self, X: Any) -> Any:
        if not isinstance(X, torch.Tensor):
            return NotImplemented
        return (self.T @ X.mT).mT if X.ndim > 1 else self.T @ X

    def __repr__(self) -> str:
        return f"spmv_jit.torch.operator({self.product!r})"


def _to_scipy(A: Any) -> Any:
    if A.requires_grad:
        raise ValueError("there are no gradients for the matrix; give A.detach()")
    if A.layout == torch.strided or A.ndim != 2 or A.dense_dim():
        raise TypeError("A must be a sparse tensor with two sparse dimensions")
    B = A.cpu() if A.layout == torch.sparse_csr else A.cpu().to_sparse_coo().to_sparse_csr()
    arrays = (B.values(), B.col_indices(), B.crow_indices())
    values, columns, offsets = (array.numpy(force=True) for array in arrays)
    if max(len(values), *B.shape) < 2**31:
        columns, offsets = columns.astype("int32"), offsets.astype("int32")
    return sp.csr_array((values, columns, offsets), shape=(B.shape[0], B.shape[1]))


def operator(A: Any, **options: Any) -> TorchOperator:
    """Plan products with a sparse tensor, a SciPy sparse matrix, or an `Operator` that is made.

    The matrix is copied, and has no gradient. The options are those of `spmv_jit.compile`, and
    `threads` is PyTorch's present number by default.
    """
    if isinstance(A, Operator):
        if options:
            raise TypeError("an Operator has its options already")
        return TorchOperator(A)
    A = _to_scipy(A) if isinstance(A, torch.Tensor) else A
    return TorchOperator(compile(A, **{"threads": torch.get_num_threads(), **options}))
