#!/bin/bash
# "lint" checks all of the code, tests too; "format" rewrites it.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
. scripts/packages.sh

files() { git ls-files --cached --others --exclude-standard "$@"; }

# One version, since each formats a little differently.
install_packages git clang-format-19
tools=build/lint-tools
install_from_pypi $tools 'ruff==0.17.*' 'mypy==2.5.*' numpy scipy-stubs mkl-include
if [ "$1" = format ]; then
  files '*.[ch]' '*.[ch]pp' '*.cuh' | xargs clang-format-19 -i
  $tools/bin/ruff check --quiet --no-cache --select I --fix
  $tools/bin/ruff format --quiet --no-cache
  exit
fi
files '*.[ch]' '*.[ch]pp' '*.cuh' | xargs clang-format-19 --dry-run --Werror
$tools/bin/ruff format --check --no-cache
$tools/bin/ruff check --no-cache
$tools/bin/mypy --cache-dir build/mypy

install_for_testing
install_for_bindings
install_packages clang-tidy-19 libomp-19-dev shellcheck
files dev .ci/run '*.sh' | xargs shellcheck -x

# clang-tidy sees whatever the fullest build compiles. That needs only oneMKL's headers.
cmake -S . -B build/lint -G Ninja --log-level=WARNING -DSPMV_JIT_PYTHON=ON -DSPMV_JIT_BENCH=ON -DSPMV_JIT_MKL="$PWD/$tools" >/dev/null
{
  files '*.c' '*.cpp' | while read -r file; do
    if grep -qF "\"$PWD/$file\"" build/lint/compile_commands.json; then echo "$file"; else echo "$file is not built here, so clang-tidy skips it" >&2; fi
  done
} | xargs -P "$(nproc)" -n 4 clang-tidy-19 -p build/lint --quiet 2> >(grep -v 'warnings\? generated' >&2)
echo "The linters found nothing."
