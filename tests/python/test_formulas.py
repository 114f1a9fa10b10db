"""Formulas give what Python gives when it runs the same text with NumPy."""

import os
import re
import runpy
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import spmv_jit

TYPES = [np.float64, np.float32, np.complex128, np.complex64]
FUNCTIONS = "where minimum maximum abs sqrt exp log sin cos tanh conj real imag sum min max"


def over_entries(reduction, term, A):
    """Reduces term(a, i, j) over the stored entries of each row."""
    A = sp.coo_array(A, copy=True)
    A.sum_duplicates()
    ufunc, identity = {
        "sum": (np.add, 0),
        "min": (np.minimum, np.inf),
        "max": (np.maximum, -np.inf),
    }[reduction]
    terms = term(A.data, A.row, A.col) + np.zeros(A.nnz)
    result = np.full(A.shape[0], identity, terms.dtype)
    ufunc.at(result, A.row, terms)
    return result


def by_numpy(text, matrices, repeats, values):
    """Returns every name's last value. It works in double precision, and assignments copy."""
    text = re.sub(
        r"\b(sum|min|max)\(((?:(?!sum\(|min\(|max\().)*?) for j in ([\w.]+)\)",
        r"over_entries('\1', lambda entry, i, j: \2, \3)",
        re.sub(r"[\w.]+\[i, ?j\]", "entry", text),
    )
    scope = {name: getattr(np, name) for name in FUNCTIONS.split()}
    scope |= {name: sp.csr_array(A) for name, A in matrices.items()}
    scope["over_entries"] = over_entries
    scope |= {name: value + np.float64(0) for name, value in values.items()}
    statements = [
        re.sub(r"^(\w+) ([-+*/])= (.*)", r"\1 = \1 \2 (\3)", statement.strip())
        for statement in re.split("[;\n]", text)
    ]
    with np.errstate(all="ignore"):
        for statement in statements * repeats:
            exec(statement, scope)
            scope |= {k: scope[k] + np.zeros(len(v)) for k, v in values.items() if np.ndim(v)}
    return scope


def run(text, matrices, repeats, values, **options):
    """Runs on copies of the values, and returns those with the scalars."""
    copies = {name: np.copy(value) if np.ndim(value) else value for name, value in values.items()}
    return copies | spmv_jit.formula(text, matrices, **options).run(repeats, **copies)


def check(text, matrices, repeats, values, **options):
    found = run(text, matrices, repeats, values, **options)
    expected = by_numpy(text, matrices, repeats, values)
    tolerance = 500 * np.finfo(next(iter(matrices.values())).dtype).eps
    for name, value in found.items():
        scale = np.max(abs(np.nan_to_num(expected[name], posinf=0, neginf=0)), initial=1)
        np.testing.assert_allclose(
            value, expected[name], 0, tolerance * scale, err_msg=f"{name} in\n{text}"
        )
    return found


