"""What each kind of server is sent, and what is kept of its reply."""

import json
import shutil

import checkpoints
import pytest
from driver import call, command, refusal, run, score
from mock_server import sampled

WORDS = checkpoints.byte_tokenizer()
KINDS = {"vllm": "raw", "sglang": "tempered", "llama": "raw"}


@pytest.fixture(scope="module")
def tokenizer_only(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    WORDS.save_pretrained(folder)
    return folder


@pytest.fixture
def roll(tokenizer_only, problems, out):
    def roll(server, kind="vllm", **options):
        usual = {"model": tokenizer_only, "n": 2, "limit": 2, "logprobs": KINDS.get(kind, "raw")}
        return run(problems, out, server=server.url, server_kind=kind, **usual | options)

    return roll


def fields(body):
    return body | body.get("sampling_params", {})


def saying(ids, entries=None, stop_type="limit"):
    """A llama-server that gives these ids, and log-probabilities for those at these places."""
    places = range(len(ids)) if entries is None else entries
    scored = [{"id": ids[place], "logprob": -1.0 - place} for place in places]
    reply = {"tokens": ids, "completion_probabilities": scored, "stop_type": stop_type}
    return lambda body, usual: reply


@pytest.mark.parametrize("kind", KINDS)
def test_rows_hold_the_servers_ids_and_logprobs_with_only_a_tokenizer_here(roll, mock, kind):
    server = mock()
    done = roll(server, kind, n=16, max_tokens=8)
    expected = []
    for body in map(fields, server.requests):
        prompt = body.get("prompt") or body["input_ids"]
        expected.append((prompt, *sampled(prompt, body.get("seed", body.get("sampling_seed")), 8)))
    keys = ("prompt_ids", "response_ids", "logprobs")
    found = [(*map(row.get, keys), row["finish_reason"] == "stop") for row in done.rows]
    assert sorted(found) == sorted(expected) and len(found) == 32
    for row in done.rows:
        assert row["response"] == WORDS.decode(row["response_ids"], skip_special_tokens=True)
    config = json.loads((done.folder / "run.json").read_text())["config"]
    assert (config["server_kind"], config["server_logprobs"]) == (kind, KINDS[kind])


@pytest.mark.parametrize(
    ("kind", "length", "penalty", "no_top_k"),
    [
        ("vllm", "max_tokens", "repetition_penalty", -1),
        ("sglang", "max_new_tokens", "repetition_penalty", -1),
        ("llama", "n_predict", "repeat_penalty", 0),
    ],
)
def test_every_sampling_field_is_sent_even_when_it_is_off(
    roll, mock, out, kind, length, penalty, no_top_k
):
    server = mock()
    roll(server, kind)
    neutral = {"temperature": 0.7, "top_k": no_top_k, "top_p": 1, "min_p": 0, penalty: 1}
    assert fields(server.requests[0]).items() >= (neutral | {"ignore_eos": False}).items()
    shutil.rmtree(out)
    chosen = {"temperature": 0.5, "top_k": 7, "top_p": 0.9, "min_p": 0.1, "stop": ["END"]}
    roll(server, kind, max_tokens=100, max_context=64, ignore_eos=True, **chosen)
    body = fields(server.requests[-1])
    room = 64 - len(body.get("prompt") or body["input_ids"])
    assert body.items() >= (chosen | {length: room, "ignore_eos": True}).items()


def test_seeds_differ_within_a_group_are_no_neighbours_and_follow_the_runs(roll, mock, out):
    def seeds(**options):
        server = mock()
        roll(server, "llama", limit=1, concurrency=16, reward="none", **options)
        shutil.rmtree(out)
        return {body["seed"] for body in server.requests}

    many = seeds(n=2000)
    assert len(many) == 2000 and not any(seed + 1 in many for seed in many)
    assert min(many) >= 0 and max(many) < 2**31
    assert seeds(n=4) < many and not seeds(n=4, seed=1) & many


@pytest.mark.parametrize("stop", [{"stop": "bc"}, {"stop_id": WORDS.encode("c")[0]}])
def test_ids_that_a_server_wrote_past_a_stop_are_dropped(roll, mock, stop):
    row = roll(mock(edit=saying(WORDS.encode("abcde"))), "llama", **stop).rows[0]
    assert (row["response"], row["logprobs"], row["finish_reason"]) == ("abc", [-1, -2, -3], "stop")


@pytest.mark.parametrize(
    ("text", "entries", "expected"),
    [
        # U+2000 is E2 80 80: only the second of two equal ids has the entry.
        ("a\u2000b", [0, 3, 4], [-1, None, None, -4, -5]),
        ("ab\n\n", [0, 1], [-1, -2, None, None]),
        ("abb", [0, 1], [-1, None, None]),
    ],
)
def test_llamas_gaps_are_null_and_the_folder_reads_back(roll, mock, text, entries, expected):
    server = mock(edit=saying(WORDS.encode(text), entries))
    done = roll(server, "llama")
    assert done.rows[0]["logprobs"] == expected and set(done.rows[0]["loss_mask"]) == {1}
    before = done.bytes
    assert roll(server, "llama").bytes == before and len(server.requests) == 4


def choice(reply):
    return reply["choices"][0]


@pytest.mark.parametrize(
    ("kind", "damage", "cause"),
    [
        ("vllm", lambda r: choice(r)["logprobs"]["token_logprobs"].pop(), "differ in length"),
        ("vllm", lambda r: choice(r)["token_ids"].pop(), "differ in length"),
        ("vllm", lambda r: choice(r).pop("token_ids"), "no token_ids"),
        ("vllm", lambda r: choice(r).update(logprobs=None), "another shape"),
        ("vllm", lambda r: choice(r).update(prompt_token_ids=[5]), "changed the prompt"),
        ("vllm", lambda r: choice(r)["token_ids"].__setitem__(0, 1.5), "1.5 as a token id"),
        ("vllm", lambda r: choice(r)["token_ids"].__setitem__(0, 261), "the id 261"),
        ("vllm", lambda r: choice(r)["logprobs"]["token_logprobs"].append(9.5), "not logits"),
        ("sglang", lambda r: r["meta_info"]["output_token_logprobs"].pop(), "differ in length"),
        ("vllm", lambda r: choice(r).update(finish_reason="repetition"), "may not be whole"),
        ("sglang", lambda r: r["meta_info"].update(finish_reason={"type": "?"}), "not be whole"),
        ("llama", lambda r: r.update(stop_type="none"), "may not be whole"),
        ("sglang", lambda r: r["output_ids"].reverse(), "not those of its token ids"),
        ("sglang", lambda r: r["meta_info"].update(prompt_tokens=3), "read only 3"),
        ("llama", lambda r: r["tokens"].pop(), "not those of its token ids"),
        ("llama", lambda r: r.update(tokens=[], completion_probabilities=[]), "no token"),
    ],
)
def test_a_reply_that_contradicts_itself_fails_its_row_alone(roll, mock, tiny, kind, damage, cause):
    def edit(body, reply):
        if body is server.requests[0]:
            damage(reply)
        return reply

    server = mock(edit=edit)
    done = roll(server, kind, model=tiny, status=1)
    (failed,) = [row for row in done.rows if row["finish_reason"] == "error"]
    assert cause in failed["error"] and failed["response_ids"] == [] and failed["reward"] is None
    sent = len(server.requests)
    assert roll(server, kind, model=tiny).summary["failed"] == 0
    assert len(server.requests) == sent + 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"logprobs": "processed"}, "--server-logprobs processed"),
        ({"logprobs": "tempered"}, "vLLM cannot give tempered"),
        ({"server_logprobs": "processed"}, "gives processed"),
        ({"server_kind": "sglang"}, "Give --logprobs tempered"),
        ({"server_kind": "sglang", "logprobs": "processed"}, "SGLang cannot give processed"),
        ({"server_kind": "llama", "logprobs": "tempered"}, "cannot give tempered"),
        ({"server_kind": "openai", "guide": "confidence"}, "cannot do --guide"),
        ({"server_kind": "openai", "guide": "confidence"}, "cannot do --guide"),
        ({"server_kind": "openai", "top_k": 5}, "cannot do --top-k"),
        ({"concurrency": 0}, "--concurrency must be"),
    ],
)
def test_what_a_server_cannot_do_is_refused_before_the_run(
    mock, tiny, problems, out, options, message
):
    server = mock()
    assert message in refusal("run", problems, model=tiny, out=out, server=server.url, **options)
    assert not server.requests and not out.exists()


