#!/bin/bash
# usage: bare-wheel.sh WHEEL FOLDER
# Tries a repaired wheel in a new Debian tree that has only Python, and again once the tree has been
# given Debian's default Clang. It needs root, and debootstrap.
set -euo pipefail
wheel=$(realpath "$1") tree=$2
# shellcheck disable=SC2016 # apt expands this.
mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | head -n 1)
# shellcheck source=/dev/null
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")

rm -rf "$tree"
debootstrap --variant=minbase --include=python3 "$suite" "$tree" "$mirror" >/dev/null
cp /etc/resolv.conf /etc/hosts "$tree/etc"
python3 -m pip install -q --disable-pip-version-check --target "$tree/packages" "$wheel"

# expect ORIGIN JIT
expect() {
  chroot "$tree" env -i PATH=/usr/bin PYTHONPATH=/packages python3 -c "
import numpy as np, scipy.sparse as sp, spmv_jit
line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(300, 300))
A, x = sp.kronsum(line, line, 'csr'), np.arange(90000.0)
operator = spmv_jit.compile(A, jit='$2', cache=False)
print(operator)
assert operator.info('origin') == '$1' and np.array_equal(operator @ x, A @ x)
assert spmv_jit.solve(A, x, method='direct').residual <= 1e-8
assert spmv_jit.solve(A, x, method='cg', preconditioner='ic0').residual <= 1e-8"
}

if compgen -G "$tree/usr/lib/*/libLLVM*" || compgen -G "$tree/usr/lib/*/libarchive*" || compgen -G "$tree/usr/lib/*/libgomp*"; then
  echo "The tree is not bare." >&2 && exit 1
fi
expect prebuilt auto
chroot "$tree" apt-get install -y -qq --no-install-recommends clang >/dev/null 2>&1
expect compiled required
