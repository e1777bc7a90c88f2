"""Labels steps, fits a head on the frozen model, and searches with it. No second model is needed.

    python3 examples/label_fit_search.py runs/chain

The problems are generated chains of sums. Each method is compared on problems that the head never
saw. Each vote gets the number of samples whose computed tokens are nearest to beam search's.
The same command resumes.
"""

import argparse
import json
import random
import subprocess
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).resolve().parent.parent / "build" / "bin" / "rollmark"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS, WORKED_EXAMPLES, LARGEST_TERM = 3, 3, 9
BEAM_N, WIDTH = 8, 4


def chain(generator: random.Random) -> tuple[str, str, int]:
    """A question, its worked solution and its answer."""
    total = generator.randint(3, 20)
    question, solution = f"Start with {total}.", ""
    for _ in range(STEPS):
        term = generator.randint(2, LARGEST_TERM)
        question += f" Add {term}."
        solution += f"{total} + {term} = {total + term}\n\n"
        total += term
    return question, f"{solution}The answer is {total}.", total


def write_problems(folder: Path, counts: dict[str, int]) -> None:
    """One file for each name. No question comes twice."""
    generator, seen = random.Random(0), set()
    worked = []
    for question, solution, _ in (chain(generator) for _ in range(WORKED_EXAMPLES)):
        seen.add(question)
        worked.append({"role": "user", "content": question})
        worked.append({"role": "assistant", "content": solution})
    for name, count in counts.items():
        lines: list[str] = []
        while len(lines) < count:
            question, _, answer = chain(generator)
            if question not in seen:
                seen.add(question)
                prompt = [*worked, {"role": "user", "content": question}]
                lines.append(json.dumps({"prompt": prompt, "answer": answer}) + "\n")
        (folder / f"{name}.jsonl").write_text("".join(lines))


def rollmark(command: str, data: Path, out: Path, *options: object) -> None:
    words = [PROGRAM, command, data, "--model", MODEL, "--out", out, *options]
    print(f"\n$ rollmark {' '.join(map(str, words[1:]))}", flush=True)
    subprocess.run([str(word) for word in words], check=True)


def summary_of(folder: Path) -> Any:
    return json.loads((folder / "summary.json").read_text())


def tokens_each(summary: Any) -> float:
    computed: int = summary["cost"]["policy"]["computed"] + summary["cost"]["guide"]["computed"]
    return computed / int(summary["problems"])


def gap(summary: Any, other: Any) -> float:
    return abs(tokens_each(summary) - tokens_each(other))


def report(method: str, summary: Any, n: int, rule: str) -> None:
    share = summary["selection"][str(n)][rule]
    interval = f"{share['low']:.1%} to {share['high']:.1%}"
    print(f"| {method} | {n} | {tokens_each(summary):.0f} | {share['value']:.1%} | {interval} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--train", type=int, default=400, help="problems to label")
    parser.add_argument("--test", type=int, default=200, help="problems to compare on")
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    write_problems(folder, {"test": arguments.test, "train": arguments.train})

    short = ["--max-tokens", 64]
    labelling = ["--n", 3, "--completions", 4, "--bisect"]
    rollmark("label", folder / "train.jsonl", folder / "labels", *labelling, *short)
    if not (folder / "head" / "head.json").exists():
        rollmark("fit", folder / "labels", folder / "head")

    def run(name: str, n: int, *options: object) -> Any:
        rollmark("run", folder / "test.jsonl", folder / name, "--n", n, *short, *options)
        return summary_of(folder / name)

    guide = ["--guide", f"head:{folder / 'head'}", "--aggregate", "last"]
    one = run("one", 1)
    beam = run("beam", BEAM_N, *guide, "--strategy", "beam", "--width", WIDTH)

    def at_equal_cost(name: str, *options: object) -> tuple[Any, int]:
        """Samples share their equal starts, so the nearest n is found by trying."""
        n, summary = BEAM_N, run(f"{name}-{BEAM_N}", BEAM_N, *options)
        step = 1 if tokens_each(summary) < tokens_each(beam) else -1
        while n + step > 0:
            other = run(f"{name}-{n + step}", n + step, *options)
            if gap(other, beam) >= gap(summary, beam):
                break
            n, summary = n + step, other
        return summary, n

    votes, weighted = at_equal_cost("votes"), at_equal_cost("weighted", *guide)
    print("\n| Method | n | Tokens computed for each problem | Right | 95% interval |")
    print("| --- | --- | --- | --- | --- |")
    report("One sample", one, 1, "pass")
    report("Majority vote", *votes, "majority_vote")
    report("Weighted vote", *weighted, "weighted_vote")
    report("Beam search, best score", beam, BEAM_N, "best_score")


if __name__ == "__main__":
    main()
