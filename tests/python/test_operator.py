"""An operator multiplies as SciPy's own matrix does, and refuses what does not fit."""

import copy
import gc
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla
import spmv_jit
from numpy.testing import assert_allclose, assert_array_equal

TYPES = [np.float64, np.float32, np.complex128, np.complex64]


def assert_same(ours, theirs):
    assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_format_multiplies_and_updates(matrix, integers, format, kind):
    A = getattr(sp, f"{format}_{kind}")(matrix())
    x = integers(17)
    operator = spmv_jit.compile(A)
    assert isinstance(operator, sla.LinearOperator)
    assert_same(operator @ x, A @ x)
    operator.update_values(A * 2)
    assert_same(operator @ x, 2 * (A @ x))


@pytest.mark.parametrize("vector_type", [*TYPES, np.int8, np.int64, np.bool_, ">f8"])
@pytest.mark.parametrize("matrix_type", TYPES)
def test_types_combine_as_in_scipy(matrix, integers, matrix_type, vector_type):
    A, x = matrix(matrix_type), integers(17, vector_type)
    assert_same(spmv_jit.compile(A) @ x, A @ x)


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.uint16, np.int64])
def test_integers_and_booleans_become_doubles(matrix, integers, dtype):
    A, x = matrix(dtype), integers(17) / 8
    operator = spmv_jit.compile(A)
    assert operator.dtype == np.float64
    assert_same(operator @ x, A @ x)
    assert_same(operator @ list(range(17)), A @ np.arange(17.0))


@pytest.mark.parametrize("new", [lambda A: A, lambda A: A.data], ids=["matrix", "data"])
def test_new_values_are_not_rounded_for_a_product_in_double(matrix, integers, new):
    A, x = matrix() * (1 + 2.0**-30), integers(17)
    operator = spmv_jit.compile(A.astype(np.float32))
    operator @ x
    operator.update_values(new(A))
    for same in operator, operator.T.T, copy.copy(operator), pickle.loads(pickle.dumps(operator)):
        assert_same(same @ x, A @ x)
        assert_same(same @ x.astype(np.float32), A.astype(np.float32) @ x.astype(np.float32))


@pytest.mark.parametrize("dtype", TYPES)
def test_transposes_and_adjoints_compose(matrix, integers, dtype):
    A, x, y = matrix(dtype), integers(17, dtype), integers(23, dtype)
    operator = spmv_jit.compile(A, jit="required")
    assert "not planned" in repr(operator.T)
    assert_same(operator.T @ y, A.T @ y)
    assert "not planned" not in repr(operator.T)
    assert_same(operator.H @ y, A.conj().T @ y)
    assert_same(operator.rmatvec(y), A.conj().T @ y)
    assert_same(operator.T.H @ x, A.conj() @ x)
    assert_same(operator.H.H @ x, A @ x)
    assert_same(y @ operator, y @ A)
    assert_same(spmv_jit.compile(A, op="adjoint").T @ x, A.conj() @ x)
    operator.update_values(2 * A.data)
    assert_same(operator.H @ y, 2 * (A.conj().T @ y))
    assert_same(operator.T.H @ x, 2 * (A.conj() @ x))


@pytest.mark.parametrize("vectors", [0, 1, 4, 5])
def test_blocks_in_any_order_and_stride(matrix, integers, vectors):
    A, X = matrix(), integers((17, vectors))
    operator = spmv_jit.compile(A, vectors=4, jit="required")
    strided = np.repeat(np.repeat(X, 2, axis=0), 2, axis=1)[::2, ::2]
    for given in X, np.asfortranarray(X), strided:
        assert_same(operator @ given, A @ X)
        for out in np.empty((23, vectors), order="F"), np.empty((46, vectors))[::-2]:
            assert operator.matmat(given, out=out) is out
            assert_same(out, A @ X)


def test_strided_unaligned_and_read_only_vectors(matrix, integers):
    A, x = matrix(), integers(17)
    operator = spmv_jit.compile(A)
    unaligned = np.frombuffer(b"." + x.tobytes(), offset=1)
    for given in np.repeat(x, 3)[::3], x[::-1].copy()[::-1], unaligned:
        assert_same(operator @ given, A @ x)
    assert_same(operator @ np.broadcast_to(1.0, 17), A @ np.ones(17))
    assert_same(operator.matvec(x[:, None]), A @ x[:, None])


