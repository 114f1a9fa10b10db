"""A SciPy matrix as the three arrays that the library borrows."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, issparse

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

# The flags of spmv_jit.h.
_TYPE_FLAGS = {np.dtype(code): flags for flags, code in enumerate("dfDF")}
_OFFSETS_64, _INDICES_64 = 4, 8


def is_sparse(A: object) -> bool:
    """SciPy's own test would narrow the type to a class that declares no attributes."""
    return issparse(A)


def working_type(*dtypes: DType) -> DType:
    """NumPy's common type, as one that has kernels. Integers and booleans become float64."""
    common = np.result_type(*dtypes)
    dtype = np.result_type(common, np.float64 if common.kind in "biu" else np.float32)
    if dtype not in _TYPE_FLAGS:
        raise TypeError(
            f"there are kernels for float32, float64 and their complex types, not {common}"
        )
    return dtype


def lendable(array: ArrayLike, dtype: DType, copy: bool = False) -> Array:
    """Contiguous, aligned and of this type, which may not drop an imaginary part."""
    converted = np.asarray(array).astype(dtype, order="C", casting="same_kind", copy=copy)
    return np.require(converted, requirements="A")


def _index_type(*arrays: Array) -> DType:
    return np.dtype(np.int32 if all(np.can_cast(a.dtype, np.int32) for a in arrays) else np.int64)


def _arrays(A: Any) -> tuple[Array, Array, Array]:
    if A.format == "coo":
        return A.row, A.col, A.data
    return A.indptr, A.indices[: A.nnz], A.data[: A.nnz]


@dataclass(frozen=True, eq=False)
class Matrix:
    format: str  # csr, csc or coo
    shape: tuple[int, int]
    outer: Array  # offsets, or a COO matrix's rows
    inner: Array
    values: Array
    converted: bool  # from another format, so the caller does not know the order of the values
    # SciPy sorts a matrix in place at many a query. This refers to one that it still might.
    unsorted: Callable[[], Any] = lambda: None

    @classmethod
    def of(cls, A: Any, copy: bool, format: str | None = None) -> "Matrix":
        if not is_sparse(A):
            raise TypeError(f"expected a SciPy sparse array or matrix, not {type(A).__name__}")
        if A.ndim != 2:
            raise ValueError(f"the matrix must have two dimensions, and its shape is {A.shape}")
        format = format or (A.format if A.format in ("csc", "coo") else "csr")
        B: Any = A if A.format == format else getattr(A, f"to{format}")(copy=True)
        outer, inner, values = _arrays(B)
        unsorted = B is A and len(inner) == B.nnz and not B.has_canonical_format
        copy = unsorted or (copy and B is A)
        index_type = _index_type(outer, inner)
        return cls(
            format,
            (int(B.shape[0]), int(B.shape[1])),
            lendable(outer, index_type, copy),
            lendable(inner, index_type, copy),
            lendable(values, working_type(values.dtype), copy),
            converted=B is not A,
            unsorted=weakref.ref(A) if unsorted else lambda: None,
        )

    def has_order(self, outer: Array, inner: Array) -> bool:
        return np.array_equal(outer, self.outer) and np.array_equal(inner, self.inner)

    def _pattern(self) -> Any:
        ones = np.ones(len(self.values), bool)
        if self.format == "coo":
            return csr_array((ones, (self.outer, self.inner)), self.shape)
        shape = self.shape[:: -1 if self.format == "csc" else 1]
        return csr_array((ones, self.inner, self.outer), (shape[0], shape[1]), copy=True)

    def with_values(self, new: Any, copy: bool) -> "Matrix":
        """`new` is a sparse matrix of the same pattern, or its `data` alone.

        The result shares `inner` with this matrix, unless the entries now come in another order.
        """
        if is_sparse(new):
            other = Matrix.of(new, False, self.format)
            if other.shape == self.shape and self.has_order(other.outer, other.inner):
                return replace(self, values=lendable(other.values, self.values.dtype, copy))
            if other.shape != self.shape or (other._pattern() != self._pattern()).nnz:
                raise ValueError("the new matrix does not store the same entries; compile it")
            other = Matrix.of(new, copy, self.format)
            return replace(other, values=lendable(other.values, self.values.dtype))
        if self.converted:
            raise TypeError("the matrix was converted, so update it with a sparse matrix")
        if (A := self.unsorted()) is not None and not self.has_order(*_arrays(A)[:2]):
            raise ValueError("SciPy has since reordered the matrix, so give that, and not its data")
        values = lendable(new, self.values.dtype, copy)
        if values.shape != self.values.shape:
            raise ValueError(f"the new values have shape {values.shape}, not {self.values.shape}")
        return replace(self, values=values)

    def description(self, values: Array) -> tuple[str, int, int, Array, Array, Array, int]:
        """What the extension takes, with these values in place of the matrix's own."""
        wide = _OFFSETS_64 | _INDICES_64 if self.inner.itemsize == 8 else 0
        flags = _TYPE_FLAGS[values.dtype] | wide
        return (self.format, *self.shape, self.outer, self.inner, values, flags)
