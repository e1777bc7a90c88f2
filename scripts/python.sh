#!/usr/bin/env bash
# Prints the path of conda-forge's Python of a version, such as 3.10, which it installs on first use.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
file=$folder/python-$1.yml
echo "{channels: [conda-forge], dependencies: [python=$1, pip]}" >"$file"
"$(dirname "$0")/prefix.sh" "$file"
echo "$("$(dirname "$0")/prefix.sh" --path "$file")/bin/python"
