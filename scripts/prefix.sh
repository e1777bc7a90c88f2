#!/usr/bin/env bash
# Creates the conda prefix for an environment file on first use. With --path, only prints its path.
# The path depends on the file's content, so clones share a prefix and an edit gets a new one.
set -euo pipefail

file=${!#}
cache=${ROLLMARK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rollmark}
prefix=$cache/env-$(grep -v '^#' "$file" | sha256sum | cut -c1-12)
if [ "$1" = --path ]; then
  echo "$prefix"
  exit
fi

# A build by pip names a Python that has py-rattler already.
create_with_rattler() {
  if [ -z "${RATTLER_PYTHON:-}" ]; then
    python3 -m pip install --quiet --upgrade --target "$cache/rattler" py-rattler pyyaml
    export PYTHONPATH=$cache/rattler
  fi
  "${RATTLER_PYTHON:-python3}" "$(dirname "$0")/create_prefix.py" "$file" "$prefix"
}

create() {
  if command -v micromamba >/dev/null; then
    micromamba create --yes --prefix "$prefix" --file "$file"
  elif command -v mamba >/dev/null; then
    mamba env create --yes --prefix "$prefix" --file "$file"
  elif command -v conda >/dev/null; then
    conda env create --prefix "$prefix" --file "$file"
  else
    create_with_rattler
  fi
}

mkdir -p "$cache"
exec 9>"$prefix.lock"
flock 9
if [ ! -e "$prefix/.complete" ]; then
  echo "Installing $file into $prefix (once)" >&2
  rm -rf "$prefix"
  create >&2
  touch "$prefix/.complete"
fi
