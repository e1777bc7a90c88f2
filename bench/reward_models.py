"""Reward models beside transformers, from text to scores. Loading the model is not timed."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
from common import BIN, SHARED_MATH, cpu_name
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    logging,
)

Rows = list[dict[str, str]]
Peer = Callable[[Rows], list[float]]

PROMPTS, RESPONSES, PROMPT_TOKENS, RESPONSE_TOKENS = 4, 16, 256, 64
ENCODER_ROWS = 400
CROSS_ENCODER_ROWS = 96
# It has random weights, and BERT's tokenizer.
DEBERTA_V3_BASE = {
    "model_type": "deberta-v2",
    "num_labels": 1,
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "relative_attention": True,
    "share_att_key": True,
    "pos_att_type": "p2c|c2p",
    "position_buckets": 256,
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
}
CROSS_ENCODERS = ["FacebookAI/roberta-base", "answerdotai/ModernBERT-base", "deberta-v3-base"]
REPEATS = 3
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


def timed(score: Peer, rows: Rows) -> tuple[float, list[float]]:
    start = time.perf_counter()
    scores = score(rows)
    return time.perf_counter() - start, scores


def time_rollmark(reward: str, dtype: str, warm_up: Rows, rows: Rows) -> tuple[float, list[float]]:
    """In a new process, so that none of the rows is in its cache."""
    command = [str(BIN / "rollmark"), "score", "-", "--reward", reward, "--dtype", dtype]
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process,
        ThreadPoolExecutor(1) as sender,
    ):

        def score(some: Rows) -> list[float]:
            assert process.stdin and process.stdout
            sender.submit(process.stdin.write, "".join(json.dumps(r) + "\n" for r in some).encode())
            sender.submit(process.stdin.flush)
            return [json.loads(process.stdout.readline())["reward"] for _ in some]

        score(warm_up)
        return timed(score, rows)


def in_batches(words: Any, ids: list[list[int]], size: int, run: Callable[[Any], Any]) -> list[Any]:
    """Sorted by length, so that little is padding."""
    order = sorted(range(len(ids)), key=lambda i: len(ids[i]))
    results: dict[int, Any] = {}
    for start in range(0, len(order), size):
        some = order[start : start + size]
        batch = words.pad({"input_ids": [ids[i] for i in some]}, return_tensors="pt")
        with torch.inference_mode():
            results.update(zip(some, run(batch).float(), strict=True))
    return [results[i] for i in range(len(ids))]


def turns(row: dict[str, str]) -> list[dict[str, str]]:
    return [
        {"role": "user", "content": row["prompt"]},
        {"role": "assistant", "content": row["response"]},
    ]


def classify(words: Any, model: Any, size: int, rows: Rows) -> list[float]:
    ids = words.apply_chat_template([turns(row) for row in rows], return_dict=False)

    def run(batch: Any) -> Any:
        return model(**batch.to(model.device), use_cache=False).logits.cpu()

    logits = in_batches(words, ids, size, run)
    return [logit.item() for logit in logits]


def relate(words: Any, model: Any, size: int, rows: Rows) -> list[float]:
    def mean_states(batch: Any) -> Any:
        mask = batch["attention_mask"].unsqueeze(-1)
        return (model(**batch)[0].float() * mask).sum(1) / mask.sum(1)

    texts = list({text for row in rows for text in row.values()})
    ids = words(texts, truncation=True)["input_ids"]
    vectors = dict(zip(texts, in_batches(words, ids, size, mean_states), strict=True))
    return [float(vectors[row["prompt"]] @ vectors[row["response"]]) for row in rows]


def rerank(words: Any, model: Any, size: int, rows: Rows) -> list[float]:
    prompts, responses = ([row[key] for row in rows] for key in ("prompt", "response"))
    words.truncation_side = "right"
    ids = words(prompts, responses, truncation=True, max_length=512)["input_ids"]
    logits = in_batches(words, ids, size, lambda batch: model(**batch).logits)
    return [logit.item() for logit in logits]


def largest_error(scores: list[float], exact: list[float]) -> float:
    return max(abs(a - b) for a, b in zip(scores, exact, strict=True))


def compare(title: str, reward: str, peers: dict[str, Peer], warm_up: Rows, rows: Rows) -> None:
    """Each side runs with the settings at which it is fastest on the rows for warming up."""
    setting = min(peers, key=lambda name: min(timed(peers[name], warm_up)[0] for _ in range(2)))
    dtype = min(DTYPES, key=lambda name: time_rollmark(reward, name, rows[:8], warm_up)[0])
    runs = [
        (time_rollmark(reward, dtype, warm_up, rows), timed(peers[setting], rows))
        for _ in range(REPEATS)
    ]
    own, peer = (len(rows) / statistics.median(run[side][0] for run in runs) for side in (0, 1))
    exact = peers["f32, batches of 4"](rows)
    own_error, peer_error = (largest_error(runs[0][side][1], exact) for side in (0, 1))
    print(f"{title}. Errors are the largest, against transformers in f32.")
    print(f"  {'transformers, ' + setting:36}{peer:8.2f} rows/s, error {peer_error:.1e}")
    print(f"  {'rollmark, ' + dtype:36}{own:8.2f} rows/s, error {own_error:.1e}")
    print(f"  {own / peer:.2f} x", flush=True)


def peers_of(score: Any, auto_class: Any, name: str, sizes: list[int]) -> dict[str, Peer]:
    words = AutoTokenizer.from_pretrained(name, truncation_side="left")
    peers: dict[str, Peer] = {}
    for label, dtype in DTYPES.items():
        model = auto_class.from_pretrained(name, dtype=dtype).eval()
        peers |= {f"{label}, batches of {n}": partial(score, words, model, n) for n in sizes}
    return peers


def read_rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def groups_of_rows(words: Any) -> Rows:
    """Real text, cut so that the template's tokens complete the counts. One group is to spare."""
    text = " ".join(row["response"] for row in read_rows(SHARED_MATH / "responses.jsonl")[:200])
    ids = iter(words.encode(" ".join(text.split())))
    blank = turns({"prompt": "", "response": ""})
    before = len(words.apply_chat_template(blank[:1], add_generation_prompt=True)["input_ids"])
    after = len(words.apply_chat_template(blank)["input_ids"]) - before

    def take(count: int) -> str:
        return str(words.decode([next(ids) for _ in range(count)]))

    prompts = [take(PROMPT_TOKENS - before) for _ in range(PROMPTS + 1)]
    return [
        {"prompt": prompt, "response": take(RESPONSE_TOKENS - after)}
        for prompt in prompts
        for _ in range(RESPONSES)
    ]


