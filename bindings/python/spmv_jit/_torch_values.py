"""The operators whose matrix has its values in a tensor: a product, a sampled product and a solve.

The handle names only the pattern. The derivatives of each are made of these same three, so they can
be taken to any order. All the tensors of one call have the same type, and blocks are matrices.
"""

import weakref
from typing import Any

import torch

from ._operator import Operator
from ._pattern import Pattern
from ._torch_op import as_array, define, operator_of, register

_patterns: weakref.WeakKeyDictionary[Operator, Pattern] = weakref.WeakKeyDictionary()

# Y = A X, or A^T X, and `rows` is that of Y.
weighted = define(
    "weighted", "(Tensor values, Tensor X, Tensor handle, bool transpose, SymInt rows) -> Tensor"
)
# The elements of U V^H at the entries.
sampled = define("sampled", "(Tensor U, Tensor V, Tensor handle, SymInt entries) -> Tensor")
# X = A^-1 B, or A^-T B. The options are words, as in C.
solved = define(
    "solved", "(Tensor values, Tensor B, Tensor handle, bool transpose, str options) -> Tensor"
)


def pattern_of(operator: Operator) -> Pattern:
    return _patterns.get(operator) or _patterns.setdefault(operator, Pattern(operator))


def _multiply(values: Any, X: Any, handle: Any, transpose: bool, rows: int) -> Any:
    Y = pattern_of(operator_of(handle)).multiply(as_array(values), as_array(X), transpose)
    return torch.from_numpy(Y)


def _sample(U: Any, V: Any, handle: Any, entries: int) -> Any:
    return torch.from_numpy(pattern_of(operator_of(handle)).sample(as_array(U), as_array(V)))


def _solve(values: Any, B: Any, handle: Any, transpose: bool, options: str) -> Any:
    pattern = pattern_of(operator_of(handle))
    return torch.from_numpy(pattern.solve(as_array(values), as_array(B), transpose, options))


def _gradient_for_values(G: Any, X: Any, handle: Any, transpose: bool, entries: int) -> Any:
    """That of A X, or of A^T X, whose own gradient is G."""
    return sampled(X, G, handle, entries).conj() if transpose else sampled(G, X, handle, entries)


def _map(op: Any, widens: bool, size: int, dimensions: tuple[Any, ...], *arguments: Any) -> Any:
    """A batch of blocks is one wider block, if the operator `widens`. Any other takes a loop."""
    first, second, *rest = arguments
    if dimensions[2] is not None:
        raise ValueError("vmap cannot go over a batch of spmv_jit operators")
    if widens and dimensions[0] is None:
        X = second.movedim(dimensions[1], 2)
        return op(first, X.flatten(1), *rest).unflatten(1, X.shape[1:]), 2
    batches = [
        [tensor] * size if dimension is None else tensor.unbind(dimension)
        for tensor, dimension in zip((first, second), dimensions, strict=False)
    ]
    return torch.stack([op(*pair, *rest) for pair in zip(*batches, strict=True)]), 0


def _rules(op: Any, backward: Any, jvp: Any, keeps_result: bool = False) -> Any:
    """The derivatives are given the saved tensors, and then the operator's other arguments."""

    class Rules:
        @staticmethod
        def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
            first, second, handle, *ctx.arguments = inputs
            saved = (first, output if keeps_result else second, handle)
            ctx.save_for_backward(*saved)
            ctx.save_for_forward(*saved)

        @staticmethod
        def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
            pair = backward(ctx.needs_input_grad, gradient, *ctx.saved_tensors, *ctx.arguments)
            return *pair, None, *[None] * len(ctx.arguments)

        @staticmethod
        def jvp(ctx: Any, first: Any, second: Any, *_: Any) -> Any:
            return jvp(op, first, second, *ctx.saved_tensors, *ctx.arguments)

        @staticmethod
        def vmap(info: Any, dimensions: tuple[Any, ...], *arguments: Any) -> Any:
            return _map(op, op is not sampled, info.batch_size, dimensions, *arguments)

    return Rules


def _bilinear_jvp(op: Any, da: Any, db: Any, a: Any, b: Any, *rest: Any) -> Any:
    return op(da, b, *rest) + op(a, db, *rest)


def _weighted_backward(
    needs: Any, G: Any, values: Any, X: Any, handle: Any, transpose: bool, rows: int
) -> tuple[Any, Any]:
    return (
        _gradient_for_values(G, X, handle, transpose, values.shape[0]) if needs[0] else None,
        weighted(values.conj(), G, handle, not transpose, X.shape[0]) if needs[1] else None,
    )


def _sampled_backward(
    needs: Any, g: Any, U: Any, V: Any, handle: Any, entries: int
) -> tuple[Any, Any]:
    return (
        weighted(g, V, handle, False, U.shape[0]) if needs[0] else None,
        weighted(g.conj(), U, handle, True, V.shape[0]) if needs[1] else None,
    )


def _solved_backward(
    needs: Any, G: Any, values: Any, X: Any, handle: Any, transpose: bool, options: str
) -> tuple[Any, Any]:
    dB = solved(values.conj(), G, handle, not transpose, options)
    if not needs[0]:
        return None, dB
    return -_gradient_for_values(dB, X, handle, transpose, values.shape[0]), dB


def _solved_jvp(
    op: Any, dvalues: Any, dB: Any, values: Any, X: Any, handle: Any, transpose: bool, options: str
) -> Any:
    change = dB - weighted(dvalues, X, handle, transpose, X.shape[0])
    return op(values, change, handle, transpose, options)


register(
    weighted,
    _multiply,
    lambda values, X, handle, transpose, rows: X.new_empty((rows, X.shape[1])),
    _rules(weighted, _weighted_backward, _bilinear_jvp),
)
register(
    sampled,
    _sample,
    lambda U, V, handle, entries: U.new_empty((entries,)),
    _rules(sampled, _sampled_backward, _bilinear_jvp),
)
register(
    solved,
    _solve,
    lambda values, B, *_: B.new_empty(B.shape),
    _rules(solved, _solved_backward, _solved_jvp, keeps_result=True),
)
