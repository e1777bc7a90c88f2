"""Rewards grade what the model finally said, in a run and when its folder is scored again."""

import json
import shutil

import pytest
import rollmark
import talker
from driver import REAL_MODEL, read_rows, run, score, scores_of, write_rows
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

HARMONY = ["<|channel|>", "<|message|>", "<|end|>", "<|start|>"]


def model_that_says(folder, *pieces, special=(), opening=""):
    return talker.save_sequence(folder / "model", pieces, special, opening)


def rollout(folder, model, reference, **options):
    """The row of a run, after checking that `score` gives the same."""
    data = write_rows(folder / "data.jsonl", [{"prompt": "How many?", "answer": reference}])
    shutil.rmtree(folder / "run", ignore_errors=True)
    options.setdefault("reward", "math")
    [row] = run(data, folder / "run", model=model, n=1, temperature=0, **options).rows
    [again] = score(folder / "run", reward=options["reward"])
    assert again["scores"] == row["scores"]
    return row


@pytest.mark.parametrize(
    ("pieces", "stop"),
    [
        (["So he has 4 pens.", "\n\nQuestion:", " What is 9?"], "Question:"),
        (["So he has 4 pens.", " Question: how many of the 9"], "Question:"),
        (["<answer>4", "</answer>", "<answer>9"], "</answer>"),
        (["\\boxed{4", "}", " or 9"], "}"),
    ],
)
def test_a_stop_text_is_graded_only_where_it_closes_the_answer(tmp_path, pieces, stop):
    row = rollout(tmp_path, model_that_says(tmp_path, *pieces), 4, stop=stop)
    assert row["reward"] == 1
    assert row["response"] == "".join(pieces[:2]) and len(row["response_ids"]) == 2


@pytest.mark.parametrize("tools", [{}, {"tool": "calculator"}])
@pytest.mark.parametrize(("close", "reward"), [([], 0), (["</think>", "It is 31."], 1)])
def test_reasoning_that_the_template_opened_must_close(tmp_path, tools, close, reward):
    model = model_that_says(tmp_path, "I guess \\boxed{31}.", *close, opening="<think>\n")
    row = rollout(tmp_path, model, 31, **tools)
    assert row["reward"] == reward
    assert row["final_response"] == "".join(close[1:])


@pytest.mark.parametrize("tools", [{}, {"tool": "calculator"}])
@pytest.mark.parametrize("tags", [["[THINK]", "[/THINK]"], ["<seed:think>", "</seed:think>"]])
def test_reasoning_in_special_tokens_is_not_graded(tmp_path, tags, tools):
    model = model_that_says(tmp_path, tags[0], "\\boxed{8}", tags[1], " She has 10.", special=tags)
    assert rollout(tmp_path, model, 8, **tools)["reward"] == 0
    assert rollout(tmp_path, model, 10, **tools)["reward"] == 1


@pytest.mark.parametrize(
    ("reference", "limit", "reward", "final"), [(8, 99, 0, "12"), (12, 99, 1, "12"), (8, 4, 0, "")]
)
def test_only_the_final_channel_is_graded(tmp_path, reference, limit, reward, final):
    model = model_that_says(tmp_path, "analysis", "Maybe \\boxed{8}.", special=HARMONY)
    script = AutoTokenizer.from_pretrained(model).encode(
        "<|channel|>analysis<|message|>Maybe \\boxed{8}.<|end|>"
        "<|start|>assistant<|channel|>final<|message|>12</s>"
    )

    def recite(ids, logits):
        logits[script[len(ids)]] = 1000

    with rollmark.Runner(model=model, n=1, max_tokens=limit, logits_processor=[recite]) as runner:
        [row] = runner.run([{"prompt": "How many?", "answer": reference}], out=tmp_path / "run")
    assert (row.reward, row.final_response) == (reward, final)
    assert row.response_ids == script[:limit]
    assert score(tmp_path / "run")[0]["reward"] == reward


def test_a_number_that_the_token_limit_cut_is_no_answer(tmp_path):
    model = model_that_says(tmp_path, "So she has 12", "50.")
    assert rollout(tmp_path, model, 12, max_tokens=1)["reward"] == 0


def test_an_answer_that_could_have_gone_on_past_the_token_limit_earns_nothing(tmp_path):
    unfinished = ["The answer is 42", "The answer is 42.", "#### 42", "She has 42.", "Answer: $42"]
    unfinished += ["\\boxed{41}. No, the answer is 42", "The answer is forty-two"]
    unfinished += ["So she has 6 x 7 = 42 eggs.\n\nThat is a lot.\n\n"]
    finished = ["The answer is 42. Let me che", "So \\boxed{42}", "<answer> 42 </answer>"]
    finished += ["#### 42\n", "The answer is 42 eg"]
    rows = [{"response": text, "reference": 42} for text in unfinished + finished]
    assert [score["value"] for score in scores_of(tmp_path, rows, "math")] == [1] * 13
    rows = [row | {"finish_reason": "length"} for row in rows]
    assert [score["value"] for score in scores_of(tmp_path, rows, "math")] == [0] * 8 + [1] * 5


