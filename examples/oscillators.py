"""Kuramoto's oscillators on a random network fall into time with each other if coupled strongly."""

import numpy as np
import scipy.sparse as sp
import spmv_jit

n, rng = 5000, np.random.default_rng(1)
links = sp.coo_array((np.ones(5 * n), tuple(rng.integers(0, n, (2, 5 * n)))), (n, n))

kuramoto = spmv_jit.formula(
    """
    x += dt * (w + K * sum(A[i,j] * sin(x[j] - x[i]) for j in A))
    coherence = sqrt(sum(cos(x))**2 + sum(sin(x))**2) / n
    """,
    {"A": links + links.T},
)
for K in (0.05, 0.5):
    x, w = rng.uniform(0, 2 * np.pi, n), rng.normal(size=n)
    coherence = kuramoto.run(1000, x=x, w=w, K=K, dt=0.02, n=n)["coherence"]
    print(f"With a coupling of {K}, the coherence is {coherence:.1f}.")
