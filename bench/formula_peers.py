# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators
"""What formulas.py races against: each loop in NumPy, and fused by hand in Numba.

A Numba loop takes a matrix as the three arrays of CSR.
"""

from typing import Any

import numpy as np
from numba import njit, prange

# All of fastmath, except the promise that nothing is infinite.
FAST = {"nsz", "arcp", "contract", "afn", "reassoc", "nnan"}
loop = njit(parallel=True, fastmath=FAST, cache=True)
inline = njit(inline="always", fastmath=FAST)


@inline
def row_times(offsets, columns, values, i, x):
    total = 0.0
    for k in range(offsets[i], offsets[i + 1]):
        total += values[k] * x[columns[k]]
    return total


def in_turn(one_repeat):
    """Repeats a loop that reads `a` and writes `b`, with two vectors that take turns."""

    def run(repeats, matrix, x=None, u=None, old=None, **values):
        first, second = (x, np.empty_like(x)) if old is None else (u, old)
        a, b = first, second
        for _ in range(repeats):
            one_repeat(matrix, a, b, **values)
            a, b = b, a
        if repeats % 2:
            first[:], second[:] = a, b.copy()

    return run


def wave_by_numpy(repeats, L, u, old, c2, sponge):
    now, before = u, old
    for _ in range(repeats):
        now, before = sponge * (2 * now - before + c2 * (L @ now)), now
    old[:] = before
    u[:] = now


@in_turn
@loop
def wave(L, a, b, c2, sponge):
    offsets, columns, values = L
    for i in prange(len(a)):
        b[i] = sponge[i] * (2 * a[i] - b[i] + c2 * row_times(offsets, columns, values, i, a))


@njit(fastmath=FAST)
def wave_on_line(up, line, down, out, c2, sponge):
    n = len(line)
    for x in range(n - 2):
        near = up[x + 1] + down[x + 1] + line[x] + line[x + 2] - 4 * line[x + 1]
        out[x + 1] = sponge[x + 1] * (2 * line[x + 1] - out[x + 1] + c2 * near)
    for x, beside in ((0, 1), (n - 1, n - 2)):
        near = up[x] + down[x] + line[beside] - 4 * line[x]
        out[x] = sponge[x] * (2 * line[x] - out[x] + c2 * near)


@in_turn
@loop
def wave_on_grid(zeros, a, b, c2, sponge):
    """`zeros` is as long as a line of the grid."""
    n = len(zeros)
    for y in prange(n):
        at = np.int64(y) * n
        up, down = a[at - n : at] if at else zeros, a[at + n :] if y < n - 1 else zeros
        wave_on_line(up, a[at : at + n], down, b[at:], c2, sponge[at:])


def gray_scott_by_numpy(repeats, L, u, v, Du, Dv, F, K, dt):
    def slopes(a, b):
        reaction = a * b * b
        return Du * (L @ a) - reaction + F * (1 - a), Dv * (L @ b) + reaction - (F + K) * b

    for _ in range(repeats):
        p0, q0 = slopes(u, v)
        p1, q1 = slopes(u + dt / 2 * p0, v + dt / 2 * q0)
        p2, q2 = slopes(u + dt / 2 * p1, v + dt / 2 * q1)
        p3, q3 = slopes(u + dt * p2, v + dt * q2)
        u += dt / 6 * (p0 + 2 * p1 + 2 * p2 + p3)
        v += dt / 6 * (q0 + 2 * q1 + 2 * q2 + q3)


