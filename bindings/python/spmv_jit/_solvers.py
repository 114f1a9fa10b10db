"""The Solver class. It iterates in the library, and not in Python."""

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, overload

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from . import _core
from ._facts import Info, all_facts
from ._matrix import Array, DType, Matrix, is_sparse, lendable, working_type
from ._multigrid import multigrid
from ._operator import Operator, compile
from ._options import IterationOptions, option_words
from ._order import Checksum, checksum, index_arrays
from ._plans import fields_of, matrix_from
from ._progress import Progress, callback_for
from ._restarts import Weights, restart_nodes, restart_weights

if TYPE_CHECKING:
    from typing_extensions import Unpack

    _Base = LinearOperator[Any]
else:
    _Base = LinearOperator

_NAMES_FOR_SCIPYS = {
    "x0": "guess",
    "rtol": "tolerance",
    "tol": "tolerance",
    "maxiter": "iterations",
    "M": "preconditioner",
    "callback": "progress",
}
_NAMES_FOR_NETWORKXS = {
    "max_iter": "iterations",
    "damping": "restart (1 - damping)",
    "alpha": "restart (1 - alpha)",
}
_OUTCOMES = "unsolved", "converged", "no convergence", "breakdown", "not finite", "stopped"


@dataclass(frozen=True, eq=False)
class Solution:
    """For several right-hand sides, the first that failed is described, or else the last."""

    x: Array
    outcome: str  # converged, no convergence, breakdown, not finite, or stopped
    residual: float  # worked out afresh from x, and relative to b
    history: Array  # the method's own estimates
    outcomes: tuple[str, ...] = ()  # of each right-hand side

    @property
    def iterations(self) -> int:
        return max(0, len(self.history) - 1)


class NoConvergence(_core.Error):
    """Any outcome but convergence. `solution` says which, and holds the last iterate."""

    solution: Solution


def _conclude(
    x: Array, report: tuple[str, float, bytearray, str | None], progress: Progress, *outcomes: str
) -> Solution:
    outcome, residual, history, why_not = report
    solution = Solution(x, outcome, residual, np.frombuffer(history), outcomes)
    if progress is True:
        line = f"iteration {solution.iterations}: residual {residual:.1e}, {outcome}"
        print(line, file=sys.stderr)
    if why_not is not None:
        error = NoConvergence(why_not)
        error.solution = solution
        raise error
    return solution


def _refuse_foreign_names(keywords: Mapping[str, object], of_call: Collection[str] = ()) -> None:
    """`of_call` has the keywords of a method of a Solver, if that is what was called."""
    for whose, names in ("SciPy", _NAMES_FOR_SCIPYS), ("NetworkX", _NAMES_FOR_NETWORKXS):
        for theirs, ours in names.items():
            if keywords.get(theirs) is not None:
                place = ", and is given to Solver" if of_call and ours not in of_call else ""
                raise ValueError(f"{whose}'s {theirs} is called {ours} here{place}")
    if of_call and keywords:
        raise TypeError(f"{min(keywords)} is not a keyword here; they are {', '.join(of_call)}")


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
    return A._to_scipy()


def _as_dense(b: Any) -> Array:
    """As for SciPy's `spsolve`, a right-hand side may be sparse."""
    return np.asarray(b.toarray() if is_sparse(b) else b)


def _spaces_of(A: Any) -> dict[str, Array]:
    """The null spaces that an Operator was given, as keywords. They are not its transpose's."""
    if not isinstance(A, Operator) or A._view.transposed:
        return {}
    spaces = A._plans.matrix.spaces._asdict().items()
    return {name: v.T.conj() if A._view.conjugated else v.T for name, v in spaces if v is not None}