def test_a_stated_kind_of_logprob_is_recorded_and_fixed_but_the_address_is_not(roll, mock):
    processed = {"logprobs": "processed", "server_logprobs": "processed"}
    roll(mock(), **processed)
    roll(mock(), concurrency=3, **processed)
    assert "--server-logprobs was" in roll(mock(), status=2).stderr


def test_the_servers_context_and_vocabulary_are_checked(roll, mock, out):
    def describing(encode):
        models = {"data": [{"id": "theirs", "max_model_len": 40}]}
        tokens = {"/tokenize": lambda body: {"tokens": encode(body["prompt"])}}
        return mock(routes={"/v1/models": lambda body: models} | tokens)

    assert "another vocabulary" in roll(describing(lambda text: [1, 2]), status=2).stderr
    server = describing(WORDS.encode)
    assert "server's context is 40" in roll(server, max_context=41, status=2).stderr
    roll(server)
    assert server.requests[-1]["max_tokens"] == 40 - len(server.requests[-1]["prompt"])


def test_a_chat_api_gives_text_that_is_marked_and_scored(roll, mock, problems, tmp_path):
    server = mock()
    done = roll(server, "openai", model="some-model", system="Be brief.")
    for row in done.rows:
        assert row["token_exact"] is False
        assert (
            row["prompt_ids"] is row["response_ids"] is row["loss_mask"] is row["logprobs"] is None
        )
    assert [row["reward"] for row in done.rows] == [0, 0, 1, 1]
    assert [row["reward"] for row in score(done.folder)] == [0, 0, 1, 1]
    assert len({row["response"] for row in done.rows}) == 4
    assert done.summary["cost"]["policy"]["generated"] == 4 * 7
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    roll(server, "openai", model="some-model", system="Be brief.")
    assert len(server.requests) == 4
    other = roll(server, "openai", model="another", system="Be brief.", status=2)
    assert "--model" in other.stderr
    options = {"model": "m", "server": server.url, "server_kind": "openai", "out": tmp_path / "l"}
    assert "no token ids, and cannot do label" in refusal("label", problems, **options)


def test_labelling_runs_on_a_server(mock, tokenizer_only, problems, out):
    options = {"n": 1, "completions": 4, "step_tokens": 2, "limit": 2}
    server = mock()
    call(command("label", problems, model=tokenizer_only, server=server.url, out=out, **options))
    assert len({(tuple(body["prompt"]), body["seed"]) for body in server.requests}) > 2
    assert len((out / "labels.jsonl").read_text().splitlines()) == 2