@loop
def gray_scott_stage(L, u, v, a, b, next_a, next_b, sum_p, sum_q, stage, Du, Dv, F, K, dt):
    """It reads the matrix once for both fields."""
    offsets, columns, values = L
    share, weight = (dt / 2, dt / 2, dt, dt / 6)[stage], (1.0, 2.0, 2.0, 1.0)[stage]
    for i in prange(len(u)):
        La, Lb = 0.0, 0.0
        for k in range(offsets[i], offsets[i + 1]):
            La += values[k] * a[columns[k]]
            Lb += values[k] * b[columns[k]]
        reaction = a[i] * b[i] * b[i]
        p, q = Du * La - reaction + F * (1 - a[i]), Dv * Lb + reaction - (F + K) * b[i]
        if stage == 3:
            u[i] += share * (p + sum_p[i])
            v[i] += share * (q + sum_q[i])
        else:
            sum_p[i] = weight * p + (sum_p[i] if stage else 0.0)
            sum_q[i] = weight * q + (sum_q[i] if stage else 0.0)
            next_a[i], next_b[i] = u[i] + share * p, v[i] + share * q


def gray_scott(repeats, L, u, v, **scalars):
    first, second, sums = (tuple(pair) for pair in np.empty((3, 2, len(u))))
    fields = [(u, v), first, second, first, second]
    for _ in range(repeats):
        for stage in range(4):
            gray_scott_stage(L, u, v, *fields[stage], *fields[stage + 1], *sums, stage, **scalars)


def primal_dual_by_numpy(repeats, A, T, x, y, c, t, b):
    for _ in range(repeats):
        new = np.maximum(0, x - t * (c - T @ y))
        y += t * (b - A @ (2 * new - x))
        x[:] = new


@loop
def primal_dual(repeats, A, T, x, y, c, t, b):
    (offsets, columns, values), (t_offsets, t_columns, t_values) = A, T
    ahead = np.empty_like(x)
    for _ in range(repeats):
        for j in prange(len(x)):
            new = max(0.0, x[j] - t * (c[j] - row_times(t_offsets, t_columns, t_values, j, y)))
            ahead[j], x[j] = 2 * new - x[j], new
        for i in prange(len(y)):
            y[i] += t * (b[i] - row_times(offsets, columns, values, i, ahead))


class Rows:
    """Reduces a term for each entry along the rows of a matrix."""

    def __init__(self, A: Any) -> None:
        self.lengths, self.j, self.values = np.diff(A.indptr), A.indices.astype(np.intp), A.data
        self.filled = np.flatnonzero(self.lengths)
        self.starts = A.indptr[self.filled].astype(np.intp)

    def differences(self, x):
        return x[self.j] - np.repeat(x, self.lengths)

    def reduce(self, ufunc, identity, terms):
        result = np.full(len(self.lengths), identity)
        result[self.filled] = ufunc.reduceat(terms, self.starts)
        return result


def sine_by_numpy(repeats, A, x, w, dt):
    for _ in range(repeats):
        x += dt * (w + A.reduce(np.add, 0.0, A.values * np.sin(A.differences(x))))


def flux_by_numpy(repeats, A, x, dt):
    for _ in range(repeats):
        d = A.differences(x)
        x += dt * A.reduce(np.add, 0.0, A.values * d * abs(d))


def min_plus_by_numpy(repeats, A, x):
    for _ in range(repeats):
        np.minimum(x, A.reduce(np.minimum, np.inf, A.values + x[A.j]), out=x)


@in_turn
@loop
def sine(A, a, b, w, dt):
    offsets, columns, values = A
    for i in prange(len(a)):
        total = 0.0
        for k in range(offsets[i], offsets[i + 1]):
            total += values[k] * np.sin(a[columns[k]] - a[i])
        b[i] = a[i] + dt * (w[i] + total)


@in_turn
@loop
def flux(A, a, b, dt):
    offsets, columns, values = A
    for i in prange(len(a)):
        total = 0.0
        for k in range(offsets[i], offsets[i + 1]):
            d = a[columns[k]] - a[i]
            total += values[k] * d * abs(d)
        b[i] = a[i] + dt * total


@in_turn
@loop
def min_plus(A, a, b):
    offsets, columns, values = A
    for i in prange(len(a)):
        least = a[i]
        for k in range(offsets[i], offsets[i + 1]):
            least = min(least, values[k] + a[columns[k]])
        b[i] = least
