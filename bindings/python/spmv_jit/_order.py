"""Guards the order of a matrix's entries, so that a bare array of new values is read rightly.

Many of SciPy's queries, such as `max`, sort a matrix. It sorts CSR and CSC in place, which also
sorts every matrix that shares their arrays, and it gives a COO matrix new arrays. The matrix that
was compiled may itself be a temporary such as `B.T`, whose order changes when B is sorted.
"""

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

# The matrices that are kept alive here, by their `id`.
_kept: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


def checksum(*arrays: Array) -> Checksum:
    return tuple(digest(np.ascontiguousarray(array)) for array in arrays)


def index_arrays(A: Any) -> tuple[Array, Array]:
    """The offsets and indices of a CSR or CSC matrix, or the rows and columns of a COO one."""
    return (A.row, A.col) if A.format == "coo" else (A.indptr, A.indices[: A.nnz])


def is_canonical(A: Any) -> bool:
    """Whether SciPy has nothing to sort or to sum, and so leaves the order of the entries alone."""
    if A.format == "coo":
        return bool(A.has_canonical_format)
    # SciPy's own flag is cached, and a transpose that shares the arrays may well disagree with it.
    offsets, indices = index_arrays(A)
    in_order = indices[1:] > indices[:-1]
    in_order[offsets[(offsets > 0) & (offsets < len(indices))] - 1] = True
    return bool(in_order.all())


def _holders(A: Any) -> list[int]:
    """For each of a COO matrix's arrays, how many hold it besides the matrices that are kept."""
    counts = [other_holders(A, name) for name in ("data", "row", "col")]
    kept = sum(B.format == "coo" and B.col is A.col for B in list(_kept.values()) if B is not A)
    return [count - kept for count in counts]


def _may_be_sorted_unseen(A: Any) -> bool:
    """Whether an unsorted matrix may be a view that shares only its values, as when a transpose
    of a `csr_matrix` narrows its indices. Sorting the other then moves only those values."""
    return bool(
        isinstance(A, sp.csr_matrix | sp.csc_matrix)
        and not hasattr(A, "_storage")
        and other_holders(A, "data")
        and not other_holders(A, "indices")
    )


@dataclass(frozen=True, eq=False)
class _Shared:
    """A COO matrix whose arrays others hold too, so that it may be a view of another such matrix.

    Sorting that one leaves no trace here, except that it lets go of all three arrays.
    """

    matrix: Any
    holders: list[int]

    def is_as_expected(self) -> bool:
        A = self.matrix
        if any(now >= then for now, then in zip(_holders(A), self.holders, strict=True)):
            return True
        # A sort would have summed any repeats, and the length of its values would then tell.
        return bool(A.tocsr().nnz < A.nnz)


@dataclass(frozen=True, eq=False)
class _Watched:
    """One of the caller's matrices, and the checksum that its index arrays should have."""

    matrix: Callable[[], Any]  # It returns None once the matrix has gone.
    arrays: tuple[Array, ...]  # They may outlive the matrix, in others that share them.
    expected: Checksum

    @classmethod
    def of(cls, A: Any) -> "_Watched":
        arrays = index_arrays(A)
        if A.format == "coo":
            _kept[id(A)] = A
        if hasattr(A, "_storage") or A.format == "coo":
            # This package's own types are not planned while anyone else holds their arrays, and
            # those who hold a COO matrix's are counted.
            return cls(lambda: A, (), checksum(*arrays))
        return cls(weakref.ref(A), arrays, checksum(*arrays))

    def is_as_expected(self) -> bool:
        A = self.matrix()
        return checksum(*(self.arrays if A is None else index_arrays(A))) == self.expected


@dataclass(frozen=True, eq=False)
class Order:
    """The caller's matrices whose `data` might be given as new values."""

    first: tuple[_Watched, ...] = ()  # The one that was compiled.
    latest: tuple[_Watched, ...] = ()  # The one that the latest update came from, if any.
    kept: Any = None  # One that SciPy may sort is kept alive, so that a sort is seen.
    shared: _Shared | None = None
    is_in_doubt: bool = False

    @classmethod
    def of(cls, A: Any, canonical: bool) -> "Order":
        if canonical and A.format != "coo":
            return cls((_Watched.of(A),))
        if A.format != "coo":
            is_in_doubt = _may_be_sorted_unseen(A)
            return cls((_Watched.of(A),), kept=A, is_in_doubt=is_in_doubt)
        holders = _holders(A)
        shared = _Shared(A, holders) if not canonical and all(holders) else None
        return cls((_Watched.of(A),), kept=A, shared=shared)

    def after_update(self, A: Any, canonical: bool, reordered: bool) -> "Order":
        """If A has brought a new order, the first matrices must have come to that order too."""
        if not self.first:
            return Order.of(A, canonical)
        latest = _Watched.of(A)
        first = tuple(replace(w, expected=latest.expected) if reordered else w for w in self.first)
        return replace(
            self, first=first, latest=(latest,), shared=None if reordered else self.shared
        )

    def holds(self) -> bool:
        if self.is_in_doubt or (self.shared and not self.shared.is_as_expected()):
            return False
        return all(watched.is_as_expected() for watched in self.first + self.latest)
