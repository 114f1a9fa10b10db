"""Subclasses of SciPy's CSR and CSC types, whose products are planned once they are frequent."""

from abc import ABCMeta
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import scipy.sparse as sp

from ._contents import DATA, INDICES, INDPTR, Contents
from ._expressions import wrap_diagonal_operators
from ._facts import Info, all_facts
from ._matrix import Array, is_sparse
from ._product import sparse_product
from ._storage import Storage

if TYPE_CHECKING:
    _Base = Any  # The methods that are overridden are SciPy's private ones, which have no stubs.
    _CsrArray = Any
    _CscArray = Any
    _CsrMatrix = Any
    _CscMatrix = Any
    _CooArray = Any
    _CooMatrix = Any
else:
    _Base = object
    _CsrArray, _CscArray = sp.csr_array, sp.csc_array
    _CsrMatrix, _CscMatrix = sp.csr_matrix, sp.csc_matrix
    _CooArray, _CooMatrix = sp.coo_array, sp.coo_matrix


def _watched(i: int) -> property:
    def get(self: "_Planned") -> Any:
        return self._storage.hand_out(i)

    def put(self: "_Planned", array: Any) -> None:
        with self._storage.contents.lock:
            self._storage = self._storage.replacing(i, array)

    return property(get, put)


class _Kin(_Base):  # type: ignore[misc]
    """SciPy makes the results of conversions with these, so they are of this package's types."""

    _scipy_type: type

    def _is_array_type(self) -> bool:
        return isinstance(self, csr_array | csc_array | coo_array)

    @property
    def _csr_container(self) -> type:
        return csr_array if self._is_array_type() else csr_matrix

    @property
    def _csc_container(self) -> type:
        return csc_array if self._is_array_type() else csc_matrix

    @property
    def _coo_container(self) -> type:
        return coo_array if self._is_array_type() else coo_matrix


