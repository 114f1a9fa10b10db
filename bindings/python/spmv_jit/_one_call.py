"""`solve` and `rank`, which set a solver up, use it once and drop it."""

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from ._matrix import Array, is_sparse
from ._options import SolveOptions
from ._progress import Progress
from ._restarts import Weights
from ._solvers import Solution, Solver, _as_dense, _as_sparse, _common_type, _spaces_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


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
    keywords: dict[str, Any] = {"copy": False, **_spaces_of(A), **options}
    A, b = _as_sparse(A), _as_dense(b)
    if is_sparse(A) and (dtype := _common_type(A.dtype, b, guess)) != A.dtype:
        A = A.copy().astype(dtype, copy=False)  # Some releases of SciPy sort what they convert.
    return _SolverForOneCall(A, **keywords).solve(b, guess, progress)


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
