"""`serve` as OpenAI's own client sees it."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
import reference
import talker
import torch
from driver import REAL_MODEL, call, command, read_rows, score
from serve_client import Served

HELLO = [{"role": "user", "content": "Say hello."}]
TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]


@contextlib.contextmanager
def serving(**options):
    server = Served(**options)
    try:
        yield server
    finally:
        server.close()


def client_of(server, session=None, key="none"):
    path = f"/sessions/{session}" if session else ""
    return openai.OpenAI(
        base_url=f"http://127.0.0.1:{server.port}{path}/v1", api_key=key, max_retries=0
    )


def ask(client, messages, **fields):
    return client.chat.completions.create(
        model="any", messages=messages, **{"max_tokens": 12} | fields
    )


def streamed(client, messages, **fields):
    with client.chat.completions.stream(
        model="any", messages=messages, **{"max_tokens": 12} | fields
    ) as events:
        texts = [event.delta for event in events if event.type == "content.delta"]
        return events.current_completion_snapshot, texts


def finish(server, session, status=200, **body):
    return server.ask(f"/sessions/{session}/finish", json.dumps(body), status).get("rows")


def trained(row):
    return [id for id, mask in zip(row["response_ids"], row["loss_mask"], strict=True) if mask]


@pytest.fixture(scope="module")
def real():
    with serving(model=REAL_MODEL, dtype="f32", max_tokens=64) as server:
        yield server


def test_a_greedy_reply_and_its_alternatives_are_those_of_transformers(real):
    reply = ask(
        client_of(real),
        HELLO,
        temperature=0,
        logprobs=True,
        top_logprobs=3,
        extra_body={"return_token_ids": True},
    )
    [choice] = reply.choices
    row = {"prompt_ids": reply.prompt_token_ids, "response_ids": choice.token_ids}
    expected = torch.log_softmax(
        reference.response_logits(reference.load(REAL_MODEL), row), -1
    ).topk(3)
    assert choice.token_ids == expected.indices[:, 0].tolist()
    given = [[one.logprob for one in entry.top_logprobs] for entry in choice.logprobs.content]
    assert torch.allclose(torch.tensor(given), expected.values, atol=1e-3)
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == tuple(
        map(len, row.values())
    )


@pytest.mark.parametrize("stop", [[], ["and the", " you"]])
def test_a_stream_gives_the_whole_replys_text_in_pieces(real, stop):
    question = [{"role": "user", "content": "Write about 🦜 parrots, in 中文 too."}]
    fields = {"seed": 3, "n": 3, "max_tokens": 48, "stop": stop, "temperature": 1.2}
    whole = ask(client_of(real), question, **fields)
    snapshot, texts = streamed(
        client_of(real), question, stream_options={"include_usage": True}, **fields
    )
    assert [(one.message.content, one.finish_reason) for one in snapshot.choices] == [
        (one.message.content, one.finish_reason) for one in whole.choices
    ]
    assert len({choice.message.content for choice in whole.choices}) == 3
    assert snapshot.usage == whole.usage
    assert len(texts) > 6
    assert not any(text in choice.message.content for text in stop for choice in whole.choices)


def test_completions_and_models(real):
    client = client_of(real, "text")
    assert [model.id for model in client.models.list()] == [REAL_MODEL]
    text = "The capital of France is"
    for _ in range(3):
        reply = client.completions.create(
            model="any", prompt=text, max_tokens=3, temperature=0, logprobs=1
        )
        text += reply.choices[0].text + "ab"
    assert text.startswith("The capital of France is Paris")
    [row] = finish(real, "text")
    assert sum(row["loss_mask"]) == 9
    assert row["logprobs"][-3:] == pytest.approx(reply.choices[0].logprobs.token_logprobs)


@pytest.mark.parametrize(
    "field",
    [
        {"frequency_penalty": 0.5},
        {"response_format": {"type": "json_object"}},
        {"tool_choice": "required"},
        {"reasoning_effort": "low"},
        {"temperature": -1},
        {"max_tokens": 65},
        {"n": 0},
        {
            "messages": [
                {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}
            ]
        },
    ],
)
def test_a_field_that_would_be_ignored_is_refused(real, field):
    with pytest.raises(openai.BadRequestError) as error:
        client_of(real).chat.completions.create(**{"model": "any", "messages": HELLO} | field)
    assert (error.value.param, error.value.type) == (*field, "invalid_request_error")


def test_a_long_prompt_has_openais_code(real):
    with pytest.raises(openai.BadRequestError) as error:
        ask(client_of(real), [{"role": "user", "content": "a b " * 9000}], stream=True)
    assert error.value.code == "context_length_exceeded"


def play(server, session, turns, streams, cuts):
    client, messages = client_of(server, session), list(HELLO)
    for turn in range(turns):
        fields = {
            "temperature": 1.3,
            "max_tokens": 3 if cuts else 12,
            "stop": ["e"] if cuts and turn == 1 else [],
        }
        reply = (
            streamed(client, messages, **fields)[0] if streams else ask(client, messages, **fields)
        )
        messages.append({"role": "assistant", "content": reply.choices[0].message.content})
        messages.append({"role": "user", "content": f"Go on, {session}."})
    return finish(server, session)


@pytest.mark.parametrize("count", [12, pytest.param(208, marks=pytest.mark.full)])
def test_an_episode_that_appends_is_one_row_with_transformers_logprobs(real, count):
    with ThreadPoolExecutor(16) as agents:
        episodes = list(
            agents.map(lambda n: play(real, f"{count}-{n}", 3, n % 2, n % 4 > 1), range(count))
        )
    model = reference.load(REAL_MODEL)
    for [row] in episodes:
        assert (row["part"], row["tool_use"]["turns"]) == (0, 3)
        expected = reference.chosen(reference.response_logits(model, row), row) * torch.tensor(
            row["loss_mask"]
        )
        assert row["logprobs"] == pytest.approx(expected.tolist(), abs=1e-3)


def with_ids(client, messages, **fields):
    choices = ask(
        client, messages, extra_body={"return_token_ids": True}, temperature=1.5, **fields
    ).choices
    return [
        ([*messages, one.message, {"role": "user", "content": "More."}], one.token_ids)
        for one in choices
    ]


@pytest.mark.parametrize("kept", [0, 1])
def test_a_retry_is_trained_once(real, kept):
    client = client_of(real, f"retry{kept}")
    history, first = [with_ids(client, HELLO)[0] for _ in range(2)][kept]
    _, second = [with_ids(client, history)[0] for _ in range(2)][1]
    [row] = finish(real, f"retry{kept}")
    assert trained(row) == first + second


def test_a_helper_and_a_rewritten_history_are_further_parts(real):
    client = client_of(real, "parts")
    [(history, first)] = with_ids(client, HELLO)
    [(_, helper)] = with_ids(client, [{"role": "user", "content": "Name a colour."}])
    [(longer, second)] = with_ids(client, history)
    [(_, branch)] = with_ids(client, [*history[:2], {"role": "user", "content": "Less."}])
    [(_, edited)] = with_ids(
        client, [longer[0], {"role": "assistant", "content": "Hi."}, *longer[2:]]
    )
    rows = finish(real, "parts", reward=0.5)
    assert [trained(row) for row in rows] == [first + second, helper, branch, edited]
    assert [(row["id"], row["part"], row["reward"]) for row in rows] == [
        ("parts", part, 0.5) for part in range(4)
    ]
    start = rows[0]["prompt_ids"] + first
    assert rows[2]["prompt_ids"][: len(start)] == start


def test_each_of_n_choices_is_trained_once(real):
    client = client_of(real, "many")
    (_, dropped), (history, chosen) = with_ids(client, HELLO, n=2)
    [(_, second)] = with_ids(client, history)
    assert [trained(row) for row in finish(real, "many")] == [dropped, chosen + second]


@pytest.mark.parametrize("streams", [False, True])
def test_calls_and_reasoning_arrive_parsed_and_join_again(talk, streams):
    turns = [
        "<think>I add.</think>" + talker.call("add", b=2.0, a=1),
        "<think>Good.</think>\n\nIt is 3.",
    ]
    with serving(model=talk(*turns), temperature=0) as server:
        client = client_of(server, "s")
        [first] = (
            streamed(client, HELLO, tools=TOOLS)[0] if streams else ask(client, HELLO, tools=TOOLS)
        ).choices
        [made] = first.message.tool_calls
        assert (first.finish_reason, first.message.reasoning_content, first.message.content) == (
            "tool_calls",
            "I add.",
            None,
        )
        assert json.loads(made.function.arguments) == {"a": 1, "b": 2}
        rewritten = {"id": "mine", "function": {"name": "add", "arguments": '{ "a": 1.0, "b": 2 }'}}
        history = [*HELLO, {"role": "assistant", "tool_calls": [rewritten]}]
        history.append(
            {"role": "tool", "tool_call_id": "mine", "content": [{"type": "text", "text": "3"}]}
        )
        assert ask(client, history, tools=TOOLS).choices[0].message.content == "It is 3."
        [row] = finish(server, "s", reference=3)
    assert (sum(row["loss_mask"]), row["correct"], row["final_response"]) == (4, True, "It is 3.")


def test_sessions_keep_to_their_limits_and_to_the_token(talk):
    with serving(
        model=talk("Hi."), max_sessions=1, session_idle=1, env={"ROLLMARK_TOKEN": "key"}
    ) as server:
        with pytest.raises(openai.AuthenticationError):
            ask(client_of(server, "a"), HELLO)
        server.ask("/sessions/a/finish", "{}", 401)
        ask(client_of(server, "a", "key"), HELLO)
        with pytest.raises(openai.RateLimitError):
            ask(client_of(server, "b", "key"), HELLO)
        time.sleep(1.3)
        ask(client_of(server, "b", "key"), HELLO)
        server.ask("/sessions/a/finish", "{}", 404, Authorization="Bearer key")


def test_a_bad_finish_loses_nothing(talk):
    with serving(model=talk("It is 3."), reward="math", temperature=0) as server:
        ask(client_of(server, "s"), HELLO)
        finish(server, "s", 400, reward="high")
        finish(server, "s", 400)
        assert finish(server, "s", reference=3, reward=0.5)[0]["reward"] == 1.5
        finish(server, "s", 404)


def test_finished_sessions_are_kept_in_a_folder_across_a_kill(talk, out, tmp_path):
    model = talk("It is 3.")
    for reference_answer in (3, 4):
        with serving(model=model, out=out, temperature=0) as server:
            ask(client_of(server, "s"), HELLO)
            ask(client_of(server, "s"), [{"role": "user", "content": "Help."}])
            finish(server, "s", reference=reference_answer)
    rows = read_rows(out / "rollouts.jsonl")
    assert [(row["id"], row["part"]) for row in rows] == [
        ("s", 0),
        ("s", 1),
        ("s/1", 0),
        ("s/1", 1),
    ]
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["rollouts"], summary["pass_at_k"]["1"]) == (2, 0.5)
    assert [row["reward"] for row in score(out)] == [1, 1, 0, 0]
    call(command("report", out))
    call(command("export", out, format="sft", out=tmp_path / "sft.jsonl"))
    assert [row["prompt"][-1]["content"] for row in read_rows(tmp_path / "sft.jsonl")] == [
        "Say hello.",
        "Help.",
    ]


def test_equal_prompts_of_one_request_are_no_retry(real):
    client = client_of(real, "twice")
    for _ in range(2):
        client.completions.create(model="any", prompt=["The", "The"], max_tokens=2)
    rows = finish(real, "twice")
    assert (len(rows), rows[-1]["tool_use"]["dropped_turns"]) == (2, 2)


def test_a_refused_request_takes_no_place(talk):
    question = [{"role": "user", "content": "Go."}]
    with serving(model=talk("Hi."), max_sessions=1, max_tokens=100) as server:
        with pytest.raises(openai.BadRequestError):
            ask(client_of(server, "refused"), question, max_tokens=101)
        ask(client_of(server, "sound"), question)
        assert len(finish(server, "sound")) == 1
