"""The real model, against transformers."""

import pytest
import reference
import torch
from driver import REAL_MODEL, ROOT, WORD_PROBLEMS, read_rows, run, write_rows
from transformers import AutoTokenizer, MinPLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Name a colour."},
    {"role": "assistant", "content": " Blue.\n"},
    {"role": "user", "content": "Another  one, and 12345 + 1?"},
]
PROMPTS = [
    "What is 84 * 3 / 2?",
    "Repeat this: 你好世界 🦜🦜 naïve",
    " ".join(row["prompt"] for row in read_rows(WORD_PROBLEMS)[:12]),
    CONVERSATION,
]


@pytest.fixture(scope="module")
def model():
    return reference.load(REAL_MODEL)


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(REAL_MODEL)


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path / "data.jsonl", [{"prompt": prompt} for prompt in PROMPTS])


@pytest.mark.parity
def test_ids_text_and_f32_logprobs_match(model, tokenizer, data, out):
    rows = run(data, out, model=REAL_MODEL, dtype="f32", n=3, temperature=1, max_tokens=48).rows
    error = reference.largest_error(model, rows)
    print(f"f32: largest error {error:.1e}")
    assert error < 1e-3
    for row in rows:
        prompt = PROMPTS[row["id"]]
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        chat = tokenizer.apply_chat_template(messages, add_generation_prompt=True)
        assert row["prompt_ids"] == chat["input_ids"]
        assert row["response"] == tokenizer.decode(row["response_ids"], skip_special_tokens=True)
        assert row["messages"] == [*messages, {"role": "assistant", "content": row["response"]}]
        assert row["loss_mask"] == [1] * len(row["response_ids"])
        ended = row["response_ids"][-1] == tokenizer.eos_token_id
        assert row["finish_reason"] == ("stop" if ended else "length")


@pytest.mark.parity
def test_greedy_text_is_the_same(model, data, out):
    for row in run(
        data, out, model=REAL_MODEL, dtype="f32", n=1, temperature=0, max_tokens=32
    ).rows:
        assert row["response_ids"] == reference.greedy_ids(model, row, 32)


@pytest.mark.parity
def test_bf16_is_as_close_to_f32_as_in_transformers(model, data, out):
    rows = run(data, out, model=REAL_MODEL, n=3, temperature=1, max_tokens=48).rows
    exact = reference.logprobs(model, rows)
    ours = (reference.stored_logprobs(rows) - exact).abs()
    theirs = (reference.logprobs(reference.load(REAL_MODEL, torch.bfloat16), rows) - exact).abs()
    for name, error in (("rollmark", ours), ("transformers", theirs)):
        print(f"bf16, {name}: mean {error.mean():.4f}, largest {error.max():.4f}, of {len(error)}")
    assert ours.mean() < theirs.mean()


@pytest.mark.parametrize("kind", ["tempered", "processed"])
@pytest.mark.parity
def test_other_kinds_of_logprob(kind, model, data, out):
    filters = {"temperature": 1.4, "top_k": 40, "top_p": 0.9, "min_p": 0.02}
    options = {"dtype": "f32", "n": 2, "limit": 2, "max_tokens": 16, "logprobs": kind}
    for row in run(data, out, model=REAL_MODEL, **options, **filters).rows:
        logits = reference.response_logits(model, row) / 1.4
        if kind == "processed":
            for warp in (TopKLogitsWarper(40), TopPLogitsWarper(0.9), MinPLogitsWarper(0.02)):
                logits = warp(None, logits)
        assert row["logprobs"] == pytest.approx(reference.chosen(logits, row).tolist(), abs=1e-3)


def test_a_response_ends_with_the_token_that_completes_a_stop_text(tokenizer, data, out):
    stops = ["e t", "."]
    rows = run(data, out, model=REAL_MODEL, n=4, limit=1, max_tokens=60, stop=stops).rows
    for row in rows:
        assert row["finish_reason"] == "stop"
        assert any(stop in row["response"] for stop in stops)
        assert not any(stop in tokenizer.decode(row["response_ids"][:-1]) for stop in stops)


def test_the_demo_gets_some_right_and_some_wrong(out):
    result = run(WORD_PROBLEMS, out, config=ROOT / "examples" / "demo.toml", limit=12)
    assert 0 < result.summary["pass_at_k"]["1"] < result.summary["pass_at_k"]["8"]
    assert "majority vote" in result.stdout
    for start in range(0, 96, 8):
        assert len({tuple(row["response_ids"]) for row in result.rows[start : start + 8]}) >= 6
