"""The product of two of SciPy's sparse matrices, on the library's threads."""

from typing import Any

import numpy as np

from . import _core
from ._matrix import Description, DType, Matrix, lendable

# With fewer multiplications than this, SciPy is done before the library's call has been set up.
_LEAST_WORK = 20_000


def _by_rows(A: Any, dtype: DType) -> Description:
    """A CSR matrix; or the transpose of a CSC one, which has the same arrays."""
    index_type = np.promote_types(A.indptr.dtype, A.indices.dtype)
    outer, inner = lendable(A.indptr, index_type), lendable(A.indices[: A.nnz], index_type)
    shape = A.shape if A.format == "csr" else A.shape[::-1]
    return Matrix("csr", shape, outer, inner, A.data[: A.nnz], False).description(dtype)


def sparse_product(A: Any, B: Any, options: str) -> Any:
    """A @ B as CSC if A is that, and else as CSR; or None if SciPy should do it, or refuse it."""
    dtype = np.promote_types(A.dtype, B.dtype)
    if dtype.char not in "fdFD" or A.ndim != 2 or B.ndim != 2 or A.shape[1] != B.shape[0]:
        return None
    # The library reads both matrices whole, which picking a few rows from one would not repay.
    if A.nnz * B.nnz < max(_LEAST_WORK, A.nnz + B.nnz) * max(1, A.shape[1]):
        return None
    A = A if A.format == "csc" else A.tocsr()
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
    C = type(A)((1, 1), dtype=dtype)
    C._shape = (A.shape[0], B.shape[1])
    C.indptr = np.frombuffer(offsets, f"i{offset_bytes}").astype(index_type, copy=False)
    C.indices = np.frombuffer(columns, f"i{column_bytes}").astype(index_type, copy=False)
    C.data = np.frombuffer(values, dtype)
    if (C.data == 0).any():
        C.eliminate_zeros()
    C.has_canonical_format = True
    return C
