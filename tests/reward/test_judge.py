"""The real model as a judge, on the embedded engine and behind a real llama-server."""

import json

import llama_server
import pytest
import reference
import torch
from driver import REAL_MODEL, evaluate, refusal, scores_of, values_of, write_rows
from reward_models import chat_ids, outputs
from transformers import AutoTokenizer

RUBRIC = "Q: {prompt}\nA: {response}\nIs the answer right? Say Yes or No."
PAIR_RUBRIC = "{prompt}\nA: {response_a}\nB: {response_b}\nWhich is right? Say A or B."
ROWS = [
    {"prompt": "Capital of France?", "response": "Paris."},
    {"prompt": "Capital of France?", "response": "A {prompt} of cheese."},
]
SYSTEM = "You grade."
JUDGE = f"judge:{REAL_MODEL},system={SYSTEM},rubric={json.dumps(RUBRIC)},labels=No|Yes"


@pytest.fixture(scope="module")
def chances():
    """transformers' probabilities of the labels, among the labels."""
    words, model = AutoTokenizer.from_pretrained(REAL_MODEL), reference.load(REAL_MODEL)

    def of_labels(question, labels):
        messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
        logits = outputs(model, chat_ids(words, messages, add_generation_prompt=True))[-1]
        return logits[[words.encode(label)[0] for label in labels]].softmax(0)

    return of_labels


@pytest.fixture(scope="module")
def yes_chances(chances):
    return [chances(RUBRIC.format(**row), ["No", "Yes"])[1].item() for row in ROWS]


@pytest.mark.parity
def test_the_expected_score_and_the_constrained_verdict(tmp_path, chances, yes_chances):
    assert values_of(tmp_path, ROWS, JUDGE, dtype="f32") == pytest.approx(yes_chances, abs=1e-3)

    five = JUDGE.removesuffix(",labels=No|Yes")
    found = [chances(RUBRIC.format(**row), "12345") for row in ROWS]
    expected = [float(each @ torch.linspace(0, 1, 5)) for each in found]
    assert values_of(tmp_path, ROWS, five, dtype="f32") == pytest.approx(expected, abs=1e-3)
    verdicts = scores_of(tmp_path, ROWS, five + ",method=generate", dtype="f32")
    assert [(entry["answer"], entry["value"]) for entry in verdicts] == [
        (str(each.argmax().item() + 1), each.argmax().item() / 4) for each in found
    ]


def test_pairs_are_judged_in_both_orders(tmp_path, chances):
    prompt, good, bad = "2 + 2?", "4", "A fish."
    first, second = (
        chances(PAIR_RUBRIC.format(prompt=prompt, response_a=a, response_b=b), "AB")
        for a, b in [(good, bad), (bad, good)]
    )
    chance = (first[0] + second[1]).item() / 2
    data = write_rows(
        tmp_path / "pairs.jsonl", [{"prompt": prompt, "chosen": good, "rejected": bad}]
    )
    reward = f"judge:{REAL_MODEL},system={SYSTEM},pair_rubric={json.dumps(PAIR_RUBRIC)}"
    figures = evaluate(data, reward=reward, dtype="f32")["rewards"]["judge"]
    assert figures["brier"] == pytest.approx((1 - chance) ** 2, abs=1e-3)
    assert figures["pair_accuracy"] == (chance > 0.5)


def test_labels_that_share_a_token_need_the_constraint(tmp_path, tiny):
    reward = f"judge:{tiny},rubric={{response}},labels=1|10|100|7"
    rows = [{"response": f"text {i}" * i} for i in range(1, 60)]
    assert "same token" in refusal(
        "score", write_rows(tmp_path / "rows.jsonl", rows), reward=reward
    )
    scores = scores_of(tmp_path, rows, reward + ",method=generate")
    labels = ["1", "10", "100", "7"]
    assert all(entry["value"] == labels.index(entry["answer"]) / 3 for entry in scores)
    assert len({entry["answer"] for entry in scores}) > 1
    assert scores[-1]["truncated"]


def test_a_free_reply_with_no_verdict_is_an_error(tmp_path, tiny):
    reward = f"judge:{tiny},rubric={{response}},method=free,max_tokens=8"
    (entry,) = scores_of(tmp_path, ROWS[:1], reward, status=1)
    assert (entry["value"], entry["status"]) == (None, "error")


def test_a_real_llama_server_gives_the_same_judgement(tmp_path, monkeypatch, yes_chances):
    with llama_server.serving(REAL_MODEL, tmp_path, "--api-key", "the-key") as url:
        reward = f"{JUDGE},server={url},concurrency=2,key_env=OPENAI_API_KEY"
        monkeypatch.setenv("OPENAI_API_KEY", "another")
        assert "401" in scores_of(tmp_path, ROWS, reward, status=1)[0]["reason"]

        monkeypatch.setenv("OPENAI_API_KEY", "the-key")
        values = values_of(tmp_path, ROWS, reward + ",method=expected")
        assert values == pytest.approx(yes_chances, abs=0.02)
        for entry in scores_of(tmp_path, ROWS, reward):
            assert entry["value"] == ["No", "Yes"].index(entry["answer"])
