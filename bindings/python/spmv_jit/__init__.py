"""Sparse matrix-vector products, compiled for one matrix at run time.

>>> A = spmv_jit.csr_array(A)  # a SciPy sparse array, with faster products
>>> M = spmv_jit.compile(A, inverse="ilu0")  # a LinearOperator
"""

from . import _core, _threads  # noqa: F401
from ._core import Error
from ._exponential import expm_multiply
from ._facts import Info
from ._formula import Formula, formula
from ._multigrid import multigrid
from ._one_call import rank, solve
from ._operator import Operator, compile
from ._options import Options, SolveOptions
from ._solvers import NoConvergence, Solution, Solver
from ._sparse import csc_array, csc_matrix, csr_array, csr_matrix

__version__: str = _core.version
__all__ = [
    "Error",
    "Formula",
    "Info",
    "NoConvergence",
    "Operator",
    "Options",
    "Solution",
    "SolveOptions",
    "Solver",
    "compile",
    "csc_array",
    "csc_matrix",
    "csr_array",
    "csr_matrix",
    "expm_multiply",
    "formula",
    "multigrid",
    "rank",
    "solve",
]
