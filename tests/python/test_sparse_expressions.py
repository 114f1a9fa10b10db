"""The sparse types survive conversions, expressions and other libraries' code."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import spmv_jit
from scipy.sparse.csgraph import laplacian as graph_laplacian
from scipy.sparse.linalg import aslinearoperator, lsqr
from sparse_checks import check, is_planned


@pytest.mark.parametrize(
    "convert",
    [
        lambda A: A.copy(),
        lambda A: A.astype(np.float32),
        lambda A: A.tocsc().tocsr(),
        lambda A: A.T.conj().T,
        lambda A: (-A.tocoo().T).tocsc(),
        lambda A: graph_laplacian(abs(spmv_jit.csr_matrix(A)[:17]), normed=True).tocsr().sign(),
        lambda A: 2 * A[:20],
        lambda A: spmv_jit.csr_matrix(A),
        lambda A: aslinearoperator(A).H.A.T,
        lambda A: pickle.loads(pickle.dumps(A, 5)),
        copy.deepcopy,
        copy.copy,
    ],
)
def test_conversions_keep_the_plans_coming(eager, matrix, convert):
    A = spmv_jit.csr_array(matrix())
    check(A, A.toarray())
    B = convert(A)
    check(B, B.toarray())
    check(B, B.toarray(), 4)
    assert is_planned(B) and is_planned(B, transposed=True)


EXPRESSIONS = [
    "A - I", "I - 2 * A", "I + A", "D @ A", "A @ D", "D @ A @ D", "D * A", "A.T @ A", "D @ A.T",
    "S - A", "S + A", "S @ A", "S * A", "A - S", "A @ S", "A.multiply(d[:, None])", "A.multiply(d)",
    "A.multiply(S)", "A / 2",
]  # fmt: skip


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("expression", [*EXPRESSIONS, "A / d[:, None]"])
def test_an_expression_keeps_the_type_and_has_scipys_result(eager, matrix, kind, expression):
    d, S = 2.0 ** (np.arange(17) % 3), getattr(sp, f"csr_{kind}")(matrix(shape=(17, 17)))
    names = {"d": d, "S": S}
    names |= {n: getattr(sp, f"dia_{kind}")((v, 0), (17, 17)) for n, v in (("D", d), ("I", d / d))}
    theirs = getattr(sp, f"csr_{kind}")(matrix(shape=(17, 17)))
    ours = getattr(spmv_jit, f"csr_{kind}")(theirs)
    got, wanted = (eval(expression, names | {"A": A}) for A in (ours, theirs))
    if not sp.issparse(wanted):
        pytest.skip("this release of SciPy makes the result dense")
    assert type(got).__module__ == "spmv_jit" != type(wanted).__module__
    assert sp.isspmatrix(got) == sp.isspmatrix(wanted)
    check(got, wanted.toarray())
    assert is_planned(got)
    check(ours, theirs.toarray())
    assert is_planned(ours)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", ["dia", "coo", "csc", "csr"])
def test_a_large_product_from_the_left_is_scipys(laplacian, kind, format):
    theirs = getattr(sp, f"csr_{kind}")(laplacian(80))
    S = getattr(sp, f"{format}_{kind}")(sp.diags([np.arange(6400.0) % 3] * 2, [0, 1], (6400, 6400)))
    got, wanted = getattr(spmv_jit, f"csr_{kind}")(theirs).__rmatmul__(S), S @ theirs
    assert isinstance(got, getattr(spmv_jit, f"{wanted.format}_{kind}"))
    assert got.nnz == wanted.nnz and not (got != wanted).nnz


def test_coordinates_are_pickled_as_scipys(matrix):
    theirs = matrix()
    pickled = pickle.dumps(spmv_jit.csr_array(theirs).tocoo())
    assert b"spmv_jit" not in pickled
    assert np.array_equal(pickle.loads(pickled).toarray(), theirs.toarray())


def test_the_adjoint_that_a_solver_takes_shares_the_plans(eager, matrix):
    theirs, b = matrix(), np.ones(23)
    ours = spmv_jit.csr_array(theirs)
    assert np.allclose(*(lsqr(A, b, atol=1e-12, btol=1e-12)[0] for A in (ours, theirs)))
    assert is_planned(ours) and is_planned(ours, transposed=True)


def test_other_libraries_take_them(eager, laplacian):
    import pyamg
    from sklearn.decomposition import TruncatedSVD
    from sknetwork.ranking import PageRank

    theirs = sp.csr_matrix(laplacian(12))
    ours = spmv_jit.csr_matrix(theirs)
    values = [TruncatedSVD(3, random_state=0).fit(A).singular_values_ for A in (ours, theirs)]
    assert np.allclose(*values) and ours._storage.contents._watch.plans.made
    assert np.allclose(*(PageRank().fit_predict(abs(A)) for A in (ours, theirs)))
    x = pyamg.smoothed_aggregation_solver(ours).solve(np.ones(144), tol=1e-10, accel="cg")
    assert np.allclose(theirs @ x, 1)


def test_solvers_take_them_and_operators(matrix):
    A = matrix(complex, (17, 17)) + 20 * sp.eye(17)
    b, operator = np.arange(17.0), spmv_jit.compile(A)
    for given, meant in ((spmv_jit.csr_array(A), A), (operator, A), (operator.H, A.conj().T)):
        assert np.allclose(meant @ spmv_jit.solve(given, b).x, b, atol=1e-6)
        assert np.allclose(meant @ spmv_jit.Solver(given).solve(b).x, b, atol=1e-6)
    scores = spmv_jit.rank(abs(A).T)
    assert np.allclose(spmv_jit.rank(spmv_jit.compile(abs(A)).T), scores)
    assert np.allclose(spmv_jit.rank(spmv_jit.csr_matrix(abs(A)).T), scores)
    with pytest.raises(TypeError, match="is an inverse"):
        spmv_jit.solve(spmv_jit.compile(A, inverse="sgs"), b)


def test_a_solver_takes_a_sparse_right_hand_side_and_a_hierarchy(laplacian):
    import pyamg

    A, b = laplacian(20), sp.csr_array(np.eye(400)[:, :1])
    found = spmv_jit.solve(
        A, b, method="cg", preconditioner=pyamg.smoothed_aggregation_solver(sp.csr_matrix(A))
    )
    assert np.allclose(A @ found.x, b.toarray()[:, 0], atol=1e-7) and found.iterations < 20
