#!/bin/bash
# usage: older_toolkit.sh [VERSION]
# Checks that every C file which may include a CUDA header compiles against the headers of an older
# toolkit: 12.0 (the default), 12.4 or 12.9. They come from NVIDIA's packages on PyPI, and are kept
# under build/. The exit status is 77 if they cannot be fetched.
set -euo pipefail
cd "$(dirname "$0")/../.."
version=${1:-12.0}
folder=$PWD/build/cuda-$version

skip() {
  echo "older_toolkit is skipped: $1"
  exit 77
}

# cuSPARSE has version numbers of its own.
case $version in
12.0) cusparse=12.0.1.140 ;;
12.4) cusparse=12.3.1.170 ;;
12.9) cusparse=12.5.10.65 ;;
*) echo "usage: older_toolkit.sh [12.0 | 12.4 | 12.9]" >&2 && exit 2 ;;
esac

# Only the headers are kept, since the libraries take most of a gigabyte.
fetch_headers() {
  local wheels=$folder/wheels
  rm -rf "$folder"
  python3 -m venv "$wheels/venv" || skip "python3 cannot make a virtual environment; install python3-venv"
  "$wheels/venv/bin/pip" download -q --disable-pip-version-check --no-cache-dir --no-deps \
    --only-binary :all: --platform manylinux1_x86_64 --platform manylinux2014_x86_64 \
    --platform manylinux2010_x86_64 --platform manylinux_2_27_x86_64 --dest "$wheels" \
    nvidia-{cuda-runtime,cuda-nvcc,cuda-nvrtc,cublas}-cu12=="$version.*" nvidia-cusparse-cu12=="$cusparse" ||
    skip "pip could not download the packages of CUDA $version"
  python3 - "$wheels" <<'END'
import pathlib, sys, zipfile
for path in pathlib.Path(sys.argv[1]).glob("*.whl"):
    with zipfile.ZipFile(path) as wheel:
        wheel.extractall(sys.argv[1], [name for name in wheel.namelist() if "/include/" in name])
END
  mkdir "$wheels/include"
  cp -r "$wheels"/nvidia/*/include/. "$wheels/include"
  mv "$wheels/include" "$folder"
  rm -r "$wheels"
}

if [ ! -d "$folder/include" ]; then fetch_headers; fi
grep -q "define CUDA_VERSION ${version%.*}0${version#*.}0" "$folder/include/cuda.h"

mapfile -t sources < <(grep -rlE --include='*.c' \
  '#include (<(cuda|cublas|cusparse|nvrtc)[a-z0-9_]*\.h>|"tests/cuda/)' bench jit runtime solvers tests)
"${CC:-cc}" -fsyntax-only -std=gnu11 -Wall -Wextra -Wno-missing-field-initializers -Werror \
  -I. -Iinclude -Ibuild/generated/include -isystem "$folder/include" -D_GNU_SOURCE \
  -D{SPMV_JIT_LIBDIR,SPMV_JIT_SOURCE,DOUBLES_FOLDER,DOUBLE_FLAGS}='""' "${sources[@]}"
echo "${#sources[@]} files compile against the headers of CUDA $version"
