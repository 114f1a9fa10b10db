"""The package lives with its host: threads, other processes, pickles and another LLVM."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from operator import matmul
from pathlib import Path

import numpy as np
import pytest
import spmv_jit
from numpy.testing import assert_array_equal


def test_a_product_lets_other_threads_run(laplacian):
    operator, x = spmv_jit.compile(laplacian(300), jit="off", threads=1), np.ones(90000)
    y, go, ran = np.empty(90000), threading.Lock(), []
    go.acquire()
    other = threading.Thread(target=lambda: ran.append(go.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the GIL is never taken from this thread, only given
    try:
        other.start()
        go.release()
        assert not ran
        assert any(operator.dot(x, out=y) is y and ran for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("values", ["fixed", "changing"])
def test_products_see_an_update_whole_or_not_at_all(laplacian, integers, values):
    A, x = laplacian(60), integers(3600)
    operator = spmv_jit.compile(A, strategy="sliced", encoding="plain", values=values)

    def work(turn):
        if turn % 10 == 0:
            operator.update_values(A.data * (1 + turn % 20 // 10))
        y = (operator.T if turn % 3 else operator) @ x
        return any(np.array_equal(y, factor * (A @ x)) for factor in (1, 2))

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(300)))
    operator.update_values(3 * A.data)  # Updates that did nothing would have passed so far.
    assert_array_equal(operator @ x, 3 * (A @ x))
    assert_array_equal(operator.T @ x, 3 * (A @ x))


def test_a_pickle_keeps_the_options_the_latest_values_and_the_transposes(matrix, integers):
    A, x = matrix(np.complex128), integers(23)
    operator = spmv_jit.compile(A, strategy="csr-len")
    operator.update_values(2 * A.data)
    copy, adjoint = pickle.loads(pickle.dumps((operator, operator.H)))
    assert_array_equal(adjoint @ x, 2 * (A.conj().T @ x))
    assert copy.info("strategy") == "csr-len"
    copy.update_values(A.data)
    assert_array_equal(adjoint @ x, A.conj().T @ x)


def test_a_pickle_of_format_1_opens():
    pytest.importorskip("numpy._core", reason="the pickle holds arrays of NumPy 2")
    operator = pickle.loads((Path(__file__).parent / "format1.pickle").read_bytes())
    assert_array_equal(operator @ [1, 10], [1, 30, 2])


def test_a_cycle_in_a_pickle_of_format_1_opens():
    pytest.importorskip("numpy._core", reason="the pickle holds arrays of NumPy 2")
    cycle = pickle.loads((Path(__file__).parent / "cycle_format1.pickle").read_bytes())
    # This is what the release that wrote it gave, for two levels of a line of seven points.
    then = [
        6.88642452,
        13.65478023,
        19.72739738,
        23.60100515,
        24.74004074,
        21.64087648,
        13.88505128,
    ]
    assert np.allclose(cycle @ np.arange(7.0), then, 1e-6)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_multiply_after_the_parent_has_used_threads(laplacian, integers, start):
    A, x = laplacian(300), integers(90000)
    operator = spmv_jit.compile(A, threads=2, jit="required")
    assert operator.info("threads") == "2"
    assert_array_equal(operator @ x, A @ x)
    with multiprocessing.get_context(start).Pool(2) as pool:
        for y in pool.starmap_async(matmul, [(operator, x), (operator.T, x)]).get(60):
            assert_array_equal(y, A @ x)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_may_catch_other_threads_at_work(laplacian, integers):
    A, x = laplacian(200), integers(40000)
    operator, done = spmv_jit.compile(A, strategy="sliced", threads=1), threading.Event()

    def use():
        operator.update_values(A.data)
        assert_array_equal(operator @ x, A @ x)

    def keep_busy():
        while not done.is_set():
            use()

    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(keep_busy) for _ in range(2)]
        try:
            for _ in range(5):
                child = multiprocessing.get_context("fork").Process(target=use, daemon=True)
                child.start()
                child.join(30)
                assert child.exitcode == 0
        finally:
            done.set()
        for future in busy:
            future.result()


OURS = """
import numpy, scipy.sparse, spmv_jit
A = spmv_jit.compile(scipy.sparse.eye(9) * 2, strategy="{}", cache="off", jit="required")
assert A.info("origin") == "compiled" and (A @ numpy.ones(9)).sum() == 18
"""
NUMBA = """
import numba
assert numba.njit(lambda n: n + 1)(1) == 2
"""


@pytest.mark.parametrize("first", ["", NUMBA], ids=["ours first", "numba first"])
def test_it_runs_beside_the_llvm_of_numba(first):
    pytest.importorskip("numba")
    program = first + OURS.format("csr") + NUMBA + OURS.format("sliced")
    subprocess.run([sys.executable, "-c", program], check=True)


several_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one core")


def run_with(program, **variables):
    environment = {key: text for key, text in os.environ.items() if not key.startswith("OMP_")}
    subprocess.run([sys.executable, "-c", program], check=True, env=environment | variables)


THREADS = """
import scipy.sparse, threadpoolctl
def openmp(key):
    return [lib[key] for lib in threadpoolctl.threadpool_info() if lib["user_api"] == "openmp"]
def threads():
    return int(spmv_jit.compile(scipy.sparse.eye(10**6, format="csr")).info("threads"))
"""


@several_cores
def test_threadpoolctl_limits_its_threads_with_no_openmp_in_the_process():
    run_with(f"""import spmv_jit{THREADS}
assert openmp("internal_api") == ["spmv_jit"]
with threadpoolctl.threadpool_limits(1, "openmp"):
    assert threads() == 1
assert threads() > 1
""")


@several_cores
@pytest.mark.parametrize("modules", ["spmv_jit, sklearn.cluster", "sklearn.cluster, spmv_jit"])
def test_it_and_scikit_learn_both_keep_their_threads_when_those_are_bound(modules):
    program = f"""import {modules}{THREADS}
assert threads() > 1
counts = openmp("num_threads")
assert len(counts) >= 2 and min(counts) > 1, counts
"""
    run_with(program, OMP_PROC_BIND="true")


def test_the_wheel_carries_the_tool():
    command = [sys.executable, "-m", "spmv_jit", "run", "gen:laplace2d:99", "--cache", "off"]
    lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    assert ["origin", "compiled"] in lines and ["correct", "yes"] in lines


def test_a_sparse_type_does_not_import_the_solvers():
    program = """
import sys, numpy as np, spmv_jit
A = spmv_jit.csr_array(np.eye(3))
A @ (A @ np.ones(3))
assert "spmv_jit._operator" not in sys.modules and not hasattr(spmv_jit, "absent")
assert all(hasattr(spmv_jit, name) and name in dir(spmv_jit) for name in spmv_jit.__all__)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
