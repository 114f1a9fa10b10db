"""SciPy's own tests of CSR, on the subclasses, with every product planned: pytest scipy_suite.py

They follow SciPy's release closely, so they are run by hand and not by ./dev test.
"""

import warnings

import pytest
import spmv_jit
from scipy.sparse import SparseEfficiencyWarning
from scipy.sparse.tests import test_base as scipys
from spmv_jit import _storage


@pytest.fixture(autouse=True)
def planned_at_once(monkeypatch):
    monkeypatch.setenv("SPMV_JIT_OPTIONS", "strategy=sliced")
    monkeypatch.setattr(_storage, "_PRODUCTS_FOR_CHECKSUM", 1)


def on_subclass(tests, kind):
    """The tests make their matrices with `spcreator` and `csr_container`."""

    class Tests(tests):
        csr_container = kind

        @classmethod
        def spcreator(cls, *arguments, **keywords):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", SparseEfficiencyWarning)
                return kind(*arguments, **keywords)

    Tests.init_class()
    return Tests


TestArray = on_subclass(scipys.TestCSR, spmv_jit.csr_array)
TestMatrix = on_subclass(scipys.TestCSRMatrix, spmv_jit.csr_matrix)


class TestUnsorted(scipys._NonCanonicalCSMixin, TestArray):
    pass
