#!/bin/bash
# gpu-bundle.sh BUILD FOLDER: gathers the GPU's programs, and what they need beyond glibc and CUDA.
set -euo pipefail
build=$1 folder=$2
rm -rf "${folder:?}/bin" "${folder:?}/lib"
mkdir -p "$folder/bin" "$folder/lib/spmv-jit"
for program in spmv-jit spmv-bench-gpu test-{conformance,parameters,operations,solvers,formulas,cuda_streams,cuda_iterations}; do
  strip -o "$folder/bin/$program" "$build/bin/$program"
done
cp "$build"/lib/spmv-jit/{cuda,nvrtc,cublas,unpack}.so "$folder/lib/spmv-jit"
cp "$(dirname "$0")/gpu-check.sh" "$folder"
ldd "$folder"/bin/* "$folder/lib/spmv-jit/unpack.so" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|cu[a-zA-Z]*|nv[a-zA-Z]*)\.so/ { print $3 }' |
  sort -u | xargs -r cp -L -t "$folder/lib"
echo "$folder is $(du -sm "$folder" | cut -f1) MB. Copy it to a machine with a GPU, and run gpu-check.sh there."
