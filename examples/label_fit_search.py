"""Fits heads on the frozen model, and compares ways to spend tokens. No second model is needed.

    python3 examples/label_fit_search.py runs/chain

Each method runs on problems that the heads never saw. It is compared with the first k rollouts of
one plain run, for the smallest k that costs at least as many tokens. The same command resumes.
"""

import argparse
import json
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

from chains import write_problems
from stories import write_stories

PROGRAM = Path(__file__).resolve().parent.parent / "build" / "bin" / "rollmark"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHORT, LONG = ["--max-tokens", 64], ["--max-tokens", 128]
PLAIN_N = 64

Group = list[dict[str, Any]]
Rule = Callable[[Group], bool]


def rollmark(command: str, data: Path, out: Path, *options: object) -> None:
    words = [PROGRAM, command, data, "--model", MODEL, "--out", out, *options]
    print(f"\n$ rollmark {' '.join(map(str, words[1:]))}", flush=True)
    subprocess.run([str(word) for word in words], check=True)


class Run:
    def __init__(self, data: Path, name: str, *options: object) -> None:
        folder = data.parent / name
        rollmark("run", data, folder, *options)
        with (folder / "rollouts.jsonl").open() as lines:
            by_id = groupby(map(json.loads, lines), key=lambda row: row["id"])
            self.groups = [list(group) for _, group in by_id]
        summary = json.loads((folder / "summary.json").read_text())
        self.majority: float | None = summary["majority_vote"]
        cost = summary["cost"]
        computed = cost["policy"]["computed"] + cost["guide"]["computed"]
        self.tokens = {"computed": computed, "generated": cost["policy"]["generated"]}


def vote(group: Group, weight: Callable[[Any], float] = lambda _: 1) -> bool:
    """It compares answers as text, which suits the whole numbers of the chains."""
    totals: dict[str, float] = defaultdict(float)
    for row in group:
        if answer := row["scores"]["math"].get("answer"):
            totals[answer] += weight(row)
    winner = max(totals, key=totals.__getitem__, default=None)
    return any(row["correct"] and row["scores"]["math"]["answer"] == winner for row in group)


def weighted_vote(group: Group) -> bool:
    return vote(group, lambda row: row["guide"]["value"])


def best_score(group: Group) -> bool:
    return bool(max(group, key=lambda row: row["guide"]["value"])["correct"])


def is_mixed(group: Group) -> bool:
    return len({row["correct"] for row in group}) == 2


class Plain(Run):
    """Its first k rollouts stand for a plain run of any smaller size."""

    def __init__(self, data: Path, *options: object) -> None:
        super().__init__(data, "plain", "--n", PLAIN_N, *options)
        # For each k. Equal starts are computed once.
        self.costs = {"computed": [0], "generated": [0]}
        tree: dict[tuple[int, int], int] = {}
        for rows in zip(*self.groups, strict=True):
            for row in rows:
                node = -1
                for token in row["prompt_ids"] + row["response_ids"][:-1]:
                    node = tree.setdefault((node, token), len(tree))
            self.costs["computed"].append(len(tree))
            more = sum(len(row["response_ids"]) for row in rows)
            self.costs["generated"].append(self.costs["generated"][-1] + more)

    def size_for(self, run: Run, kind: str) -> int:
        enough = (k for k, cost in enumerate(self.costs[kind]) if cost >= run.tokens[kind])
        return next(enough, PLAIN_N)

    def compare(self, name: str, run: Run, rules: tuple[Rule, Rule], size: int) -> str:
        """A row of the table. The first rule judges the run, and the second the plain one."""
        own = [rules[0](group) for group in run.groups]
        plain = [rules[1](group[:size]) for group in self.groups]
        gains = [100 * (a - b) for a, b in zip(own, plain, strict=True)]
        gain = statistics.mean(gains)
        reach = 1.96 * statistics.stdev(gains) / len(gains) ** 0.5
        tokens = [
            f"{run.tokens[kind] / len(own):.0f}, {costs[size] / len(own):.0f}"
            for kind, costs in self.costs.items()
        ]
        shares = f"{statistics.mean(own):.1%}, {statistics.mean(plain):.1%}"
        interval = f"{gain:+.1f} ({gain - reach:+.1f} to {gain + reach:+.1f})"
        return f"| {' | '.join([name, str(size), *tokens, shares, interval])} |"


def fit_heads(train: Path) -> tuple[str, str]:
    """One from the verdicts on whole responses, and one from labelled steps."""
    folder = train.parent
    rollmark("run", train, folder / "outcomes", "--n", 12, *SHORT)
    labelling = ["--limit", 400, "--n", 3, "--completions", 4, "--bisect"]
    rollmark("label", train, folder / "steps", *labelling, *SHORT)
    for labels in ("outcomes", "steps"):
        if not (folder / f"{labels}-head" / "head.json").exists():
            rollmark("fit", folder / labels, folder / f"{labels}-head")
    return f"head:{folder / 'outcomes-head'}", f"head:{folder / 'steps-head'}"


def compare_guides(test: Path, plain: Plain, outcome_head: str, step_head: str) -> list[str]:
    by_steps = [*SHORT, "--guide", step_head, "--aggregate", "last", "--strategy"]
    weighted = Run(test, "weighted", "--n", 6, *SHORT, "--guide", outcome_head)
    return [
        plain.compare(name, run, (rule, vote), plain.size_for(run, "computed"))
        for name, run, rule in [
            ("Weighted vote", weighted, weighted_vote),
            ("Beam search", Run(test, "beam", "--n", 8, *by_steps, "beam"), best_score),
            ("MCTS", Run(test, "mcts", "--n", 4, *by_steps, "mcts"), best_score),
        ]
    ]


def compare_rounds(test: Path, plain: Plain, *options: object) -> list[str]:
    stopped = Run(test, "vote", "--n", PLAIN_N, "--strategy", "vote", *options)
    adaptive = Run(test, "adaptive", "--n", 2, "--max-n", 32, "--strategy", "adaptive", *options)
    size = plain.size_for(adaptive, "generated")
    shares = [f"{stopped.tokens[kind] / plain.tokens[kind]:.0%}" for kind in plain.tokens]
    right = f"{stopped.majority:.1%}, {plain.majority:.1%}"
    return [
        f"| Stopped vote, {test.stem} | {PLAIN_N} | {' | '.join(shares)} | {right} | |",
        plain.compare(f"Adaptive, {test.stem}", adaptive, (is_mixed, is_mixed), size),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--train", type=int, default=1000, help="problems to fit on")
    parser.add_argument("--test", type=int, default=1000, help="problems to compare on")
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    write_problems(folder, {"chains": arguments.test, "train": arguments.train})
    heads = fit_heads(folder / "train.jsonl")
    chains, stories = folder / "chains.jsonl", folder / "stories" / "stories.jsonl"
    write_stories(stories, 200)
    plain = Plain(chains, *SHORT)
    rows = compare_guides(chains, plain, *heads) + compare_rounds(chains, plain, *SHORT)
    rows += compare_rounds(stories, Plain(stories, *LONG), *LONG)
    print("\nTokens are for one problem. Each pair has the method first, and then the plain run.")
    print("| Method | Plain n | Computed | Generated | Right, or mixed | Difference (95%) |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
