"""Downloads, from a hub on loopback that serves a small model."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from driver import run
from huggingface_hub import try_to_load_from_cache

TOKEN = "hf_a_secret_for_tests"
SMALL = {"model": "someone/tiny", "n": 1, "max_tokens": 4}


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        file = self.server.folder / self.path.rsplit("/", 1)[1]
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send_error(401)
        if not self.path.startswith("/someone/tiny/resolve/") or not file.exists():
            return self.send_error(404)
        content = file.read_bytes()
        self.send_response(200)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD() or b""
        is_cut = self.server.cuts_weights and self.path.endswith(".safetensors")
        self.wfile.write(content[:1000] if is_cut else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.requests, server.cuts_weights = tiny, [], False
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


def test_a_download_that_breaks_off_is_not_taken_for_the_file(hub, problems, out):
    hub.cuts_weights = True
    assert "cannot download model.safetensors" in run(problems, out, 2, hub.env, **SMALL).stderr
    hub.cuts_weights = False
    assert len(run(problems, out, env=hub.env, **SMALL).rows) == 6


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
