"""Python's operator and sparse types, Eigen's matrix and the tool, each beside its peer.

Each figure is the peer's time over ours, and a list of the gaps follows, worst first.
docs/benchmarks.md says what the columns are.
"""

import argparse
import json
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
import spmv_jit

Run = Callable[[], Any]
Cell = tuple[str, float]

ROUNDS = 3
BATCH_SECONDS = 0.003
MOST_LISTED = 30

# A sparse type is timed after this many products of each side, as in the middle of a short job.
EARLIER_PRODUCTS = 100

# A plan refills its layout at the first few updates, until it has seen that they come too often.
EARLIER_UPDATES = 8

COLUMNS = (
    *("op", "op:8", "update"),
    *("array", "array.T", "rows=3", "rows=8", "cols=3", "cols=8"),
    *("eigen", "e:rows", "e:cols", "tool"),
)

# Before an update the peer has only to copy the values, so less is asked of that.
GAP_BELOW = dict.fromkeys(COLUMNS, 1.0) | {"update": 0.6}


def race(theirs: Run, ours: Run) -> float:
    """The two take turns, and their results must agree."""
    start = time.perf_counter()
    wanted = theirs()
    calls = max(1, round(BATCH_SECONDS / (time.perf_counter() - start)))
    got = ours()
    if got.shape != wanted.shape or not abs(got - wanted).max() <= 1e-10 * abs(wanted).max():
        sys.exit("a result is wrong")
    return median(
        timeit.timeit(theirs, number=calls) / timeit.timeit(ours, number=calls)
        for _ in range(ROUNDS)
    )


def race_products(theirs: Any, ours: Any, x: Any) -> float:
    return race(lambda: theirs @ x, lambda: ours @ x)


def draw(A: Any, *shape: int) -> Any:
    return np.random.default_rng(1).uniform(-1, 1, shape).astype(A.dtype, copy=False)


def operator_cells(A: Any) -> Iterator[Cell]:
    operator, x = spmv_jit.compile(A), draw(A, A.shape[1])
    yield "op", race_products(A, operator, x)
    yield "op:8", race_products(A, operator, draw(A, A.shape[1], 8))
    values = 2 * A.data

    def by_scipy() -> Any:
        A.data[:] = values
        return A @ x

    def by_operator() -> Any:
        operator.update_values(values)
        return operator @ x

    for _ in range(EARLIER_UPDATES):
        by_operator()
    yield "update", race(by_scipy, by_operator)


def sparse_type_cells(A: Any) -> Iterator[Cell]:
    ours, x, u = spmv_jit.csr_array(A), draw(A, A.shape[1]), draw(A, A.shape[0])
    for _ in range(EARLIER_PRODUCTS):
        ours @ x, ours.T @ u
    yield "array", race_products(A, ours, x)
    yield "array.T", race_products(A.T, ours.T, u)
    for width in 3, 8:
        X = draw(A, A.shape[1], width)
        yield f"rows={width}", race_products(A, ours, X)
        yield f"cols={width}", race_products(A, ours, np.asfortranarray(X))


def timed(*command: str | Path) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - start, output


def cells(path: Path, programs: Path) -> Iterator[Cell]:
    start = time.perf_counter()
    A = sp.csr_array(scipy.io.mmread(path))
    reading_seconds = time.perf_counter() - start
    seconds, report = timed(programs / "spmv-jit", "analyze", path, "--json")
    if json.loads(report)["entries"] != A.nnz:
        sys.exit(f"the tool read {path} wrongly")
    # The peer is charged the tool's own time to start, which is far less than Python's.
    yield "tool", (reading_seconds + timed(programs / "spmv-jit", "--version")[0]) / seconds
    yield from json.loads(timed(programs / "survey-eigen", path)[1]).items()
    A = A if A.dtype.kind == "c" else A.astype(float, copy=False)
    yield from operator_cells(A)
    yield from sparse_type_cells(A)


def print_row(name: str, row: dict[str, float]) -> None:
    texts = (f"{row[column]:7.2f}" if column in row else f"{'-':>7}" for column in COLUMNS)
    print(f"{name:<14}", *texts, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench survey bindings", description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="Matrix Market files, or folders")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    given = parser.parse_args()
    print(f"{'matrix':<14}", *(f"{column:>7}" for column in COLUMNS))
    rows: dict[str, dict[str, float]] = {}
    for path in given.paths:
        for file in sorted(path.glob("*.mtx")) if path.is_dir() else [path]:
            rows[file.stem] = dict(cells(file, given.programs))
            print_row(file.stem, rows[file.stem])
    ratios = {column: [row[column] for row in rows.values() if column in row] for column in COLUMNS}
    print_row("geometric mean", {c: geometric_mean(some) for c, some in ratios.items() if some})
    print_row("worst", {c: min(some) for c, some in ratios.items() if some})
    gaps = sorted(
        (ratio / GAP_BELOW[column], ratio, column, name)
        for name, row in rows.items()
        for column, ratio in row.items()
        if ratio < GAP_BELOW[column]
    )
    print("\nThe worst gaps:" if gaps else "\nThere are no gaps.")
    for _, ratio, column, name in gaps[:MOST_LISTED]:
        print(f"{ratio:.2f}  {column:<10} {name}")


if __name__ == "__main__":
    main()
