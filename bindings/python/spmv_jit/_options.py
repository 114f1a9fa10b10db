"""Keyword arguments as option words. The library's own table says which are valid."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike


class Options(TypedDict, total=False):
    """The keywords of a plan, for editors and type checkers. None leaves one at its default."""

    device: str | None
    target: str | None
    symmetry: Literal["exact", "assume"] | None
    storage: Literal["exact", "float"] | None
    inverse: str | None
    diagonal: Literal["stored", "unit"] | None
    degree: int | None
    threads: int | Literal["auto"] | None
    calls: float | Literal["many", "adaptive"] | None
    tune: Literal["model", "measure", "online"] | None
    candidates: Literal["ranked", "classic"] | None
    experiments: Literal["parallel", "sequential"] | None
    values: Literal["fixed", "changing"] | None
    memory: Literal["fast", "in-place"] | None
    reorder: bool | Literal["auto", "off", "on"] | None
    vectors: int | None
    reproducible: bool | Literal["no", "yes"] | None
    jit: bool | Literal["auto", "required", "cached", "off"] | None
    cache: bool | Literal["on", "read-only", "off"] | None
    log: bool | Literal["off", "on"] | None

    # These ask for a recipe.
    strategy: str | None
    unroll: int | None
    lanes: int | None
    depth: int | None
    block: str | tuple[int, int] | None
    mirror: bool | str | None
    fill: int | None
    coefficients: str | None
    remainder: str | None
    encoding: str | None
    padding: str | None
    columns: str | None
    pairs: bool | str | None
    gather: str | None
    streams: int | None
    stores: str | None
    prefetch: bool | str | None
    simd: str | None


class IterationOptions(Options, total=False):
    """The keywords that a solver passes on to the library."""

    op: Literal["none", "transpose", "adjoint"] | None
    method: str | None
    tolerance: float | None
    iterations: float | None
    grid: str | Sequence[int] | None
    restart: float | None


class SolveOptions(IterationOptions, total=False):
    """The keywords of `solve` and `rank`, which are those of `Solver`."""

    copy: bool
    preconditioner: object
    atol: float
    near_null_space: ArrayLike | None
    null_space: ArrayLike | None


_SWITCHES = {"reproducible": ("no", "yes"), "jit": ("off", "auto")}


def _spell(key: str, value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return _SWITCHES.get(key, ("off", "on"))[bool(value)]
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, tuple | list):
        return "x".join(map(str, value))
    return str(value)


def option_words(options: Mapping[str, object]) -> str:
    words = [f"{key}={_spell(key, value)}" for key, value in options.items() if value is not None]
    for word in words:
        if word.split() != [word]:
            raise ValueError(f"{word[:60]!r} is not an option: it may not hold spaces")
    return " ".join(words)