def test_out_is_filled_and_scaled(matrix, integers):
    A, x, y = matrix(), integers(17), integers(23)
    operator = spmv_jit.compile(A)
    for out in np.full(23, np.nan), np.full(46, np.nan)[::2], np.full(23, np.nan, complex):
        assert operator.dot(x, out=out) is out
        assert_array_equal(out, A @ x)
        out[:] = y
        assert_array_equal(operator.apply(x, out, alpha=2, beta=-3), 2 * (A @ x) - 3 * y)
    assert_same(operator.apply(x, alpha=1j), 1j * (A @ x))


def test_empty_repeated_and_wide_indices():
    for shape in (0, 0), (0, 3), (3, 0), (3, 3):
        operator = spmv_jit.compile(sp.csr_array(shape))
        out = np.full(shape[0], np.nan)  # A new array is often zero already.
        assert_same(operator.dot(np.ones(shape[1]), out=out), np.zeros(shape[0]))
    A = sp.coo_array(([1.0, 2.0, 4.0], ([1, 0, 1], [1, 1, 1])), shape=(2, 2))
    assert_same(spmv_jit.compile(A) @ [0, 1], np.array([2.0, 5.0]))
    A = A.tocsr()
    A.indices = A.indices.astype(np.int64)
    assert_same(spmv_jit.compile(A) @ [0, 1], np.array([2.0, 5.0]))


def test_the_matrix_is_copied_unless_it_is_lent(matrix, integers):
    A, x = matrix(), integers(17)
    expected = A @ x
    copied, lent = spmv_jit.compile(A), spmv_jit.compile(A, copy=False, memory="in-place")
    A.data *= 2
    lent.update_values(A.data)
    del A
    gc.collect()
    assert_same(copied @ x, expected)
    assert_same(lent @ x, 2 * expected)


def test_options_are_spelled_for_the_library(laplacian):
    A = laplacian(20)
    operator = spmv_jit.compile(
        A, strategy="bsr", block=(2, 2), cache=False, threads=None, jit="required"
    )
    assert operator.info("origin") == "compiled"
    assert "400x400" in repr(operator) and "strategy=bsr block=2x2" in repr(operator)
    assert spmv_jit.compile(A, jit=False).info("origin") == "built-in"
    with pytest.raises(ValueError, match="reproducible=yes forbids"):
        spmv_jit.compile(A, strategy="bsr", reproducible=True)


