"""Gradients for a matrix's values, and the solve."""

import copy

import pytest
import scipy.sparse as sp
import spmv_jit.torch
import torch
from torch import func
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

pytestmark = pytest.mark.filterwarnings(
    "ignore:The .grad attribute", "ignore:Sparse .* beta", "ignore:.*torch.jit."
)


def sample(dtype, cols=5):
    """It is not symmetric, and its diagonal dominates."""
    torch.manual_seed(0)
    return torch.randn(6, cols, dtype=dtype) * (torch.rand(6, cols) < 0.5) + 6 * torch.eye(6, cols)


def both(dtype, cols=5):
    """The values, and two functions that make a matrix of such values."""
    A = sample(dtype, cols)
    at, operator = A.nonzero(as_tuple=True), spmv_jit.torch.operator(A.to_sparse_csc())
    return A[at], operator.with_values, lambda v: v.new_zeros(A.shape).index_put(at, v)


def multiply(A, X):
    return A @ X


def solve(A, X):
    if not isinstance(A, spmv_jit.torch.TorchOperator):
        return torch.linalg.solve(A, X)
    return spmv_jit.torch.solve(A, X, method="gmres", tolerance=1e-13)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("call", [multiply, solve])
def test_results_are_the_dense_ones_and_derivatives_agree_with_differences(call, dtype, transposed):
    values, ours, dense = both(dtype, 6 if call is solve else 5)

    def run(v, X, make=ours):
        return call(make(v).T if transposed else make(v), X)

    X = torch.randn(6 if transposed or call is solve else 5, 2, dtype=dtype)
    assert_close(run(values, X), run(values, X, dense))
    operands = values.requires_grad_(), X.requires_grad_()
    assert torch.autograd.gradcheck(run, operands, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(run, operands, fast_mode=True)


TRANSFORMS = {
    "make_fx": lambda f, v, X: make_fx(f)(2 * v, -X)(v, X),
    "compile": lambda f, v, X: torch.autograd.grad(
        torch.compile(f, fullgraph=True, backend="aot_eager")(v.requires_grad_(), X).sum(), v
    ),
    "vmap of values": lambda f, v, X: func.vmap(f, (0, None))(torch.stack([v, 2 * v]), X),
    "vmap of X": lambda f, v, X: func.vmap(f, (None, 1))(v, X),
    "jacrev": lambda f, v, X: func.jacrev(f, (0, 1))(v, X),
    "hessian": lambda f, v, X: func.hessian(lambda v: f(v, X).sin().sum())(v),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("call", [multiply, solve])
def test_transforms_agree_with_those_of_a_dense_matrix(call, transform):
    values, ours, dense = both(torch.float64, 6)
    X = torch.randn(6, 2, dtype=torch.float64)
    torch.compiler.reset()
    got = TRANSFORMS[transform](lambda v, X: call(ours(v), X), values, X)
    assert_close(got, TRANSFORMS[transform](lambda v, X: call(dense(v), X), values, X))


@pytest.mark.parametrize("where", ["before", "between", "after"])
def test_values_get_their_gradient_through_the_edge_of_a_compiled_graph(where):
    values, ours, dense = both(torch.float64)
    X = torch.randn(5, 2, dtype=torch.float64, requires_grad=True)

    def use(A):
        return (A.T @ torch.sparse.mm(A, X).sin()).sum()

    def broken(v):
        A = ours(2 * v)
        first = use(A)
        torch._dynamo.graph_break()
        return first + use(A)

    torch.compiler.reset()
    whole = torch.compile(use if where == "before" else ours, fullgraph=True, backend="aot_eager")
    run = {
        "before": lambda v: whole(A := ours(2 * v)) + whole(A),
        "between": torch.compile(broken, backend="aot_eager"),
        "after": lambda v: use(A := whole(2 * v)) + use(A),
    }[where]
    operands = values.requires_grad_(), X
    exact = 2 * use(dense(2 * values))
    assert_close(*(torch.autograd.grad(loss, operands) for loss in (run(values), exact)))


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_coo, torch.sparse_csc])
def test_a_sparse_tensor_gets_its_gradient_at_each_step(layout, is_compiled):
    dense, X = sample(torch.float64), torch.randn(5, 3, dtype=torch.float64)
    A = dense.to_sparse(layout=layout).requires_grad_()
    operator = spmv_jit.torch.operator(A)
    torch.compiler.reset()
    run = torch.compile(multiply, backend="aot_eager") if is_compiled else multiply
    for _ in range(2):
        (gradient,) = torch.autograd.grad(run(operator, X).square().sum(), A)
        assert_close(gradient.to_dense(), 2 * dense @ X @ X.T * (dense != 0))
        with torch.no_grad():
            A.values().mul_(2)
        dense *= 2


def test_values_that_change_at_every_step_are_followed_as_the_plan_climbs():
    A = sp.random(3000, 3000, 0.005, "csr", "f4", 0)
    operator, X = spmv_jit.torch.operator(A), torch.ones(3000, 32, requires_grad=True)
    values = torch.from_numpy(A.data)
    for _ in range(30):
        values.copy_(torch.randint(-3, 4, values.shape))
        Y = operator.with_values(values) @ X
        assert torch.equal(Y, torch.from_numpy(A @ X.detach().numpy()))
        (gradient,) = torch.autograd.grad(Y.sum(), X)
        assert torch.equal(gradient, torch.from_numpy(A.T @ X.detach().numpy()))


def test_a_copy_keeps_its_values_and_its_side():
    values, ours, dense = both(torch.float32)
    X = torch.randn(6, 2)
    assert_close(copy.deepcopy(ours(2 * values).T) @ X, dense(2 * values).T @ X)


def test_a_solve_takes_a_constant_matrix_and_refuses_what_it_cannot_follow():
    dense, b = sample(torch.float64, 6), torch.randn(6, dtype=torch.float64)
    A = sp.csr_array(dense.numpy())
    for given in A, dense.to_sparse():
        assert_close(spmv_jit.torch.solve(given, b, tolerance=1e-12), solve(dense, b))
    with pytest.raises(TypeError, match="use with_values"):
        spmv_jit.torch.solve(spmv_jit.compile(A), b)
    with pytest.raises(ValueError, match="values have shape"):
        spmv_jit.torch.operator(A).with_values(b) @ b
