#!/bin/bash
# usage: machine_code.sh TEST-PROGRAM TOOLS
# Has test-cuda_nvrtc compile every kernel, and reports on their machine code. TOOLS is a Python
# environment with NVIDIA's nvdisasm.
set -euo pipefail
program=$(realpath "$1") tools=$2
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"

SPMV_JIT_TEST_CUBINS=$PWD "$program"
if ! nvdisasm=$(compgen -G "$tools/lib/*/site-packages/nvidia/*/bin/nvdisasm"); then
  echo "The check of machine code is skipped: $tools has no nvdisasm; ./dev test --all installs it"
  exit
fi
"$tools/bin/python" "$source/tests/cuda/machine_code.py" "$nvdisasm" ./*.cubin
