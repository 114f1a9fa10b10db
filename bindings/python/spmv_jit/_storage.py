"""The three arrays of a compressed sparse matrix, and plans that can never be stale.

NumPy cannot report a write, so this keeps track of who could make one. Each time that an array is
handed out, the plans are set aside. They are used again once a hash shows what has changed. If the
reference counts then show that nobody else holds the arrays, or any view of them, nothing can
change until one is handed out again, and products need no check at all.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._core import Error, Plan, digest
from ._matrix import Array, DType, Matrix, working_type
from ._plans import Plans, View

DATA, INDICES, INDPTR = range(3)

# Planning takes about as long as this many of SciPy's products, for A and for its transpose, which
# must be converted first. It also has a fixed cost, which is that of multiplying this many entries.
_PLANNING_PRODUCTS = (6, 14)
_PLANNING_ENTRIES = 2_000_000

# A hash takes about as long as one of SciPy's products, so it is taken only for this many.
_PRODUCTS_FOR_HASH = 3

# A smaller matrix gains nothing from threads.
_LEAST_THREADED_ENTRIES = 100_000


def _count(arrays: list[Array], i: int, of_base: bool) -> int:
    return sys.getrefcount(arrays[i].base if of_base else arrays[i])


def _count_when_private(of_base: bool) -> int:
    """The count for an array of a `Storage` that nobody else holds. Interpreters differ in it."""
    arrays = [np.empty(1)[:] if of_base else np.empty(1)]
    arrays.append(arrays[0][:])
    return _count(arrays, 0, of_base)


_PRIVATE_OWNER, _PRIVATE_BASE = _count_when_private(False), _count_when_private(True)


def _is_private(arrays: list[Array], i: int) -> bool:
    """Every view refers to the array that owns the memory, so its count includes them all."""
    if arrays[i].flags.owndata:
        return _count(arrays, i, False) == _PRIVATE_OWNER
    base = arrays[i].base
    has_owner = type(base) is np.ndarray and base.flags.owndata
    del base
    return (
        has_owner
        and _count(arrays, i, False) == _PRIVATE_OWNER - 1
        and _count(arrays, i, True) == _PRIVATE_BASE
    )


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


def _threaded_loop(matrix: Matrix, values: Array) -> Plan | None:
    """A plan for the built-in kernel, or None if SciPy's own loop would do as well."""
    try:
        plan = Plan(matrix.description(values), "jit=off tune=model reorder=off")
    except ValueError:
        return None  # SPMV_JIT_OPTIONS may name a recipe. Any other fault recurs at planning.
    return None if plan.info("threads") == "1" else plan


