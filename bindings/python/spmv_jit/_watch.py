"""Plans that are never stale, though the arrays that they were packed from may be edited.

Whenever an array is handed out, the plans are suspended. They are resumed once a checksum has shown
what changed. If the arrays are private by then, nothing can change until one is handed out again,
and products need no check at all.
"""

from ._core import digest
from ._matrix import Matrix, working_type
from ._order import Checksum, checksum
from ._plans import Plans


def _checksum_of(matrix: Matrix) -> Checksum:
    return checksum(matrix.values, matrix.outer, matrix.inner)


class Watch:
    """The plans of a matrix that views a `Storage`'s arrays. That storage's lock guards it."""

    def __init__(self, matrix: Matrix, is_private: bool) -> None:
        # While others hold the arrays, the plans are packed from a copy. Otherwise another thread
        # could make an edit during the packing and undo it, and no checksum would show that.
        source = matrix if is_private else matrix.copy()
        self.plans = Plans(source.as_type(working_type(source.values.dtype)), "", copy=False)
        self.is_current = is_private  # It lasts until `suspend`.
        self._matrix = matrix
        self._borrows = is_private
        self._planned = None if is_private else _checksum_of(source)

    def suspend(self) -> None:
        """Comes before an array is handed out. Until then, a checksum was not needed."""
        if self._planned is None:
            self._planned = _checksum_of(self._matrix)
        self.is_current = False

    def resume(self, is_private: bool) -> bool:
        """Gives the plans any new values. Returns False if they are of no more use."""
        if not self._planned or (self._borrows and not is_private):
            return False
        now = _checksum_of(self._matrix)
        if now[1:] != self._planned[1:]:
            return False
        if now != self._planned:
            values = self._matrix.values if self._borrows else self._matrix.values.copy()
            self._planned = ()  # If the update is interrupted, no checksum will match.
            self.plans.update(values)
            self._planned = now if self._borrows else (digest(values), *now[1:])
        self.is_current = is_private
        return True
