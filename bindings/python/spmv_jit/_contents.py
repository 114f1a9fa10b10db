"""The one owner of a sparse type's three arrays, and of all that is derived from them."""

import threading
from typing import Any

import numpy as np

from ._core import Plan
from ._fork import call_after_fork
from ._matrix import DType, Matrix
from ._plans import View
from ._privacy import is_private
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


class Contents:
    """The arrays are read as CSR.

    Its state changes only under its lock. A product runs outside the lock, on a plan that declines
    it unless it is current.
    """

    def __init__(self, arrays: list[Any], lock: "threading.RLock | None" = None) -> None:
        self.lock = lock or threading.RLock()
        self.arrays = arrays  # These may be read. Only `hand_out` may give one to anybody.
        self.is_frozen = False  # Its arrays will never be handed out or replaced.
        self._watch: Watch | None = None
        self.forget()
        call_after_fork(self)

    def forget(self) -> None:
        if self._watch is not None:
            self._watch.pause(True)  # Another thread may be about to use one of its plans.
        # The plan that each side last used, and its shape. It may be tried without the lock.
        self.latest: list[tuple[Any, Any]] = [(None, None)] * 2
        self.matrix: Matrix | None = None  # It has one view of each array, which the plans borrow.
        self._watch = None
        self._in_place: InPlace | None = None
        self._products = 0
        self._unchecked_products = 0

    def after_fork(self) -> None:
        self.latest = [(None, None)] * 2  # A plan that was in use has been abandoned.
        if self.lock.acquire(blocking=False):
            self.lock.release()
        else:
            self.lock, self._watch = threading.RLock(), None
            self.forget()

    def after_memory_error(self) -> None:
        with self.lock:
            self.forget()
            self._products = -_PRODUCTS_AFTER_FAILURE

    def hand_out(self, i: int) -> Any:
        """The caller holds the lock."""
        if self._watch is not None:
            self._watch.suspend()
        self._unchecked_products = 0
        return self.arrays[i]

    def freeze(self, shape: tuple[int, int]) -> bool:
        """Fails if anybody else could edit the arrays. The caller holds the lock."""
        self.is_frozen = self.is_frozen or (bool(self._as_matrix(shape)) and self._is_private())
        return self.is_frozen

    def plan_in_use(self, transposed: bool) -> Plan | str:
        """The latest plan for that side, or else the reason why SciPy makes its products."""
        with self.lock:
            watch = self._watch
            owner = watch if watch is not None and watch.is_current else self._in_place
            made = owner.plans.made if owner is not None and owner.plans is not None else {}
            for (view, _), plan in reversed(made.items()):
                if view.transposed == transposed:
                    return plan
            if self.matrix is not None and not self._is_private():
                return "other code holds its arrays, and could edit them unseen"
            return "it has had too few products since it was made or its arrays were read"

    def _is_private(self) -> bool:
        return self.is_frozen or all(is_private(self.arrays, i) for i in range(3))

    def plan(
        self, shape: tuple[int, int], transposed: bool, dtype: DType, width: int
    ) -> Plan | None:
        """A current plan of this shape for `width` products, or None if SciPy should do them."""
        view, stored = _VIEWS[transposed], shape[::-1] if transposed else shape
        with self.lock:
            self._products += width
            self._unchecked_products += width
            # Many a matrix is used once, and checking its indices takes as long as that.
            if self._products < 2 or (matrix := self._as_matrix(stored)) is None:
                return None
            if (watch := self._checked_watch(matrix)) is not None:
                plan = watch.plans.get(view, dtype)
                self.latest[transposed] = shape, plan
                return plan
            if matrix is not self.matrix:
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
        if (m := self.matrix) is None:
            self.matrix = Matrix("csr", shape, indptr[:], indices[:], data[:], needs_matrix=False)
        elif form != (m.shape, len(m.values), m.values.dtype, m.inner.dtype):
            self.forget()
        return self.matrix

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
            self.forget()
        return self._watch
