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

large=(--large)
definite=(gen:laplace3d:160 gen:stencil27:100 gen:laplace2d:500)
for_formulas=(gen:laplace2d:3000 gen:mesh:1000000 gen:rmat:19:variable)
for_threads=(gen:laplace2d:300 gen:stencil27:80 gen:laplace3d:128:variable gen:mesh:120000:unknowns=3 gen:rmat:19:variable)
# These have about the row lengths of the three sets of ratings that Yu and others measured.
graphs=(gen:rmat:16:degree=143:variable gen:rmat:23:degree=3:variable gen:rmat:18:degree=209:variable)
suites=(conformance parameters operations solvers formulas cuda_streams cuda_iterations)
if [ -n "${REHEARSAL:-}" ]; then
  large=(gen:laplace2d:40 gen:mesh:200:unknowns=3) graphs=(gen:rmat:8:variable) definite=(gen:laplace2d:30)
  for_formulas=(gen:laplace2d:40) for_threads=(gen:laplace2d:300) suites=(solvers formulas cuda_streams cuda_iterations)
fi

# step NAME DEADLINE COMMAND...: runs it until that second of the script, and notes how it went. So the
# time that one step leaves goes to the next.
step() {
  local name=$1 seconds=$(($2 > SECONDS ? $2 - SECONDS : 1)) start=$SECONDS outcome=passed
  shift 2
  CK_LOG_FILE_NAME=- timeout -k 2 "$seconds" "$@" >"$results/$name.log" 2>&1 || outcome="FAILED with status $?"
  printf '%-28s %4d s  %s\n' "$name" $((SECONDS - start)) "${outcome/with status 124/for lack of time}" >>"$results/summary"
}

# bench MODE DEADLINE ARGUMENTS...
bench() { step "$1-times" "$2" spmv-bench-gpu --mode "$1" --csv "$results/$1.csv" "${@:3}"; }

: >"$results/summary"
step doctor 20 sh -c 'spmv-jit doctor | tee /dev/stderr | grep -q "gpu jit *yes"'

# The checks run side by side; the benchmarks have the GPU to themselves.
for suite in "${suites[@]}"; do step "$suite" 160 "test-$suite" & done
if command -v compute-sanitizer >/dev/null; then
  for pair in {memcheck,racecheck,synccheck,initcheck}-streams {memcheck,racecheck}-iterations; do
    step "$pair" 160 env CK_FORK=no compute-sanitizer --tool "${pair%-*}" --error-exitcode 1 --report-api-errors no "test-cuda_${pair#*-}" &
  done
elif [ -n "${REHEARSAL:-}" ]; then
  echo "compute-sanitizer is skipped: it is not installed" >>"$results/summary"
else
  step compute-sanitizer 160 sh -c 'echo "It is not installed, and part of the check needs it." && false'
fi
wait
bench peers 300 "${large[@]}" "$@"
bench solves 350 "${definite[@]}"
bench formulas 385 "${for_formulas[@]}"
# The bundle has no LLVM, so the CPU has its prebuilt kernels.
bench threads 425 --no-compiler "${for_threads[@]}"
bench strategies 470 "${graphs[@]}"

rm -rf "$results/cache"
tar -C "$results" -czf "$results.tar.gz" .
failed=$(awk '/FAILED/ { print $1 }' "$results/summary")
if [ -n "$failed" ]; then echo "FAILED: ${failed//$'\n'/ }"; else echo "Every step passed."; fi
grep -h '^  gpu  ' "$results/doctor.log"
for name in $failed; do
  printf '\n== %s failed\n' "$name" && grep -v ':P:' "$results/$name.log" | tail -n 6 | cut -c1-300
done
for mode in peers solves formulas threads strategies; do
  printf '\n== %s\n' "$mode" && cat "$results/$mode-times.log"
done
printf '\n== steps\n' && cat "$results/summary"
[ -z "$failed" ]
