"""Times a solve with no options beside the best method and preconditioner that can be named.

Set-up is included. Each system is also solved for a smooth right-hand side, and every solution is
checked. Where there is none, the table says whether SciPy's splu finds one.
"""

import argparse
import signal
import time
from fnmatch import fnmatch
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any

import numpy as np
import scipy.sparse as sp
import spmv_jit
from scipy.sparse.linalg import splu
from systems import systems

TOLERANCE = 1e-8
ROUNDS = 3
COLUMNS = 8

Options = dict[str, Any]


def named_choices(a: Any) -> list[Options]:
    if abs(a - a.conj().T).max() > 1e-12 * abs(a).max():
        lists = {"bicgstab": "amg ilu0 jacobi sgs none", "gmres": "amg ilu0 jacobi"}
    else:
        lists = {"cg": "amg ic0 jacobi sgs none", "minres": "jacobi none", "bicgstab": "ilu0"}
    pairs = [(method, name) for method, names in lists.items() for name in names.split()]
    return [{"method": m, "preconditioner": p} for m, p in pairs] + [{"method": "direct"}]


def is_solution(a: Any, b: Any, x: Any) -> bool:
    """The residual may be above the tolerance only by what rounding explains."""
    rounding = 4 * np.finfo(float).eps * np.linalg.norm(abs(a).sum(1)) * abs(x).max()
    error = np.linalg.norm(b - a @ x, axis=0)
    return bool((error <= TOLERANCE * np.linalg.norm(b, axis=0) + rounding).all())


def interrupt(*_: object) -> None:
    raise TimeoutError


def seconds(a: Any, b: Any, options: Options, limit: float = 0) -> float:
    """Infinity, if the solve fails or passes a limit. Only a signal reaches a solver's set-up."""
    start = time.perf_counter()
    try:
        signal.setitimer(signal.ITIMER_REAL, limit)
        x = spmv_jit.solve(a, b, progress=(lambda *_: None) if limit else None, **options).x
        signal.setitimer(signal.ITIMER_REAL, 0)
    except (spmv_jit.Error, ValueError, MemoryError, TimeoutError):
        signal.setitimer(signal.ITIMER_REAL, 0)
        return np.inf
    taken = time.perf_counter() - start
    if not is_solution(a, b, x):
        raise SystemExit(f"the options {options} gave a wrong solution")
    return taken


def best_named(a: Any, b: Any, limit: float) -> Options:
    """Each choice is stopped once it has lost. It gives no options if all have."""
    signal.signal(signal.SIGALRM, interrupt)
    best: Options = {}
    for options in named_choices(a):
        if (taken := seconds(a, b, options, limit)) < limit:
            best, limit = options, taken
    return best


def splu_solves(a: Any, b: Any) -> bool:
    try:
        x = splu(a.tocsc()).solve(b)
    except RuntimeError:
        return False
    return bool(np.linalg.norm(b - a @ x) <= TOLERANCE * np.linalg.norm(b))


def story(a: Any, b: Any) -> str:
    solver = spmv_jit.Solver(a)
    iterations = solver.solve(b).iterations
    return f"{solver.info('method')} {solver.info('preconditioner')} ({iterations})"


def compare_choices(a: Any, rng: np.random.Generator) -> tuple[float, str]:
    """The time with no options over that of the best named choice."""
    b, smooth = rng.uniform(-1, 1, a.shape[0]).astype(a.dtype), np.ones(a.shape[0], a.dtype)
    for name, side in ("smooth", smooth), ("random", b):
        if (first := seconds(a, side, {})) == np.inf:
            return (
                np.nan,
                f"{name} b is unsolved, {'BUT' if splu_solves(a, side) else 'nor'} by splu",
            )
    rival = best_named(a, b, 2 * first)
    ours, theirs = np.min([[seconds(a, b, o) for o in ({}, rival)] for _ in range(ROUNDS)], axis=0)
    return ours / theirs, f"{1e3 * ours:8.1f}  {story(a, b):28} {' '.join(rival.values())}"


def compare_columns(a: Any, rng: np.random.Generator) -> tuple[float, str]:
    """The time of some right-hand sides in turn over their time together, with one set-up each."""
    block = np.asfortranarray(rng.uniform(-1, 1, (a.shape[0], COLUMNS)), a.dtype)

    def solve_each(sides: Any) -> float:
        start = time.perf_counter()
        solver = spmv_jit.Solver(a)
        solutions = [solver.solve(b).x for b in sides]
        taken = time.perf_counter() - start
        if not is_solution(a, block, np.column_stack(solutions)):
            raise SystemExit("a solution is wrong")
        return taken

    try:
        rounds = [[solve_each(block.T), solve_each([block])] for _ in range(ROUNDS)]
    except spmv_jit.NoConvergence:
        return np.nan, "unsolved"
    in_turn, together = np.min(rounds, axis=0)
    return in_turn / together, f"{1e3 * together:8.1f}"


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench solves", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="Matrix Market files, or folders")
    parser.add_argument("--unknowns", type=int, default=30_000, help="in each generated system")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN")
    parser.add_argument("--many", action="store_true", help="time eight right-hand sides instead")
    given = parser.parse_args()
    compare, worst = (compare_columns, min) if given.many else (compare_choices, max)
    titles = "" if given.many else f"{'it ended on (iterations)':28} the best named"
    print(f"{'system':30} {'rows':>8} {'ratio':>6} {'ms':>8}  {titles}")
    ratios = []
    for name, make in systems(given.paths, given.unknowns, given.seed):
        if not any(fnmatch(name, pattern) for pattern in given.only):
            continue
        a = sp.csr_array(make())
        if a.shape[0] != a.shape[1]:
            continue
        a = a.astype(np.result_type(a.dtype, float))
        a.sum_duplicates()
        ratio, text = compare(a, np.random.default_rng(given.seed))
        ratios += [] if np.isnan(ratio) else [ratio]
        print(f"{name:30} {a.shape[0]:8} {ratio:6.2f} {text}", flush=True)
    if ratios:
        print(
            f"mean {mean(ratios):.2f}, geometric mean {geometric_mean(ratios):.2f},"
            f" worst {worst(ratios):.2f}"
        )


if __name__ == "__main__":
    main()
