"""transformers at its best: each prompt is read once, and a finished row leaves the batch."""

import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from protocol import THREADS, Job, Times, forget_peak_memory, serve
from transformers import AutoModelForCausalLM


def run(model: Any, job: Job) -> Times:
    forget_peak_memory()
    start = time.perf_counter()
    width = max(map(len, job.prompts))
    ids = torch.tensor([[0] * (width - len(prompt)) + prompt for prompt in job.prompts])
    mask = torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in job.prompts])
    cache = model(ids, attention_mask=mask, logits_to_keep=1).past_key_values
    rows, lengths = torch.tensor(job.samples()).T
    cache.reorder_cache(rows)
    mask = mask[rows]
    read = time.perf_counter()

    decoded = 0
    for step in range(1, int(lengths.max())):
        if (lengths <= step).any():
            rows = (lengths > step).nonzero()[:, 0]
            cache.reorder_cache(rows)
            mask, lengths = mask[rows], lengths[rows]
        mask = torch.nn.functional.pad(mask, (0, 1), value=1)
        model(torch.randint(1000, (len(mask), 1)), attention_mask=mask, past_key_values=cache)
        decoded += len(mask)
        if job.is_late(read):
            break
    dtype = str(model.dtype).removeprefix("torch.")
    return Times(read - start, time.perf_counter() - read, decoded, dtype)


def load() -> Callable[[Job], Times]:
    """Tries both types on each workload, and holds only the one in use."""
    torch.set_num_threads(THREADS)
    loaded: dict[Any, Any] = {}
    best: dict[str, Any] = {}

    def model_in(dtype: Any) -> Any:
        if dtype not in loaded:
            loaded.clear()
            loaded[dtype] = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=dtype)
            run(loaded[dtype], Job([[1, 2]], [[2]], "warming up"))
        return loaded[dtype]

    def run_at_best(job: Job) -> Times:
        if job.workload not in best:
            types = (torch.float32, torch.bfloat16)
            best[job.workload] = min(types, key=lambda t: run(model_in(t), job.shortened(4)).cost())
        return run(model_in(best[job.workload]), job)

    return run_at_best


if __name__ == "__main__":
    with torch.inference_mode():
        serve(load)
