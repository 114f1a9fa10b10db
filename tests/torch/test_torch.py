"""The PyTorch operator. tests/python.sh runs these in an environment of their own."""

import copy
import gc
import io
import pickle
import runpy
import subprocess
import sys
import weakref
from pathlib import Path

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


def sample(dtype):
    torch.manual_seed(0)
    return torch.randn(7, 5, dtype=dtype) * (torch.rand(7, 5) < 0.5)


@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_csc, torch.sparse_coo])
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
def test_products_agree_with_dense_ones(layout, dtype):
    A = sample(dtype)
    operator = spmv_jit.torch.operator(A.to_sparse(layout=layout))
    for shape in [(5,), (5, 3), (2, 4, 5, 3)]:
        X = torch.randn(shape, dtype=dtype)
        assert_close(operator @ X, A @ X)
    U = torch.randn(7, 2, dtype=dtype).mH
    assert_close(U @ operator, U @ A)
    assert_close(operator.T @ U.T, A.T @ U.T)


@pytest.mark.parametrize("matrix_type", [torch.float64, torch.complex128])
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_gradients_agree_with_finite_differences(matrix_type, dtype):
    operator = spmv_jit.torch.operator(sample(matrix_type).to_sparse_csr())
    X = torch.randn(5, 3, dtype=dtype, requires_grad=True)
    assert torch.autograd.gradcheck(operator.__matmul__, X, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(operator.__matmul__, X)


class Layer(torch.nn.Module):
    def __init__(self, A):
        super().__init__()
        self.A = A

    def forward(self, X):
        return (self.A @ X).sin().mT @ self.A


def both(dtype=torch.float64):
    """A layer on an `Operator`, that operator, and a layer on the same matrix made dense."""
    A = sample(dtype)
    product = spmv_jit.compile(sp.csr_array(A.numpy()))
    return Layer(spmv_jit.torch.operator(product)), product, Layer(A)


def compiled(layer, X):
    torch.compiler.reset()
    return torch.compile(layer, fullgraph=True, backend="aot_eager")


TRACERS = {
    "eager": lambda layer, X: layer,
    "make_fx": lambda layer, X: make_fx(layer)(X),
    "jit.trace": torch.jit.trace,
    "export": lambda layer, X: torch.export.export(layer, (X,)).module(),
    "strict export": lambda layer, X: torch.export.export(layer, (X,), strict=True).module(),
    "compile": compiled,
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_traced_product_follows_x_and_updates_and_has_a_gradient(tracer):
    ours, product, dense = both()
    traced = TRACERS[tracer](ours, torch.ones(5, 3, dtype=torch.float64))
    for _ in range(2):
        X = torch.randn(5, 3, dtype=torch.float64, requires_grad=True)
        assert_close(traced(X), dense(X))
        assert_close(*(torch.autograd.grad(f(X).sum(), X) for f in (traced, dense)))
        dense.A *= 2
        product.update_values(sp.csr_array(dense.A.numpy()))


@pytest.mark.parametrize("tracer", TRACERS)
def test_an_update_between_forward_and_backward_is_refused(tracer):
    ours, product, dense = both()
    X = torch.randn(5, 3, dtype=torch.float64, requires_grad=True)
    loss = TRACERS[tracer](ours, X)(X).sum()
    product.update_values(sp.csr_array(10 * dense.A.numpy()))
    with pytest.raises(RuntimeError, match="modified by update_values"):
        loss.backward()


TRANSFORMS = {
    "jvp": lambda f, X: func.jvp(f, (X,), (X.cos(),)),
    "linearize": lambda f, X: func.linearize(f, X)[1](X.cos()),
    "grad": lambda f, X: func.grad(lambda X: f(X).sum())(X),
    "hessian": lambda f, X: func.hessian(f)(X),
    "vmap": lambda f, X: func.vmap(f, 1)(torch.stack([X, 2 * X], 1)),
    "vmap of grad": lambda f, X: func.vmap(func.grad(lambda X: f(X).sum()))(torch.stack([X, -X])),
    "jacobian": lambda f, X: torch.autograd.functional.jacobian(f, X, vectorize=True),
}


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
@pytest.mark.parametrize("tracer", ["eager", "make_fx", "export"])
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transforms_agree_with_those_of_a_dense_matrix(transform, tracer):
    ours, _, dense = both()
    X = torch.randn(5, 3, dtype=torch.float64)
    assert_close(*(TRANSFORMS[transform](f, X) for f in (TRACERS[tracer](ours, X), dense)))


@pytest.mark.parametrize(
    "call",
    [
        lambda A, X: A @ X,
        lambda A, X: A.T @ X[:, 0],
        lambda A, X: X.T @ A,
        lambda A, X: A @ X.expand(2, 5, 3),
        torch.sparse.mm,
    ],
)
@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_an_operator_may_be_an_argument_of_a_transformed_function(call):
    A, X = sample(torch.float64)[:5], torch.randn(2, 5, 3, dtype=torch.float64)
    gradient = func.grad(lambda X, A: call(A, X).sin().sum())
    got = func.vmap(gradient, (0, None))(X, spmv_jit.torch.operator(A.to_sparse()))
    assert_close(got, torch.stack([gradient(x, A) for x in X]))
    with pytest.raises(RuntimeError, match="capture this operator"):
        gradient(X[0], spmv_jit.torch.operator(spmv_jit.compile(sp.csr_array(A.numpy()))))


def test_a_graph_keeps_its_matrix_alive_and_never_finds_another():
    ours, product, dense = both()
    X, alive = torch.randn(5, 3, dtype=torch.float64), weakref.ref(product)
    traced = make_fx(ours)(X)
    saved = pickle.dumps(traced._tensor_constant0)
    del ours, product
    gc.collect()
    assert_close(traced(X), dense(X))
    del traced
    gc.collect()
    assert alive() is None
    with pytest.raises(spmv_jit.Error, match="this process does not have"):
        torch.ops.spmv_jit.product(X, pickle.loads(saved), None, False, False, 7, X.dtype)


def test_a_compiled_graph_is_whole_and_serves_any_operator():
    A, X = sample(torch.float32), torch.randn(5, 3)
    both_ways = torch.compile(
        lambda A, X: torch.matmul(A.T, torch.matmul(A, X)), fullgraph=True, backend="aot_eager"
    )
    for B in A, 2 * A, A[:6], A[:4]:
        assert_close(both_ways(spmv_jit.torch.operator(B.to_sparse()), X), B.T @ (B @ X))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
@pytest.mark.parametrize("shape", [(5,), (5, 5)])
def test_a_compiled_graph_tells_the_sides_of_a_square_matrix_apart(shape, backend):
    def both_sides(A, X):
        sparse = torch.sparse.mm(A, X.view(5, -1))
        return A @ X, X @ A, A.T @ X, A.t().to("cpu") @ X, X.matmul(A), sparse

    A, X = sample(torch.float32)[:5], torch.randn(shape)
    traced = torch.compile(both_sides, fullgraph=True, backend=backend)
    assert_close(traced(spmv_jit.torch.operator(A.to_sparse()), X), both_sides(A, X))


class Buffered(torch.nn.Module):
    def __init__(self, A):
        super().__init__()
        self.register_buffer("A", A)

    def forward(self, X):
        return torch.sparse.mm(self.A, X)


def test_a_module_may_hold_it_as_a_buffer_and_its_checkpoint_is_a_tensors():
    A, X = sample(torch.float32), torch.randn(7, 3, dtype=torch.float64)
    first, second = (Buffered(spmv_jit.torch.operator(B.to_sparse()).T) for B in (A, A.flip(0)))
    plain, file = Buffered(torch.zeros(5, 7).to_sparse()), io.BytesIO()
    torch.save(first.share_memory().state_dict(), file)
    for model in second, plain:
        file.seek(0)
        model.load_state_dict(torch.load(file, weights_only=True))
        assert_close(model.to("cpu").double()(X), A.T.double() @ X)


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_buffer_is_traced_too(tracer):
    A, X = sample(torch.float32), torch.randn(5, 3)
    traced = TRACERS[tracer](Buffered(spmv_jit.torch.operator(A.to_sparse())), torch.ones(5, 3))
    assert_close(traced(X), A @ X)


def test_a_compiled_module_follows_what_is_loaded_into_its_buffer():
    A, X = sample(torch.float32), torch.randn(5, 3)
    model, other = (Buffered(spmv_jit.torch.operator(B.to_sparse())) for B in (A, A.flip(0)))
    traced = compiled(model, X)
    assert_close(traced(X), A @ X)
    model.load_state_dict(other.state_dict())
    assert_close(traced(X), A.flip(0) @ X)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda layer: pickle.loads(pickle.dumps(layer))])
