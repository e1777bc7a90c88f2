#!/usr/bin/env bash
# Compiles llama.cpp for this CPU on first use, and prints the folder of its Python binding.
# It is a peer for benchmarks only. conda-forge's build has no AVX code.
set -euo pipefail
cd "$(dirname "$0")/.."

version=0.3.38
prefix=$(scripts/prefix.sh --path tests/environment.yml)
cpu=$(grep -m1 '^flags' /proc/cpuinfo | sha256sum | cut -c1-12)
target=$prefix-llama-cpp-$version-$cpu
if [ ! -e "$target/.complete" ]; then
  # GCC 12 drops the stores that set up AMX's tiles as dead, and the int8 product then crashes.
  if grep -q amx_tile /proc/cpuinfo; then export CXXFLAGS="-fno-tree-dse -fno-dse"; fi
  CMAKE_ARGS="-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF" CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) \
    "$prefix/bin/python" -m pip install --quiet --root-user-action ignore --no-cache-dir --upgrade \
    --no-binary llama-cpp-python --target "$target" "llama-cpp-python==$version" >&2
  touch "$target/.complete"
fi
echo "$target"
