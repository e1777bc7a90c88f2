"""Builds the plug-in for `--device cuda` and `torch:cpu`, against this Python's PyTorch."""

import argparse
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

__all__: list[str] = []

_PACKAGE = Path(__file__).parent
_NAME = "librollmark_torch.so"


def _check_tools() -> None:
    try:
        version = importlib.metadata.version("torch")
    except importlib.metadata.PackageNotFoundError:
        sys.exit(f"{sys.executable} has no PyTorch. Install it, or use the Python that has it.")
    if [int(number) for number in re.findall(r"\d+", version)[:2]] < [2, 11]:
        sys.exit(f"This is PyTorch {version}, and the plug-in needs 2.11 or newer. Upgrade it.")
    if not shutil.which("cmake"):
        sys.exit("The build needs CMake 3.22 or newer. Install it: pip install cmake")


def _build(out: Path) -> None:
    source = _PACKAGE / "share" / "src" / "device" / "torch"
    jobs = str(min(len(os.sched_getaffinity(0)), 8))
    out.parent.mkdir(parents=True, exist_ok=True)
    # Beside its goal, so that a rename puts it there whole, also under a program that runs.
    with tempfile.TemporaryDirectory(dir=out.parent) as work:
        python = f"-DPython_EXECUTABLE={sys.executable}"
        subprocess.run(["cmake", "-S", source, "-B", work, python], check=True)
        subprocess.run(["cmake", "--build", work, "--parallel", jobs], check=True)
        Path(work, _NAME).replace(out)


def _main() -> None:
    parser = argparse.ArgumentParser("python -m rollmark.build_torch", description=__doc__)
    parser.add_argument(
        "--out",
        type=Path,
        default=os.environ.get("ROLLMARK_TORCH_PLUGIN") or _PACKAGE / "lib" / _NAME,
        help="the file to write (default: ROLLMARK_TORCH_PLUGIN, or else within the package)",
    )
    out = parser.parse_args().out.absolute()
    _check_tools()
    try:
        _build(out)
    except OSError as error:
        sys.exit(f"{error}. Set ROLLMARK_TORCH_PLUGIN to a file that you can write, and retry.")
    except subprocess.CalledProcessError:
        sys.exit("The build failed, as it says above. It needs GCC 12 or newer, and make.")
    print(f"Built {out}")


if __name__ == "__main__":
    _main()
