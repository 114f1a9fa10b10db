"""The Python package beside SciPy.

usage: ./dev bench --python FOLDER-OF-MTX-FILES
           Times products on one thread, the cost of a call, and reading files.
       ./dev bench --python --cg [FILE | gen:SPEC]...
           Times whole solves by SciPy's cg, set-up included, each in a fresh process.
           The matrices must be symmetric and positive definite.

./dev installs the package beside pip's NumPy and SciPy. Where it is installed already,
`python bench/python.py` takes the same arguments.
"""

import ctypes
import io
import lzma
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
import spmv_jit

ROUNDS = 15
BATCH_SECONDS = 0.004

CG_ROUNDS = 5
CG_TOLERANCE = 1e-8
CG_MATRICES = ["gen:laplace2d:300", "gen:laplace3d:64:symmetric", "gen:stencil27:48:symmetric"]
CG_OPERATORS: dict[str, Callable[[Any], Any]] = {
    "default": spmv_jit.compile,
    "threads=1": lambda A: spmv_jit.compile(A, threads=1),
    "scipy": lambda A: A,
}
SETTINGS = ("OMP_", "GOMP_", "GOTO_", "KMP_", "MKL_", "OPENBLAS_", "SPMV_JIT_OPTIONS")


def race(*runners: Callable[[], object]) -> list[float]:
    """The median seconds of each, over interleaved batches."""
    calls = max(1, round(BATCH_SECONDS / min(timeit.repeat(runners[0], number=1, repeat=3))))
    rounds = [[timeit.timeit(run, number=calls) / calls for run in runners] for _ in range(ROUNDS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def product_seconds(A: Any) -> list[float]:
    operator = spmv_jit.compile(A, threads=1, jit="required")  # No kernel changes in mid-race.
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


def compare_products(folder: Path) -> None:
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


def solve_once(arrays: str, operator: str) -> None:
    """The child's part: solves with Jacobi's preconditioner, and prints seconds and iterations."""
    A = scipy.sparse.load_npz(arrays)
    b = A @ np.random.default_rng(1).uniform(-1, 1, A.shape[1])
    inverse = 1 / A.diagonal()
    iterations = 0

    def jacobi(residual: Any) -> Any:
        nonlocal iterations
        iterations += 1
        return inverse * residual

    M = scipy.sparse.linalg.LinearOperator(A.shape, jacobi, dtype=float)
    start = time.perf_counter()
    x, status = scipy.sparse.linalg.cg(
        CG_OPERATORS[operator](A), b, rtol=CG_TOLERANCE, maxiter=10_000, M=M
    )
    seconds = time.perf_counter() - start
    if status or not np.linalg.norm(b - A @ x) <= 2 * CG_TOLERANCE * np.linalg.norm(b):
        sys.exit(f"cg on the {operator} operator found no solution in {iterations} iterations")
    print(seconds, iterations)


def output_of(*arguments: str) -> str:
    """Runs Python afresh, with an empty cache and no thread settings."""
    environment = {key: text for key, text in os.environ.items() if not key.startswith(SETTINGS)}
    with tempfile.TemporaryDirectory() as cache:
        environment["SPMV_JIT_CACHE_DIR"] = cache
        child = subprocess.run(
            [sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, text=True
        )
    if child.returncode:
        sys.exit(f"a child failed with status {child.returncode}")
    return child.stdout


def load(name: str, scratch: Path) -> Any:
    path = scratch / "generated.mtx" if name.startswith("gen:") else Path(name)
    if name.startswith("gen:"):
        output_of("-m", "spmv_jit", "generate", name, "--output", str(path))
    if not path.is_file():
        sys.exit(f"{name} is not a file")
    source = io.BytesIO(lzma.decompress(path.read_bytes())) if path.suffix == ".xz" else path
    A = scipy.sparse.csr_array(scipy.io.mmread(source))
    if A.dtype.kind == "c" or A.shape[0] != A.shape[1] or not (A.diagonal() > 0).all():
        sys.exit(f"{name} is not a real positive definite matrix")
    return A.astype(float)


def solve_figures(name: str) -> tuple[list[float], float]:
    """The median seconds on each operator, over interleaved rounds, and our iterations."""
    with tempfile.TemporaryDirectory() as scratch:
        arrays = f"{scratch}/matrix.npz"
        scipy.sparse.save_npz(arrays, load(name, Path(scratch)), compressed=False)
        rounds = [
            [output_of(__file__, "--child", arrays, operator).split() for operator in CG_OPERATORS]
            for _ in range(CG_ROUNDS)
        ]
    medians = np.median(np.array(rounds, dtype=float), axis=0)
    return list(medians[:, 0]), medians[0, 1]


def compare_solves(names: list[str]) -> None:
    ratios = []
    print(f"{'matrix':30} {'iterations':>10} {'seconds':>8} {'x_one_thread':>13} {'x_scipy':>8}")
    for name in names:
        (ours, one_thread, theirs), iterations = solve_figures(name)
        ratios.append((one_thread / ours, theirs / ours))
        print(
            f"{Path(name).name.split('.')[0]:30} {iterations:10.0f} {ours:8.3f}"
            f" {one_thread / ours:13.2f} {theirs / ours:8.2f}",
            flush=True,
        )
    for title, row in (("median", np.median(ratios, axis=0)), ("worst", np.min(ratios, axis=0))):
        print(f"{title:50} {row[0]:13.2f} {row[1]:8.2f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--help"]:
            print(__doc__)
        case ["--child", arrays, operator]:
            solve_once(arrays, operator)
        case ["--cg", *names]:
            compare_solves(names or CG_MATRICES)
        case [folder] if any(Path(folder).glob("*.mtx")):
            compare_products(Path(folder))
        case _:
            sys.exit(__doc__)