def test_a_copy_of_a_model_has_a_matrix_of_its_own(clone):
    ours, product, dense = both()
    other, X = clone(Layer(ours.A.T)), torch.randn(7, 3, dtype=torch.float64)
    product.update_values(sp.csr_array(2 * dense.A.numpy()))
    assert_close(other(X), Layer(dense.A.T)(X))


@pytest.mark.parametrize(
    "call",
    [
        torch.sparse.mm,
        lambda A, X: torch.mv(A, X[:, 0]),
        lambda A, X: torch.matmul(X.T, A.t()).view(-1),
        lambda A, X: A.to("cpu", torch.float32) @ X,
        lambda A, X: (A @ X.T.contiguous().T).view(-1),
        lambda A, X: (A @ X.expand(3, 5, 4)).view(21, 4),
    ],
)
def test_it_stands_in_for_a_tensor(call):
    A, X = sample(torch.float32), torch.randn(5, 4)
    assert_close(call(spmv_jit.torch.operator(A.to_sparse()), X), call(A, X))


def test_autocast_multiplies_in_float():
    A, X = sample(torch.float32), torch.randn(5, 4).bfloat16()
    with torch.autocast("cpu"):
        Y = spmv_jit.torch.operator(A.to_sparse()) @ X
    assert_close(Y, A @ X.float())


