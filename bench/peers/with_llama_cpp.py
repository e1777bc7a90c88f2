"""llama.cpp through its C interface: each prompt is read once, and copied to its samples."""

import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp as llama
from protocol import THREADS, Job, Times, forget_peak_memory, serve

BATCH = 2048


class Settings(NamedTuple):
    file: str
    flash_attention: bool = True
    unified_cache: bool = False

    def __str__(self) -> str:
        options = [name for name in self._fields[1:] if getattr(self, name)]
        return ", ".join([Path(self.file).stem, *options]).replace("_a", " a").replace("_c", " c")


class Row(NamedTuple):
    token: int
    position: int
    sequence: int
    is_read: bool


def open_context(model: Any, job: Job, settings: Settings) -> Any:
    ends = [len(job.prompts[prompt]) + length for prompt, length in job.samples()]
    shared = sum(map(len, job.prompts)) + sum(map(sum, job.lengths))
    options = llama.llama_context_default_params()
    options.n_seq_max = len(ends)
    options.n_ctx = shared if settings.unified_cache else len(ends) * max(ends)
    options.n_batch = BATCH
    options.n_threads = options.n_threads_batch = THREADS
    options.flash_attn_type = int(settings.flash_attention)
    options.kv_unified = settings.unified_cache
    return llama.llama_init_from_model(model, options)


def decode(context: Any, rows: list[Row]) -> None:
    batch = llama.llama_batch_init(len(rows), 0, 1)
    batch.n_tokens = len(rows)
    for i, row in enumerate(rows):
        batch.token[i], batch.pos[i], batch.seq_id[i][0], batch.logits[i] = row
        batch.n_seq_id[i] = 1
    if llama.llama_decode(context, batch) != 0:
        raise RuntimeError("llama_decode failed")
    llama.llama_synchronize(context)
    llama.llama_batch_free(batch)


def run(model: Any, job: Job, settings: Settings) -> Times:
    forget_peak_memory()
    context = open_context(model, job, settings)
    memory = llama.llama_get_memory(context)
    start = time.perf_counter()
    first = 0
    for prompt, group in zip(job.prompts, job.lengths, strict=True):
        decode(context, [Row(t, i, first, i == len(prompt) - 1) for i, t in enumerate(prompt)])
        for sequence in range(first + 1, first + len(group)):
            llama.llama_memory_seq_cp(memory, first, sequence, -1, -1)
        first += len(group)
    read = time.perf_counter()

    decoded = 0
    for step in range(max(map(max, job.lengths)) - 1):
        rows = [
            Row(random.randrange(1000), len(job.prompts[prompt]) + step, sequence, True)
            for sequence, (prompt, length) in enumerate(job.samples())
            if step + 1 < length
        ]
        decode(context, rows)
        if step == 0:
            read = time.perf_counter()  # llama.cpp puts off the prompts' copies until this step.
        else:
            decoded += len(rows)
            if job.is_late(read):
                break
    times = Times(read - start, time.perf_counter() - read, decoded, str(settings))
    llama.llama_free(context)
    return times


def load() -> Callable[[Job], Times]:
    """Takes one model in some types. Tries them, and then the forms of attention."""
    llama.llama_backend_init()
    loaded: dict[str, Any] = {}
    best: dict[str, Settings] = {}

    def model_in(file: str) -> Any:
        if file not in loaded:
            while loaded:
                llama.llama_model_free(loaded.popitem()[1])
            options = llama.llama_model_default_params()
            loaded[file] = llama.llama_model_load_from_file(file.encode(), options)
            run(loaded[file], Job([[1, 2]], [[2]], "warming up"), Settings(file))
        return loaded[file]

    def finalists(job: Job) -> list[Settings]:
        def costs_of(*choices: Settings) -> dict[Settings, float]:
            return {choice: run(model_in(choice.file), job, choice).cost() for choice in choices}

        costs = costs_of(*map(Settings, sys.argv[1:]))
        file = min(costs, key=costs.__getitem__).file
        costs |= costs_of(Settings(file, flash_attention=False))
        split = min(costs, key=costs.__getitem__)
        # A unified cache slows down as it fills, so a lead in a short trial proves nothing.
        unified = Settings(file, unified_cache=True)
        return [split, unified] if costs_of(unified)[unified] < costs[split] else [split]

    def run_at_best(job: Job) -> Times:
        choices = [best[job.workload]] if job.workload in best else finalists(job.shortened(5))
        times = {choice: run(model_in(choice.file), job, choice) for choice in choices}
        best[job.workload] = min(choices, key=lambda choice: times[choice].cost())
        return times[best[job.workload]]

    return run_at_best


if __name__ == "__main__":
    serve(load)
