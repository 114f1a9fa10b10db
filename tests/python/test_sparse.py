"""The subclasses of SciPy's types: their products are planned, and are never stale."""

import copy
import itertools
import multiprocessing
import pickle
import sys
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import spmv_jit
from scipy.sparse.linalg import aslinearoperator
from spmv_jit import _plans, _sparse


@pytest.fixture
def eager(monkeypatch):
    """Even a small matrix is packed at once, so that a stale plan would give a wrong product."""
    monkeypatch.setenv("SPMV_JIT_OPTIONS", "strategy=sliced")


def is_planned(A, transposed=False):
    """Whether the next product would use a plan, and check nothing first."""
    watch = A._storage._watch
    made = watch.plans.made if watch and watch.is_current else {}
    return any(view.transposed == transposed for view, _ in made)


def check(A, dense, times=20):
    """Vectors come before blocks, which are checked by other rules."""
    x, u = np.arange(A.shape[1]) % 5.0, np.arange(A.shape[0]) % 3.0
    for _ in range(times):
        assert np.array_equal(A @ x, dense @ x)
        assert np.array_equal(u @ A, u @ dense)
    X = np.outer(x, [1, 2, 3, 4])
    assert np.array_equal(A @ X, dense @ X)
    assert np.array_equal(A @ np.asfortranarray(X), dense @ X)


