"""One line speeds up the products inside SciPy's and scikit-learn's own algorithms."""

import numpy as np
import scipy.sparse as sp
import spmv_jit
from scipy.sparse.linalg import svds
from sklearn.decomposition import TruncatedSVD

documents = sp.random(
    20_000, 2_000, density=0.01, format="csr", random_state=np.random.default_rng(0)
)

documents = spmv_jit.csr_array(documents)

by_scipy = svds(documents, k=5)[1].max()
by_sklearn = TruncatedSVD(5).fit(documents).singular_values_.max()
print(
    f"The largest singular value is {by_scipy:.4f} by SciPy, and {by_sklearn:.4f} by scikit-learn."
)
assert np.isclose(by_scipy, by_sklearn)
