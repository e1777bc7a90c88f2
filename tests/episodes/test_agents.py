"""The user's own harness plays each rollout."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
import time
import urllib.request

import agents
import openai
import pytest
import rollmark
import talker
from driver import call, command, read_rows, refusal, run, score
from mock_server import Mock

HARNESS = """
import json, os, sys, urllib.request
row = json.load(sys.stdin)
def ask(*messages, **fields):
    body = json.dumps({"messages": messages, **fields}).encode()
    reply = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    return json.load(reply)["choices"][0]["message"]
question = {"role": "user", "content": row["prompt"]}
"""


@pytest.fixture
def harness(tmp_path):
    def harness(source):
        (tmp_path / "agent.py").write_text(HARNESS + source)
        return f"{sys.executable} {tmp_path / 'agent.py'}"

    return harness


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] != "Z"
    except FileNotFoundError:
        return False


def await_end(pids):
    deadline = time.monotonic() + 30
    while any(map(is_alive, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_command_gives_groups_that_differ_and_repeat(tiny, rows, tmp_path, harness):
    agent = harness(
        "first = ask(question, seed=1, max_tokens=4096)\n"
        "last = ask(question, first, question)\n"
        "print(json.dumps({'reward': len(last['content']) + row['bonus']}))"
    )
    data = rows({"prompt": "Go.", "bonus": 0}, {"prompt": "Go.", "bonus": 100})
    first, second = (
        run(data, tmp_path / name, model=tiny, agent=agent, n=3, max_tokens=6, advantage="dr-grpo")
        for name in "ab"
    )
    assert first.bytes == second.bytes
    assert len({tuple(row["response_ids"]) for row in first.rows}) == 6
    assert [row["reward"] >= 100 for row in first.rows] == [False] * 3 + [True] * 3
    mean = sum(row["reward"] for row in first.rows[:3]) / 3
    assert first.rows[0]["advantage"] == pytest.approx(first.rows[0]["reward"] - mean)


def test_an_episode_of_several_parts_counts_once(talk, rows, out, harness, tmp_path):
    agent = harness(
        "first = ask(question)\nask({'role': 'user', 'content': 'Help.'})\n"
        "ask(question, first, question)"
    )
    options = {
        "model": talk("It is 1.", "It is 2."),
        "agent": agent,
        "n": 2,
        "reward": "math",
        "temperature": 0,
    }
    data = rows({"prompt": "Go.", "answer": 2}, {"prompt": "Go.", "answer": 1})
    done = run(data, out, **options)
    assert [(row["sample"], row["part"], row["reward"]) for row in done.rows[:4]] == [
        (0, 0, 1),
        (0, 1, 1),
        (1, 0, 1),
        (1, 1, 1),
    ]
    assert (done.summary["rollouts"], done.summary["pass_at_k"]["1"]) == (4, 0.5)
    assert [row["reward"] for row in score(out)] == [1] * 4 + [0] * 4
    assert "Help." in json.dumps(done.rows[1]["messages"])
    call(command("export", out, format="verl", out=tmp_path / "verl.jsonl"))
    assert [row["uid"] for row in read_rows(tmp_path / "verl.jsonl")] == ["0"] * 4 + ["1"] * 4
    whole = done.bytes
    (out / "summary.json").unlink()
    (out / "rollouts.jsonl").write_bytes(b"".join(whole.splitlines(True)[:7]))
    assert run(data, out, **options).bytes == whole


LEAVES_PROCESSES = """
import subprocess, time
ask(question)
child = subprocess.Popen(["sleep", "600"], start_new_session={})
open(row["notes"], "a").write(f"{{os.getpid()}} {{child.pid}} ")
if row["prompt"] == "crash": raise SystemExit("no more ideas")
if row["prompt"] == "hang": time.sleep(600)
"""


def test_one_that_crashes_or_hangs_fails_alone_and_leaves_no_process(
    tiny, rows, out, harness, tmp_path
):
    notes = tmp_path / "pids"
    data = rows(*({"prompt": prompt, "notes": str(notes)} for prompt in ["crash", "hang", "work"]))
    agent = harness(LEAVES_PROCESSES.format(True))
    crashed, hung, sound = run(
        data, out, model=tiny, agent=agent, n=1, max_tokens=2, agent_timeout=5, status=1
    ).rows
    assert "status 1. It wrote: no more ideas" in crashed["error"]
    assert "timed out after 5 s" in hung["error"]
    assert [row["reward"] for row in (crashed, hung, sound)] == [None, None, 0]
    await_end(notes.read_text().split())


def test_a_kill_loses_no_finished_group_and_ends_the_agents(tiny, rows, out, harness, tmp_path):
    notes, rollouts = tmp_path / "pids", out / "rollouts.jsonl"
    data = rows(*({"prompt": prompt, "notes": str(notes)} for prompt in ["work", "work", "hang"]))
    options = {
        "model": tiny,
        "agent": harness(LEAVES_PROCESSES.format(False)),
        "n": 2,
        "max_tokens": 4,
    }
    process = subprocess.Popen(command("run", data, out=out, **options), stderr=subprocess.DEVNULL)
    while not (
        rollouts.exists()
        and rollouts.read_text().count("\n") == 4
        and len(notes.read_text().split()) == 12
    ):
        assert process.poll() is None
        time.sleep(0.05)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    await_end(notes.read_text().split())
    kept = rollouts.read_bytes().splitlines()
    notes.unlink()
    harness(LEAVES_PROCESSES.format(False).replace("time.sleep(600)", "pass"))
    resumed = run(data, out, **options)
    assert sorted(resumed.bytes.splitlines()[:4]) == sorted(kept)
    assert (len(resumed.rows), len(notes.read_text().split())) == (6, 4)


def test_an_agent_that_never_asks_fails(tiny, rows, out):
    [row] = run(rows(), out, model=tiny, agent="true", n=1, status=1).rows
    assert "no reply from the model" in row["error"]


def test_the_agent_never_sees_the_users_own_key(tiny, rows, out, harness):
    agent = harness("ask(question)\nassert os.environ['OPENAI_API_KEY'] not in ('', 'sk-mine')")
    run(rows(), out, model=tiny, agent=agent, n=1, max_tokens=1, env={"OPENAI_API_KEY": "sk-mine"})


@pytest.mark.parametrize("other", [{"tool": "calculator"}, {"guide": "confidence"}])
def test_it_takes_no_tools_and_no_search(tiny, rows, out, other):
    assert "--agent" in refusal("run", rows(), model=tiny, agent="true", out=out, **other)


@pytest.mark.parametrize("streams", [False, True])
def test_openais_agents_framework_works_unchanged(talk, streams):
    @agents.function_tool
    def add(a: int, b: int) -> int:
        """Adds two numbers."""
        return a + b

    async def agent(row, base_url):
        client = openai.AsyncOpenAI(base_url=base_url, api_key="none")
        solver = agents.Agent(
            "solver",
            instructions="Use tools.",
            tools=[add],
            model=agents.OpenAIChatCompletionsModel("gpt-4o", client),
        )
        if streams:
            result = agents.Runner.run_streamed(solver, row["prompt"])
            assert [event async for event in result.stream_events()]
        else:
            result = await agents.Runner.run(solver, row["prompt"])
        return result.final_output == f"It is {row['answer']}."

    agents.set_tracing_disabled(True)
    turns = [
        "<think>Add.</think>" + talker.call("add", a=1, b=2),
        "Again." + talker.call("add", a=3, b=4),
        "It is 7.",
    ]
    with rollmark.Runner(talk(*turns), agent=agent, n=2, temperature=0) as runner:
        played = list(runner.run([{"prompt": "1 + 2 + 4?", "answer": 7}]))
    assert [(row.reward, row.parts, sum(row.loss_mask)) for row in played] == [(1, 1, 6)] * 2, (
        played[0].error
    )
    assert talker.results(played[0]) == ["3", "7"]


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llama"])
def test_a_server_is_sent_the_ids_that_it_sampled(tiny, rows, out, harness, kind):
    server = Mock()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    options = {"server": server.url, "server_kind": kind} | (
        {"logprobs": "tempered"} if kind == "sglang" else {}
    )
    [row] = run(
        rows(),
        out,
        model=tiny,
        agent=harness("ask(question, ask(question), question)"),
        n=1,
        **options,
    ).rows
    server.shutdown()
    last = server.requests[-1].get("prompt") or server.requests[-1]["input_ids"]
    assert (row["prompt_ids"] + row["response_ids"])[: len(last)] == last
    assert row["tool_use"]["turns"] == 2


@pytest.mark.parametrize(
    ("prints", "reward"),
    [
        ("print({'reward': 1})", None),
        ("print('Working.', end='')\nprint(json.dumps({'reward': 1}))", None),
        ("print(json.dumps({'reward': 1}, indent=1))", None),
        ("print(json.dumps({'reward': 1}))\nprint('Done.')", None),
        ("print(json.dumps({'reward': 1, 'log': 'x' * 5_000_000}))", None),
        ("print(json.dumps({'reward': 1, 'log': 'x' * 500_000}))", 1),
        ("print('There is no reward.')", 0),
    ],
)
def test_a_reward_that_cannot_be_read_is_never_0(talk, rows, out, harness, prints, reward):
    agent = harness(f"ask(question)\n{prints}")
    data = rows({"prompt": "Go."})
    done = run(data, out, model=talk("Hi."), agent=agent, n=1, status=int(reward is None))
    assert done.rows[0]["reward"] == reward


def test_each_part_is_exported_with_its_own_tools_and_ending(talk, rows, out, harness, tmp_path):
    tools = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
    agent = harness(
        f"ask({{'role': 'user', 'content': 'Plain.'}})\nask(question, tools={tools})\n"
        "ask({'role': 'user', 'content': 'Cut.'}, max_tokens=1)"
    )
    run(rows({"prompt": "Go."}), out, model=talk("Hi."), agent=agent, n=1, temperature=0)
    call(command("export", out, format="sft", out=tmp_path / "sft.jsonl"))
    examples = read_rows(tmp_path / "sft.jsonl")
    assert [(row["prompt"][-1]["content"], row["tools"]) for row in examples] == [
        ("Plain.", None),
        ("Go.", tools),
    ]


def test_as_many_run_at_once_as_are_asked_for(talk):
    count = 300
    together = threading.Barrier(count, timeout=30)

    def agent(row, base_url):
        together.wait()
        body = json.dumps({"messages": [{"role": "user", "content": "Go."}]}).encode()
        urllib.request.urlopen(f"{base_url}/chat/completions", body).close()
        return 1

    with rollmark.Runner(talk("Hi."), agent=agent, n=1, agent_concurrency=count) as runner:
        assert [row.reward for row in runner.run([{"prompt": "Go."}] * count)] == [1] * count


def test_a_cancelled_agent_cleans_up_before_its_runner_has_closed(talk):
    started, cleaned = threading.Event(), []

    async def agent(row, base_url):
        try:
            started.set()
            await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0.3)
            cleaned.append(row)

    with rollmark.Runner(talk("Hi."), agent=agent, n=1) as runner:
        rollouts = runner.run([{"prompt": "Go."}])
        assert started.wait(60)
    assert len(cleaned) == 1
    del rollouts
