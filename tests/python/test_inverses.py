"""Inverses, the multigrid cycle and Chebyshev series, against SciPy, pyamg and NetworkX."""

import inspect
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import networkx
import numpy as np
import pyamg
import pytest
import scipy.sparse as sp
import spmv_jit
from pyamg.relaxation.relaxation import gauss_seidel
from scipy.sparse.linalg import cg, expm_multiply, spsolve_triangular
from scipy.special import jv


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_sweeps_agree_with_scipy_and_pyamg(matrix, integers, dtype):
    A = sp.csr_array(matrix(dtype, (60, 60)) + 50 * sp.eye(60, dtype=dtype))
    b = integers(60, dtype)
    tolerance = 100 * np.finfo(dtype).eps
    lower = spmv_jit.compile(A, inverse="lower")
    L = sp.tril(A, format="csr")
    assert np.allclose(lower @ b, spsolve_triangular(L, b), tolerance, tolerance)
    assert np.allclose(L.conj().T @ (lower.H @ b), b, tolerance, 10 * tolerance)
    for inverse, sweep in (("lower", "forward"), ("upper", "backward"), ("sgs", "symmetric")):
        x = np.zeros_like(b)
        gauss_seidel(A, x, b, sweep=sweep)
        assert np.allclose(spmv_jit.compile(A, inverse=inverse) @ b, x, tolerance, tolerance)


def count_iterations(A, b, M):
    steps = []
    relative = "rtol" if "rtol" in inspect.signature(cg).parameters else "tol"
    x, info = cg(A, b, **{relative: 1e-8}, atol=0, M=M, callback=steps.append)
    assert info == 0 and np.allclose(A @ x, b, atol=1e-6)
    return len(steps)


@pytest.mark.parametrize("name", ["sgs", "ic0", "ilu0", "chebyshev"])
def test_a_preconditioner_works_alike_in_scipy_and_in_a_solver(laplacian, name):
    A, b = laplacian(30), np.arange(900.0) % 7
    M = spmv_jit.compile(A, inverse=name)
    iterations = count_iterations(A, b, M)
    assert iterations < count_iterations(A, b, None) / 2
    for given in (name, M, pickle.loads(pickle.dumps(M))):
        assert (
            abs(spmv_jit.solve(A, b, method="cg", preconditioner=given).iterations - iterations)
            <= 1
        )


def test_a_sparse_matrix_is_an_approximate_inverse(laplacian):
    scale = sp.diags(np.linspace(1, 30, 100))
    A, b = sp.csr_array(scale @ laplacian(10) @ scale), np.ones(100)
    counts = [
        spmv_jit.solve(A, b, method="cg", preconditioner=M).iterations
        for M in ("jacobi", sp.diags(1 / A.diagonal()))
    ]
    assert abs(counts[0] - counts[1]) <= 1


@pytest.mark.parametrize("elastic", [False, True])
def test_the_cycle_needs_no_more_iterations_than_pyamgs(laplacian, elastic):
    A, modes = pyamg.gallery.linear_elasticity((40, 40)) if elastic else (laplacian(60), None)
    b = np.ones(A.shape[0])
    smoother = ("chebyshev", {"degree": 2})
    hierarchy = pyamg.smoothed_aggregation_solver(
        A if elastic else sp.csr_matrix(A), modes, presmoother=smoother, postsmoother=smoother
    )
    levels = hierarchy.levels
    cycle = spmv_jit.multigrid(hierarchy)
    assert count_iterations(A, b, cycle) <= 1.1 * count_iterations(
        A, b, hierarchy.aspreconditioner()
    )
    listed = spmv_jit.multigrid(
        [(level.A, level.P, None) for level in levels[:-1]] + [levels[-1].A]
    )
    for other in (listed, pickle.loads(pickle.dumps(cycle)), cycle.T):
        assert np.allclose(other @ b, cycle @ b, 1e-5)
    assert np.allclose(cycle @ (1j * b), 1j * (cycle @ b), 1e-5)
    with pytest.raises(spmv_jit.Error, match="make it again"):
        cycle.update_values(A)


def test_a_near_null_space_makes_multigrid_stronger():
    A, modes = pyamg.gallery.linear_elasticity((40, 40), format="csr")
    b = np.ones(A.shape[0])
    M = spmv_jit.compile(A, inverse="amg", near_null_space=modes)
    assert count_iterations(A, b, M) < count_iterations(A, b, spmv_jit.compile(A, inverse="amg"))
    assert np.allclose(pickle.loads(pickle.dumps(M)) @ (1j * b), 1j * (M @ b), 1e-3)
    plain = spmv_jit.solve(A, b, preconditioner="amg").iterations
    assert spmv_jit.solve(A, 1j * b, preconditioner="amg", near_null_space=modes).iterations < plain


