"""Group sampling beside the ceiling and transformers: 4 prompts x 16 samples, 128 + 128 tokens."""

import argparse
import json
import statistics
import time
from typing import Any

import torch
from common import BIN, ROOT, cpu_name, model_folder, run_json
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

PROMPTS, SAMPLES, PROMPT_TOKENS, NEW_TOKENS = 4, 16, 128, 128
SEQUENCES = PROMPTS * SAMPLES
PINNED = ("env", "OMP_PROC_BIND=true")


def make_prompts(model: str) -> list[list[int]]:
    """Real text, with no start in common."""
    lines = (ROOT / "examples" / "word_problems.jsonl").read_text().splitlines()
    text = " ".join(json.loads(line)["prompt"] for line in lines)
    ids = AutoTokenizer.from_pretrained(model)(text)["input_ids"]
    return [ids[i * PROMPT_TOKENS : (i + 1) * PROMPT_TOKENS] for i in range(PROMPTS)]


class StepClock:
    """A streamer that notes when the prompt arrives, and then each token."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, _: object) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass


def time_transformers(model: Any, prompts: list[list[int]], new_tokens: int) -> tuple[float, float]:
    """Seconds for the prompts, and tokens a second after them."""
    clock = StepClock()
    ids = torch.tensor(prompts)
    with torch.inference_mode():
        model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=True,
            temperature=1.0,
            top_k=0,
            top_p=0.95,
            num_return_sequences=SAMPLES,
            max_new_tokens=new_tokens,
            eos_token_id=None,
            streamer=clock,
        )
    start, first, *rest = clock.times
    return first - start, SEQUENCES * len(rest) / (rest[-1] - first)


def best_transformers(name: str, prompts: list[list[int]]) -> Any:
    dtypes = (torch.float32, torch.bfloat16)
    models = [AutoModelForCausalLM.from_pretrained(name, dtype=dtype) for dtype in dtypes]
    short = [prompt[:16] for prompt in prompts]
    return max(models, key=lambda model: time_transformers(model, short, 8)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    logging.set_verbosity_error()
    logging.disable_progress_bar()

    prompts = make_prompts(options.model)
    lines = "\n".join(" ".join(map(str, prompt)) for prompt in prompts)
    folder = model_folder(options.model)
    runs, ceilings = [], []
    for _ in range(options.repeats):
        runs.append(run_json(BIN / "bench_groups", options.model, SAMPLES, NEW_TOKENS, text=lines))
        ceilings.append(run_json(*PINNED, BIN / "bench_ceiling", folder, SEQUENCES))
    peer = best_transformers(options.model, prompts)
    peer_prompts, peer_rate = time_transformers(peer, prompts, NEW_TOKENS)

    # Samples that start alike share those tokens. Counting only the computed ones claims no gain.
    rate = statistics.median(run["decode_computed"] / run["decode_seconds"] for run in runs)
    own_prompts = statistics.median(run["prompt_seconds"] for run in runs)
    # A slow run of the ceiling would flatter everything beside it.
    ceiling = max(run["tokens_per_second"] for run in ceilings)
    print(f"{cpu_name()}, {ceilings[0]['instructions']}")
    print(f"{'':30}{'tokens/s':>10}{'of ceiling':>12}{'prompts, s':>12}")
    print(f"{'ceiling':30}{ceiling:10.0f}")
    print(f"{'rollmark':30}{rate:10.0f}{rate / ceiling:12.0%}{own_prompts:12.2f}")
    label = f"transformers, {str(peer.dtype).removeprefix('torch.')}"
    print(f"{label:30}{peer_rate:10.0f}{peer_rate / ceiling:12.0%}{peer_prompts:12.2f}")
    print(f"Decoding is {rate / peer_rate:.1f} x transformers. The target is 55% of the ceiling.")
    flat = SEQUENCES * PROMPT_TOKENS
    print(f"Prompt tokens computed: {runs[0]['prompt_computed']}, of {flat} requested.")


if __name__ == "__main__":
    main()
