#!/bin/bash
# usage: python.sh PYTHON TORCH-PYTHON
# pip builds a wheel from a git URL, and auditwheel repairs it. With the source gone, tests/python
# runs on that wheel, and tests/torch does too, under the Python that has PyTorch.
set -euo pipefail
python=$1 torch_python=$2
if [ ! -x "$python" ]; then echo "python is skipped: there is no $python; ./dev test --all makes it" && exit 77; fi
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/support/scratch.sh"

copy_as_repository origin
quietly "$python" -m pip wheel --no-deps --no-build-isolation --config-settings=cmake.build-type=MinSizeRel "git+file://$PWD/origin"

# On a machine that lacks a library, the build says what to install.
mkdir nothing
if PKG_CONFIG_LIBDIR=$PWD/nothing cmake -S origin -B lacking -G Ninja >lacking.log 2>&1; then false; fi
grep -q 'apt-get install libxxhash-dev libjansson-dev libarchive-dev zlib1g-dev' lacking.log
rm -rf origin

quietly "$source/scripts/repair-wheel.sh" "$python" ./*.whl repaired
quietly "$python" -m pip install --no-deps --target installed repaired/*.whl
test -e installed/spmv_jit/py.typed
test -e installed/spmv_jit-*.dist-info/licenses/bindings/python/licenses/SuiteSparse.txt
# The extension, the linker and the sparse LU need only the C library and what the wheel holds.
ldd installed/spmv_jit/_core*.so installed/spmv_jit/spmv-jit/{orc-*,klu}.so >needed
if grep '=>' needed | grep -v -e "$PWD/installed" -e 'lib[cm]\.so'; then false; fi

export PYTHONPATH=$PWD/installed PYTHONDONTWRITEBYTECODE=1
"$python" -m pytest -q "$source/tests/python"
if [ -x "$torch_python" ]; then
  "$torch_python" -m pytest -q "$source/tests/torch"
else
  echo "The tests of PyTorch are skipped: there is no $torch_python, which needs micromamba"
fi
