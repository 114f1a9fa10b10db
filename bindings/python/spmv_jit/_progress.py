"""What the `progress` argument of a solver may be, as a callback for the library."""

import sys
import time
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

Callback: TypeAlias = Callable[[int, float], object]
Progress: TypeAlias = Callback | bool | None

_SECONDS_BETWEEN_LINES = 1


def _printer() -> Callback:
    due = time.monotonic()

    def report(iteration: int, residual: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(f"iteration {iteration}: residual {residual:.1e}", file=sys.stderr)

    return report


def callback_for(progress: Progress) -> Callback | None:
    """Only True stops a solver, since a callback that just reports may return a count or such."""
    if progress is None or isinstance(progress, bool):
        return _printer() if progress else None
    return lambda *at: isinstance(answer := progress(*at), bool | np.bool_) and answer
