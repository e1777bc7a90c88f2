"""Tokens, limits, clients that leave, and shutting down."""

import base64
import contextlib
import json
import signal
import socket
import threading

import pytest
from driver import REAL_MODEL, refusal
from loopback import wait_until
from serve_client import reply_of

TOKEN = "a-secret-token"
ROW = {"prompt": "Count.", "response": "42", "answer": 42}
ONE = {"rows": [ROW]}


@pytest.fixture
def held(serve, mock, tiny):
    """A server whose rollouts wait until the event is set."""
    release = threading.Event()
    policy = mock(fault=lambda body: release.wait(120) and None)
    yield serve(model=tiny, server=policy.url, n=4, max_batch=4, max_queue=8), policy, release
    release.set()


def test_it_binds_to_loopback_and_any_other_address_needs_a_token(serve):
    server = serve()
    assert "http://127.0.0.1:" in server.announcement
    assert "in use" in refusal("serve", port=server.port)
    for host in ("0.0.0.0", "::", "", "127.0.0.1.example"):
        assert "needs a token" in refusal("serve", host=host)
    assert TOKEN not in refusal("serve", token_env=TOKEN)
    assert "web page" in server.refusal("/v1/score", ONE, 403, Origin="http://page.example")


def test_a_token_guards_all_but_health_and_is_never_shown(serve):
    server = serve(env={"ROLLMARK_TOKEN": TOKEN})
    for wrong in ("", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}Bearer {TOKEN}"):
        server.refusal("/v1/score", ONE, 401, Authorization=wrong)
    server.refusal("/metrics", None, 401)
    server.ask("/health")
    basic = base64.b64encode(f"rollmark:{TOKEN}".encode()).decode()
    for right in (f"Bearer {TOKEN}", f"Basic {basic}"):
        assert server.ask("/v1/score", ONE, Authorization=right)["rows"][0]["reward"] == 1
    server.refusal("/slime", {"response": "1"}, 500, Authorization=f"Bearer {TOKEN}")
    assert TOKEN not in server.ask("/metrics", Authorization=f"Bearer {TOKEN}") + server.close()


def test_a_large_body_is_refused_before_it_is_sent(serve):
    server = serve(max_body="16KiB")
    for waits in ({}, {"Expect": "100-continue"}):
        announced = {"Content-Length": str(10**12)} | waits
        assert "--max-body" in server.refusal("/v1/score", "", 413, **announced)
    assert "--max-body" in server.refusal("/v1/score", iter([b" " * 9000] * 2), 413)
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    server.ask("/v1/score", json.dumps(ONE).ljust(16384), **form)


def test_a_large_batch_and_a_full_queue_are_refused_while_work_waits(held):
    server, policy, release = held
    assert "--max-batch" in server.refusal("/v1/score", {"rows": [ROW] * 5}, 413)
    assert "--max-batch" in server.refusal("/v1/rollouts", ONE | {"n": 5}, 413)
    waiting = [server.send("/v1/rollouts", ONE) for _ in range(2)]
    wait_until(lambda: len(policy.requests) == 8)
    assert "--max-queue" in server.refusal("/v1/score", ONE, 429)
    server.ask("/health")
    release.set()
    assert [len(reply_of(connection)["rows"]) for connection in waiting] == [4, 4]
    server.ask("/v1/score", ONE)


@contextlib.contextmanager
def trickling(server, *starts):
    """Connections that each send their start at once, and then five bytes a second."""

    def trickle():
        while not done.wait(0.2):
            for connection in connections:
                with contextlib.suppress(OSError):
                    connection.send(b"a")

    done = threading.Event()
    connections = [socket.create_connection(("127.0.0.1", server.port)) for _ in starts]
    for connection, start in zip(connections, starts, strict=True):
        connection.sendall(start)
    thread = threading.Thread(target=trickle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        for connection in connections:
            connection.close()


def upload(size, sent):
    return f"POST /v1/score HTTP/1.1\r\nContent-Length: {size}\r\n\r\n".encode() + b" " * sent


def test_slow_uploads_give_way_to_other_requests(serve):
    server = serve()
    with trickling(server, *[upload(64 << 20, (64 << 20) - 1000)] * 4):
        for _ in range(3):
            server.ask("/v1/score", json.dumps(ONE).ljust(32 << 20))


def test_requests_that_trickle_in_do_not_delay_sigterm(serve):
    server = serve()
    with trickling(server, upload(10000, 1), b"POST /v1/score HTTP/1.1\r\nName: ", b"POST /"):
        server.ask("/health")
        server.process.terminate()
        assert server.process.wait(20) == 0


def test_a_runaway_template_fails_its_request_and_not_the_server(serve, tiny, tmp_path):
    file = tmp_path / "template.jinja"
    file.write_text("{{ 'a' * (99999999 if messages[0].content == 'Run away.' else 1) }}")
    server = serve(model=tiny, chat_template=file, n=1, max_tokens=2)
    runaway = {"rows": [ROW | {"prompt": "Run away."}]}
    assert "--chat-template" in server.refusal("/v1/rollouts", runaway, 500)
    assert server.ask("/v1/rollouts", ONE)["failed"] == 0


def test_idle_connections_starve_no_one(serve):
    server = serve()
    idle = [server.send("/health") for _ in range(300)]
    assert all(connection.getresponse().status == 200 for connection in idle)
    server.ask("/v1/score", ONE)
    server.process.terminate()
    assert server.process.wait(30) == 0


def test_a_client_that_leaves_hangs_up_on_the_inference_server(serve, mock, tiny):
    policy = mock(fault=lambda body: "silence")
    connection = serve(model=tiny, server=policy.url).send("/v1/rollouts", ONE)
    wait_until(lambda: len(policy.requests) == 8)
    connection.close()
    wait_until(lambda: len(policy.hang_ups) == 8)


def test_clients_share_the_engine_and_one_that_leaves_frees_it(serve):
    server = serve(model=REAL_MODEL, ignore_eos=True, n=16, max_tokens=8000)
    long = server.send("/v1/rollouts", ONE)
    wait_until(lambda: server.metric("rollmark_queue_responses") == 16)
    assert server.ask("/v1/rollouts", ONE | {"max_tokens": 2})["failed"] == 0
    assert server.metric("rollmark_queue_responses") == 16
    long.close()
    wait_until(lambda: server.metric("rollmark_requests_total", status="499") == 1, seconds=30)
    assert server.metric("rollmark_queue_responses") == 0


def test_sigterm_finishes_what_is_under_way_and_takes_no_more(held):
    def is_closed():
        try:
            server.send("/health").close()
        except ConnectionError:
            return True

    server, policy, release = held
    waiting = server.send("/v1/rollouts", ONE)
    wait_until(lambda: len(policy.requests) == 4)
    server.process.send_signal(signal.SIGTERM)
    wait_until(is_closed)
    threading.Timer(3, release.set).start()
    assert reply_of(waiting)["failed"] == 0
    assert server.process.wait(30) == 0
