# Installs what ./run needs: with apt where it may, and otherwise from conda-forge into .tools.
# shellcheck shell=bash

readonly tools=$PWD/.tools
mapfile -t build_packages <cmake/debian-packages.txt
readonly test_packages=(g++ cmake ninja-build libgtest-dev libgmock-dev ocl-icd-opencl-dev)
readonly build_packages+=("${test_packages[@]}" librapidcheck-dev libbenchmark-dev)
readonly amd_packages=(clang-22 clang-tools-22 lld-22 llvm-22)
readonly intel_packages=(intel-opencl-icd libigc-tools)
readonly mpi_packages=(libopenmpi-dev openmpi-bin)
readonly runtime_packages=(libmpich-dev mpich gfortran clang-19 clang-tools-19 libomp-19-dev pocl-opencl-icd)

say() { printf '\n== %s\n' "$*" >&2; }

may_use_apt() {
  [[ -z ${ASSAY_NO_APT:-} ]] && command -v apt-get >/dev/null || return
  ((EUID == 0)) || { command -v sudo >/dev/null && [[ " $(id -Gn) " =~ \ (sudo|admin)\  ]]; }
}

need_packages() {
  local missing=() package known as_root=()
  known=$(dpkg-query -W -f '<${Package} ${db:Status-Status}>' "$@" 2>/dev/null || true)
  for package in "$@"; do
    [[ $known == *"<$package installed>"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! may_use_apt; then
    say "Without apt and root, these cannot be installed; make sure you have their equivalents: ${missing[*]}"
    return
  fi
  say "Installing with apt: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes the environment .tools/$1 of these packages from conda-forge, or makes it again if they changed.
need_conda() {
  local prefix=$tools/$1 manager
  shift
  [[ $(cat "$prefix/asked-for" 2>/dev/null) != "$*" ]] || return 0
  if ! manager=$(command -v micromamba || command -v "${MAMBA_EXE:-mamba}" || command -v "${CONDA_EXE:-conda}"); then
    say "This step installs from conda-forge. Put micromamba, mamba or conda on PATH, and run it again."
    return 2
  fi
  say "Installing from conda-forge into .tools: $*"
  rm -rf "$prefix"
  if ! "$manager" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" \
    &>"$tools/conda.log"; then
    tail -n 30 "$tools/conda.log" >&2
    return 2
  fi
  echo "$*" >"$prefix/asked-for"
}

# Chooses the Python that gets the wheels: the machine's, or this version from conda-forge.
use_python() {
  venv=$tools/venv wheels=$tools/nvidia
  (($#)) || return 0
  need_conda "python-$1" "python=$1" pip
  venv=$tools/python-$1 wheels=$tools/python-$1/nvidia
}

# Each argument is name==version.
need_wheels() {
  local missing=() wheel name
  for wheel in "$@"; do
    name=${wheel%%==*}
    compgen -G "$venv/lib/*/site-packages/${name//-/_}-${wheel##*==}.dist-info" >/dev/null ||
      missing+=("$wheel")
  done
  ((${#missing[@]})) || return 0
  if [[ ! -x $venv/bin/pip ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv ca-certificates
    python3 -m venv "$venv"
  fi
  say "Installing from PyPI into .tools: ${missing[*]}"
  pip install "${missing[@]}" >&2
  ln -sfn "$("$venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')/nvidia" "$wheels"
}

pip() { PIP_ROOT_USER_ACTION=ignore "$venv/bin/python" -m pip --quiet --disable-pip-version-check "$@"; }

# GCC 7's is the newest C++ library that manylinux_2_28 allows. RE2 is pinned to the last version
# that needs no newer one, and SQLite to a build without ICU.
use_portable_toolchain() {
  local packages specs=$tools/conda/without-rpath.specs
  mapfile -t packages <cmake/conda-packages.txt
  need_conda conda "${packages[@]}" gtest gmock rapidcheck benchmark ocl-icd opencl-headers bubblewrap
  need_conda gcc-7-runtime --no-deps libstdcxx-ng=7.5 libgcc-ng=7.5
  [[ -f $specs ]] || "$tools/conda/bin/g++" -dumpspecs | grep -A 2 '^\*link_command:' >"$specs"
  use_python 3.12
  ASSAY_SYSROOT=$tools/conda/$(uname -m)-conda-linux-gnu/sysroot
  export ASSAY_SYSROOT
  if may_use_apt; then
    # The tests then build their programs as a user of the release would, with the machine's compiler.
    need_packages "${test_packages[@]}"
    export OCL_ICD_VENDORS=/etc/OpenCL/vendors
  else
    export PATH=$tools/conda/bin:$venv/bin:$PATH
    export CMAKE_PREFIX_PATH=$tools/conda
  fi
  # A wheel is built with the Ninja on PATH, and another version would compile everything again.
  cmake_options+=("-DCMAKE_MAKE_PROGRAM=$(command -v ninja)")
}

# Not every distribution has LLVM 22: Debian 12 has it only among its security updates.
need_amd_tools() {
  if may_use_apt && apt-cache show "${amd_packages[0]}" &>/dev/null; then
    need_packages "${amd_packages[@]}"
    return
  fi
  need_conda llvm clang-22 clang=22 clangxx=22 clang-tools=22 lld=22 llvm-tools=22
  export PATH=$PATH:$tools/llvm/bin
}

# The compilers and oracles of the tests. conda-forge has none for Intel's GPUs, so those tests skip.
need_test_tools() {
  if may_use_apt; then
    need_packages clang libclang-rt-dev graphviz jq "${intel_packages[@]}" "${mpi_packages[@]}" "${runtime_packages[@]}"
  else
    need_conda test-tools graphviz pocl git jq
    export PATH=$PATH:$tools/test-tools/bin OCL_ICD_VENDORS=$tools/test-tools/etc/OpenCL/vendors
  fi
  need_amd_tools
}

# Ubuntu has Chromium only as a snap, so there Playwright brings its own.
need_browser() {
  need_wheels playwright==1.66.1
  if may_use_apt && grep -qs '^ID=debian' /etc/os-release; then
    need_packages chromium fonts-dejavu-core
  elif may_use_apt && ! command -v chromium >/dev/null; then
    say "Installing Playwright's Chromium"
    "$venv/bin/playwright" install --with-deps --only-shell chromium >&2
  elif ! command -v chromium >/dev/null; then
    say "The tests of the page need chromium on PATH, and skip without it"
  fi
}

need_python_headers() {
  need_wheels nanobind==3.1.0
  [[ -e $("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    need_packages python3-dev
  cmake_options+=(-DASSAY_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$venv/bin/python")
}

# Sets CMake's ASSAY_<TOOL> to the machine's CUDA 13 tool, or else to the one in these wheels.
cmake_options=()
need_nvidia() {
  local tool=$1 path
  shift
  for path in "$(command -v "$tool" || true)" "${CUDA_HOME:-/usr/local/cuda}/bin/$tool" ""; do
    [[ -x $path && $("$path" --version) =~ release\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 13)) && break
  done
  if [[ -z $path ]]; then
    need_wheels "$@"
    path=$wheels/cu13/bin/$tool
  fi
  cmake_options+=("-DASSAY_${tool^^}=$path")
  printf -v "$tool" %s "$path"
}

nvcc='' nvdisasm='' cuobjdump=''
need_nvcc() {
  need_nvidia nvcc nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88 \
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85
}

need_cuobjdump() {
  need_nvidia cuobjdump nvidia-cuda-cuobjdump==13.2.86
}

# The collector is compiled against the headers of CUPTI and NVTX.
need_cuda_headers() {
  local root=${CUDA_HOME:-/usr/local/cuda}
  if ! grep -qs 'define CUPTI_API_VERSION 13' "$root"/{,extras/CUPTI/}include/cupti_version.h ||
    [[ ! -d $root/include/nvtx3 ]]; then
    need_wheels nvidia-cuda-cupti==13.0.85 nvidia-nvtx==13.0.85 nvidia-cuda-runtime==13.0.96 \
      nvidia-cuda-crt==13.0.88
    root=$wheels/cu13
  fi
  cmake_options+=("-DASSAY_CUDA_ROOT=$root")
  cuda_root=$root
}

# The newest toolkit has formats and architectures that the usual one lacks. Its wheels have the
# same names, so they go into a folder of their own.
need_newest_cuda() {
  local folder=$tools/cuda-13.5
  if [[ ! -x $folder/nvidia/cu13/bin/nvcc ]]; then
    say "Installing from PyPI into .tools: nvcc 13.5"
    pip install --no-deps --target "$folder" \
      nvidia-cuda-{nvcc,crt}==13.5.37 nvidia-nvvm==13.5.37 nvidia-cuda-runtime==13.5.76 \
      nvidia-cuda-cccl==13.3.5.0.6 >&2
  fi
  cmake_options+=("-DASSAY_NEWEST_NVCC=$folder/nvidia/cu13/bin/nvcc"
    "-DASSAY_CUDA_INCLUDE=$folder/nvidia/cu13/include")
}
