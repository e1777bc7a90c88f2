"""Fails if a file includes a folder that its own layer does not link in src/CMakeLists.txt."""

import re
import sys
from pathlib import Path


def read_layers(source: Path) -> dict[str, set[str]]:
    """The folders that each layer may include. A layer can name only those listed before it."""
    allowed: dict[str, set[str]] = {}
    table = (source / "CMakeLists.txt").read_text()
    for name, links in re.findall(r"^rollmark_layer\((\w+)([^)]*)\)", table, re.MULTILINE):
        below = [allowed.get(link, set()) for link in re.findall(r"rollmark_(\w+)", links)]
        allowed[name] = {name}.union(*below)
    # The program is on top of all.
    return allowed | {"cli": {"cli", *allowed}}


def faults_in(source: Path, file: Path, allowed: dict[str, set[str]]) -> list[str]:
    layer = file.relative_to(source).parts[0]
    if layer not in allowed:
        return [f"{file}: {layer} is no layer. Add it to {source}/CMakeLists.txt."]
    faults = []
    for number, line in enumerate(file.read_text().splitlines(), 1):
        include = re.match(r'\s*#\s*include\s*["<]([\w.]+)/', line)
        folder = include[1] if include else layer
        if folder == ".." or (folder in allowed and folder not in allowed[layer]):
            faults.append(f"{file}, line {number}: {layer} may not include {folder}.")
    return faults


def main() -> int:
    source = Path(sys.argv[1])
    allowed = read_layers(source)
    files = sorted([*source.rglob("*.h"), *source.rglob("*.cpp")])
    faults = [fault for file in files for fault in faults_in(source, file, allowed)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
