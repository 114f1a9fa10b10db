# The types of the C extension, whose source is in bindings/python/core.
from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Description: TypeAlias = tuple[
    str, int, int, _Array, _Array, _Array, int, _Array | None, _Array | None
]
_Progress: TypeAlias = Callable[[int, float], object] | None
_Report: TypeAlias = tuple[str, float, bytearray, str | None]

version: str

def digest(array: _Array, /) -> bytes: ...
def count_references(target: object, /) -> int: ...
def multiply(
    A: _Description, B: _Description, options: str, /
) -> tuple[ProductArray, int, ProductArray, int, ProductArray]: ...

class ProductArray:
    def __buffer__(self, flags: int, /) -> memoryview: ...

class Error(RuntimeError): ...

class Plan:
    def __init__(self, matrix: _Description, options: str, /) -> None: ...
    def apply(
        self,
        x: _Array,
        y: _Array,
        vectors: int = 1,
        by_rows: bool = False,
        alpha: complex = 1,
        beta: complex = 0,
        /,
    ) -> bool: ...
    def pause(self, paused: bool, /) -> None: ...
    @classmethod
    def multigrid(
        cls, levels: int, matrices: tuple[_Description, ...], options: str, /
    ) -> Plan: ...
    def chebyshev(
        self, coefficients: _Array, low: float, high: float, x: _Array, y: _Array, /
    ) -> None: ...
    def exponential(self, t: complex, x: _Array, y: _Array, /) -> None: ...
    def sddmm(
        self, vectors: int, U: _Array, V: _Array, values: _Array, options: str, /
    ) -> None: ...
    def check_unused(self) -> None: ...
    def update(self, matrix: _Description, /) -> None: ...
    def abandon_if_busy(self) -> bool: ...
    def info(self, key: str, /) -> str: ...

class Solver:
    def __init__(self, matrix: _Description, options: str, preconditioned: bool, /) -> None: ...
    def solve(
        self,
        vectors: int,
        B: _Array,
        X: _Array,
        relative: float,
        absolute: float,
        progress: _Progress,
        preconditioner: Callable[[bytearray], _Array] | Plan,
        /,
    ) -> _Report: ...
    def rank(
        self, queries: int, restarts: _Array, weighted: bool, scores: _Array, progress: _Progress, /
    ) -> _Report: ...
    def update(self, matrix: _Description, /) -> None: ...
    def info(self, key: str, /) -> str | None: ...
