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
from ._plans import View

_KEY_BYTES = 16  # No two processes draw the same key, so a saved graph never finds a wrong matrix.

_RULES = ("setup_context", "backward", "jvp", "vmap")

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


def register(op: Any, kernel: Any, fake: Any, rules: Any) -> None:
    """`rules` has the methods of a `torch.autograd.Function`, but for `forward`.

    `torch.library.custom_op` would register a backward pass alone. Its operators lose a tangent in
    silence, and `torch.func.grad` refuses them. So autograd and `torch.func` each get a Function.
    """

    def redispatch(*arguments: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return op(*arguments)

    def for_autograd(run: Any) -> Any:
        """A Function that has no `setup_context` is applied in a third of the time."""

        def forward(ctx: Any, *arguments: Any) -> Any:
            rules.setup_context(ctx, arguments, result := run(*arguments))
            return result

        return _function(op, forward=forward, backward=rules.backward, jvp=rules.jvp)

    kernel = torch.compiler.disable(kernel)
    direct, indirect = for_autograd(kernel), for_autograd(redispatch)
    transformed = _function(
        op, forward=redispatch, **{name: getattr(rules, name) for name in _RULES}
    )

    def differentiate(keys: Any, *arguments: Any) -> Any:
        """The dispatcher is not asked again if it could only choose the kernel."""
        next_key = (keys & torch._C._after_autograd_keyset).highestPriorityTypeId()
        return (direct if next_key == torch.DispatchKey.CPU else indirect)(*arguments)

    torch.library.register_fake(op, fake, lib=_library)
    _library.impl(op, kernel, "CPU")
    _library.impl(op, differentiate, "Autograd", with_keyset=True)
    _library.impl(op, transformed, "FuncTorchDynamicLayerFrontMode")


def _function(op: Any, **methods: Any) -> Any:
    """The `apply` of a Function with these methods. A `grad_fn` shows the operator's name."""
    members = {name: staticmethod(method) for name, method in methods.items()}
    kind: Any = type(op.name().replace("::", "_"), (torch.autograd.Function,), members)
    return kind.apply


def define(name: str, signature: str) -> Any:
    _library.define(name + signature, tags=[torch.Tag.pt2_compliant_tag])
    return getattr(torch.ops.spmv_jit, name).default


def as_array(tensor: Any) -> Any:
    """A kernel runs with gradients off, so it need not detach a tensor, which takes time."""
    return tensor.numpy(force=torch.is_grad_enabled() or tensor.is_conj() or tensor.is_neg())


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
    plans, x = operator._plans, as_array(X if X.dtype == dtype else X.to(dtype))
    transposed, conjugated = operator._view
    view = View(transposed != transpose, conjugated != conjugate and x.dtype.kind == "c")
    before = plans.version
    y = plans.times(view, x)
    if version is not None and version.item() != plans.version:
        raise RuntimeError(
            "a matrix that is needed for gradient computation has been modified by update_values "
            "since the forward pass; update it after backward, or use an operator for each step"
        )
    return torch.from_numpy(y), torch.from_numpy(np.array(before))


def _fake(
    X: Any, handle: Any, version: Any, transpose: bool, conjugate: bool, rows: int, dtype: Any
) -> tuple[Any, Any]:
    return X.new_empty((rows, X.shape[1]), dtype=dtype), X.new_empty((), dtype=torch.int64)


class _Rules:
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


register(product, _multiply, _fake, _Rules)
