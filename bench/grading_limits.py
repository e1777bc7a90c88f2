"""The grader's worst cases: costly answers, long responses, and many rows."""

import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from common import BIN, SHARED_MATH, cpu_name, peak_megabytes, score_seconds

MEMORY_CAP = 256 << 20
CORE = sorted(os.sched_getaffinity(0))[:1]
PATTERNS = [
    "We add 3 + 4 = 7, and so $x = \\frac{1}{2}$.\n",
    "The answer is ",
    "\\boxed{1} ",
    "\\boxed{",
    "1+",
    "((",
    "$",
    "<",
    "#### ",
]


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def score_capped(line: bytes) -> tuple[float, bytes]:
    command = [str(BIN / "rollmark"), "score", "-", "--threads", "1"]
    # Two of the labels hold only for the value.
    command += ["--reward", "math,any_form=true"]
    start = time.perf_counter()
    output = subprocess.check_output(
        command, input=line, stderr=subprocess.DEVNULL, preexec_fn=cap_memory
    )
    return time.perf_counter() - start, output


def costly_cases() -> None:
    slowest, wrong = (0.0, ""), 0
    for line in (SHARED_MATH / "costly_cases.jsonl").read_bytes().splitlines():
        median, output = sorted(score_capped(line) for _ in range(5))[2]
        row = json.loads(output)
        slowest = max(slowest, (median, row["kind"]))
        wrong += row["reward"] != row["label"]
    print(f"Costly cases, each in a new process of at most 256 MB: {wrong} wrong.")
    print(f"  The slowest is a {slowest[1]}: {1000 * slowest[0]:.0f} ms with starting the program.")


def long_responses(data: Path, out: Path) -> None:
    print("Milliseconds for a response that repeats a text, at 10 kB, 100 kB and 1 MB:")
    for pattern in PATTERNS:
        times = []
        for size in (10**4, 10**5, 10**6):
            count = 2 * 10**7 // size
            row = {"response": pattern * (size // len(pattern)), "reference": "5"}
            data.write_text((json.dumps(row) + "\n") * count)
            times.append(1000 * score_seconds(data, out, CORE) / count)
        print(f"  {pattern[:16]!r:20}" + "".join(f"{value:9.2f}" for value in times))


def many_rows(data: Path) -> None:
    peaks = []
    for count in (10**5, 10**6):
        with data.open("w") as file:
            for i in range(count):
                row = {"id": i, "response": f"So the answer is {i}.", "answer": i}
                file.write(json.dumps(row) + "\n")
        peaks.append(peak_megabytes(BIN / "rollmark", "score", data))
    print(f"Peak memory: {peaks[0]:.1f} MB for 100,000 rows, {peaks[1]:.1f} MB for 1,000,000.")


def main() -> None:
    print(cpu_name())
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder) / "data.jsonl", Path(folder) / "out.jsonl"
        many_rows(data)
        costly_cases()
        long_responses(data, out)


if __name__ == "__main__":
    main()
