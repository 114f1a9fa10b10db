# shellcheck shell=bash
# What each job needs from Debian or Ubuntu, and installing the part of it that is missing.

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

as_root() { if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi; }

refresh_package_lists() {
  if [ -z "${lists_are_fresh:-}" ]; then as_root apt-get update -qq >&2; fi
  lists_are_fresh=yes
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here, so these must be installed already: $*" >&2
    return
  fi
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  if [ ${#missing[@]} -eq 0 ]; then return; fi
  echo "Installing ${missing[*]}" >&2
  refresh_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# install_llvm VERSION: fails quietly if this distribution does not have that one.
install_llvm() {
  if ! is_installed "llvm-$1-dev"; then
    command -v apt-get >/dev/null && refresh_package_lists && apt-cache show "llvm-$1-dev" &>/dev/null || return 1
  fi
  install_packages "clang-$1" "llvm-$1-dev"
}

# install_from_pypi FOLDER PIP-ARGUMENT...: into a virtual environment, once.
install_from_pypi() {
  local folder=$1
  shift
  if [ "$(cat "$folder/installed" 2>/dev/null)" = "$*" ]; then return; fi
  install_packages python3-venv
  echo "Installing from PyPI, into $folder: $*" >&2
  python3 -m venv "$folder"
  "$folder/bin/pip" install -q --disable-pip-version-check "$@"
  echo "$*" >"$folder/installed"
}

install_for_running() {
  install_packages gcc libc6-dev cmake ninja-build pkg-config libarchive-dev zlib1g-dev libxxhash-dev libjansson-dev libopenblas-dev libsuitesparse-dev
  local headers version
  for headers in /usr/lib/llvm-*/include/llvm-c/LLJIT.h; do
    version=${headers//[^0-9]/}
    if [ "${version:-0}" -ge 14 ] && command -v "clang-$version" >/dev/null; then return; fi
  done
  install_llvm 19 || install_packages clang llvm-dev
}

install_for_testing() {
  install_for_running
  install_packages ccache check g++ libboost-context-dev bzip2 xz-utils zstd zip locales
}

# MPI, PETSc, Eigen, Fortran and Python.
install_for_bindings() {
  install_packages openmpi-bin libopenmpi-dev libpetsc-real-dev libeigen3-dev gfortran python3-dev python3-venv
}

install_for_all_tests() {
  install_for_testing
  install_for_bindings
  install_packages git dpkg-dev file
  install_llvm 14 || echo "LLVM 14 is not available here, so it is not tested" >&2
  if install_llvm 19; then install_packages libomp-19-dev; else echo "LLVM 19 is not available here, so it is not tested" >&2; fi
  if [ "$(uname -m)" = x86_64 ]; then install_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross; fi
}

# install_python_tools FOLDER
install_python_tools() {
  install_from_pypi "$1" numpy scipy numba pytest scikit-build-core networkx pandas \
    pyamg scikit-fem scikit-learn scikit-network auditwheel patchelf
}

# install_cuda_tools FOLDER: NVIDIA's disassembler, which not every toolkit has.
install_cuda_tools() { install_from_pypi "$1" nvidia-cuda-nvdisasm; }

# install_torch FOLDER: conda-forge has a build for the CPU, which is a small part of PyPI's in size.
install_torch() {
  if [ -e "$1/installed" ] || ! command -v micromamba >/dev/null; then return; fi
  local version
  version=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
  echo "Installing PyTorch from conda-forge, into $1" >&2
  rm -rf "$1"
  micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
    "python=$version" 'pytorch=*=cpu_generic*' scipy pytest >/dev/null
  touch "$1/installed"
}
