#!/usr/bin/env bash
# Installs OpenVINO GenAI and its exporter on first use, and prints their Python. It is a peer for
# benchmarks only. The dependencies are installed in a second step, to leave out the telemetry.
set -euo pipefail
cd "$(dirname "$0")/.."

version=2026.4.1
prefix=$(scripts/prefix.sh --path tests/environment.yml)
target=$prefix-openvino-$version
if [ ! -e "$target/.complete" ]; then
  "$prefix/bin/python" -m venv --clear --system-site-packages "$target"
  "$target/bin/pip" install --quiet --no-deps "openvino==$version" "openvino-genai==$version.0" \
    "openvino-tokenizers==$version.0" nncf==3.4.0 optimum-intel==2.4.0 >&2
  sed -n 's/^Requires-Dist: //p' "$target"/lib/python*/site-packages/*.dist-info/METADATA |
    grep -v -E '^(openvino|nncf|torch)|extra ==' >"$target/requirements.txt"
  "$target/bin/pip" install --quiet --no-warn-conflicts -r "$target/requirements.txt" >&2
  touch "$target/.complete"
fi
echo "$target/bin/python"
