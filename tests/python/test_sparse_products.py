"""The sparse types' products are SciPy's in all but speed, and frequent ones are planned."""

import numpy as np
import pytest
import scipy.sparse as sp
import spmv_jit
from sparse_checks import check, is_planned
from spmv_jit import _plans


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
    assert ours._storage.contents._watch.plans.made


def test_a_few_products_pack_nothing_and_many_pack_both_sides(laplacian):
    A = spmv_jit.csr_array(laplacian(200))
    x = np.ones(A.shape[0])
    A @ x
    assert A._storage.contents._watch is None
    for steps, packed in (3, False), (400, True):
        for _ in range(steps):
            A.T @ (A @ x)
            assert A.nnz and A.dtype and A.shape
        plans = A._storage.contents._watch.plans.made.values()
        assert [plan.info("origin") != "built-in" for plan in plans] == [packed, packed]


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("shape", [(300, 530), (3, 600), (1, 600), (600, 1)])
def test_an_operand_may_lie_in_memory_in_any_way(eager, matrix, integers, dtype, shape):
    theirs = matrix(dtype, shape)
    ours, X = spmv_jit.csr_array(theirs), integers((shape[1], 9), dtype)
    F = np.asfortranarray(X)
    unaligned = np.frombuffer(b"." + X.tobytes(), dtype, offset=1).reshape(X.shape)
    swapped = X.astype(X.dtype.newbyteorder())
    repeated = np.broadcast_to(X[:1], X.shape)
    for x in X, F, F[::-1, ::-2], F[:, 2], X[::-1, 3], F[:, :1], unaligned, swapped, repeated:
        got = ours @ x
        assert np.array_equal(got, theirs @ x) and got.flags.c_contiguous and got.flags.owndata
    assert is_planned(ours)
    with pytest.raises(ValueError, match="dimension mismatch"):
        ours @ np.ones(shape[1] + 1, dtype)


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


def test_it_says_what_makes_its_products(laplacian):
    A, x = spmv_jit.csr_array(laplacian(60)), np.ones(3600)
    assert A.info()["strategy"] == "scipy" and "too few products" in repr(A)
    for _ in range(2000):
        A @ x
    assert A.info()["strategy"] == A.info("strategy") == "stencil" and "stencil" in repr(A)
    assert A.info()["bytes"] > 0 and A.T.info("strategy") == "scipy"
    held = A.data
    assert "other code holds" in A.info()["reason"] and held.size


def test_reading_an_element_or_the_diagonal_leaves_the_plan_in_use(eager, matrix):
    dense = matrix().toarray()
    A = spmv_jit.csr_array(dense)
    for i in range(17):
        assert np.array_equal(A @ dense[i], dense @ dense[i])
        assert A[i, 3] == A.T[3, i] == dense[i, 3]
        assert np.array_equal(A.diagonal(1), dense.diagonal(1))
    assert is_planned(A)


@pytest.mark.parametrize("step", ["get", "update"])
def test_scipy_makes_the_product_when_memory_runs_out(eager, matrix, monkeypatch, step):
    dense, tries = matrix().toarray(), []
    A = spmv_jit.csr_array(dense)
    check(A, dense)
    A *= 2

    def fail(*arguments, **keywords):
        tries.append(step)
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(_plans.Plans, step, fail)
        check(A, 2 * dense, 100)
    assert 0 < len(tries) < 10
    check(A, 2 * dense, 2000)
    assert is_planned(A)


def test_scipy_makes_the_product_when_a_plan_runs_out_of_memory(eager, matrix, monkeypatch):
    dense = matrix().toarray()
    A = spmv_jit.csr_array(dense)
    check(A, dense)

    class Failing:
        def times(self, *arguments):
            raise MemoryError

    A._storage.contents.latest[False] = A.shape, Failing()
    monkeypatch.setattr(_plans.Plans, "get", lambda *arguments: Failing())
    check(A, dense)


def test_compiling_another_matrix_leaves_the_plan_in_use(eager, matrix):
    A, source = spmv_jit.csr_array(matrix()), matrix().tocoo()
    check(A, A.toarray())
    spmv_jit.compile(source.T)
    assert is_planned(A)