class _Planned(_Kin):
    """What the four types add to SciPy's."""

    data, indices, indptr = _watched(DATA), _watched(INDICES), _watched(INDPTR)
    _storage: Storage
    _is_transposed = False  # The storage is read as CSR, so a CSC matrix is its transpose.

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        wrap_diagonal_operators(_Planned)
        self = object.__new__(cls)
        self._storage = Storage(Contents([None] * 3))
        return self

    def __init__(
        self, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool | None = None, **more: Any
    ) -> None:
        """As SciPy's, except that one of SciPy's matrices is copied unless ``copy=False`` is given.

        Arrays that are shared with other code could change at any time, which slows products.
        """
        if copy is None:
            copy = is_sparse(arg1) and not isinstance(arg1, _Planned)
        super().__init__(arg1, shape=shape, dtype=dtype, copy=copy, **more)
        if isinstance(arg1, _Planned) and self._storage.is_same_as(arg1._storage):
            self._storage = arg1._storage.share()

    def __copy__(self) -> Any:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, _storage=self._storage.share())
        return other

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _storage=state["_storage"].claim())

    # SciPy reads these two at many a call, and would hand an array out to do it.
    @property
    def dtype(self) -> Any:
        return self._storage.contents.arrays[DATA].dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.data = self.data.view(dtype)

    @property
    def nnz(self) -> int:
        return int(self._storage.contents.arrays[INDPTR][-1])

    def _another(self, kind: type, storage: Storage, shape: tuple[int, int]) -> Any:
        other: Any = object.__new__(kind)
        other.__dict__.update(_storage=storage, _shape=shape, maxprint=self.maxprint)
        return other

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        if axes is not None or copy or len(self._shape) != 2:
            return super().transpose(axes, copy)
        kind = self._csr_container if self._is_transposed else self._csc_container
        return self._another(kind, self._storage.share(), self._shape[::-1])

    def conjugate(self, copy: bool = True) -> Any:
        """As SciPy's, but the copy of a real matrix is put off until one of the two is edited.

        SciPy's solvers take ``A.T.conj()`` for the adjoint, and only multiply by it.
        """
        if self.dtype.kind == "c":
            return self._with_data(self.data.conj(), copy=copy)
        if copy and len(shape := self._shape) == 2:
            storage = self._storage.deferred_copy(shape[::-1] if self._is_transposed else shape)
            if storage is not None:
                return self._another(type(self), storage, shape)
        return self.copy() if copy else self

    conj = conjugate

    def _for_reading(self) -> Any:
        """SciPy's own type over these arrays, for a method that neither writes nor keeps them."""
        plain: Any = object.__new__(self._scipy_type)
        plain.data, plain.indices, plain.indptr = self._storage.contents.arrays
        plain._shape, plain.maxprint = self._shape, self.maxprint
        return plain

    @staticmethod
    def _adopt(result: Any) -> Any:
        """A new result of SciPy's as one of these types. COO, which is not planned, becomes CSR."""
        if not is_sparse(result) or result.ndim > 2:
            return result
        plain = result if result.format in ("csr", "csc") else result.tocsr()
        if isinstance(plain, _Planned):
            return plain
        if (kind := _FOR_SCIPYS.get(type(plain))) is None:
            return plain
        state, adopted = dict(plain.__dict__), object.__new__(kind)
        arrays = [state.pop(name) for name in ("data", "indices", "indptr")]
        adopted.__dict__.update(state, _storage=Storage(Contents(arrays)))
        return adopted

    # SciPy's own would hand out the arrays of both operands, and copy a plain second one.
    def _binopt(self, other: Any, op: str) -> Any:
        return self._adopt(self._for_reading()._binopt(_plain(other), op))

    def _matmul_sparse(self, other: Any) -> Any:
        return multiply(self, other)

    def _mul_scalar(self, other: Any) -> Any:
        return self._adopt(self._for_reading()._mul_scalar(other))

    def multiply(self, other: Any) -> Any:
        return self._adopt(super().multiply(other))

    def __truediv__(self, other: Any) -> Any:
        return self._adopt(super().__truediv__(other))

    # Python asks these first if the left operand is of the type that this one extends.
    def __radd__(self, other: Any) -> Any:
        return self._adopt(other + _plain(self)) if is_sparse(other) else super().__radd__(other)

    def __rsub__(self, other: Any) -> Any:
        return self._adopt(other - _plain(self)) if is_sparse(other) else super().__rsub__(other)

    def __rmul__(self, other: Any) -> Any:
        return self._adopt(other * _plain(self)) if is_sparse(other) else super().__rmul__(other)

    def __rmatmul__(self, other: Any) -> Any:
        return multiply(other, self) if is_sparse(other) else super().__rmatmul__(other)

    def __matmul__(self, other: Any) -> Any:
        y = self._times_as_before(other)
        return super().__matmul__(other) if y is None else y

    @overload
    def info(self) -> Info: ...
    @overload
    def info(self, key: str) -> str | None: ...
    def info(self, key: str | None = None) -> Info | str | None:
        """What makes its products now, and why: a dictionary, or the text for one key.

        With no plan the strategy is "scipy", and there is only a reason besides.
        """
        plan = self._storage.contents.plan_in_use(self._is_transposed)
        ask = {"strategy": "scipy", "reason": plan}.get if isinstance(plan, str) else plan.info
        return all_facts(ask) if key is None else ask(key)

    def __repr__(self) -> str:
        plan = self._storage.contents.plan_in_use(self._is_transposed)
        if isinstance(plan, str):
            state = f"SciPy multiplies, since {plan}"
        else:
            state = f"{plan.info('recipe')} ({plan.info('origin')}), threads={plan.info('threads')}"
        return f"{super().__repr__()[:-1]}\n\tspmv_jit.{type(self).__name__}: {state}>"

    def diagonal(self, k: int = 0) -> Any:
        return self._for_reading().diagonal(k)

    def _get_intXint(self, row: int, col: int) -> Any:
        return self._for_reading()._get_intXint(row, col)

    def _times_as_before(self, x: Any) -> Array | None:
        """The product by the plan that made the last one, or None if that plan declines."""
        shape, plan = self._storage.contents.latest[self._is_transposed]
        try:
            return plan.times(x, None, True) if shape == self._shape else None
        except MemoryError:
            return None

    def _times(self, x: Array) -> Array | None:
        """The product with a vector or a block, or None if SciPy should do it."""
        if (y := self._times_as_before(x)) is not None:
            return y
        if len(self._shape) != 2 or x.size == 0 or x.dtype.kind not in "biufc":
            return None
        dtype = np.promote_types(self.dtype, x.dtype)
        if dtype.char not in "fdFD":
            return None
        contents, width = self._storage.contents, x.shape[1] if x.ndim == 2 else 1
        try:
            if (plan := contents.plan(self._shape, self._is_transposed, dtype, width)) is None:
                return None
            x = np.asarray(x, dtype)
            return plan.times(x if x.flags.aligned else x.copy(), None, True)
        except MemoryError:
            contents.after_memory_error()  # SciPy needs no memory but for the result.
            return None

    def _matmul_vector(self, other: Array) -> Any:
        y = self._times(other)
        return self._for_reading()._matmul_vector(other) if y is None else y

    def _matmul_multivector(self, other: Array) -> Any:
        y = self._times(other)
        return self._for_reading()._matmul_multivector(other) if y is None else y

    # These are the same two, by their names before SciPy 1.13.
    def _mul_vector(self, other: Array) -> Any:
        y = self._times(other)
        return self._for_reading()._mul_vector(other) if y is None else y

    def _mul_multivector(self, other: Array) -> Any:
        y = self._times(other)
        return self._for_reading()._mul_multivector(other) if y is None else y


