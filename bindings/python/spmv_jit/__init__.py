"""Sparse matrix-vector products, compiled for one matrix at run time.

>>> A = spmv_jit.csr_array(A)  # a SciPy sparse array, with faster products
>>> M = spmv_jit.compile(A, inverse="ilu0")  # a LinearOperator
"""

import importlib as _importlib
import typing as _typing

from . import _core, _threads  # noqa: F401
from ._core import Error
from ._facts import Info
from ._sparse import csc_array, csc_matrix, csr_array, csr_matrix

if _typing.TYPE_CHECKING:
    from ._exponential import expm_multiply
    from ._formula import Formula, formula
    from ._multigrid import multigrid
    from ._one_call import rank, solve
    from ._operator import Operator, compile
    from ._options import Options, SolveOptions
    from ._solvers import NoConvergence, Solution, Solver
else:
    # These are imported on first use. Most need scipy.sparse.linalg, and importing that takes
    # longer than many a whole job on a sparse type.
    _MODULES = {
        name: module
        for module, names in {
            "._exponential": ("expm_multiply",),
            "._formula": ("Formula", "formula"),
            "._multigrid": ("multigrid",),
            "._one_call": ("rank", "solve"),
            "._operator": ("Operator", "compile"),
            "._options": ("Options", "SolveOptions"),
            "._solvers": ("NoConvergence", "Solution", "Solver"),
        }.items()
        for name in names
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(_MODULES[name], __name__), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *_MODULES})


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
