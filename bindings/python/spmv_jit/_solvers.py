"""Linear systems and random walks, iterated in the library and not in Python."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._facts import Info, all_facts
from ._matrix import Array, DType, Matrix, is_sparse, lendable, working_type
from ._multigrid import CyclePlans, algebraic_multigrid
from ._operator import Operator, compile
from ._options import IterationOptions, SolveOptions, option_words
from ._order import Checksum, checksum, index_arrays

if TYPE_CHECKING:
    from typing_extensions import Unpack

Progress: TypeAlias = Callable[[int, float], object] | None
Weights: TypeAlias = ArrayLike | Mapping[int, float] | None

# One solve with a multigrid cycle takes about this many products, which repay little set-up.
_CYCLE_ITERATIONS = 30

_NAMES_FOR_SCIPYS = {
    "x0": "guess",
    "rtol": "tolerance",
    "tol": "tolerance",
    "maxiter": "iterations",
    "M": "preconditioner",
    "callback": "progress",
    "atol": "tolerance (relative to b)",
}
_NAMES_FOR_NETWORKXS = {"max_iter": "iterations", "alpha": "restart (1 - alpha)"}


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


def _common_type(dtype: DType, *vectors: ArrayLike | None) -> DType:
    return working_type(dtype, *(np.asarray(v).dtype for v in vectors if v is not None))


def _as_sparse(A: Any) -> Any:
    """The matrix behind an Operator, sharing its arrays; or else A itself."""
    if not isinstance(A, Operator):
        return A
    if not A._plans.multiplies:
        raise TypeError("the operator is an inverse, so it can only be the preconditioner")
    B = A._plans.matrix.to_scipy()
    B = B.T if A._view.transposed else B
    return B.conj() if A._view.conjugated else B


class Solver:
    """Set up once, and used for many right-hand sides or queries, by one thread at a time.

    A is a sparse matrix or an `Operator`. The options are the library's, as in
    ``method="cg", tolerance=1e-10``. A `preconditioner` is "jacobi", "sgs", "ilu0", "ic0",
    "chebyshev" or "amg"; or else, as SciPy's `M` is, an operator, sparse matrix or function that
    approximates the inverse of A.
    With ``copy=False`` the arrays of A are borrowed, and once they change its calls are refused
    until `update_values`.
    """

    _outlives_the_call = True

    def __init__(
        self,
        A: Any,
        *,
        copy: bool = True,
        preconditioner: Any = None,
        **given: "Unpack[IterationOptions]",
    ) -> None:
        options: dict[str, Any] = dict(given)
        for whose, names in ("SciPy", _NAMES_FOR_SCIPYS), ("NetworkX", _NAMES_FOR_NETWORKXS):
            for theirs, ours in names.items():
                if options.get(theirs) is not None:
                    raise ValueError(f"{whose}'s {theirs} is called {ours} here")
        A = _as_sparse(A)
        matrix = Matrix.for_updates(A, copy) if self._outlives_the_call else Matrix.of(A, copy)
        if options.get("method") == "walk":
            matrix = matrix.as_type(working_type(matrix.values.dtype, np.dtype(np.float64)))
        self._rows = matrix.shape[0]
        self._options = options
        self._builds_hierarchy = isinstance(preconditioner, str) and preconditioner == "amg"
        self._inverse: Any = None
        if preconditioner is None or (isinstance(preconditioner, str) and preconditioner != "amg"):
            options["preconditioner"] = preconditioner
        elif str(options.get("device")).startswith("cuda"):
            raise ValueError("a preconditioner in Python cannot run on the GPU")
        elif is_sparse(preconditioner):
            self._inverse = compile(preconditioner, threads=options.get("threads"))
        elif callable(preconditioner):
            self._inverse = preconditioner
        elif not self._builds_hierarchy:
            raise TypeError(
                "the preconditioner must be a name, a function, a sparse matrix or a LinearOperator"
            )
        self._set_up(matrix)
        self._take(matrix, A)

    @property
    def _dtype(self) -> DType:
        return self._matrix.values.dtype

    def _make(self, matrix: Matrix) -> _core.Solver:
        options = {**self._options, "degree": None} if self._builds_hierarchy else self._options
        return _core.Solver(
            matrix.description(matrix.values),
            option_words(options),
            self._inverse is not None or self._builds_hierarchy,
        )

    def _set_up(self, matrix: Matrix) -> None:
        self._solvers = {matrix.values.dtype: self._make(matrix)}
        self._latest = matrix.values.dtype

    @property
    def _solver(self) -> _core.Solver:
        return self._solvers[self._latest]

    def _use(self, dtype: DType) -> _core.Solver:
        """The library's solver for this type. One for a wider type is set up on its first use."""
        if dtype not in self._solvers:
            self._solvers[dtype] = self._make(self._matrix.as_type(dtype))
        self._latest = dtype
        return self._solver

    def _take(self, matrix: Matrix, A: Any) -> None:
        """Ends a set-up or an update. A is the caller's matrix, if its arrays may be borrowed."""
        if self._builds_hierarchy:
            self._inverse = algebraic_multigrid(matrix.to_scipy(), self._options)
        self._matrix = matrix
        is_watched = matrix.lent is not None and self._outlives_the_call
        self._lent = (A, _checksum_of(A)) if is_watched else None

    def update_values(self, values: Any) -> None:
        """Take new values as `Operator.update_values` does, and refresh a named preconditioner."""
        values = _as_sparse(values)
        # The caller's first matrix stays the one that is watched, so any other is copied.
        lent = self._lent[0] if self._lent else None
        is_lent = lent is not None and (values is lent or values is lent.data)
        matrix = self._matrix.with_values(values, not is_lent)
        keeps_type = matrix.values.dtype == self._dtype
        if keeps_type or not matrix.has_indices_of(self._matrix):  # It refuses another pattern.
            self._solver.update(matrix.description(lendable(matrix.values, self._latest)))
        if keeps_type:
            self._solvers = {self._latest: self._solver}  # Others are set up again when used.
        else:
            self._set_up(matrix)
        self._take(matrix, lent)

    def _check_lent_matrix(self) -> None:
        if self._lent is not None and _checksum_of(self._lent[0]) != self._lent[1]:
            raise ValueError(
                "the matrix that was lent with copy=False has changed; "
                "call update_values, or make a new Solver"
            )

    def _vector(self, given: ArrayLike, name: str, dtype: DType, copy: bool = False) -> Array:
        vector = lendable(given, dtype, copy)
        if vector.shape not in ((self._rows,), (self._rows, 1)):
            raise ValueError(f"{name} has shape {vector.shape}, not {(self._rows,)}")
        return vector.reshape(self._rows)

    def _preconditioner(self, dtype: DType) -> _core.Plan | Callable[[bytearray], Array]:
        M = self._inverse
        if (
            isinstance(M, Operator)
            and working_type(M._key[1], dtype) == dtype
            and not M.info("target").startswith("sm_")
        ):
            return M._plans.get(M._view, dtype)
        return lambda residual: self._vector(
            M(np.frombuffer(residual, dtype)), "the preconditioner's result", dtype
        )

    def solve(
        self, b: ArrayLike, guess: ArrayLike | None = None, progress: Progress = None
    ) -> Solution:
        """Solve A x = b, in the common type of A, b and the guess.

        ``progress(iteration, residual)`` stops it by returning True.
        """
        self._check_lent_matrix()
        dtype = _common_type(self._dtype, b, guess)
        b = self._vector(b, "b", dtype)
        x = np.zeros_like(b) if guess is None else self._vector(guess, "the guess", dtype, True)
        solver, inverse = self._use(dtype), self._preconditioner(dtype)
        return _conclude(x, solver.solve(b, x, _stopping_on_true(progress), inverse))

    def _weights(self, given: Weights) -> Array:
        if isinstance(given, Mapping):
            weights = np.zeros(self._rows)
            weights[self._nodes(list(given))] = list(given.values())
            return weights
        weights = lendable(np.asarray(given), np.dtype(np.float64))
        if weights.shape[-1:] != (self._rows,):
            raise ValueError(f"the personalization has shape {weights.shape}, not {(self._rows,)}")
        return weights

    def _nodes(self, given: ArrayLike) -> Array:
        nodes = np.asarray(given)
        if nodes.size and nodes.dtype.kind not in "iu":
            raise TypeError(f"nodes are integers, not {nodes.dtype}")
        outside = nodes[(nodes < 0) | (nodes >= self._rows)]
        if outside.size:
            raise ValueError(f"node {outside[0]} is outside 0..{self._rows - 1}")
        return nodes.astype(np.int64, "C")

    def rank(
        self,
        source: ArrayLike | None = None,
        progress: Progress = None,
        *,
        personalization: Weights = None,
    ) -> Array:
        """For method="walk": scores from a node, a row for each of several, or else PageRank.

        A `personalization` weighs the nodes to restart at. It is a vector, a row for each of
        several walks, or a dictionary.
        """
        self._check_lent_matrix()
        weighted = personalization is not None
        if weighted and source is not None:
            raise ValueError("source and personalization both say where to restart")
        if weighted:
            restarts = self._weights(personalization)
        else:
            restarts = np.array(-1, np.int64) if source is None else self._nodes(source)
        scores = np.empty(restarts.shape if weighted else (*restarts.shape, self._rows))
        queries = scores.size // self._rows
        report = self._solver.rank(queries, restarts, weighted, scores, _stopping_on_true(progress))
        return _conclude(scores, report).x

    @overload
    def info(self) -> Info: ...
    @overload
    def info(self, key: str) -> str | None: ...
    def info(self, key: str | None = None) -> Info | str | None:
        """The method, the outcome and what the plan knows: a dictionary, or one key's text."""
        return all_facts(self._solver.info, True) if key is None else self._solver.info(key)

    def __repr__(self) -> str:
        return f"<spmv_jit.Solver of {self._rows} {self._dtype} unknowns by {self.info('method')}>"


