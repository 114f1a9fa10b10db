#!/bin/bash
# usage: repair-wheel.sh PYTHON WHEEL FOLDER
# Writes a copy of the wheel that holds the libraries that it needs. Those of its optional plug-ins
# are left out: each is used if the machine has it. PYTHON must have auditwheel and patchelf.
set -euo pipefail
excluded=()
for library in libarchive liblapack libopenblas libcuda libnvrtc libcublas; do excluded+=(--exclude "$library.so*"); done
PATH=$(dirname "$1"):$PATH "$1" -m auditwheel repair --strip "${excluded[@]}" --wheel-dir "$3" "$2"
