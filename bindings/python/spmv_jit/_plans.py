"""The plans of one matrix, shared by an operator and its transposes, and each made on first use."""

import threading
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ._core import Error, Plan
from ._fork import call_after_fork
from ._matrix import Array, Description, DType, Matrix, Spaces, lendable
from ._privacy import other_holders


class View(NamedTuple):
    """Which of A, its transpose, its conjugate and its adjoint a product is with."""

    transposed: bool = False
    conjugated: bool = False


def describe(matrix: Matrix, view: View, dtype: DType) -> Description:
    """The library has no `op` for the conjugate alone, so that is applied to the values."""
    return matrix.description(dtype, view.conjugated and not view.transposed)


class Plans:
    """Owns the matrix, and a plan for each view and type that has been used."""

    def __init__(self, matrix: Matrix, options: str, copy: bool) -> None:
        self.matrix = matrix
        self._options = options
        self._copy = copy
        self._lock = threading.Lock()
        self.made: dict[tuple[View, DType], Plan] = {}
        self.version = 0  # It changes when an update begins, and again when it ends.
        self._updating = False
        call_after_fork(self)

    def __copy__(self) -> "Plans":
        return Plans(replace(self.matrix), self._options, self._copy)

    def __deepcopy__(self, memo: object) -> "Plans":
        return Plans(self.matrix.copy(), self._options, copy=True)

    def after_fork(self) -> None:
        """The parent's other threads are gone, so plans that they were using are made again."""
        self._lock = threading.Lock()
        idle = {key: plan for key, plan in self.made.items() if not plan.abandon_if_busy()}
        self.made = {} if self._updating else idle
        self._updating = False

    def words(self, *keys: str) -> str:
        """Those of the options that have these keys."""
        return " ".join(word for word in self._options.split() if word.partition("=")[0] in keys)

    @property
    def multiplies(self) -> bool:
        """Whether the plans apply the matrix itself, and not an inverse."""
        return all(word == "inverse=none" for word in self.words("inverse").split())

    def _make(self, view: View, dtype: DType, options: str) -> Plan:
        return Plan(describe(self.matrix, view, dtype), options)

    def get(self, view: View, dtype: DType, first: bool = False) -> Plan:
        """Returns the plan for a view and a type, and makes it if need be.

        Only a product by the stored rows can work in place. For any other, memory=in-place is
        dropped, unless `first` says that this is the plan which the caller asked for.
        """
        if (plan := self.made.get((view, dtype))) is not None:
            return plan
        with self._lock:
            if (view, dtype) not in self.made:
                self.matrix.check_lent_pattern()
                op = (
                    "none" if not view.transposed else "adjoint" if view.conjugated else "transpose"
                )
                by_rows = self.matrix.format == ("csc" if view.transposed else "csr")
                leave = "" if first or by_rows else "memory=fast"
                self.made[view, dtype] = self._make(view, dtype, f"{self._options} op={op} {leave}")
            return self.made[view, dtype]

    def times(self, view: View, x: Array) -> Array:
        """The product in C order, with a vector or a block that has a type with kernels."""
        y = self.get(view, x.dtype).times(x if x.flags.aligned else x.copy(), None, True)
        if y is None:
            shape = self.matrix.shape[:: -1 if view.transposed else 1]
            raise ValueError(f"dimension mismatch: cannot multiply {shape} by {x.shape}")
        return y

    def _overwrite(self, values: Array) -> bool:
        """The commonest update needs no new array: there is one plan, and only it reads the old."""
        matrix = self.matrix
        if not self._copy or len(self.made) != 1 or other_holders(matrix, "values") != 1:
            return False
        (plan,) = self.made.values()
        matrix.check_order(values)
        self._updating = True
        self.version += 1
        is_done = True
        try:
            is_done = plan.overwrite(matrix.inner, matrix.values, values)
        except Exception:
            self.made.clear()
            raise
        finally:
            self.version += 1 if is_done else -1
            self._updating = False
        return is_done

    def update(self, new: Any) -> None:
        with self._lock:
            if type(new) is np.ndarray and self._overwrite(new):
                return
            for plan in self.made.values():
                plan.check_unused()
            matrix = self.matrix.with_values(new, self._copy)
            outdated: list[tuple[tuple[View, DType], Plan]] = []
            try:
                self._updating = True
                self.version += 1
                checked = None if matrix.has_indices_of(self.matrix) else self._check(matrix)
                # From here on, whatever happens, no plan is left to multiply by the old values.
                outdated = [item for item in self.made.items() if item[1] is not checked]
                self.matrix = matrix
                while outdated:
                    key, plan = outdated[-1]
                    plan.update(describe(matrix, *key))
                    outdated.pop()
            finally:
                for key, _ in outdated:
                    del self.made[key]
                self.version += 1
                self._updating = False

    def _check(self, matrix: Matrix) -> Plan:
        """Updates one plan, and returns it. It refuses another pattern, and stays as it was."""
        key = next(iter(self.made), (View(), matrix.values.dtype))
        plan = self.made.get(key) or self._make(*key, "calls=1")
        plan.update(describe(matrix, *key))
        return plan

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (2, fields_of(self.matrix), self._options)


def unpickle(version: int, fields: Any, options: str) -> Plans:
    """Pickles name this function. They hold no code, so they can move between machines."""
    if version > 2:
        raise Error(f"the pickle is of format {version}, from a later spmv_jit")
    return Plans(matrix_from(fields), options, copy=True)


def fields_of(m: Matrix) -> tuple[Any, ...]:
    """A matrix as a pickle holds it. Format 1 ends before the spaces."""
    m.check_lent_pattern()
    # A pickle cannot watch the caller's matrix, so it refuses bare values if that may change.
    needs_matrix = m.needs_matrix or not m.canonical or m.order.objection() is not None
    return (m.format, m.shape, m.outer, m.inner, m.values, needs_matrix, *m.spaces)


def matrix_from(fields: Any) -> Matrix:
    format, shape, *arrays, needs_matrix = fields[:6]
    # The arrays are copied, since buffers that were sent out of band may still be the caller's.
    outer, inner, values = (lendable(a, a.dtype.newbyteorder("="), copy=True) for a in arrays)
    spaces = Spaces(*(None if space is None else space.copy() for space in fields[6:]))
    return Matrix(format, shape, outer, inner, values, needs_matrix, spaces=spaces)
