"""OpenVINO GenAI's continuous batching, with each prompt's samples in one request."""

import math
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino
import openvino_genai as genai
from protocol import THREADS, Job, Times, forget_peak_memory, serve

SETTINGS: dict[str, dict[str, str]] = {
    "defaults": {},
    "f32 activations": {"INFERENCE_PRECISION_HINT": "f32"},
    "16-bit cache": {"KV_CACHE_PRECISION": "f16"},
    "f32 activations, 16-bit cache": {
        "INFERENCE_PRECISION_HINT": "f32",
        "KV_CACHE_PRECISION": "f16",
    },
    "f32 activations, not quantised": {
        "INFERENCE_PRECISION_HINT": "f32",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
    },
}


def exported(model: str, folder: Path, weights: str) -> Path:
    if not (folder / "openvino_model.bin").exists():
        export = [sys.executable, "-m", "optimum.commands.optimum_cli", "export", "openvino"]
        options = ["--task", "text-generation-with-past", "--weight-format", weights]
        subprocess.run([*export, "--model", model, *options, str(folder)], check=True)
    return folder


def open_pipeline(folder: Path, settings: dict[str, Any]) -> Any:
    scheduler = genai.SchedulerConfig()
    scheduler.cache_size = 2
    scheduler.max_num_batched_tokens = 512
    properties = {"INFERENCE_NUM_THREADS": THREADS, **settings}
    return genai.ContinuousBatchingPipeline(str(folder), scheduler, "CPU", properties)


def options_for(seed: int, lengths: list[int]) -> Any:
    options = genai.GenerationConfig()
    options.do_sample = True
    options.ignore_eos = True
    options.max_new_tokens = lengths[0]
    options.num_return_sequences = len(lengths)
    options.rng_seed = seed
    return options


def seconds_of(pipeline: Any, job: Job) -> float:
    groups = list(zip(job.prompts, job.lengths, strict=True))
    if any(len(set(lengths)) > 1 for lengths in job.lengths):
        groups = [(prompt, [length]) for prompt, lengths in groups for length in lengths]
    prompts = [openvino.Tensor(np.array([prompt])) for prompt, _ in groups]
    options = [options_for(seed, lengths) for seed, (_, lengths) in enumerate(groups)]
    start = time.perf_counter()
    results = pipeline.generate(prompts, options)
    seconds = time.perf_counter() - start
    written = sum(len(ids) for result in results for ids in result.m_generation_ids)
    assert written == sum(map(sum, job.lengths))
    return seconds


def run(pipeline: Any, job: Job, name: str) -> Times:
    """A request of several samples shows no token before its end, so prompts are timed apart."""
    reading = seconds_of(pipeline, job.shortened(1))
    decoded = sum(length - 1 for _, length in job.samples())
    return Times(reading, seconds_of(pipeline, job) - reading if decoded else 0, decoded, name)


def load() -> Callable[[Job], Times]:
    folder = exported(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
    chosen: dict[str, Any] = {}

    def trial(job: Job, name: str) -> float:
        try:
            pipeline = open_pipeline(folder, SETTINGS[name])
            seconds_of(pipeline, job.shortened(2))
        except RuntimeError:  # Its default types need instructions that oneDNN may be denied.
            return math.inf
        return run(pipeline, job.shortened(12), name).cost()

    def run_at_best(job: Job) -> Times:
        if not chosen:
            best = min(SETTINGS, key=lambda name: trial(job, name))
            chosen[best] = open_pipeline(folder, SETTINGS[best])
            forget_peak_memory()
        [(name, pipeline)] = chosen.items()
        seconds_of(pipeline, job.shortened(2))
        return run(pipeline, job, name)

    return run_at_best


if __name__ == "__main__":
    serve(load)
