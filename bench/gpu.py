"""The torch back end beside transformers on the same device, on random weights.

Each side is timed warm, from request to result, as the median of three rounds on new text.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from common import BIN, MODEL, cpu_name
from reward_models import classify
from search import STEP_TOKENS, STEPS, WIDTH, N, plain_search
from workloads import QWEN, SHAPES, SIZES

PROMPTS, SAMPLES = 4, 16
SMALL = {"vocab_size": 49152, **dict(zip(SIZES, (64, 128, 2, 4), strict=True))}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Bench:
    device: str
    folder: Path
    words: Any

    def text(self, tokens: int) -> str:
        return "".join(random.choices([" one", " two", " red", " cat", " and", " the"], k=tokens))

    def model(self, auto_class: Any, name: str, **settings: int) -> Any:
        """Saves a random model for rollmark, and gives it on the device for transformers."""
        is_gpu = self.device != "torch:cpu"
        sizes = dict(zip(SIZES, SHAPES["1.5B"], strict=True)) if is_gpu else SMALL
        ids = {"eos_token_id": self.words.eos_token_id, "pad_token_id": self.words.pad_token_id}
        config = transformers.Qwen2Config(**(QWEN | sizes | ids | settings))
        with torch.device(self.device.removeprefix("torch:")):
            model = auto_class.from_config(
                config, dtype=torch.bfloat16 if is_gpu else torch.float32
            )
        model.save_pretrained(self.folder / name)
        self.words.save_pretrained(self.folder / name)
        return model.eval()

    @contextmanager
    def served(self, route: str, *options: object) -> Iterator[Callable[[list[Any]], Any]]:
        line = [BIN / "rollmark", "serve", "--port", 0, "--device", self.device, *options]
        with subprocess.Popen(list(map(str, line)), stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            address = server.stdout.readline().split()[-1] + route

            def ask(rows: list[Any]) -> Any:
                reply = json.load(DIRECT.open(address, json.dumps({"rows": rows}).encode()))
                if reply["failed"]:
                    raise RuntimeError(f"rows failed: {str(reply)[:500]}")
                return reply["rows"]

            try:
                yield ask
            finally:
                server.kill()

    def policy_options(self) -> list[object]:
        template = self.folder / "plain.jinja"
        template.write_text("{{ messages[0].content }}")
        return [
            *("--model", self.folder / "policy", "--chat-template", template),
            *("--ignore-eos", "--temperature", 1, "--reward", "none"),
        ]


def compare(
    title: str, target: float, count: int, make: Callable[[], Any], *sides: Callable[[Any], Any]
) -> None:
    """The first side is rollmark. The others are the peer's settings, of which the best counts."""

    def seconds(side: Callable[[Any], Any]) -> float:
        job = make()
        start = time.perf_counter()
        side(job)
        for card in range(torch.cuda.device_count()):
            if torch.cuda.memory_allocated(card):
                torch.cuda.synchronize(card)
        return time.perf_counter() - start

    rounds = [[seconds(side) for side in sides] for _ in range(4)][1:]
    ours, *theirs = (count / statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = f"{ours / max(theirs):.2f} x (target on a GPU: {target})"
    print(f"{title}: rollmark {ours:.1f}, transformers {max(theirs):.1f}; {ratio}", flush=True)


def writing(tokens: int, ask: Callable[[list[Any]], Any]) -> Callable[[list[Any]], None]:
    """Rollouts that ended early would flatter rollmark."""

    def checked(rows: list[Any]) -> None:
        if any(len(row["response_ids"]) < tokens for row in ask(rows)):
            raise RuntimeError(f"a rollout has fewer than {tokens} tokens")

    return checked


def sample_groups(bench: Bench, policy: Any) -> None:
    def theirs(rows: list[Any]) -> None:
        batch = bench.words([row["prompt"] for row in rows], return_tensors="pt").to(policy.device)
        sampling = {"do_sample": True, "temperature": 1.0, "top_k": 0, "eos_token_id": None}
        policy.generate(**batch, **sampling, max_new_tokens=128, num_return_sequences=SAMPLES)

    def make() -> list[Any]:
        return [{"prompt": bench.text(128)} for _ in range(PROMPTS)]

    options = [*bench.policy_options(), "--n", SAMPLES, "--max-tokens", 128]
    with bench.served("/v1/rollouts", *options) as ours:
        compare("Groups, tokens/s", 2, PROMPTS * SAMPLES * 128, make, writing(128, ours), theirs)


def score_groups(bench: Bench) -> None:
    def make() -> list[Any]:
        prompts = [bench.text(256) for _ in range(PROMPTS)]
        return [{"prompt": p, "response": bench.text(64)} for p in prompts for _ in range(SAMPLES)]

    model = bench.model(transformers.AutoModelForSequenceClassification, "reward", num_labels=1)
    theirs = [partial(classify, bench.words, model, size) for size in (16, 64)]
    with bench.served("/v1/score", "--reward", f"model:{bench.folder / 'reward'}") as ours:
        compare("Scoring, rows/s", 2.5, PROMPTS * SAMPLES, make, ours, *theirs)


def search_beams(bench: Bench, policy: Any) -> None:
    prm = bench.model(transformers.AutoModelForTokenClassification, "prm", num_labels=2)

    def theirs(rows: list[Any]) -> None:
        plain_search(policy, prm, bench.words.encode(rows[0]["prompt"]), STEPS)

    options = [
        *bench.policy_options(),
        *("--strategy", "beam", "--guide", f"prm:{bench.folder / 'prm'},format=trl"),
        *("--n", N, "--width", WIDTH, "--max-steps", STEPS, "--step-tokens", STEP_TOKENS),
        *("--step-separator", "<never>"),
    ]
    with bench.served("/v1/rollouts", *options) as ours:
        title, tokens = "Beam search, tokens/s", N * STEPS * STEP_TOKENS
        compare(
            title,
            8,
            tokens,
            lambda: [{"prompt": bench.text(128)}],
            writing(STEPS * STEP_TOKENS, ours),
            theirs,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="torch:cpu takes a very small model")
    device = parser.parse_args().device
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    random.seed(0)
    torch.manual_seed(0)
    card = cpu_name() if device == "torch:cpu" else torch.cuda.get_device_name(device)
    print(f"{card}; PyTorch {torch.__version__}")

    words = transformers.AutoTokenizer.from_pretrained(MODEL)
    if device != "torch:cpu":
        # So that every sampled id has a text, which the PRM must then read.
        words.add_tokens([f" w{i}_" for i in range(len(words), 151936)])
    with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
        bench = Bench(device, Path(folder), words)
        policy = bench.model(transformers.AutoModelForCausalLM, "policy")
        sample_groups(bench, policy)
        score_groups(bench)
        search_beams(bench, policy)


if __name__ == "__main__":
    main()
