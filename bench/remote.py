"""`rollmark run` against a server that takes 200 ms for every request, beside the ideal rate."""

import argparse
import asyncio
import json
import re
import statistics
import tempfile
import time
from pathlib import Path

import uvloop
from common import BIN, cpu_name

IN_FLIGHT = 512
DELAY = 0.2
ROUNDS = 75
N = 8
REPEATS = 3

IDS = [*range(1000, 1127), 2]
CHOICE = {"token_ids": IDS, "logprobs": {"token_logprobs": [-1.234567] * len(IDS)}}
BODY = json.dumps({"choices": [CHOICE | {"finish_reason": "stop"}]}).encode()
REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(BODY), BODY)
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"


class Server:
    def __init__(self) -> None:
        self.open = self.most_open = self.answered = 0

    async def talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                length = re.search(rb"Content-Length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
                writer.write(await self.answer(reader, int(length[1])) if length else NOT_FOUND)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def answer(self, reader: asyncio.StreamReader, length: int) -> bytes:
        await reader.readexactly(length)
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        await asyncio.sleep(DELAY)
        self.open -= 1
        self.answered += 1
        return REPLY


async def time_run(model: str, data: Path, out: Path) -> tuple[float, Server]:
    server = Server()
    async with await asyncio.start_server(server.talk, "127.0.0.1", backlog=1024) as listener:
        url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        options = ["--model", model, "--server", url, "--concurrency", IN_FLIGHT, "--n", N]
        line = map(str, [BIN / "rollmark", "run", data, "--out", out, *options])
        quiet = asyncio.subprocess.DEVNULL
        start = time.perf_counter()
        process = await asyncio.create_subprocess_exec(*line, stdout=quiet, stderr=quiet)
        if await process.wait() != 0:
            raise SystemExit("rollmark run failed")
        return time.perf_counter() - start, server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model, requests = parser.parse_args().model, IN_FLIGHT * ROUNDS
    rows = [{"prompt": f"What is {i} + {i}?", "answer": 2 * i} for i in range(requests // N)]
    whole, rolling = [], []
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "problems.jsonl"
        data.write_text("".join(json.dumps(row) + "\n" for row in rows))
        for repeat in range(REPEATS):
            out = Path(folder) / str(repeat)
            seconds, server = uvloop.run(time_run(model, data, out))
            if server.answered != requests:
                raise SystemExit(f"{server.answered} requests came, and {requests} were due")
            whole.append(seconds)
            rolling.append(json.loads((out / "spent.json").read_text())["seconds"])

    ideal = IN_FLIGHT / DELAY
    print(f"{cpu_name()}. {requests} rollouts, with {server.most_open} requests in flight.")
    print(f"Ideal:             {ideal:5.0f} requests/s")
    for name, times in [("Rolling out:", rolling), ("The whole command:", whole)]:
        rate = requests / statistics.median(times)
        print(f"{name:18} {rate:5.0f} requests/s, {rate / ideal:.1%}")


if __name__ == "__main__":
    main()
