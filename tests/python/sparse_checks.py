"""What the tests of the sparse types share."""

import numpy as np


def is_planned(A, transposed=False):
    """Whether the next product would use a plan, and check nothing first."""
    watch = A._storage.contents._watch
    made = watch.plans.made if watch and watch.is_current else {}
    return any(view.transposed == transposed for view, _ in made)


def check(A, dense, times=20):
    """Vectors come before blocks, which are checked by other rules."""
    x, u = np.arange(A.shape[1]) % 5.0, np.arange(A.shape[0]) % 3.0
    for _ in range(times):
        assert np.array_equal(A @ x, dense @ x)
        assert np.array_equal(u @ A, u @ dense)
    X = np.outer(x, [1, 2, 3, 4])
    assert np.array_equal(A @ X, dense @ X)
    assert np.array_equal(A @ np.asfortranarray(X), dense @ X)


def move_columns(A):
    A.indices[:] = A.indices[::-1].copy()
