"""Which of the sparse types' matrices have the same arrays, so that they share as SciPy's do."""

import copy
from typing import Any

import numpy as np

from ._contents import Contents
from ._core import Error
from ._privacy import is_same_memory, owns_memory


class Storage:
    """It is shared by a matrix and its transposes, which see each other's edits.

    Several storages may have the same contents if those are frozen. Each then makes itself a copy
    before it hands an array out. The copy has the same lock, which guards the storage too.
    """

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self._is_shared = False
        self._is_claimed = False

    def _thaw(self) -> Contents:
        if (contents := self.contents).is_frozen:
            self.contents = Contents([array.copy() for array in contents.arrays], contents.lock)
        return self.contents

    def hand_out(self, i: int) -> Any:
        with self.contents.lock:
            return self._thaw().hand_out(i)

    def share(self) -> "Storage":
        """This storage, for one more matrix."""
        with self.contents.lock:
            self._is_shared = True
            return self

    def deferred_copy(self, shape: tuple[int, int]) -> "Storage | None":
        """A copy that keeps these arrays and plans for as long as it can, if they are private."""
        with self.contents.lock:
            return Storage(self.contents) if self.contents.freeze(shape) else None

    def is_same_as(self, other: "Storage") -> bool:
        return all(map(is_same_memory, self.contents.arrays, other.contents.arrays))

    def replacing(self, i: int, array: Any) -> "Storage":
        """The storage for a matrix that is given another array. Its transposes keep the old one.

        The caller holds the lock, which the result has too.
        """
        contents = self._thaw()
        if (contents.matrix or self._is_shared) and is_same_memory(contents.hand_out(i), array):
            contents.arrays[i] = array
            return self
        if not self._is_shared:
            contents.arrays[i] = array
            contents.forget()
            return self
        arrays = contents.arrays
        # As in SciPy the two have different views, so a pickle or a deep copy of both parts them.
        contents.arrays = [a[:] if isinstance(a, np.ndarray) else a for a in arrays]
        arrays[i] = array
        return Storage(Contents(arrays, contents.lock))

    def __reduce__(self) -> tuple[Any, ...]:
        with self.contents.lock:
            return unpickle, (1, [self.hand_out(i) for i in range(3)])

    def claim(self) -> "Storage":
        """The storage for a matrix that is unpickled. As in SciPy, each has arrays of its own."""
        if self._is_claimed:
            return Storage(Contents([copy.copy(array) for array in self.contents.arrays]))
        self._is_claimed = True
        return self


def unpickle(version: int, arrays: list[Any]) -> Storage:
    """An array in the pickle's buffer is copied, since it could never be shown to be private."""
    if version != 1:
        raise Error(f"the pickle is of format {version}, from a later spmv_jit")
    arrays = [a.copy() if type(a) is np.ndarray and not owns_memory(a) else a for a in arrays]
    return Storage(Contents(arrays))
