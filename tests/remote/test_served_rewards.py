"""Reward models whose weights are on a server."""

import math

import pytest
import reward_models
from driver import refusal, run, scores_of, write_rows
from transformers import AutoModel

ROW = {"prompt": "What is 2 + 3?", "response": "Two and three.\n\nSo 5."}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    reward_models.save(folder, AutoModel)
    (folder / "model.safetensors").unlink()
    return folder


def sigmoid(value):
    return 1 / (1 + math.exp(-value))


def pooling(rows):
    return {"/pooling": lambda body: {"data": [{"data": rows(body["input"])}]}}


def test_a_classifier_is_sent_the_ids_of_its_template(tmp_path, mock, model, words):
    ids = reward_models.chat_ids(words, reward_models.turns(ROW["prompt"], ROW["response"]))
    vllm = mock(routes={"/classify": lambda body: {"data": [{"probs": [-2.5]}]}})
    assert scores_of(tmp_path, [ROW], f"model:{model},server={vllm.url}")[0]["value"] == -2.5
    assert (vllm.requests[0]["input"], vllm.requests[0]["use_activation"]) == (ids, False)

    sglang = mock(routes={"/classify": lambda body: {"embedding": [23.5]}})
    reward = f"model:{model},server={sglang.url},server_kind=sglang"
    assert scores_of(tmp_path, [ROW], reward)[0]["value"] == 23.5
    assert sglang.requests == [{"input_ids": ids}]


def test_a_server_of_another_vocabulary_is_refused(tmp_path, mock, model):
    models = {"data": [{"id": "m", "max_model_len": 100}]}
    server = mock(
        routes={"/v1/models": lambda body: models, "/tokenize": lambda body: {"tokens": [1]}}
    )
    data = write_rows(tmp_path / "rows.jsonl", [ROW])
    assert "another vocabulary" in refusal(
        "score", data, reward=f"model:{model},server={server.url}"
    )


def test_a_prm_takes_a_row_for_each_token_or_for_each_step(tmp_path, mock, model, words):
    tag = words.convert_tokens_to_ids("<extra_0>")

    def for_each_token(ids):
        return [[0.5, 0.5 + ids[: i + 1].count(tag) * (ids[i] == tag)] for i in range(len(ids))]

    for rows in (for_each_token, lambda ids: [[0, 1], [1, 3]], lambda ids: [[1], [2]]):
        reward = f"prm:{model},format=qwen,server={mock(routes=pooling(rows)).url}"
        (entry,) = scores_of(tmp_path, [ROW], reward)
        assert entry["steps"] == pytest.approx([sigmoid(1), sigmoid(2)])


@pytest.mark.parametrize("rows", [[[0, 1]], [[0, 1, 2]] * 2, [[0, None]] * 2, "AAAA"])
def test_a_reply_that_does_not_fit_the_steps_is_an_error(tmp_path, mock, model, rows):
    reward = f"prm:{model},format=qwen,server={mock(routes=pooling(lambda ids: rows)).url}"
    (entry,) = scores_of(tmp_path, [ROW], reward, status=1)
    assert (entry["value"], entry["status"]) == (None, "error")


def test_a_served_prm_guides_a_search_which_stops_when_it_is_down(
    mock, model, tiny, problems, tmp_path
):
    routes = pooling(lambda ids: [[0, token % 7] for token in ids])
    options = {"model": tiny, "strategy": "beam", "n": 4, "width": 2, "step_tokens": 3}

    def search(name, server, **more):
        guide = f"prm:{model},format=trl,server={server.url},patience=0"
        return run(problems, tmp_path / name, guide=guide, max_steps=3, **options, **more)

    stopped = search("out", mock(routes=routes, fault=lambda body: 500), status=2)
    assert "No server works" in stopped.stderr and not stopped.rows
    assert search("out", mock(routes=routes)).bytes == search("clean", mock(routes=routes)).bytes


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("prm:{},format=math-shepherd", "reads logits"),
        ("prm:{},format=qwen,server_kind=sglang", "no score for each step"),
        ("model:{},format=apo", "only the format classifier"),
    ],
)
def test_what_servers_do_not_offer_is_refused(tmp_path, mock, model, reward, message):
    data = write_rows(tmp_path / "rows.jsonl", [ROW])
    assert message in refusal("score", data, reward=f"{reward.format(model)},server={mock().url}")
