"""A sparse type times a sparse matrix gives what SciPy does."""

import gc

import numpy as np
import pytest
import scipy.sparse as sp
import spmv_jit

pytestmark = pytest.mark.skipif(
    not hasattr(sp.csr_array, "_matmul_sparse"), reason="this SciPy makes the product itself"
)


def is_the_librarys(C):
    return type(C.data.base) is spmv_jit._core.ProductArray or (
        type(getattr(C.data.base, "base", None)) is spmv_jit._core.ProductArray
    )


@pytest.mark.parametrize("kind", ["csr_array", "csc_array", "csr_matrix", "csc_matrix"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("types", ["dd", "ff", "fD", "iF", "ii"])
def test_the_product_is_scipys(matrix, kind, format, types):
    A, B = matrix(types[0], (150, 90)), matrix(types[1], (90, 120)).asformat(format)
    C, exact = getattr(spmv_jit, kind)(A) @ B, getattr(sp, kind)(A) @ B
    gc.collect()
    assert type(C) is getattr(spmv_jit, kind) and is_the_librarys(C) == (types != "ii")
    assert C.dtype == exact.dtype and C.nnz == exact.nnz < 150 * 120
    assert np.array_equal(C.toarray(), exact.toarray())
    C.check_format()


def test_a_product_is_planned_and_edited_like_any_other_matrix(laplacian, integers):
    A, x = spmv_jit.csr_array(laplacian(100)), integers(10000)
    C, exact = A @ A, laplacian(100) @ laplacian(100)
    assert is_the_librarys(C)
    for _ in range(200):
        assert np.array_equal(C @ x, exact @ x)
    assert C.info("strategy") != "scipy"
    view = C.data[:]
    assert np.array_equal(C @ x, exact @ x)
    view *= 2
    assert np.array_equal(C @ x, 2 * (exact @ x))


def test_a_product_may_be_empty(integers):
    A = spmv_jit.csr_array(np.ones((60, 60)))
    C = A @ sp.csr_array(np.outer(np.resize([1.0, -1.0], 60), np.ones(60)))
    assert C.nnz == 0 and C.shape == (60, 60) and not (C @ integers(60)).any()


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix"])
@pytest.mark.parametrize("format", ["dia", "csr", "csc"])
@pytest.mark.parametrize("types", ["dd", "fD", "di"])
@pytest.mark.parametrize("offset", [0, 1], ids=["diagonal", "cyclic"])
def test_scaling_by_a_diagonal_is_scipys_product(matrix, integers, kind, format, types, offset):
    A = getattr(sp, kind)(matrix(types[0], (400, 400)))
    A.data[::7] = 0
    factors, at = 5 + integers(400, types[1]), np.arange(400)
    D = sp.csr_array((factors, (at, (at + offset) % 400))).asformat(format)
    ours = getattr(spmv_jit, kind)(A)
    for C, exact in (D @ ours, D @ A), (ours @ D, A @ D):
        assert (C.format, C.dtype, C.nnz) == (exact.format, exact.dtype, exact.nnz)
        assert np.array_equal(C.toarray(), exact.toarray())
        C.data[:], C.indices[:] = 0, 0
    assert np.array_equal(ours.toarray(), A.toarray())
