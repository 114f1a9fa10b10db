"""Lets threadpoolctl, and so scikit-learn, see and limit the library's threads."""

from contextlib import suppress

from . import _core

with suppress(ImportError):  # It is optional, and takes controllers from version 3.2 on.
    from threadpoolctl import LibController, register

    class _Controller(LibController):  # type: ignore[misc]
        """As with OpenMP's, a limit holds for the thread that sets it."""

        user_api = "openmp"
        internal_api = "spmv_jit"
        filename_prefixes = ("_core",)
        check_symbols = ("spmv_thread_limit",)

        def get_num_threads(self) -> int:
            return int(self.dynlib.spmv_thread_limit())

        def set_num_threads(self, num_threads: int) -> None:
            # A limit that changes nothing is lifted, so that none is left after a `with` block.
            self.dynlib.spmv_set_thread_limit(0)
            if num_threads != self.get_num_threads():
                self.dynlib.spmv_set_thread_limit(num_threads)

        def get_version(self) -> str:
            return _core.version

    register(_Controller)