class Random:
    """Random formulas whose values stay small, and whose comparisons are far from ties."""

    def __init__(self, seed, dtype):
        self.rng, self.dtype = np.random.default_rng(seed), np.dtype(dtype)
        n, m = self.rng.choice([1, 5, 37, 1100, 2500]), self.rng.choice([3, 50])
        self.matrices = {"A": self.matrix(n, n), "B": self.matrix(m, n)}
        self.sides = {"n": [("A", "n", "n"), ("A.T", "n", "n"), ("B.T", "n", "m")]}
        self.sides["m"] = [("B", "m", "n")]
        self.names = {"n": ["x", "y", "z"], "m": ["p", "q"], "": ["a", "b"]}
        lengths = {"n": n, "m": m, "": ()}
        self.values = {
            name: self.numbers(lengths[kind])
            for kind, names in self.names.items()
            for name in names
        }
        self.values |= {"wn": self.numbers(n), "wm": self.numbers(m), "w": self.numbers(())}
        self.text = "\n".join(self.statement(k) for k in range(self.rng.integers(2, 8)))

    def numbers(self, shape):
        re, im = self.rng.uniform(-0.5, 0.5, (2, *np.atleast_1d(shape).astype(int)))
        return (re + 1j * im if self.dtype.kind == "c" else re).astype(self.dtype)

    def matrix(self, rows, cols):
        """It has repeats, empty rows and one long row."""
        i = np.append(self.rng.integers(0, rows, 2 * rows), np.zeros(cols // 4, int))
        values = self.numbers(len(i)) / np.sqrt(np.bincount(i)[i]).astype(np.float32) / 2
        return sp.coo_array((values, (i, self.rng.integers(0, cols, len(i)))), (rows, cols))

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def operation(self, operand, fixed):
        """`fixed` is never assigned, so both precisions compare it alike."""
        forms = [
            "({} + {}) / 2", "({} - {}) * 0.5", "{} * {}", "-{}", "{} / (3 + abs({}))", "({})**2",
            "({})**3", "(2 + abs({}))**-2", "(1 + abs({}))**({} / 4)", "abs({})**2",
            "(3 + abs({}))**0.5 / 2", "sqrt(3 + {}) / 2", "exp({} / 4) / 2", "log(3 + {}) / 2",
            "sin({} / 2)", "cos({} / 2) / 2", "tanh({} / 2)", "conj({})", "real({})", "imag({})",
            "minimum(real({}), abs({}))", "maximum(imag({}), -0.25)", "{} / (4 + {})",
            f"where(real({fixed}) {self.pick(['<', '<=', '>', '>=', '==', '!='])} 0, {{}}, {{}})",
            f"(real({fixed}) > 0) * {{}}",
        ]  # fmt: skip
        form = self.pick(forms)
        return form.format(*(f"({operand()})" for _ in range(form.count("{}"))))

    def per_entry(self, side, depth):
        name, rows, cols = side
        if depth == 0:
            x, y = self.pick(self.names[rows]), self.pick(self.names[cols])
            return self.pick([f"{name}[i,j]", f"{x}[i]", f"{y}[j]", f"{y}[j]", "a", "0.5"])
        return self.operation(lambda: self.per_entry(side, depth - 1), f"w{cols}[j]")

    def expression(self, kind, depth):
        choice = self.rng.integers(10)
        if depth == 0 or choice == 0:
            return self.pick(self.names[kind])
        if choice <= 3 and not kind:
            inner = self.expression(self.pick("nm"), depth - 1)
            return self.pick(["sum({}) / 2500", "min(real({}))", "max(abs({}))"]).format(inner)
        if choice <= 3:
            side = self.pick(self.sides[kind])
            if choice < 3:
                return f"{side[0]} @ ({self.expression(side[2], depth - 1)})"
            forms = [
                "sum({0}[i,j] * ({1}) for j in {0})",
                "minimum(1, min(real({1}) for j in {0}))",
                "maximum(-1, max(real({1}) for j in {0}))",
            ]
            return self.pick(forms).format(side[0], self.per_entry(side, self.rng.integers(3)))
        if choice == 4 and kind:
            return f"({self.expression('', depth - 1)}) * ({self.expression(kind, depth - 1)})"
        return self.operation(lambda: self.expression(kind, depth - 1), f"w{kind}")

    def statement(self, number):
        kind, choice = self.pick(["n", "n", "m", ""]), self.rng.integers(6)
        first, second = self.rng.choice(self.names[kind], 2, replace=False)
        value = self.expression(kind, self.rng.integers(4))
        if choice == 0:
            return f"{first}, {second} = {second}, {self.pick([first, value])}"
        if choice == 1:
            self.names[kind].append(f"t{number}")
            return f"t{number} = {value}"
        return f"{first} {self.pick(['=', '=', '+=', '-=', '*='])} ({value}) / 2"


@pytest.mark.parametrize("dtype", TYPES)
def test_random_formulas_agree_with_numpy(dtype):
    for seed in range(int(os.environ.get("FORMULA_SEEDS", 40))):
        case = Random(seed, dtype)
        reorder = "on" if seed % 3 == 0 else "auto"
        check(case.text, case.matrices, 1 + seed % 3, case.values, reorder=reorder)


@pytest.mark.parametrize("dtype", TYPES)
def test_the_compiled_tier_has_the_bits_of_the_interpreter(dtype):
    """reproducible=yes gives the products the same bits too."""
    for seed in range(int(os.environ.get("FORMULA_SEEDS", 40)) // 10):
        case = Random(1000 + seed, dtype)
        arguments = case.text, case.matrices, 2, case.values
        slow = check(*arguments, jit="off", reproducible=True, reorder="off")
        fast = run(*arguments, jit="required", reproducible=True, reorder="off")
        for name, value in slow.items():
            np.testing.assert_array_equal(fast[name], value, case.text)


@pytest.mark.parametrize("jit", ["off", "required"])
def test_infinities_nans_stored_zeros_and_empty_rows(jit):
    G = sp.csr_array(([0.0, 2, -1, 1, np.nan], [1, 2, 2, 0, 3], [0, 1, 3, 3, 4, 5]), (5, 5))
    G = sp.block_diag([G] * 4, "csr")
    x = np.tile([0, np.inf, -2, np.nan, 1], 4)
    text = """
        low = min(G[i,j] + x[j] for j in G); high = max(x[j] for j in G); count = sum(1 for j in G)
        a = minimum(x, 0); b = maximum(0, x); c = where(x, 1 / x, x != x); s = min(x); t = max(-x)
    """
    values = {name: np.zeros(20) for name in ["low", "high", "count", "a", "b", "c"]}
    check(text, {"G": G}, 1, values | {"x": x}, jit=jit)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 4)])
