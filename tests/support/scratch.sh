# shellcheck shell=bash
# For tests that act as a user would: in a folder of their own, outside the checkout.
source=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
set -o errtrace
trap 'echo "failed at line $LINENO"; tail -n 30 "$scratch/log"' ERR
cd "$scratch" || exit
unset LD_LIBRARY_PATH SPMV_JIT_OPTIONS

quietly() { "$@" >"$scratch/log" 2>&1; }

# Copies the working tree, with what is not yet committed, into a new repository.
copy_as_repository() {
  mkdir "$1"
  tar -C "$source" --exclude=./.git --exclude='./build*' -c . | tar -C "$1" -x
  quietly git -C "$1" init
  quietly git -C "$1" add .
  quietly git -C "$1" -c user.name=test -c user.email=test@example.invalid commit -m copy
}
