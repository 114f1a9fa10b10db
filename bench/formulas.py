"""Formulas beside NumPy with SciPy, and beside parallel Numba loops. Every result is checked.

usage: ./dev bench formulas [MATRIX-FILE...]

With no files it times the wave equation, Gray-Scott and a primal-dual step. Each file is a graph or
a mesh, on which it times three reductions over entries.
"""

import lzma
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import formula_peers as peers
import numpy as np
import scipy.io
import scipy.sparse as sp
import spmv_jit

ROUNDS = 5
ROUND_SECONDS = 0.03

# A runner takes the number of repeats and the values, and updates those in place.
Runner = Callable[..., object]


@dataclass
class Case:
    name: str
    text: str
    matrices: dict[str, Any]
    values: dict[str, Any]
    by_numpy: Runner
    by_numba: Runner
    others: dict[str, Runner] = field(default_factory=dict)

    def copy_values(self) -> dict[str, Any]:
        return {k: np.copy(v) if np.ndim(v) else v for k, v in self.values.items()}


def laplacian(side: int) -> Any:
    line = sp.diags([1.0, -2.0, 1.0], [-1, 0, 1], shape=(side, side))
    return sp.csr_array(sp.kronsum(line, line))


def bound(loop: Runner, *first: Any) -> Runner:
    return lambda repeats, **values: loop(repeats, *first, **values)


def arrays(A: Any) -> tuple[Any, Any, Any]:
    """Unsigned indices spare Numba its test for negative ones."""
    return A.indptr.astype(np.uint32), A.indices.astype(np.uint32), A.data


def wave(side: int = 700) -> Case:
    L, u = laplacian(side), np.random.default_rng(1).random(side * side)
    return Case(
        "wave",
        "old = sponge * (2*u - old + c2 * (L @ u)); u, old = old, u",
        {"L": L},
        {"u": u, "old": u.copy(), "c2": 0.2, "sponge": np.linspace(0.9999, 1, len(u))},
        bound(peers.wave_by_numpy, L),
        bound(peers.wave, arrays(L)),
        {"grid loop": bound(peers.wave_on_grid, np.zeros(side))},
    )


def gray_scott(side: int = 256) -> Case:
    text = ""
    for k, share in enumerate(["", "dt / 2", "dt / 2", "dt"]):
        text += f"a = u + {share} * p{k - 1}; b = v + {share} * q{k - 1}" if k else "a = u; b = v"
        text += f"""
            p{k} = Du * (L @ a) - a * b * b + F * (1 - a)
            q{k} = Dv * (L @ b) + a * b * b - (F + K) * b
        """
    text += "u += dt / 6 * (p0 + 2*p1 + 2*p2 + p3); v += dt / 6 * (q0 + 2*q1 + 2*q2 + q3)"
    L, (u, v) = laplacian(side), np.random.default_rng(2).random((2, side * side))
    return Case(
        "Gray-Scott",
        text,
        {"L": L},
        {"u": u, "v": v / 2, "Du": 0.16, "Dv": 0.08, "F": 0.035, "K": 0.06, "dt": 1.0},
        bound(peers.gray_scott_by_numpy, L),
        bound(peers.gray_scott, arrays(L)),
    )


def primal_dual(nodes: int = 50000, arcs: int = 200000) -> Case:
    """The cheapest flow through a random network."""
    rng = np.random.default_rng(3)
    ends = np.append(np.sort(rng.integers(0, nodes, arcs)), rng.integers(0, nodes, arcs))
    A = sp.csr_array((np.repeat([1.0, -1.0], arcs), (ends, np.tile(np.arange(arcs), 2))))
    A.indptr, A.indices = A.indptr.astype(np.int32), A.indices.astype(np.int32)
    T = sp.csr_array(A.T)
    values = {"x": np.zeros(arcs), "y": np.zeros(A.shape[0]), "c": rng.random(arcs), "t": 0.1}
    return Case(
        "primal-dual",
        "new = maximum(0, x - t * (c - A.T @ y)); y += t * (b - A @ (2*new - x)); x = new",
        {"A": A},
        values | {"b": A @ rng.random(arcs)},
        bound(peers.primal_dual_by_numpy, A, T),
        bound(peers.primal_dual, arrays(A), arrays(T)),
    )


