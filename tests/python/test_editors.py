"""What an editor or a reader at the prompt sees."""

import pydoc
import re

import numpy as np
import pytest
import spmv_jit


def test_help_shows_every_public_name():
    text = pydoc.plain(pydoc.render_doc(spmv_jit))
    assert all(
        re.search(rf"^    (class )?{name}\(", text, re.MULTILINE) for name in spmv_jit.__all__
    )


def test_the_typed_options_are_those_of_the_library(laplacian):
    with pytest.raises(ValueError, match="colour") as raised:
        spmv_jit.Solver(laplacian(3), colour="red")
    keys = set(re.findall(r"\w+", str(raised.value).rpartition(" are ")[2])) - {"and"}
    not_words = {"copy", "atol", "near_null_space", "null_space"}
    assert keys == set(spmv_jit.SolveOptions.__annotations__) - not_words


def test_info_gives_numbers_as_numbers(laplacian):
    operator, solver = spmv_jit.compile(laplacian(9), threads=1), spmv_jit.Solver(laplacian(9))
    solver.solve(np.ones(81))
    facts = operator.info()
    assert facts["threads"] == 1 and facts["setup_seconds"] > 0 and "method" not in facts
    assert facts["reason"] == operator.info("reason") and operator.info("threads") == "1"
    assert solver.info()["outcome"] == "converged" and solver.info()["threads"] == 1


def test_a_keyword_of_networkxs_is_answered_with_its_name_here(laplacian):
    with pytest.raises(ValueError, match="NetworkX's alpha is called restart"):
        spmv_jit.rank(abs(laplacian(3)), alpha=0.85)


def test_an_operator_has_a_diagonal_and_takes_its_scalars_by_position(matrix):
    A = matrix(complex)
    operator, x, y = spmv_jit.compile(A), np.ones(17), np.ones(23, complex)
    assert np.array_equal(operator.H.diagonal(2), A.conj().T.diagonal(2))
    assert np.array_equal(operator.apply(x, y, 2, 3), 2 * (A @ x) + 3)