class _SolverForOneCall(Solver):
    """It is used at once and then dropped, so it is spared the checksums of a borrowed matrix."""

    _outlives_the_call = False


def solve(
    A: Any,
    b: ArrayLike,
    guess: ArrayLike | None = None,
    progress: Progress = None,
    **options: "Unpack[SolveOptions]",
) -> Solution:
    """Solve A x = b once, in the common type of A, b and the guess. The options are `Solver`'s."""
    A, b = _as_sparse(A), np.asarray(b)
    if is_sparse(A) and (dtype := _common_type(A.dtype, b, guess)) != A.dtype:
        A = A.copy().astype(dtype, copy=False)  # Some releases of SciPy sort what they convert.
    M = options.get("preconditioner")
    if isinstance(getattr(M, "_plans", None), CyclePlans) or (isinstance(M, str) and M == "amg"):
        options.setdefault("calls", _CYCLE_ITERATIONS)
    options.setdefault("copy", False)
    return _SolverForOneCall(A, **options).solve(b, guess, progress)


def rank(
    A: Any,
    source: ArrayLike | None = None,
    progress: Progress = None,
    *,
    personalization: Weights = None,
    **options: "Unpack[SolveOptions]",
) -> Array:
    """Random walk with restart from `source`, or PageRank. A[i, j] weighs the edge from i to j."""
    options.setdefault("copy", False)
    solver = _SolverForOneCall(A, **options, method="walk")  # type: ignore[misc]
    return solver.rank(source, progress, personalization=personalization)
