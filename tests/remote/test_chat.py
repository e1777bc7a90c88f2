"""What a chat API is sent, as the policy and as a judge, and what is kept of its reply."""

import json

import pytest
from driver import refusal, run, score, scores_of

KEY = "sk-a-secret-key"
ROW = {"prompt": "2 + 2?", "response": "4"}
AZURE = "/openai/deployments/d/chat/completions?api-version="


def saying(finish="stop", **message):
    return lambda *_: {"choices": [{"message": message, "finish_reason": finish}]}


def reasoning_model(body):
    """The refusals of OpenAI's o3."""
    if "max_tokens" in body:
        return 400, {"error": {"param": "max_tokens", "code": "unsupported_parameter"}}
    if body.get("temperature", 1) != 1:
        return 400, {"error": {"param": "temperature", "code": "unsupported_value"}}
    return None


def config_of(done):
    return json.loads((done.folder / "run.json").read_text())["config"]


@pytest.fixture(autouse=True)
def no_settings_of_the_user(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def roll(problems, out):
    def roll(url, **options):
        usual = {"model": "m", "server_kind": "openai", "n": 2, "limit": 2}
        return run(problems, out, server=url, **usual | options)

    return roll


@pytest.fixture(params=["policy", "judge"])
def ask(request, roll, tmp_path):
    """Uses an address in either role, and gives what the user is told of a failure."""

    def as_policy(url, fails=False, **settings):
        options = {f"server_{key}": value for key, value in settings.items()}
        done = roll(url, status=fails and {"run": 2, "row": 1}[fails], **options)
        return done.stderr

    def as_judge(url, fails=False, **settings):
        spec = "".join(f",{key}={json.dumps(value)}" for key, value in settings.items())
        (entry,) = scores_of(tmp_path, [ROW], f"judge:m,server={url}{spec}", status=bool(fails))
        return entry.get("reason")

    return as_policy if request.param == "policy" else as_judge


@pytest.mark.parametrize(
    ("base", "is_sent"),
    [(None, False), ("{}/v1/", True), ("{}/other/v1", False), ("{}0/v1", False), ("?", False)],
)
def test_openais_key_goes_only_to_its_base_url(ask, mock, monkeypatch, base, is_sent):
    server = mock(edit=saying(content="4"))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    if base:
        monkeypatch.setenv("OPENAI_BASE_URL", base.format(server.url))
    ask(server.url)
    assert server.keys == {f"Bearer {KEY}" if is_sent else None}


def test_openais_key_goes_to_no_server_of_a_pool_that_has_a_stranger(roll, mock):
    own, stranger = mock(), mock()
    roll([own.url, stranger.url], env={"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": own.url})
    assert stranger.keys == {None}


def test_a_401_names_the_way_to_send_a_key(ask, mock, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = mock(fault=lambda body: 401)
    told = ask(server.url, fails="run")
    assert "No key was sent" in told and "key_env" in told.replace("-", "_")
    assert "Check the key in OPENAI_API_KEY" in ask(server.url, "run", key_env="OPENAI_API_KEY")
    assert server.keys == {None, f"Bearer {KEY}"}


@pytest.mark.parametrize(
    ("version", "key", "header", "limit"),
    [
        ("2024-10-21", KEY, "api-key", "max_completion_tokens"),
        ("2024-06-01", "eyJ.an.entra-token", "Authorization", "max_tokens"),
    ],
)
def test_azure_gets_its_version_and_its_header(ask, mock, monkeypatch, version, key, header, limit):
    monkeypatch.setenv("AZURE_KEY", key)
    server = mock(routes={AZURE + version: saying(content="4")})
    ask(f"{server.url}/openai/deployments/d?api-version={version}", key_env="AZURE_KEY")
    sent = {name: server.headers[name] for name in ("api-key", "Authorization")}
    assert key in sent.pop(header) and list(sent.values()) == [None]
    assert [name for name in server.requests[0] if name.startswith("max_")] == [limit]


def test_a_query_beside_the_api_version_is_refused_unrepeated(roll, mock):
    assert KEY not in roll(f"{mock().url}?api-version=1&api-key={KEY}", status=2).stderr


def test_a_refused_field_can_be_left_out_and_a_limit_is_still_sent(ask, mock, out):
    server = mock(fault=reasoning_model, edit=saying(content="4"))
    assert '{"max_tokens":null}' in ask(server.url, fails="row")
    (out / "rollouts.jsonl").unlink(missing_ok=True)
    ask(server.url, fields='{"max_tokens": null, "temperature": null, "reasoning_effort": "low"}')
    body = server.requests[-1]
    assert (body["max_completion_tokens"], body["reasoning_effort"]) == (1024, "low")
    assert "temperature" not in body


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ({}, {"temperature": 0.7, "seed": 3}),
        ({"top_p": 0.9}, {"temperature": 0.7, "top_p": 0.9, "seed": 3}),
        ({"temperature": 0, "top_p": 0.9}, {"temperature": 0}),
        ({"server_fields": '{"temperature": null, "seed": null, "top_p": 1}'}, {"top_p": 1}),
    ],
)
def test_only_fields_that_matter_are_sent_and_the_others_are_null(roll, mock, options, sent):
    server = mock()
    config = config_of(roll(server.url, seed=3, **options))
    assert server.requests[0].keys() == {"messages", "model", "max_tokens", *sent}
    for name in ("temperature", "top_k", "top_p", "min_p", "seed"):
        assert config[name] == sent.get(name)
    roll(server.url, seed=3, **options)
    assert len(server.requests) == 4
    other = roll(server.url, seed=3, status=2, **options | {"server_fields": '{"user": "u"}'})
    assert "--server-fields was" in other.stderr


