"""Adapters, and the limits that each kind of server has."""

import json
import shutil

import checkpoints
import pytest
from driver import REAL_MODEL, run

WORDS = checkpoints.byte_tokenizer()
BASE = {"id": "base", "root": "base", "parent": None, "max_model_len": 200}


@pytest.fixture
def roll(tiny, problems, out):
    def roll(server, kind, **options):
        usual = {"model": tiny, "n": 2, "limit": 1}
        usual |= {"logprobs": "tempered"} if kind == "sglang" else {}
        return run(problems, out, server=server.url, server_kind=kind, **usual | options)

    return roll


@pytest.fixture
def adapter(tmp_path):
    folder = tmp_path / "adapter"
    WORDS.save_pretrained(folder)
    (folder / "adapter_config.json").write_text('{"peft_type": "LORA"}')
    return folder


def listing(*models):
    return {"/v1/models": lambda body: {"data": list(models)}}


def test_sglang_is_told_of_an_adapter_and_only_of_that(roll, mock, tiny, adapter, out):
    server = mock(routes=listing(BASE, {"id": "sql", "root": str(adapter), "parent": "base"}))
    for model, sent in [("sql", "sql"), (adapter, "sql"), ("base", None), (tiny, None)]:
        roll(server, "sglang", model=model, tokenizer=tiny)
        assert server.requests[-1].get("lora_path") == sent
        shutil.rmtree(out)
    hidden = mock()
    roll(hidden, "sglang", model="sql", tokenizer=tiny)
    assert hidden.requests[-1]["lora_path"] == "sql"


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_an_adapter_that_the_server_lacks_is_refused(roll, mock, tiny, adapter, kind):
    server = mock(routes=listing(BASE))
    assert "has only base" in roll(server, kind, model="sql", tokenizer=tiny, status=2).stderr
    assert "has only base" in roll(server, kind, model=adapter, status=2).stderr


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_a_server_on_another_hub_model_is_refused(roll, mock, kind):
    server = mock(routes=listing(BASE | {"root": "HuggingFaceTB/SmolLM2-360M-Instruct"}))
    assert "has only base" in roll(server, kind, model=REAL_MODEL, status=2).stderr
    assert not any("seed" in json.dumps(request) for request in server.requests)


def test_a_server_on_another_checkpoint_does_not_resume_a_run(roll, mock, out):
    def loaded(checkpoint):
        return mock(routes=listing({"id": "policy", "root": checkpoint}))

    roll(loaded("/runs/step-100/actor"), "vllm")
    (out / "summary.json").unlink()
    (out / "rollouts.jsonl").write_text((out / "rollouts.jsonl").read_text().splitlines(True)[0])
    refused = roll(loaded("/runs/step-200/actor"), "vllm", status=2)
    assert "had loaded /runs/step-100/actor, and now has /runs/step-200/actor" in refused.stderr
    assert len(roll(loaded("/runs/step-100/actor"), "vllm").rows) == 2


@pytest.mark.parametrize(("stated", "logprob"), [("raw", 0.0), ("processed", -0.4)])
def test_vllm_is_refused_if_it_gives_another_kind_of_logprob(roll, mock, stated, logprob):
    reply = {"choices": [{"logprobs": {"token_logprobs": [logprob]}}]}
    routes = listing({"id": "policy", "owned_by": "vllm"}) | {"/v1/completions": lambda _: reply}
    refused = roll(mock(routes=routes), "vllm", logprobs=stated, server_logprobs=stated, status=2)
    assert f"and not {stated} ones" in refused.stderr


@pytest.mark.parametrize("route", ["/server_info", "/get_server_info"])
def test_sglangs_context_is_what_its_cache_holds(roll, mock, route):
    def beyond_the_cache(body):
        if "input_ids" not in body:
            return None
        size = len(body["input_ids"]) + body["sampling_params"]["max_new_tokens"]
        return 400 if size > 100 else None

    limits = {route: lambda body: {"max_req_len": 100, "max_req_input_len": 94}}
    done = roll(mock(routes=listing(BASE) | limits, fault=beyond_the_cache), "sglang")
    assert json.loads((done.folder / "run.json").read_text())["config"]["max_context"] == 94


def test_a_folder_with_sglangs_whole_context_resumes(roll, mock):
    done = roll(mock(routes=listing(BASE)), "sglang", limit=2)
    whole = done.bytes
    (done.folder / "rollouts.jsonl").write_bytes(b"".join(whole.splitlines(True)[:2]))
    (done.folder / "summary.json").unlink()
    limits = {"/server_info": lambda body: {"max_req_input_len": 194}}
    assert roll(mock(routes=listing(BASE) | limits), "sglang", limit=2).bytes == whole


@pytest.mark.parametrize("greedy", [{"temperature": 0}, {"top_k": 1}])
def test_sglang_gets_no_seed_for_greedy_sampling(roll, mock, greedy):
    server = mock()
    roll(server, "sglang", **greedy)
    assert "sampling_seed" not in server.requests[0]["sampling_params"]


@pytest.mark.parametrize(("kind", "most"), [("vllm", 4), ("sglang", 32)])
def test_stop_texts_beyond_a_servers_limit_still_end_the_response(roll, mock, kind, most):
    def too_many(body):
        return 400 if len(body.get("sampling_params", body)["stop"]) > most else None

    ids = WORDS.encode("abcde")
    choice = {"token_ids": ids, "logprobs": {"token_logprobs": [-1] * 5}, "finish_reason": "length"}
    triples = [[-1, token, None] for token in ids]
    about = {"output_token_logprobs": triples, "finish_reason": {"type": "length"}}
    reply = {"choices": [choice]} if kind == "vllm" else {"output_ids": ids, "meta_info": about}
    stops = ["bc", *(f"end{i}" for i in range(most))]
    row = roll(mock(fault=too_many, edit=lambda *_: reply), kind, stop=stops).rows[0]
    assert (row["response"], row["finish_reason"]) == ("abc", "stop")


@pytest.mark.parametrize("temperature", [0.001, 2.5])
def test_a_temperature_that_vllm_would_change_or_refuse_is_refused(roll, mock, temperature):
    server = mock()
    assert "from 0.01 to 2" in roll(server, "vllm", temperature=temperature, status=2).stderr
    assert not server.requests


@pytest.mark.parametrize(
    ("logprobs", "entry", "likeliest"),
    [("raw", {"logprob": 0.0}, "top_logprobs"), ("processed", {"prob": 1.0}, "top_probs")],
)
def test_llamas_placeholder_for_a_drafted_token_is_null(roll, mock, logprobs, entry, likeliest):
    a, b = WORDS.encode("ab")
    certain = entry | {"id": a, likeliest: [entry | {"id": a}]}
    entries = [certain, entry | {"id": b, likeliest: []}]
    reply = {"tokens": [a, b], "completion_probabilities": entries, "stop_type": "limit"}
    done = roll(mock(edit=lambda *_: reply), "llama", logprobs=logprobs)
    assert done.rows[0]["logprobs"] == [0, None]
