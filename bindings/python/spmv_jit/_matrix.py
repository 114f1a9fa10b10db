"""A SciPy matrix as the three arrays that the library borrows."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array, csc_array, csr_array, issparse

from ._order import Checksum, Order, checksum, doubt_about, index_arrays, is_canonical

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Description: TypeAlias = tuple[str, int, int, Array, Array, Array, int, Array | None, Array | None]

# The flags of spmv_jit.h.
_TYPE_FLAGS = {np.dtype(code): flags for flags, code in enumerate("dfDF")}
_OFFSETS_64, _INDICES_64 = 4, 8

# Up to this size, copying a matrix is quicker than checking that it is safe to borrow.
_MOST_ENTRIES_COPIED = 10_000


def is_sparse(A: object) -> bool:
    """SciPy's `issparse`, without its type guard: that class declares no attributes for mypy."""
    return issparse(A)


@cache
def working_type(*dtypes: DType) -> DType:
    """NumPy's common type, widened to one with kernels. Integers and booleans become float64."""
    common = np.result_type(*dtypes)
    dtype = np.result_type(common, np.float64 if common.kind in "biu" else np.float32)
    if dtype not in _TYPE_FLAGS:
        raise TypeError(
            f"there are kernels for float32, float64 and their complex types, not {common}"
        )
    return dtype


def lendable(array: ArrayLike, dtype: DType, copy: bool = False) -> Array:
    """The array as the library can borrow it: contiguous, aligned and of this type.

    A conversion that would drop an imaginary part raises TypeError.
    """
    converted = np.asarray(array).astype(dtype, order="C", casting="same_kind", copy=copy)
    return converted if converted.flags.aligned else converted.copy()


def _index_type(*arrays: Array) -> DType:
    return np.dtype(np.int32 if all(np.can_cast(a.dtype, np.int32) for a in arrays) else np.int64)


def _in_format(A: Any, format: str | None) -> Any:
    """A itself, or else a converted copy. With no format, one that the library takes is chosen."""
    if not is_sparse(A):
        raise TypeError(f"expected a SciPy sparse array or matrix, not {type(A).__name__}")
    if A.ndim != 2:
        raise ValueError(f"the matrix must have two dimensions, and its shape is {A.shape}")
    format = format or (A.format if A.format in ("csc", "coo") else "csr")
    return A if A.format == format else getattr(A, f"to{format}")(copy=True)


class Spaces(NamedTuple):
    """What a matrix nearly annihilates, and what it does exactly. Each row is a vector."""

    near_null_space: Array | None = None
    null_space: Array | None = None


def _space(given: ArrayLike | None, name: str, rows: int) -> Array | None:
    if given is None:
        return None
    columns = np.asarray(given)
    if columns.ndim not in (1, 2) or len(columns) != rows:
        raise ValueError(f"{name} has shape {columns.shape}, and needs columns of length {rows}")
    return lendable(np.atleast_2d(columns.T), working_type(columns.dtype), copy=True)


