"""Starts servers on loopback, and stops them."""

import contextlib
import os
import signal
import socket
import subprocess
import time
import urllib.request


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_up(url):
    with contextlib.suppress(OSError), urllib.request.urlopen(url + "/health", timeout=5):
        return True
    return False


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def launched(line, log, **env):
    """Yields the address of a program that takes --host and --port, once it is healthy."""
    port = free_port()
    url, line = f"http://127.0.0.1:{port}", [*line, "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as file:
        process = subprocess.Popen(
            line, stdout=file, stderr=file, env=os.environ | env, start_new_session=True
        )
    try:
        wait_until(lambda: is_up(url) or process.poll() is not None, seconds=600)
        assert process.poll() is None, log.read_text()
        yield url
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
