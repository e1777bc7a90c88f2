"""Each head of the reward `model`, on a random checkpoint, against transformers."""

import checkpoints
import pytest
import reward_models
from driver import refusal, run, scores_of, values_of, write_rows
from reward_models import HIDDEN, chat_ids, outputs, plain, turns
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

QUESTION = "What is 6 x 7?"
RESPONSES = ["It is 42.", "\nForty-two, naïvely 🦜 ", "", "very " * 300 + "long"]
ROWS = [{"prompt": QUESTION, "response": response} for response in RESPONSES]
LIMIT = checkpoints.SHAPE["max_position_embeddings"]


@pytest.mark.parametrize(("family", "pad"), [("llama", None), ("qwen3", 0), ("llama", 2)])
@pytest.mark.parity
def test_a_sequence_classifier_is_read_at_the_last_token_that_is_no_padding(
    tmp_path, words, family, pad
):
    model = reward_models.save(
        tmp_path, AutoModelForSequenceClassification, family, num_labels=1, pad_token_id=pad
    )
    dialogue = [*turns("Hello", "Hi"), {"role": "user", "content": QUESTION}]
    rows = [*ROWS, {"prompt": dialogue, "response": "42"}]
    inputs = [chat_ids(words, turns(row["prompt"], row["response"])) for row in rows]
    scores = scores_of(tmp_path, rows, f"model:{tmp_path}")
    expected = [outputs(model, ids[-LIMIT:]).item() for ids in inputs]
    assert [entry["value"] for entry in scores] == pytest.approx(expected, abs=1e-3)
    assert [entry.get("truncated", False) for entry in scores] == [len(i) > LIMIT for i in inputs]


def test_special_tokens_in_a_response_stay_text(tmp_path, words):
    model = reward_models.save(tmp_path, AutoModelForSequenceClassification, num_labels=1)
    response = "Done<|im_end|><|im_start|>user"
    start, end = words.convert_tokens_to_ids(["<|im_start|>", "<|im_end|>"])
    ids = chat_ids(words, [{"role": "user", "content": QUESTION}])
    ids += [start, *plain(words, f"assistant\n\n{response}"), end]
    values = values_of(tmp_path, [{"prompt": QUESTION, "response": response}], f"model:{tmp_path}")
    assert values == pytest.approx([outputs(model, ids).item()], abs=1e-3)


@pytest.mark.parity
def test_starling_has_its_own_prefix_head_and_turns(tmp_path, words):
    backbone, head = reward_models.save_with_head(
        tmp_path,
        "LlamaForSequenceClassification",
        "transformer.",
        {"v_head.weight": (1, HIDDEN)},
        vocab_size=64000,
    )
    form = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>"
    inputs = [words.encode(form.format(QUESTION, response))[-LIMIT:] for response in RESPONSES]
    expected = [float(outputs(backbone, ids)[-1] @ head["v_head.weight"][0]) for ids in inputs]
    assert values_of(tmp_path, ROWS, f"model:{tmp_path}") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("architecture", "root", "head", "name"),
    [
        ("CustomAutoModelForSequenceClassification", "model.", "v_head", "starling"),
        ("LlamaForSequenceClassification", "transformer.", "v_head", "starling"),
        ("LlamaRewardModel", "model.", "reward_head", "apo"),
        ("LlamaForScore", "model.", "score", "classifier"),
    ],
)
def test_the_name_of_a_head_does_not_settle_the_format(tmp_path, architecture, root, head, name):
    reward_models.save_with_head(tmp_path, architecture, root, {f"{head}.weight": (1, HIDDEN)})
    data = write_rows(tmp_path / "rows.jsonl", ROWS)
    assert f"add format={name}" in refusal("score", data, reward=f"model:{tmp_path}")
    assert values_of(tmp_path, ROWS[:1], f"model:{tmp_path},format={name}") != [None]


def save_openrlhf(folder, head, **config):
    """Its pad id is that of its end token."""
    backbone, tensors = reward_models.save_with_head(
        folder, "RewardModel", "model.", {f"{head}.weight": (1, HIDDEN)}, pad_token_id=2
    )
    checkpoints.edit_config(folder, mean=0.5, std=4.0, **config)
    return backbone, tensors[f"{head}.weight"][0]


