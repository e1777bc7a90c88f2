"""Time and peak memory of `rollmark score --out` on 100,000 rows and on a million."""

import json
import tempfile
import time
from pathlib import Path

from common import BIN, cpu_name, peak_megabytes

SIZES = (100_000, 1_000_000)
WORK = "We add the two numbers, one step at a time, and check the result. " * 6


def measure(rows: int, group: int) -> tuple[float, float, float]:
    """Seconds, the megabytes of memory, and those of the data. A problem's rows lie far apart."""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "responses.jsonl"
        with data.open("w") as file:
            for number in range(rows):
                problem = number % (rows // group)
                response = f"{WORK}The answer is {problem + 7 + number % 3}."
                row = {"prompt": f"{problem} + 7 = ?", "answer": problem + 7, "response": response}
                file.write(json.dumps(row) + "\n")
        start = time.perf_counter()
        peak = peak_megabytes(BIN / "rollmark", "score", data, "--out", Path(folder) / "run")
        return time.perf_counter() - start, peak, data.stat().st_size / 1e6


def main() -> None:
    print(cpu_name())
    for group in (8, 1):
        peaks = []
        for rows in SIZES:
            seconds, peak, data = measure(rows, group)
            peaks.append(peak)
            print(
                f"{rows} rows in groups of {group} ({data:.0f} MB): {seconds:.1f} s, {peak:.0f} MB"
            )
        growth = (peaks[1] - peaks[0]) * 1e6 / (SIZES[1] - SIZES[0])
        print(f"  {growth:.0f} bytes for each further row")


if __name__ == "__main__":
    main()
