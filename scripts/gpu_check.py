"""Builds the torch plug-in, tests it against transformers, and times it. It needs no network."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
PARITY_TESTS = [
    "tests/cli/test_architectures.py",
    "tests/reward/test_prm.py",
    "tests/reward/test_scalar_models.py",
    "tests/torch/test_random_runs.py",
]


def environment_for(device: str) -> dict[str, str]:
    settings = {
        "HF_HUB_CACHE": str(HERE / "hub"),
        "HF_HUB_OFFLINE": "1",
        "ROLLMARK_TEST_DEVICES": device,
        "ROLLMARK_TORCH_PLUGIN": str(HERE / "rollmark" / "lib" / "librollmark_torch.so"),
    }
    # As the `rollmark` command does: conda's PyTorch needs conda's C++ runtime.
    runtime = Path(sys.prefix, "lib", "libstdc++.so.6")
    if runtime.with_name("libtorch.so").exists():
        settings["LD_PRELOAD"] = str(runtime)
    return {**os.environ, **settings}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="torch:cpu checks a small model's speed")
    device = parser.parse_args().device
    start = time.perf_counter()

    def passes(*words: str) -> bool:
        line = [sys.executable, *words]
        status = subprocess.run(line, cwd=HERE, env=environment_for(device)).returncode
        print(f"{' '.join(words)}: status {status} at {time.perf_counter() - start:.0f} s")
        return status == 0

    if not passes("-m", "rollmark.build_torch"):
        sys.exit(1)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda f: passes("-m", "pytest", "-m", "parity", f), PARITY_TESTS))
    results.append(passes("bench/gpu.py", "--device", device))
    if not all(results):
        sys.exit("A part failed. See above.")
    print("Parity holds. The speeds and their targets are above.")


if __name__ == "__main__":
    main()
