#!/bin/bash
# usage: repair-wheel.sh PYTHON WHEEL FOLDER
# Writes a copy of the wheel that holds the libraries that it needs, with KLU's among them. Those of
# its other plug-ins are left out: each is used if the machine has it. PYTHON must have auditwheel
# and patchelf.
set -euo pipefail
if ! "$1" -m zipfile --list "$2" | grep '/klu\.so ' >/dev/null; then
  echo "The wheel has no sparse LU. Install libsuitesparse-dev, and build it again." >&2 && exit 1
fi
excluded=()
for library in libarchive liblapack libopenblas libcuda libnvrtc libcublas; do excluded+=(--exclude "$library.so*"); done
PATH=$(dirname "$1"):$PATH "$1" -m auditwheel repair --strip "${excluded[@]}" --wheel-dir "$3" "$2"