def test_misuse_raises_with_its_cause(matrix, integers):
    A, x = matrix(), integers(17)
    operator, square = spmv_jit.compile(A), spmv_jit.compile(matrix(shape=(17, 17)))
    broken, short = A.copy(), A.copy()
    broken.indices[0] = 17
    short.indptr[-1] += 1
    for call, error, words in [
        (lambda: operator @ np.ones(23), ValueError, r"\(23, 17\) by \(23,\)"),
        (lambda: operator @ np.ones((17, 2, 2)), ValueError, "dimension mismatch"),
        (lambda: operator.matvec(np.ones((17, 2))), ValueError, "not the shape of a vector"),
        (lambda: operator.matmat(x), ValueError, "not the shape of a matrix"),
        (lambda: operator @ x.astype(np.longdouble), TypeError, "there are kernels for"),
        (lambda: operator.apply(A.T), TypeError, "x is sparse"),
        (lambda: operator.dot(x, out=np.empty(17)), ValueError, "out has shape"),
        (lambda: operator.dot(x, out=np.empty(23, np.float32)), TypeError, "cannot hold"),
        (lambda: operator.dot(x, out=np.broadcast_to(0.0, 23)), ValueError, "read-only"),
        (lambda: operator.apply(x, beta=1), ValueError, "out is needed"),
        (lambda: square.dot(x, out=x), ValueError, "overlap"),
        (lambda: operator.update_values(A.data[1:]), ValueError, "shape"),
        (lambda: operator.update_values(1j * A.data), TypeError, "complex128"),
        (lambda: operator.update_values(matrix()), ValueError, "another pattern"),
        (lambda: operator.T.update_values(A.data), ValueError, "that compile returned"),
        (lambda: spmv_jit.compile(A.tobsr()).update_values(A.data), TypeError, "converted"),
        (lambda: operator.info("colour"), ValueError, "colour"),
        (lambda: spmv_jit.compile(A.toarray()), TypeError, "not ndarray"),
        (lambda: spmv_jit.compile(broken), ValueError, "column 17 is outside 0..16"),
        (lambda: spmv_jit.compile(short), ValueError, "the last offset"),
        (lambda: spmv_jit.compile(A, colour=1), ValueError, "the options are"),
        (lambda: spmv_jit.compile(A, op="inverse"), ValueError, "op takes"),
        (lambda: spmv_jit.compile(A, threads="1 log=on"), ValueError, "spaces"),
        (lambda: spmv_jit.compile(A.tocoo(), memory="in-place"), spmv_jit.Error, "in-place"),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert_same(operator @ x, A @ x)


def test_scipy_solvers_take_it(laplacian, matrix, integers):
    A, b = laplacian(12), integers(144)
    operator = spmv_jit.compile(A, jit="required")
    for method in sla.cg, sla.gmres:
        x, info = method(operator, b, atol=0)
        assert info == 0 and np.linalg.norm(A @ x - b) <= 2e-5 * np.linalg.norm(b)
    largest = sla.eigsh(operator, k=1, v0=b, return_eigenvectors=False)
    assert_allclose(largest, np.linalg.eigvalsh(A.toarray())[-1])
    assert_allclose((2 * operator + operator @ operator.T).H @ b, 2 * (A @ b) + A @ (A @ b))
    tall, b = matrix(np.complex128, (60, 9)), integers(60, np.complex128)
    x = sla.lsqr(spmv_jit.compile(tall), b, atol=1e-13, btol=1e-13)[0]
    assert_allclose(x, np.linalg.lstsq(tall.toarray(), b, rcond=None)[0], atol=1e-9)


@pytest.mark.parametrize("lent", [False, True])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_updates_are_right_after_scipy_sorts_the_matrix(matrix, integers, format, lent):
    A, x = (matrix(shape=(30, 40)) @ matrix(shape=(40, 20))).asformat(format), integers(20)
    if format == "csc":
        A = (matrix(shape=(20, 40)) @ matrix(shape=(40, 30))).T
    assert not A.has_canonical_format
    operator = spmv_jit.compile(A, copy=not lent, strategy="sliced", values="changing")
    operator.update_values(2 * A.data)
    assert_same(operator @ x, 2 * (A @ x))
    A.sum_duplicates()
    assert_same(operator @ x, 2 * (A @ x))
    with pytest.raises(ValueError, match="reordered"):
        operator.update_values(3 * A.data)
    tripled = A.copy()
    tripled.data *= 3
    operator.update_values(tripled)
    assert_same(operator @ x, 3 * (A @ x))
    operator.update_values(4 * A.data)
    assert_same(operator @ x, 4 * (A @ x))


def test_a_copy_is_updated_apart_and_an_in_place_operator_has_a_transpose(matrix, integers):
    A, y = matrix(), integers(23)
    operator = spmv_jit.compile(A, memory="in-place", calls=1e3, jit=True)
    twin = copy.copy(operator)
    twin.update_values(2 * A.data)
    assert_same(operator.T @ y, A.T @ y)
    assert_same(twin.T @ y, 2 * (A.T @ y))


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("shape", [(23, 17), (230, 170)], ids=["by SciPy", "by the library"])
def test_a_sparse_operand_gives_a_sparse_product(matrix, kind, format, shape):
    A, S = matrix(complex, shape), getattr(sp, f"{format}_{kind}")(matrix("i4", shape[::-1]))
    operator, dense, other = spmv_jit.compile(A.asformat(format)), A.toarray(), S.toarray()
    for got, wanted in (
        (operator @ S, dense @ other),
        (S @ operator, other @ dense),
        (operator.H.matmat(S.T), dense.conj().T @ other.T),
    ):
        assert isinstance(got, getattr(spmv_jit, f"{got.format}_{kind}"))
        assert np.array_equal(got.toarray(), wanted)
    with pytest.raises(ValueError, match="dimension mismatch"):
        operator @ S.T
    with pytest.raises(TypeError, match="is an inverse"):
        spmv_jit.compile(sp.eye(shape[1]), inverse="jacobi") @ S
