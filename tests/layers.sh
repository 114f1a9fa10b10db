#!/bin/bash
# usage: layers.sh [SOURCE-FOLDER]
# Checks the #include lines against the table of layers in docs/architecture.md, and that only
# the back ends ask which device they are on.
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"

# The rank of each layer is its row in the table, which begins with the lowest.
declare -A rank=()
# shellcheck disable=SC2016 # The backquotes are Markdown.
while read -r folder; do
  rank[$folder]=${#rank[@]}
done < <(sed -n '/^## Layers/,/^## /s/^| `\([a-z/]*\)\/` |.*/\1/p' docs/architecture.md)

failures=0
fail() {
  echo "$1"
  failures=$((failures + 1))
}

# Sets `layer` to the innermost folder of the table that holds a file, or to nothing.
find_layer() {
  layer=$1
  while [[ -n $layer && -z ${rank[$layer]:-} ]]; do
    if [[ $layer == */* ]]; then layer=${layer%/*}; else layer=; fi
  done
}

# Prints "FILE HEADER" for each include of one of the project's own headers by its path.
includes() {
  grep -rE --include='*.[ch]' --include='*.cpp' --include='*.cuh' --exclude-dir='build*' --exclude-dir='.?*' \
    '^ *# *include *["<][a-z_]+/' . | sed -E 's|^\./([^:]*):[^"<]*["<]([^">]*).*|\1 \2|' |
    while read -r file header; do
      if [ -e "$header" ]; then echo "$file $header"; fi
    done
}

all=$(includes)
while read -r file header; do
  find_layer "$file"
  from=$layer
  find_layer "$header"
  if [ -z "$from" ] || [ -z "$layer" ]; then
    fail "$file includes $header, but the table of layers does not have the folders of both"
  elif ((rank[$layer] > rank[$from])); then
    fail "$file includes $header, but $layer/ is a higher layer than $from/"
  elif [[ $from =~ ^(bindings|examples)$ && $layer != "$from" ]]; then
    fail "$file includes $header, but $from/ may use only the public headers"
  fi
done <<<"$all"

# A module is x.c with x.h. tsort fails if it cannot put the modules in order, and names the cycle.
if ! cycle=$(sed -nE 's|^(runtime/\S*)\.[ch] (runtime/\S*)\.h$|\1 \2|p' <<<"$all" | tsort 2>&1 >/dev/null); then
  fail "modules of runtime/ include each other:"$'\n'"$cycle"
fi

# Outside the back ends, a device may be named only to label a row of a table. So its name stands in
# no comparison, and nor does the option or a kind of device stand as a condition.
named='(DEVICE_(CPU|CUDA)|SIMD_CUDA|&[cg]pu_backend)'
kind='(device_kind_of\([^()]*\)|\S*(options|parsed|target)(->|\.)device|\S*is_cuda)'
while read -r question; do
  fail "$question"$'\n'"    asks which device it is on; put the difference in a table"
done < <(grep -rnE --include='*.[ch]' --exclude-dir=backends \
  "([=!]=|case) $named|$named [=!]=|(if \(|&& |\|\| )!?$kind(\)| &&| \|\|| [<>])|$kind \?" \
  matrix multigrid codegen jit files runtime solvers formulas cli)

echo "$(wc -l <<<"$all") includes in ${#rank[@]} layers were checked, with $failures failures"
((failures == 0))
