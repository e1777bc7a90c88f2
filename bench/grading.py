"""`rollmark score` and `verify_math` beside Math-Verify, on the shared real responses."""

import json
import logging
import os
import statistics
import tempfile
import time
from pathlib import Path

import rollmark
from common import SHARED_MATH, cpu_name, score_seconds
from math_verify import parse, verify

PEER_TIMEOUT = 5
COPIES = 20
REPEATS = 9


def time_peer(row: dict[str, str]) -> tuple[float, bool]:
    start = time.perf_counter()
    reference = parse(f"\\boxed{{{row['reference']}}}")
    correct = verify(reference, parse(row["response"]))
    return time.perf_counter() - start, correct


def time_python(rows: list[dict[str, str]], cores: list[int]) -> float:
    responses, references = ([row[key] for row in rows] for key in ("response", "reference"))
    os.sched_setaffinity(0, cores)
    start = time.perf_counter()
    rollmark.verify_math(responses, references)
    return time.perf_counter() - start


def main() -> None:
    logging.disable()
    lines = (SHARED_MATH / "responses.jsonl").read_bytes().splitlines(keepends=True)
    rows = [json.loads(line) for line in lines]
    time_peer(rows[0])
    results = [time_peer(row) for row in rows]
    kept = [i for i, (seconds, _) in enumerate(results) if seconds < PEER_TIMEOUT]
    peer_rate = len(kept) / sum(results[i][0] for i in kept)
    peer_errors = sum(ok != row["label"] for (_, ok), row in zip(results, rows, strict=True))

    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        # Copies make the run long enough to time. No verdict is cached.
        data, out = Path(folder) / "data.jsonl", Path(folder) / "out.jsonl"
        data.write_bytes(b"".join(lines[i] for i in kept) * COPIES)
        times = [[score_seconds(data, out, cores[:n]) for n in (1, 2)] for _ in range(REPEATS)]
        score_seconds(SHARED_MATH / "responses.jsonl", out, cores)
        scored = [json.loads(line) for line in out.read_bytes().splitlines()]
    one, two = (len(kept) * COPIES / statistics.median(side) for side in zip(*times, strict=True))
    errors = sum(row["reward"] != row["label"] for row in scored)

    print(f"{cpu_name()}. {len(kept)} of {len(rows)} rows; the peer times out on the rest.")
    print(f"Math-Verify, one core: {peer_rate:8.0f} rows/s, {peer_errors} errors")
    print(f"rollmark, one core:    {one:8.0f} rows/s, {errors} errors, {one / peer_rate:.0f} x")
    print(f"rollmark, two cores:   {two:8.0f} rows/s, {two / one:.2f} x one core")
    for count in (1, 2):
        runs = [time_python([rows[i] for i in kept], cores[:count]) for _ in range(REPEATS)]
        rate = len(kept) / statistics.median(runs)
        print(f"verify_math, {count} of them: {rate:7.0f} rows/s, {rate / peer_rate:.0f} x")


if __name__ == "__main__":
    main()
