#!/bin/bash
# usage: python.sh PYTHON
# pip builds a wheel from a git URL and installs it. With the source gone, tests/python runs on that.
set -euo pipefail
python=$1
if [ ! -x "$python" ]; then echo "python is skipped: there is no $python; ./dev test --all makes it" && exit 77; fi
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/support/scratch.sh"

copy_as_repository origin
quietly "$python" -m pip wheel --no-deps --no-build-isolation --config-settings=cmake.build-type=MinSizeRel "git+file://$PWD/origin"
rm -rf origin
quietly "$python" -m pip install --no-deps --target installed ./*.whl
test -e installed/spmv_jit/py.typed
PYTHONPATH=$PWD/installed PYTHONDONTWRITEBYTECODE=1 "$python" -m pytest -q "$source/tests/python"
