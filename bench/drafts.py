"""`--draft auto` beside `--draft off`, on the same jobs in turn. Their rows must be equal."""

import argparse
import json
import statistics
import time
from typing import Any

import rollmark
from common import MODEL, SHARED_MATH, cpu_name

REWRITE = "Copy this text, and correct any spelling mistakes.\n\n{question}"
# A prompt, the problems of one job, and the options.
WORKLOADS: dict[str, tuple[str, int, dict[str, Any]]] = {
    "One sequence rewrites a text, greedily": (REWRITE, 1, {"n": 1, "temperature": 0}),
    "The same at temperature 0.6": (REWRITE, 1, {"n": 1, "temperature": 0.6}),
    "One sequence solves a problem": ("{question}", 1, {"n": 1}),
    "One sequence at temperature 3": ("{question}", 1, {"n": 1, "temperature": 3}),
    "One group of 8": ("{question}", 1, {"n": 8}),
    "Four groups of 16": ("{question}", 4, {"n": 16}),
}


def timed(runner: Any, rows: list[Any], options: dict[str, Any]) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    rollouts = list(runner.run(rows, max_tokens=128, **options))
    return time.perf_counter() - start, rollouts


def compare(jobs: list[list[Any]], options: dict[str, Any], dtype: str) -> str:
    runners = {
        draft: rollmark.Runner(model=MODEL, dtype=dtype, draft=draft, reward="none")
        for draft in ("auto", "off")
    }
    seconds: dict[str, list[float]] = {draft: [] for draft in runners}
    tokens = 0
    for number, rows in enumerate(jobs):
        results = []
        for draft in sorted(runners, reverse=number % 2 == 1):
            spent, rollouts = timed(runners[draft], rows, options)
            seconds[draft].append(spent)
            results.append(rollouts)
        assert results[0] == results[1]
        tokens += sum(len(row.response_ids) for row in results[0]) if number > 0 else 0
    # The first job loads the model.
    auto, off = seconds["auto"][1:], seconds["off"][1:]
    median = statistics.median(b / a for a, b in zip(auto, off, strict=True))
    rates = f"{tokens / sum(off):.0f} | {tokens / sum(auto):.0f}"
    return f"{rates} | {sum(off) / sum(auto):.2f} | {median:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="bf16")
    parser.add_argument("--jobs", type=int, default=20, help="for each workload")
    parser.add_argument("--only", default="", help="a part of the workloads' names")
    arguments = parser.parse_args()
    lines = (SHARED_MATH / "gsm8k_test.jsonl").read_text().splitlines()
    problems = [row for row in map(json.loads, lines) if len(row["question"]) > 300]
    print(cpu_name())
    print("| Workload | Off, tokens/s | Auto, tokens/s | Ratio | Median ratio of a job |")
    for name, (prompt, size, options) in WORKLOADS.items():
        if arguments.only not in name:
            continue
        rows = [{"id": i, "prompt": prompt.format(**row)} for i, row in enumerate(problems)]
        jobs = [rows[i : i + size] for i in range(0, (arguments.jobs + 1) * size, size)]
        print(f"| {name} | {compare(jobs, options, arguments.dtype)} |", flush=True)


if __name__ == "__main__":
    main()
