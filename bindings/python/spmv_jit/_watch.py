"""Plans that are never stale, though the arrays that they were made from may be edited.

A `Watch` is for arrays that are private. Whenever one is handed out, its plans are paused, and they
are resumed once the arrays are private again and a checksum has shown what changed. In between,
products need no check at all. `InPlace` is for arrays that others can reach.
"""

from dataclasses import replace

import numpy as np

from ._core import Error, Plan
from ._matrix import DType, Matrix, working_type
from ._order import Checksum, checksum
from ._plans import Plans, View


class Watch:
    """The plans of a matrix that views the arrays of a `Contents`, whose lock guards it."""

    def __init__(self, matrix: Matrix) -> None:
        source = matrix.as_type(working_type(matrix.values.dtype))
        self.plans = Plans(source, "calls=adaptive", copy=False)
        self.is_current = True
        self._matrix = matrix
        self._planned: Checksum | None = None

    def _checksum(self) -> Checksum:
        return checksum(self._matrix.values, self._matrix.outer, self._matrix.inner)

    def pause(self, paused: bool) -> None:
        for plan in self.plans.made.values():
            plan.pause(paused)

    def suspend(self) -> None:
        """Comes before an array is handed out. Until then, a checksum was not needed.

        It waits for products that have begun, since any of them may be packing the arrays.
        """
        self.is_current = False
        self.pause(True)
        if self._planned is None:
            self._planned = self._checksum()

    def resume(self) -> bool:
        """Gives the plans any new values. Returns False if they are of no more use."""
        now = self._checksum()
        if not self._planned or now[1:] != self._planned[1:]:
            return False
        if now != self._planned:
            self._planned = ()  # If the update is interrupted, no checksum will match.
            self.plans.update(self._matrix.values)
            self._planned = now
        self.pause(False)
        self.is_current = True
        return True


class InPlace:
    """Plain loops on threads. They read the columns and values afresh, so they are never stale."""

    def __init__(self) -> None:
        self.plans: Plans | None = None
        self._useless: set[View] = set()

    def plan(self, matrix: Matrix, view: View, dtype: DType) -> Plan | None:
        """The loop's plan, or None if SciPy's own loop would do as well."""
        if view in self._useless or dtype != matrix.values.dtype:
            return None
        if self.plans is None or not np.array_equal(self.plans.matrix.outer, matrix.outer):
            # The rows are divided among the threads by their offsets, so the plans have their own.
            matrix = replace(matrix, outer=matrix.outer.copy())
            self.plans = Plans(matrix, "memory=in-place jit=off tune=model reorder=off", copy=False)
        if (plan := self.plans.made.get((view, dtype))) is not None:
            return plan
        try:
            plan = self.plans.get(view, dtype, first=True)
        except (ValueError, Error):
            plan = None  # SPMV_JIT_OPTIONS may name a recipe. Any other fault recurs in a Watch.
        if plan is None or plan.info("threads") == "1":
            self._useless.add(view)
            self.plans.made.pop((view, dtype), None)
            return None
        return plan
