"""Guards the order of a matrix's entries, so that a bare array of new values is read rightly.

Many of SciPy's queries, such as `max`, sort a matrix. It sorts CSR and CSC in place, which also
sorts every matrix that shares their arrays, and it gives a COO matrix new arrays. The matrix that
was compiled may itself be a temporary such as `B.T`, whose order changes when B is sorted.
"""

import gc
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ._core import digest
from ._privacy import other_holders

Array: TypeAlias = NDArray[Any]
Checksum: TypeAlias = tuple[bytes, ...]

# The package's own sparse types add themselves.
SHARING_TYPES: list[type] = [
    sp.csr_array, sp.csc_array, sp.coo_array, sp.csr_matrix, sp.csc_matrix, sp.coo_matrix
]  # fmt: skip


def checksum(*arrays: Array) -> Checksum:
    return tuple(map(digest, map(np.ascontiguousarray, arrays)))


def index_arrays(A: Any) -> tuple[Array, Array]:
    """The offsets and indices of a CSR or CSC matrix, or the rows and columns of a COO one."""
    if A.format == "coo":
        return A.row, A.col
    offsets = A.indptr
    return offsets, A.indices[: offsets[-1]]


def is_canonical(A: Any) -> bool:
    """Whether SciPy has nothing to sort or to sum, and so leaves the order of the entries alone."""
    if A.format == "coo":
        return bool(A.has_canonical_format)
    # SciPy's own flag is cached, and a transpose that shares the arrays may well disagree with it.
    offsets, indices = index_arrays(A)
    in_order = indices[1:] > indices[:-1]
    in_order[offsets[(offsets > 0) & (offsets < len(indices))] - 1] = True
    return bool(in_order.all())


def _values_of(A: Any) -> Any:
    """Reading the `data` of one of this package's own types would pause its plans."""
    return A._storage.contents.arrays[0] if hasattr(A, "_storage") else getattr(A, "data", ())


def _sharing_with(A: Any) -> list[Any]:
    """The other matrices that share A's values. Only the garbage collector can list them.

    Reference counts cannot stand in for it. When SciPy sorts a COO matrix, that matrix lets go of
    its arrays, and so does a program that has finished with its triplets.
    """
    if not hasattr(A, "_storage") and not other_holders(A, "data"):
        return []
    types, values = (*SHARING_TYPES, type(A)), _values_of(A)
    return [
        B
        for B in gc.get_referrers(*types)
        if type(B) in types
        and B is not A
        and np.may_share_memory(_values_of(B), values)
        and B.ndim == 2
    ]


@dataclass(frozen=True, eq=False)
class _Watched:
    """One of the caller's matrices, and the checksum that its index arrays should have."""

    matrix: Callable[[], Any]  # It returns None once the matrix has gone.
    arrays: tuple[Array, ...]  # They may outlive the matrix, in others that share them.
    expected: Checksum

    @classmethod
    def of(cls, A: Any) -> "_Watched":
        arrays = index_arrays(A)
        if hasattr(A, "_storage"):
            # This package's own types are not planned while anyone else holds their arrays.
            return cls(lambda: A, (), checksum(*arrays))
        return cls(weakref.ref(A), arrays, checksum(*arrays))

    def is_as_expected(self) -> bool:
        A = self.matrix()
        return checksum(*(self.arrays if A is None else index_arrays(A))) == self.expected


@dataclass(frozen=True, eq=False)
class Order:
    """The caller's matrices whose `data` might be given as new values."""

    first: tuple[_Watched, ...] = ()  # The one that was compiled, and those that share with it.
    latest: tuple[_Watched, ...] = ()  # The one that the latest update came from, if any.
    kept: tuple[Any, ...] = ()  # One that SciPy may sort is kept alive, so that a sort is seen.

    @classmethod
    def of(cls, A: Any, canonical: bool) -> "Order":
        if canonical and A.format != "coo":
            return cls((_Watched.of(A),))
        matrices = (A, *_sharing_with(A))
        return cls(tuple(map(_Watched.of, matrices)), kept=matrices)

    def after_update(self, A: Any, canonical: bool, reordered: bool) -> "Order":
        """If A has brought a new order, the first matrices must have come to that order too."""
        if not self.first:
            return Order.of(A, canonical)
        latest = _Watched.of(A)
        first = tuple(replace(w, expected=latest.expected) if reordered else w for w in self.first)
        return replace(self, first=first, latest=(latest,))

    def holds(self) -> bool:
        return all(map(_Watched.is_as_expected, self.first + self.latest))
