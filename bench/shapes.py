"""Writes matrices of the shapes that users have, as Matrix Market files for the survey."""

import argparse
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from scipy.spatial import cKDTree

Random = np.random.Generator


def _coo(values: Any, rows: Any, cols: Any, shape: Any) -> Any:
    return sp.coo_array((values, (rows.astype(np.int32), cols.astype(np.int32))), shape).tocsr()


def _draw(
    rng: Random, rows: int, cols: int, mean: float, spread: float, power: float, shift: float
) -> Any:
    """Counts of draws. Rows have log-normal lengths, and shuffled columns follow Zipf's law."""
    lengths = np.maximum(1, mean * rng.lognormal(-(spread**2) / 2, spread, rows)).astype(int)
    chance = (np.arange(cols) + shift) ** -power
    urn = np.repeat(
        rng.permutation(cols).astype(np.int32),
        np.maximum(1, chance * (8e6 / chance.sum())).astype(int),
    )
    row = np.repeat(np.arange(rows, dtype=np.int32), lengths)
    return _coo(np.ones(len(row)), row, urn[rng.integers(len(urn), size=len(row))], (rows, cols))


def term_document(rng: Random, documents: int, terms: int, words: int = 75) -> Any:
    """Tf-idf weights, with rows of unit length."""
    a = _draw(rng, documents, terms, words, 0.7, 1.05, 3.0)
    a.data *= np.log((1 + documents) / (1 + np.bincount(a.indices, minlength=terms)))[a.indices] + 1
    a.data /= np.repeat(np.sqrt(np.add.reduceat(a.data**2, a.indptr[:-1])), np.diff(a.indptr))
    return a


def single_cell(rng: Random, cells: int, genes: int, reads: int, normalised: bool) -> Any:
    """Counts, mostly 1 and 2 but some in the hundreds; or log1p of their shares."""
    a = _draw(rng, cells, genes, reads, 0.5, 1.0, 4.0)
    if normalised:
        a.data = np.log1p(1e4 * a.data / np.repeat(a.sum(1), np.diff(a.indptr)))
    else:
        a.data = np.floor(a.data**1.3)
    return a


def ratings(rng: Random, users: int, items: int, each: int = 70) -> Any:
    a = _draw(rng, users, items, each, 1.1, 1.0, 25.0)
    a.data = rng.integers(1, 11, a.nnz) / 2
    return a


def projections(rng: Random, side: int, angles: int) -> Any:
    """Parallel-beam CT: each pixel is shared between two detectors at each angle."""
    u, v = (z.ravel() - (side - 1) / 2 for z in np.indices((side, side)))
    detectors, blocks, pixel = int(side * 1.42) + 3, [], np.arange(side * side)
    for t in (np.arange(angles) + 0.3) * np.pi / angles:
        at = u * np.cos(t) + v * np.sin(t) + detectors / 2 - 0.5
        low = np.floor(at)
        blocks.append(
            _coo(
                np.r_[1 - (at - low), at - low],
                np.r_[low, low + 1],
                np.r_[pixel, pixel],
                (detectors, side * side),
            )
        )
    return sp.vstack(blocks, format="csr")


def scattered(rng: Random, rows: int, cols: int, lengths: Any) -> Any:
    row = np.repeat(np.arange(rows, dtype=np.int32), lengths)
    return _coo(rng.standard_normal(len(row)), row, rng.integers(cols, size=len(row)), (rows, cols))


def batch(rng: Random, count: int, side: int, density: float) -> Any:
    """Block-diagonal: many small systems with one pattern and different values."""
    pattern = rng.random((side, side)) < density / 2
    a = sp.kron(
        sp.eye_array(count),
        sp.csr_array((pattern | pattern.T | np.eye(side, dtype=bool)) * 1.0),
        format="csr",
    )
    a.data = rng.standard_normal(a.nnz)
    return a


def _at(operator: Any, site: int, span: int, sites: int) -> Any:
    return sp.kron(
        sp.kron(sp.eye_array(2**site), operator, format="csr"),
        sp.eye_array(2 ** (sites - site - span)),
        format="csr",
    )


def ising(rng: Random, spins: int) -> Any:
    """A transverse-field Ising chain with random fields."""
    x, z = sp.csr_array(np.array([[0.0, 1], [1, 0]])), sp.csr_array(np.diag([1.0, -1]))
    terms = [_at(rng.random() * x + rng.random() * z, i, 1, spins) for i in range(spins)]
    return reduce(
        lambda a, b: a + b,
        terms + [_at(sp.kron(z, z, format="csr"), i, 2, spins) for i in range(spins - 1)],
    )


