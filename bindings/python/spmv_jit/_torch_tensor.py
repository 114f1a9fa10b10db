"""An operator as a tensor that has no elements of its own.

PyTorch's compiler puts `@` and `sparse.mm` in a graph only if both operands are tensors. It takes
this one apart into its handle and its values, and runs the methods here on stand-ins for those.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch.autograd.forward_ad import unpack_dual

from ._matrix import Matrix
from ._operator import Operator
from ._plans import Plans
from ._torch_op import handle_for, operator_of, product
from ._torch_values import solved, weighted

_HALVES = (torch.float16, torch.bfloat16)
_TYPES = {"f": torch.float32, "d": torch.float64, "F": torch.complex64, "D": torch.complex128}

_PRODUCTS = {
    *(torch.matmul, torch.mm, torch.mv, torch.sparse.mm, torch.spmm),
    *(torch.Tensor.matmul, torch.Tensor.mm, torch.Tensor.mv),
}
_aten = torch.ops.aten
_MULTIPLYING = ("mm", "mv", "bmm", "_sparse_addmm")
_TRANSPOSING = ("t", "transpose", "permute")
_RESHAPING = ("expand", "unsqueeze", "view", "_unsafe_view")

# A graph holds a call of a method whole. Nor may the compiler look into one that it has left out.
_untraced: Callable[[Callable[..., Any]], Callable[..., Any]] = torch.compiler.disable


class TorchOperator(torch.Tensor):  # type: ignore[misc]
    """What `operator` returns. As with a tensor, X may be a vector, a matrix or a batch of them.

    The result has the precision of X, to which the matrix is rounded if need be.
    """

    _handle: Any
    _size: Any  # These two are the tensor's own, which are slow to ask for.
    _dtype: Any
    _values: Any = None  # A vector or a sparse tensor, which is read at each product.
    _has_values = False
    _transposed = False
    _is_updatable = True
    _is_rebuilt = False  # The compiler made it, so gradients reach its values only through it.
    _is_detached = False

    def __new__(cls, product: Operator | None = None) -> "TorchOperator":
        """A pickle gives no operator here, and then gives the state."""
        if product is None:
            return _blank(None, (0, 0), torch.float32)
        return _blank(handle_for(product), product.shape, _TYPES[product._key[1].char])

    @property
    def product(self) -> Operator:
        stored = operator_of(self._handle)
        return stored._transpose() if self._transposed else stored

    def _alike(self, values: Any, dtype: Any = None, transposes: bool = False) -> Any:
        """Another with this handle, which autograd knows nothing of."""
        other = _blank(self._handle, self._size[:: -1 if transposes else 1], dtype or self._dtype)
        other._values, other._has_values = values, values is not None
        other._transposed, other._is_updatable = self._transposed != transposes, self._is_updatable
        return other

    def _derive(self, values: Any, dtype: Any = None, transposes: bool = False) -> Any:
        """The same, but tied to a vector that needs gradients. A transform follows that itself."""
        if (
            values is None
            or not values.requires_grad
            or values.layout != torch.strided
            or torch._C._are_functorch_transforms_active()
            or unpack_dual(values).tangent is not None
        ):
            return self._alike(values, dtype, transposes)
        with torch.enable_grad():
            return _Wrap.apply(values, lambda: self._alike(values, dtype, transposes))

    def _followed_values(self) -> Any:
        if self._has_values and self._values is None:
            # They are in a sparse tensor, which the compiler cannot hold. It ends its graph at any
            # question about a tensor's elements, and runs the call as it is.
            torch.equal(self._handle, self._handle)
            raise RuntimeError("a graph cannot read a sparse tensor's values; use with_values")
        if not (self._is_rebuilt and self._has_values and torch.is_grad_enabled()):
            return self._values
        if self._values.requires_grad and not self.requires_grad:
            raise RuntimeError("the values have come to require gradients; call with_values again")
        return _Unwrap.apply(self) if self._values.layout == torch.strided else self._values

    @_untraced
    def t(self) -> Any:
        return self._derive(self._followed_values(), transposes=True)

    T = property(t)

    def with_values(self, values: Any) -> Any:
        """The same pattern with this vector as its values, to which gradients flow.

        They are in the CSR order of the matrix that was given to `operator`, even after `.T`.
        """
        return self._with_values(values)  # The compiler follows a bound method as far as this.

    @_untraced
    def _with_values(self, values: Any) -> Any:
        if not isinstance(values, torch.Tensor) or values.layout != torch.strided:
            raise TypeError("the values must be a dense tensor")
        if values.ndim != 1:
            raise ValueError(f"the values must have one dimension, and not {values.ndim}")
        has_type = values.is_floating_point() or values.is_complex()
        return self._derive(
            values, torch.promote_types(values.dtype, torch.float32) if has_type else None
        )

    def _vector_of_values(self) -> Any:
        if (values := self._followed_values()).layout == torch.strided:
            return values
        A, matrix = _in_csr(values), operator_of(self._handle)._plans.matrix
        pairs = (A.crow_indices(), matrix.outer), (A.col_indices(), matrix.inner)
        if not all(np.array_equal(now.numpy(), then) for now, then in pairs):
            raise ValueError("the pattern of the sparse tensor has changed; make a new operator")
        return A.values()

    def to(self, *arguments: Any, **keywords: Any) -> Any:
        """As a tensor's, for the CPU. A product takes its precision from X, so nothing changes."""
        target = torch.empty(0, dtype=self._dtype, device="cpu").to(*arguments, **keywords)
        if target.device.type != "cpu":
            raise TypeError(f"the operator runs on the CPU, and cannot move to {target.device}")
        if not (target.is_complex() or (target.is_floating_point() and not self._dtype.is_complex)):
            raise TypeError(f"an operator of {self._dtype} cannot become {target.dtype}")
        return self

    def float(self) -> Any:
        return self.to(torch.float32)

    def double(self) -> Any:
        return self.to(torch.float64)

    def share_memory_(self) -> Any:
        """It has no storage to share. Another process gets a pickle."""
        return self

    # ---- Products and solves ----

    def _type_for(self, X: Any) -> Any:
        if X.dtype in _HALVES and not torch.is_autocast_enabled("cpu"):
            raise TypeError(f"there are no kernels for {X.dtype}; use X.float()")
        if not (X.is_floating_point() or X.is_complex()):
            return self._dtype
        least = torch.complex64 if self._dtype.is_complex else torch.float32
        return torch.promote_types(X.dtype, least)

    def _times_block(self, X: Any) -> Any:
        dtype, rows = self._type_for(X), self._size[0]
        if not self._has_values:
            X = X.float() if X.dtype in _HALVES else X
            return product(X, self._handle, None, self._transposed, False, rows, dtype)[0]
        values = self._vector_of_values().to(dtype)
        return weighted(values, X.to(dtype), self._handle, self._transposed, rows)

    @_untraced
    def __matmul__(self, X: Any) -> Any:
        return _by_blocks(self._times_block, X) if isinstance(X, torch.Tensor) else NotImplemented

    @_untraced
    def __rmatmul__(self, X: Any) -> Any:
        if not isinstance(X, torch.Tensor):
            return NotImplemented
        return (self.T @ X.mT).mT.contiguous() if X.ndim > 1 else self.T @ X

    @_untraced
    def _solve(self, b: Any, options: str) -> Any:
        values = self._vector_of_values().to(dtype := self._type_for(b))
        return _by_blocks(
            lambda B: solved(values, B.to(dtype), self._handle, self._transposed, options), b
        )

    # ---- What PyTorch asks of a tensor ----

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, operands: Any = (), keywords: Any = None
    ) -> Any:
        if function in _PRODUCTS and len(operands) == 2 and not keywords:
            left, right = operands
            return left.__matmul__(right) if isinstance(left, cls) else right.__rmatmul__(left)
        if function is torch.Tensor.copy_:
            return _load(*operands[:2])
        with torch._C.DisableTorchFunctionSubclass():
            result = function(*operands, **keywords or {})
            if isinstance(result, cls) and result.ndim != 2:
                raise TypeError("a spmv_jit operator only multiplies and solves, as one matrix")
            return result

    @classmethod
    def __torch_dispatch__(
        cls, function: Any, types: Any, operands: Any = (), keywords: Any = None
    ) -> Any:
        """Autograd needs these few. It adds the gradients of one operator, which `_Unwrap` made."""
        A = operands[0]
        if function in (_aten.detach.default, _aten.clone.default):
            other = A._alike(None if A._values is None else function(A._values))
            other._has_values, other._is_rebuilt = A._has_values, True
            other._is_detached = A._is_detached or function is _aten.detach.default
            return other
        if function is _aten.add.Tensor and all(_is_gradient(M) for M in operands):
            return _as_gradient(A, A._values + operands[1]._values)
        if (result := _in_parts(function, *operands, **keywords or {})) is not None:
            return result
        raise TypeError(f"a spmv_jit operator only multiplies and solves, so it has no {function}")

    def __tensor_flatten__(self) -> tuple[list[str], Any]:
        is_vector = self._values is not None and self._values.layout == torch.strided
        facts = self._dtype, self._has_values, self._transposed, self._is_updatable
        return ["_handle", "_values"] if is_vector else ["_handle"], facts

    @staticmethod
    def __tensor_unflatten__(parts: dict[str, Any], facts: Any, size: Any, strides: Any) -> Any:
        A = _blank(parts["_handle"], size, facts[0])
        A._has_values, A._transposed, A._is_updatable = facts[1:]
        A._values, A._is_rebuilt = parts.get("_values"), True
        return A

    # ---- Saving ----

    def to_sparse(self) -> Any:
        """A copy of the matrix as a sparse tensor."""
        A = operator_of(self._handle)._to_scipy().tocsr()
        if self._has_values:
            values = self._vector_of_values().numpy(force=True)
            A = sp.csr_array((values, A.indices, A.indptr), A.shape)
        A = (A.T if self._transposed else A).tocoo()
        places = torch.from_numpy(np.stack([A.row, A.col]))
        return torch.sparse_coo_tensor(
            places, torch.tensor(A.data), A.shape, check_invariants=False
        ).coalesce()

    def __reduce_ex__(self, protocol: Any) -> Any:
        """What `state_dict` holds is detached, and is saved as a sparse tensor."""
        if self._is_detached:
            return self.to_sparse().__reduce_ex__(protocol)
        state = {name: getattr(self, name) for name in ("_transposed", "_values", "_is_updatable")}
        return TorchOperator, (), {"product": operator_of(self._handle), **state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        A = TorchOperator(state["product"])
        A._is_updatable = state.get("_is_updatable", True)
        if (values := state.get("_values")) is not None:
            A = A.with_values(values) if values.layout == torch.strided else A._alike(values)
        torch.utils.swap_tensors(self, A.T if state.get("_transposed") else A)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        if self._is_detached:
            return self.to_sparse()
        other = TorchOperator()
        other.__setstate__(copy.deepcopy(self.__reduce_ex__(2)[2], memo))
        return other

    def __repr__(self) -> str:
        if type(self._handle) is not torch.Tensor:
            return f"spmv_jit.torch.operator(<traced, of shape {tuple(self._size)}>)"
        return f"spmv_jit.torch.operator({self.product!r})"


def _blank(handle: Any, size: Any, dtype: Any) -> TorchOperator:
    A: TorchOperator = torch.Tensor._make_wrapper_subclass(
        TorchOperator, size, dtype=dtype, device="cpu"
    )
    A._handle, A._size, A._dtype = handle, tuple(size)[-2:], dtype
    return A


def _as_gradient(like: Any, values: Any) -> Any:
    A = like._alike(values)
    A._is_rebuilt = True
    return A


def _is_gradient(A: Any) -> bool:
    """Only a backward pass may add operators, since nothing checks that their patterns agree."""
    return isinstance(A, TorchOperator) and torch._C._current_graph_task_id() >= 0


def _in_parts(function: Any, A: Any, *rest: Any, **scalars: Any) -> Any:
    """One of the steps that PyTorch makes of a product and its gradient, or None for any other.

    They come when `torch.func.grad` has hidden an operator, as it does each tensor in its
    arguments. An operator may then have leading dimensions, along which it repeats.
    """
    name = function.overloadpacket.__name__
    if name not in _MULTIPLYING + _TRANSPOSING + _RESHAPING:
        return None
    if any(isinstance(M, TorchOperator) and (M._has_values or M._is_updatable) for M in (A, *rest)):
        raise RuntimeError("its values may change, so let the function capture this operator")
    if name == "_sparse_addmm":
        Y, beta = scalars.get("alpha", 1) * (rest[0] @ rest[1]), scalars.get("beta", 1)
        return Y + beta * A if beta else Y
    if name in _MULTIPLYING:
        return A @ rest[0]
    shape, transposes = function(torch.empty(A.shape, device="meta"), *rest).shape, False
    if name in _TRANSPOSING:
        axes = torch.Size(range(2, 2 + A.ndim))
        moved = function(torch.empty(axes, device="meta"), *rest).shape
        if sorted(moved[-2:]) != list(axes[-2:]):
            return None
        transposes = moved[-1] != axes[-1]
    if shape[-2:] != A._size[:: -1 if transposes else 1]:
        return None
    other = _blank(A._handle, shape, A._dtype)
    other._transposed, other._is_updatable = A._transposed != transposes, False
    return other


class _Wrap(torch.autograd.Function):  # type: ignore[misc]
    """A compiled graph has gradients only for whole tensors. That of an operator is one with the
    same pattern, and with the gradient of the values as its values."""

    @staticmethod
    def forward(ctx: Any, values: Any, make: Any) -> Any:
        return make()

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None]:
        return gradient._values, None


