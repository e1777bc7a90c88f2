"""The torch back end beside transformers and the card's own limits, on random weights.

Each side is timed warm, from request to result, on new text. Results start with a |.
"""

import argparse
import logging
import random
import statistics
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import rollmark
import torch
import transformers
from common import MODEL, cpu_name
from reward_models import classify
from search import STEP_TOKENS, STEPS, WIDTH, N, plain_search
from workloads import QWEN, SHAPES, sizes

SMALL = QWEN | sizes(64, 128, 2, 4, 2) | {"vocab_size": 49152}


@dataclass
class Bench:
    """Without a GPU, the model and the jobs are very small."""

    device: str
    folder: Path

    def __post_init__(self) -> None:
        self.is_gpu = self.device != "torch:cpu"
        self.place = torch.device(self.device.removeprefix("torch:"))
        self.dtype = torch.bfloat16 if self.is_gpu else torch.float32
        self.prompts, self.samples = (32, 8) if self.is_gpu else (2, 8)
        self.read, self.written = (512, 1024) if self.is_gpu else (64, 32)
        self.words = transformers.AutoTokenizer.from_pretrained(MODEL)
        if self.is_gpu:
            # So that every sampled id has a text, which the PRM must then read.
            self.words.add_tokens([f" w{i}_" for i in range(len(self.words), 151936)])

    def text(self, tokens: int) -> str:
        return "".join(random.choices([" one", " two", " red", " cat", " and", " the"], k=tokens))

    def model(self, auto_class: Any, name: str, **settings: int) -> Any:
        """Saves a random model for rollmark, and gives it on the device for transformers."""
        shape = SHAPES["1.5B"] if self.is_gpu else SMALL
        ids = {"eos_token_id": self.words.eos_token_id, "pad_token_id": self.words.pad_token_id}
        config = transformers.AutoConfig.for_model(**(shape | ids | settings))
        with self.place:
            model = auto_class.from_config(config, dtype=self.dtype)
        model.save_pretrained(self.folder / name)
        self.words.save_pretrained(self.folder / name)
        return model.eval()

    @cached_property
    def policy(self) -> Any:
        return self.model(transformers.AutoModelForCausalLM, "policy")

    def runner(self, **options: Any) -> rollmark.Runner:
        _ = self.policy
        plain = {"chat_template": "none", "ignore_eos": True, "temperature": 1, "reward": "none"}
        return rollmark.Runner(self.folder / "policy", device=self.device, **plain, **options)

    def seconds(self, work: Callable[[], Any], rounds: int = 3) -> float:
        """The median. It waits for the card."""
        times = []
        for _ in range(rounds):
            torch.zeros(1, device=self.place).item()
            start = time.perf_counter()
            work()
            torch.zeros(1, device=self.place).item()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def warm_seconds(self, work: Callable[[], Any]) -> float:
        work()
        return self.seconds(work)

    @cached_property
    def copy_rate(self) -> float:
        """Bytes each second, read and written."""
        source = torch.ones(1 << (32 if self.is_gpu else 27), dtype=torch.uint8, device=self.place)
        return float(2 * source.nbytes / self.warm_seconds(partial(source.clone().copy_, source)))

    @cached_property
    def product_rate(self) -> float:
        size, count = (8192, 10) if self.is_gpu else (1024, 1)
        matrix = torch.randn(size, size, dtype=self.dtype, device=self.place)
        seconds = self.warm_seconds(lambda: [matrix @ matrix.T for _ in range(count)])
        return 2 * size**3 * count / seconds


def report(work: str, figure: str, target: str) -> None:
    print(f"| {work} | {figure} | {target} |", flush=True)


def operations(model: Any, tokens: float, keys_seen: float) -> float:
    """Of the layers' products and of attention, for tokens that each see so many keys."""
    weights = sum(tensor.numel() for tensor in model.model.layers.parameters())
    config = model.config
    return float(
        tokens * 2 * (weights + 2 * keys_seen * config.hidden_size * config.num_hidden_layers)
    )


def floor_of_groups(bench: Bench) -> float:
    """Each pass is bound by its bytes, or by its operations."""
    model, config, rows = bench.policy, bench.policy.config, bench.prompts * bench.samples
    weight_bytes = sum(tensor.nbytes for tensor in model.parameters())
    key_size = config.hidden_size // config.num_attention_heads * config.num_key_value_heads
    token_bytes = 2 * key_size * config.num_hidden_layers * bench.dtype.itemsize
    of_logits = 2 * rows * config.vocab_size * config.hidden_size
    seconds = operations(model, bench.prompts * bench.read, bench.read / 2) / bench.product_rate
    for step in range(1, bench.written):
        moved = weight_bytes + token_bytes * (bench.prompts * bench.read + rows * step)
        computed = operations(model, rows, bench.read + step) + of_logits
        seconds += max(moved / bench.copy_rate, computed / bench.product_rate)
    return seconds


def write(runner: rollmark.Runner, prompts: list[str], tokens: int) -> None:
    """Rollouts that failed or ended early would flatter rollmark."""
    for row in runner.run([{"prompt": prompt} for prompt in prompts]):
        if len(row["response_ids"]) < tokens:
            raise RuntimeError(f"a rollout has fewer than {tokens} tokens: {row.failure}")


