"""Sparse products on PyTorch's CPU tensors, with gradients.

>>> import spmv_jit.torch
>>> adjacency = spmv_jit.torch.operator(A)
>>> loss = (adjacency @ X).sum()
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from ._matrix import Matrix
from ._operator import Operator, compile
from ._options import option_words
from ._plans import Plans
from ._torch_op import handle_for, product
from ._torch_values import pattern_of, solved, weighted

__all__ = ["TorchOperator", "operator", "solve"]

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
        self._values: Any = None  # A vector or a sparse tensor, which is read at each product.
        self._is_updatable = True

    @property
    def product(self) -> Operator:
        return self._product._transpose() if self._transposed else self._product

    def _alike(self) -> "TorchOperator":
        """It shares the handle, since a tracer cannot follow the making of another."""
        other = TorchOperator.__new__(TorchOperator)
        other._product, other._handle, other.shape = self._product, self._handle, self.shape
        other._dtype, other._transposed = self._dtype, self._transposed
        other._values, other._is_updatable = self._values, self._is_updatable
        return other

    def t(self) -> "TorchOperator":
        other = self._alike()
        other._transposed, other.shape = not self._transposed, self.shape[::-1]
        return other

    def with_values(self, values: Any) -> "TorchOperator":
        """The same pattern with this vector as its values, to which gradients flow.

        They are in the CSR order of the matrix that was given to `operator`, even after `.T`.
        """
        if not isinstance(values, torch.Tensor) or values.layout != torch.strided:
            raise TypeError("the values must be a dense tensor")
        if values.ndim != 1:
            raise ValueError(f"the values must have one dimension, and not {values.ndim}")
        other = self._alike()
        other._values = values
        if values.is_floating_point() or values.is_complex():
            other._dtype = torch.promote_types(values.dtype, torch.float32)
        return other

    def _vector_of_values(self) -> Any:
        if self._values.layout == torch.strided:
            return self._values
        A, matrix = _in_csr(self._values), self._product._plans.matrix
        pairs = (A.crow_indices(), matrix.outer), (A.col_indices(), matrix.inner)
        if not all(np.array_equal(now.numpy(), then) for now, then in pairs):
            raise ValueError("the pattern of the sparse tensor has changed; make a new operator")
        return A.values()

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

    def cpu(self) -> "TorchOperator":
        return self

    def float(self) -> "TorchOperator":
        return self.to(torch.float32)

    def double(self) -> "TorchOperator":
        return self.to(torch.float64)

    # With these, a module can hold it as a buffer, and save and load it as a sparse tensor.
    device, is_meta, ndim = torch.device("cpu"), False, 2

    @property
    def dtype(self) -> Any:
        return self._dtype

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        return self.ndim

    def is_complex(self) -> bool:
        return bool(self._dtype.is_complex)

    def is_floating_point(self) -> bool:
        return not self.is_complex()

    def detach(self) -> Any:
        """A copy of the matrix as a sparse tensor, which is what `state_dict` then holds."""
        A = self._product._to_scipy().tocsr()
        if self._values is not None:
            values = self._vector_of_values().numpy(force=True)
            A = sp.csr_array((values, A.indices, A.indptr), A.shape)
        A = (A.T if self._transposed else A).tocoo()
        places = torch.from_numpy(np.stack([A.row, A.col]))
        return torch.sparse_coo_tensor(
            places, torch.tensor(A.data), A.shape, check_invariants=False
        ).coalesce()

    def copy_(self, A: Any) -> "TorchOperator":
        """Becomes an operator for this sparse tensor, with the same options."""
        if self._values is not None or self._is_updatable:
            raise TypeError("its values belong to a tensor or an Operator, so load them into that")
        plans = Plans(Matrix.of(_to_scipy(A), copy=True), self._product._plans._options, copy=True)
        TorchOperator.__init__(self, Operator(plans, False, False))
        self._is_updatable = False
        return self

    def _type_for(self, X: Any) -> Any:
        if X.dtype in _HALVES and not torch.is_autocast_enabled("cpu"):
            raise TypeError(f"there are no kernels for {X.dtype}; use X.float()")
        if not (X.is_floating_point() or X.is_complex()):
            return self._dtype
        least = torch.complex64 if self._dtype.is_complex else torch.float32
        return torch.promote_types(X.dtype, least)

    def _times_block(self, X: Any) -> Any:
        dtype, rows = self._type_for(X), self.shape[0]
        if self._values is None:
            X = X.float() if X.dtype in _HALVES else X
            return product(X, self._handle, None, self._transposed, False, rows, dtype)[0]
        values = self._vector_of_values().to(dtype)
        return weighted(values, X.to(dtype), self._handle, self._transposed, rows)

    def __matmul__(self, X: Any) -> Any:
        return _by_blocks(self._times_block, X) if isinstance(X, torch.Tensor) else NotImplemented

    def __rmatmul__(self, X: Any) -> Any:
        if not isinstance(X, torch.Tensor):
            return NotImplemented
        times = self.T.__matmul__  # torch.compile cannot trace `@` here.
        return times(X.mT).mT.contiguous() if X.ndim > 1 else times(X)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, operands: Any = (), keywords: Any = None
    ) -> Any:
        if function not in _PRODUCTS or len(operands) != 2 or keywords:
            return NotImplemented
        left, right = operands
        return left.__matmul__(right) if isinstance(left, cls) else right.__rmatmul__(left)

    def __getstate__(self) -> dict[str, Any]:
        others = ("_transposed", "shape", "_dtype", "_values", "_is_updatable")
        return {"product": self._product} | {name: getattr(self, name) for name in others}

    def __setstate__(self, state: dict[str, Any]) -> None:
        TorchOperator.__init__(self, state["product"])
        self.__dict__.update((name, state[name]) for name in state if name != "product")

    def __repr__(self) -> str:
        return f"spmv_jit.torch.operator({self.product!r})"


def _by_blocks(function: Any, X: Any) -> Any:
    """Applies a function of matrices to a vector, a matrix or a batch of matrices."""
    if not X.is_cpu or X.layout != torch.strided:
        raise TypeError(f"X must be a dense tensor on the CPU, not {X.layout} on {X.device}")
    if X.ndim == 1:
        return function(X.unsqueeze(1)).squeeze(1)
    if X.ndim <= 2:
        return function(X)
    rows_first = X.movedim(-2, 0)
    Y = function(rows_first.flatten(1))
    return Y.unflatten(1, rows_first.shape[1:]).movedim(0, -2).contiguous()


def _in_csr(A: Any) -> Any:
    if A.layout == torch.strided or A.ndim != 2 or A.dense_dim():
        raise TypeError("A must be a sparse tensor with two sparse dimensions")
    return A.cpu() if A.layout == torch.sparse_csr else A.cpu().to_sparse_coo().to_sparse_csr()


def _to_scipy(A: Any) -> Any:
    B = _in_csr(A.detach())
    arrays = (B.values(), B.col_indices(), B.crow_indices())
    values, columns, offsets = (array.numpy(force=True) for array in arrays)
    if max(len(values), *B.shape) < 2**31:
        columns, offsets = columns.astype("int32"), offsets.astype("int32")
    return sp.csr_array((values, columns, offsets), shape=(B.shape[0], B.shape[1]))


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
    made = TorchOperator(compile(_to_scipy(A) if is_tensor else A, **options))
    made._values, made._is_updatable = A if learns else None, False
    return made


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
    if A._values is not None:
        values = A._vector_of_values()
    elif A._is_updatable:
        raise TypeError("an Operator's values may change unseen by a graph; use with_values")
    else:
        values = torch.from_numpy(pattern_of(A._product).matrix.values)
    words = option_words(options)
    dtype = A._type_for(b)
    return _by_blocks(
        lambda B: solved(values.to(dtype), B.to(dtype), A._handle, A._transposed, words), b
    )
