"""Times `rollmark report` on 100,000 rollouts, beside parsing their file."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson
from common import BIN, ROOT, cpu_name, peak_megabytes

ROLLOUTS = 100_000
ROUNDS = 5


def make_large_run(model: str, folder: Path) -> None:
    """A real run, whose groups are repeated under new ids."""
    options = ["--model", model, "--n", "8", "--max-tokens", "256", "--out", str(folder)]
    data = ROOT / "examples" / "word_problems.jsonl"
    subprocess.run([BIN / "rollmark", "run", data, *options], check=True, capture_output=True)
    rows = [orjson.loads(line) for line in (folder / "rollouts.jsonl").read_bytes().splitlines()]
    with (folder / "rollouts.jsonl").open("wb") as file:
        for number in range(ROLLOUTS):
            row = rows[number % len(rows)] | {"id": f"p{number // 8}"}
            file.write(orjson.dumps(row) + b"\n")


def parse(file: Path, loads: Callable[[bytes], Any]) -> None:
    with file.open("rb") as lines:
        for line in lines:
            loads(line)


def median_seconds(sides: dict[str, Callable[[], object]]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(ROUNDS):
        for name, work in sides.items():
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def report(folder: Path) -> None:
    subprocess.run([BIN / "rollmark", "report", folder], check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    with tempfile.TemporaryDirectory() as scratch:
        finished, unfinished = Path(scratch) / "finished", Path(scratch) / "unfinished"
        make_large_run(parser.parse_args().model, finished)
        shutil.copytree(finished, unfinished, ignore=shutil.ignore_patterns("summary.json"))
        file = finished / "rollouts.jsonl"
        seconds = median_seconds(
            {
                "orjson, parsing alone": lambda: parse(file, orjson.loads),
                "Python's json, parsing alone": lambda: parse(file, json.loads),
                "rollmark report": lambda: report(finished),
                "the same, unfinished": lambda: report(unfinished),
            }
        )
        print(f"{cpu_name()}: {ROLLOUTS:,} rollouts in {file.stat().st_size / 1e6:.0f} MB")
        for name, taken in seconds.items():
            print(f"{name:30}{taken:6.2f} s{taken / seconds['orjson, parsing alone']:6.2f} x")
        memory = peak_megabytes(BIN / "rollmark", "report", finished)
        size = (finished / "report.html").stat().st_size / 1e6
        print(f"The page has {size:.1f} MB. Peak memory is {memory:.0f} MB.")


if __name__ == "__main__":
    main()
