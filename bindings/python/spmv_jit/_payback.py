"""When the products of a sparse type have been enough to repay threads, and then packing."""

from dataclasses import replace

import numpy as np

from ._core import Plan
from ._matrix import DType, Matrix
from ._plans import Plans, View

# Packing takes about as long as this many of SciPy's products, for A and for its transpose, which
# must be converted first. It also has a fixed cost, which is that of multiplying this many entries.
_PLANNING_PRODUCTS = (6, 14)
_PLANNING_ENTRIES = 2_000_000

# A smaller matrix gains nothing from threads.
_LEAST_THREADED_ENTRIES = 100_000


class Payback:
    """Counts the products with one pattern. `size` is the number of its entries and rows."""

    def __init__(self, failures: int = 0) -> None:
        self.failures = (
            failures  # Each time that memory runs out, the next try waits twice as long.
        )
        self._products = [0, 0]  # with the matrix, and with its transpose

    def count(self, transposed: bool, width: int, size: int) -> tuple[bool, bool]:
        """Adds `width` products. Says whether a `ThreadedLoop` pays, and whether packing does."""
        self._products[transposed] += width
        products = self._products[transposed] >> self.failures
        return (
            not transposed and products > 1 and size * width >= _LEAST_THREADED_ENTRIES,
            (products - _PLANNING_PRODUCTS[transposed]) * size > _PLANNING_ENTRIES,
        )


class ThreadedLoop:
    """A plain loop on threads. It reads the columns and values afresh, so it is never stale."""

    def __init__(self) -> None:
        self._plans: Plans | None = None
        self._is_useful = True

    def plan(self, matrix: Matrix, dtype: DType) -> Plan | None:
        """The loop's plan, or None if SciPy's own loop would do as well."""
        if not self._is_useful or dtype != matrix.values.dtype:
            return None
        if self._plans is not None and np.array_equal(self._plans.matrix.outer, matrix.outer):
            return self._plans.get(View(), dtype)
        # The rows are divided among the threads by their offsets, so the plan has its own.
        matrix = replace(matrix, outer=matrix.outer.copy())
        plans = Plans(matrix, "jit=off tune=model reorder=off", copy=False)
        try:
            plan = plans.get(View(), dtype)
        except ValueError:
            plan = None  # SPMV_JIT_OPTIONS may name a recipe. Any other fault recurs at packing.
        self._plans, self._is_useful = plans, plan is not None and plan.info("threads") != "1"
        return plan if self._is_useful else None