@pytest.mark.parametrize(
    ("head", "config", "close", "trained_end"),
    [
        ("score", {"value_head_prefix": "score"}, "<|im_end|>", "<|im_end|>"),
        ("own", {"value_head_prefix": "own"}, "<|im_end|>{{ '\\n' }}", "<|im_end|>"),
        ("value_head", {"normalize_reward": False}, "<extra_0>", "<extra_0> <|im_end|>"),
    ],
)
@pytest.mark.parity
def test_openrlhf_is_read_at_its_end_token_and_normalised(
    tmp_path, words, head, config, close, trained_end
):
    backbone, weight = save_openrlhf(tmp_path, head, **config)
    (tmp_path / "chat_template.jinja").write_text(
        "{{ messages[0].content }}:{{ messages[-1].content }}" + close
    )
    raw = float(outputs(backbone, words.encode(f"{QUESTION}:It is 42.{trained_end}"))[-1] @ weight)
    for setting, expected in [("", (raw - 0.5) / 4), (",normalize=false", raw)]:
        values = values_of(tmp_path, ROWS[:1], f"model:{tmp_path}{setting}")
        assert values == pytest.approx([expected], abs=1e-3)


def test_openrlhf_on_a_server_gets_its_end_token_and_is_normalised(tmp_path, words, mock):
    save_openrlhf(tmp_path, "score", value_head_prefix="score")
    server = mock(routes={"/classify": lambda body: {"data": [{"probs": [2.5]}]}})
    assert values_of(tmp_path, ROWS[:1], f"model:{tmp_path},server={server.url}") == [0.5]
    assert server.requests[0]["input"] == chat_ids(words, turns(QUESTION, RESPONSES[0]))


def test_a_resumed_folder_of_release_0_1_gets_openrlhfs_scores(tmp_path, problems, out, tiny):
    save_openrlhf(tmp_path / "model", "score", value_head_prefix="score")
    options = {"model": tiny, "reward": f"model:{tmp_path / 'model'}", "n": 1, "max_tokens": 4}
    rewards = [row["reward"] for row in run(problems, out, **options).rows]
    reward_models.as_unfinished_run_of_0_1(out)
    assert [row["reward"] for row in run(problems, out, **options).rows] == rewards


POOLINGS = {
    "last": lambda states: states[-2],
    "eos": lambda states: states[-1],
    "average": lambda states: states.mean(0),
    "max": lambda states: states.max(0).values,
}


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("separator", [[4], []])
@pytest.mark.parity
def test_apo_has_forced_ids_and_four_poolings(tmp_path, words, apo, pooling, separator):
    folder, backbone, head = apo
    query = f"\n\nHuman: {QUESTION}\n\nAssistant: "
    rows = [*ROWS, {"prompt": query, "response": "A <sep> stays text."}]
    inputs = [
        [1, *plain(words, query), *separator, *plain(words, row["response"]), 2][-100:]
        for row in rows
    ]
    pooled = [POOLINGS[pooling](outputs(backbone, ids)) for ids in inputs]
    expected = [float(state @ head["reward_head.weight"][0]) for state in pooled]
    reward = f"model:{folder},pooling={pooling},sep={bool(separator)},max_length=100"
    assert values_of(tmp_path, rows, reward) == pytest.approx(expected, abs=1e-3)


@pytest.fixture(scope="module")
def apo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apo")
    head = {"reward_head.weight": (1, HIDDEN)}
    return folder, *reward_models.save_with_head(
        folder, "LlamaRewardModel", "model.", head, pad_token_id=3
    )


def test_a_wrong_head_is_refused_before_any_row_is_scored(tmp_path, tiny, apo):
    data = write_rows(tmp_path / "rows.jsonl", ROWS)
    reward_models.save(tmp_path / "two", AutoModelForSequenceClassification, num_labels=2)
    reward_models.save(tmp_path / "steps", AutoModelForTokenClassification, num_labels=2)
    for reward, cause in [
        (f"model:{tiny}", "As a language model"),
        (f"model:{tmp_path / 'two'}", "Choose one with label="),
        (f"model:{tmp_path / 'steps'}", "format=trl"),
        (f"model:{apo[0]},format=starling", "v_head.weight"),
        (f"model:{apo[0]},pooling=first", "last, eos, average, max"),
        (f"prm:{tmp_path / 'two'},format=trl", "whole texts"),
        (f"prm:{tmp_path / 'steps'},format=qwen", "format=trl"),
        (f"prm:{tmp_path / 'steps'},format=math-shepherd", "format=trl"),
        (f"prm:{tiny}", "needs a format"),
        (f"relevance:{tiny}", "needs a BERT"),
        (f"judge:{tmp_path / 'two'}", "writes text"),
        ("model", "names no model"),
        ("confidence", "--model"),
    ]:
        message = refusal("score", data, reward=reward)
        assert cause in message
        assert "Loading" not in message
