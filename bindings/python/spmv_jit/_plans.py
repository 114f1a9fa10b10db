"""The plans of one matrix, shared by an operator and its transposes, and each made on first use."""

import threading
from typing import Any, NamedTuple

from ._core import Error, Plan
from ._matrix import Array, DType, Matrix, lendable


class View(NamedTuple):
    transposed: bool = False
    conjugated: bool = False


class Plans:
    def __init__(self, matrix: Matrix, options: str, copy: bool) -> None:
        self.matrix = matrix
        self._options = options
        self._copy = copy
        self._lock = threading.Lock()
        self.made: dict[tuple[View, DType], Plan] = {}

    def _values(self, view: View, dtype: DType) -> Array:
        values = lendable(self.matrix.values, dtype)
        return values.conj() if view == View(conjugated=True) else values  # no `op` does that

    def get(self, view: View, dtype: DType) -> Plan:
        if (plan := self.made.get((view, dtype))) is not None:
            return plan
        with self._lock:
            if (view, dtype) not in self.made:
                op = (
                    "none" if not view.transposed else "adjoint" if view.conjugated else "transpose"
                )
                description = self.matrix.description(self._values(view, dtype))
                self.made[view, dtype] = Plan(description, f"{self._options} op={op}")
            return self.made[view, dtype]

    def update(self, new: Any) -> None:
        with self._lock:
            self.matrix = self.matrix.with_values(new, self._copy)
            # Whatever happens, no plan is left to multiply by the old values.
            outdated = list(self.made.items())
            try:
                while outdated:
                    key, plan = outdated[-1]
                    plan.update(self._values(*key))
                    outdated.pop()
            finally:
                for key, _ in outdated:
                    del self.made[key]

    def __reduce__(self) -> tuple[Any, ...]:
        m = self.matrix
        fields = (m.format, m.shape, m.outer, m.inner, m.values, m.converted)
        return unpickle, (1, fields, self._options)


def unpickle(version: int, fields: Any, options: str) -> Plans:
    """Pickles name this function. They hold no code, so they can move between machines."""
    if version != 1:
        raise Error(f"the pickle is of format {version}, from a later spmv_jit")
    format, shape, *arrays, converted = fields
    outer, inner, values = (lendable(a, a.dtype.newbyteorder("=")) for a in arrays)
    return Plans(Matrix(format, shape, outer, inner, values, converted), options, copy=True)