def test_a_folder_that_records_every_field_resumes(roll, mock):
    server = mock()
    done = roll(server.url)
    whole, file = done.bytes, done.folder / "run.json"
    manifest = json.loads(file.read_text())
    manifest["config"] |= {"top_k": 0, "top_p": 1.0, "min_p": 0.0}
    del manifest["config"]["server_fields"]
    file.write_text(json.dumps(manifest))
    (done.folder / "rollouts.jsonl").write_bytes(b"".join(whole.splitlines(True)[:2]))
    (done.folder / "summary.json").unlink()
    assert roll(server.url).bytes == whole


@pytest.mark.parametrize(
    ("fields", "options", "message"),
    [
        ({"max_tokens": None, "max_completion_tokens": None}, {}, "always sent"),
        ({"max_completion_tokens": 5}, {}, "setting of its own"),
        ({"extra": {"API-Key": "sk-1"}}, {}, "Keys come from the environment"),
        ({"stream": True}, {}, "cannot be changed"),
        ({"temperature": 0.5}, {}, "Give it as --temperature"),
        ({"temperature": None}, {"temperature": 0}, "Remove one"),
        ({"user": "u"}, {"server_kind": "vllm"}, "is for a chat API"),
    ],
)
def test_fields_that_contradict_the_run_are_refused(mock, problems, out, fields, options, message):
    usual = {"model": "m", "server": mock().url, "server_kind": "openai", "out": out}
    assert message in refusal("run", problems, server_fields=json.dumps(fields), **usual | options)


@pytest.mark.parametrize("name", ["reasoning", "reasoning_content", "refusal"])
def test_reasoning_and_refusals_are_kept_and_not_graded(roll, mock, name):
    message = {"content": None, "refusal": None, "tool_calls": []} | {name: "It is \\boxed{0}"}
    done = roll(mock(edit=saying(**message)).url, limit=1)
    for row in (done.rows[0], score(done.folder)[0]):
        assert row["messages"][-1] == {"role": "assistant", "content": "", name: message[name]}
        assert (row["response"], row["reward"]) == ("", 0)


def test_of_a_reply_in_parts_only_the_text_is_the_response(roll, mock):
    parts = [{"type": "thinking", "thinking": "5?"}, {"type": "text", "text": "4"}]
    assert roll(mock(edit=saying(content=parts)).url, limit=1).rows[0]["response"] == "4"


def test_reasoning_that_holds_the_key_is_not_kept(roll, mock):
    server = mock(edit=saying(content="4", reasoning=KEY))
    assert KEY.encode() not in roll(server.url, env={"K": KEY}, server_key_env="K", status=1).bytes


@pytest.mark.parametrize("finish", ["repetition", None])
def test_a_reply_with_an_unknown_ending_is_a_failure(ask, mock, finish):
    assert "may not be whole" in ask(mock(edit=saying(finish, content="4")).url, fails="row")


@pytest.mark.parametrize(("finish", "ours"), [("eos", "stop"), ("model_length", "length")])
def test_the_endings_of_other_apis_are_known(roll, mock, finish, ours):
    assert roll(mock(edit=saying(finish, content="4")).url).rows[0]["finish_reason"] == ours
