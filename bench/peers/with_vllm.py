"""vLLM's CPU build, compiled, with prefix caching, on all cores and with no server between."""

import itertools
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from protocol import THREADS, Job, Times, serve

SETTINGS = {
    "OMP_NUM_THREADS": str(THREADS),
    "VLLM_CPU_KVCACHE_SPACE": "2",
    "VLLM_CPU_OMP_THREADS_BIND": ",".join(map(str, sorted(os.sched_getaffinity(0)))),
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
}
NAMES = map(str, itertools.count())
DTYPE = "bfloat16" if "avx512_bf16" in Path("/proc/cpuinfo").read_text() else "float32"


def submit(engine: Any, prompt: list[int], length: int) -> None:
    from vllm import SamplingParams

    options = SamplingParams(max_tokens=length, ignore_eos=True, detokenize=False)
    engine.add_request(next(NAMES), {"prompt_token_ids": prompt}, options)


def step(engine: Any) -> dict[str, int]:
    """The tokens so far of each request that got one."""
    counts = {output.request_id: len(output.outputs[0].token_ids) for output in engine.step()}
    return {name: count for name, count in counts.items() if count}


def run(engine: Any, job: Job) -> Times:
    """The clock for decoding starts once every sequence has a token."""
    samples = job.samples()
    start = time.perf_counter()
    for prompt, length in samples:
        submit(engine, job.prompts[prompt], length)
    written: dict[str, int] = {}
    while len(written) < len(samples):
        written |= step(engine)
    read, early = time.perf_counter(), sum(written.values())
    while engine.has_unfinished_requests() and not job.is_late(read):
        written |= step(engine)
    times = Times(read - start, time.perf_counter() - read, sum(written.values()) - early, DTYPE)
    engine.abort_request(list(written))
    return times


def load() -> Callable[[Job], Times]:
    os.environ.update(SETTINGS)
    from vllm import LLM

    engine = LLM(
        sys.argv[1],
        dtype=DTYPE,
        skip_tokenizer_init=True,
        enable_prefix_caching=True,
        block_size=32,
        max_model_len=2304,
        max_num_seqs=256,
    ).llm_engine
    warm: set[str] = set()

    def run_warm(job: Job) -> Times:
        if job.workload not in warm:
            warm.add(job.workload)
            run(engine, job.shortened(4))
        engine.reset_prefix_cache()
        return run(engine, job)

    return run_warm


if __name__ == "__main__":
    serve(load)