def over_entries(path: Path) -> Iterator[Case]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as file:
        A: Any = sp.csr_array(scipy.io.mmread(file))
    rng = np.random.default_rng(4)
    A.data = rng.uniform(0.5, 1, A.nnz)
    x, w = rng.uniform(0, 6, (2, A.shape[0]))
    for name, text, values in [
        ("sine", "x += dt * (w + sum(A[i,j] * sin(x[j] - x[i]) for j in A))", {"w": w, "dt": 1e-4}),
        ("flux", "x += dt * sum(A[i,j] * (x[j]-x[i]) * abs(x[j]-x[i]) for j in A)", {"dt": 1e-5}),
        ("min_plus", "x = minimum(x, min(A[i,j] + x[j] for j in A))", {}),
    ]:
        by_numpy, by_numba = getattr(peers, f"{name}_by_numpy"), getattr(peers, name)
        yield Case(
            f"{name} {path.name.split('.')[0]}",
            text,
            {"A": A},
            {"x": x} | values,
            bound(by_numpy, peers.Rows(A)),
            bound(by_numba, arrays(A)),
        )


def seconds_for(run: Runner, repeats: int, values: dict[str, Any]) -> float:
    start = time.perf_counter()
    run(repeats, **values)
    return time.perf_counter() - start


def race(case: Case, runners: dict[str, Runner], expected: dict[str, Any]) -> dict[str, float]:
    """The median seconds of a repeat, over interleaved rounds."""
    repeats = {}
    for name, run in runners.items():
        values = case.copy_values()
        run(3, **values)
        for key, value in values.items():
            np.testing.assert_allclose(value, expected[key], 1e-10, 1e-10, err_msg=name)
        repeats[name] = 2 * max(1, round(2 * ROUND_SECONDS / seconds_for(run, 4, values)))
    rounds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(ROUNDS):
        for name, run in runners.items():
            time.sleep(0.01)  # The threads of the runner before must stop spinning.
            rounds[name].append(seconds_for(run, repeats[name], case.copy_values()))
    return {name: median(rounds[name]) / repeats[name] for name in runners}


def measure(case: Case) -> dict[str, float]:
    """Prints and returns the ratios of a peer's time to ours."""
    expected = case.copy_values()
    case.by_numpy(3, **expected)
    clang, os.environ["SPMV_JIT_CLANG"] = os.environ.get("SPMV_JIT_CLANG", ""), "/no/clang"
    plain = spmv_jit.formula(case.text, case.matrices, cache="off")
    times = race(case, {"NumPy": case.by_numpy, "no Clang": plain.run}, expected)
    assert plain.info("origin") == "interpreter"
    del plain
    os.environ["SPMV_JIT_CLANG"] = clang
    compiled = spmv_jit.formula(case.text, case.matrices, jit="required")
    runners = {"ours": compiled.run, "Numba": case.by_numba} | case.others
    times |= race(case, runners, expected)
    ratios = {name: times[name] / times["ours"] for name in ["NumPy", "Numba", *case.others]}
    ratios["NumPy, with no Clang"] = times["NumPy"] / times["no Clang"]
    report(f"{case.name:24} {1e6 * times['ours']:7.0f} us", ratios)
    return ratios


def report(heading: str, ratios: dict[str, float]) -> None:
    print(heading, *(f"  {name} {ratio:.2f}" for name, ratio in ratios.items()), flush=True)


def cold_wave() -> None:
    """This runs in a fresh process with an empty cache, and includes all set-up."""
    case = wave()
    ours, theirs = case.copy_values(), case.copy_values()
    start = time.perf_counter()
    spmv_jit.formula(case.text, case.matrices).run(500, **ours)
    seconds = time.perf_counter() - start
    ratio = seconds_for(case.by_numpy, 500, theirs) / seconds
    np.testing.assert_allclose(ours["u"], theirs["u"], 0, 1e-9)
    report(f"{'wave, 500 steps, cold':24} {1e3 * seconds:7.0f} ms", {"NumPy": ratio})


def main(arguments: list[str]) -> None:
    if arguments == ["--cold"]:
        cold_wave()
    elif not arguments:
        with tempfile.TemporaryDirectory() as folder:
            cache = {"SPMV_JIT_CACHE_DIR": f"{folder}/cache"}
            subprocess.run([sys.executable, __file__, "--cold"], env=os.environ | cache, check=True)
        for case in (wave(), gray_scott(), primal_dual()):
            measure(case)
    else:
        table = [[measure(case) for case in over_entries(Path(path))] for path in arguments]
        for n, name in enumerate(["sine", "flux", "min_plus"]):
            means = {key: geometric_mean(row[n][key] for row in table) for key in table[0][n]}
            report(f"{name + ', geometric mean':35}", means)


if __name__ == "__main__":
    main(sys.argv[1:])
