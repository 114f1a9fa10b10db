"""A multigrid cycle over a hierarchy from pyamg, or from the caller."""

from collections.abc import Sequence
from typing import Any

from ._core import Error, Plan
from ._matrix import DType, Matrix, is_sparse, working_type
from ._operator import Operator
from ._options import option_words
from ._plans import Plans, View, describe, matrix_from


class CyclePlans(Plans):
    """The plans of a cycle. Its matrices are all the A, then the P, and then any R."""

    def __init__(self, levels: int, matrices: Sequence[Matrix], options: str) -> None:
        super().__init__(matrices[0], options, copy=True)
        self._levels, self._matrices = levels, matrices

    @property
    def multiplies(self) -> bool:
        return False

    def _make(self, view: View, dtype: DType, options: str) -> Plan:
        descriptions = tuple(describe(m, view, dtype) for m in self._matrices)
        return Plan.multigrid(self._levels, descriptions, options)

    def update(self, new: Any) -> None:
        raise Error("a multigrid cycle cannot take new values; make it again")

    # The matrices are its own, and never change.
    def __copy__(self) -> "CyclePlans":
        return self

    def __deepcopy__(self, memo: object) -> "CyclePlans":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        fields = [(m.format, m.shape, m.outer, m.inner, m.values, True) for m in self._matrices]
        return unpickle, (1, self._levels, fields, self._options)


def unpickle(version: int, levels: int, fields: Any, options: str) -> CyclePlans:
    if version != 1:
        raise Error(f"the pickle is of format {version}, from a later spmv_jit")
    return CyclePlans(levels, [matrix_from(one) for one in fields], options)


def _triples(levels: Any) -> list[tuple[Any, Any, Any]]:
    """(A, P, R) for each level, with None for what is not given."""
    triples = []
    for k, level in enumerate(getattr(levels, "levels", levels)):
        if is_sparse(level):
            level = (level,)
        elif not isinstance(level, tuple | list):
            level = tuple(getattr(level, name, None) for name in "APR")
        if not 1 <= len(level) <= 3 or level[0] is None:
            raise TypeError(f"level {k} must be (A, P, R), (A, P) or A, as sparse matrices")
        A, P, R = [*level, None, None][:3]
        triples.append((A, P, R))
    return triples


def multigrid(levels: Any, **options: object) -> Operator:
    """One V-cycle, as an operator to pass as `M` or as a `preconditioner`.

    `levels` is a pyamg MultilevelSolver, or a list of ``(A, P, R)`` that begins with the finest.
    P takes the next level to this one. R may be None, for the adjoint of P. The last level has only
    an A. The options are the library's, such as `degree` for the Chebyshev smoother.
    """
    if is_sparse(levels):
        raise TypeError("expected a hierarchy, such as pyamg.smoothed_aggregation_solver(A)")
    if "op" in options:
        raise ValueError("use .T or .H for a transposed cycle")
    triples = _triples(levels)
    if not triples:
        raise ValueError("a hierarchy needs at least one level")
    if triples[-1][1] is not None:
        raise ValueError(f"level {len(triples) - 1} has a P, but no coarser level follows it")
    for k, (_, P, _) in enumerate(triples[:-1]):
        if P is None:
            raise ValueError(f"level {k} has no P, but it is not the last")
    sparse = [A for A, _, _ in triples] + [P for _, P, _ in triples[:-1]]
    if any(R is not None for _, _, R in triples[:-1]):
        sparse += [P.conj().T if R is None else R for _, P, R in triples[:-1]]
    matrices = [Matrix.of(M, copy=True) for M in sparse]
    matrices[0] = matrices[0].as_type(working_type(*(m.values.dtype for m in matrices)))
    cycle = Operator(CyclePlans(len(triples), matrices, option_words(options)), False, False)
    cycle._plans.get(*cycle._key, first=True)
    return cycle