@pytest.mark.parametrize("t", [-0.7, 0.3, 2j, -1 + 1j])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
def test_the_exponential_agrees_with_a_dense_one(matrix, integers, t, dtype):
    A, X = matrix(dtype, (20, 20)), integers((20, 2), dtype)
    A = ((A + A.T.conj()) / 8).astype(dtype)
    values, vectors = np.linalg.eigh(A.toarray().astype(complex))
    exact = (vectors * np.exp(t * values)) @ vectors.T.conj() @ X
    error = 1000 * np.finfo(dtype).eps * abs(exact).max()
    assert np.allclose(spmv_jit.expm_multiply(A, X, t), exact, 0, error)
    y = spmv_jit.expm_multiply(spmv_jit.compile(A), X[:, 0], t)
    assert y.real.dtype == X.real.dtype and np.allclose(y, exact[:, 0], 0, error)
    with pytest.raises(ValueError, match=r"symmetric|Hermitian"):
        spmv_jit.expm_multiply(sp.triu(A), X, t)


def test_a_problem_with_no_boundary_value_is_solved(laplacian):
    A = laplacian(40)
    A = sp.csr_array(A - sp.diags(A @ np.ones(1600)))
    b = A @ np.sin(np.arange(1600))
    assert spmv_jit.solve(A, b, method="cg", preconditioner="amg").iterations < 15


@pytest.mark.parametrize(
    "levels, words",
    [
        (lambda A: [], "at least one level"),
        (lambda A: [A, A], "level 0 has no P"),
        (lambda A: [(A, A, A)], "no coarser level follows"),
        (lambda A: [(A, A[:, :5]), A], r"level 0, P\[0\] is 9 x 5"),
    ],
)
def test_a_bad_hierarchy_is_named_by_its_level(laplacian, levels, words):
    with pytest.raises(ValueError, match=words):
        spmv_jit.multigrid(levels(laplacian(3)))


@pytest.mark.parametrize("preconditioner", ["ilu0", "amg", None])
@pytest.mark.parametrize("copy", [True, False])
def test_a_solver_takes_new_values(laplacian, preconditioner, copy):
    A, b = sp.csr_array(laplacian(20) + 0.3 * sp.eye(400, k=1)), np.ones(400)
    solver = spmv_jit.Solver(
        A, method="gmres", restart=50, preconditioner=preconditioner, copy=copy
    )
    first = solver.solve(b)
    other = 2 * A
    solver.update_values(other)
    other.data[:] = 0
    assert np.allclose(2 * solver.solve(b).x, first.x)
    A.data *= 4
    solver.update_values(A.data)
    assert np.allclose(4 * solver.solve(b).x, first.x)
    with pytest.raises(ValueError, match="another pattern"):
        solver.update_values(A + sp.eye(400, k=7))


def test_a_preconditioner_is_not_updated_while_it_is_used(laplacian):
    A = laplacian(10)
    M = spmv_jit.compile(A, inverse="ic0")
    b = np.ones(100)
    before = M @ b
    with pytest.raises(RuntimeError, match="a solver is using"):
        spmv_jit.solve(A, b, preconditioner=M, progress=lambda *_: M.update_values(2 * A))
    assert np.array_equal(M @ b, before)
    assert spmv_jit.solve(A, np.ones(100), preconditioner=M).iterations < 15


def test_a_series_propagates_in_time(laplacian, integers):
    H, X, k = laplacian(12), integers((144, 2)), np.arange(50)
    coefficients = np.exp(-12j) * (2 - (k == 0)) * (-1j) ** k * jv(k, 12)
    operator = spmv_jit.compile(H)
    wanted = expm_multiply(-3j * H, X)
    assert np.allclose(operator.chebyshev(coefficients, 0, 8, X), wanted)
    assert np.allclose(operator.chebyshev(coefficients.real, 0, 8, X[:, 1]), wanted[:, 1].real)
    with pytest.raises(ValueError, match="low must be below high"):
        operator.chebyshev([1], 2, 1, X)


def test_a_personalised_walk_agrees_with_networkx():
    graph = networkx.gnp_random_graph(40, 0.06, seed=1, directed=True)
    A, weights = networkx.to_scipy_sparse_array(graph), {3: 1, 7: 2.5}
    wanted = list(
        networkx.pagerank(graph, personalization=weights, tol=1e-12, max_iter=500).values()
    )
    vector = np.bincount(list(weights), list(weights.values()), 40)
    assert np.allclose(spmv_jit.rank(A, personalization=weights), wanted, atol=1e-7)
    assert np.allclose(spmv_jit.rank(A, personalization=[vector, vector])[1], wanted, atol=1e-7)
    with pytest.raises(ValueError, match="restart weight -1"):
        spmv_jit.rank(A, personalization=-vector)


@pytest.mark.parametrize("modules", ["sklearn.cluster, spmv_jit", "spmv_jit, sklearn.cluster"])
def test_it_loads_beside_the_openmp_of_scikit_learn_in_either_order(modules):
    program = f"""
import {modules}, scipy.sparse as sp, numpy as np
x = np.arange(1e6)
sklearn.cluster.KMeans(2, n_init=1).fit(x[:9999, None])
assert np.array_equal(spmv_jit.compile(sp.eye(10**6), threads=2) @ x, x)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


@pytest.mark.parametrize("name", ["drop_in", "multigrid"])
def test_the_examples_run(name, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))
    assert capsys.readouterr().out
