"""Lets objects mend themselves in a forked child, which lacks the threads that held their locks."""

import os
import weakref
from typing import Protocol


class _Survivor(Protocol):
    def after_fork(self) -> None: ...


_survivors: weakref.WeakSet[_Survivor] = weakref.WeakSet()


def call_after_fork(survivor: _Survivor) -> None:
    """Has its `after_fork` called in every child that is forked while it lives."""
    _survivors.add(survivor)


def _mend() -> None:
    # The list keeps each one alive until its turn, even if an earlier one lets go of it.
    for survivor in list(_survivors):
        survivor.after_fork()


os.register_at_fork(after_in_child=_mend)
