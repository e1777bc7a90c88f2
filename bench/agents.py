"""Agents of 8 turns: the tokens computed, and the rate of many sessions before a slow server."""

import argparse
import asyncio
import json
import multiprocessing
import re
import resource
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

import rollmark
from common import BIN, ROOT, cpu_name
from tools import distinct_tokens

TURNS, SESSIONS, DELAY, RUNS = 8, 1024, 0.2, 3
# "The answer is 42." and the end token, in the vocabulary of SmolLM2.
IDS = [504, 2988, 314, 216, 36, 34, 30, 2]
CHOICE = {
    "token_ids": IDS,
    "logprobs": {"token_logprobs": [-0.5] * len(IDS)},
    "finish_reason": "stop",
}
REPLY = json.dumps({"choices": [CHOICE | {"message": {"content": "The answer is 42."}}]}).encode()


def agent(row: dict[str, Any], base_url: str) -> None:
    messages = [{"role": "user", "content": row["prompt"]}]
    for turn in range(TURNS):
        body = json.dumps({"messages": messages}).encode()
        with urllib.request.urlopen(f"{base_url}/chat/completions", body) as reply:
            messages.append(json.load(reply)["choices"][0]["message"])
        messages.append({"role": "user", "content": f"Step {turn} gave {turn * 7}. Go on."})


def token_ratio(model: str) -> float:
    with (
        tempfile.TemporaryDirectory() as folder,
        rollmark.Runner(model, agent=agent, n=8, max_tokens=16) as runner,
    ):
        rows = runner.run(ROOT / "examples" / "word_problems.jsonl", limit=8, out=folder)
        if [row.tool_use["turns"] for row in rows] != [TURNS] * 64:
            raise RuntimeError("an episode is not one row")
        computed = json.loads(Path(folder, "summary.json").read_text())["cost"]["policy"][
            "computed"
        ]
        distinct = distinct_tokens(Path(folder))
    print(
        f"64 agents: {computed} tokens computed, {distinct} distinct ({computed / distinct:.4f} x)"
    )
    return float(computed / distinct)


class Messages(asyncio.Protocol):
    """The least HTTP that will do, so that both cores are left to the server under test."""

    unread = b""

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.unread += data
        head, gap, body = self.unread.partition(b"\r\n\r\n")
        size = re.search(rb"Content-Length: (\d+)", head)
        if gap and len(body) >= int(size[1] if size else 0):
            self.unread = b""
            self.take(head, body)

    def send(self, first_line: bytes, body: bytes) -> None:
        self.transport.write(
            b"%s\r\nHost: bench\r\nContent-Length: %d\r\n\r\n%s" % (first_line, len(body), body)
        )

    def take(self, head: bytes, body: bytes) -> None:
        raise NotImplementedError


class SlowServer(Messages):
    def take(self, head: bytes, body: bytes) -> None:
        if head.startswith(b"GET"):
            self.send(b"HTTP/1.1 404 Not Found", b"{}")
        else:
            asyncio.get_running_loop().call_later(DELAY, self.send, b"HTTP/1.1 200 OK", REPLY)


class Client(Messages):
    def __init__(self, name: str) -> None:
        self.first_line = f"POST /sessions/{name}/v1/chat/completions HTTP/1.1".encode()
        self.history = b'{"role":"user","content":"What is 6 x 7, %s?"}' % name.encode()
        self.turns = 0
        self.seconds: asyncio.Future[float] = asyncio.get_running_loop().create_future()

    def begin(self) -> None:
        self.start = time.perf_counter()
        self.ask()

    def ask(self) -> None:
        self.send(self.first_line, b'{"messages":[%s]}' % self.history)

    def take(self, head: bytes, body: bytes) -> None:
        self.turns += 1
        self.history += (
            b',{"role":"assistant","content":"The answer is 42."},{"role":"user","content":"Sure?"}'
        )
        if b"The answer is 42." not in body:
            self.seconds.set_exception(RuntimeError(body))
        elif self.turns == TURNS:
            self.seconds.set_result(time.perf_counter() - self.start)
            self.transport.close()
        else:
            self.ask()


def serve_slowly(listening: socket.socket) -> None:
    async def serve() -> None:
        server = await asyncio.get_running_loop().create_server(
            SlowServer, sock=listening, backlog=4096
        )
        await server.serve_forever()

    asyncio.run(serve())


async def share_of_ideal(port: int, run: int) -> float:
    """The sessions begin evenly over one delay. Ideally each takes only its turns' delays."""
    loop = asyncio.get_running_loop()
    clients = [Client(f"{run}-{number}") for number in range(SESSIONS)]
    for client in clients:
        await loop.create_connection(lambda one=client: one, "127.0.0.1", port)  # type: ignore[misc]
    for number, client in enumerate(clients):
        loop.call_later(DELAY * number / SESSIONS, client.begin)
    return TURNS * DELAY / statistics.mean(await asyncio.gather(*(one.seconds for one in clients)))


def session_rate(model: str) -> float:
    listening = socket.create_server(("127.0.0.1", 0))
    port = listening.getsockname()[1]
    multiprocessing.get_context("fork").Process(
        target=serve_slowly, args=[listening], daemon=True
    ).start()
    line = [
        str(BIN / "rollmark"),
        "serve",
        "--model",
        model,
        "--port",
        "0",
        "--max-sessions",
        "8192",
    ]
    line += ["--server", f"http://127.0.0.1:{port}", "--concurrency", str(SESSIONS)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        ours = int(server.stdout.readline().rsplit(":", 1)[1])
        try:
            shares = [
                [asyncio.run(share_of_ideal(one, run)) for one in (port, ours)]
                for run in range(RUNS)
            ]
        finally:
            server.kill()
    direct, recorded = map(statistics.median, zip(*shares, strict=True))
    print(f"{SESSIONS} sessions, of the ideal {SESSIONS / DELAY:.0f} requests a second:")
    print(f"{direct:.1%} straight to the mock, {recorded:.1%} through rollmark")
    return float(recorded)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model = parser.parse_args().model
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print(f"{cpu_name()}; agents of {TURNS} turns")
    rate, tokens = session_rate(model), token_ratio(model)
    if rate < 0.9 or tokens > 1.02:
        raise SystemExit("missed: 90% of the ideal rate, or 1.02 times the distinct tokens")


if __name__ == "__main__":
    main()
