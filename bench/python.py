"""The Python package beside SciPy, on one thread: products, the cost of a call, and reading files.

usage: python bench/python.py FOLDER-OF-MTX-FILES
"""

import ctypes
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import spmv_jit

ROUNDS = 15
BATCH_SECONDS = 0.004


def race(*runners: Callable[[], object]) -> list[float]:
    """The median seconds of each, over interleaved batches."""
    calls = max(1, round(BATCH_SECONDS / min(timeit.repeat(runners[0], number=1, repeat=3))))
    rounds = [[timeit.timeit(run, number=calls) / calls for run in runners] for _ in range(ROUNDS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def product_seconds(A: Any) -> list[float]:
    operator = spmv_jit.compile(A, threads=1)
    x = np.random.default_rng(1).uniform(-1, 1, A.shape[1])
    bound = 4 * (np.diff(A.indptr) + 2) * np.finfo(float).eps * (abs(A) @ abs(x))
    if not (abs(operator @ x - A @ x) <= bound).all():
        sys.exit(f"the product is wrong: {operator}")
    return race(lambda: operator @ x, lambda: A @ x)


def reading_seconds(path: Path, entries: int) -> list[float]:
    """Each ends with sorted CSR. The package leaves files to SciPy, so this calls C directly."""
    library = ctypes.CDLL(spmv_jit._core.__file__)
    library.spmv_matrix_read.restype = ctypes.c_void_p

    def read() -> None:
        matrix = ctypes.c_void_p(library.spmv_matrix_read(bytes(path)))
        if library.spmv_matrix_entries(matrix) != entries:
            sys.exit(f"{path} was read wrongly")
        library.spmv_matrix_free(matrix)

    return race(read, lambda: scipy.sparse.csr_array(scipy.io.mmread(path)))


def main(folder: Path) -> None:
    speedups, readings = [], []
    print(f"{'matrix':24} {'us':>9} {'x_scipy':>8} {'read/scipy':>11}")
    for path in sorted(folder.glob("*.mtx")):
        A = scipy.sparse.csr_array(scipy.io.mmread(path))
        if A.dtype.kind == "c":
            continue
        ours, theirs = product_seconds(A.astype(float))
        our_reading, their_reading = reading_seconds(path, A.nnz)
        speedups.append(theirs / ours)
        readings.append(our_reading / their_reading)
        print(f"{path.stem:24} {1e6 * ours:9.1f} {speedups[-1]:8.2f} {readings[-1]:11.2f}")
    print(f"{'geometric mean':34} {geometric_mean(speedups):8.2f} {geometric_mean(readings):11.2f}")
    print(f"{'worst':34} {min(speedups):8.2f} {max(readings):11.2f}")
    ours, theirs = product_seconds(scipy.sparse.csr_array([[2.0]]))
    print(f"A product with one entry takes {1e6 * ours:.2f} us, and SciPy's {1e6 * theirs:.2f}.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not any(Path(sys.argv[1]).glob("*.mtx")):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
