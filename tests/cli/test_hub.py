"""Downloads, from a hub on loopback that serves a small model."""

import fcntl
import hashlib
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from driver import run
from huggingface_hub import scan_cache_dir, try_to_load_from_cache
from loopback import wait_until
from safetensors.torch import load_file, save_file

TOKEN = "hf_a_secret_for_tests"
SMALL = {"model": "someone/tiny", "n": 1, "max_tokens": 4}


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        file = self.server.folder / self.path.rsplit("/", 1)[1]
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send_error(401)
        if self.path.startswith("/someone/renamed/"):
            return self.reply(307, {"Location": self.path.replace("renamed", "moved")})
        if self.path.startswith("/someone/moved/"):
            return self.reply(
                307, {"Location": self.path.replace("/someone/moved", "../../../tiny")}
            )
        if not self.path.startswith("/someone/tiny/resolve/") or not file.exists():
            return self.send_error(404)
        content = file.read_bytes()
        tag = f'"{hashlib.sha256(content).hexdigest()}"'
        headers = {"X-Repo-Commit": self.server.commit}
        if self.server.storage and file.suffix == ".safetensors":
            headers |= {"X-Linked-ETag": tag, "X-Linked-Size": len(content)}
            storage = f"http://localhost:{self.server.server_port}/storage/{file.name}"
            return self.reply(302, headers | {"Location": storage, "Content-Length": 0})
        is_known = self.headers["If-None-Match"] == tag
        self.reply(
            304 if is_known else 200, headers | {"ETag": tag, "Content-Length": len(content)}
        )
        return content

    def do_GET(self):
        is_weights = self.path.endswith(".safetensors")
        if is_weights and self.server.page:
            return self.send_whole(*self.server.page)
        if self.path.startswith("/storage/"):
            return self.send_stored((self.server.folder / "model.safetensors").read_bytes())
        content = self.do_HEAD() or b""
        self.wfile.write(content[:1000] if is_weights and self.server.cuts_weights else content)

    def send_stored(self, content):
        self.server.storage_requests.append(self.headers)
        if "Range" not in self.headers or self.server.storage == "without ranges":
            return self.send_whole(200, content)
        if self.server.storage == "refusing ranges":
            return self.send_error(501)
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        if self.server.storage == "with short ranges":
            last = min(last, first + (1 << 25))
        if self.server.storage == "with wrong ranges":
            first, last = 0, last - first
        place = f"bytes {first}-{last}/{len(content)}"
        self.reply(206, {"Content-Length": last + 1 - first, "Content-Range": place})
        if self.server.storage == "breaking off":
            last = min(last, first + (1 << 22))
        self.wfile.write(content[first : last + 1])

    def send_whole(self, status, content):
        self.reply(status, {"Content-Length": len(content)})
        self.wfile.write(content)

    def reply(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.requests, server.cuts_weights = tiny, [], False
        server.commit, server.page = "c" * 40, None
        server.storage, server.storage_requests = None, []
        server.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_TOKEN": TOKEN,
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_download_lands_in_the_standard_cache_and_then_works_offline(hub, problems, tmp_path):
    online = run(problems, tmp_path / "online", env=hub.env, **SMALL)
    cached = try_to_load_from_cache("someone/tiny", "model.safetensors", tmp_path / "home" / "hub")
    assert cached.endswith("c" * 40 + "/model.safetensors")
    assert TOKEN not in online.stderr + (online.folder / "run.json").read_text()

    hub.requests.clear()
    offline = run(problems, tmp_path / "offline", env=hub.env | {"HF_HUB_OFFLINE": "1"}, **SMALL)
    assert (offline.bytes, hub.requests) == (online.bytes, [])
    hub.shutdown()
    hub.server_close()
    assert run(problems, tmp_path / "hub-down", env=hub.env, **SMALL).bytes == online.bytes


def test_a_revision_follows_the_models_name(hub, problems, out):
    run(problems, out, env=hub.env, **SMALL | {"model": "someone/tiny@refs/pr/1"})
    assert hub.requests[0] == "/someone/tiny/resolve/refs%2Fpr%2F1/config.json"
    assert not [path for path in hub.requests if "/main/" in path]


def test_a_download_that_breaks_off_is_not_taken_for_the_file(hub, problems, out):
    hub.cuts_weights = True
    assert "cannot download model.safetensors" in run(problems, out, 2, hub.env, **SMALL).stderr
    hub.cuts_weights = False
    assert len(run(problems, out, env=hub.env, **SMALL).rows) == 6


def cached_weights(tmp_path):
    path = try_to_load_from_cache("someone/tiny", "model.safetensors", tmp_path / "home" / "hub")
    return path and Path(path).read_bytes()


def is_cached(file, tmp_path):
    """Keeps pytest from showing the difference of two large files."""
    return cached_weights(tmp_path) == file.read_bytes()


@pytest.mark.parametrize("status", [200, 403, 404, 503])
def test_an_error_page_does_not_enter_the_cache(status, hub, tiny, problems, out, tmp_path):
    weights = (tiny / "model.safetensors").read_bytes()
    # Only the size gives the first away, and only the status the others.
    hub.page = (status, b"<html>Sorry</html>".ljust(0 if status == 200 else len(weights)))
    assert "cannot download model.safetensors" in run(problems, out, 2, hub.env, **SMALL).stderr
    assert cached_weights(tmp_path) is None
    hub.page = None
    run(problems, out, env=hub.env, **SMALL)
    assert cached_weights(tmp_path) == weights
    assert not scan_cache_dir(tmp_path / "home" / "hub").warnings


def test_a_new_commit_with_the_same_config_is_used(hub, tiny, problems, tmp_path):
    run(problems, tmp_path / "old", env=hub.env, **SMALL)
    hub.folder, hub.commit = shutil.copytree(tiny, tmp_path / "model"), "e" * 40
    weights = (tiny / "model.safetensors").read_bytes()[:-4] + b"\x01\x3c\x01\x3c"
    (hub.folder / "model.safetensors").write_bytes(weights)
    run(problems, tmp_path / "new", env=hub.env, **SMALL)
    assert cached_weights(tmp_path) == weights


def test_ranks_wait_for_the_one_that_downloads(hub, tiny, problems, tmp_path):
    tag = hashlib.sha256((tiny / "model.safetensors").read_bytes()).hexdigest()
    lock = tmp_path / f"home/hub/.locks/models--someone--tiny/{tag}.lock"
    lock.parent.mkdir(parents=True)
    with ThreadPoolExecutor() as pool, lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        ranks = [pool.submit(run, problems, tmp_path / n, env=hub.env, **SMALL) for n in "abc"]
        wait_until(lambda: sum(path.endswith(".safetensors") for path in hub.requests) == 3)
    assert len({rank.result().bytes for rank in ranks}) == 1
    assert sum(path.endswith(".safetensors") for path in hub.requests) == 3 + 1


@pytest.mark.parametrize(
    ("storage", "ranges"),
    [
        ("sound", 2),
        ("breaking off", 18),
        ("with short ranges", 4),
        ("without ranges", None),
        ("refusing ranges", None),
        ("with wrong ranges", None),
    ],
)
def test_a_large_file_comes_in_parts_from_a_storage_that_gets_no_token(
    storage, ranges, hub, tiny_copy, problems, out, tmp_path
):
    hub.storage, hub.folder = storage, tiny_copy
    file = tiny_copy / "model.safetensors"
    unused = torch.frombuffer(bytearray(random.Random(0).randbytes(70 << 20)), dtype=torch.uint8)
    save_file(load_file(file) | {"unused": unused}, file)
    run(problems, out, env=hub.env, **SMALL)
    assert is_cached(file, tmp_path)
    assert not any("Authorization" in headers for headers in hub.storage_requests)
    if ranges:
        assert len({headers["Range"] for headers in hub.storage_requests}) == ranges


def test_a_renamed_model_and_a_stored_token_are_found(hub, problems, out, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "token").write_text(TOKEN + "\n")
    run(problems, out, env=hub.env | {"HF_TOKEN": ""}, **SMALL | {"model": "someone/renamed"})


@pytest.mark.parametrize(
    ("model", "env", "words"),
    [
        ("someone/else", {}, "Check the name"),
        ("someone/tiny", {"HF_TOKEN": "wrong"}, "HF_TOKEN"),
        ("someone/tiny", {"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE"),
    ],
)
def test_a_model_that_cannot_be_had_is_explained(model, env, words, hub, problems, out):
    assert words in run(problems, out, 2, hub.env | env, model=model).stderr
