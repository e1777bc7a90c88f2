"""Rollouts beside the ceiling and the peers. The sides take turns, for some rounds."""

import argparse
import math
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import BIN, ROOT, cpu_name, run_json
from sides import Side, commands
from transformers import logging
from workloads import REAL, SHAPES, WORKLOADS, prepare_model

WORK = ROOT / "build" / "bench-engine"
CEILING = "ceiling"
OURS = ("rollmark", "rollmark-int8")
SIDES = [CEILING, *commands(Path(), Path())]
USUAL_WORKLOADS = {
    REAL: list(WORKLOADS),
    "0.5B": ["groups", "alone", "reading"],
}
# Only these are converted for llama.cpp.
LLAMA_SHAPED = (REAL, "0.5B", "1.5B")


@dataclass
class Run:
    rate: float
    seconds: float = 0
    prompt_seconds: float = 0
    megabytes: float = 0
    settings: str = ""


def run_ceiling(model: Path, rows: tuple[int, int]) -> Run:
    answer = run_json("env", "OMP_PROC_BIND=true", BIN / "bench_ceiling", model, *rows)
    return Run(answer["tokens_per_second"], settings=answer["instructions"])


def run_side(side: Side, name: str, round_number: int, limit: float) -> Run:
    prompts, lengths = WORKLOADS[name].make(random.Random(f"{name} {round_number}"))
    cut = {"seconds": limit} if WORKLOADS[name].rate == "decoding" else {}
    answer = side.run({"prompts": prompts, "lengths": lengths, "workload": name, **cut})
    reading, decoding = answer["prompt_seconds"], answer["decode_seconds"]
    tokens, seconds = {
        "decoding": (answer["decoded"], decoding),
        "reading": (sum(map(len, prompts)), reading),
        "both": (sum(map(sum, lengths)), reading + decoding),
    }[WORKLOADS[name].rate]
    settings = answer.get("settings", "")
    return Run(tokens / seconds, reading + decoding, reading, answer["megabytes"], settings)


def rate_of(side: str, runs: list[Run]) -> float:
    """A slow run of the ceiling would flatter everything beside it, so its best counts."""
    rates = [run.rate for run in runs]
    return max(rates) if side == CEILING else statistics.median(rates)


class Contest:
    """All workloads of one model."""

    def __init__(self, name: str, options: Any) -> None:
        self.name = name
        self.options = options
        self.workloads = options.workloads or USUAL_WORKLOADS.get(name, ["groups"])
        work = WORK / name
        work.mkdir(parents=True, exist_ok=True)
        self.model = prepare_model(name, work / "model")
        self.sides = {
            side: Side(command, work / f"{side}.log")
            for side, command in commands(self.model, work).items()
            if side in options.sides and (name in LLAMA_SHAPED or not side.startswith("llama"))
        }
        self.runs: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))

    def play(self) -> None:
        try:
            for round_number in range(self.options.rounds):
                for workload in self.workloads:
                    self.play_round(workload, round_number)
        finally:
            for side in self.sides.values():
                side.close()

    def play_round(self, workload: str, round_number: int) -> None:
        rows = WORKLOADS[workload].ceiling
        if rows and CEILING in self.options.sides:
            self.runs[workload][CEILING].append(run_ceiling(self.model, rows))
        for name, side in list(self.sides.items()):
            if not self.is_due(name, workload):
                continue
            print(f"{self.name}, {workload}, round {round_number + 1}: {name}", file=sys.stderr)
            try:
                run = run_side(side, workload, round_number, self.options.seconds)
                self.runs[workload][name].append(run)
            except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
                if name in OURS:
                    raise
                print(f"{name} does not run here: {error}")
                del self.sides[name]
            if name not in self.sides or not any(self.is_due(name, w) for w in self.workloads):
                side.close()

    def is_due(self, side: str, workload: str) -> bool:
        spent = sum(run.seconds for run in self.runs[workload][side])
        return side in OURS or spent < self.options.seconds

    def report(self, workload: str) -> None:
        runs = {side: some for side, some in self.runs[workload].items() if some}
        rates = {side: rate_of(side, some) for side, some in runs.items()}
        timed = WORKLOADS[workload].rate
        if timed == "decoding":
            timed += f", a peer's for its first {self.options.seconds:g} s"
        print(f"\n{self.name}, {workload} (timed: {timed})")
        print(f"{'':14} tokens/s  spread  runs  bf16 / it  int8 / it  prompts, s  peak MB")
        for side, some in runs.items():
            width = max(run.rate for run in some) - min(run.rate for run in some)
            spread = f"{width / rates[side]:.0%}" if len(some) > 1 else ""
            ratios = "".join(f"{rates.get(own, math.nan) / rates[side]:11.2f}" for own in OURS)
            line = f"{side:14}{rates[side]:9.1f}{spread:>8}{len(some):6}{ratios}"
            prompts = statistics.median(run.prompt_seconds for run in some)
            # A side keeps memory from one job to the next, so its first run shows the need best.
            costs = f"{prompts:12.2f}{some[0].megabytes:9.0f}" if side != CEILING else " " * 21
            print(f"{line}{costs}  {some[0].settings}".rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=[REAL, *SHAPES], default=[REAL, *SHAPES])
    parser.add_argument(
        "--workloads", nargs="+", choices=list(WORKLOADS), help="default: fewer for larger models"
    )
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    parser.add_argument("--rounds", type=int, default=3, help="how often each side runs")
    parser.add_argument(
        "--seconds", type=float, default=30, help="ends a peer's timed decoding, and its repeats"
    )
    options = parser.parse_args()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    print(cpu_name())
    for name in options.models:
        contest = Contest(name, options)
        contest.play()
        for workload in contest.workloads:
            contest.report(workload)


if __name__ == "__main__":
    main()
