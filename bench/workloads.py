"""Writes the matrices of real workloads into a folder, unless they are already there.

NAME.npz is a SciPy matrix. A finite-element problem also has NAME_vectors.npz, with its load b and
its near null space B; NAME.petsc, with all three; and NAME.mtx for the programs in C.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.ndimage
import scipy.sparse as sp
import shapes
import skfem
from meshpy.tet import MeshInfo, build
from numpy.typing import NDArray
from skfem.models import laplace, unit_load
from skfem.models.elasticity import lame_parameters, linear_elasticity

Array = NDArray[Any]

BAR = [(0, 0, 0), (2, 0, 0), (2, 1, 0), (0, 1, 0), (0, 0, 1), (2, 0, 1), (2, 1, 1), (0, 1, 1)]
FACES = [[0, 1, 2, 3], [4, 5, 6, 7], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]]

# The largest volume of a cell, and the order of the elements.
MESHES = {
    "poisson_p1": (4e-6, 1),
    "poisson_p2": (2.9e-5, 2),
    "elasticity_p1": (1.3e-5, 1),
    "elasticity_p2": (1.6e-4, 2),
}


def finite_elements(volume: float, order: int, elastic: bool) -> tuple[Any, Array, Array]:
    """A bar that is clamped at x = 0, numbered as the mesher left it."""
    outline = MeshInfo()
    outline.set_points(BAR)
    outline.set_facets(FACES)
    cells = build(outline, max_volume=volume)
    mesh = skfem.MeshTet(np.array(cells.points).T.copy(), np.array(cells.elements).T.copy())
    element = skfem.ElementTetP1() if order == 1 else skfem.ElementTetP2()
    basis = skfem.Basis(mesh, skfem.ElementVector(element) if elastic else element, intorder=order)
    form = linear_elasticity(*lame_parameters(1e3, 0.3)) if elastic else laplace
    load = skfem.LinearForm(lambda v, _: -v[2]) if elastic else unit_load
    clamped = np.flatnonzero(basis.doflocs[0] < 1e-12)
    a, b, _, free = skfem.condense(form.assemble(basis), load.assemble(basis), D=clamped)
    if not elastic:
        return a.tocsr(), b, np.ones((len(free), 1))
    axis = np.eye(3)[free % 3]
    return a.tocsr(), b, np.hstack([axis, np.cross(basis.doflocs[:, free].T, axis)])


def spin_chain(states: Array, hop: complex, field: Array) -> Any:
    """The Hamiltonian of a periodic XXZ chain, on the basis states that are given."""
    index, diagonal = np.arange(len(states)), np.zeros(len(states))
    rows: list[Array] = [index]
    columns: list[Array] = [index]
    values: list[Array] = [diagonal]
    for j, strength in enumerate(field):
        k = (j + 1) % len(field)
        here, there = states >> j & 1, states >> k & 1
        diagonal += (here - 0.5) * (there - 0.5 + strength)
        flips = here != there
        rows.append(index[flips])
        columns.append(np.searchsorted(states, states[flips] ^ (1 << j | 1 << k)))
        values.append(np.where(here[flips] == 1, hop, np.conj(hop)))
    places = np.concatenate(rows), np.concatenate(columns)
    return sp.coo_array((np.concatenate(values), places)).tocsr()


def heisenberg22() -> Any:
    every = np.arange(1 << 22)
    return spin_chain(every[np.bitwise_count(every) == 11], 0.5, np.zeros(22))


def xxz(spins: int) -> Any:
    field = np.random.default_rng(0).uniform(-1, 1, spins)
    return spin_chain(np.arange(1 << spins), 0.5 * np.exp(0.3j), field)


def tfidf(documents: int = 150_000, words: int = 40_000) -> Any:
    """The term weights of synthetic documents, whose words follow Zipf's law."""
    rng = np.random.default_rng(0)
    lengths = np.clip(rng.lognormal(3.7, 0.7, documents), 3, 2000).astype(int)
    chance = 1 / (np.arange(words) + 3.0)
    used = rng.permutation(words)[rng.choice(words, lengths.sum(), p=chance / chance.sum())]
    places = np.repeat(np.arange(documents), lengths), used
    a: Any = sp.csr_array((np.ones(len(used)), places), (documents, words))
    rarity = np.log((1 + documents) / (1 + np.bincount(a.indices, minlength=words)))
    a = a @ sp.diags_array(1 + rarity)
    return (sp.diags_array(1 / np.sqrt((a * a).sum(1))) @ a).tocsr()


OTHERS: dict[str, Callable[[], Any]] = {
    "heisenberg22": heisenberg22,
    "xxz16": lambda: xxz(16),
    "xxz18": lambda: xxz(18),
    "tfidf": tfidf,
    "ct": lambda: shapes.projections(np.random.default_rng(0), 256, 135).astype(np.float32),
    "knn": lambda: shapes.neighbours(np.random.default_rng(0), 100_000, 15),
}


