"""The white-box reward beside nltk, on one core. Both read and write the same JSON Lines."""

import json
import math
import os
import statistics
import tempfile
import time
from pathlib import Path

from common import SHARED_MATH, cpu_name, score_seconds
from nltk import ngrams, wordpunct_tokenize

COPIES = 10
REPEATS = 5


def peer_reward(response: str) -> float:
    words = wordpunct_tokenize(response)
    unique = len(set(ngrams(words, 3))) / (len(words) - 2) if len(words) > 2 else 1
    return len(words) / 100 * unique


def peer_seconds(data: Path, out: Path) -> tuple[float, float]:
    """For the whole job, and for its features alone."""
    start = time.perf_counter()
    rows = [json.loads(line) for line in data.read_bytes().splitlines()]
    features_start = time.perf_counter()
    rewards = [peer_reward(row["response"]) for row in rows]
    features = time.perf_counter() - features_start
    with out.open("w") as file:
        for row, reward in zip(rows, rewards, strict=True):
            file.write(json.dumps(row | {"reward": reward}) + "\n")
    return time.perf_counter() - start, features


def rows_without_reasoning() -> bytes:
    """rollmark scores only the text after any reasoning, and the peer scores all of it."""
    lines = (SHARED_MATH / "responses.jsonl").read_bytes().splitlines(keepends=True)
    return b"".join(line for line in lines if b"_of_thought|>" not in line)


def rewards_in(path: Path) -> list[float]:
    return [json.loads(line)["reward"] for line in path.read_bytes().splitlines()]


def main() -> None:
    core = min(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        data, ours, theirs = (Path(folder) / name for name in ("data", "ours", "theirs"))
        data.write_bytes(rows_without_reasoning() * COPIES)
        times = [
            (score_seconds(data, ours, [core], "--reward", "whitebox"), *peer_seconds(data, theirs))
            for _ in range(REPEATS)
        ]
        pairs = list(zip(rewards_in(ours), rewards_in(theirs), strict=True))
    own, peer, features = (len(pairs) / statistics.median(t) for t in zip(*times, strict=True))
    different = sum(not math.isclose(a, b, abs_tol=1e-12) for a, b in pairs)

    print(f"{cpu_name()}. {len(pairs)} rows, of which {different} differ.")
    print(f"nltk:                 {peer:8.0f} rows/s")
    print(f"nltk, features alone: {features:8.0f} rows/s")
    print(f"rollmark:             {own:8.0f} rows/s, {own / peer:.1f} x and {own / features:.1f} x")
    if different:
        raise SystemExit("The two sides did not compute the same reward.")


if __name__ == "__main__":
    main()
