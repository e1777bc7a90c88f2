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


def sizes(hidden: int, inner: int, layers: int, heads: int, kv_heads: int) -> dict[str, Any]:
    return {
        "hidden_size": hidden,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "max_position_embeddings": 32768,
        "tie_word_embeddings": True,
    }


QWEN = {"model_type": "qwen2", "vocab_size": 151936, "rope_theta": 1e6, "eos_token_id": 151643}
EXPERTS = {"num_experts": 32, "num_experts_per_tok": 4, "moe_intermediate_size": 384}
SHAPES = {
    "0.5B": QWEN | sizes(896, 4864, 24, 14, 2),
    "1.5B": QWEN | sizes(1536, 8960, 28, 12, 2),
    "gemma3-270M": {"model_type": "gemma3_text", "vocab_size": 262144, "sliding_window": 512}
    | sizes(640, 2048, 18, 4, 1),
    "qwen3.5-0.8B": {"model_type": "qwen3_5_text", "linear_num_value_heads": 16}
    | sizes(1024, 3584, 24, 8, 2),
    "qwen3-moe-0.7B": QWEN
    | {"model_type": "qwen3_moe", "head_dim": 128}
    | EXPERTS
    | sizes(1024, 3072, 12, 16, 4),
}
REAL = "135M"


def prepare_model(name: str, folder: Path) -> Path:
    """The real model, or random bf16 weights in one of the shapes."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    if name == REAL:
        return model_folder(MODEL)
    if not (folder / "tokenizer.json").exists():
        torch.manual_seed(0)
        config = AutoConfig.for_model(**SHAPES[name])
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
