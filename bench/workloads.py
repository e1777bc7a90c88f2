"""The models and the jobs that engine.py times."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from common import MODEL, SHARED_MATH, model_folder
from transformers import AutoTokenizer

QWEN = {
    "architectures": ["Qwen2ForCausalLM"],
    "model_type": "qwen2",
    "vocab_size": 151936,
    "num_key_value_heads": 2,
    "max_position_embeddings": 32768,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1e6,
    "tie_word_embeddings": True,
    "eos_token_id": 151643,
}
SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
SHAPES = {"0.5B": (896, 4864, 24, 14), "1.5B": (1536, 8960, 28, 12)}
REAL = "135M"


def prepare_model(name: str, folder: Path) -> Path:
    """The real model, or random bf16 weights in a shape of Qwen2.5."""
    import torch
    from transformers import AutoModelForCausalLM, Qwen2Config

    if name == REAL:
        return model_folder(MODEL)
    if not (folder / "tokenizer.json").exists():
        torch.manual_seed(0)
        config = Qwen2Config(**QWEN, **dict(zip(SIZES, SHAPES[name], strict=True)))
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
        AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder)
    return folder


@cache
def gsm8k() -> list[tuple[list[int], list[int]]]:
    """The ids of each problem's prompt, and of its solution."""
    words = AutoTokenizer.from_pretrained(MODEL)
    rows = map(json.loads, (SHARED_MATH / "gsm8k_test.jsonl").read_text().splitlines())

    def prompt(text: str) -> Any:
        turns = [{"role": "user", "content": text}]
        return words.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]

    return [(prompt(row["question"]), words.encode(row["answer"])) for row in rows]


Job = tuple[list[list[int]], list[list[int]]]


def even(prompts: int, samples: int, read: int, written: int) -> Callable[[random.Random], Job]:
    def make(chance: random.Random) -> Job:
        text = [token for _, solution in gsm8k() for token in solution]
        starts = chance.sample(range(len(text) - read), prompts)
        return [text[start : start + read] for start in starts], [[written] * samples] * prompts

    return make


def uneven(chance: random.Random) -> Job:
    """8 x 8 samples, as long as the first 64 real solutions."""
    lengths = [len(solution) for _, solution in gsm8k()[:64]]
    prompts = [prompt for prompt, _ in chance.sample(gsm8k(), 8)]
    return prompts, [lengths[start : start + 8] for start in range(0, 64, 8)]


@dataclass
class Workload:
    make: Callable[[random.Random], Job]
    """Other text for each round, so that a cache holds at most the chat template's start."""
    ceiling: tuple[int, int] | None = None
    """The rows of a pass, and how many of them reach the output layer."""
    rate: str = "decoding"
    """What is timed: `decoding`, `reading`, or `both`."""


WORKLOADS = {
    "groups": Workload(even(4, 16, 128, 128), ceiling=(64, 64)),
    "long": Workload(even(1, 32, 2048, 128)),
    "alone": Workload(even(1, 1, 128, 128)),
    "uneven": Workload(uneven, rate="both"),
    "reading": Workload(even(1, 1, 512, 1), ceiling=(512, 1), rate="reading"),
}
