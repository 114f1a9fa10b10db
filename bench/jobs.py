"""Whole jobs in other people's programs, with and without this library.

Each run is a fresh process, with a cold cache and no thread settings. The two sides take turns, and
their answers must agree. `./dev bench jobs` installs and makes only what the chosen jobs need.
"""

import argparse
import json
import math
import os
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

SETTINGS = ("OMP_", "GOMP_", "GOTO_", "KMP_", "MKL_", "OPENBLAS_", "SPMV_JIT_")
MESHES = ("poisson_p1", "poisson_p2", "elasticity_p1", "elasticity_p2")
GRAPH_JOBS = ("gcn", "edge_weights", "graph_svd", "pagerank")
SYSTEMS = (*MESHES[:3], "layered", "convection")
# BoomerAMG as it is usually set for three dimensions.
HYPRE = "-pc_type hypre " + " ".join(
    f"-pc_hypre_boomeramg_{setting}"
    for setting in (
        "coarsen_type HMIS",
        "interp_type ext+i",
        "P_max 4",
        "agg_nl 1",
        "no_CF",
        "relax_type_down l1-Gauss-Seidel",
        "relax_type_up backward-l1-Gauss-Seidel",
    )
)
# With its default smoothing, GAMG breaks BiCGSTAB down on convection.
UNSYMMETRIC_GAMG = " -pc_gamg_agg_nsmooths 0 -mg_levels_ksp_type richardson -mg_levels_pc_type sor"
FLOAT_JOBS = ("gcn", "edge_weights", "logistic", "sirt")
# The jobs in Python that need each package.
PACKAGES = {
    "scikit-learn": r"truncated_svd|graph_svd|logistic|ridge.*|label_spreading",
    "pyamg": r"lobpcg|amg|solve|sgs",
    "torch": r"gcn|edge_weights",
}


@dataclass(frozen=True)
class Job:
    name: str
    without: list[str]
    ours: list[str]
    clock: str = "seconds"  # the time that counts, among those that the commands print
    tolerance: float = 1e-5  # on the answers


@dataclass(frozen=True)
class Places:
    build: Path
    matrices: Path
    graph: Path

    def python(self, job: str, matrix: str, side: str) -> list[str]:
        path = self.graph if job in GRAPH_JOBS else self.matrices / f"{matrix}.npz"
        return [
            sys.executable,
            str(Path(__file__).with_name("python_jobs.py")),
            job,
            str(path),
            side,
        ]

    def petsc(self, ranks: int, program: str, options: str, *operands: str) -> list[str]:
        launcher = ["mpiexec", "-n", str(ranks)] if ranks > 1 else []
        return [*launcher, str(self.build / "bin" / program), *operands, *options.split()]

    def petsc_solve(self, ranks: int, matrix: str, options: str) -> list[str]:
        side = 3 if matrix.startswith("elasticity") else 1
        method = "bcgs -ksp_pc_side right -unsymmetric" if matrix == "convection" else "cg"
        options += f" -matload_block_size {side} -ksp_type {method} -ksp_rtol 1e-8"
        options += " -ksp_norm_type unpreconditioned -ksp_error_if_not_converged"
        return self.petsc(ranks, "job-petsc", options, str(self.matrices / f"{matrix}.petsc"))

    @property
    def plug_in(self) -> list[str]:
        return ["-dll_append", str(self.build / "lib" / "libspmv_jit_petsc.so")]


def python_jobs(at: Places) -> Iterator[Job]:
    cases = [("cg", mesh) for mesh in (*MESHES[:3], "laplace3d")]
    cases += [("eigsh", "heisenberg22"), ("svds", "tfidf"), ("lsqr", "tfidf")]
    cases += [("truncated_svd", "tfidf"), ("propagation", "xxz18")]
    cases += [("logistic", "tfidf"), ("ridge", "tfidf"), ("ridge_on_arrays", "tfidf")]
    cases += [("label_spreading", "knn"), ("sirt", "ct"), ("expm_multiply", "xxz16")]
    cases += [(job, MESHES[0]) for job in ("gmres", "lobpcg", "kernel_polynomials")]
    cases += [(job, at.graph.stem) for job in GRAPH_JOBS]
    cases += [(job, mesh) for job in ("sgs", "amg") for mesh in MESHES]
    cases += [("square", mesh) for mesh in MESHES[::2]]
    for job, matrix in cases:
        without, ours = (at.python(job, matrix, side) for side in ("without", "with"))
        yield Job(f"{job} {matrix}", without, ours, tolerance=1e-3 if job in FLOAT_JOBS else 1e-5)


def petsc_jobs(at: Places) -> Iterator[Job]:
    for matrix in (*MESHES, "laplace3d"):
        icc = at.petsc_solve(1, matrix, "-pc_type icc")
        yield Job(f"ic0 {matrix}", icc, at.python("ic0", matrix, "with"))
    for mesh in MESHES:
        gamg = at.petsc_solve(2, mesh, "-pc_type gamg -solves 2")
        yield Job(f"further-solve {mesh}", gamg, at.python("amg", mesh, "with"), "last")
    for solves in (1, 5):
        for mesh in MESHES:
            gamg = at.petsc_solve(2, mesh, f"-pc_type gamg -solves {solves}")
            yield Job(f"gamg-{solves} {mesh}", gamg, gamg + at.plug_in, "solving")
    # The tutorials print neither a time nor an answer, so PETSc is asked for both.
    shown = "-log_view -ksp_converged_reason -ksp_rtol 1e-8"
    for program, size in (
        ("ex45", "-da_grid_x 64 -da_grid_y 64 -da_grid_z 64"),
        ("ex56", "-ne 31"),
    ):
        command = at.petsc(1, program, f"{size} {shown} -ksp_type cg -ksp_view_solution binary")
        ours = [*command, "-pc_type", "spmv_jit", *at.plug_in]
        yield Job(f"ilu {program}", [*command, "-pc_type", "ilu"], ours)


