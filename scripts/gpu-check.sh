#!/bin/bash
# Checks and times the CUDA back end, from the folder that "./dev gpu-bundle" makes.
#
#   ./gpu-check.sh [FOLDER-OF-MATRICES]
#
# It needs the NVIDIA driver and the CUDA toolkit, and takes at most 8 minutes. Logs and CSV go to
# $RESULTS, by default ./results, and into one archive beside it.
# REHEARSAL=1 uses small matrices, for the test doubles.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
results=${RESULTS:-$PWD/results}
toolkit=${CUDA_HOME:-/usr/local/cuda}
mkdir -p "$results"
export PATH=$here/bin:$toolkit/bin:$PATH LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit/lib64:$here/lib
export SPMV_JIT_TEST_DEVICE=cuda SPMV_JIT_CACHE_DIR=$results/cache

# These have about the row lengths of the three sets of ratings that Yu and others measured.
large=(--large) graphs=(gen:rmat:16:degree=143:variable gen:rmat:23:degree=3:variable gen:rmat:18:degree=209:variable)
suites=(conformance parameters operations solvers cuda_streams)
if [ -n "${REHEARSAL:-}" ]; then
  large=(gen:laplace2d:40 gen:mesh:200:unknowns=3) graphs=(gen:rmat:8:variable) suites=(solvers cuda_streams)
fi

# step NAME SECONDS COMMAND...: runs it within its share of the time, and notes how it went.
step() {
  local name=$1 seconds=$2 start=$SECONDS outcome=passed
  shift 2
  CK_LOG_FILE_NAME=- timeout "$seconds" "$@" >"$results/$name.log" 2>&1 || outcome="FAILED with status $?"
  printf '%-24s %4d s  %s\n' "$name" $((SECONDS - start)) "$outcome" >>"$results/summary"
}

: >"$results/summary"
step doctor 20 sh -c 'spmv-jit doctor | tee /dev/stderr | grep -q "gpu jit *yes"'

# The checks run side by side; the benchmarks have the GPU to themselves.
for suite in "${suites[@]}"; do step "$suite" 190 "test-$suite" & done
if command -v compute-sanitizer >/dev/null; then
  for tool in memcheck racecheck synccheck initcheck; do
    step "$tool" 190 env CK_FORK=no compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no test-cuda_streams &
  done
elif [ -n "${REHEARSAL:-}" ]; then
  echo "compute-sanitizer is skipped: it is not installed" >>"$results/summary"
else
  step compute-sanitizer 1 sh -c 'echo "It is not installed, and part of the check needs it." && false'
fi
wait
step peers 190 spmv-bench-gpu --csv "$results/peers.csv" "${large[@]}" "$@"
step graphs 60 spmv-bench-gpu --mode strategies --csv "$results/graphs.csv" "${graphs[@]}"

rm -rf "$results/cache"
tar -C "$results" -czf "$results.tar.gz" .
awk '/FAILED/ { print $1 }' "$results/summary" | while read -r name; do
  echo "== $name" && grep -v ':P:' "$results/$name.log" | tail -n 6 | cut -c1-300
done
grep -h '^  gpu  ' "$results/doctor.log"
cat "$results/peers.log" "$results/graphs.log" "$results/summary"
! grep -q FAILED "$results/summary"
