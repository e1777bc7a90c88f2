"""Runs against a real llama-server."""

import llama_server
import pytest
import real_runs
import reference
import torch
from driver import REAL_MODEL, WORD_PROBLEMS, refusal, run, write_rows
from transformers import AutoTokenizer

ONE = {"model": REAL_MODEL, "n": 1, "limit": 1, "reward": "none"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = ["-np", "2", "-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    with llama_server.serving(REAL_MODEL, tmp_path_factory.mktemp("llama"), *options) as url:
        yield {"server": url, "server_kind": "llama"}


@pytest.mark.parametrize("work", real_runs.RUNS)
def test_logprobs_are_those_of_transformers(server, out, work):
    assert real_runs.largest_error(work(out, server)) < 1e-2


def test_processed_logprobs_follow_the_temperature_and_then_the_filters(server, out):
    options = {"logprobs": "processed", "temperature": 1.5, "top_k": 5, "max_tokens": 12}
    (row,) = run(WORD_PROBLEMS, out, **ONE, **options, **server).rows
    logits = reference.response_logits(reference.load(REAL_MODEL), row) / 1.5
    logits[logits < logits.topk(5).values[:, -1:]] = -torch.inf
    assert row["logprobs"] == pytest.approx(reference.chosen(logits, row).tolist(), abs=1e-2)


def test_ids_that_end_inside_a_character_have_null(server, tmp_path, out):
    data = write_rows(tmp_path / "rows.jsonl", [{"prompt": "Repeat this: 你好世界 你好世界"}])
    (row,) = run(data, out, temperature=0, max_tokens=16, **ONE, **server).rows
    words, ids = AutoTokenizer.from_pretrained(REAL_MODEL), row["response_ids"]
    is_inside = [words.decode(ids[: i + 1]).endswith("\ufffd") for i in range(len(ids))]
    assert any(is_inside) and [value is None for value in row["logprobs"]] == is_inside
    expected = reference.logprobs(reference.load(REAL_MODEL), [row]).tolist()
    for value, wanted in zip(row["logprobs"], expected, strict=True):
        assert value is None or value == pytest.approx(wanted, abs=1e-2)


def test_no_drafted_token_has_a_false_logprob(tmp_path, out):
    prompt = "Repeat this: " + "one two three four five six seven eight, " * 6
    data = write_rows(tmp_path / "rows.jsonl", [{"prompt": prompt}])
    drafting = ["--spec-type", "ngram-simple", "--spec-ngram-simple-size-n", "2"]
    drafting += ["--spec-ngram-simple-size-m", "4", "-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    with llama_server.serving(REAL_MODEL, tmp_path, *drafting) as url:
        options = {"server": url, "server_kind": "llama", "temperature": 0, "max_tokens": 24}
        (row,) = run(data, out, **ONE, **options).rows
    expected = reference.logprobs(reference.load(REAL_MODEL), [row]).tolist()
    for value, wanted in zip(row["logprobs"], expected, strict=True):
        assert value is None or value == pytest.approx(wanted, abs=1e-2)


def test_its_context_and_its_vocabulary_are_checked(server, tiny, out):
    too_long = refusal("run", WORD_PROBLEMS, out=out, max_context=1025, **ONE, **server)
    assert "context is 1024" in too_long
    assert "another vocabulary" in refusal("run", WORD_PROBLEMS, out=out, model=tiny, **server)


def test_its_chat_api_gives_the_same_greedy_text(server, tmp_path):
    options = ONE | {"temperature": 0, "max_tokens": 12}
    (exact,) = run(WORD_PROBLEMS, tmp_path / "ids", **options, **server).rows
    chat = server | {"server_kind": "openai"}
    (text,) = run(WORD_PROBLEMS, tmp_path / "text", **options, **chat).rows
    assert (text["response"], text["finish_reason"]) == (exact["response"], "length")
    assert text["usage"] == {"prompt_tokens": len(exact["prompt_ids"]), "completion_tokens": 12}
