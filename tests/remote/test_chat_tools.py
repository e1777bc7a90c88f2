"""Tool rollouts on a chat API, in the form of OpenAI's function calling."""

import json

import pytest
import talker
from driver import run, write_rows

SUM = '{"expression": "2 + 2"}'


def api_call(arguments, name="calculator", **fields):
    return {"type": "function", "function": {"name": name, "arguments": arguments}} | fields


def calling(calls, finish="tool_calls"):
    """Makes these calls, and answers once it has results."""

    def edit(body, reply):
        if body["messages"][-1]["role"] != "tool":
            message = {"content": None, "tool_calls": calls}
            reply["choices"] = [{"message": message, "finish_reason": finish}]
        return reply

    return edit


@pytest.fixture
def roll(mock, problems, out, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    def roll(edit, status=0, **options):
        server = mock(edit=edit)
        usual = {"model": "m", "server_kind": "openai", "tool": "calculator", "n": 1, "limit": 1}
        done = run(problems, out, status, server=server.url, **usual, **options)
        return done, [body for body in server.requests if "tools" in body]

    return roll


def test_calls_are_run_and_go_back_as_the_api_wants_them(roll):
    calls = [
        api_call(SUM, id="call_a", extra_content={"signature": "s"}),
        api_call('{"expression": 1 +', id="call_b"),
        api_call("", name="search"),
    ]
    done, (first, second) = roll(calling(calls), max_tokens=100)
    [row] = done.rows
    assert talker.statuses(row) == ["ok", "malformed", "unknown_tool"]
    assert row["messages"][1]["tool_calls"][0]["function"]["arguments"] == json.loads(SUM)
    assert (row["finish_reason"], row["token_exact"]) == ("stop", False)
    assert row["usage"] == {"prompt_tokens": 10, "completion_tokens": 14}
    assert done.summary["tools"]["turns"] == 2

    assert first["tools"][0]["function"]["name"] == "calculator"
    assert (first["max_tokens"], second["max_tokens"]) == (100, 93)
    _, turn, *results = second["messages"]
    sent = turn["tool_calls"]
    assert [json.loads(c["function"]["arguments"]) for c in sent] == [json.loads(SUM), {}, {}]
    assert sent[0]["extra_content"] == {"signature": "s"}
    ids = ["call_a", "call_b", "call00003"]
    assert [c["id"] for c in sent] == [result["tool_call_id"] for result in results] == ids
    assert results[0]["content"] == "4"


@pytest.mark.parametrize(
    ("finish", "limit", "expected"),
    [
        ("length", {}, "length"),
        ("tool_calls", {"max_tokens": 7}, "length"),
        ("tool_calls", {"max_turns": 1}, "tool_calls"),
    ],
)
def test_no_call_runs_past_a_limit(roll, finish, limit, expected):
    done, requests = roll(calling([api_call(SUM, id="a")], finish), **limit)
    [row] = done.rows
    assert (row["finish_reason"], talker.results(row), len(requests)) == (expected, [], 1)


def test_calls_past_the_64th_are_answered_and_not_run(roll):
    done, _ = roll(calling([api_call(SUM)] * 70))
    assert talker.statuses(done.rows[0]) == ["ok"] * 64 + ["malformed"] * 6


def test_calls_in_another_form_fail_the_rollout(roll):
    done, _ = roll(calling(["calculator"]), status=1)
    assert "not in OpenAI's form" in done.rows[0]["error"]


def test_the_calls_in_a_prompt_go_as_they_were_given(mock, out, tmp_path):
    prompt = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": "", "tool_calls": [api_call("print(1)", id="a")]},
        {"role": "tool", "content": "1", "tool_call_id": "a"},
    ]
    data, server = write_rows(tmp_path / "rows.jsonl", [{"prompt": prompt, "answer": 1}]), mock()
    run(data, out, server=server.url, server_kind="openai", model="m", tool="calculator", n=1)
    assert server.requests[-1]["messages"] == prompt
