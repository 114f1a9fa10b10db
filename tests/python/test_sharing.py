"""SciPy shares arrays between matrices, and reorders them at many a query. Whatever it has done, an
update or a solver gives the right result or an error."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import spmv_jit
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

N = 6
X = 10.0 ** np.arange(N)


def make(format, shuffled, kind="array", index_type=np.int32):
    """Three entries in each row. Their values all differ, so any permutation changes a product."""
    rows = np.repeat(np.arange(N, dtype=index_type), 3)
    columns = (rows + np.tile(np.array([3, 0, 1], index_type), N)) % N
    values = np.arange(1.0, 3 * N + 1)
    if format == "coo":
        A = getattr(sp, f"coo_{kind}")((values, (rows, columns)), shape=(N, N))
    else:
        offsets = np.arange(0, 3 * N + 1, 3, dtype=index_type)
        A = getattr(sp, f"{format}_{kind}")((values, columns, offsets), shape=(N, N))
        A.indices, A.indptr = columns, offsets  # The constructor may have narrowed them.
    if not shuffled:
        A.sum_duplicates()
    return A


def dense(A):
    return A.copy().toarray()[:N, :N]


def move_an_entry(B):
    """Leaves as many entries as before, so that the length of `data` gives nothing away."""
    if B.format == "coo":
        B.data[0] = 0
        B.eliminate_zeros()
        B.data = np.append(B.data, 99.0)
        B.row, B.col = np.append(B.row, np.int32(5)), np.append(B.col, np.int32(4))
    else:
        B.data[0] = 0
        B.eliminate_zeros()
        B[(5, 4) if B.format == "csr" else (4, 5)] = 99


def renumber(B):
    indices = B.col if B.format == "coo" else B.indices
    indices[:] = N - 1 - indices


def drop_an_entry(B):
    B.data[4] = 0
    B.eliminate_zeros()


VIEWS = {
    "itself": lambda B: B,
    "T": lambda B: B.T,
    "T.T": lambda B: B.T.T,
    "asformat": lambda B: B.asformat(B.format, copy=False),
    "tocoo": lambda B: B.tocoo(copy=False),
    "constructor": lambda B: type(B)(B),
    "other kind": lambda B: getattr(sp, f"{B.format}_matrix")(B),
    "conj": lambda B: B.conj(copy=False),
    "reshape": lambda B: B.reshape(B.shape, copy=False),
}
CHANGES = {
    "sum_duplicates": lambda B: B.sum_duplicates(),
    "sort_indices": lambda B: getattr(B, "sort_indices", B.sum_duplicates)(),
    "max": lambda B: B.max(),
    "abs": abs,
    "astype": lambda B: B.astype(np.float32),
    "power": lambda B: B.power(2),
    "count_nonzero": lambda B: B.count_nonzero(),
    "todok": lambda B: B.todok(),
    "sorting the transpose": lambda B: B.T.sum_duplicates(),
    "eliminate_zeros": drop_an_entry,
    "item assignment": move_an_entry,
    "renumbering": renumber,
    "resize": lambda B: B.resize((N + 1, N + 1)),
}


def is_right(operator, A):
    D = dense(A)
    return np.array_equal(operator @ X, D @ X) and np.array_equal(operator.T @ X, D.T @ X)


@pytest.mark.parametrize("lent", [False, True], ids=["copied", "lent"])
@pytest.mark.parametrize("shuffled", [False, True], ids=["sorted", "unsorted"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_an_update_is_right_or_refused_whatever_scipy_has_done(format, shuffled, lent):
    wrong = []
    for view_name, view in VIEWS.items():
        for change_name, change in CHANGES.items():
            for bare in True, False:
                B = make(format, shuffled)
                operator = spmv_jit.compile(view(B), copy=not lent, jit="off")
                operator.T @ X
                change(B)
                B.data *= 2
                try:
                    operator.update_values(view(B).data if bare else view(B))
                except ValueError:
                    continue
                if not is_right(operator, view(B)):
                    wrong.append((view_name, change_name, "data" if bare else "matrix"))
    assert not wrong


@pytest.mark.parametrize("lent", [False, True], ids=["copied", "lent"])
@pytest.mark.parametrize("shuffled", [False, True], ids=["sorted", "unsorted"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_data_is_accepted_until_the_order_changes_and_the_matrix_after(format, shuffled, lent):
    for view in VIEWS.values():
        B = make(format, shuffled)
        operator = spmv_jit.compile(view(B), copy=not lent, jit="off")
        if format == "coo" and view(B) is not B:  # A sort of B would leave no trace in the view.
            with pytest.raises(ValueError, match="may be a view"):
                operator.update_values(2 * view(B).data)
            B.data *= 2
            operator.update_values(view(B).data)
            assert is_right(operator, view(B))
        else:
            operator.update_values(2 * view(B).data)
            assert is_right(operator, 2 * view(B))
        B.sum_duplicates()
        operator.update_values(view(B))
        assert is_right(operator, view(B))


def test_triplets_are_updated_in_their_own_order_with_no_matrix_kept():
    rows, columns = [1, 0, 1], [1, 1, 1]
    operator = spmv_jit.compile(sp.coo_array(([1.0, 2, 4], (rows, columns))))
    operator.update_values([10.0, 200, 3000])
    assert_array_equal(operator @ [0, 1], [200, 3010])


def test_triplets_that_the_caller_holds_are_updated_in_their_own_order():
    rows, columns, values = np.array([1, 0, 1]), np.array([1, 1, 0]), np.array([1.0, 2, 4])
    shared, copied = (
        spmv_jit.compile(sp.coo_array((values, (rows, columns)), copy=c)) for c in (False, True)
    )
    copied.update_values(10 * values)
    with pytest.raises(ValueError, match="may be a view"):
        shared.update_values(10 * values)
    values *= 10
    shared.update_values(values)
    for operator in shared, copied:
        assert_array_equal(operator @ [1, 100], [2000, 1040])


@pytest.mark.parametrize("kind", [sp.coo_array, sp.coo_matrix])
def test_held_triplets_with_repeats_take_any_array_since_a_sort_would_shorten_it(kind):
    rows, columns, values = np.array([1, 0, 1]), np.array([1, 0, 1]), np.array([1.0, 2, 4])
    operator = spmv_jit.compile(kind((values, (rows, columns))))
    operator.update_values(10 * values)
    assert_array_equal(operator @ [1, 100], [20, 5000])


@pytest.mark.parametrize("count", [1, 2])
def test_a_new_view_does_not_hide_a_sort(count):
    B = make("coo", True)
    operator = spmv_jit.compile(B.T)
    views = [B.T for _ in range(count)]
    B.sum_duplicates()
    with pytest.raises(ValueError, match="reordered"):
        operator.update_values(B.T.data)
    assert views[0].data is not B.data


def test_a_second_operator_does_not_hide_a_sort_from_the_first():
    B = make("coo", True)
    operators = [spmv_jit.compile(B.T) for _ in range(2)]
    for operator in operators:
        operator.update_values(B.T.data)
        operator.update_values(B.T)
    B.sum_duplicates()
    for operator in operators:
        with pytest.raises(ValueError, match="reordered"):
            operator.update_values(B.T.data)


@pytest.mark.parametrize("make_one", [spmv_jit.compile, spmv_jit.Solver])
def test_another_pattern_is_refused_and_changes_nothing(make_one):
    A = make("csc", False) + 40 * sp.eye(N)
    made, other = make_one(A), A.copy()
    move_an_entry(other)
    for one in made, pickle.loads(pickle.dumps(made)):
        with pytest.raises(ValueError, match="another pattern"):
            one.update_values(other)
        assert_allclose(one @ (X if make_one is spmv_jit.compile else A @ A @ X), A @ X, 1e-3)


@pytest.mark.parametrize("view", ["T", "T.T", "tocoo", "constructor"])
def test_a_view_that_shares_only_the_values_is_not_trusted_by_any_operator(view):
    B = make("csr", True, "matrix", np.int64)
    A = VIEWS[view](B)
    operators = [spmv_jit.compile(A) for _ in range(2)]
    B.sort_indices()
    for operator in operators:
        with pytest.raises(ValueError, match="reordered"):
            operator.update_values(VIEWS[view](B).data)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_sorting_leaves_an_operator_alone_that_was_lent_new_values(format):
    A = make(format, True)
    operator = spmv_jit.compile(A, copy=False, jit="off")
    operator.update_values(A.data)
    A.sum_duplicates()
    assert is_right(operator, A)


def test_a_wrong_flag_of_scipy_is_not_believed():
    A = make("csr", False).astype(np.int64)
    assert A.has_canonical_format
    A.indices[:] = N - 1 - A.indices
    operator = spmv_jit.compile(A, copy=False, jit="off")
    A.T.sort_indices()
    assert is_right(operator, A)


def test_the_matrix_of_the_latest_update_is_watched_too():
    A, B = make("csr", True), 2 * make("csr", True)
    operator = spmv_jit.compile(A)
    operator.update_values(B)
    B.sort_indices()
    with pytest.raises(ValueError, match="reordered"):
        operator.update_values(B.data)


def test_data_is_refused_while_two_matrices_have_different_orders():
    A = make("csr", True)
    operator = spmv_jit.compile(A)
    operator.update_values(A.sorted_indices())
    with pytest.raises(ValueError, match="reordered"):
        operator.update_values(A.data)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda operator: pickle.loads(pickle.dumps(operator))]
)
@pytest.mark.parametrize("format", ["csr", "coo"])
def test_a_copy_of_an_operator_is_as_careful(format, duplicate):
    A = make(format, True)
    operator = duplicate(spmv_jit.compile(A))
    A.sum_duplicates()
    with pytest.raises((ValueError, TypeError), match="sparse matrix"):
        operator.update_values(A.data)
    operator.update_values(A)
    operator.update_values(2 * A.data)
    assert is_right(operator, 2 * A)


def test_a_pickle_with_buffers_out_of_band_shares_nothing():
    A, buffers = make("csr", False), []
    lent = spmv_jit.compile(A, copy=False)
    pickled = pickle.dumps(lent, 5, buffer_callback=buffers.append)
    operator, before = pickle.loads(pickled, buffers=buffers), A.copy()
    A.data *= 2
    assert is_right(operator, before)


def test_nothing_is_planned_or_pickled_from_a_lent_pattern_that_has_changed():
    A = make("csr", False)
    operator = spmv_jit.compile(A, copy=False)
    renumber(A)
    for call in lambda: operator.T @ X, lambda: pickle.dumps(operator):
        with pytest.raises(ValueError, match="copy=False"):
            call()


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_the_callers_matrix_is_never_reordered(format):
    A = make(format, True)
    before = A.data.copy()
    spmv_jit.compile(A).update_values(A)
    spmv_jit.rank(A)
    with pytest.raises(spmv_jit.NoConvergence):
        spmv_jit.solve(A, 1j * X, method="bicgstab", preconditioner="none", iterations=1)
    assert_array_equal(A.data, before)


@pytest.mark.parametrize("method", ["cg", "bicgstab", "d4-direct", "walk"])
def test_a_solver_keeps_its_copy_or_refuses_a_lent_matrix_that_has_changed(laplacian, method):
    def run(solver):
        return solver.rank(0) if method == "walk" else solver.solve(np.ones(36)).x

    A = abs(laplacian(6)) if method == "walk" else laplacian(6)
    A.sum_duplicates()
    copied, lent = (spmv_jit.Solver(A, copy=c, method=method) for c in (True, False))
    expected = run(lent)
    A[0, 0] = 9
    assert_allclose(run(copied), expected, atol=1e-9)
    with pytest.raises(ValueError, match="copy=False"):
        run(lent)


@pytest.mark.parametrize("view", [lambda B: B.T, sp.coo_array])
def test_a_sort_of_the_coordinates_of_a_sparse_type_is_seen(view):
    B = spmv_jit.csr_array(make("csr", True)).tocoo(copy=True)
    operator = spmv_jit.compile(view(B))
    B.sum_duplicates()
    with pytest.raises(ValueError, match="reordered"):
        operator.update_values(view(B).data)


@pytest.mark.parametrize(
    "keep",
    [
        copy.copy,
        lambda operator: spmv_jit.compile(operator._to_scipy(), copy=False, jit="off"),
        lambda operator: pickle.loads(pickle.dumps(operator, 5)),
    ],
)
def test_an_update_leaves_alone_whatever_has_the_earlier_values(keep):
    A = make("csr", False)
    operator = spmv_jit.compile(A)
    for factor in 2, 3:
        operator.update_values(factor * A.data)
    other = keep(operator)
    for factor in 4, 5:
        operator.update_values(factor * A.data)
        assert_array_equal(operator @ X, factor * A @ X)
    assert is_right(other, 3 * A) and is_right(operator, 5 * A)
    assert_array_equal(A.data, make("csr", False).data)
