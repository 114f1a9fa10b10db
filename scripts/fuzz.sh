#!/bin/bash
# usage: fuzz.sh BUILD-FOLDER [SECONDS]
# Runs each harness for that long, keeping its corpus; or else briefly, from a fixed seed.
set -euo pipefail
build=$1
seeds=$(cd "$(dirname "$0")/../tests/fuzz/seeds" && pwd)
for folder in "$seeds"/*; do
  name=${folder##*/}
  corpus=$build/corpus/$name
  length=(-max_total_time="${2:-}")
  if [ $# -lt 2 ]; then
    corpus=$build/brief-corpus/$name length=(-seed=1 -runs=5000)
    rm -rf "$corpus"
  fi
  mkdir -p "$corpus"
  if ! OMP_NUM_THREADS=1 "$build/bin/fuzz-$name" "${length[@]}" -timeout=20 -artifact_prefix="$build/" \
    "$corpus" "$folder" &>"$build/$name.log"; then
    tail -n 60 "$build/$name.log" && exit 1
  fi
  echo "$name: $(tail -n 1 "$build/$name.log")"
done