def bench_decoder(name: str) -> None:
    auto_class = AutoModelForSequenceClassification
    words = AutoTokenizer.from_pretrained(name)
    rows = groups_of_rows(words)
    with tempfile.TemporaryDirectory() as folder:
        torch.manual_seed(0)
        auto_class.from_pretrained(name, num_labels=1).save_pretrained(folder)
        words.save_pretrained(folder)
        title = f"{name} with a random head, {PROMPTS} x {RESPONSES} responses"
        peers = peers_of(classify, auto_class, folder, [1, 4, 8])
        compare(title, f"model:{folder}", peers, rows[:8], rows[RESPONSES:])


def pandalm_rows() -> Rows:
    pairs = read_rows(SHARED_MATH.parent / "preferences" / "pandalm_pairs.jsonl")
    prompt_of = {text: pair["prompt"] for pair in pairs for text in pair["responses"]}
    return [{"prompt": prompt, "response": text} for text, prompt in prompt_of.items()]


def bench_cross_encoder(name: str) -> None:
    auto_class = AutoModelForSequenceClassification
    rows = pandalm_rows()
    torch.manual_seed(0)
    if name == "deberta-v3-base":
        words = AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
        model = auto_class.from_config(AutoConfig.for_model(**DEBERTA_V3_BASE))
    else:
        words = AutoTokenizer.from_pretrained(name)
        model = auto_class.from_pretrained(name, num_labels=1)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        words.save_pretrained(folder)
        peers = peers_of(rerank, auto_class, folder, [4, 16])
        title = f"{name} with a random head, {CROSS_ENCODER_ROWS} pairs of PandaLM"
        compare(
            title, f"model:{folder},max_length=512", peers, rows[-32:], rows[:CROSS_ENCODER_ROWS]
        )


def bench_encoder(name: str) -> None:
    rows = pandalm_rows()
    peers = peers_of(relate, AutoModel, name, [4, 8, 16, 32])
    title = f"{name}, {ENCODER_ROWS} responses of PandaLM"
    compare(title, f"relevance:{name}", peers, rows[-128:], rows[:ENCODER_ROWS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decoder")
    parser.add_argument("--encoder")
    parser.add_argument("--cross-encoders", action="store_true")
    options = parser.parse_args()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    print(cpu_name())
    if options.decoder:
        bench_decoder(options.decoder)
    if options.encoder:
        bench_encoder(options.encoder)
    for name in CROSS_ENCODERS if options.cross_encoders else []:
        bench_cross_encoder(name)


if __name__ == "__main__":
    main()
