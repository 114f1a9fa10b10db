"""Subclasses of SciPy's CSR and CSC types, whose products are planned once they are frequent."""

from abc import ABCMeta
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from ._matrix import Array, is_sparse
from ._storage import DATA, INDICES, INDPTR, Storage

if TYPE_CHECKING:
    _Base = Any  # The methods that are overridden are SciPy's private ones, which have no stubs.
    _CsrArray = Any
    _CscArray = Any
    _CsrMatrix = Any
    _CscMatrix = Any
else:
    _Base = object
    _CsrArray, _CscArray = sp.csr_array, sp.csc_array
    _CsrMatrix, _CscMatrix = sp.csr_matrix, sp.csc_matrix


def _watched(i: int) -> property:
    def get(self: "_Planned") -> Any:
        return self._storage.hand_out(i)

    def put(self: "_Planned", array: Any) -> None:
        self._storage = self._storage.replacing(i, array)

    return property(get, put)


class _Planned(_Base):  # type: ignore[misc]
    """What the four types add to SciPy's."""

    data, indices, indptr = _watched(DATA), _watched(INDICES), _watched(INDPTR)
    _storage = Storage([None] * 3)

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
            self._storage = arg1._storage

    # SciPy reads these two at many a call, and would hand an array out to do it.
    @property
    def dtype(self) -> Any:
        return self._storage.arrays[DATA].dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.data = self.data.view(dtype)

    @property
    def nnz(self) -> int:
        return int(self._storage.arrays[INDPTR][-1])

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        if axes is not None or copy or self.ndim != 2:
            return super().transpose(axes, copy)
        kind = self._csc_container if self.format == "csr" else self._csr_container
        other: Any = object.__new__(kind)
        other.__dict__.update(
            _storage=self._storage, _shape=self.shape[::-1], maxprint=self.maxprint
        )
        return other

    def _times(self, x: Array) -> Array | None:
        """The product with a vector or a block, or None if SciPy should do it."""
        if len(self._shape) != 2 or x.size == 0 or x.dtype.kind not in "biufc":
            return None
        dtype = np.promote_types(self.dtype, x.dtype)
        if dtype.char not in "fdFD":
            return None
        rows, cols = self._shape
        transposed = self.format == "csc"
        width = x.shape[1] if x.ndim == 2 else 1
        plan = self._storage.plan(
            (cols, rows) if transposed else (rows, cols), transposed, dtype, width
        )
        if plan is None:
            return None
        by_rows = not x.flags.f_contiguous
        y = np.empty((rows, *x.shape[1:]), dtype, "C" if by_rows else "F")
        x = x if by_rows else x.T
        if x.dtype != dtype or not (x.flags.c_contiguous and x.flags.aligned):
            x = x.astype(dtype, "C")
        plan.apply(x, y if by_rows else y.T, width, by_rows)
        return y

    def _product(self, x: Array, by_scipy: Callable[[Array], Any]) -> Any:
        y = self._times(x)
        return self._storage.lend_to(by_scipy, x) if y is None else y

    def _matmul_vector(self, other: Array) -> Any:
        return self._product(other, super()._matmul_vector)

    def _matmul_multivector(self, other: Array) -> Any:
        return self._product(other, super()._matmul_multivector)

    # These are the same two, by their names before SciPy 1.13.
    def _mul_vector(self, other: Array) -> Any:
        return self._product(other, super()._mul_vector)

    def _mul_multivector(self, other: Array) -> Any:
        return self._product(other, super()._mul_multivector)

    # SciPy makes the results of conversions with these.
    @property
    def _csr_container(self) -> type:
        return csr_array if isinstance(self, csr_array | csc_array) else csr_matrix

    @property
    def _csc_container(self) -> type:
        return csc_array if isinstance(self, csr_array | csc_array) else csc_matrix


class csr_array(_Planned, _CsrArray):  # type: ignore[misc]
    """A `scipy.sparse.csr_array` whose products become fast once there have been enough."""


class csc_array(_Planned, _CscArray):  # type: ignore[misc]
    """The same for `scipy.sparse.csc_array`. It is the transpose of a `csr_array`."""


class _PlannedMatrix(_Planned):
    def set_shape(self, shape: Any) -> None:
        """SciPy's own takes the `__dict__` of a plain matrix, which has no storage."""
        self.__dict__ = type(self)(self.reshape(shape, copy=False), copy=False).__dict__

    shape = property(lambda self: self._shape, set_shape)


class _EqualToSciPys(ABCMeta):
    """Makes a class compare equal to SciPy's own, which it extends.

    scikit-network tests ``type(A) in {scipy.sparse.csr_matrix, ...}``, and refuses any subclass.
    """

    # ABCMeta would cache these answers by equality, and so confuse the two classes.
    def __instancecheck__(cls, instance: object) -> bool:
        return type.__instancecheck__(cls, instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(cls, subclass)

    def _original(cls) -> type:
        return cls.__bases__[-1] if cls.__bases__[0] is _PlannedMatrix else cls

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._original()

    def __hash__(cls) -> int:
        return type.__hash__(cls._original())


class csr_matrix(_PlannedMatrix, _CsrMatrix, metaclass=_EqualToSciPys):  # type: ignore[misc]
    """A `scipy.sparse.csr_matrix` whose products become fast once there have been enough."""


class csc_matrix(_PlannedMatrix, _CscMatrix, metaclass=_EqualToSciPys):  # type: ignore[misc]
    """The same for `scipy.sparse.csc_matrix`. It is the transpose of a `csr_matrix`."""


# Pickles name the types by these public names.
for _kind in (csr_array, csc_array, csr_matrix, csc_matrix):
    _kind.__module__ = "spmv_jit"
