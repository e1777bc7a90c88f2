"""Runs clang-tidy on every compiled file, except those that have passed with the same content."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# GCC's own flags mean nothing to clang, and one instruction set is enough to lint.
EXTRA = ["-Wno-unknown-warning-option", "-Qunused-arguments", "-DHWY_COMPILE_ONLY_STATIC"]


@cache
def content(path: str) -> bytes:
    return Path(path).read_bytes()


def fingerprint(tidy: str, entry: dict[str, str]) -> str:
    """Covers the tool, its settings, the flags, and each of our files that the source includes."""
    flags = shlex.split(entry["command"].split(" -o ")[0])
    rule = subprocess.check_output([*flags, "-MM", entry["file"]], text=True)
    digest = hashlib.sha256(content(str(ROOT / ".clang-tidy")))
    settings = [flag for flag in [tidy, *flags, *EXTRA] if flag != "-Werror"]
    digest.update(" ".join(settings).replace(str(ROOT), "").encode())
    for path in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update(content(path))
    return digest.hexdigest()


def passes(tidy: str, build: str, entry: dict[str, str], passed: Path) -> bool:
    mark = passed / fingerprint(tidy, entry)
    if mark.exists():
        return True
    extra = [f"--extra-arg={flag}" for flag in EXTRA]
    command = [tidy, "--quiet", "-p", build, *extra, entry["file"]]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    tidy, build = sys.argv[1:]
    passed = Path(os.environ["ROLLMARK_CACHE"]) / "tidy"
    passed.mkdir(exist_ok=True)
    compiled = json.loads((Path(build) / "compile_commands.json").read_text())
    entries = [entry for entry in compiled if "/nanobind/src/" not in entry["file"]]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: passes(tidy, build, entry, passed), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
