"""The PyTorch operator. tests/python.sh runs these in an environment of their own."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import spmv_jit.torch
import torch

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* beta", "ignore:.*torch.jit.script")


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
        torch.testing.assert_close(operator @ X, A @ X)
    U = torch.randn(7, 2, dtype=dtype).mH
    torch.testing.assert_close(U @ operator, U @ A)
    torch.testing.assert_close(operator.T @ U.T, A.T @ U.T)


@pytest.mark.parametrize("matrix_type", [torch.float64, torch.complex128])
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_gradients_agree_with_finite_differences(matrix_type, dtype):
    operator = spmv_jit.torch.operator(sample(matrix_type).to_sparse_csr())
    X = torch.randn(5, 3, dtype=dtype, requires_grad=True)
    assert torch.autograd.gradcheck(operator.__matmul__, X, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(operator.__matmul__, X)


def test_the_result_has_the_precision_of_x():
    A, X = sample(torch.float64), torch.randn(5, 2)
    torch.testing.assert_close(spmv_jit.torch.operator(A.to_sparse()) @ X, A.float() @ X)


def test_what_cannot_be_done_is_refused():
    A = sample(torch.float32)
    with pytest.raises(ValueError, match="no gradients for the matrix"):
        spmv_jit.torch.operator(A.to_sparse().requires_grad_())
    with pytest.raises(TypeError, match="must be a sparse tensor"):
        spmv_jit.torch.operator(A)
    operator = spmv_jit.torch.operator(A.to_sparse())
    with pytest.raises(TypeError, match="no kernels for"):
        operator @ torch.ones(5, dtype=torch.bfloat16)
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
