"""Square systems of the kinds that users solve, for solves.py."""

import io
import lzma
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from pyamg import gallery
from scipy.spatial import cKDTree

Random = np.random.Generator
Maker = Callable[[], Any]


def grid(unknowns: float, axes: int) -> tuple[int, ...]:
    return (round(unknowns ** (1 / axes)),) * axes


def poisson(unknowns: float, axes: int) -> Any:
    return sp.csr_array(gallery.poisson(grid(unknowns, axes)))


def shifted(a: Any, shift: complex) -> Any:
    return a + sp.diags_array(np.full(a.shape[0], shift))


def differences(unknowns: float, axes: int) -> list[Any]:
    """The backward difference along each axis."""
    side = grid(unknowns, axes)[0]
    along = sp.diags_array([-1.0, 1.0], offsets=[-1, 0], shape=(side, side))
    return [
        sp.kron(sp.kron(sp.eye_array(side**axis), along), sp.eye_array(side ** (axes - axis - 1)))
        for axis in range(axes)
    ]


def weights(n: int, decades: float, rng: Random) -> Any:
    return sp.diags_array(10 ** rng.uniform(0, decades, n))


def jumps(n: float, axes: int, rng: Random) -> Any:
    return sum(d.T @ weights(d.shape[0], 4, rng) @ d for d in differences(n, axes))


def rotated(n: float, rng: Random) -> Any:
    stencil = gallery.diffusion_stencil_2d(0.001, rng.uniform(0.2, 0.6), type="FE")
    return gallery.stencil_grid(stencil, grid(n, 2))


def convection(n: float, axes: int, wind: float, central: bool, rng: Random) -> Any:
    slopes = [(d - d.T) / 2 if central else d for d in differences(n, axes)]
    return poisson(n, axes) + sum(wind * rng.uniform(0.5, 1) * d for d in slopes)


def stokes(n: float, axes: int) -> Any:
    slopes = differences(n / (axes + 1), axes)
    viscosity, divergence = sp.block_diag([poisson(n / (axes + 1), axes)] * axes), sp.hstack(slopes)
    return sp.block_array([[viscosity, divergence.T], [divergence, None]])


def control(n: float) -> Any:
    """The optimality conditions for a source that steers a diffusion."""
    a = poisson(n / 3, 2)
    one = sp.eye_array(a.shape[0])
    return sp.block_array([[one, None, a], [None, 1e-2 * one, -one], [a, -one, None]])


def interior_point(n: float, rng: Random) -> Any:
    """A late step on the flows in a grid, whose barrier terms span twelve decades."""
    flows = sp.hstack(differences(n / 3, 2))
    return sp.block_array([[1e-6 * weights(flows.shape[1], 12, rng), flows.T], [flows, None]])


def scaled(a: Any, symmetric: bool, rng: Random) -> Any:
    rows = weights(a.shape[0], 4, rng)
    return rows @ a @ (rows if symmetric else weights(a.shape[0], 4, rng))


def laplacian(links: Any) -> Any:
    """A graph's Laplacian, shifted to make it regular."""
    return shifted(sp.diags_array(links.sum(1)) - links, 0.01)


def neighbours(n: float, axes: int, rng: Random) -> Any:
    points = rng.random((int(n), axes))
    nearest = cKDTree(points).query(points, 8)[1]
    links = sp.csr_array((np.ones(nearest.size), nearest.ravel(), range(0, nearest.size + 1, 8)))
    return laplacian(links + links.T)


def shuffled_rows(a: Any, rng: Random) -> Any:
    return a.tocsr()[rng.permutation(a.shape[0])]


def gauge(n: float, rng: Random) -> Any:
    np.random.seed(rng.integers(1 << 31))  # pyamg draws from this generator.
    return gallery.gauge_laplacian(grid(n, 2)[0], beta=0.1)


FAMILIES: dict[str, Callable[[float, Random], Any]] = {
    "poisson1d": lambda n, _: shifted(poisson(n, 1), 1e-6),
    "poisson2d": lambda n, _: poisson(n, 2),
    "poisson3d": lambda n, _: poisson(n, 3),
    "heat_step": lambda n, _: shifted(poisson(n, 2), 0.1),
    "jumps2d": lambda n, rng: jumps(n, 2, rng),
    "jumps3d": lambda n, rng: jumps(n, 3, rng),
    "rotated": rotated,
    "elasticity": lambda n, _: gallery.linear_elasticity(grid(n / 2, 2))[0],
    "plate": lambda n, _: poisson(n / 2, 2) @ poisson(n / 2, 2),
    "gauge": gauge,
    "neighbours2d": lambda n, rng: neighbours(n, 2, rng),
    "neighbours5d": lambda n, rng: neighbours(n, 5, rng),
    "advection": lambda n, rng: gallery.advection_2d(grid(n, 2), rng.uniform(0.3, 1.2))[0],
    "upwind2d": lambda n, rng: convection(n, 2, 1, False, rng),
    "upwind3d": lambda n, rng: convection(n, 3, 5, False, rng),
    "central2d": lambda n, rng: convection(n, 2, 20, True, rng),
    "helmholtz2d": lambda n, rng: shifted(poisson(n, 2), -rng.uniform(0.1, 0.3)),
    "helmholtz3d": lambda n, rng: shifted(poisson(n / 2, 3), -rng.uniform(0.1, 0.3)),
    "damped_wave": lambda n, rng: shifted(poisson(n, 2), -rng.uniform(0.1, 0.3) * (1 + 0.05j)),
    "stokes2d": lambda n, _: stokes(n, 2),
    "stokes3d": lambda n, _: stokes(n / 2, 3),
    "control": lambda n, _: control(n),
    "interior_point": interior_point,
    "scaled_alike": lambda n, rng: scaled(poisson(n, 2), True, rng),
    "scaled_apart": lambda n, rng: scaled(poisson(n, 2), False, rng),
    "shuffled_rows": lambda n, rng: shuffled_rows(poisson(n / 2, 2), rng),
}

EXAMPLES = [
    "airfoil",
    "bar",
    "helmholtz_2D",
    "knot",
    "local_disc_galerkin_diffusion",
    "recirc_flow",
    "unit_cube",
    "unit_square",
]


def example(name: str) -> Any:
    return gallery.load_example(name)["A"]


def read(path: Path) -> Any:
    """A matrix that has only a pattern is taken for a graph."""
    text = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    a = sp.csr_array(scipy.io.mmread(io.BytesIO(text)))
    is_graph = b"pattern" in text[: text.index(b"\n")] and a.shape[0] == a.shape[1]
    return laplacian(a) if is_graph else a


def systems(paths: list[Path], unknowns: int, seed: int) -> Iterator[tuple[str, Maker]]:
    """Those in the files and folders; or else the generated ones, and pyamg's examples."""
    for path in paths:
        for file in sorted(path.glob("*.mtx*")) if path.is_dir() else [path]:
            yield file.name.split(".")[0], partial(read, file)
    if not paths:
        for name, make in FAMILIES.items():
            yield name, partial(make, unknowns, np.random.default_rng(seed))
        for name in EXAMPLES:
            yield name, partial(example, name)