@pytest.mark.parametrize("name", ["csr_array", "csr_matrix", "csc_array", "csc_matrix"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16", "i4", "?"])
@pytest.mark.parametrize("shape", [(23, 17), (17, 23)])
def test_products_have_scipys_values_types_shapes_and_order(
    eager, matrix, integers, name, dtype, shape
):
    theirs = getattr(sp, name)(matrix(dtype, shape))
    ours = getattr(spmv_jit, name)(theirs)
    assert isinstance(ours, getattr(sp, name)) and not isinstance(theirs, type(ours))
    for kind in ("f4", "f8", "c8", "i8", "g"):
        X = integers((shape[1], 12), kind)
        F = np.asfortranarray(X)
        for x in (X[:, 0], X[:, :1], X, X[:, ::2], F, F[:, :3], X[:, :0], list(X[:, 0])):
            for got, wanted in (
                (ours @ x, theirs @ x),
                (np.transpose(x) @ ours.T, np.transpose(x) @ theirs.T),
            ):
                assert type(got) is type(wanted) and got.dtype == wanted.dtype
                assert np.array_equal(got, wanted)
                assert got.flags.c_contiguous == wanted.flags.c_contiguous
    assert ours._storage._watch.plans.made


def test_a_few_products_pack_nothing_and_many_pack_both_sides(laplacian):
    A = spmv_jit.csr_array(laplacian(200))
    x = np.ones(A.shape[0])
    A @ x
    assert A._storage._watch is None
    for steps, packed in (3, False), (400, True):
        for _ in range(steps):
            A.T @ (A @ x)
            assert A.nnz and A.dtype and A.shape
        plans = A._storage._watch.plans.made.values()
        assert [plan.info("origin") != "built-in" for plan in plans] == [packed, packed]


def test_edits_are_followed_at_every_rung(laplacian):
    theirs, x = laplacian(150), np.arange(150.0**2) % 7
    ours = spmv_jit.csr_array(theirs)
    for products in 1, 2, 5, 300, 1, 2, 40, 3:
        for A in ours, theirs:
            A.data[products] += 1
        wanted = theirs @ x, x @ theirs
        assert all(np.array_equal((ours @ x, x @ ours), wanted) for _ in range(products))


@pytest.mark.parametrize("options", ["tune=measure", "reorder=on", "strategy=sliced"])
def test_default_options_do_not_clash_with_the_first_products(
    eager, laplacian, monkeypatch, options
):
    monkeypatch.setenv("SPMV_JIT_OPTIONS", options)
    A = spmv_jit.csr_array(laplacian(10))
    check(A, laplacian(10).toarray())
    assert is_planned(A)


@pytest.mark.parametrize(
    "make",
    [
        lambda A: spmv_jit.compile(A, inverse="ilu0"),
        spmv_jit.Solver,
        lambda A: spmv_jit.multigrid([(A, None, None)]),
    ],
)
def test_a_matrix_is_planned_while_a_preconditioner_of_it_lives(eager, laplacian, make):
    A = spmv_jit.csr_array(laplacian(10))
    made = make(A)
    check(A, laplacian(10).toarray())
    assert is_planned(A) and made


@pytest.mark.parametrize(
    "convert",
    [
        lambda A: A.copy(),
        lambda A: A.astype(np.float32),
        lambda A: A.tocsc().tocsr(),
        lambda A: A.T.conj().T,
        lambda A: 2 * A[:20],
        lambda A: spmv_jit.csr_matrix(A),
        lambda A: aslinearoperator(A).H.A.T,
        lambda A: pickle.loads(pickle.dumps(A, 5)),
        copy.deepcopy,
        copy.copy,
    ],
)
def test_conversions_keep_the_plans_coming(eager, matrix, convert):
    A = spmv_jit.csr_array(matrix())
    check(A, A.toarray())
    B = convert(A)
    check(B, B.toarray())
    check(B, B.toarray(), 4)
    assert is_planned(B) and is_planned(B, transposed=True)


EXPRESSIONS = [
    "A - I", "I - 2 * A", "I + A", "D @ A", "A @ D", "D @ A @ D", "D * A", "A.T @ A", "D @ A.T",
    "S - A", "S + A", "S @ A", "S * A", "A - S", "A @ S", "A.multiply(d[:, None])", "A.multiply(d)",
    "A.multiply(S)", "A / 2",
]  # fmt: skip


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("expression", [*EXPRESSIONS, "A / d[:, None]"])
def test_an_expression_keeps_the_type_and_has_scipys_result(eager, matrix, kind, expression):
    d, S = 2.0 ** (np.arange(17) % 3), getattr(sp, f"csr_{kind}")(matrix(shape=(17, 17)))
    names = {"d": d, "S": S}
    names |= {n: getattr(sp, f"dia_{kind}")((v, 0), (17, 17)) for n, v in (("D", d), ("I", d / d))}
    theirs = getattr(sp, f"csr_{kind}")(matrix(shape=(17, 17)))
    ours = getattr(spmv_jit, f"csr_{kind}")(theirs)
    got, wanted = (eval(expression, names | {"A": A}) for A in (ours, theirs))
    if not sp.issparse(wanted):
        pytest.skip("this release of SciPy makes the result dense")
    assert type(got).__module__ == "spmv_jit" != type(wanted).__module__
    assert sp.isspmatrix(got) == sp.isspmatrix(wanted)
    check(got, wanted.toarray())
    assert is_planned(got)
    check(ours, theirs.toarray())
    assert is_planned(ours)


def test_it_says_what_makes_its_products(laplacian):
    A, x = spmv_jit.csr_array(laplacian(60)), np.ones(3600)
    assert A.info()["strategy"] == "scipy" and "too few products" in repr(A)
    for _ in range(2000):
        A @ x
    assert A.info()["strategy"] == A.info("strategy") == "stencil" and "stencil" in repr(A)
    assert A.info()["bytes"] > 0 and A.T.info("strategy") == "scipy"
    held = A.data
    assert "other code holds" in A.info()["reason"] and held.size


def scale(A):
    A.data *= 2


def assign(A):
    A[A.nonzero()[0][0], A.nonzero()[1][0]] = 9


def insert(A):
    with pytest.warns(sp.SparseEfficiencyWarning):
        A[0, int(np.flatnonzero(A.toarray()[0] == 0)[0])] = 9


def replace_data(A):
    A.data = A.data + 1


def move_columns(A):
    A.indices[:] = A.indices[::-1].copy()


def move_offset(A):
    A.indptr[5] = A.indptr[4]


def drop_zeros(A):
    A.data[::2] = 0
    A.eliminate_zeros()


def prune_and_scale(A):
    A.check_format()
    A *= 3


EDITS = [
    scale,
    assign,
    insert,
    replace_data,
    move_columns,
    move_offset,
    drop_zeros,
    prune_and_scale,
]
EDITS += [lambda A: A.resize(23, 30), lambda A: A.resize(9, 17), lambda A: scale(A.T)]
EDITS += [lambda A: scale(sp.csr_array(A)), lambda A: scale(A.tocoo(copy=False))]


@pytest.mark.parametrize("edit", EDITS)
def test_each_edit_is_followed_as_scipy_follows_it(eager, matrix, edit):
    theirs = matrix()
    ours = spmv_jit.csr_array(theirs)
    their_transpose, our_transpose = theirs.T, ours.T
    check(ours, theirs.toarray())
    assert is_planned(ours)
    edit(theirs)
    edit(ours)
    check(ours, theirs.toarray())
    if (
        np.array_equal(theirs.indptr, their_transpose.indptr)
        or theirs.indptr is not their_transpose.indptr
    ):
        assert np.array_equal(our_transpose @ np.ones(23), their_transpose @ np.ones(23))
    del our_transpose
    check(ours, theirs.toarray())
    assert is_planned(ours)


HOLDS = [lambda a: a, lambda a: a[::2], memoryview, lambda a: np.frombuffer(a, a.dtype)]


@pytest.mark.parametrize("hold", HOLDS)
@pytest.mark.parametrize("name", ["data", "indices"])
@pytest.mark.parametrize("side", [6, 150])
def test_a_view_that_was_taken_earlier_is_followed(laplacian, monkeypatch, hold, name, side):
    """The larger matrix is multiplied in place by threads, and the smaller is packed at once."""
    monkeypatch.setenv("SPMV_JIT_OPTIONS", "strategy=sliced" if side == 6 else "threads=2")
    A = spmv_jit.csr_array(laplacian(side))
    view = hold(getattr(A, name))
    for value in (3, 5):
        check(A, sp.csr_array(A, copy=True))
        assert not is_planned(A)
        wanted = sp.csr_array(A, copy=True)
        check(A, wanted)
        view[0] = getattr(wanted, name)[0] = value
        check(A, wanted, 1)
    del view
    check(A, wanted)
    assert is_planned(A)


@pytest.mark.parametrize("reach", [lambda A: A.data, lambda A: A.data.base], ids=["data", "base"])
def test_an_edit_through_a_weak_reference_is_followed(eager, matrix, reach):
    dense = matrix().toarray()
    A = spmv_jit.csr_array(dense)
    A.data = A.data.copy()[:]
    values = weakref.ref(reach(A))
    check(A, dense)
    values()[:] *= 2
    check(A, 2 * dense)
    del values
    check(A, 2 * dense)
    assert is_planned(A)


def test_reading_an_element_or_the_diagonal_leaves_the_plan_in_use(eager, matrix):
    dense = matrix().toarray()
    A = spmv_jit.csr_array(dense)
    for i in range(17):
        assert np.array_equal(A @ dense[i], dense @ dense[i])
        assert A[i, 3] == A.T[3, i] == dense[i, 3]
        assert np.array_equal(A.diagonal(1), dense.diagonal(1))
    assert is_planned(A)


CLONES = [copy.deepcopy, lambda objects: pickle.loads(pickle.dumps(objects, 4))]


def part_from_transpose(A):
    transpose = A.T
    A.indices = A.indices.copy()
    return transpose


@pytest.mark.parametrize("clone", CLONES, ids=["deepcopy", "pickle"])
@pytest.mark.parametrize(
    "relative", [lambda A: A.T, lambda A: type(A)(A), part_from_transpose, lambda A: A.data]
)
def test_copies_share_what_scipys_do(eager, laplacian, clone, relative):
    results = []
    for kind in sp.csr_array, spmv_jit.csr_array:
        A = kind(laplacian(12))
        B, other = clone((A, relative(A)))
        check(B, laplacian(12))
        B *= 2
        other *= 3
        results.append(B @ np.arange(144))
    assert np.array_equal(*results)


def test_a_pickle_of_format_1_opens_with_its_transpose_apart():
    pytest.importorskip("numpy._core", reason="the pickle holds arrays of NumPy 2")
    A, transpose = pickle.loads((Path(__file__).parent / "sparse_format1.pickle").read_bytes())
    A *= 2
    assert np.array_equal(A @ [1, 10], [42, 60]) and np.array_equal(transpose @ [1, 10], [1, 32])


@pytest.mark.parametrize("step", ["get", "update", "apply"])
def test_scipy_makes_the_product_when_memory_runs_out(eager, matrix, monkeypatch, step):
    dense, tries = matrix().toarray(), []
    A = spmv_jit.csr_array(dense)
    check(A, dense)
    A *= 2

    def fail(*arguments, **keywords):
        tries.append(step)
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(*((_sparse, "_multiply") if step == "apply" else (_plans.Plans, step)), fail)
        check(A, 2 * dense, 100)
    assert 0 < len(tries) < 10
    check(A, 2 * dense, 2000)
    assert is_planned(A)


def test_the_source_is_copied_unless_it_is_shared_on_purpose(eager, matrix):
    source = matrix()
    dense = source.toarray()
    own = spmv_jit.csr_array(source)
    shared = spmv_jit.csr_array(source, copy=False)
    from_arrays = spmv_jit.csr_array((source.data, source.indices, source.indptr), source.shape)
    for factor in (1, 2, 4):
        check(own, dense)
        check(shared, factor * dense)
        check(from_arrays, factor * dense)
        source.data *= 2


def test_a_matrix_can_be_given_another_shape(eager, matrix):
    A = spmv_jit.csr_matrix(matrix())
    dense = A.toarray()
    check(A, dense)
    A.shape = (17, 23)
    check(A, dense.reshape(17, 23))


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
    with A._storage.lock:
        forker = threading.Thread(target=child.start)
        forker.start()
        forker.join()
    child.join(30)
    assert child.exitcode == 0


def test_other_libraries_take_them(eager, laplacian):
    import pyamg
    from sklearn.decomposition import TruncatedSVD
    from sknetwork.ranking import PageRank

    theirs = sp.csr_matrix(laplacian(12))
    ours = spmv_jit.csr_matrix(theirs)
    values = [TruncatedSVD(3, random_state=0).fit(A).singular_values_ for A in (ours, theirs)]
    assert np.allclose(*values) and ours._storage._watch.plans.made
    assert np.allclose(*(PageRank().fit_predict(abs(A)) for A in (ours, theirs)))
    x = pyamg.smoothed_aggregation_solver(ours).solve(np.ones(144), tol=1e-10, accel="cg")
    assert np.allclose(theirs @ x, 1)


def test_solvers_take_them_and_operators(matrix):
    A = matrix(complex, (17, 17)) + 20 * sp.eye(17)
    b, operator = np.arange(17.0), spmv_jit.compile(A)
    for given, meant in ((spmv_jit.csr_array(A), A), (operator, A), (operator.H, A.conj().T)):
        assert np.allclose(meant @ spmv_jit.solve(given, b).x, b, atol=1e-6)
        assert np.allclose(meant @ spmv_jit.Solver(given).solve(b).x, b, atol=1e-6)
    scores = spmv_jit.rank(abs(A).T)
    assert np.allclose(spmv_jit.rank(spmv_jit.compile(abs(A)).T), scores)
    assert np.allclose(spmv_jit.rank(spmv_jit.csr_matrix(abs(A)).T), scores)
    with pytest.raises(TypeError, match="is an inverse"):
        spmv_jit.solve(spmv_jit.compile(A, inverse="sgs"), b)