def test_a_matrix_with_no_entries(shape):
    text = "y = A @ x + sum(x[j] for j in A) + 1; x = A.T @ y - 1; s = sum(y)"
    check(text, {"A": sp.csr_array(shape)}, 2, {"x": np.ones(shape[1]), "y": np.ones(shape[0])})


@pytest.mark.parametrize(
    "text",
    [
        "x = -A @ x * 2 + a * A @ A.T @ -x**2 / 3 - 2**-a",
        "x, y, z = y, z, x",
        "x = a; y = 0",
        "x = z; y = z; z += 1",
        "t = x; x = y; y = t; a, b = b, a + b",
        "x = sum(A[i,j] * (A @ x)[j] - y[i] for j in A)",
        "x /= sum(x); y += 1; s = sum((y - A @ x)**2); a += 1",
    ],
)
@pytest.mark.parametrize("repeats", [1, 2, 3])
def test_statements_mean_what_they_do_in_python(text, repeats, laplacian):
    x, y, z = np.random.default_rng(1).random((3, 25))
    check(text, {"A": laplacian(5) / 8}, repeats, {"x": x, "y": y, "z": z, "a": 0.5, "b": 2})


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("strategy", ["csr", "sliced", "stencil", "runs"])
def test_the_work_on_rows_follows_a_product_in_any_format(dtype, strategy, laplacian):
    u, old = np.random.default_rng(2).random((2, 8100)).astype(dtype)
    text = "old = 2*u - old - 0.1 * (L @ u); u, old = old, u; energy = sum(u**2)"
    matrices = {"L": laplacian(90).astype(dtype)}
    check(text, matrices, 5, {"u": u, "old": old}, strategy=strategy, threads=2)


def test_reductions_have_the_same_bits_for_any_threads(laplacian):
    values = {"x": np.random.default_rng(3).normal(size=90000)}
    text = "x += 0.1 * (L @ x); x /= sqrt(sum(x * x)); s = sum(sum(sin(x[j]) for j in L))"
    first, *others = (run(text, {"L": laplacian(300)}, 3, values, threads=t) for t in (1, 2, 3, 7))
    assert all(other["s"] == first["s"] for other in others)


