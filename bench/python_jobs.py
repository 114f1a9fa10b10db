"""One whole job in Python, for jobs.py: python_jobs.py JOB FILE with|without

Each job prepares its input, and returns the work that is timed. That has the library's import and
set-up inside it. The times and a few numbers of the answer are printed as JSON.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg as linalg
import scipy.special

Work = Callable[[], dict[str, Any]]
TOLERANCE = 1e-8


def library() -> Any:
    import spmv_jit

    return spmv_jit


def drop_in(A: Any, ours: bool) -> Any:
    return library().csr_array(A) if ours else A


def problem(path: Path) -> tuple[Any, Any, Any]:
    """A, b and the near null space."""
    vectors = np.load(path.with_name(f"{path.stem}_vectors.npz"))
    return sp.load_npz(path), vectors["b"], vectors["B"]


def solution(x: Any, iterations: int) -> dict[str, Any]:
    return {"answer": [float(np.linalg.norm(x))], "iterations": iterations}


def cg(path: Path, ours: bool) -> Work:
    A, b, _ = problem(path)

    def work() -> dict[str, Any]:
        steps: list[None] = []
        M = sp.diags_array(1 / A.diagonal())
        x, _ = linalg.cg(
            drop_in(A, ours), b, rtol=TOLERANCE, M=M, callback=lambda _: steps.append(None)
        )
        return solution(x, len(steps))

    return work


def start_vector(length: int) -> Any:
    return np.random.default_rng(0).standard_normal(length)


def eigsh(path: Path, ours: bool) -> Work:
    A = sp.load_npz(path)
    v = start_vector(A.shape[0])
    return lambda: {"answer": linalg.eigsh(drop_in(A, ours), 1, which="SA", v0=v)[0].tolist()}


def svds(path: Path, ours: bool) -> Work:
    A = sp.load_npz(path)
    v = start_vector(min(A.shape))
    return lambda: {"answer": linalg.svds(drop_in(A, ours), 10, v0=v)[1].tolist()}


def lsqr(path: Path, ours: bool) -> Work:
    A = sp.load_npz(path)
    b = start_vector(A.shape[0])
    return lambda: {"answer": [linalg.lsqr(drop_in(A, ours), b, atol=0, btol=0, iter_lim=150)[3]]}


def truncated_svd(path: Path, ours: bool) -> Work:
    from sklearn.decomposition import TruncatedSVD

    A = sp.load_npz(path)
    model = TruncatedSVD(50, random_state=0)
    return lambda: {"answer": model.fit(drop_in(A, ours)).singular_values_.tolist()}


def graph_svd(path: Path, ours: bool) -> Work:
    from sklearn.decomposition import TruncatedSVD

    A = read_graph(path)
    model = TruncatedSVD(32, random_state=0)
    return lambda: {"answer": model.fit(drop_in(A, ours)).singular_values_.tolist()}


def classes_for(A: Any, count: int) -> Any:
    """Labels that a linear model can learn."""
    return (A @ np.random.default_rng(0).standard_normal((A.shape[1], count))).argmax(1)


def logistic(path: Path, ours: bool) -> Work:
    from sklearn.linear_model import LogisticRegression

    A = sp.load_npz(path).astype(np.float32)
    labels, model = classes_for(A, 12), LogisticRegression(tol=0, max_iter=15)
    return lambda: {"answer": [float(np.linalg.norm(model.fit(drop_in(A, ours), labels).coef_))]}


def ridge(path: Path, ours: bool) -> Work:
    from sklearn.linear_model import RidgeClassifier

    A = sp.load_npz(path)
    labels, model = classes_for(A, 3), RidgeClassifier(tol=1e-7)
    return lambda: {"answer": [float(np.linalg.norm(model.fit(drop_in(A, ours), labels).coef_))]}


def ridge_on_arrays(path: Path, ours: bool) -> Work:
    """With this setting, scikit-learn does not convert the matrix that it has rescaled."""
    import sklearn

    sklearn.set_config(sparse_interface="sparray")
    return ridge(path, ours)


def label_spreading(path: Path, ours: bool) -> Work:
    """100 steps on a graph of neighbours, with 8 classes. One point in a hundred has a label."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.semi_supervised import LabelSpreading

    graph = sp.load_npz(path)
    points = np.arange(graph.shape[0])
    labels = np.where(points % 100, -1, points // 100 % 8)
    model = LabelSpreading(lambda *_: drop_in(graph, ours), alpha=0.9, max_iter=100, tol=0)
    warnings.simplefilter("ignore", ConvergenceWarning)
    return lambda: solution(model.fit(points[:, None], labels).label_distributions_, 0)


def sirt(path: Path, ours: bool) -> Work:
    """80 steps of a CT reconstruction."""
    projector = sp.load_npz(path)
    b = projector @ start_vector(projector.shape[1]).astype(projector.dtype) ** 2

    def work() -> dict[str, Any]:
        A, x = drop_in(projector, ours), np.zeros(projector.shape[1], b.dtype)
        by_ray, by_pixel = 1 / np.maximum(A @ np.ones_like(x), 1e-6), 1 / (A.T @ np.ones_like(b))
        for _ in range(80):
            x += by_pixel * (A.T @ (by_ray * (b - A @ x)))
        return solution(x, 0)

    return work


def lobpcg(path: Path, ours: bool) -> Work:
    """10 steps toward the 4 least eigenvalues, after pyamg has built the preconditioner."""
    import pyamg

    K = sp.load_npz(path)
    X = start_vector(4 * K.shape[0]).reshape(-1, 4)
    np.random.seed(0)
    warnings.filterwarnings("ignore", "Exited")

    def work() -> dict[str, Any]:
        A = drop_in(K, ours)
        M = pyamg.smoothed_aggregation_solver(A).aspreconditioner()
        return {
            "answer": linalg.lobpcg(A, X, M=M, tol=1e-30, maxiter=10, largest=False)[0].tolist()
        }

    return work


def expm_multiply(path: Path, ours: bool) -> Work:
    """exp(-20 i H) x, by each library's own function."""
    H: Any = sp.load_npz(path)
    x = start_vector(H.shape[0]) + 0j

    def work() -> dict[str, Any]:
        y = library().expm_multiply(H, x, -20j) if ours else linalg.expm_multiply(-20j * H, x)
        return {"answer": abs(y[:4]).tolist()}

    return work


def read_graph(path: Path) -> Any:
    """The graph made undirected, with a loop at each node and weights of 1."""
    graph: Any = sp.csr_array(scipy.io.mmread(path))
    return ((graph + graph.T + sp.eye_array(graph.shape[0])) != 0).astype(np.float64)


def pagerank(path: Path, ours: bool) -> Work:
    """100 steps, as NetworkX writes them."""
    graph = read_graph(path)
    start = np.full(graph.shape[0], 1 / graph.shape[0])

    def work() -> dict[str, Any]:
        A, x = drop_in(graph, ours), start
        A = sp.diags_array(1 / A.sum(axis=1)).tocsr() @ A
        for _ in range(100):
            x = 0.85 * (x @ A) + 0.15 * start
        return solution(x, 0)

    return work


def gmres(path: Path, ours: bool) -> Work:
    """200 iterations, with Jacobi."""
    A, b, _ = problem(path)
    M = sp.diags_array(1 / A.diagonal())
    return lambda: solution(linalg.gmres(drop_in(A, ours), b, rtol=0, maxiter=10, M=M)[0], 0)


def kernel_polynomials(path: Path, ours: bool) -> Work:
    """60 moments of a real matrix, from 8 complex vectors."""
    H: Any = sp.load_npz(path)
    H = H / abs(H).sum(1).max()
    X = np.exp(1j * start_vector(8 * H.shape[0])).reshape(-1, 8)

    def work() -> dict[str, Any]:
        A = drop_in(H, ours)
        before, latest, moments = X, A @ X, []
        for _ in range(60):
            before, latest = latest, 2 * (A @ latest) - before
            moments.append(abs(np.vdot(X, latest)))
        return {"answer": [float(sum(moments))]}

    return work


def edge_weights(path: Path, ours: bool) -> Work:
    """20 steps that learn a graph's weights, with 32 features. The peer is `index_add_`."""
    import torch

    A = read_graph(path).astype(np.float32)
    rows, columns = (torch.from_numpy(indices).long() for indices in A.tocoo().coords)
    torch.manual_seed(0)
    X = torch.randn(A.shape[0], 32, requires_grad=True)
    weights = torch.rand(A.nnz, requires_grad=True)
    optimiser = torch.optim.SGD([X, weights], 0.1)

    def work() -> dict[str, Any]:
        if ours:
            import spmv_jit.torch

            graph = spmv_jit.torch.operator(A)
        for _ in range(20):
            optimiser.zero_grad()
            if ours:
                Y = graph.with_values(weights) @ X
            else:
                messages = weights[:, None] * X.index_select(0, columns)
                Y = torch.zeros_like(X).index_add_(0, rows, messages)
            loss = Y.square().mean()
            loss.backward()
            optimiser.step()
        return {"answer": [loss.item()]}

    return work


def propagation(path: Path, ours: bool) -> Work:
    """exp(-i H t) x, as a Chebyshev series of 240 terms."""
    H: Any = sp.load_npz(path)
    bound, k = abs(H).sum(1).max(), np.arange(240)
    c = (2 - (k == 0)) * (-1j) ** k * scipy.special.jv(k, 200)
    x = start_vector(H.shape[0]) + 0j

    def by_scipy() -> Any:
        before, latest = x, H @ x / bound
        y = c[0] * before + c[1] * latest
        for coefficient in c[2:]:
            before, latest = latest, 2 / bound * (H @ latest) - before
            y += coefficient * latest
        return y

    def work() -> dict[str, Any]:
        y = library().compile(H).chebyshev(c, -bound, bound, x) if ours else by_scipy()
        return {"answer": abs(y[:4]).tolist()}

    return work


def gcn(path: Path, ours: bool) -> Work:
    """100 epochs of a two-layer graph convolutional network, with 64 features and 32 hidden."""
    import torch

    graph = read_graph(path).astype(np.float32)
    scale = sp.diags_array(graph.sum(1) ** -0.5)
    A = (scale @ graph @ scale).tocsr()
    arrays = (torch.from_numpy(array) for array in (A.indptr, A.indices, A.data))
    tensor = torch.sparse_csr_tensor(*arrays, A.shape, check_invariants=False)
    torch.manual_seed(0)
    X, labels = torch.randn(A.shape[0], 64), torch.randint(8, A.shape[:1])
    first, second = torch.nn.Linear(64, 32), torch.nn.Linear(32, 8)
    optimiser = torch.optim.Adam([*first.parameters(), *second.parameters()], 0.01)

    def work() -> dict[str, Any]:
        adjacency: Any = tensor
        if ours:
            import spmv_jit.torch

            adjacency = spmv_jit.torch.operator(tensor)
        for _ in range(100):
            optimiser.zero_grad()
            scores = adjacency @ second(torch.relu(adjacency @ first(X)))
            loss = torch.nn.functional.cross_entropy(scores, labels)
            loss.backward()
            optimiser.step()
        return {"answer": [loss.item()]}

    return work


def amg(path: Path, ours: bool) -> Work:
    """CG with a hierarchy that is given. With the library, a Solver's second solve is `last`."""
    import pyamg

    A, b, modes = problem(path)
    np.random.seed(0)
    blocks = A.tobsr((3, 3)) if modes.shape[1] == 6 else A
    hierarchy = pyamg.smoothed_aggregation_solver(blocks, B=modes, max_coarse=100)

    def by_pyamg() -> dict[str, Any]:
        residuals: list[float] = []
        x = hierarchy.solve(b, tol=TOLERANCE, accel="cg", maxiter=1000, residuals=residuals)
        return solution(x, len(residuals) - 1)

    def work() -> dict[str, Any]:
        start = time.perf_counter()
        M = library().multigrid(hierarchy)
        first = library().solve(A, b, method="cg", preconditioner=M)
        seconds = time.perf_counter() - start
        solver = library().Solver(A, method="cg", preconditioner=M)
        solver.solve(b)
        start = time.perf_counter()
        solver.solve(b)
        times = {"seconds": seconds, "last": time.perf_counter() - start}
        return solution(first.x, first.iterations) | times

    return work if ours else by_pyamg


def solve(path: Path, ours: bool) -> Work:
    """Set-up and one solve, with no options but a solid's rigid-body modes. The peer is pyamg."""
    import pyamg

    A, b, modes = problem(path)
    is_solid, is_symmetric = modes.shape[1] == 6, path.stem != "convection"
    np.random.seed(0)

    def by_pyamg() -> dict[str, Any]:
        hierarchy = pyamg.smoothed_aggregation_solver(
            A.tobsr((3, 3)) if is_solid else A,
            B=modes,
            symmetry="hermitian" if is_symmetric else "nonsymmetric",
            max_coarse=100,
        )
        residuals: list[float] = []
        method = "cg" if is_symmetric else "bicgstab"
        x = hierarchy.solve(b, tol=TOLERANCE, accel=method, maxiter=1000, residuals=residuals)
        return solution(x, len(residuals) - 1)

    def work() -> dict[str, Any]:
        found = library().solve(A, b, near_null_space=modes if is_solid else None)
        return solution(found.x, found.iterations)

    return work if ours else by_pyamg


def square(path: Path, ours: bool) -> Work:
    A = sp.load_npz(path)

    def work() -> dict[str, Any]:
        start = time.perf_counter()
        B = library().csr_array(A, copy=False) if ours else A
        C: Any = B @ B
        return {"seconds": time.perf_counter() - start} | solution(C.data, 0)

    return work


def ic0(path: Path, _: bool) -> Work:
    """Its peer is PETSc, so this runs only with the library."""
    A, b, _modes = problem(path)

    def work() -> dict[str, Any]:
        found = library().solve(A, b, method="cg", preconditioner="ic0", threads=1)
        return solution(found.x, found.iterations)

    return work


def sgs(path: Path, ours: bool) -> Work:
    """200 symmetric Gauss-Seidel sweeps from zero, as a preconditioner makes."""
    from pyamg.relaxation.relaxation import gauss_seidel

    A, b, _ = problem(path)

    def work() -> dict[str, Any]:
        M = library().compile(A, inverse="sgs", threads=1) if ours else None
        for _ in range(200):
            x = np.zeros_like(b) if M is None else M @ b
            if M is None:
                gauss_seidel(A, x, b, sweep="symmetric")
        return solution(x, 0)

    return work


JOBS = (
    cg,
    eigsh,
    svds,
    lsqr,
    truncated_svd,
    graph_svd,
    logistic,
    ridge,
    ridge_on_arrays,
    label_spreading,
    sirt,
    lobpcg,
    expm_multiply,
    pagerank,
    gmres,
    kernel_polynomials,
    edge_weights,
    propagation,
    gcn,
    amg,
    solve,
    square,
    ic0,
    sgs,
)


def main() -> None:
    name, path, side = sys.argv[1:]
    work = {job.__name__: job for job in JOBS}[name](Path(path), side == "with")
    start = time.perf_counter()
    result = work()
    print(json.dumps({"seconds": time.perf_counter() - start} | result))


if __name__ == "__main__":
    main()
