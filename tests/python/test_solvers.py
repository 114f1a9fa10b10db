"""The library's solvers agree with direct ones, and never call a failure a success."""

import _thread
import pickle
import threading
import time

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla
import spmv_jit
from numpy.testing import assert_allclose


@pytest.mark.parametrize("method", ["cg", "bicgstab", "d4-bicgstab", "d4-direct"])
def test_each_method_agrees_with_a_direct_solve(laplacian, integers, method):
    A = laplacian(14)
    solver = spmv_jit.Solver(A, method=method, tolerance=1e-12)
    for b in integers(196), integers(392, np.int32)[::2]:
        solution = solver.solve(b)
        assert solution.outcome == "converged" and solution.residual <= 1e-12
        assert_allclose(solution.x, np.linalg.solve(A.toarray(), b), atol=1e-9)
    assert solver.solve(b, guess=solution.x).iterations <= 1
    assert method in repr(solver)


def test_one_call_solves_in_the_common_type(laplacian, integers):
    A, b = laplacian(6).astype(np.int32), integers(36, np.complex128)
    x = spmv_jit.solve(A, b, method="cg", preconditioner="jacobi").x
    assert_allclose(A @ x, b, atol=1e-6)
    assert spmv_jit.solve(A.astype(np.float32), b.real.astype(np.float32)).x.dtype == np.float32


@pytest.mark.parametrize("preconditioner", [None, "ic0", "amg", lambda residual: residual / 4])
@pytest.mark.parametrize(
    ("types", "common"),
    [("f4 f8 f4", "f8"), ("f4 f4 f8", "f8"), ("f4 c8 f4", "c8"), ("f8 f4 c8", "c16")],
)
def test_a_solver_promotes_as_one_call_does(laplacian, preconditioner, types, common):
    of_matrix, of_b, of_guess = types.split()
    A, guess = laplacian(6).astype(of_matrix), np.ones(36, of_guess)
    b = np.exp(1j * np.arange(36))
    b = (b if of_b == "c8" else b.real).astype(of_b)
    exact, tolerance = np.linalg.solve(laplacian(6).toarray(), b), 1000 * np.finfo(common).eps
    options = {"method": "cg", "preconditioner": preconditioner}
    options["tolerance"] = tolerance / 10
    solver = spmv_jit.Solver(A, **options)
    for x in solver.solve(b, guess).x, spmv_jit.solve(A, b, guess, **options).x:
        assert x.dtype == common
        assert_allclose(x, exact, atol=tolerance)
    solver.update_values(2 * A)
    assert_allclose(solver.solve(b, guess).x, exact / 2, atol=tolerance)


def test_an_update_reaches_every_type_that_a_solver_has_met(laplacian):
    A, b = laplacian(6), np.ones(36)
    solver = spmv_jit.Solver(A)
    before = [solver.solve(factor * b).x for factor in (1, 1j)]
    solver.update_values(2 * A)
    assert_allclose([2 * solver.solve(factor * b).x for factor in (1, 1j)], before, 1e-6)


def test_an_update_with_doubles_makes_a_solver_double(laplacian):
    A, b = laplacian(6) / 3, np.ones(36, np.float32)
    solver = spmv_jit.Solver(A.astype(np.float32), tolerance=1e-13)
    solver.update_values(A)
    assert_allclose(solver.solve(b).x, np.linalg.solve(A.toarray(), b), 1e-11)


def test_callbacks_precondition_watch_and_stop(laplacian, integers):
    A, b = laplacian(14), integers(196)
    exact = sla.LinearOperator(A.shape, sla.splu(A.tocsc()).solve, dtype=float)
    assert spmv_jit.solve(A, b, method="cg", preconditioner=exact).iterations == 1
    seen = []
    solution = spmv_jit.solve(A, b, progress=lambda _, residual: seen.append(residual))
    assert spmv_jit.solve(A, b, progress=lambda *_: 1).outcome == "converged"
    assert seen == list(solution.history) and len(seen) == solution.iterations + 1
    with pytest.raises(spmv_jit.NoConvergence, match="stopped") as raised:
        spmv_jit.solve(A, b, progress=lambda iteration, _: iteration == 3)
    assert pickle.loads(pickle.dumps(raised.value)).solution.iterations == 3


