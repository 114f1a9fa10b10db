"""All that a plan knows, as a dictionary."""

from collections.abc import Callable
from typing import TypedDict, cast


class Info(TypedDict, total=False):
    """What `info()` returns. The source is long, so it comes only from ``info("source")``."""

    strategy: str
    recipe: str
    origin: str
    reason: str
    fingerprint: str
    target: str
    threads: int
    bytes: int
    setup_seconds: float
    break_even_calls: int
    tuning: str
    rounds: int
    method: str  # Only a solver has these three.
    preconditioner: str
    outcome: str


_SOLVER_KEYS = ("method", "preconditioner", "outcome")


def all_facts(ask: Callable[[str], str | None], of_solver: bool = False) -> Info:
    kinds = Info.__annotations__
    texts = {key: ask(key) for key in kinds if of_solver or key not in _SOLVER_KEYS}
    return cast(Info, {key: kinds[key](text) for key, text in texts.items() if text is not None})