def test_the_result_has_the_precision_of_x():
    A, X = sample(torch.float64), torch.randn(5, 2)
    assert_close(spmv_jit.torch.operator(A.to_sparse()) @ X, A.float() @ X)


def test_what_cannot_be_done_is_refused():
    A = sample(torch.float32)
    with pytest.raises(TypeError, match="must be a sparse tensor"):
        spmv_jit.torch.operator(A)
    operator = spmv_jit.torch.operator(A.to_sparse())
    with pytest.raises(TypeError, match="no kernels for"):
        operator @ torch.ones(5, dtype=torch.bfloat16)
    with pytest.raises(TypeError, match="cannot move to meta"):
        operator.to("meta")
    for call in torch.sin, torch.sum, lambda A: A + A, lambda A: A[0], lambda A: A.unsqueeze(0):
        with pytest.raises(TypeError, match=r"only multiplies|unsupported operand"):
            call(operator)
    with pytest.raises(ValueError, match="dimension mismatch"):
        operator @ torch.ones(6)


@pytest.mark.parametrize("modules", ["torch, spmv_jit", "spmv_jit, torch"])
def test_it_loads_beside_torch_in_either_order(modules):
    program = f"""
import {modules}, scipy.sparse as sp, spmv_jit.torch
X = torch.ones(10**6, 2).exp()
assert torch.equal(spmv_jit.torch.operator(sp.eye(10**6, dtype="f4"), threads=2) @ X, X)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


def test_the_example_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "graph_network.py"))
    assert "labelled rightly" in capsys.readouterr().out
