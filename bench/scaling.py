"""Time and peak memory of `rollmark run` with ten times the problems, and with ten times n."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from common import BIN, cpu_name, model_folder, peak_megabytes

CACHE_MIB = 64
ROUNDS = 3
PROBLEMS, N = 50, 4


def measure(model: str, problems: int, n: int, tokens: int = 12) -> tuple[float, float]:
    """Seconds and megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder) / "problems.jsonl", Path(folder) / "run"
        # Equally long, whatever their number.
        rows = ({"prompt": f"{1000 + i} + 7 = ?", "reference": 1007 + i} for i in range(problems))
        data.write_text("".join(json.dumps(row) + "\n" for row in rows))
        options = [
            "--n",
            n,
            "--max-tokens",
            tokens,
            "--ignore-eos",
            "--kv-memory",
            f"{CACHE_MIB}MiB",
        ]
        start = time.perf_counter()
        megabytes = peak_megabytes(
            BIN / "rollmark", "run", data, "--model", model, "--out", out, *options
        )
        return time.perf_counter() - start, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model = parser.parse_args().model

    sizes = [(PROBLEMS, N), (10 * PROBLEMS, N), (PROBLEMS, 10 * N)]
    rounds = [[measure(model, *size) for size in sizes] for _ in range(ROUNDS)]
    weights = sum(file.stat().st_size for file in model_folder(model).glob("*.safetensors")) / 1e6
    print(cpu_name())
    print(f"Weights: {weights:.0f} MB. Cache: {CACHE_MIB * 2**20 / 1e6:.0f} MB.")
    # Counting the start would make growth look slower than it is.
    start = statistics.median(measure(model, 1, 1, tokens=1)[0] for _ in range(ROUNDS))
    base = statistics.median(runs[0][0] for runs in rounds) - start
    for (problems, n), runs in zip(sizes, zip(*rounds, strict=True), strict=True):
        seconds = statistics.median(run[0] for run in runs) - start
        peak = max(run[1] for run in runs)
        print(f"{problems} problems, n {n}: {seconds:.1f} s, {seconds / base:.1f} x; {peak:.0f} MB")


if __name__ == "__main__":
    main()
