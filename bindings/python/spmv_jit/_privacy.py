"""Whether anybody else can reach an array's memory. NumPy cannot report a write, but its reference
counts show who could make one."""

from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import ProductArray, count_references

Array: TypeAlias = NDArray[Any]


def owns_memory(array: object) -> bool:
    """An array that was unpickled, or is a product's, has a base that nothing else writes to."""
    if type(array) is not np.ndarray:
        return False
    base: object = array.base
    return array.flags.owndata or type(base) in (bytes, ProductArray)


def is_same_memory(a: Any, b: Any) -> bool:
    return a is b or (
        type(a) is type(b) is np.ndarray and a.__array_interface__ == b.__array_interface__
    )


def _count(arrays: list[Array], i: int, of_base: bool) -> int:
    return count_references(arrays[i].base if of_base else arrays[i])


def _count_when_private(of_base: bool) -> int:
    """Interpreters differ in how many references a call takes, so this counts those of a sample."""
    arrays = [np.empty(1)[:] if of_base else np.empty(1)]
    arrays.append(arrays[0][:])
    return _count(arrays, 0, of_base)


_PRIVATE_OWNER, _PRIVATE_BASE = _count_when_private(False), _count_when_private(True)


def _count_of_attribute(owner: object, name: str) -> int:
    array = getattr(owner, name)
    return count_references(array) + (
        0 if array.base is None else count_references(array.base) - _ONE_VIEW
    )


_SAMPLE = SimpleNamespace(owner=np.empty(1), view=np.empty(1)[:])
_ONE_VIEW = count_references(_SAMPLE.view.base)
_ONE_HOLDER = _count_of_attribute(_SAMPLE, "owner")


def other_holders(owner: object, name: str) -> int:
    """How many others refer to the array that is this attribute, or to the memory that it views."""
    return _count_of_attribute(owner, name) - _ONE_HOLDER


def is_private(arrays: list[Array], i: int) -> bool:
    """Whether the memory of `arrays[i]` is held only by that list, and by one view of the caller's.

    Every view refers to the array that owns the memory, so that array's count includes them all.
    """
    if owns_memory(arrays[i]):
        return _count(arrays, i, False) == _PRIVATE_OWNER
    return (
        owns_memory(arrays[i].base)
        and _count(arrays, i, False) == _PRIVATE_OWNER - 1
        and _count(arrays, i, True) == _PRIVATE_BASE
    )
