"""Data sets, from a hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from driver import call, command
from huggingface_hub import scan_cache_dir, try_to_load_from_cache

COMMIT = "d" * 40
CARD = [
    {
        "config_name": name,
        "data_files": [
            {"split": split, "path": f"{name}/{split}-*"} for split in ["train", "test"]
        ],
    }
    for name in ["main", "socratic"]
]
SHARDS = [
    f"{config['config_name']}/{name}.jsonl"
    for config in CARD
    for name in ["test-0", "train-0", "train-1"]
]


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        file = self.path.partition(f"/datasets/owner/set/resolve/{COMMIT}/")[2]
        if self.path == "/api/datasets/owner/set/revision/main":
            files = [{"rfilename": name} for name in ["README.md", ".gitattributes", *hub.files]]
            body = {"sha": COMMIT, "siblings": files, "cardData": hub.card}
        elif file in hub.files:
            body = {"response": "1", "answer": 1, "file": file}
        else:
            return self.send_error(404)
        content = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.server.fetched.append(self.path)
        self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.card, server.fetched = SHARDS, {"configs": CARD}, []
        server.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def files_of(hub, suffix, **options):
    printed = call(command("score", "hf:owner/set" + suffix, **options), env=hub.env).stdout
    return [json.loads(line)["file"] for line in printed.splitlines()]


def test_a_card_names_the_files_of_each_config_and_split(hub):
    assert files_of(hub, ":main", limit=1) == ["main/train-0.jsonl"]
    assert not [path for path in hub.fetched if "train-1" in path]
    assert files_of(hub, ":main") == ["main/train-0.jsonl", "main/train-1.jsonl"]
    assert files_of(hub, ":socratic:test") == ["socratic/test-0.jsonl"]
    hub.card = {"configs": [CARD[0], CARD[1] | {"default": True}]}
    assert files_of(hub, ":test") == ["socratic/test-0.jsonl"]


@pytest.mark.parametrize(
    ("files", "suffix", "expected"),
    [
        (["test.jsonl"], "", ["test.jsonl"]),
        (["rows.jsonl", "dataset_infos.json"], "", ["rows.jsonl"]),
        (["my_train.jsonl", "dev.jsonl", "contest.jsonl"], ":validation", ["dev.jsonl"]),
        (
            ["data/hard-00000-of-00001.jsonl", "data/train-00000-of-00001.jsonl"],
            ":hard",
            ["data/hard-00000-of-00001.jsonl"],
        ),
        (["a/test/0.jsonl", "b/test/0.jsonl", "b/train/0.jsonl"], ":b:test", ["b/test/0.jsonl"]),
    ],
)
def test_without_a_card_the_files_names_decide(files, suffix, expected, hub):
    hub.files, hub.card = files, None
    assert files_of(hub, suffix) == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("owner/set", "Its configs are: main, socratic"),
        ("owner/set:main:dev", "Its splits are: test, train"),
        ("owner/other", "no such data set"),
        ("owner/../set", "write a data set as"),
    ],
)
def test_a_wrong_name_gets_the_choices(name, cause, hub):
    assert cause in call(command("score", "hf:" + name), 2, hub.env).stderr


def test_files_land_in_the_standard_cache_and_then_serve_offline(hub, tmp_path):
    online = files_of(hub, ":main:test")
    assert try_to_load_from_cache("owner/set", online[0], tmp_path / "hub", COMMIT, "dataset")
    assert not scan_cache_dir(tmp_path / "hub").warnings
    hub.fetched.clear()
    hub.env["HF_HUB_OFFLINE"] = "1"
    assert (files_of(hub, ":main:test"), hub.fetched) == (online, [])
