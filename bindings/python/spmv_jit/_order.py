"""Guards the order of a matrix's entries, so that a bare array of new values is read rightly.

Many of SciPy's queries, such as `max`, sort a matrix. It sorts CSR and CSC in place, which also
sorts every matrix that shares their arrays, and it gives a COO matrix new arrays. The matrix that
was compiled may itself be a temporary such as `B.T`, whose order changes when B is sorted. That
leaves no trace in the view unless the two share indices that are sorted in place. So wherever there
could be such a B, a bare array is refused.
"""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import digest
from ._privacy import is_same_memory, other_holders

Array: TypeAlias = NDArray[Any]
Checksum: TypeAlias = tuple[bytes, ...]


def checksum(*arrays: Array) -> Checksum:
    return tuple(map(digest, map(np.ascontiguousarray, arrays)))


def index_arrays(A: Any) -> tuple[Array, Array]:
    """The offsets and indices of a CSR or CSC matrix, or the rows and columns of a COO one."""
    if A.format == "coo":
        return A.row, A.col
    offsets = A.indptr
    return offsets, A.indices[: offsets.item(-1)]


def is_canonical(A: Any) -> bool:
    """Whether SciPy has nothing to sort or to sum, and so leaves the order of the entries alone."""
    if A.format == "coo":
        return bool(A.has_canonical_format)
    # SciPy's own flag is cached, and a transpose that shares the arrays may well disagree with it.
    offsets, indices = index_arrays(A)
    in_order = indices[1:] > indices[:-1]
    in_order[offsets[(offsets > 0) & (offsets < len(indices))] - 1] = True
    return bool(in_order.all())


class Doubt(Enum):
    """What a matrix may be a view of, whose sort would go unseen."""

    NONE = auto()
    COORDINATES = auto()  # A COO matrix, which would let go of these arrays.
    VALUES = auto()  # One whose indices SciPy narrowed for the view. It would sort only the values.


def doubt_about(A: Any) -> Doubt:
    """It counts references, so it comes before anything else takes hold of A's arrays."""
    if getattr(A, "format", None) not in ("csr", "csc", "coo") or A.ndim != 2:
        return Doubt.NONE
    if not (sharers := other_holders(A, "data")):
        return Doubt.NONE
    if A.format != "coo":
        return Doubt.VALUES if sharers > other_holders(A, "indices") else Doubt.NONE
    fewer, more = sorted(other_holders(A, name) for name in ("row", "col"))
    # A view of a CSR or CSC matrix has new indices of one kind, which ascend.
    if sharers > more and any((i[1:] >= i[:-1]).all() for i in index_arrays(A)):
        return Doubt.VALUES
    return Doubt.NONE if fewer == 0 and more >= sharers else Doubt.COORDINATES


@dataclass(frozen=True, eq=False)
class _Watched:
    """One of the caller's matrices, and the checksum that its index arrays should have."""

    matrix: Callable[[], Any]  # It returns None once the matrix has gone.
    arrays: tuple[Array, ...]  # They may outlive the matrix, in others that share them.
    expected: Checksum

    @classmethod
    def of(cls, A: Any, canonical: bool) -> "_Watched":
        """One that SciPy may sort is kept alive, and nothing is added to its arrays' references.

        This package's own types, too, are not planned while anyone else holds their arrays.
        """
        arrays = index_arrays(A)
        if not canonical or A.format == "coo" or hasattr(A, "_storage"):
            return cls(lambda: A, (), checksum(*arrays))
        return cls(weakref.ref(A), arrays, checksum(*arrays))

    def is_as_expected(self) -> bool:
        A = self.matrix()
        return checksum(*(self.arrays if A is None else index_arrays(A))) == self.expected

    @cached_property
    def has_repeats(self) -> bool:
        A = self.matrix()
        return bool(A.tocsr().nnz < A.nnz)


@dataclass(frozen=True, eq=False)
class Order:
    """The caller's matrices whose `data` might be given as new values."""

    first: _Watched | None = None  # The one that was compiled.
    latest: _Watched | None = None  # The one that the latest update came from.
    doubt: Doubt = Doubt.NONE  # About the first.

    @classmethod
    def of(cls, A: Any, canonical: bool, doubt: Doubt) -> "Order":
        if canonical and A.format != "coo":
            doubt = Doubt.NONE
        return cls(_Watched.of(A, canonical), None, doubt)

    def after_update(self, A: Any, canonical: bool, doubt: Doubt, reordered: bool) -> "Order":
        """If A has brought a new order, the first matrix must have come to that order too."""
        if self.first is None or (reordered and self.first.matrix() is A):
            return Order.of(A, canonical, doubt)
        latest = _Watched.of(A, canonical)
        first = replace(self.first, expected=latest.expected) if reordered else self.first
        return Order(first, latest, self.doubt)

    def objection(self, values: object = None) -> str | None:
        """Why this array may not be in the order of the entries, or None if it is."""
        if (first := self.first) is None:
            return None
        if not first.is_as_expected() or (self.latest and not self.latest.is_as_expected()):
            return (
                "the entries have since been reordered or changed, so update with a sparse matrix "
                "and not with its data"
            )
        # A sort gives a COO matrix a new array of values, which is shorter if it had repeats.
        if self.doubt is Doubt.NONE or (
            self.doubt is Doubt.COORDINATES
            and (is_same_memory(values, first.matrix().data) or first.has_repeats)
        ):
            return None
        return (
            "the matrix shared its values when it was given, so it may be a view of one that has "
            "since been reordered; update with a sparse matrix, or give A.copy() in the first place"
        )