def sample_groups(bench: Bench) -> None:
    def prompts() -> list[str]:
        return [bench.text(bench.read) for _ in range(bench.prompts)]

    def generate(tokens: int) -> None:
        batch = bench.words(prompts(), return_tensors="pt").to(bench.place)
        sampling = {"do_sample": True, "temperature": 1.0, "top_k": 0, "eos_token_id": None}
        bench.policy.generate(
            **batch, **sampling, max_new_tokens=tokens, num_return_sequences=bench.samples
        )

    floor = floor_of_groups(bench)
    with bench.runner(n=bench.samples, max_tokens=bench.written) as runner:
        ours = bench.warm_seconds(lambda: write(runner, prompts(), bench.written))
    rate = bench.prompts * bench.samples * bench.written / ours
    report("Groups", f"{rate:,.0f} tokens/s, {ours / floor:.2f} x the floor's time", "1.7 or less")
    generate(8)
    theirs = bench.seconds(partial(generate, bench.written), rounds=1)
    report("Groups", f"{theirs / ours:.1f} x transformers", "8")


def score_responses(bench: Bench) -> None:
    count = bench.prompts * bench.samples
    model = bench.model(transformers.AutoModelForSequenceClassification, "reward", num_labels=1)

    def rows() -> list[dict[str, str]]:
        return [
            {"prompt": bench.text(16), "response": bench.text(bench.written)} for _ in range(count)
        ]

    def score(runner: rollmark.Runner, batch: list[dict[str, str]]) -> None:
        if any(row.reward is None for row in runner.score(batch)):
            raise RuntimeError("a score failed")

    batches = [rows() for _ in range(5)]
    with rollmark.Runner(reward=f"model:{bench.folder / 'reward'}", device=bench.device) as runner:
        ours = bench.warm_seconds(lambda: score(runner, batches.pop()))
    theirs = min(
        bench.warm_seconds(partial(classify, bench.words, model, size, batches[0]))
        for size in (16, 64)
    )
    # Without the template's tokens, whose start all rows share.
    share = operations(model, count * bench.written, bench.written / 2) / ours / bench.product_rate
    figure = f"{share:.0%} of the product rate, {theirs / ours:.1f} x transformers"
    report("Reward model", figure, "55%")


def search_beams(bench: Bench) -> None:
    prm = bench.model(transformers.AutoModelForTokenClassification, "prm", num_labels=2)
    guide = f"prm:{bench.folder / 'prm'},format=trl"
    shape = {"n": N, "width": WIDTH, "max_steps": STEPS, "step_tokens": STEP_TOKENS}
    with bench.runner(strategy="beam", guide=guide, step_separator="<never>", **shape) as runner:
        ours = bench.warm_seconds(lambda: write(runner, [bench.text(128)], STEPS * STEP_TOKENS))
    search = partial(plain_search, bench.policy, prm, bench.words.encode(bench.text(128)))
    search(1)
    theirs = bench.seconds(partial(search, STEPS), rounds=1)
    report("Beam search", f"{theirs / ours:.1f} x transformers", "15")


def update_weights(bench: Bench) -> None:
    def update() -> None:
        runner.update_weights(bench.policy.named_parameters())

    def sample() -> None:
        write(runner, [bench.text(16) for _ in range(bench.prompts)], 8)

    def step() -> None:
        update()
        sample()

    with bench.runner(n=bench.samples, max_tokens=8) as runner:
        seconds = bench.warm_seconds(update)
        delay = bench.warm_seconds(step) - bench.warm_seconds(sample)
    figure = f"{1000 * seconds:.1f} ms, or {1000 * delay:.1f} ms with new graphs"
    report("Weight update", figure, "under 20")


class Fallbacks(logging.Handler):
    """With a twin or without graphs, the figures are not those of the kernels."""

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        if "Warning" in record.getMessage():
            self.count += 1
            report("Slow path", record.getMessage(), "none")


def has_run(part: Callable[[Bench], None], bench: Bench) -> bool:
    try:
        part(bench)
    except Exception:
        traceback.print_exc()
        report(part.__name__, "failed", "")
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="torch:cpu takes a very small model")
    device = parser.parse_args().device
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # cuDNN's attention is planned anew for each length, so it is slow in generation.
    torch.backends.cuda.enable_cudnn_sdp(False)
    fallbacks = Fallbacks()
    logging.getLogger("rollmark").addHandler(fallbacks)
    random.seed(0)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        bench = Bench(device, Path(folder))
        card = torch.cuda.get_device_name(device) if bench.is_gpu else cpu_name()
        rates = f"{bench.copy_rate / 1e9:,.0f} GB/s, {bench.product_rate / 1e12:,.1f} TFLOP/s"
        report(f"{card}; PyTorch {torch.__version__}", rates, "")
        parts = (update_weights, sample_groups, score_responses, search_beams)
        results = [has_run(part, bench) for part in parts]
    sys.exit(0 if all(results) and not fallbacks.count else 1)


if __name__ == "__main__":
    main()
