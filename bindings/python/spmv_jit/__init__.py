"""Sparse matrix-vector products, compiled for one matrix at run time.

>>> operator = spmv_jit.compile(A)  # any SciPy sparse array or matrix
>>> y = operator @ x
"""

from . import _core
from ._core import Error
from ._multigrid import multigrid
from ._operator import Operator, compile
from ._solvers import NoConvergence, Solution, Solver, rank, solve

__version__: str = _core.version
__all__ = [
    "Error",
    "NoConvergence",
    "Operator",
    "Solution",
    "Solver",
    "compile",
    "multigrid",
    "rank",
    "solve",
]
