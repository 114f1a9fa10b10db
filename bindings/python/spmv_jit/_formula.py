"""Formulas: the body of a loop over sparse matrices and vectors, compiled as a whole."""

import operator
import threading
import warnings
from collections.abc import Mapping
from typing import Any, overload

import numpy as np

from . import _core
from ._fork import call_after_fork
from ._matrix import Array, Matrix, lendable, working_type
from ._options import option_words

_KEYS = ("names", "assigned", "matrices")
_KEYS_AFTER_A_RUN = ("scalars", "passes", "schedule", "origin", "reason", "source")


class Formula:
    """A formula with its own copy of its matrices. `spmv_jit.formula` makes one.

    Calls from several threads take turns.
    """

    def __init__(self, text: str, matrices: Mapping[str, Any], **options: object) -> None:
        if not isinstance(matrices, Mapping):
            raise TypeError('the matrices must be given by their names, as in {"A": A}')
        self._matrices = {name: Matrix.for_updates(A, copy=True) for name, A in matrices.items()}
        types = [matrix.values.dtype for matrix in self._matrices.values()]
        self.dtype = working_type(*types) if types else np.dtype(np.float64)
        named = tuple((name, A.description(self.dtype)) for name, A in self._matrices.items())
        self._core = _core.Formula(text, named, option_words(options))
        self._assigned = frozenset(self._core.info("assigned").split())
        self._names = frozenset(self._core.info("names").split()) | self._matrices.keys()
        self._has_run = False
        self._lock = threading.RLock()
        call_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()

    def _argument(self, name: str, value: Any) -> tuple[str, Array, bool]:
        array = np.asarray(value)
        if not np.can_cast(array.dtype, self.dtype, "same_kind"):
            raise TypeError(f"{name} is {array.dtype}, but the formula is {self.dtype}")
        if array.ndim > 1:
            raise ValueError(f"{name} must be a scalar or a vector, not of shape {array.shape}")
        if array.ndim == 0 or name not in self._assigned:
            return name, lendable(array, self.dtype), False
        if not isinstance(value, np.ndarray) or array.dtype != self.dtype:
            raise TypeError(f"{name} is updated in place, so it must be an array of {self.dtype}")
        if not (array.flags.writeable and array.flags.c_contiguous and array.flags.aligned):
            raise ValueError(f"{name} is updated in place, so it must be writable and contiguous")
        return name, array, True

    def run(self, repeats: int, /, **values: Any) -> dict[str, Any]:
        """Runs the statements that many times, and returns the scalars that they assign.

        A vector that is given and assigned is updated in place. A value that the text does not
        name is ignored. After Ctrl-C, the vectors are as some whole number of repeats left them.
        """
        items = tuple(self._argument(name, values[name]) for name in values.keys() & self._names)
        with self._lock:
            self._core.run(operator.index(repeats), items)
            self._has_run = True
            scalars = {
                name: np.frombuffer(self._core.scalar(name), self.dtype)[0]
                for name in self._core.info("scalars").split()
            }
        if not scalars and self._assigned and self._assigned.isdisjoint(values):
            names = ", ".join(sorted(self._assigned))
            warnings.warn(f"the run had no effect: give a vector for one of {names}", stacklevel=2)
        return scalars

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a formula cannot be pickled or copied; make it again from its text")

    def update_values(self, /, **matrices: Any) -> None:
        """Gives matrices new values: each a sparse matrix of the same pattern, or its `data`."""
        with self._lock:
            for name, new in matrices.items():
                if name not in self._matrices:
                    raise ValueError(f"the formula has no matrix called {name}")
                matrix = self._matrices[name].as_type(self.dtype).with_values(new, copy=True)
                self._core.update(name, matrix.description(self.dtype))
                self._matrices[name] = matrix

    @overload
    def info(self) -> dict[str, str]: ...
    @overload
    def info(self, key: str) -> str: ...
    def info(self, key: str | None = None) -> str | dict[str, str]:
        """One answer of `spmv_formula_info`, or with no key all of them. Most need a run first."""
        with self._lock:
            if key is not None:
                return self._core.info(key)
            keys = _KEYS + _KEYS_AFTER_A_RUN if self._has_run else _KEYS
            return {key: self._core.info(key) for key in keys}


def formula(text: str, matrices: Mapping[str, Any], **options: object) -> Formula:
    """Compiles the body of a loop. `matrices` has a SciPy sparse matrix for each name.

    >>> heat = spmv_jit.formula("u += dt * (L @ u); total = sum(u)", {"L": L})
    >>> heat.run(500, u=u, dt=0.1)["total"]

    Everything has the matrices' common type. The options are those of `compile`. A fault in the
    text raises ValueError, with its line and column.
    """
    return Formula(text, matrices, **options)
