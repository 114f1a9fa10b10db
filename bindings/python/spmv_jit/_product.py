"""The product of two of SciPy's sparse matrices, where there is a quicker way than SciPy's."""

from typing import Any

import numpy as np

from . import _core
from ._matrix import Array, Description, DType, Matrix, lendable
from ._order import is_canonical

# With fewer multiplications than this, SciPy is done before the library's call has been set up.
_LEAST_WORK = 20_000


def _by_rows(A: Any, dtype: DType) -> Description:
    """A CSR matrix; or the transpose of a CSC one, which has the same arrays."""
    index_type = np.promote_types(A.indptr.dtype, A.indices.dtype)
    outer, inner = lendable(A.indptr, index_type), lendable(A.indices[: A.nnz], index_type)
    shape = A.shape if A.format == "csr" else A.shape[::-1]
    return Matrix("csr", shape, outer, inner, A.data[: A.nnz], False).description(dtype)


def _as_diagonal(D: Any) -> Array | None:
    """The entries of a square matrix that has one at each place of its diagonal, and no others."""
    n = D.shape[0]
    if D.shape[1] != n or D.nnz != n:
        return None
    D, steps = D if D.format == "csc" else D.tocsr(), np.arange(n + 1)
    is_diagonal = np.array_equal(D.indptr, steps) and np.array_equal(D.indices, steps[:n])
    return D.data if is_diagonal else None


def _finished(like: Any, shape: tuple[int, int], indptr: Array, indices: Array, data: Array) -> Any:
    """A matrix of the type of `like` on these sorted arrays. As in SciPy's, no zero is stored."""
    C = type(like)((1, 1), dtype=data.dtype)
    C._shape, C.indptr, C.indices, C.data = shape, indptr, indices, data
    if (data == 0).any():
        C.eliminate_zeros()
    C.has_canonical_format = True
    return C


def _scaled(A: Any, B: Any, dtype: DType) -> Any:
    """The product if either factor is diagonal, and the other is canonical; or else None."""
    for is_on_left, D, S in (True, A, B), (False, B, A):
        if S.format == A.format and (factors := _as_diagonal(D)) is not None and is_canonical(S):
            indices, factors = S.indices[: S.nnz], factors.astype(dtype, copy=False)
            by_line = is_on_left == (S.format == "csr")
            data = np.repeat(factors, np.diff(S.indptr)) if by_line else factors[indices]
            with np.errstate(all="ignore"):
                data *= S.data[: S.nnz]
            return _finished(A, S.shape, S.indptr.copy(), indices.copy(), data)
    return None


def sparse_product(A: Any, B: Any, options: str) -> Any:
    """A @ B as CSC if A is that, and else as CSR; or None if SciPy should do it, or refuse it."""
    dtype = np.promote_types(A.dtype, B.dtype)
    if dtype.char not in "fdFD" or A.ndim != 2 or B.ndim != 2 or A.shape[1] != B.shape[0]:
        return None
    if A.nnz * B.nnz < _LEAST_WORK * max(1, A.shape[1]):
        return None
    A = A if A.format == "csc" else A.tocsr()
    if (C := _scaled(A, B, dtype)) is not None:
        return C
    # The library reads both matrices whole, which picking a few rows from one would not repay.
    if A.nnz * B.nnz < (A.nnz + B.nnz) * A.shape[1]:
        return None
    is_same = A.format == B.format and all(
        getattr(A, name) is getattr(B, name) for name in ("data", "indices", "indptr", "_shape")
    )
    left = _by_rows(A, dtype)
    right = left if is_same else _by_rows(B.asformat(A.format), dtype)
    if A.format == "csc":
        left, right = right, left
    offsets, offset_bytes, columns, column_bytes, values = _core.multiply(
        left, right, f"op=none inverse=none device=cpu {options}"
    )
    index_type = f"i{max(offset_bytes, column_bytes)}"
    return _finished(
        A,
        (A.shape[0], B.shape[1]),
        np.frombuffer(offsets, f"i{offset_bytes}").astype(index_type, copy=False),
        np.frombuffer(columns, f"i{column_bytes}").astype(index_type, copy=False),
        np.frombuffer(values, dtype),
    )