def _plain(A: Any) -> Any:
    return A._for_reading() if isinstance(A, _Planned) else A


def multiply(A: Any, B: Any, options: str = "") -> Any:
    """A @ B in one of this package's types, for any two sparse matrices."""
    A, B = _plain(A), _plain(B)
    C = sparse_product(A, B, options)
    return _Planned._adopt(A @ B if C is None else C)


class _PlannedMatrix(_Planned):
    def set_shape(self, shape: Any) -> None:
        """SciPy's own takes the `__dict__` of a plain matrix, which has no storage."""
        self.__dict__ = type(self)(self.reshape(shape, copy=False), copy=False).__dict__

    shape = property(lambda self: self._shape, set_shape)


class _Coordinates(_Kin):
    """What `tocoo` gives. Its products are SciPy's, but `tocsr` leads back to a planned type."""

    def __reduce__(self) -> tuple[Any, ...]:
        return self._scipy_type, ((1, 1),), self.__dict__


class _EqualToSciPys(ABCMeta):
    """Makes a class compare equal to SciPy's own, which it extends.

    scikit-network tests ``type(A) in {scipy.sparse.csr_matrix, ...}``, and anndata looks the type
    up in a dictionary. Both would refuse a subclass.
    """

    # ABCMeta would cache these answers by equality, and so confuse the two classes.
    def __instancecheck__(cls, instance: object) -> bool:
        return type.__instancecheck__(cls, instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(cls, subclass)

    def _original(cls) -> type:
        original: type = cls.__dict__.get("_scipy_type", cls)
        return original

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._original()

    def __hash__(cls) -> int:
        return type.__hash__(cls._original())


# `help` would go round for ever if a class were equal to one of its own direct bases.
class _PlannedCsrArray(_Planned, _CsrArray): ...  # type: ignore[misc]


class _PlannedCscArray(_Planned, _CscArray):  # type: ignore[misc]
    _is_transposed = True


class _PlannedCsrMatrix(_PlannedMatrix, _CsrMatrix): ...  # type: ignore[misc]


class _PlannedCscMatrix(_PlannedMatrix, _CscMatrix):  # type: ignore[misc]
    _is_transposed = True


class _KinCooArray(_Coordinates, _CooArray): ...  # type: ignore[misc]


class _KinCooMatrix(_Coordinates, _CooMatrix): ...  # type: ignore[misc]


class csr_array(_PlannedCsrArray, metaclass=_EqualToSciPys):
    """A `scipy.sparse.csr_array` whose products become fast once there have been enough."""

    _scipy_type = sp.csr_array


class csc_array(_PlannedCscArray, metaclass=_EqualToSciPys):
    """The same for `scipy.sparse.csc_array`. It is the transpose of a `csr_array`."""

    _scipy_type = sp.csc_array


class csr_matrix(_PlannedCsrMatrix, metaclass=_EqualToSciPys):
    """A `scipy.sparse.csr_matrix` whose products become fast once there have been enough."""

    _scipy_type = sp.csr_matrix


class csc_matrix(_PlannedCscMatrix, metaclass=_EqualToSciPys):
    """The same for `scipy.sparse.csc_matrix`. It is the transpose of a `csr_matrix`."""

    _scipy_type = sp.csc_matrix


class coo_array(_KinCooArray, metaclass=_EqualToSciPys):
    _scipy_type = sp.coo_array


class coo_matrix(_KinCooMatrix, metaclass=_EqualToSciPys):
    _scipy_type = sp.coo_matrix


_FOR_SCIPYS: dict[type, type[_Planned]] = {
    kind._scipy_type: kind for kind in (csr_array, csc_array, csr_matrix, csc_matrix)
}

# Pickles name the types by these public names.
for _kind in _FOR_SCIPYS.values():
    _kind.__module__ = "spmv_jit"
