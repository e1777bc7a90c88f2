"""int8 on the real model, against transformers in f32."""

import json

import pytest
import reference
from driver import REAL_MODEL, WORD_PROBLEMS, python, read_rows, run, write_rows
from transformers import AutoTokenizer

# A processor is not told its row, so a rollout's first token names the text that it must write.
FORCE_TEXTS = """
import json, sys, rollmark

texts = {row["ids"][0]: row["ids"] for row in map(json.loads, open(sys.argv[2]))}
unwritten = list(texts)

def keep_one(ids, logits):
    logits[:] = float("-inf")
    logits[texts[ids[0]][len(ids)] if len(ids) else unwritten.pop(0)] = 0

options = {"dtype": "int8", "n": len(texts), "max_tokens": 1024, "logits_processor": keep_one}
with rollmark.Runner(sys.argv[1], **options) as runner:
    for rollout in runner.run([{"prompt": "Write a word problem, and solve it."}]):
        names = ("prompt_ids", "response_ids", "logprobs")
        print(json.dumps({name: getattr(rollout, name) for name in names}))
"""


@pytest.fixture(scope="module")
def model():
    return reference.load(REAL_MODEL)


@pytest.mark.parametrize("isa", ["ALL", "AVX2"])
def test_logprobs_stay_close(model, out, isa):
    options = {"model": REAL_MODEL, "dtype": "int8", "n": 2, "limit": 6, "max_tokens": 48}
    done = run(WORD_PROBLEMS, out, env={"ONEDNN_MAX_CPU_ISA": isa}, temperature=1, **options)
    error = (reference.stored_logprobs(done.rows) - reference.logprobs(model, done.rows)).abs()
    print(f"int8, {isa}: mean {error.mean():.4f}, largest {error.max():.4f}, of {len(error)}")
    assert error.mean() < 0.1
    assert json.loads((out / "run.json").read_text())["config"]["dtype"] == "int8"


def solution_alone(row, length):
    """The row with all before its last `length` tokens moved into the prompt."""
    return {
        "prompt_ids": row["prompt_ids"] + row["response_ids"][:-length],
        "response_ids": row["response_ids"][-length:],
        "logprobs": row["logprobs"][-length:],
    }


@pytest.mark.full
@pytest.mark.parametrize("isa", ["ALL", "AVX2"])
def test_perplexity_on_200_gsm8k_solutions(model, shared, tmp_path, isa, monkeypatch):
    words = AutoTokenizer.from_pretrained(REAL_MODEL)
    problems = read_rows(shared / "math" / "gsm8k_test.jsonl")[:200]
    solutions, texts = {}, []
    for first_id, row in enumerate(problems, start=1000):
        solutions[first_id] = [*words.encode(row["answer"]), words.eos_token_id]
        texts.append([first_id, *words.encode(f"\n{row['question']}\n"), *solutions[first_id]])
    data = write_rows(tmp_path / "texts.jsonl", [{"ids": text} for text in texts])
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", isa)
    lines = python(FORCE_TEXTS, arguments=[REAL_MODEL, data]).stdout.splitlines()
    rows = [json.loads(line) for line in lines]
    assert sorted(row["response_ids"] for row in rows) == texts

    rows = [solution_alone(row, len(solutions[row["response_ids"][0]])) for row in rows]
    ours = reference.stored_logprobs(rows).mean().neg().exp().item()
    exact = reference.logprobs(model, rows).mean().neg().exp().item()
    print(f"Perplexity, {isa}: int8 {ours:.4f}, f32 {exact:.4f}, {ours / exact - 1:+.2%}")
    assert ours == pytest.approx(exact, rel=0.02)
