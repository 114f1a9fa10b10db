"""However a sparse type is edited or copied, it does as SciPy's does, and no product is stale."""

import copy
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import spmv_jit
from sparse_checks import check, is_planned, move_columns


def test_edits_are_followed_at_every_rung(laplacian):
    theirs, x = laplacian(150), np.arange(150.0**2) % 7
    ours = spmv_jit.csr_array(theirs)
    for products in 1, 2, 5, 300, 1, 2, 40, 3:
        for A in ours, theirs:
            A.data[products] += 1
        wanted = theirs @ x, x @ theirs
        assert all(np.array_equal((ours @ x, x @ ours), wanted) for _ in range(products))


def scale(A):
    A.data *= 2


def assign(A):
    A[A.nonzero()[0][0], A.nonzero()[1][0]] = 9


def insert(A):
    with pytest.warns(sp.SparseEfficiencyWarning):
        A[0, int(np.flatnonzero(A.toarray()[0] == 0)[0])] = 9


def replace_data(A):
    A.data = A.data + 1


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


@pytest.mark.parametrize("edited", [0, 1], ids=["original", "conjugate"])
@pytest.mark.parametrize("edit", EDITS)
def test_a_real_matrix_and_its_conjugate_are_edited_apart(eager, matrix, edit, edited):
    source = matrix()
    A = spmv_jit.csr_array(source)
    check(A, source.toarray())
    theirs, ours = (source, source.conj()), (A, A.conj())
    assert is_planned(ours[1])
    edit(theirs[edited])
    edit(ours[edited])
    for got, wanted in zip(ours, theirs, strict=True):
        check(got, wanted.toarray())


def test_a_conjugate_is_copied_at_once_while_the_values_are_held(eager, matrix):
    dense = matrix().toarray()
    A = spmv_jit.csr_array(dense)
    values = A.data
    conjugate = A.conj()
    values *= 2
    check(conjugate, dense)
    check(A, 2 * dense)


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


CLONES = [copy.deepcopy, lambda objects: pickle.loads(pickle.dumps(objects, 4))]


def part_from_transpose(A):
    transpose = A.T
    A.indices = A.indices.copy()
    return transpose


@pytest.mark.parametrize("clone", CLONES, ids=["deepcopy", "pickle"])
@pytest.mark.parametrize(
    "relative",
    [
        lambda A: A.T,
        lambda A: A.conj(),
        lambda A: type(A)(A),
        part_from_transpose,
        lambda A: A.data,
    ],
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
