"""NAME@REVISION, and runs that stay on their commits, with a hub on loopback."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import adapters
import checkpoints
import pytest
import reference
from driver import call, command, run

SMALL = {"n": 1, "max_tokens": 6, "temperature": 1}
OLD, NEW = "a" * 40, "b" * 40


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        _, _, name, _, revision, file = self.path.split("/", 5)
        commit = self.server.refs.get(revision, revision)
        path = self.server.folder / name / commit / file
        if not path.exists():
            return self.send_error(404)
        content = path.read_bytes()
        self.send_response(200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def repositories(tiny, tmp_path_factory):
    """me/base and me/lora, each with two commits that differ in weights and template."""
    folder = tmp_path_factory.mktemp("hub")
    shutil.copytree(tiny, folder / "base" / OLD)
    checkpoints.save(folder / "base" / NEW, rms_norm_eps=0.1)
    (folder / "base" / NEW / "chat_template.jinja").write_text("New: " + checkpoints.TEMPLATE)
    for commit, alpha in [(NEW, 3), (OLD, 6)]:
        model = adapters.save(folder / "lora" / commit, tiny, lora_alpha=alpha)
        adapters.edit_config(folder / "lora" / commit, base_model_name_or_path="me/base")
    return folder, model


@pytest.fixture
def hub(repositories, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.refs = repositories[0], {"main": OLD, "v1": OLD}
        server.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_TOKEN": "hf_for_tests",
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def interrupt(folder):
    (folder / "summary.json").unlink()
    rollouts = folder / "rollouts.jsonl"
    rollouts.write_bytes(rollouts.read_bytes().splitlines(True)[0])


def commits_of(folder):
    return json.loads((folder / "run.json").read_text())["hub_commits"]


def test_an_adapter_comes_from_the_hub_and_then_from_the_cache(
    hub, repositories, problems, tmp_path
):
    options = SMALL | {"model": "me/lora"}
    online = run(problems, tmp_path / "online", env=hub.env, **options)
    assert reference.largest_error(repositories[1], online.rows) < 1e-3
    offline = hub.env | {"HF_HUB_OFFLINE": "1"}
    assert run(problems, tmp_path / "offline", env=offline, **options).bytes == online.bytes
    hub.shutdown()
    hub.server_close()
    assert run(problems, tmp_path / "hub-down", env=hub.env, **options).bytes == online.bytes


@pytest.mark.parametrize("change", [{"revision": "v1"}, {"base_model_name_or_path": "me/base@v1"}])
def test_a_revision_works_wherever_a_model_is_named(change, hub, repositories, problems, out):
    hub.refs["main"] = NEW
    adapter = shutil.copytree(hub.folder / "lora" / OLD, out.with_name("adapter"))
    adapters.edit_config(adapter, **change)
    named = {"model": adapter, "tokenizer": f"me/base@{OLD}", "reward": "confidence:me/base@v1"}
    rows = run(problems, out, env=hub.env, **SMALL, **named).rows
    assert reference.largest_error(repositories[1], rows) < 1e-3
    assert commits_of(out) == {"me/base@v1": OLD, f"me/base@{OLD}": OLD}


@pytest.mark.parametrize("served", ["me/base", "me/base@v1"])
def test_a_server_need_not_have_the_revision_in_its_name(served, hub, mock, problems, out):
    hub.refs["main"] = NEW
    models = [{"id": served, "root": "me/base"}, {"id": "other", "root": "x", "parent": served}]
    server = mock(routes={"/v1/models": lambda body: {"data": models}})
    run(problems, out, env=hub.env, model="me/base@v1", server=server.url, **SMALL)
    assert server.requests[-1]["model"] == served
    assert commits_of(out) == {"me/base@v1": OLD}


@pytest.mark.parametrize("keeps_cache", [True, False])
@pytest.mark.parametrize("option", ["model", "tokenizer", "reward"])
def test_a_resumed_run_stays_on_its_commits(option, keeps_cache, hub, tiny, problems, out):
    named = {"model": "me/lora", "tokenizer": "me/base", "reward": "confidence:me/lora"}
    options = SMALL | {"model": tiny, option: named[option], "env": hub.env}
    whole = run(problems, out, **options).bytes
    interrupt(out)
    hub.refs["main"] = NEW
    assert run(problems, out.with_name("later"), **options).bytes != whole
    if not keeps_cache:
        shutil.rmtree(hub.env["HF_HOME"])
    assert run(problems, out, **options).bytes == whole


def test_a_folder_that_lists_no_commits_stays_on_that_of_its_model_folder(hub, problems, out):
    whole = run(problems, out, env=hub.env, model="me/base", **SMALL).bytes
    interrupt(out)
    manifest = json.loads((out / "run.json").read_text())
    del manifest["hub_commits"]
    (out / "run.json").write_text(json.dumps(manifest))
    hub.refs["main"] = NEW
    refused = run(problems, out, 2, hub.env, model="me/base@main", **SMALL)
    assert "has other content" in refused.stderr
    assert run(problems, out, env=hub.env, model="me/base", **SMALL).bytes == whole


def test_scoring_a_run_with_its_own_adapter_uses_its_base(hub, problems, out):
    run(problems, out, env=hub.env, model="me/lora", **SMALL)
    scoring = command("score", out, reward="confidence:me/lora@v1")
    before = call(scoring, env=hub.env).stdout
    hub.refs["main"] = NEW
    assert call(scoring, env=hub.env).stdout == before