@dataclass(frozen=True, eq=False)
class Matrix:
    """The arrays that plans and solvers borrow. They are the caller's own if `lent` is set."""

    format: str  # csr, csc or coo
    shape: tuple[int, int]
    outer: Array  # offsets, or a COO matrix's rows
    inner: Array
    values: Array
    needs_matrix: bool  # The caller cannot know the order of the values, as after a conversion.
    canonical: bool = True  # SciPy will not reorder the caller's matrix unasked.
    lent: Checksum | None = None  # Of the index arrays, when they were borrowed.
    order: Order = field(default_factory=Order)
    spaces: Spaces = field(default_factory=Spaces)

    @classmethod
    def of(cls, A: Any, copy: bool, format: str | None = None) -> "Matrix":
        """Borrows A's arrays unless `copy` is set, or SciPy might yet sort them."""
        B = _in_format(A, format)
        outer, inner = index_arrays(B)
        values = B.data if B.format == "coo" else B.data[: B.nnz]
        canonical = is_canonical(B)
        copy = B is A and (copy or not canonical)
        index_type = _index_type(outer, inner)
        outer, inner = lendable(outer, index_type, copy), lendable(inner, index_type, copy)
        return cls(
            B.format,
            (int(B.shape[0]), int(B.shape[1])),
            outer,
            inner,
            lendable(values, working_type(values.dtype), copy),
            needs_matrix=B is not A,
            canonical=canonical,
            lent=checksum(outer, inner) if B is A and not copy else None,
        )

    @classmethod
    def for_updates(cls, A: Any, copy: bool) -> "Matrix":
        """The same as `of`, but it also watches the order of A's entries."""
        doubt = doubt_about(A)
        matrix = cls.of(A, copy)
        if matrix.needs_matrix:
            return matrix
        return replace(matrix, order=Order.of(A, matrix.canonical, doubt))

    @classmethod
    def for_one_call(cls, A: Any, copy: bool) -> "Matrix":
        """The same as `of`, for a matrix that will never be updated."""
        B = _in_format(A, None)
        if B.format == "coo" or (entries := B.nnz) > _MOST_ENTRIES_COPIED:
            return cls.of(B, copy and B is A)
        index_type = _index_type(B.indptr, B.indices)
        outer, inner = B.indptr.astype(index_type), B.indices[:entries].astype(index_type)
        values = B.data[:entries].astype(working_type(B.data.dtype))
        return cls(B.format, B.shape, outer, inner, values, needs_matrix=True)

    def with_spaces(self, near: ArrayLike | None, null: ArrayLike | None) -> "Matrix":
        """Takes copies of the caller's vectors, of which there is one in each column."""
        if near is None and null is None:
            return self
        rows = self.shape[0]
        spaces = Spaces(_space(near, "near_null_space", rows), _space(null, "null_space", rows))
        return replace(self, spaces=spaces)

    def check_lent_pattern(self) -> None:
        if self.lent is not None and checksum(self.outer, self.inner) != self.lent:
            raise ValueError(
                "the pattern of the matrix lent with copy=False has changed; compile it again"
            )

    def with_values(self, new: Any, copy: bool) -> "Matrix":
        """`new` is a sparse matrix of the same pattern, or its `data` alone.

        The result shares `inner` with this matrix, unless the entries now come in another order.
        Its pattern is then unchecked until the library has taken it in an update.
        """
        self.check_lent_pattern()
        return self._with_matrix(new, copy) if is_sparse(new) else self._with_data(new, copy)

    def _with_matrix(self, new: Any, copy: bool) -> "Matrix":
        B = _in_format(new, self.format)
        doubt = doubt_about(B)
        outer, inner = index_arrays(B)
        reordered = not (np.array_equal(outer, self.outer) and np.array_equal(inner, self.inner))
        if reordered or B.shape != self.shape:
            result = replace(Matrix.of(B, copy and B is new), spaces=self.spaces)
            values = self._unrounded(result.values)
            needs_matrix = B is not new
        else:
            canonical = is_canonical(B)
            result = replace(self, canonical=self.canonical and canonical)
            data = B.data if self.format == "coo" else B.data[: B.nnz]
            values = self._checked(data, B is new and (copy or not canonical))
            needs_matrix = self.needs_matrix and B is not new
        order = self.order.after_update(B, result.canonical, doubt, reordered)
        return replace(result, values=values, needs_matrix=needs_matrix, order=order)

    def check_order(self, values: object) -> None:
        """Raises an error unless the caller can still give new values as a bare array."""
        if self.needs_matrix:
            raise TypeError(
                "the matrix was converted, or was pickled while SciPy might still sort it, "
                "so update it with a sparse matrix"
            )
        if objection := self.order.objection(values):
            raise ValueError(objection)

    def _with_data(self, data: ArrayLike, copy: bool) -> "Matrix":
        self.check_order(data)
        # If SciPy sorted values that were borrowed, they would no longer match our indices.
        return replace(self, values=self._checked(data, copy or not self.canonical))

    def _unrounded(self, data: ArrayLike, copy: bool = False) -> Array:
        """New values in this matrix's type, or in a wider one if they have more precision."""
        data = np.asarray(data)
        return lendable(data, working_type(self.values.dtype, data.real.dtype), copy)

    def _checked(self, data: ArrayLike, copy: bool) -> Array:
        values = self._unrounded(data, copy)
        if values.shape != self.values.shape:
            raise ValueError(f"the new values have shape {values.shape}, not {self.values.shape}")
        return values

    def has_indices_of(self, other: "Matrix") -> bool:
        return self.outer is other.outer and self.inner is other.inner and self.shape == other.shape

    def copy(self) -> "Matrix":
        """A matrix with arrays of its own, which watches the same matrices of the caller."""
        self.check_lent_pattern()
        outer, inner, values = self.outer.copy(), self.inner.copy(), self.values.copy()
        return replace(self, outer=outer, inner=inner, values=values, lent=None)

    def as_type(self, dtype: DType) -> "Matrix":
        return replace(self, values=lendable(self.values, dtype))

    def to_scipy(self) -> Any:
        """A matrix that shares these arrays, unless SciPy might sort them."""
        if self.format == "coo":
            return coo_array((self.values, (self.outer, self.inner)), self.shape, copy=True)
        kind = csr_array if self.format == "csr" else csc_array
        B = kind((self.values, self.inner, self.outer), self.shape)
        return B if is_canonical(B) else B.copy()

    def description(self, dtype: DType | None = None, conjugated: bool = False) -> Description:
        """What the extension takes for this matrix or its conjugate, in its own type or another."""
        dtype = self.values.dtype if dtype is None else dtype

        def converted(array: Array) -> Array:
            return lendable(array.conj() if conjugated else array, dtype)

        wide = _OFFSETS_64 | _INDICES_64 if self.inner.itemsize == 8 else 0
        near, null = (None if space is None else converted(space) for space in self.spaces)
        arrays = self.outer, self.inner, converted(self.values)
        return (self.format, *self.shape, *arrays, _TYPE_FLAGS[dtype] | wide, near, null)
