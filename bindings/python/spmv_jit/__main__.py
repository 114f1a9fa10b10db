"""The spmv-jit tool, which the wheel carries for `doctor`, `cache` and the rest."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    os.execv(Path(__file__).parent / "bin" / "spmv-jit", ["spmv-jit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
