"""The example server, and a mock for each fault of a tool's infrastructure."""

import json
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import talker
from driver import ROOT, command, refusal, run, score, write_rows

SCHEMA = {"name": "guess", "strict": True, "parameters": {"type": "object", "x-note": [1.5, "é"]}}


@pytest.fixture(scope="module")
def guesser(tmp_path_factory):
    first = talker.call("guess", number=5) + talker.call("guess", number=1)
    return talker.save(tmp_path_factory.mktemp("m"), first, talker.call("guess", number=3), "3")


@pytest.fixture
def example():
    line = [sys.executable, ROOT / "examples/tool_server.py", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.terminate()


class Mock(ThreadingHTTPServer):
    """`fault(route, problem)` gives a status and a body in place of the usual ones, or None."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/tools/guess"
        self.schema, self.alive, self.seen = SCHEMA, {}, []
        self.fault = lambda route, problem: None
        self.closing = threading.Event()

    def handle_error(self, request, client_address):
        pass


class MockHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, json.dumps(self.server.schema))

    def do_POST(self):
        mock, route = self.server, self.path.removeprefix("/tools/guess/")
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if route == "create":
            mock.alive[request["instance"]] = request["id"]
        problem = mock.alive.get(request["instance"])
        mock.seen.append((route, problem, request, self.headers["Authorization"]))
        if route == "release":
            mock.alive.pop(request["instance"], None)
        usual = '{"text": "No."}' if route == "call" else "{}"
        status, body = mock.fault(route, problem) or (200, usual)
        if status:
            self.reply(status, body)

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def mock():
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_the_example_keeps_each_rollouts_state_and_its_rewards_join_the_total(
    example, guesser, tmp_path, out
):
    rows = [
        {"prompt": "Guess.", "answer": 3, "tools_kwargs": {"guess": {"secret": 3}}},
        {"prompt": "Guess.", "answer": 9, "extra_info": {"tools_kwargs": {"guess": {"secret": 9}}}},
    ]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    rewards = ["math", "tool:guess,weight=2"]
    done = run(data, out, model=guesser, tool=["calculator", example], reward=rewards, n=2)
    won, _, lost, _ = done.rows
    assert talker.results(won) == ["Lower.", "Higher.", "Right."]
    assert talker.results(lost) == ["Higher."] * 3
    calls = [(call["turn"], call["name"], call["reward"]) for call in won["tool_use"]["calls"]]
    assert calls == [(0, "guess", -0.1), (0, "guess", -0.1), (1, "guess", None)]
    assert won["tool_use"]["rewards"] == {"calculator": None, "guess": 1}
    assert won["reward"] == pytest.approx(1 + 2 * 0.8)
    assert lost["reward"] == pytest.approx(2 * -0.3)
    assert score(out, reward=rewards) == done.rows
    assert score(out, reward="tool:gues", status=1)[0]["reward"] is None


@pytest.mark.parametrize(
    ("route", "reply", "cause"),
    [
        ("create", (500, "no room"), "status 500: no room"),
        ("call", (503, "busy"), "status 503"),
        ("call", (None, ""), "did not answer"),
        ("call", (200, "<html>"), "not JSON"),
        ("call", (200, '{"txt": "a"}'), "It must answer"),
        ("call", (200, '{"text": "a", "reward": NaN}'), "not JSON"),
        ("reward", (200, '{"reward": "high"}'), "is a number or null"),
        ("reward", (200, '{"score": 1}'), "It must answer"),
        ("call", (200, '{"text": "a", "error": "boom"}'), "true or false"),
        ("release", (404, ""), "status 404"),
    ],
)
def test_a_fault_fails_its_rollout_alone_and_a_resume_mends_it(
    mock, guesser, problems, out, route, reply, cause
):
    mock.fault = lambda *request: reply if request == (route, "p2") else None
    options = {"model": guesser, "tool": mock.url, "n": 1}
    rows = run(problems, out, status=1, **options).rows
    [failed] = [row for row in rows if row["finish_reason"] != "stop"]
    assert (failed["id"], failed["finish_reason"], failed["reward"]) == ("p2", "error", None)
    assert cause in failed["error"]
    assert mock.alive == {}
    calls = [json.dumps(request) for name, _, request, _ in mock.seen if name == "call"]
    assert len(calls) == len(set(calls)), "a call was sent twice"

    mock.fault, mock.seen = lambda *request: None, []
    assert run(problems, out, **options).summary["finish_reasons"] == {"stop": 6}
    assert {problem for _, problem, _, _ in mock.seen} == {"p2"}


def test_time_outs_and_a_tools_own_errors_go_back_to_the_model(mock, guesser, problems, out):
    def fault(route, problem):
        if (route, problem) == ("call", "p0"):
            mock.closing.wait()
        return (200, '{"text": "Not now.", "error": true}') if route == "call" else None

    mock.fault = fault
    done = run(problems, out, model=guesser, tool=f"{mock.url},timeout=1", n=1, limit=2)
    assert [talker.statuses(row) for row in done.rows] == [["timeout"] * 3, ["error"] * 3]
    assert talker.results(done.rows[1]) == ["Not now."] * 3


@pytest.mark.parametrize(("silent", "requests"), [("call", 24), ("create", 12)])
def test_ctrl_c_releases_every_instance(mock, guesser, problems, out, silent, requests):
    waiting = threading.Barrier(requests + 1)

    def fault(route, _):
        if route == silent:
            waiting.wait()
            mock.closing.wait()

    mock.fault = fault
    line = command("run", problems, model=guesser, out=out, tool=f"{mock.url},timeout=600", n=2)
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        waiting.wait(timeout=60)
        assert len(mock.alive) == 12
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert mock.alive == {}


def test_the_schema_is_passed_whole_and_decides_a_resume(mock, guesser, problems, out):
    options = {"model": guesser, "n": 1, "limit": 1}
    [row] = run(problems, out, tool=mock.url, **options).rows
    tools = [{"type": "function", "function": SCHEMA}]
    tokenizer = talker.checkpoints.PreTrainedTokenizerFast.from_pretrained(guesser)
    assert row["prompt_ids"] == tokenizer.apply_chat_template(
        row["messages"][:1], tools=tools, add_generation_prompt=True, return_dict=False
    )
    assert json.loads((out / "run.json").read_text())["tools"] == tools

    run(problems, out, tool=f"{mock.url}/moved,concurrency=2", **options)
    assert "--tool was" in refusal(
        "run", problems, out=out, tool=f"{mock.url},timeout=1", **options
    )
    mock.schema = SCHEMA | {"description": "New."}
    assert "another schema" in refusal("run", problems, out=out, tool=mock.url, **options)


def test_a_key_is_sent_and_never_stored(mock, guesser, problems, out):
    mock.fault = lambda route, _: (401, "bad key hush-hush") if route == "call" else None
    tool, env = f"{mock.url},key_env=TOOL_KEY", {"TOOL_KEY": "hush-hush"}
    done = run(problems, out, status=1, env=env, model=guesser, tool=tool, n=1, limit=1)
    assert {key for *_, key in mock.seen} == {"Bearer hush-hush"}
    assert "hush" not in done.stderr + "".join(path.read_text() for path in out.iterdir())


def test_a_server_that_cannot_serve_is_refused_before_the_run(mock, guesser, problems, out):
    def message(tool):
        return refusal("run", problems, model=guesser, out=out, tool=tool)

    mock.schema = {"description": "No name."}
    assert "a tool's schema is" in message(mock.url)
    assert "hush" not in message(mock.url.replace("//", "//me:hush@"))
    mock.shutdown()
    mock.socket.close()
    assert "did not answer" in message(mock.url)
    assert not out.exists()


def test_a_tool_with_state_serves_best_of_n_and_no_strategy_that_forks(
    guesser, example, tmp_path, out
):
    rows = [{"prompt": "Guess.", "answer": 3, "tools_kwargs": {"guess": {"secret": 3}}}]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    options = {"model": guesser, "tool": example, "n": 4}
    beam = {"strategy": "beam", "guide": "confidence"}
    assert "the tool guess may keep state" in refusal("run", data, out=out, **options, **beam)
    assert "the tool guess may keep state" in refusal("label", data, out=out, **options)

    plain = run(data, tmp_path / "plain", reward="tool", **options).rows
    guided = run(data, out, reward="tool", guide="confidence", **options).rows
    for key in ("messages", "response_ids", "tool_use", "reward"):
        assert [row[key] for row in guided] == [row[key] for row in plain]
