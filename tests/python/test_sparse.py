"""The subclasses of SciPy's types: their products are planned, and are never stale."""

import copy
import pickle
import threading

import numpy as np
import pytest
import scipy.sparse as sp
import spmv_jit
from scipy.sparse.linalg import aslinearoperator
from spmv_jit import _storage


@pytest.fixture
def eager(monkeypatch):
    """Small matrices are planned as soon as large ones are, and use threads as they do."""
    monkeypatch.setattr(_storage, "_PLANNING_ENTRIES", 0)
    monkeypatch.setattr(_storage, "_LEAST_THREADED_ENTRIES", 0)


def is_planned(A, transposed=False):
    """Whether the next product would use a plan, and check nothing first."""
    storage = A._storage
    made = storage._plans.made if storage._plans else {}
    is_current = storage._accounted_for == storage._handed_out
    return is_current and any(view.transposed == transposed for view, _ in made)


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
def test_products_have_scipys_values_types_and_shapes(eager, matrix, integers, name, dtype):
    theirs = getattr(sp, name)(matrix(dtype))
    ours = getattr(spmv_jit, name)(theirs)
    assert isinstance(ours, getattr(sp, name)) and not isinstance(theirs, type(ours))
    for kind in ("f4", "f8", "c8", "i8", "g"):
        X = integers((17, 12), kind)
        for x in (X[:, 0], X[:, :1], X, X[:, ::2], np.asfortranarray(X), X[:, :0], list(X[:, 0])):
            for got, wanted in (
                (ours @ x, theirs @ x),
                (np.transpose(x) @ ours.T, np.transpose(x) @ theirs.T),
            ):
                assert type(got) is type(wanted) and got.dtype == wanted.dtype
                assert np.array_equal(got, wanted)
    assert ours._storage._plans.made


def test_a_few_products_make_no_plan_and_many_make_one(laplacian):
    A = spmv_jit.csr_array(laplacian(200))
    x = np.ones(A.shape[0])
    A @ x
    assert A._storage._plans is None and A._storage._in_place is None
    for _ in range(30):
        A.T @ (A @ x)
        assert A.nnz and A.dtype and A.shape
    assert is_planned(A) and is_planned(A, transposed=True)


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
def test_a_view_that_was_taken_earlier_is_followed(eager, laplacian, hold, name, side):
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


def test_other_libraries_take_them(eager, laplacian):
    import pyamg
    from sklearn.decomposition import TruncatedSVD
    from sknetwork.ranking import PageRank

    theirs = sp.csr_matrix(laplacian(12))
    ours = spmv_jit.csr_matrix(theirs)
    values = [TruncatedSVD(3, random_state=0).fit(A).singular_values_ for A in (ours, theirs)]
    assert np.allclose(*values) and ours._storage._plans.made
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
