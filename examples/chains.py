"""Generated problems: chains of sums, which a small model gets right half the time."""

import json
import random
from pathlib import Path

STEPS, WORKED_EXAMPLES, LARGEST_TERM = 3, 3, 9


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
