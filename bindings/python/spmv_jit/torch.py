"""Sparse products on PyTorch's CPU tensors, with gradients.

>>> import spmv_jit.torch
>>> adjacency = spmv_jit.torch.operator(A)
>>> loss = (adjacency @ X).sum()
"""

from typing import Any

import scipy.sparse as sp
import torch

from ._operator import Operator, compile
from ._torch_op import handle_for, product

__all__ = ["TorchOperator", "operator"]

_HALVES = (torch.float16, torch.bfloat16)
_TYPES = {"f": torch.float32, "d": torch.float64, "F": torch.complex64, "D": torch.complex128}

# `Tensor.matmul` must stay out. For `A @ X`, torch.compile calls it with the operands exchanged.
_PRODUCTS = (torch.matmul, torch.mm, torch.mv, torch.sparse.mm, torch.spmm)


class TorchOperator:
    """What `operator` returns. As with a tensor, X may be a vector, a matrix or a batch of them.

    The result has the precision of X, to which the matrix is rounded if need be.
    """

    def __init__(self, product: Operator) -> None:
        self._product, self._handle, self._transposed = product, handle_for(product), False
        self.shape = torch.Size(product.shape)
        self._dtype = _TYPES[product._key[1].char]

    @property
    def product(self) -> Operator:
        return self._product._transpose() if self._transposed else self._product

    def t(self) -> "TorchOperator":
        """The transpose shares the handle, since a tracer cannot follow the making of another."""
        other = TorchOperator.__new__(TorchOperator)
        other._product, other._handle = self._product, self._handle
        other._dtype, other._transposed = self._dtype, not self._transposed
        other.shape = self.shape[::-1]
        return other

    @property
    def T(self) -> "TorchOperator":
        return self.t()

    def to(self, *arguments: Any, **keywords: Any) -> "TorchOperator":
        """As a tensor's, for the CPU. A product takes its precision from X, so nothing changes."""
        target = torch.empty(0, dtype=self._dtype, device="cpu").to(*arguments, **keywords)
        if target.device.type != "cpu":
            raise TypeError(f"the operator runs on the CPU, and cannot move to {target.device}")
        if not (target.is_complex() or (target.is_floating_point() and not self._dtype.is_complex)):
            raise TypeError(f"an operator of {self._dtype} cannot become {target.dtype}")
        return self

    def _times_block(self, X: Any) -> Any:
        if X.dtype in _HALVES:
            if not torch.is_autocast_enabled("cpu"):
                raise TypeError(f"there are no kernels for {X.dtype}; use X.float()")
            X = X.float()
        if X.is_floating_point() or X.is_complex():
            least = torch.complex64 if self._dtype.is_complex else torch.float32
            dtype = torch.promote_types(X.dtype, least)
        else:
            dtype = self._dtype
        return product(X, self._handle, None, self._transposed, False, self.shape[0], dtype)[0]

    def __matmul__(self, X: Any) -> Any:
        if not isinstance(X, torch.Tensor):
            return NotImplemented
        if X.device.type != "cpu" or X.layout != torch.strided:
            raise TypeError(f"X must be a dense tensor on the CPU, not {X.layout} on {X.device}")
        if X.ndim == 1:
            return self._times_block(X.unsqueeze(1)).squeeze(1)
        if X.ndim <= 2:
            return self._times_block(X)
        rows_first = X.movedim(-2, 0)
        Y = self._times_block(rows_first.flatten(1))
        return Y.unflatten(1, rows_first.shape[1:]).movedim(0, -2).contiguous()

    def __rmatmul__(self, X: Any) -> Any:
        if not isinstance(X, torch.Tensor):
            return NotImplemented
        return (self.T @ X.mT).mT.contiguous() if X.ndim > 1 else self.T @ X

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, operands: Any = (), keywords: Any = None
    ) -> Any:
        if function not in _PRODUCTS or len(operands) != 2 or keywords:
            return NotImplemented
        left, right = operands
        return left.__matmul__(right) if isinstance(left, cls) else right.__rmatmul__(left)

    def __getstate__(self) -> dict[str, Any]:
        return {"product": self.product}

    def __setstate__(self, state: dict[str, Any]) -> None:
        TorchOperator.__init__(self, state["product"])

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


@torch.compiler.disable  # type: ignore[untyped-decorator]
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
