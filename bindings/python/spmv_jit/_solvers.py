"""Linear systems and random walks, iterated in the library and not in Python."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._matrix import Array, Matrix, is_sparse, lendable, working_type
from ._options import option_words
from ._order import Checksum, checksum, index_arrays

Progress: TypeAlias = Callable[[int, float], object] | None
Preconditioner: TypeAlias = str | Callable[[Array], ArrayLike] | None


@dataclass(frozen=True, eq=False)
class Solution:
    x: Array
    outcome: str  # converged, no convergence, breakdown, not finite, or stopped
    residual: float  # worked out afresh from x, and relative to b
    history: Array  # the method's own estimates

    @property
    def iterations(self) -> int:
        return max(0, len(self.history) - 1)


class NoConvergence(_core.Error):
    """Any outcome but convergence. `solution` says which, and holds the last iterate."""

    solution: Solution


def _conclude(x: Array, report: tuple[str, float, bytearray, str | None]) -> Solution:
    outcome, residual, history, why_not = report
    solution = Solution(x, outcome, residual, np.frombuffer(history))
    if why_not is not None:
        error = NoConvergence(why_not)
        error.solution = solution
        raise error
    return solution


def _stopping_on_true(progress: Progress) -> Progress:
    """Only True stops a solver, since a callback that just reports may return a count or such."""
    if progress is None:
        return None
    return lambda *at: isinstance(answer := progress(*at), bool | np.bool_) and answer


def _checksum_of(A: Any) -> Checksum:
    return checksum(*index_arrays(A), A.data)


class Solver:
    """Set up once, and used for many right-hand sides or queries, by one thread at a time.

    The options are the library's, as in ``method="cg", tolerance=1e-10``. A `preconditioner` is
    "jacobi", or a function or LinearOperator that applies the inverse of one.
    With ``copy=False`` the arrays of A are borrowed, and once they change its calls are refused.
    """

    _outlives_the_call = True

    def __init__(
        self, A: Any, *, copy: bool = True, preconditioner: Preconditioner = None, **options: object
    ) -> None:
        matrix = Matrix.of(A, copy)
        is_watched = matrix.lent is not None and self._outlives_the_call
        self._lent = (A, _checksum_of(A)) if is_watched else None
        if options.get("method") == "walk":
            wide = working_type(matrix.values.dtype, np.dtype(np.float64))
            matrix = replace(matrix, values=lendable(matrix.values, wide))
        self._inverse = None
        if preconditioner is None or isinstance(preconditioner, str):
            options["preconditioner"] = preconditioner
        elif str(options.get("device")).startswith("cuda"):
            raise ValueError("a preconditioner in Python cannot run on the GPU")
        elif callable(preconditioner):
            self._inverse = preconditioner
        else:
            raise TypeError("the preconditioner must be a name, a function or a LinearOperator")
        self._rows, self._dtype = matrix.shape[0], matrix.values.dtype
        self._solver = _core.Solver(
            matrix.description(matrix.values), option_words(options), self._inverse is not None
        )

    def _check_lent_matrix(self) -> None:
        if self._lent is not None and _checksum_of(self._lent[0]) != self._lent[1]:
            raise ValueError(
                "the matrix that was lent with copy=False has changed; make a new Solver"
            )

    def _vector(self, given: ArrayLike, name: str, copy: bool = False) -> Array:
        vector = lendable(given, self._dtype, copy)
        if vector.shape not in ((self._rows,), (self._rows, 1)):
            raise ValueError(f"{name} has shape {vector.shape}, not {(self._rows,)}")
        return vector.reshape(self._rows)

    def _precondition(self, residual: bytearray) -> Array:
        assert self._inverse is not None
        result = self._inverse(np.frombuffer(residual, self._dtype))
        return self._vector(result, "the preconditioner's result")

    def solve(
        self, b: ArrayLike, guess: ArrayLike | None = None, progress: Progress = None
    ) -> Solution:
        """Solve A x = b. ``progress(iteration, residual)`` stops it by returning True."""
        self._check_lent_matrix()
        given, b = b, self._vector(b, "b")
        if np.abs(b).max(initial=0) < np.finfo(self._dtype).tiny and not np.array_equal(
            b, np.ravel(given)
        ):
            raise ValueError(f"b is too small for {self._dtype}")
        x = np.zeros_like(b) if guess is None else self._vector(guess, "the guess", copy=True)
        return _conclude(
            x, self._solver.solve(b, x, _stopping_on_true(progress), self._precondition)
        )

    def rank(self, source: ArrayLike | None = None, progress: Progress = None) -> Array:
        """For method="walk": scores from a node, a row for each of several, or else PageRank."""
        self._check_lent_matrix()
        nodes = np.asarray(-1 if source is None else source)
        if nodes.size and nodes.dtype.kind not in "iu":
            raise TypeError(f"nodes are integers, not {nodes.dtype}")
        outside = nodes[(nodes < 0) | (nodes >= self._rows)]
        if source is not None and outside.size:
            raise ValueError(f"node {outside[0]} is outside 0..{self._rows - 1}")
        scores = np.empty((*nodes.shape, self._rows))
        nodes = nodes.astype(np.int64, "C")
        report = self._solver.rank(nodes.size, nodes, scores, _stopping_on_true(progress))
        return _conclude(scores, report).x

    def info(self, key: str) -> str | None:
        """The method, the outcome, or what the plan that does the work knows."""
        return self._solver.info(key)

    def __repr__(self) -> str:
        return f"<spmv_jit.Solver of {self._rows} {self._dtype} unknowns by {self.info('method')}>"


class _SolverForOneCall(Solver):
    """It is used at once and then dropped, so it is spared the checksums of a borrowed matrix."""

    _outlives_the_call = False


def solve(
    A: Any, b: ArrayLike, guess: ArrayLike | None = None, progress: Progress = None, **options: Any
) -> Solution:
    """Solve A x = b once, in the common type of A and b. The options are `Solver`'s."""
    b = np.asarray(b)
    if is_sparse(A) and (dtype := working_type(A.dtype, b.dtype)) != A.dtype:
        A = A.copy().astype(dtype, copy=False)  # Some releases of SciPy sort what they convert.
    return _SolverForOneCall(A, **{"copy": False, **options}).solve(b, guess, progress)


def rank(
    A: Any, source: ArrayLike | None = None, progress: Progress = None, **options: Any
) -> Array:
    """Random walk with restart from `source`, or PageRank. A[i, j] weighs the edge from i to j."""
    return _SolverForOneCall(A, **{"copy": False, **options}, method="walk").rank(source, progress)
