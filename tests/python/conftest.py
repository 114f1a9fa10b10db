import numpy as np
import pytest
import scipy.sparse as sp

pytest.register_assert_rewrite("sparse_checks")


@pytest.fixture(autouse=True, scope="session")
def cache_of_its_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPMV_JIT_CACHE_DIR", str(tmp_path_factory.mktemp("spmv") / "cache"))
        patch.delenv("SPMV_JIT_OPTIONS", raising=False)
        yield


@pytest.fixture
def integers():
    """Small whole numbers in any type, so that every product is exact."""
    rng = np.random.default_rng(1)

    def draw(shape, dtype=np.float64):
        numbers = rng.integers(0 if np.dtype(dtype).kind in "bu" else -4, 5, shape)
        if np.dtype(dtype).kind == "c":
            numbers = numbers + 1j * rng.integers(-4, 5, shape)
        return numbers.astype(dtype)

    return draw


@pytest.fixture
def matrix(integers):
    def draw(dtype=np.float64, shape=(23, 17)):
        return sp.csr_array(integers(shape, dtype) * (integers(shape) > 2))

    return draw


@pytest.fixture
def laplacian():
    def make(side):
        line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
        return sp.csr_array(sp.kronsum(line, line))

    return make


@pytest.fixture
def eager(monkeypatch):
    """Even a small matrix is packed at once, so that a stale plan would give a wrong product."""
    monkeypatch.setenv("SPMV_JIT_OPTIONS", "strategy=sliced")
