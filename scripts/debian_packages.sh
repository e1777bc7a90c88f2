#!/usr/bin/env bash
# Installs the programs that the tests of the report and of the manual take from Debian.
# It does so only in CI, since a developer's machine is not ours to change.
set -euo pipefail

if [ "${CI:-}" != true ] || { command -v chromium && command -v curl; } >/dev/null; then
  exit
fi
as_root=()
if [ "$(id -u)" != 0 ]; then
  as_root=(sudo)
fi
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends chromium curl fonts-dejavu-core >/dev/null
