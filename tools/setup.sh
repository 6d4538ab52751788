# Sourced by tools/run, tools/test and .ci/run. It writes to stderr only, and never changes directory.
# shellcheck shell=bash

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$root/build
conda_toolkit=${XDG_CACHE_HOME:-${HOME:-$build}/.cache}/ubench/cuda
build_packages=(g++ cmake ninja-build nlohmann-json3-dev libcli11-dev libfmt-dev libeigen3-dev libtbb-dev libopenblas0-pthread
  pkgconf liblz4-dev libzstd-dev libxxhash-dev libz3-dev)
test_packages=(catch2 python3-jsonschema xz-utils)

say() { printf 'ubench: %s\n' "$@" >&2; }
fail() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

is_installed() {
  case $1 in
    g++ | cmake | clang-format | clang-tidy-22 | git) have "$1" ;;
    ninja-build) have ninja ;;
    *) [[ $(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]] ;;
  esac
}

# Without apt this does nothing, and CMake names whatever is missing.
install_packages() {
  have apt-get || return 0
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  local remedy="as root, run: apt-get update && apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    have sudo || fail "packages are missing and there is no sudo; $remedy"
    apt=(sudo "${apt[@]}")
  fi
  say "installing ${missing[*]}"
  # One unreachable source fails the update, though the others may hold all that is needed.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 || fail "cannot install packages; $remedy"
}

nvcc_candidates() {
  type -aP nvcc || true
  printf '%s/bin/nvcc\n' ${CUDA_HOME:+"$CUDA_HOME"} /usr/local/cuda "$conda_toolkit"
}

# Sets `nvcc` to the first candidate of release 12.8 or later, and `too_old` to one that was passed over.
find_nvcc() {
  local candidate
  while IFS= read -r candidate; do
    [[ -x $candidate && $("$candidate" --version) =~ release\ ([0-9]+)\.([0-9]+) ]] || continue
    if ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 1208)); then
      nvcc=$(realpath --no-symlinks "$candidate")
      return 0
    fi
    too_old="$candidate is ${BASH_REMATCH[0]}"
  done < <(nvcc_candidates)
  return 1
}

conda_client() { type -P micromamba || type -P mamba || type -P conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}"; }

# fetch_toolkit FOLDER RELEASE [PACKAGE...]. cuda-nvcc-impl is nvcc without conda's own GCC, which would not see the system's libraries.
fetch_toolkit() {
  say "installing the CUDA Toolkit from conda-forge into $1"
  if ! "$(conda_client)" create --yes --prefix "$1" --override-channels --channel conda-forge \
    "${@:2}" cuda-nvcc-impl cuda-cudart-static cuda-cupti-dev cuda-nvdisasm libcublas-dev >&2; then
    rm -rf "$1"
    fail "cannot install the toolkit; get 12.8 or later from https://developer.nvidia.com/cuda-downloads"
  fi
}

install_toolkit() {
  local release='cuda-version>=12.8,<14'
  say "found no nvcc of release 12.8 or later on PATH, in CUDA_HOME or in /usr/local/cuda${too_old:+ ($too_old)}"
  [[ $(conda_client) ]] || fail "install one of these, then run this command again:" \
    "  - the CUDA Toolkit 12.8 or later, from https://developer.nvidia.com/cuda-downloads" \
    "    (with NVIDIA's apt repository added: apt-get install cuda-toolkit-13-0)" \
    "  - micromamba, mamba or conda, with which the toolkit is fetched from conda-forge" \
    "The nvidia-cuda-toolkit package of Debian 12 and Ubuntu 24.04 is too old."
  # A driver cannot load the PTX of a toolkit that is newer than itself.
  if [[ $(nvidia-smi 2>/dev/null) =~ CUDA\ Version:\ ([0-9]+)\.([0-9]+) ]]; then
    ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 1208)) ||
      fail "the NVIDIA driver stops at ${BASH_REMATCH[0]}; install driver 570 or later"
    release+=",<=${BASH_REMATCH[1]}.${BASH_REMATCH[2]}"
  fi
  fetch_toolkit "$conda_toolkit" "$release"
}

# Sets `nvcc` and makes it the one on PATH, where the program looks when it compiles a user's kernel.
use_toolkit() {
  find_nvcc || { install_toolkit && find_nvcc; } || fail "there is no working nvcc in $conda_toolkit"
  [[ $(type -P nvcc) == "$nvcc" ]] || export PATH=${nvcc%/*}:$PATH
}

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt" 2>/dev/null || true; }

# A cache cannot outlive a change of compiler or a move of the checkout.
is_configured() {
  [[ -f $build/build.ninja && $(cached CMAKE_CUDA_COMPILER) -ef $nvcc && $(cached CMAKE_HOME_DIRECTORY) -ef $root ]]
}

# The compute capabilities of the GPUs that are present and that nvcc knows, as a CMake list. Any other GPU
# compiles the PTX when it first runs.
present_gpus() {
  nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | awk '$1 >= 75' | sort -u |
    grep -Fxf <("$nvcc" --list-gpu-code | sed 's/^sm_//') | paste -sd ';' || true
}

# configure [PRESET]: a named preset is applied even to a configured tree.
configure() {
  if ! is_configured; then
    local own=(-DCMAKE_CUDA_COMPILER="$nvcc")
    [[ ${1:-} == ci ]] || own+=(-DUBENCH_MACHINE_CODE="$(present_gpus)")
    cmake -S "$root" --preset "${1:-default}" --fresh "${own[@]}"
  elif (($#)); then
    cmake -S "$root" --preset "$1"
  fi >&2 || fail "CMake could not configure the build"
}

# Says nothing when the target is up to date.
build_target() {
  cmake --build "$build" --target "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" 2>&1 | sed -uE '/Re-checking globbed|^ninja: no work/d' >&2 ||
    fail "the build failed"
}

# Runs a command while no other invocation sets up or builds, and keeps the caller's stdin from it.
exclusively() {
  local lock
  mkdir -p "$build"
  exec {lock}>"$build/.lock"
  flock --nonblock "$lock" || { say "waiting for another build in $build" && flock "$lock"; }
  "$@" </dev/null {lock}>&-
  exec {lock}>&-
}

# prepare TARGET [PACKAGE...]: builds a CMake target, given the packages it needs beyond the program's.
prepare() {
  install_packages "${build_packages[@]}" "${@:2}"
  use_toolkit
  configure
  if [[ $1 == ubench_tests && $(cached UBENCH_BUILD_TESTS) != ON ]]; then configure test; fi
  build_target "$1"
}
