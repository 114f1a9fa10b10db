"""The operator `torch.ops.spmv_jit.product`, which PyTorch's tracers and transforms all see.

Such an operator takes only tensors and plain values, so it names its matrix by a handle: a tensor
that holds a random key. A graph that holds the handle keeps the matrix alive.
"""

import os
import weakref
from typing import Any

import numpy as np
import torch

from ._core import Error
from ._operator import Operator

_KEY_BYTES = 16  # No two processes draw the same key, so a saved graph never finds a wrong matrix.

_operators: dict[bytes, Operator] = {}
_library = torch.library.Library("spmv_jit", "DEF")


def operator_of(handle: Any) -> Operator:
    operator = _operators.get(handle.numpy().tobytes())
    if operator is None:
        raise Error(
            "the graph names a spmv_jit operator that this process does not have; "
            "save the model and not its graph, and trace it again after loading"
        )
    return operator


def register(name: str, kernel: Any, fake: Any, derivatives: Any) -> None:
    """`torch.library.custom_op` would register a backward pass alone. Its operators lose a tangent
    in silence, and `torch.func.grad` refuses them. So autograd and `torch.func` get a Function."""
    torch.library.register_kernel(f"spmv_jit::{name}", "cpu", kernel, lib=_library)
    torch.library.register_fake(f"spmv_jit::{name}", fake, lib=_library)
    _library.impl(name, derivatives.apply, "Autograd")
    _library.impl(name, derivatives.apply, "FuncTorchDynamicLayerFrontMode")


def define(name: str, signature: str) -> Any:
    _library.define(name + signature, tags=[torch.Tag.pt2_compliant_tag])
    return getattr(torch.ops.spmv_jit, name).default


def handle_for(operator: Operator) -> Any:
    key = os.urandom(_KEY_BYTES)
    array = np.frombuffer(bytearray(key), np.uint8)
    _operators[key] = operator
    weakref.finalize(array, _operators.pop, key)
    with torch.inference_mode(False):  # A backward pass could not save an inference tensor.
        return torch.from_numpy(array)


# Y = A X, for a matrix X. A is the handle's matrix, transposed and conjugated as the flags say, and
# `rows` and `dtype` are those of Y. The second result is A's version. A derivative gives that back
# as `version`, and is refused if A has been updated since.
product = define(
    "product",
    "(Tensor X, Tensor handle, Tensor? version, bool transpose, bool conjugate, "
    "SymInt rows, ScalarType dtype) -> (Tensor, Tensor)",
)


def _multiply(
    X: Any, handle: Any, version: Any, transpose: bool, conjugate: bool, rows: int, dtype: Any
) -> tuple[Any, Any]:
    operator = operator_of(handle)
    x = X.to(dtype).contiguous().numpy(force=True)
    before = operator._plans.version
    y = operator._derive(transpose, conjugate, x.dtype).apply(x)
    if version is not None and int(version) != operator._plans.version:
        raise RuntimeError(
            "a matrix that is needed for gradient computation has been modified by update_values "
            "since the forward pass; update it after backward, or use an operator for each step"
        )
    return torch.from_numpy(y).contiguous(), torch.tensor(before, device="cpu")


def _fake(
    X: Any, handle: Any, version: Any, transpose: bool, conjugate: bool, rows: int, dtype: Any
) -> tuple[Any, Any]:
    return X.new_empty((rows, X.shape[1]), dtype=dtype), X.new_empty((), dtype=torch.int64)


class _Derivatives(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(*arguments: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return product(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, Any]) -> None:
        X, handle, _, *ctx.arguments = inputs
        ctx.cols, ctx.dtype = X.shape[0], X.dtype
        ctx.save_for_backward(handle, output[1])
        ctx.save_for_forward(handle, output[1])

    @staticmethod
    def backward(ctx: Any, gradient: Any, _: Any) -> tuple[Any, ...]:
        transpose, conjugate, _, dtype = ctx.arguments
        dX, _ = product(gradient, *ctx.saved_tensors, not transpose, not conjugate, ctx.cols, dtype)
        return (dX if ctx.dtype.is_complex else dX.real), *[None] * 6

    @staticmethod
    def jvp(ctx: Any, tangent: Any, *_: Any) -> tuple[Any, None]:
        return product(tangent, *ctx.saved_tensors, *ctx.arguments)[0], None

    @staticmethod
    def vmap(info: Any, dimensions: tuple[Any, ...], X: Any, *rest: Any) -> tuple[Any, Any]:
        """A batch of blocks is one wider block."""
        if dimensions[1] is not None:
            raise ValueError("vmap cannot go over a batch of spmv_jit operators")
        X = X.movedim(dimensions[0], 2)
        Y, version = product(X.flatten(1), *rest)
        return (Y.unflatten(1, X.shape[1:]), version), (2, None)


register("product", _multiply, _fake, _Derivatives)