class Solver(_Base):
    """Set up once, and used for many right-hand sides or queries, by one thread at a time.

    A is a sparse matrix or an `Operator`. The options are the library's, as in
    ``method="cg", tolerance=1e-10``. A `preconditioner` is "jacobi", "sgs", "ilu0", "ic0",
    "chebyshev" or "amg"; or else, as SciPy's `M` is, an operator, sparse matrix or function that
    approximates the inverse of A. A residual whose norm is at most `atol` is small enough, whatever
    the tolerance. `near_null_space` and `null_space` have a vector in each column.

    As a LinearOperator it is the inverse of A.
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
        atol: float = 0,
        near_null_space: ArrayLike | None = None,
        null_space: ArrayLike | None = None,
        **given: "Unpack[IterationOptions]",
    ) -> None:
        options: dict[str, Any] = dict(given)
        _refuse_foreign_names(options)
        inherited, A = _spaces_of(A), _as_sparse(A)
        matrix = (Matrix.for_updates if self._outlives_the_call else Matrix.for_one_call)(A, copy)
        matrix = matrix.with_spaces(
            inherited.get("near_null_space") if near_null_space is None else near_null_space,
            inherited.get("null_space") if null_space is None else null_space,
        )
        if options.get("method") == "walk":
            matrix = matrix.as_type(working_type(matrix.values.dtype, np.dtype(np.float64)))
        inverse: Any = None
        if preconditioner is None or isinstance(preconditioner, str):
            options["preconditioner"] = preconditioner
        elif str(options.get("device")).startswith("cuda"):
            raise ValueError("a preconditioner in Python cannot run on the GPU")
        elif is_sparse(preconditioner):
            inverse = compile(preconditioner, threads=options.get("threads"))
        elif callable(preconditioner):
            inverse = preconditioner
        elif hasattr(preconditioner, "levels"):  # It is a hierarchy of pyamg's.
            inverse = multigrid(preconditioner, threads=options.get("threads"))
        else:
            raise TypeError(
                "the preconditioner must be a name, a function, a sparse matrix or a LinearOperator"
            )
        self._begin(matrix, options, inverse, float(atol), A)

    def _begin(
        self, matrix: Matrix, options: dict[str, Any], inverse: Any, atol: float, A: Any
    ) -> None:
        super().__init__(matrix.values.dtype, matrix.shape)  # type: ignore[call-arg]
        self._rows = matrix.shape[0]
        self._options, self._inverse, self._atol = options, inverse, atol
        self._set_up(matrix)
        self._take(matrix, A)

    @staticmethod
    def _from_parts(matrix: Matrix, options: dict[str, Any], inverse: Any, atol: float) -> "Solver":
        solver = object.__new__(Solver)
        solver._begin(matrix, options, inverse, atol, None)
        return solver

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_lent_matrix()
        return unpickle, (1, fields_of(self._matrix), self._options, self._inverse, self._atol)

    @property
    def _dtype(self) -> DType:
        return self._matrix.values.dtype

    def _make(self, matrix: Matrix) -> _core.Solver:
        words = option_words(self._options)
        return _core.Solver(matrix.description(), words, self._inverse is not None)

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
        self._matrix = matrix
        self.dtype = matrix.values.dtype
        self._adjoint_solver: Solver | None = None
        is_watched = matrix.lent is not None and A is not None and self._outlives_the_call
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
            self._solver.update(matrix.description(self._latest))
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
        self,
        b: ArrayLike,
        guess: ArrayLike | None = None,
        progress: Progress = None,
        *,
        tolerance: float | None = None,
        atol: float | None = None,
        **unknown: NoReturn,
    ) -> Solution:
        """Solve A x = b, in the common type of A, b and the guess.

        b is a vector, or has one in each column; a single column gives a vector. `tolerance` and
        `atol` replace the solver's own for this call. ``progress(iteration, residual)`` stops it by
        returning True, and ``progress=True`` prints to standard error.
        """
        if unknown:
            _refuse_foreign_names(unknown, ("guess", "progress", "tolerance", "atol"))
        self._check_lent_matrix()
        if tolerance is not None and tolerance < 0:
            raise ValueError(f"the tolerance is {tolerance}, and must not be negative")
        b = _as_dense(b)
        if b.ndim not in (1, 2) or len(b) != self._rows:
            raise ValueError(f"b has shape {b.shape}, and the matrix has {self._rows} rows")
        dtype = _common_type(self._dtype, b, guess)
        B = lendable(b.T if b.ndim == 2 else b[None], dtype)
        if guess is None:
            X = np.zeros(B.shape, dtype)
        elif len(B) == 1:
            X = self._vector(guess, "the guess", dtype, True)[None]
        elif np.shape(guess) == b.shape:
            X = lendable(np.transpose(guess), dtype, copy=True)
        else:
            raise ValueError(f"the guess has shape {np.shape(guess)}, not {b.shape}")
        tolerances = -1 if tolerance is None else tolerance, self._atol if atol is None else atol
        solver, inverse = self._use(dtype), self._preconditioner(dtype)
        report = solver.solve(len(B), B, X, *tolerances, callback_for(progress), inverse)
        outcomes = [_OUTCOMES[solver.outcome_of(v)] for v in range(len(B))]
        return _conclude(X[0] if len(X) == 1 else X.T, report, progress, *outcomes)

    def _matmat(self, B: Any) -> Any:
        return self.solve(B).x.reshape(B.shape)

    def _rmatmat(self, B: Any) -> Any:
        """The adjoint has a solver of its own, which is set up on first use."""
        self._check_lent_matrix()
        op = self._options.get("op") or "none"
        if self._adjoint_solver is None:
            M = self._inverse
            if M is not None:
                if not isinstance(M, LinearOperator):
                    raise NotImplementedError("the preconditioner is a function, with no adjoint")
                M = M.T if op == "transpose" else M.H
            options = {**self._options, "op": "adjoint" if op == "none" else "none"}
            self._adjoint_solver = self._from_parts(self._matrix, options, M, self._atol)
        solve = self._adjoint_solver._matmat
        return solve(B.conj()).conj() if op == "transpose" else solve(B)

    _matvec, _rmatvec = _matmat, _rmatmat

    def rank(
        self,
        source: ArrayLike | None = None,
        progress: Progress = None,
        *,
        personalization: Weights = None,
        **unknown: NoReturn,
    ) -> Array:
        """For method="walk": scores from a node, a row for each of several, or else PageRank.

        A `personalization` weighs the nodes to restart at. It is a vector, a row for each of
        several walks, or a dictionary.
        """
        if unknown:
            _refuse_foreign_names(unknown, ("source", "progress", "personalization"))
        self._check_lent_matrix()
        weighted = personalization is not None
        if weighted and source is not None:
            raise ValueError("source and personalization both say where to restart")
        if weighted:
            restarts = restart_weights(personalization, self._rows)
        else:
            restarts = (
                np.array(-1, np.int64) if source is None else restart_nodes(source, self._rows)
            )
        scores = np.empty(restarts.shape if weighted else (*restarts.shape, self._rows))
        queries = scores.size // self._rows
        report = self._solver.rank(queries, restarts, weighted, scores, callback_for(progress))
        return _conclude(scores, report, progress).x

    @overload
    def info(self) -> Info: ...
    @overload
    def info(self, key: str) -> str | None: ...
    def info(self, key: str | None = None) -> Info | str | None:
        """The method, the outcome and what the plan knows: a dictionary, or one key's text."""
        return all_facts(self._solver.info, True) if key is None else self._solver.info(key)

    def __repr__(self) -> str:
        return f"<spmv_jit.Solver of {self._rows} {self._dtype} unknowns by {self.info('method')}>"


def unpickle(version: int, fields: Any, options: Any, inverse: Any, atol: float) -> Solver:
    """Pickles name this function."""
    if version != 1:
        raise _core.Error(f"the pickle is of format {version}, from a later spmv_jit")
    return Solver._from_parts(matrix_from(fields), options, inverse, atol)