def test_failures_raise_with_their_cause(laplacian, integers):
    A, b = laplacian(5), integers(25)
    solver = spmv_jit.Solver(A)
    for call, error, words in [
        (
            lambda: spmv_jit.solve(A, b, method="cg", iterations=2),
            spmv_jit.NoConvergence,
            "no convergence",
        ),
        (lambda: solver.solve(b * np.nan), spmv_jit.NoConvergence, "not finite"),
        (lambda: solver.solve(b[1:]), ValueError, r"b has shape \(24,\)"),
        (lambda: solver.solve(b.astype(np.longdouble)), TypeError, "there are kernels for"),
        (lambda: solver.update_values(1j * A), TypeError, "complex128"),
        (lambda: solver.solve(b, progress=lambda *_: 1 / 0), ZeroDivisionError, "zero"),
        (lambda: solver.solve(b, progress=lambda *_: solver.solve(b)), RuntimeError, "running"),
        (lambda: solver.rank(0), ValueError, "walk"),
        (lambda: spmv_jit.solve(A, b, preconditioner=lambda r: r[1:]), ValueError, "result"),
        (lambda: spmv_jit.solve(A, b, preconditioner=A.toarray()), TypeError, "must be a name"),
        (lambda: spmv_jit.solve(A, b, method="guess"), ValueError, "method takes"),
        (lambda: spmv_jit.rank(abs(A), -1), ValueError, "node -1 is outside 0..24"),
        (lambda: spmv_jit.rank(abs(A), 0.5), TypeError, "integers"),
        (lambda: spmv_jit.rank(A), ValueError, "negative"),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert solver.solve(b).outcome == "converged"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("method", [None, "minres", "direct"])
def test_each_column_is_solved(laplacian, integers, order, method):
    A, B = laplacian(8), np.asarray(integers((64, 3), np.complex128), order=order)
    solution = spmv_jit.solve(A, B, method=method, tolerance=1e-12)
    assert_allclose(solution.x, np.linalg.solve(A.toarray(), B), atol=1e-9)
    solver = spmv_jit.Solver(A, method=method)
    assert_allclose(solver.solve(B, solution.x).x, solution.x, atol=1e-9)
    assert solver.solve(B[:, :1]).x.shape == (64,) and solver.solve(B[:, :0]).x.shape == (64, 0)
    assert solver.info()["method"] == (method or solver.info("method")) and "Solver" in repr(solver)
    with pytest.raises(ValueError, match="the guess has shape"):
        solver.solve(B, B[:, 0])
    B[0, 1] = np.nan
    with pytest.raises(spmv_jit.NoConvergence, match="for vector 2") as failure:
        solver.solve(B)
    assert failure.value.solution.outcomes == ("converged", "not finite", "converged")


def test_a_call_has_tolerances_of_its_own(laplacian, integers):
    A, b = laplacian(30), 1e6 * integers(900)
    options = {"method": "cg", "preconditioner": "none"}
    solver, size = spmv_jit.Solver(A, **options), np.linalg.norm(b)
    for keywords, most in [
        ({"tolerance": 1e-3}, 1e-3 * size),
        ({}, 1e-8 * size),
        ({"tolerance": 1e-12}, 1e-12 * size),
        ({"atol": 1e3}, 1e3),
        ({"tolerance": 0, "atol": 1e-3}, 1e-3),
    ]:
        assert most / 10 < np.linalg.norm(b - A @ solver.solve(b, **keywords).x) <= most
    assert 1e2 < np.linalg.norm(b - A @ spmv_jit.solve(A, b, atol=1e3, **options).x) <= 1e3
    assert spmv_jit.solve(A, b, atol=2 * size).outcome == "converged"
    for wrong in {"tolerance": 0}, {"tolerance": -1}, {"tolerance": np.nan}, {"atol": -1}:
        with pytest.raises(ValueError, match="tolerance"):
            solver.solve(b, **wrong)


@pytest.mark.parametrize("op", ["none", "transpose", "adjoint"])
def test_a_solver_is_the_inverse_as_an_operator_and_in_a_pickle(laplacian, integers, op):
    A, B = sp.csr_array(laplacian(5) + 0.5j * sp.eye(25, k=1)), integers((25, 2), np.complex128)
    inverse = np.linalg.inv({"none": A, "transpose": A.T, "adjoint": A.T.conj()}[op].toarray())
    first = spmv_jit.Solver(2 * A, op=op, tolerance=1e-12, preconditioner=sp.eye(25))
    assert_allclose(first.H @ B, inverse.T.conj() @ B / 2, atol=1e-9)
    first.update_values(A)
    for solver in first, pickle.loads(pickle.dumps(first)):
        assert_allclose(sla.aslinearoperator(solver) @ B, inverse @ B, atol=1e-9)
        assert_allclose(solver @ B[:, 0], inverse @ B[:, 0], atol=1e-9)
        assert_allclose(solver.rmatvec(B[:, 0]), inverse.T.conj() @ B[:, 0], atol=1e-9)
        assert_allclose(solver.T @ B, inverse.T @ B, atol=1e-9)


def test_progress_can_be_printed(laplacian, capsys):
    solution = spmv_jit.solve(laplacian(5), np.ones(25), progress=True, method="cg")
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "iteration 0: residual 1.0e+00"
    assert lines[-1].startswith(f"iteration {solution.iterations}:") and "converged" in lines[-1]


def test_a_null_space_lasts_through_pickles_updates_and_wider_types(laplacian, integers):
    A = laplacian(6)
    A = sp.csr_array(sp.block_diag([A - sp.diags(A @ np.ones(36))] * 2))
    N, b = np.kron(np.eye(2), np.ones((36, 1))), integers(72, np.complex128)
    exact, options = np.linalg.pinv(A.toarray(), 1e-10) @ b, {"tolerance": 1e-11}
    operator = pickle.loads(pickle.dumps(spmv_jit.compile(A, null_space=N)))
    solver = spmv_jit.Solver(2 * A, null_space=N, **options)
    order = np.lexsort((-A.indices, A.tocoo().row))
    solver.update_values(sp.csr_array((A.data[order], A.indices[order], A.indptr)))
    for x in (
        spmv_jit.solve(A, b, null_space=N, **options).x,
        spmv_jit.solve(operator, b, **options).x,
        solver @ b.real + 1j * (solver @ b.imag),
        pickle.loads(pickle.dumps(solver)) @ b,
    ):
        assert_allclose(x, exact, atol=1e-8)
    with pytest.raises(ValueError, match="needs columns of length 72"):
        spmv_jit.solve(A, b, null_space=N.T)


def test_an_interrupt_stops_a_long_walk():
    cycle = sp.csr_array(np.roll(np.eye(500), 1, axis=1))
    solver = spmv_jit.Solver(cycle, method="walk", restart=1e-12, iterations=10**8, jit="off")
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        solver.rank(0)
    assert solver.info("outcome") == "stopped"


@pytest.mark.parametrize("method", ["d4-direct", "direct"])
def test_an_interrupt_stops_a_long_factorisation(method):
    side = 49 if method == "d4-direct" else 36  # Either takes many seconds to factor.
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    cube = sp.kronsum(sp.kronsum(line, line), line, format="csr")
    threading.Timer(0.1, _thread.interrupt_main).start()
    start = time.monotonic()
    try:
        spmv_jit.Solver(cube, method=method)
    except KeyboardInterrupt:
        assert time.monotonic() - start < 4
    except MemoryError:
        with pytest.raises(KeyboardInterrupt):
            time.sleep(5)
        pytest.skip("there is no room for the band")
    else:
        pytest.fail("the interrupt was not noticed")


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.bool_])
def test_ranks_agree_with_a_linear_solve(matrix, dtype):
    A = abs(matrix(shape=(30, 30))) + sp.eye(30, k=1, format="csr") + sp.eye(30, k=-29)
    A = A.astype(dtype)
    weights = A.toarray().astype(float)
    system = np.eye(30) - 0.8 * (weights / weights.sum(axis=1, keepdims=True)).T
    exact = np.linalg.solve(system, 0.2 * np.eye(30)).T
    options = {"restart": 0.2, "tolerance": 1e-13}
    assert_allclose(spmv_jit.rank(A, **options), exact.mean(axis=0), atol=1e-11)
    assert_allclose(spmv_jit.rank(A, 7, **options), exact[7], atol=1e-11)
    assert_allclose(spmv_jit.rank(A, range(20), **options), exact[:20], atol=1e-11)


@pytest.mark.parametrize(("theirs", "ours"), [("x0", "guess"), ("rtol", "tolerance")])
def test_a_keyword_of_scipys_is_answered_with_its_name_here(laplacian, theirs, ours):
    with pytest.raises(ValueError, match=f"{theirs} is called {ours}"):
        spmv_jit.solve(laplacian(3), np.ones(9), **{theirs: np.ones(9)})
    with pytest.raises(ValueError, match=f"{theirs} is called {ours} here$"):
        spmv_jit.Solver(laplacian(3)).solve(np.ones(9), **{theirs: np.ones(9)})


def test_a_call_of_a_solver_says_where_another_keyword_belongs(laplacian):
    solver, walk = spmv_jit.Solver(laplacian(3)), spmv_jit.Solver(abs(laplacian(3)), method="walk")
    with pytest.raises(
        ValueError, match="maxiter is called iterations here, and is given to Solver"
    ):
        solver.solve(np.ones(9), maxiter=5)
    with pytest.raises(ValueError, match="alpha is called restart"):
        walk.rank(alpha=0.85)
    with pytest.raises(TypeError, match="gues is not a keyword here; they are guess, "):
        solver.solve(np.ones(9), gues=None)
