#!/usr/bin/env bash
# Adds the packages of a requirements file to a prefix or a virtual environment, unless it has them.
set -euo pipefail

prefix=$1
file=$2
exec 9>"$prefix/.requirements.lock"
flock 9
if ! cmp --silent "$file" "$prefix/.requirements"; then
  "$prefix/bin/python" -m pip install --quiet --root-user-action ignore --requirement "$file" >&2
  cp "$file" "$prefix/.requirements"
fi