def laplace3d(side: int = 100) -> tuple[Any, Array, Array]:
    line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    ones = np.ones(side**3)
    return sp.kronsum(sp.kronsum(line, line), line, format="csr"), ones, ones[:, None]


def finite_volumes(conductance: Callable[[int], tuple[Array, Array]], outflow: Array) -> Any:
    """A grid of cells. Along each axis, `conductance` gives what every cell takes from the next
    one, and what that takes from it. `outflow` is each cell's loss through the walls."""
    cells = np.arange(outflow.size).reshape(outflow.shape)
    links = sp.csr_array((outflow.size, outflow.size))
    for axis in range(3):
        low, high = (side.ravel() for side in neighbours(cells, axis))
        values = np.concatenate(conductance(axis), axis=None)
        links = links + sp.csr_array((values, (np.r_[low, high], np.r_[high, low])), links.shape)
    return (sp.diags_array(links.sum(1) + outflow.ravel()) - links).tocsr()


def neighbours(field: Array, axis: int) -> tuple[Array, Array]:
    return np.delete(field, -1, axis), np.delete(field, 0, axis)


def layered(side: int = 84) -> tuple[Any, Array, Array]:
    """Flow between two faces of a rock with twelve layers. Its permeability spans six decades, and
    is a hundred times less across the layers."""
    rng = np.random.default_rng(0)
    noise = scipy.ndimage.gaussian_filter(rng.normal(size=(side,) * 3), (0.5, 3, 3))
    level = noise / noise.std() + rng.normal(0, 2, 12)[np.arange(side) * 12 // side, None, None]
    permeability = 1e6 ** ((level - level.mean()) / np.ptp(level))

    def conductance(axis: int) -> tuple[Array, Array]:
        low, high = neighbours(permeability, axis)
        harmonic = 2 / (1 / low + 1 / high) * (1 if axis else 0.01)
        return harmonic, harmonic

    at = np.arange(side)
    inflow, outflow = (2 * permeability * np.isin(at, ends) for ends in ([0], [0, side - 1]))
    return finite_volumes(conductance, outflow), inflow.ravel(), np.ones((side**3, 1))


def convection(side: int = 80, diffusion: float = 1e-3) -> tuple[Any, Array, Array]:
    """A source in a closed box with a vortex, by upwind differences. The walls are held at zero."""
    places = np.indices((side,) * 3)
    (sx, sy, sz), (cx, cy, cz) = (f(np.pi * (places + 0.5) / side) for f in (np.sin, np.cos))
    velocity = 2 * sx * cy * cz, -cx * sy * cz, -cx * cy * sz

    def conductance(axis: int) -> tuple[Array, Array]:
        flux = np.add(*neighbours(velocity[axis], axis)) / (2 * side)
        return diffusion - np.minimum(flux, 0), diffusion + np.maximum(flux, 0)

    walls = np.isin(places, [0, side - 1]).sum(0)
    ones = np.ones(side**3)
    return finite_volumes(conductance, 2 * diffusion * walls), ones / side**2, ones[:, None]


GRIDS: dict[str, Callable[[], tuple[Any, Array, Array]]] = {
    "laplace3d": laplace3d,
    "layered": layered,
    "convection": convection,
}


def write_for_petsc(path: Path, a: Any, b: Array, modes: Array) -> None:
    """PETSc's binary format is big-endian. It wants the near null space to be orthonormal."""
    matrix_class, vector_class = 1211216, 1211214
    with path.open("wb") as file:
        for integers in ([matrix_class, *a.shape, a.nnz], np.diff(a.indptr), a.indices):
            np.asarray(integers, ">i4").tofile(file)
        a.data.astype(">f8").tofile(file)
        for vector in (b, *np.linalg.qr(modes)[0].T):
            np.array([vector_class, len(vector)], ">i4").tofile(file)
            vector.astype(">f8").tofile(file)


def write(folder: Path, name: str) -> None:
    if name in OTHERS:
        a = OTHERS[name]()
    else:
        elastic = name.startswith("elasticity")
        a, b, modes = finite_elements(*MESHES[name], elastic) if name in MESHES else GRIDS[name]()
        a.sum_duplicates()
        np.savez(folder / f"{name}_vectors", b=b, B=modes)
        write_for_petsc(folder / f"{name}.petsc", a, b, modes)
    if name in MESHES:
        scipy.io.mmwrite(folder / f"{name}.mtx", a, symmetry="general")
    a.sum_duplicates()
    a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
    # This file comes last, and by renaming, so a run that is interrupted is not taken for whole.
    sp.save_npz(folder / "partial", a, compressed=False)
    (folder / "partial.npz").rename(folder / f"{name}.npz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="all by default")
    parser.add_argument("--meshes", action="store_true", help="write only the finite elements")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in MESHES if arguments.meshes else arguments.names or [*MESHES, *GRIDS, *OTHERS]:
        if not (arguments.folder / f"{name}.npz").exists():
            print(f"Making {name}", flush=True)
            write(arguments.folder, name)


if __name__ == "__main__":
    main()