def test_confidence_reads_the_reasoning_and_whitebox_does_not(tmp_path):
    model = model_that_says(tmp_path, "<think><p>a b c</p>", "</think>", "d e")
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "How many?"}])
    rewards = ["confidence", "whitebox,repetition_penalty=false"]
    [row] = run(data, tmp_path / "run", model=model, n=1, temperature=0, reward=rewards).rows
    assert row["scores"]["confidence"]["answer"] == "a b c"
    assert row["scores"]["whitebox"]["value"] == pytest.approx(2 / 100)


def test_an_edited_response_is_not_graded_by_its_old_ending(tmp_path):
    row = {"response": "It is 5.", "final_response": "It is 4.", "response_ids": [], "answer": 5}
    assert score(write_rows(tmp_path / "rows.jsonl", [row]))[0]["reward"] == 1


def test_a_users_own_column_is_not_the_final_response(tmp_path):
    row = {"response": "I tried 42, but the answer is 7.", "final_response": "42", "answer": 42}
    assert score(write_rows(tmp_path / "rows.jsonl", [row]))[0]["reward"] == 0


@pytest.mark.parametrize(
    ("prompt", "reward"), [("Begin your reply with <think>", 1), ("Assistant: <think>\n", 0)]
)
def test_a_prompt_that_only_speaks_of_the_tag_opens_no_reasoning(tmp_path, prompt, reward):
    row = {"prompt": prompt, "response": "\\boxed{4}", "answer": 4}
    assert score(write_rows(tmp_path / "rows.jsonl", [row]))[0]["reward"] == reward


def test_a_function_gets_one_prompt_where_two_columns_hold_it():
    row = {"prompt": "2+2?", "question": "2+2?", "response": "4", "answer": 4}
    with rollmark.Runner(reward=["math", lambda prompt: prompt == "2+2?"]) as runner:
        assert [scored.reward for scored in runner.score([row])] == [2]


def test_verify_math_takes_the_prompt_and_any_form():
    assert rollmark.verify_math("2^{10}", 1024).correct
    assert not rollmark.verify_math("2^{10}", 1024, prompt="Compute $2^{10}$.").correct
    assert rollmark.verify_math("2^{10}", 1024, prompt="Compute $2^{10}$.", any_form=True).correct


def test_a_trainer_without_the_prompt_can_say_that_reasoning_is_open(tmp_path):
    texts = ["I guess \\boxed{31}.", "I guess 30.</think>It is 31."]
    data = write_rows(tmp_path / "rows.jsonl", [{"response": t, "answer": 31} for t in texts])
    rows = score(data, reward="math,starts_in_reasoning=true")
    assert [row["reward"] for row in rows] == [0, 1]


def test_a_turn_ends_at_the_templates_end_token(tmp_path):
    source = snapshot_download(REAL_MODEL, allow_patterns=["*.json", "model.safetensors"])
    model = shutil.copytree(source, tmp_path / "model")
    for name, changes in [
        ("generation_config.json", {"eos_token_id": 0}),
        ("config.json", {"eos_token_id": 0}),
        ("tokenizer_config.json", {"eos_token": "<|endoftext|>"}),
    ]:
        (model / name).write_text(json.dumps(json.loads((model / name).read_text()) | changes))
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "Say hello."}])
    options = {"n": 1, "temperature": 0, "max_tokens": 64}
    run(data, tmp_path / "tuned", model=model, **options)
    run(data, tmp_path / "whole", model=REAL_MODEL, **options)
    [tuned], [whole] = (read_rows(tmp_path / n / "rollouts.jsonl") for n in ["tuned", "whole"])
    assert tuned["response_ids"] == whole["response_ids"]
    assert (tuned["response_ids"][-1], tuned["finish_reason"]) == (2, "stop")


def test_a_turn_ends_at_the_end_token_of_a_given_template(tmp_path):
    model = model_that_says(tmp_path, "It is 4.", "<|stop|>", "It is 9.", special=["<|stop|>"])
    template = tmp_path / "other.jinja"
    template.write_text(
        (model / "chat_template.jinja").read_text().replace("eos_token", "'<|stop|>'")
    )
    assert rollout(tmp_path, model, 4, chat_template=template)["response"] == "It is 4."
