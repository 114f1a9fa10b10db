"""Shortest paths from one vertex, by Bellman and Ford's method, checked against Dijkstra's."""

import numpy as np
import scipy.sparse as sp
import spmv_jit
from scipy.sparse.csgraph import dijkstra

n, rng = 20000, np.random.default_rng(1)
ends = rng.integers(0, n, (2, 8 * n), np.int32)
G = sp.csr_array((rng.uniform(1, 10, 8 * n), tuple(ends)), (n, n))

# Row i of G.T has the edges that arrive at i.
relax = spmv_jit.formula(
    """
    new = minimum(d, min(d[j] + G[j,i] for j in G.T))
    changed = sum(new < d)
    d = new
    """,
    {"G": G},
)
d = np.full(n, np.inf)
d[0] = 0
while relax.run(5, d=d)["changed"]:
    pass
print("They agree with Dijkstra's:", np.allclose(d, dijkstra(G, indices=[0])[0]))