def liouvillian(rng: Random, photons: int, spins: int) -> Any:
    """A driven, damped Tavis-Cummings model, as QuTiP would build it. It is complex."""
    a = sp.kron(
        sp.diags_array(np.sqrt(np.arange(1, photons)), offsets=1),
        sp.eye_array(2**spins),
        format="csr",
    )
    lower = [
        sp.kron(
            sp.eye_array(photons), _at(sp.csr_array([[0.0, 1], [0, 0]]), i, 1, spins), format="csr"
        )
        for i in range(spins)
    ]
    h = (
        a.T @ a
        + 0.3 * (a + a.T)
        + sum(rng.random() * s.T @ s + 0.1 * (a.T @ s + s.T @ a) for s in lower)
    )
    one = sp.eye_array(h.shape[0])

    def kron(p: Any, q: Any) -> Any:
        return sp.kron(p, q, format="csr")

    damping = sum(
        0.05 * (kron(c, c) - kron(one, c.T @ c) / 2 - kron(c.T @ c, one) / 2) for c in [a, *lower]
    )
    return -1j * (kron(one, h) - kron(h.T, one)) + damping


def banded(rng: Random, rows: int, reach: int) -> Any:
    offsets = np.arange(-reach, reach + 1)
    return sp.dia_array((rng.standard_normal((len(offsets), rows)), offsets), (rows, rows)).tocsr()


def neighbours(rng: Random, points: int, k: int, dimensions: int = 4) -> Any:
    """A symmetrised k-nearest-neighbour graph with Gaussian weights, of points in no order."""
    cloud = rng.standard_normal((points, dimensions))
    distance, near = map(np.asarray, cKDTree(cloud).query(cloud, k + 1))
    a = _coo(
        np.exp(-((distance[:, 1:] / distance[:, -1:]) ** 2)).ravel(),
        np.repeat(np.arange(points), k),
        near[:, 1:].ravel(),
        (points,) * 2,
    )
    return a + a.T


def pruned(rng: Random, rows: int, cols: int, sparsity: float) -> Any:
    return sp.csr_array(rng.standard_normal((rows, cols)) * (rng.random((rows, cols)) >= sparsity))


SHAPES: dict[str, Callable[[Random], Any]] = {
    # Large: 2 to 8 million entries.
    "termdoc": lambda r: term_document(r, 100_000, 100_000),
    "hashed": lambda r: term_document(r, 100_000, 1 << 20),
    "cells": lambda r: single_cell(r, 8_000, 25_000, 1400, True),
    "counts": lambda r: single_cell(r, 8_000, 25_000, 1400, False),
    "ratings": lambda r: ratings(r, 100_000, 20_000),
    "ct": lambda r: projections(r, 256, 48),
    "uniform": lambda r: scattered(r, 200_000, 1_000_000, 30),
    "short": lambda r: scattered(r, 1_500_000, 5_000, r.integers(1, 4, 1_500_000)),
    "long": lambda r: scattered(r, 64, 1_000_000, 60_000),
    "empty": lambda r: scattered(r, 2_000_000, 50_000, 10 * (r.random(2_000_000) < 0.01)),
    "batch": lambda r: batch(r, 20_000, 22, 0.3),
    "batchdense": lambda r: batch(r, 20_000, 13, 2),
    "ising": lambda r: ising(r, 18),
    "liouville": lambda r: liouvillian(r, 25, 4),
    "banded": lambda r: banded(r, 60_000, 40),
    "knn": lambda r: neighbours(r, 200_000, 15),
    "pruned70": lambda r: pruned(r, 3072, 768, 0.70),
    "pruned90": lambda r: pruned(r, 2048, 2048, 0.90),
    "pruned95": lambda r: pruned(r, 4096, 4096, 0.95),
    # Medium: 50 to 400 thousand.
    "m-termdoc": lambda r: term_document(r, 5_000, 30_000),
    "m-ratings": lambda r: ratings(r, 1_500, 2_000),
    "m-short": lambda r: scattered(r, 100_000, 300, 1),
    "m-long": lambda r: scattered(r, 4, 200_000, 50_000),
    "m-batch": lambda r: batch(r, 1_000, 22, 0.3),
    "m-ising": lambda r: ising(r, 13),
    "m-liouville": lambda r: liouvillian(r, 20, 2),
    "m-banded": lambda r: banded(r, 2_000, 40),
    "m-knn": lambda r: neighbours(r, 10_000, 15),
    # Small: 100 to 10,000.
    "s-tridiagonal": lambda r: banded(r, 40, 1),
    "s-banded": lambda r: banded(r, 100, 5),
    "s-knn": lambda r: neighbours(r, 150, 10),
    "s-liouville": lambda r: liouvillian(r, 8, 1),
    "s-ising": lambda r: ising(r, 9),
    "s-pruned": lambda r: pruned(r, 128, 256, 0.70),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="write only the shapes whose names begin so")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, make in SHAPES.items():
        path = arguments.folder / f"{name}.mtx"
        if name.startswith(arguments.only) and not path.exists():
            print(f"Making {name}", flush=True)
            a = sp.csr_array(make(np.random.default_rng(arguments.seed)))
            a.sum_duplicates()
            a.eliminate_zeros()
            # The file is renamed, so a run that is interrupted is not taken for whole.
            with open(arguments.folder / "partial", "wb") as file:
                scipy.io.mmwrite(file, a, symmetry="general")
            (arguments.folder / "partial").rename(path)


if __name__ == "__main__":
    main()