class _Unwrap(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, A: Any) -> Any:
        ctx.like = A._alike(None)
        return A._values.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        return _as_gradient(ctx.like, gradient)


def _load(target: Any, source: Any) -> Any:
    """`target.copy_(source)`. An operator is planned again, with the same options."""
    source = source.to_sparse() if isinstance(source, TorchOperator) else source
    if not isinstance(target, TorchOperator):
        return target.copy_(source)
    if target._has_values or target._is_updatable:
        raise TypeError("its values belong to a tensor or an Operator, so load them into that")
    if tuple(source.shape) != target._size or source.is_complex() > target._dtype.is_complex:
        raise ValueError(f"{target!r} cannot take {tuple(source.shape)} of {source.dtype}")
    options = operator_of(target._handle)._plans._options
    plans = Plans(Matrix.of(to_scipy(source), copy=True), options, copy=True)
    target._handle, target._transposed = handle_for(Operator(plans, False, False)), False
    return target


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


def to_scipy(A: Any) -> Any:
    B = _in_csr(A.detach())
    arrays = (B.values(), B.col_indices(), B.crow_indices())
    values, columns, offsets = (array.numpy(force=True) for array in arrays)
    if max(len(values), *B.shape) < 2**31:
        columns, offsets = columns.astype("int32"), offsets.astype("int32")
    return sp.csr_array((values, columns, offsets), shape=(B.shape[0], B.shape[1]))
