"""Packs an installed package, the parity tests and the benchmark into one archive."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

ROOT = Path(__file__).resolve().parent.parent
NAME = "rollmark-gpu-check"
# The random reward models have real vocabularies.
TOKENIZERS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2")


def gather(installed: Path, folder: Path) -> None:
    sources = shutil.ignore_patterns("__pycache__", "*.cpp", "*.h")
    for name in ("bench", "examples", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=sources)
    shutil.copy(ROOT / "pyproject.toml", folder)
    shutil.copy(ROOT / "scripts" / "gpu_check.py", folder / "check.py")

    package = folder / "build" / "package" / "rollmark"
    shutil.copytree(installed / "rollmark", package, ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run(["strip", package / "lib" / "librollmark.so"], check=True)
    (folder / "build" / "bin").symlink_to("package/rollmark/bin")
    for name in TOKENIZERS:
        copy_tokenizer(name, folder / "hub")


def copy_tokenizer(name: str, hub: Path) -> None:
    files = Path(snapshot_download(name, allow_patterns=["*.json", "*.txt"]))
    cached = hub / files.parents[1].name
    weights = shutil.ignore_patterns("*.safetensors")
    shutil.copytree(files, cached / "snapshots" / files.name, ignore=weights)
    shutil.copytree(files.parents[1] / "refs", cached / "refs")


def main() -> None:
    installed, archive = (Path(word).absolute() for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as work:
        gather(installed, Path(work, NAME))
        subprocess.run(["tar", "-I", "xz -T0 -2", "-cf", archive, "-C", work, NAME], check=True)
    print(f"{archive}: {archive.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
