"""The sparse types under threads and forks."""

import itertools
import multiprocessing
import sys
import threading

import numpy as np
import pytest
import spmv_jit
from sparse_checks import check, move_columns


def test_threads_may_share_one(laplacian):
    wanted = laplacian(150)
    A, x = spmv_jit.csr_array(wanted), np.arange(150.0**2)
    right = []

    def multiply():
        right.extend(np.array_equal(A.T @ x, wanted @ x) and A.data[0] == 4 for _ in range(40))
        right.extend(np.array_equal(A @ x, wanted @ x) for _ in range(60))

    threads = [threading.Thread(target=multiply) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(right) == 300 and all(right)


def interrupted(call, line, meanwhile):
    """Stops `call` at its nth line in the package, as a switch of threads would, while another
    thread runs `meanwhile` for as far as it can. Returns False if there are fewer lines."""
    other, lines = threading.Thread(target=meanwhile), itertools.count()

    def trace(frame, event, argument):
        if not frame.f_globals["__name__"].startswith("spmv_jit"):
            return None
        if event == "line" and next(lines) == line:
            other.start()
            other.join(0.003)
        return trace

    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(None)
    if other.ident is not None:
        other.join()
    return other.ident is not None


def plan_while_an_edit_is_made(A, X):
    editing, may_end = threading.Event(), threading.Event()

    def edit():
        values = A.data
        editing.set()
        may_end.wait()
        values *= 2
        A.data = values

    editor = threading.Thread(target=edit)
    ran = yield lambda: A @ X, lambda: (editor.start(), editing.wait())
    may_end.set()
    if ran:
        editor.join()


def plan_while_an_edit_is_made_and_undone(A, X):
    values = A.data
    if (yield lambda: A @ X, lambda: np.negative(values, out=values)):
        values *= -1


def multiply_twice_after_an_edit(A, X):
    A @ X
    move_columns(A)
    x, results = X[:, 0], []

    def multiply():
        results.extend(A @ x for _ in range(3))

    yield multiply, multiply
    assert all(np.array_equal(y, A.toarray() @ x) for y in results)


def conjugate_while_an_edit_is_made(A, X):
    dense, made = A.toarray(), []
    if (yield lambda: made.append(A.conj()), lambda: np.negative(A.data, out=A.data)):
        before = made[0] @ X
        A *= 2
        assert np.array_equal(made[0] @ X, before) and np.array_equal(A.toarray(), -2 * dense)


def replace_two_arrays(A, X):
    values, indices, transpose = 2 * A.data, A.indices[::-1].copy(), A.T
    if (yield lambda: setattr(A, "data", values), lambda: setattr(A, "indices", indices)):
        assert A.data is values and A.indices is indices and transpose.data is not values


@pytest.mark.parametrize(
    "race",
    [
        plan_while_an_edit_is_made,
        plan_while_an_edit_is_made_and_undone,
        multiply_twice_after_an_edit,
        conjugate_while_an_edit_is_made,
        replace_two_arrays,
    ],
)
def test_no_switch_of_threads_leaves_it_stale(eager, matrix, integers, race):
    """Each race yields what two threads do, and is told whether the second came to run."""
    source, X = matrix(), integers((17, 8))
    for line in itertools.count():
        A = spmv_jit.csr_array(source)
        steps = race(A, X)
        first, second = next(steps)
        ran = interrupted(first, line, second)
        with pytest.raises(StopIteration):
            steps.send(ran)
        if not ran:
            break
        check(A, A.toarray(), 3)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_may_catch_another_thread_inside_it(eager, matrix):
    dense = matrix().toarray()
    A = spmv_jit.csr_array(dense)
    child = multiprocessing.get_context("fork").Process(target=check, args=(A, dense), daemon=True)
    with A._storage.contents.lock:
        forker = threading.Thread(target=child.start)
        forker.start()
        forker.join()
    child.join(30)
    assert child.exitcode == 0
