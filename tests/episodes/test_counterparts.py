"""OpenEnv and MCP, against the servers of their own packages."""

import contextlib
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import rollmark
import talker
from driver import Run, call, command, refusal

FOLDER = Path(__file__).with_name("counterparts")
MCP_COMMAND = f"mcp:{sys.executable} {FOLDER / 'mcp_server.py'}"


@contextlib.contextmanager
def serving(script, *words):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen(
        [sys.executable, FOLDER / script, *words, str(port)], stderr=subprocess.DEVNULL
    )
    try:
        while server.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def run(data, out, status=0, **options):
    """Here `env` is the option, and no variable."""
    call(command("run", data, out=out, **options), status)
    return Run(out, "", "")


@pytest.fixture(scope="module")
def text_game():
    with serving("openenv_server.py", "text") as url:
        yield f"openenv:{url}"


def test_a_group_shares_the_one_session_of_an_openenv_server(talk, rows, out, text_game):
    data = rows(*({"prompt": "Guess.", "secret": secret} for secret in (5, 9, -1)))
    played = run(
        data, out, model=talk("3", "5"), env=text_game, n=3, max_turns=2, temperature=0, status=1
    ).rows
    assert [row["reward"] for row in played] == [1] * 3 + [0] * 3 + [None] * 3
    assert [row["finish_reason"] for row in played[::3]] == ["done", "max_turns", "error"]
    assert "The board is on fire." in played[-1]["error"]
    openings = [row["messages"][0]["content"] for row in played]
    assert openings[0].startswith("Guess.\n\nSeed ")
    assert openings[0] == openings[2] != openings[3]
    assert played[0]["messages"][2] == {"role": "user", "content": "No."}


def test_a_session_outlasts_a_slow_turn(talk, text_game):
    def slow(ids, logits):
        time.sleep(3)

    with rollmark.Runner(
        talk("5"), env=text_game, n=1, temperature=0, logits_processor=[slow]
    ) as runner:
        [row] = runner.run([{"prompt": "Guess.", "secret": 5}])
    assert row.reward == 1, row.error


def test_an_action_with_fields_is_a_tool(talk, rows, out):
    model = talk(talker.call("step", number="x"), talker.call("step", number=5))
    with serving("openenv_server.py", "fields") as url:
        [row] = run(
            rows({"prompt": "Guess.", "secret": 5}),
            out,
            model=model,
            env=f"openenv:{url}",
            n=1,
            temperature=0,
        ).rows
    assert (talker.statuses(row), row["finish_reason"], row["reward"]) == (
        ["bad_arguments", "ok"],
        "done",
        1,
    )


def test_the_tools_of_an_openenv_server_are_offered(talk, rows, out):
    model = talk(talker.call("double", number=21), "42")
    with serving("openenv_server.py", "tools") as url:
        [row] = run(rows(), out, model=model, env=f"openenv:{url}", n=1, temperature=0).rows
    assert (talker.results(row), row["finish_reason"]) == (["42"], "stop")


NOTES = [
    talker.call("note", text="a"),
    talker.call("note", text="b") + talker.call("divide", a=1, b=0),
    "Done.",
]


def test_each_rollout_has_its_own_mcp_process(talk, rows, out):
    played = run(rows(), out, model=talk(*NOTES), tool=MCP_COMMAND, n=3, temperature=0).rows
    assert [talker.results(row)[:2] for row in played] == [["1 notes", "2 notes"]] * 3
    assert talker.statuses(played[0]) == ["ok", "ok", "error"]
    tools = json.loads((out / "run.json").read_text())["tools"]
    assert [tool["function"]["name"] for tool in tools] == ["note", "divide", "misbehave"]


@pytest.mark.parametrize("form", ["--events", "--json"])
def test_mcp_works_over_http(talk, rows, out, form):
    with serving("mcp_server.py", form) as url:
        [row] = run(rows(), out, model=talk(*NOTES), tool=f"mcp:{url}/mcp", n=1, temperature=0).rows
    assert talker.results(row)[:2] == ["1 notes", "2 notes"]
    assert "division by zero" in talker.results(row)[2]


def test_a_late_answer_is_not_taken_for_the_next_calls(talk, rows, out):
    model = talk(talker.call("misbehave", how="wait"), talker.call("note", text="a"), "Done.")
    [row] = run(
        rows(), out, model=model, tool=f"{MCP_COMMAND},timeout=1.5", n=1, temperature=0
    ).rows
    assert (talker.statuses(row), talker.results(row)[1]) == (["timeout", "ok"], "1 notes")


def test_an_mcp_server_that_ends_fails_its_rollout(talk, rows, out):
    model = talk(talker.call("misbehave", how="exit"))
    [row] = run(rows(), out, model=model, tool=MCP_COMMAND, n=1, temperature=0, status=1).rows
    assert "its command has ended" in row["error"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"tool": "mcp:no-such-program"}, "not found"),
        ({"env": "openenv:http://127.0.0.1:1"}, "Check that an OpenEnv server runs there"),
        ({"env": "game.py:Game"}, "python -m rollmark"),
        ({"env": "chess"}, "FILE.py:CLASS or openenv:URL"),
    ],
)
def test_what_cannot_start_is_refused_before_any_work(tiny, rows, out, option, cause):
    assert cause in refusal("run", rows(), model=tiny, out=out, **option)
