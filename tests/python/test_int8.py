"""int8 on the real model, against transformers in f32."""

import json

import pytest
import reference
from driver import REAL_MODEL, WORD_PROBLEMS, python, read_rows, run, write_rows
from transformers import AutoTokenizer

FORCE_SOLUTIONS = """
import json, sys, rollmark
from concurrent.futures import ThreadPoolExecutor

def force(row):
    def keep_one(ids, logits):
        logits[:] = float("-inf")
        logits[row["ids"][len(ids)]] = 0
    [rollout] = runner.run([row], max_tokens=len(row["ids"]), logits_processor=keep_one)
    return {name: getattr(rollout, name) for name in ("prompt_ids", "response_ids", "logprobs")}

with rollmark.Runner(sys.argv[1], dtype="int8", n=1) as runner, ThreadPoolExecutor(50) as pool:
    print(json.dumps(list(pool.map(force, map(json.loads, open(sys.argv[2]))))))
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


@pytest.mark.full
@pytest.mark.parametrize("isa", ["ALL", "AVX2"])
def test_perplexity_on_200_gsm8k_solutions(model, shared, tmp_path, isa, monkeypatch):
    words = AutoTokenizer.from_pretrained(REAL_MODEL)
    problems = read_rows(shared / "math" / "gsm8k_test.jsonl")[:200]
    forced = [{"prompt": row["question"], "ids": words.encode(row["answer"])} for row in problems]
    data = write_rows(tmp_path / "forced.jsonl", forced)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", isa)
    rows = json.loads(python(FORCE_SOLUTIONS, arguments=[REAL_MODEL, data]).stdout)
    assert [row["response_ids"] for row in rows] == [row["ids"] for row in forced]

    ours = reference.stored_logprobs(rows).mean().neg().exp().item()
    exact = reference.logprobs(model, rows).mean().neg().exp().item()
    print(f"Perplexity, {isa}: int8 {ours:.4f}, f32 {exact:.4f}, {ours / exact - 1:+.2%}")
    assert ours == pytest.approx(exact, rel=0.02)
