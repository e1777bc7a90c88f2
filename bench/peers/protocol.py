"""How a peer takes jobs from engine.py, and answers."""

import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

THREADS = len(os.sched_getaffinity(0))


@dataclass
class Job:
    prompts: list[list[int]]
    lengths: list[list[int]]
    """For each prompt, the new tokens of each of its samples."""
    workload: str
    seconds: float | None = None
    """Decoding ends early after this time. That favours the peer, whose later steps are slower."""

    def samples(self) -> list[tuple[int, int]]:
        """The prompt's number and the length of each sequence."""
        return [(i, length) for i, group in enumerate(self.lengths) for length in group]

    def is_late(self, start: float) -> bool:
        return self.seconds is not None and time.perf_counter() - start > self.seconds

    def shortened(self, tokens: int) -> "Job":
        lengths = [[min(length, tokens) for length in group] for group in self.lengths]
        return Job(self.prompts, lengths, self.workload)


@dataclass
class Times:
    prompt_seconds: float
    decode_seconds: float
    decoded: int
    settings: str = ""

    def cost(self) -> float:
        """What a choice of settings should make small."""
        return self.decode_seconds / self.decoded if self.decoded else self.prompt_seconds


def forget_peak_memory() -> None:
    """So that trials of other settings do not count."""
    Path("/proc/self/clear_refs").write_text("5")


def serve(load: Callable[[], Callable[[Job], Times]]) -> None:
    # Libraries print to the standard output, so the answers keep a copy of it to themselves.
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        run = load()
        for line in sys.stdin:
            print(json.dumps(asdict(run(Job(**json.loads(line))))), file=answers, flush=True)
