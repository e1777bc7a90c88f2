"""Conversations of 8 turns: the tokens computed, and the time lost to a slow tool."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from common import BIN, ROOT, cpu_name, run_json

PROBLEMS, SAMPLES, CALLS, SLEEP_MS, RUNS = 8, 8, 7, 200, 3


def distinct_tokens(folder: Path) -> int:
    """The nodes of the rollouts' tree, without each one's last token, which no model reads."""
    nodes: dict[tuple[int, int], int] = {}
    for line in (folder / "rollouts.jsonl").read_bytes().splitlines():
        row, node = json.loads(line), -1
        for token in (row["prompt_ids"] + row["response_ids"])[:-1]:
            node = nodes.setdefault((node, token), len(nodes))
    return len(nodes)


def measure(model: str, sleep_ms: int) -> Any:
    with tempfile.TemporaryDirectory() as name:
        data, out = Path(name) / "problems.jsonl", Path(name) / "out"
        lines = (ROOT / "examples" / "word_problems.jsonl").read_text().splitlines(keepends=True)
        data.write_text("".join(lines[:PROBLEMS]))
        result = run_json(BIN / "bench_tools", model, data, out, SAMPLES, sleep_ms)
        if result["calls"] != PROBLEMS * SAMPLES * CALLS:
            raise RuntimeError(f"only {result['calls']} calls ran")
        return result | {"distinct": distinct_tokens(out)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model = parser.parse_args().model
    print(f"{cpu_name()}; {PROBLEMS * SAMPLES} rollouts of {CALLS + 1} turns")
    seconds: dict[int, list[float]] = {0: [], SLEEP_MS: []}
    for _ in range(RUNS):
        for sleep_ms, times in seconds.items():
            result = measure(model, sleep_ms)
            times.append(result["seconds"])
            print(
                f"sleep {sleep_ms} ms: {result['seconds']:.1f} s; tokens: {result['computed']} "
                f"computed, {result['distinct']} distinct, {result['requested']} requested"
            )
            # A rollout that comes late runs the last token of a shared text again, for its logits.
            if result["computed"] > result["distinct"] + PROBLEMS * SAMPLES:
                raise SystemExit("missed: tokens were computed twice")
    instant, slow = (statistics.median(times) for times in seconds.values())
    bound = 1.25 * instant + CALLS * SLEEP_MS / 1000
    print(f"medians: instant {instant:.1f} s, slow {slow:.1f} s ({slow / instant:.2f} x)")
    print(f"bound, 1.25 x instant plus one rollout's sleep: {bound:.1f} s")
    if slow > bound:
        raise SystemExit("missed: a slow tool holds the others up")


if __name__ == "__main__":
    main()
