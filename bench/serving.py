"""`rollmark serve` beside FastAPI and Math-Verify under wrk, on real responses."""

import contextlib
import json
import logging
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from common import BIN, ROOT, SHARED_MATH, cpu_name
from grading import PEER_TIMEOUT, time_peer

SECONDS = 30
MEMORY_MINUTES = 5
SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  local headers = {["Content-Type"] = "application/json", Connection = arguments[2]}
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, headers, body)
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
"""


@contextlib.contextmanager
def started(*line: object) -> Iterator[tuple[str, int]]:
    """Yields a server's address and its process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, words = f"http://127.0.0.1:{port}", map(str, [*line, "--port", port])
    with subprocess.Popen(list(words), stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                time.sleep(1)
                with contextlib.suppress(OSError), urllib.request.urlopen(url + "/health"):
                    break
            yield url + "/slime", process.pid
        finally:
            process.terminate()


def load(url: str, folder: Path, seconds: int, connection: str = "keep-alive") -> tuple[float, str]:
    """Requests a second, and the 99th percentile of their times."""
    line = [Path(sys.executable).with_name("wrk"), "-t1", "-c64", f"-d{seconds}s", "--latency"]
    line += [
        "--timeout",
        "60s",
        "-s",
        folder / "load.lua",
        url,
        "--",
        folder / "bodies",
        connection,
    ]
    report = subprocess.check_output([str(word) for word in line], text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(report)
    rate, slow = (
        re.findall(form, report)[0] for form in (r"Requests/sec:\s*(\S+)", r" 99%\s*(\S+)")
    )
    return float(rate), slow


def megabytes(pid: int) -> str:
    kilobytes = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return f"{int(kilobytes) * 1024 / 1e6:.1f}"


def write_load(folder: Path) -> int:
    rows = map(json.loads, (SHARED_MATH / "responses.jsonl").read_bytes().splitlines())
    kept = [row for row in rows if time_peer(row)[0] < PEER_TIMEOUT]
    bodies = ({"response": row["response"], "label": row["reference"]} for row in kept)
    (folder / "bodies").write_text("".join(json.dumps(body) + "\n" for body in bodies))
    (folder / "load.lua").write_text(SCRIPT)
    return len(kept)


def main() -> None:
    logging.disable()
    peer = [sys.executable, "-m", "uvicorn", "fastapi_peer:app", "--app-dir", ROOT / "bench"]
    peer += ["--workers", len(os.sched_getaffinity(0)), "--loop", "uvloop", "--http", "httptools"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"{cpu_name()}. {write_load(folder)} responses on which the peer does not time out.")
        # With a new connection for each request, the peer's workers share the load more evenly.
        kinds = ("keep-alive", "close")
        with started(*peer, "--log-level", "error") as (url, _):
            load(url, folder, SECONDS // 2, "close")
            best, slow = max(load(url, folder, SECONDS, kind) for kind in kinds)
        print(f"FastAPI, at its best:  {best:7.0f} requests/s, 99% within {slow}")
        with started(BIN / "rollmark", "serve", "--reward", "math") as (url, pid):
            for kind in kinds:
                rate, slow = load(url, folder, SECONDS, kind)
                print(f"rollmark, {kind:11}  {rate:7.0f} requests/s, 99% within {slow}", end="")
                print(f", {rate / best:.0f} x")
            sizes = [megabytes(pid)]
            for _ in range(MEMORY_MINUTES):
                load(url, folder, 60)
                sizes.append(megabytes(pid))
        print(f"rollmark's memory then, and after each further minute: {', '.join(sizes)} MB")


if __name__ == "__main__":
    main()
