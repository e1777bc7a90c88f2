"""From the start of a process to its first token, with the model already downloaded."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import BIN, cpu_name, model_folder

ROUNDS = 5
PROMPT = "What is 84 * 3 / 2?"
# It leaves at once, so that Python's shutdown is not counted.
PEER = """
import os, sys
from transformers import AutoModelForCausalLM, AutoTokenizer
words = AutoTokenizer.from_pretrained(sys.argv[1])
model = AutoModelForCausalLM.from_pretrained(sys.argv[1])
turns = [{"role": "user", "content": sys.argv[2]}]
ids = words.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")
model.generate(**ids, max_new_tokens=1)
os._exit(0)
"""


def seconds_of(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return time.perf_counter() - start


def ours(model: Path, dtype: str) -> float:
    """A whole run of one token."""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "problem.jsonl"
        data.write_text(json.dumps({"prompt": PROMPT}))
        options = ["--model", model, "--dtype", dtype, "--n", 1, "--max-tokens", 1]
        return seconds_of(BIN / "rollmark", "run", data, "--out", Path(folder) / "run", *options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model = model_folder(parser.parse_args().model)
    rounds = [
        (
            seconds_of(sys.executable, "-c", PEER, model, PROMPT),
            ours(model, "bf16"),
            ours(model, "int8"),
        )
        for _ in range(ROUNDS)
    ]
    peer, *own = map(statistics.median, zip(*rounds, strict=True))
    print(f"{cpu_name()}\ntransformers: {peer:.2f} s")
    for dtype, seconds in zip(["bf16", "int8"], own, strict=True):
        print(f"rollmark, {dtype}: {seconds:.2f} s, {seconds / peer:.2f} of that")


if __name__ == "__main__":
    main()
