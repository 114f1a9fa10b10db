"""A compiled matrix as a SciPy LinearOperator."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from ._core import Plan
from ._facts import Info, all_facts
from ._matrix import Array, DType, Matrix, is_sparse, lendable, working_type
from ._options import Options, option_words
from ._plans import Plans, View
from ._sparse import multiply

if TYPE_CHECKING:
    from typing_extensions import Unpack

    _Base = LinearOperator[Any]
else:
    _Base = LinearOperator

_OPS = {"none": View(), "transpose": View(True), "adjoint": View(True, True)}


def compile(
    A: Any,
    *,
    copy: bool = True,
    op: str = "none",
    near_null_space: ArrayLike | None = None,
    null_space: ArrayLike | None = None,
    **options: "Unpack[Options]",
) -> "Operator":
    """Plan products with a SciPy sparse array or matrix.

    The options are the library's, as in ``threads=4, calls=200``. With one such as
    ``inverse="ilu0"``, the result is a preconditioner to pass as `M`. With ``copy=False`` the
    arrays of A are borrowed where they can be, and must not change but through `update_values`.
    `near_null_space` and `null_space` have a vector in each column, for ``inverse="amg"`` and for
    solvers that are given this operator.
    """
    if op not in _OPS:
        raise ValueError(f"op={op} is not valid; op takes {'|'.join(_OPS)}")
    matrix = Matrix.for_updates(A, copy).with_spaces(near_null_space, null_space)
    operator = Operator(Plans(matrix, option_words(options), copy), *_OPS[op])
    operator._plans.get(*operator._key, first=True)  # Errors and set-up time come now.
    return operator


class Operator(_Base):
    """What `compile` returns. Products release the GIL, and any thread may call."""

    def __init__(
        self,
        plans: Plans,
        transposed: bool,
        conjugated: bool,
        derived: bool = False,
        dtype: DType | None = None,
    ) -> None:
        # An update may widen the matrix's values, but an operator keeps its type.
        dtype = plans.matrix.values.dtype if dtype is None else dtype
        rows, cols = plans.matrix.shape[:: -1 if transposed else 1]
        super().__init__(dtype, (rows, cols))  # type: ignore[call-arg]  # the stubs lack it
        self._plans = plans
        self._view = View(transposed, conjugated and dtype.kind == "c")
        self._derived = derived
        self._key = (self._view, dtype)

    def apply(
        self, x: ArrayLike, out: Array | None = None, alpha: complex = 1, beta: complex = 0
    ) -> Array:
        """Return ``alpha * (A @ x) + beta * out``, for a vector or matrix x, in `out` if given."""
        if is_sparse(x):
            raise TypeError("x is sparse; use @, or make it dense with x.toarray()")
        x = np.asarray(x)
        if x.ndim not in (1, 2) or x.shape[0] != self.shape[1]:
            raise ValueError(f"dimension mismatch: cannot multiply {self.shape} by {x.shape}")
        dtype = working_type(self._key[1], x.dtype)
        if np.iscomplexobj(alpha) or np.iscomplexobj(beta):
            dtype = working_type(dtype, np.dtype(np.complex64))
        shape = (self.shape[0], *x.shape[1:])
        by_rows = x.ndim == 2 and not x.flags.f_contiguous
        if out is not None:
            _check_output(out, shape, dtype)
            dtype = working_type(out.dtype)
        elif beta != 0:
            raise ValueError("beta is not 0, so out is needed")

        # The extension takes C-ordered arrays, and a column-major block is one when transposed.
        def turned(block: Array) -> Array:
            return block if by_rows else block.T

        if out is None:
            out = np.empty(shape, dtype, "C" if by_rows else "F")
        place = turned(out)
        y = lendable(place, dtype)
        self._plans.get(self._view, dtype).apply(
            lendable(turned(x), dtype), y, x.shape[1] if x.ndim == 2 else 1, by_rows, alpha, beta
        )
        if y is not place:
            place[...] = y
        return out

    def _times(self, x: Any, out: Array | None) -> Array | None:
        """The product in the common case, with the least overhead. Any other case gives None."""
        plan = self._plans.made.get(self._key)
        return None if plan is None else plan.times(x, out, False)

    def _to_scipy(self) -> Any:
        """The matrix that it multiplies by. It may share the operator's arrays."""
        if not self._plans.multiplies:
            raise TypeError("the operator is an inverse, whose entries are not known")
        A = self._plans.matrix.to_scipy()
        A = A.conj() if self._view.conjugated else A
        return A.T if self._view.transposed else A

    def _times_sparse(self, S: Any) -> Any:
        """The result is a sparse array if S is one, and a sparse matrix otherwise."""
        kind = sp.csr_array if isinstance(S, getattr(sp, f"{S.format}_array")) else sp.csr_matrix
        A = kind(self._to_scipy(), dtype=working_type(self._key[1], S.dtype))
        return multiply(A, S, self._plans.words("threads"))

    def dot(self, x: Any, out: Array | None = None) -> Any:
        if (y := self._times(x, out)) is not None:
            return y
        if is_sparse(x) and out is None:
            return self._times_sparse(x)
        lazy = isinstance(x, LinearOperator) or np.isscalar(x)
        return super().dot(x) if lazy and out is None else self.apply(x, out)

    def __matmul__(self, x: Any) -> Any:
        y = self._times(x, None)
        return super().__matmul__(x) if y is None else y

    # Before SciPy 1.11, a LinearOperator has neither of these, and so cannot be on the right.
    __array_ufunc__ = None

    def __rmatmul__(self, x: Any) -> Any:
        return (
            self._transpose().dot(x.T).T
            if is_sparse(x) or (type(x) is np.ndarray and x.ndim in (1, 2))
            else super().__rmatmul__(x)
        )

    def matvec(self, x: Any, out: Array | None = None) -> Any:
        shape = x.shape if type(x) is np.ndarray else np.shape(x)
        if shape[1:] not in ((), (1,)):
            raise ValueError(f"dimension mismatch: {shape} is not the shape of a vector")
        y = self._times(x, out)
        return self.apply(x, out) if y is None else y

    def matmat(self, X: Any, out: Array | None = None) -> Any:
        if np.ndim(X) != 2:
            raise ValueError(f"dimension mismatch: {np.shape(X)} is not the shape of a matrix")
        return self.dot(X, out)

    def rmatvec(self, x: Any, out: Array | None = None) -> Any:
        return self._adjoint().matvec(x, out)

    def rmatmat(self, X: Any, out: Array | None = None) -> Any:
        return self._adjoint().matmat(X, out)

    # SciPy's sums and products of operators call these.
    _matvec, _matmat, _rmatvec, _rmatmat = matvec, matmat, rmatvec, rmatmat

    def _derive(self, transpose: bool, conjugate: bool, dtype: DType) -> "Operator":
        transposed, conjugated = self._view
        return Operator(self._plans, transposed != transpose, conjugated != conjugate, True, dtype)

    def _transpose(self) -> "Operator":
        return self._derive(True, False, self._key[1])

    def _adjoint(self) -> "Operator":
        return self._derive(True, True, self._key[1])

    def chebyshev(self, coefficients: ArrayLike, low: float, high: float, x: ArrayLike) -> Array:
        """Return the sum of ``coefficients[k] * T_k(B) @ x``, for a vector or matrix x.

        T_k is a Chebyshev polynomial, and B is this operator with [low, high] mapped to [-1, 1].
        """
        c = np.asarray(coefficients)
        if c.ndim != 1:
            raise ValueError(f"the coefficients must have one dimension, not the shape {c.shape}")
        return self._for_each_vector(
            x,
            np.iscomplexobj(c),
            lambda plan, vector, y: plan.chebyshev(lendable(c, y.dtype), low, high, vector, y),
        )

    def _for_each_vector(
        self, x: ArrayLike, is_complex: bool, call: Callable[[Plan, Array, Array], object]
    ) -> Array:
        """Applies a function of the matrix to a vector, or to each column of a matrix."""
        x = np.asarray(x)
        if x.ndim not in (1, 2) or x.shape[0] != self.shape[1]:
            raise ValueError(f"dimension mismatch: cannot multiply {self.shape} by {x.shape}")
        dtype = working_type(self._key[1], x.dtype)
        if is_complex:
            dtype = working_type(dtype, np.dtype(np.complex64))
        plan = self._plans.get(self._view, dtype)
        vectors = lendable(np.atleast_2d(x.T), dtype)
        results = np.empty((len(vectors), self.shape[0]), dtype)
        for vector, y in zip(vectors, results, strict=True):
            call(plan, vector, y)
        return results.T if x.ndim == 2 else results[0]

    def update_values(self, values: Any) -> None:
        """Take new values for the matrix given to `compile`; `.T` and `.H` follow.

        Give a sparse matrix with the same pattern. For CSR, CSC and COO, an array in the order of
        the matrix's `data` will do, unless SciPy has reordered the matrix since.
        """
        if self._derived:
            raise ValueError(
                "update the operator that compile returned, and pickle that; its transposes follow"
            )
        self._plans.update(values)

    def diagonal(self, k: int = 0) -> Array:
        """Diagonal k of the matrix, as SciPy's sparse types give it."""
        diagonal: Array = self._to_scipy().diagonal(k)
        return diagonal.astype(self._key[1], copy=False)

    @overload
    def info(self) -> Info: ...
    @overload
    def info(self, key: str) -> str: ...
    def info(self, key: str | None = None) -> Info | str:
        """What the plan knows, as a dictionary; or the text for one key, such as "reason"."""
        plan = self._plans.get(*self._key)
        return all_facts(plan.info) if key is None else plan.info(key)

    def __repr__(self) -> str:
        plan = "not planned until its first use"
        if self._key in self._plans.made:
            plan = f"{self.info('recipe')} ({self.info('origin')}), threads={self.info('threads')}"
        rows, cols = self.shape
        entries = self._plans.matrix.values.size
        return f"<{rows}x{cols} spmv_jit.Operator of {self.dtype} with {entries} entries: {plan}>"

    def __copy__(self) -> "Operator":
        return Operator(self._plans.__copy__(), *self._view, self._derived, self._key[1])

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, (self._plans, *self._view, self._derived, self._key[1])


def _check_output(out: Array, shape: tuple[int, ...], dtype: DType) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if not np.can_cast(dtype, out.dtype):
        raise TypeError(f"out is {out.dtype}, which cannot hold a product of {dtype}")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, and the product has {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