def solve_jobs(at: Places) -> Iterator[Job]:
    """From the matrix to the solution, against three multigrid libraries."""
    for matrix in SYSTEMS:
        ours = at.python("solve", matrix, "with")
        stronger = " -pc_hypre_boomeramg_strong_threshold 0.5" * (matrix == "convection")
        yield Job(f"solve-hypre {matrix}", at.petsc_solve(2, matrix, HYPRE + stronger), ours)
        gamg = "-pc_type gamg" + UNSYMMETRIC_GAMG * (matrix == "convection")
        yield Job(f"solve-gamg {matrix}", at.petsc_solve(2, matrix, gamg), ours)
        yield Job(f"solve-pyamg {matrix}", at.python("solve", matrix, "without"), ours)


def eigen_jobs(at: Places) -> Iterator[Job]:
    for mesh in MESHES[::2]:
        for program in ("job-eigen", "job-eigen-openmp"):
            command = [str(at.build / "bin" / program), str(at.matrices / f"{mesh}.mtx")]
            yield Job(f"{program[4:]} {mesh}", [*command, "without"], [*command, "with"])


def print_needs(jobs: list[Job], at: Places) -> None:
    """Three lines for ./dev: the Python packages, the programs to build, and the matrices."""
    commands = [command for job in jobs for command in (job.without, job.ours)]
    in_python = [command[2] for command in commands if command[0] == sys.executable]
    packages = [
        name
        for name, users in PACKAGES.items()
        if any(re.fullmatch(users, job) for job in in_python)
    ]
    paths = {Path(word) for command in commands for word in command}
    programs = {path.stem.removeprefix("lib") for path in paths if path.parent.parent == at.build}
    print(*["scipy"] * bool(in_python), *packages)
    print(*programs)
    print(*{path.stem for path in paths if path.parent == at.matrices})


def read_tutorial(output: str, folder: Path) -> dict[str, Any]:
    """The time is that of KSPSolve and PCSetUp. Only ex56, which prints |b-Ax|, parts them."""
    seconds = {
        event: float(found[1])
        for event in ("KSPSolve", "PCSetUp")
        if (found := re.search(rf"^{event} +\d+ \S+ (\S+)", output, re.MULTILINE))
    }
    iterations = re.findall(r"converged due to \w+ iterations (\d+)", output)
    x = [value for (value,) in struct.iter_unpack(">d", (folder / "binaryoutput").read_bytes()[8:])]
    return {
        "seconds": seconds["KSPSolve"] + seconds["PCSetUp"] * ("|b-Ax|/|b|" in output),
        "iterations": int(iterations[0]),
        "answer": [math.hypot(*x)],
    }


def run(command: list[str]) -> dict[str, Any]:
    environment = {key: text for key, text in os.environ.items() if not key.startswith(SETTINGS)}
    environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    with tempfile.TemporaryDirectory() as folder:
        environment["SPMV_JIT_CACHE_DIR"] = f"{folder}/cache"
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        if "-log_view" in command:
            return read_tutorial(done.stdout, Path(folder))
    result: dict[str, Any] = json.loads(re.findall(r"^\{.*\}$", done.stdout, re.MULTILINE)[-1])
    return result


def measure(job: Job, runs: int) -> None:
    pairs = [(run(job.without), run(job.ours)) for _ in range(runs)]
    for theirs, ours in pairs:
        numbers = zip(ours["answer"], theirs["answer"], strict=True)
        if not all(math.isclose(a, b, rel_tol=job.tolerance) for a, b in numbers):
            sys.exit(f"{job.name}: the answers are {theirs['answer']} and {ours['answer']}")
    before, after = (median(pair[side][job.clock] for pair in pairs) for side in (0, 1))
    ratios = sorted(a[job.clock] / b[job.clock] for a, b in pairs)
    counts = " ".join(f"{result.get('iterations') or '-':>5}" for result in pairs[0])
    print(
        f"{job.name:<28} {before:8.3f} {after:8.3f} {before / after:6.2f} "
        f"{ratios[0]:6.2f} {ratios[-1]:6.2f} {counts}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench jobs", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--runs", type=int, default=3, help="of each side; 3 by default")
    parser.add_argument("--graph", type=Path, help="a Matrix Market graph; R-MAT by default")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--matrices", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--needs", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    graph = given.graph or given.matrices / "graph" / "rmat.mtx"
    at = Places(given.build.resolve(), given.matrices.resolve(), graph.resolve())
    every = (*python_jobs(at), *petsc_jobs(at), *solve_jobs(at), *eigen_jobs(at))
    if not (jobs := [job for job in every if re.search(given.pattern, job.name)]):
        sys.exit(f"No job matches {given.pattern}. They are:\n" + "\n".join(j.name for j in every))
    if given.needs:
        return print_needs(jobs, at)
    print(
        f"{'job':<28} {'without':>8} {'with':>8} {'ratio':>6} {'least':>6} {'most':>6}  iterations"
    )
    for job in jobs:
        measure(job, given.runs)


if __name__ == "__main__":
    main()