def test_a_busy_formula_is_compiled_in_the_background_and_then_cached(laplacian):
    x = np.ones(10000)
    for origin in ("compiled", "cache"):
        formula = spmv_jit.formula("x = cos(x) - 3 * tanh(L @ x) / 7", {"L": laplacian(100)})
        formula.run(1, x=x)
        assert formula.info("origin") == "interpreter"
        deadline = time.monotonic() + 60
        while formula.info("origin") == "interpreter" and time.monotonic() < deadline:
            formula.run(200, x=x)
        assert formula.info("origin") == origin
        del formula


def test_info_says_what_forced_each_pass(laplacian):
    formula = spmv_jit.formula("q = A @ p\nx += q / sum(p * q)\np = A @ x", {"A": laplacian(3)})
    assert formula.info()["assigned"] == "q p x"
    assert formula.run(0, p=np.ones(9), x=np.ones(9)) == {}
    assert formula.info()["passes"] == "3"
    _, second, third = formula.info("schedule").splitlines()
    assert "waits for the sum at line 2, column 10" in second
    assert "waits for the whole vector of the product at line 3, column 5" in third


@pytest.mark.parametrize("reorder", ["on", "off"])
def test_values_can_be_updated(reorder, laplacian):
    A, x, y = laplacian(20), np.arange(400.0), np.zeros(400)
    text = "y = A.T @ x + sum(A[i,j] * x[j] for j in A)"
    formula = spmv_jit.formula(text, {"A": A}, reorder=reorder)
    for as_given in (lambda B: B.data, sp.coo_array):
        A.data = np.random.default_rng(4).random(A.nnz) + A.data
        formula.update_values(A=as_given(A))
        formula.run(1, x=x, y=y)
        np.testing.assert_allclose(y, A.T @ x + A @ x)
    with pytest.raises(ValueError, match=r"same entries|pattern"):
        formula.update_values(A=sp.eye(400))


def test_ctrl_c_stops_a_run_after_a_whole_repeat():
    formula = spmv_jit.formula("x += 1; x, y = y, x; x += 1", {})
    x, y = np.zeros(1000), np.zeros(1000)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        formula.run(10**15, x=x, y=y)
    assert x[0] > 0 and (x == x[0]).all() and (y == x).all()
    assert formula.run(1, x=1, y=2) == {"x": 3, "y": 2}


def test_a_vector_that_cannot_be_updated_in_place_is_refused():
    formula, x = spmv_jit.formula("x += y", {}), np.zeros(8)
    for error, words, values in [
        (TypeError, "array of float64", {"x": [1.0], "y": 1}),
        (TypeError, "array of float64", {"x": x.astype("f"), "y": 1}),
        (ValueError, "contiguous", {"x": x[::2], "y": 1}),
        (ValueError, "writable", {"x": np.broadcast_to(x, 8), "y": 1}),
        (ValueError, "overlap", {"x": x[:5], "y": x[3:]}),
        (ValueError, "shape", {"x": x, "y": np.ones((8, 1))}),
        (TypeError, "complex128", {"x": x, "y": 1j}),
        (ValueError, "line 1, column 6: y is unknown", {"x": x}),
    ]:
        with pytest.raises(error, match=words):
            formula.run(1, **values)
    formula.run(1, x=x, y=range(8), unused=None)
    assert list(x) == list(range(8))


@pytest.mark.parametrize(
    ("name", "printed"),
    [("oscillators", r"is 0\.0\.\n.*is (0\.9|1\.0)"), ("shortest_paths", "Dijkstra's: True")],
)
def test_the_examples_run(name, printed, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))
    assert re.search(printed, capsys.readouterr().out)


def test_a_run_with_no_effect_warns_and_a_bare_matrix_is_refused():
    A, u = sp.identity(3, format="csr"), np.ones(3)
    with pytest.warns(UserWarning, match="no effect: give a vector for one of U"):
        spmv_jit.formula("U = u + A @ u", {"A": A}).run(1, u=u)
    with pytest.raises(TypeError, match="by their names"):
        spmv_jit.formula("u += A @ u", A)
