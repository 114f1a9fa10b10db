"""Products and solves with one pattern, whose values come anew with each call."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from ._fork import call_after_fork
from ._matrix import Array, DType, Matrix, lendable
from ._operator import Operator
from ._plans import Plans, View
from ._solvers import Solver, _as_sparse


class Pattern:
    """That of an operator's matrix, as CSR. All the arrays of one call have the same type."""

    def __init__(self, operator: Operator) -> None:
        matrix = Matrix.of(_as_sparse(operator).tocsr(), copy=True)
        self.matrix = replace(matrix, lent=None, needs_matrix=False, canonical=True)
        # A recipe is left out, since it may suit only the operator's own values.
        self._options = operator._plans.words("threads", "reproducible", "jit", "cache", "log")
        self.after_fork()
        call_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._plans: dict[DType, Plans] = {}

    def _plans_for(self, dtype: DType) -> Plans:
        if dtype not in self._plans:
            matrix = replace(self.matrix, values=np.zeros(self.matrix.values.shape, dtype))
            options = f"calls=adaptive values=changing {self._options}"
            self._plans[dtype] = Plans(matrix, options, copy=False)
        return self._plans[dtype]

    def multiply(self, values: Array, X: Array, transposed: bool) -> Array:
        """The plans borrow the values, but read them only in the product that follows an update."""
        with self._lock:
            plans = self._plans_for(X.dtype)
            plans.update(values)
            return plans.times(View(transposed), X)

    def sample(self, U: Array, V: Array) -> Array:
        """The elements of U V^H at the entries."""
        values = np.empty(self.matrix.values.shape, U.dtype)
        with self._lock:
            plan = self._plans_for(U.dtype).get(View(), U.dtype)
        plan.sddmm(U.shape[1], lendable(U, U.dtype), lendable(V, U.dtype), values, self._options)
        return values

    def solve(self, values: Array, B: Array, transposed: bool, options: str) -> Array:
        if values.shape != self.matrix.values.shape:
            raise ValueError(
                f"the values have shape {values.shape}, not {self.matrix.values.shape}"
            )
        A = replace(self.matrix, values=lendable(values, values.dtype)).to_scipy()
        keywords: dict[str, Any] = dict(
            w.split("=", 1) for w in f"{self._options} {options}".split()
        )
        return np.ascontiguousarray(Solver(A.T if transposed else A, **keywords).matmat(B))
