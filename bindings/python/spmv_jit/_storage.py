"""The one owner of a sparse type's three arrays, and of all that is derived from them."""

import copy
import threading
from typing import Any

import numpy as np

from ._core import Error, Plan
from ._fork import call_after_fork
from ._matrix import Array, DType, Matrix
from ._plans import View
from ._privacy import is_private, owns_memory
from ._watch import InPlace, Watch

DATA, INDICES, INDPTR = range(3)

# A checksum takes about as long as one of SciPy's products, so it is taken only for this many.
_PRODUCTS_FOR_CHECKSUM = 3

# After memory has run out, SciPy makes this many products before a plan is tried again.
_PRODUCTS_AFTER_FAILURE = 100

_VIEWS = (View(transposed=False), View(transposed=True))


def _is_plain(array: Any) -> bool:
    return (
        type(array) is np.ndarray
        and array.ndim == 1
        and array.flags.c_contiguous
        and array.flags.aligned
        and array.dtype.isnative
    )


def _is_same_memory(a: Any, b: Any) -> bool:
    return a is b or (
        type(a) is type(b) is np.ndarray and a.__array_interface__ == b.__array_interface__
    )


class Storage:
    """It is shared by a matrix and its transposes. The arrays are read as CSR.

    Its state changes only under its lock. A product runs outside the lock, on a plan that declines
    it unless it is current.
    """

    def __init__(self, arrays: list[Any], lock: "threading.RLock | None" = None) -> None:
        self.lock = lock or threading.RLock()
        self.arrays = arrays  # These may be read. Only `hand_out` may give one to anybody.
        self._is_shared = False
        self._is_claimed = False
        self._watch: Watch | None = None
        self._forget()
        call_after_fork(self)

    def _forget(self) -> None:
        if self._watch is not None:
            self._watch.pause(True)  # Another thread may be about to use one of its plans.
        self._matrix: Matrix | None = None  # It has one view of each array, which the plans borrow.
        self._watch = None
        self._in_place: InPlace | None = None
        self._products = 0
        self._unchecked_products = 0

    def after_fork(self) -> None:
        if self.lock.acquire(blocking=False):
            self.lock.release()
        else:
            self.lock, self._watch = threading.RLock(), None
            self._forget()

    def after_memory_error(self) -> None:
        with self.lock:
            self._forget()
            self._products = -_PRODUCTS_AFTER_FAILURE

    def hand_out(self, i: int) -> Any:
        with self.lock:
            if self._watch is not None:
                self._watch.suspend()
            self._unchecked_products = 0
            return self.arrays[i]

    def share(self) -> "Storage":
        """This storage, for one more matrix."""
        with self.lock:
            self._is_shared = True
            return self

    def is_same_as(self, other: "Storage") -> bool:
        return all(map(_is_same_memory, self.arrays, other.arrays))

    def replacing(self, i: int, array: Any) -> "Storage":
        """The storage for a matrix that is given another array. Its transposes keep the old one.

        The caller holds the lock, which the result has too.
        """
        if (self._matrix or self._is_shared) and _is_same_memory(self.hand_out(i), array):
            self.arrays[i] = array
            return self
        if not self._is_shared:
            self.arrays[i] = array
            self._forget()
            return self
        arrays = self.arrays
        # As in SciPy the two have different views, so a pickle or a deep copy of both parts them.
        self.arrays = [a[:] if isinstance(a, np.ndarray) else a for a in arrays]
        arrays[i] = array
        return Storage(arrays, self.lock)

    def times_vector(self, shape: tuple[int, ...], transposed: bool, x: Array) -> Array | None:
        """The product in the common case, with the least overhead. Any other case gives None.

        It needs no lock, since a plan that is not current declines.
        """
        if (watch := self._watch) is None:
            return None
        plan = watch.plans.made.get((_VIEWS[transposed], x.dtype))
        if plan is None or watch.shapes[transposed] != shape or x.shape != shape[1:]:
            return None
        if not x.flags.carray:
            return None
        try:
            y = np.empty(shape[0], x.dtype)
            return y if plan.apply(x, y) else None
        except MemoryError:
            return None

    def plan_in_use(self, transposed: bool) -> Plan | str:
        """The latest plan for that side, or else the reason why SciPy makes its products."""
        with self.lock:
            watch = self._watch
            owner = watch if watch is not None and watch.is_current else self._in_place
            made = owner.plans.made if owner is not None and owner.plans is not None else {}
            for (view, _), plan in reversed(made.items()):
                if view.transposed == transposed:
                    return plan
            if self._matrix is not None and not self._is_private():
                return "other code holds its arrays, and could edit them unseen"
            return "it has had too few products since it was made or its arrays were read"

    def _is_private(self) -> bool:
        return all(is_private(self.arrays, i) for i in range(3))

    def plan(
        self, shape: tuple[int, int], transposed: bool, dtype: DType, width: int
    ) -> Plan | None:
        """A current plan for `width` products, or None if SciPy should do them."""
        view = _VIEWS[transposed]
        with self.lock:
            watch = self._watch
            plans = watch.plans if watch is not None and watch.is_current else None
            if plans and plans.matrix.shape == shape and (plan := plans.made.get((view, dtype))):
                return plan
            self._products += width
            self._unchecked_products += width
            # Many a matrix is used once, and checking its indices takes as long as that.
            if self._products < 2 or (matrix := self._as_matrix(shape)) is None:
                return None
            if (watch := self._checked_watch(matrix)) is not None:
                return watch.plans.get(view, dtype)
            if matrix is not self._matrix:
                return None
            self._in_place = self._in_place or InPlace()
            return self._in_place.plan(matrix, view, dtype)

    def _as_matrix(self, shape: tuple[int, int]) -> Matrix | None:
        """The arrays as the library can borrow them, or None if it cannot."""
        data, indices, indptr = self.arrays
        if not (
            all(map(_is_plain, self.arrays))
            and len(indptr) == shape[0] + 1
            and len(data) == len(indices) == indptr[-1]
            and indices.dtype == indptr.dtype in (np.int32, np.int64)
        ):
            return None
        form = (shape, len(data), data.dtype, indices.dtype)
        if (m := self._matrix) is None:
            self._matrix = Matrix("csr", shape, indptr[:], indices[:], data[:], needs_matrix=False)
        elif form != (m.shape, len(m.values), m.values.dtype, m.inner.dtype):
            self._forget()
        return self._matrix

    def _checked_watch(self, matrix: Matrix) -> Watch | None:
        """Plans that match the arrays until one is next handed out, or None."""
        watch = self._watch
        if watch is not None and watch.is_current:
            return watch
        if watch is not None and self._unchecked_products < _PRODUCTS_FOR_CHECKSUM:
            return None
        if not self._is_private():
            return None
        if watch is None:
            self._watch = Watch(matrix)
        elif not watch.resume():
            self._forget()
        return self._watch

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            return unpickle, (1, [self.hand_out(i) for i in range(3)])

    def claim(self) -> "Storage":
        """The storage for a matrix that is unpickled. As in SciPy, each has arrays of its own."""
        if self._is_claimed:
            return Storage([copy.copy(array) for array in self.arrays])
        self._is_claimed = True
        return self


def unpickle(version: int, arrays: list[Any]) -> Storage:
    """An array in the pickle's buffer is copied, since it could never be shown to be private."""
    if version != 1:
        raise Error(f"the pickle is of format {version}, from a later spmv_jit")
    return Storage(
        [a.copy() if type(a) is np.ndarray and not owns_memory(a) else a for a in arrays]
    )