class Storage:
    """It is shared by a matrix and its transposes. The arrays are read as CSR."""

    def __init__(self, arrays: list[Any]) -> None:
        self.arrays = arrays  # Only `hand_out` may give one to anybody.
        self._views: list[Array] = []  # These are what the plans hold.
        self._form: tuple[Any, ...] = ()
        self._plans: Plans | None = None
        self._in_place: tuple[Plan | None, Array] | None = None
        self._digests: tuple[bytes, ...] = ()
        self._handed_out, self._accounted_for = 1, 0
        self._products = [0, 0]  # with the matrix, and with its transpose
        self._unchecked_products = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (1, [self.hand_out(i) for i in range(3)])

    def hand_out(self, i: int) -> Any:
        if self._plans is not None and not self._digests:
            self._digests = self._hash()
        self._handed_out += 1
        self._unchecked_products = 0
        return self.arrays[i]

    def lend_to(self, product: Callable[[Array], Any], x: Array) -> Any:
        """Runs SciPy's own product, whose look at the arrays is no reason to put off a hash."""
        unchecked = self._unchecked_products
        y = product(x)
        self._unchecked_products = unchecked
        return y

    def replacing(self, i: int, array: Any) -> "Storage":
        """The storage for a matrix that is given another array. Its transposes keep the old one."""
        if self._views and _is_same_memory(self.hand_out(i), array):
            self.arrays[i] = array
            return self
        return Storage([array if j == i else self.hand_out(j) for j in range(3)])

    def is_same_as(self, other: "Storage") -> bool:
        return all(map(_is_same_memory, self.arrays, other.arrays))

    def _hash(self) -> tuple[bytes, ...]:
        return tuple(digest(view) for view in self._views)

    def _is_usable(self, shape: tuple[int, int]) -> bool:
        """Whether the library can borrow the arrays. If their form has changed, it resets."""
        data, indices, indptr = self.arrays
        if not (
            all(map(_is_plain, self.arrays))
            and len(indptr) == shape[0] + 1
            and len(data) == len(indices) == indptr[-1]
            and indices.dtype == indptr.dtype in (np.int32, np.int64)
        ):
            return False
        form = (shape, len(data), data.dtype, indices.dtype)
        if form != self._form:
            self._plans, self._in_place, self._digests = None, None, ()
            self._views = [array[:] for array in self.arrays]
            self._form = form
        return True

    def _matrix(self, offsets: Array) -> Matrix:
        data, indices, _ = self._views
        matrix = Matrix("csr", self._form[0], offsets, indices, data, needs_matrix=False)
        return matrix.as_type(working_type(data.dtype))

    def _follow_changes(self, is_private: bool) -> None:
        plans, before = self._plans, self._digests
        now = self._hash() if plans is not None or not is_private else ()
        if plans is not None and now[INDICES:] != before[INDICES:]:
            self._plans, self._products = None, [0, 0]
        elif plans is not None and now != before:
            plans.update(self._views[DATA])
        self._digests = now

    def _plan_in_place(self, transposed: bool, dtype: DType, width: int) -> Plan | None:
        """A plain loop on threads, which reads the columns and values as they are at each call."""
        data, _, indptr = self._views
        if transposed or dtype != data.dtype or len(data) * width < _LEAST_THREADED_ENTRIES:
            return None
        known = self._in_place
        if known is None or (known[0] is not None and not np.array_equal(known[1], indptr)):
            offsets = indptr.copy()
            known = self._in_place = (_threaded_loop(self._matrix(offsets), data), offsets)
        return known[0]

    def plan(
        self, shape: tuple[int, int], transposed: bool, dtype: DType, width: int
    ) -> Plan | None:
        """A current plan for `width` products, or None if SciPy should do them."""
        plans, view = self._plans, View(transposed)
        is_current = self._accounted_for == self._handed_out and self._form[0] == shape
        if is_current and plans is not None and (plan := plans.made.get((view, dtype))):
            return plan
        self._products[transposed] += width
        products = self._products[transposed]
        size = np.size(self.arrays[DATA]) + shape[0]
        is_due = (products - _PLANNING_PRODUCTS[transposed]) * size > _PLANNING_ENTRIES
        is_threaded = products > 1 and size * width >= _LEAST_THREADED_ENTRIES
        if not (is_due or is_threaded) or not self._is_usable(shape):
            return None
        self._unchecked_products += width
        if is_due and not is_current and self._unchecked_products >= _PRODUCTS_FOR_HASH:
            handed_out = self._handed_out
            is_private = all(_is_private(self.arrays, i) for i in range(3))
            if is_current := is_private or width >= _PRODUCTS_FOR_HASH:
                self._follow_changes(is_private)
            if is_private:
                self._accounted_for = handed_out
        if not (is_due and is_current):
            return self._plan_in_place(transposed, dtype, width)
        if (plans := self._plans) is None:
            plans = self._plans = Plans(self._matrix(self._views[INDPTR]), "", copy=False)
        return plans.get(view, dtype)


def unpickle(version: int, arrays: list[Any]) -> Storage:
    """An array in the pickle's buffer is copied, since it could never be shown to be private."""
    if version != 1:
        raise Error(f"the pickle is of format {version}, from a later spmv_jit")
    return Storage(
        [a.copy() if type(a) is np.ndarray and a.base is not None else a for a in arrays]
    )
