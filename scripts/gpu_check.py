"""Builds the torch plug-in, tests it and times it, in under 8 minutes. It needs no network."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--tb=short", "-m", "parity")
KERNEL_TESTS = "tests/torch/test_kernels.py"
PARITY_TESTS = (
    "tests/cli/test_architectures.py",
    "tests/cli/test_families.py",
    "tests/reward/test_classifiers.py",
    "tests/reward/test_prm.py",
    "tests/reward/test_scalar_models.py",
    "tests/torch/test_random_runs.py",
    "tests/torch/test_beside_a_trainer.py",
)
# When each step is stopped, in seconds from the start. What one does not use is left for the next.
DEADLINES = {"Build": 150, "Kernels": 210, "Parity": 290, "Sanitizer": 340, "Benchmark": 470}


def environment_for(device: str) -> dict[str, str]:
    package = HERE / "build" / "package"
    settings = {
        "HF_HUB_CACHE": str(HERE / "hub"),
        "HF_HUB_OFFLINE": "1",
        "PYTHONPATH": os.pathsep.join([str(package), os.environ.get("PYTHONPATH", "")]),
        "ROLLMARK_TEST_DEVICES": device,
        "ROLLMARK_TORCH_PLUGIN": str(package / "rollmark" / "lib" / "librollmark_torch.so"),
    }
    # As the `rollmark` command does: conda's PyTorch needs conda's C++ runtime.
    runtime = Path(sys.prefix, "lib", "libstdc++.so.6")
    if runtime.with_name("libtorch.so").exists():
        settings["LD_PRELOAD"] = str(runtime)
    return {**os.environ, **settings}


@dataclass
class Outcome:
    verdict: str
    output: str = ""


class Check:
    def __init__(self, device: str, slowness: float) -> None:
        self.environment = environment_for(device)
        self.slowness = slowness
        self.start = self.step_start = time.monotonic()
        self.table = ["| Step | Result | Seconds, or target |"]
        self.has_failed = False

    def run(self, step: str, *line: str, threads: str = "") -> Outcome:
        seconds = self.start + self.slowness * DEADLINES[step] - time.monotonic()
        environment = self.environment | ({"OMP_NUM_THREADS": threads} if threads else {})
        with tempfile.TemporaryFile("w+") as log:
            child = subprocess.Popen(
                line, cwd=HERE, env=environment, stdout=log, stderr=log, start_new_session=True
            )
            try:
                verdict = "passed" if child.wait(seconds) == 0 else "FAILED"
            except subprocess.TimeoutExpired:
                verdict = "OUT OF TIME"
            finally:
                if child.poll() is None:
                    os.killpg(child.pid, signal.SIGKILL)
            log.seek(0)
            return Outcome(verdict, log.read())

    def run_tests(self, step: str, *files: str) -> list[Outcome]:
        """In several processes, since most of a test's time goes into starting PyTorch."""
        listing = self.run(step, *PYTEST, "--collect-only", *files, "--verbosity=-1")
        tests = [line for line in listing.output.splitlines() if "::" in line]
        if listing.verdict != "passed":
            return [listing]
        count = min(len(os.sched_getaffinity(0)), len(tests), 12)
        shares = [tests[first::count] for first in range(count)]
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(lambda some: self.run(step, *PYTEST, *some, threads="1"), shares))

    def note(self, title: str, *outcomes: Outcome) -> None:
        faults = [one.verdict for one in outcomes if one.verdict.isupper()]
        self.has_failed |= bool(faults)
        output = "".join(one.output for one in outcomes)
        print(f"== {title}\n{output}", flush=True)
        seconds, self.step_start = time.monotonic() - self.step_start, time.monotonic()
        self.table.append(f"| {title} | {[*faults, outcomes[0].verdict][0]} | {seconds:.0f} |")
        self.table += [line for line in output.splitlines() if line.startswith("| ")]


def sanitize(check: Check, device: str) -> Outcome:
    if device == "torch:cpu" or not shutil.which("compute-sanitizer"):
        return Outcome("not run: it needs a GPU and the CUDA toolkit")
    # Within a block of PyTorch's allocator, it would not see an access beside a tensor.
    uncached = ("env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1")
    tool = ("compute-sanitizer", "--target-processes", "all", "--error-exitcode", "1")
    outcome = check.run("Sanitizer", *uncached, *tool, *PYTEST, KERNEL_TESTS, "-k", "loading")
    if "Device not supported" in outcome.output:
        outcome.verdict = "not run: it does not support this card"
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="torch:cpu checks a small model's speed")
    parser.add_argument("--slowness", type=float, default=1, help="multiplies the time limits")
    options = parser.parse_args()
    check = Check(options.device, options.slowness)
    check.note("Build", check.run("Build", sys.executable, "-m", "rollmark.build_torch"))
    check.note("Kernels against their twins", *check.run_tests("Kernels", KERNEL_TESTS))
    check.note("Parity with transformers", *check.run_tests("Parity", *PARITY_TESTS))
    check.note("compute-sanitizer", sanitize(check, options.device))
    benchmark = (sys.executable, "bench/gpu.py", "--device", options.device)
    check.note("Benchmark", check.run("Benchmark", *benchmark))
    print("\n".join(check.table))
    sys.exit(1 if check.has_failed else 0)


if __name__ == "__main__":
    main()
