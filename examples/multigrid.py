"""Solves Poisson's equation with a multigrid cycle over pyamg's hierarchy."""

import numpy as np
import pyamg
import spmv_jit

A = pyamg.gallery.poisson((300, 300), format="csr")
b = np.ones(A.shape[0])

cycle = spmv_jit.multigrid(pyamg.smoothed_aggregation_solver(A))
solution = spmv_jit.solve(A, b, method="cg", preconditioner=cycle)

print(f"{solution.iterations} iterations left a residual of {solution.residual:.1e}.")
assert solution.iterations < 20
