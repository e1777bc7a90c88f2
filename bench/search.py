"""Beam search beside the same search on transformers: n 16, width 4, 10 steps of 32 tokens."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from common import BIN, ROOT, cpu_name
from transformers import (
    AutoModelForCausalLM,
    AutoModelForTokenClassification,
    AutoTokenizer,
    logging,
)

PROMPT_TOKENS, N, WIDTH, STEPS, STEP_TOKENS = 128, 16, 4, 10, 32
DTYPES = {"bf16": torch.bfloat16, "f32": torch.float32}


def rollmark(*words: object) -> None:
    line = [str(word) for word in (BIN / "rollmark", *words)]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def prepare(model: str, folder: Path) -> list[int]:
    """Writes the problem, a PRM of the policy's size and a head, and gives the prompt's ids."""
    words = AutoTokenizer.from_pretrained(model)
    lines = (ROOT / "examples" / "word_problems.jsonl").read_text().splitlines()
    text = " ".join(json.loads(line)["prompt"] for line in lines)
    ids: list[int] = words.encode(text)[:PROMPT_TOKENS]
    (folder / "problem.jsonl").write_text(json.dumps({"prompt": words.decode(ids)}))
    (folder / "plain.jinja").write_text("{{ messages[0].content }}")

    torch.manual_seed(0)
    prm = AutoModelForTokenClassification.from_pretrained(model, num_labels=2)
    prm.save_pretrained(folder / "prm")
    words.save_pretrained(folder / "prm")
    rows = [{"prompt": f"{i}?", "steps": ["a", f"b{i}"], "label": i % 3 - 1} for i in range(15)]
    (folder / "steps.json").write_text(json.dumps(rows))
    rollmark("fit", folder / "steps.json", "--model", model, "--out", folder / "head")
    return ids


def ours(model: str, folder: Path, guide: str) -> Any:
    """The median of three runs, in seconds, and the tokens computed."""
    seconds = []
    for _ in range(3):
        out = Path(tempfile.mkdtemp(dir=folder))
        rollmark(
            *("run", folder / "problem.jsonl", "--model", model, "--out", out, "--guide", guide),
            *("--chat-template", folder / "plain.jinja", "--strategy", "beam", "--ignore-eos"),
            *("--n", N, "--width", WIDTH, "--max-steps", STEPS, "--step-tokens", STEP_TOKENS),
            *("--step-separator", "<never>", "--temperature", 1, "--reward", "none"),
        )
        cost = json.loads((out / "summary.json").read_text())["cost"]
        if cost["policy"]["generated"] < N * STEPS * STEP_TOKENS:
            raise RuntimeError(f"only {cost['policy']['generated']} tokens were generated")
        seconds.append(cost["policy"]["seconds"] + cost["guide"]["seconds"])
    return statistics.median(seconds), cost["policy"]["computed"], cost["guide"]["computed"]


def plain_search(policy: Any, prm: Any, prompt: list[int], steps: int) -> float:
    """Each round sends every whole prefix, in one batch, to the policy and then to the PRM."""
    start = time.perf_counter()
    beams = torch.tensor([prompt] * N, device=policy.device)
    for step in range(1, steps + 1):
        beams = policy.generate(
            beams,
            attention_mask=torch.ones_like(beams),
            do_sample=True,
            temperature=1.0,
            top_k=0,
            max_new_tokens=STEP_TOKENS,
            eos_token_id=None,
        )
        ends = [len(prompt) + STEP_TOKENS * (done + 1) - 1 for done in range(step)]
        logits = prm(beams, use_cache=False).logits[:, ends].float()
        values = logits.softmax(-1)[..., 1].min(1).values
        beams = beams[values.topk(N // WIDTH).indices].repeat_interleave(WIDTH, 0)
    return time.perf_counter() - start


def peer(model: str, folder: Path, prompt: list[int]) -> tuple[str, float]:
    """At the precision that is faster over one round."""

    def timed(name: str, steps: int) -> float:
        policy = AutoModelForCausalLM.from_pretrained(model, dtype=DTYPES[name])
        prm = AutoModelForTokenClassification.from_pretrained(folder / "prm", dtype=DTYPES[name])
        with torch.inference_mode():
            plain_search(policy, prm, prompt[:8], 1)
            return plain_search(policy, prm, prompt, steps)

    best = min(DTYPES, key=lambda name: timed(name, 1))
    return best, timed(best, STEPS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model = parser.parse_args().model
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dtype, theirs = peer(model, folder, prepare(model, folder))
        print(f"{cpu_name()}\ntransformers ({dtype}), with a PRM: {theirs:.1f} s")
        for guide, target in [(f"prm:{folder}/prm,format=trl", 5), (f"head:{folder}/head", 10)]:
            seconds, policy, guided = ours(model, folder, guide)
            print(
                f"rollmark, with a {guide.split(':')[0]}: {seconds:.1f} s, "
                f"{theirs / seconds:.1f} x (target {target}); tokens: {policy} and {guided}"
            )


if __name__ == "__main__":
    main()
