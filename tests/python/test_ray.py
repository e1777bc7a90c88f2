"""A real Ray cluster on this machine."""

import json
import os
import shutil
import signal
import time

import checkpoints
import pytest
import ray
import rollmark
from driver import PACKAGE, read_rows, run, score, write_rows
from rollmark.integrations import ray as on_ray


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", PACKAGE["PYTHONPATH"])
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
        yield
        ray.shutdown()


def spy(log, kill_at=None):
    """A reward that notes its process, and kills the first that reaches a row."""

    def length(response, id):
        with log.open("a") as file:
            file.write(f"{os.getpid()}\n")
        if id == kill_at and not log.with_suffix(".killed").exists():
            log.with_suffix(".killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return len(response)

    return length


def test_two_workers_with_one_killed_midway_give_the_bytes_of_one_process(tiny, tmp_path, caplog):
    rows = [{"prompt": f"What is {i} + 1?", "answer": i + 1} for i in range(200)]
    options = {"model": tiny, "n": 4, "max_tokens": 16}
    with rollmark.Runner(reward=["math", spy(tmp_path / "alone.log")], **options) as runner:
        expected = runner.run(rows, out=tmp_path / "alone")

    log = tmp_path / "ray.log"
    rewards = ["math", spy(log, kill_at=100)]
    spread = on_ray.run(rows, workers=2, out=tmp_path / "ray", reward=rewards, **options)
    files = [tmp_path / folder / "rollouts.jsonl" for folder in ("alone", "ray")]
    assert files[0].read_bytes() == files[1].read_bytes()
    assert list(spread) == list(expected)
    assert spread.summary | {"cost": None} == expected.summary | {"cost": None}
    assert "A Ray worker was lost" in caplog.text
    assert len(set(log.read_text().split()) - {str(os.getpid())}) in (2, 3)


def test_a_search_gives_the_folder_of_the_command(tiny, problems, tmp_path):
    options = {"model": tiny, "n": 4, "width": 2, "max_tokens": 9, "step_tokens": 3}
    options |= {"strategy": "beam", "guide": "confidence"}
    expected = run(problems, tmp_path / "command", **options)
    assert list(on_ray.run(problems, **options)) == expected.rows
    on_ray.run(problems, out=tmp_path / "ray", workers=1, **options)
    trees = [(tmp_path / name / "trees.jsonl").read_bytes() for name in ("command", "ray")]
    assert trees[0] == trees[1]
    assert "Loading" not in run(problems, tmp_path / "ray", **options).stderr


def test_scoring_survives_a_lost_worker_and_names_a_bad_rows_line(tmp_path):
    rows = [{"id": i, "response": "x" * (i % 7)} for i in range(500)]
    data = write_rows(tmp_path / "rows.jsonl", [*rows, {"response": "a", "output": "b"}])
    scored = []
    with pytest.raises(rollmark.InputError, match=r"rows\.jsonl, line 501"):
        scored.extend(on_ray.score(data, reward=spy(tmp_path / "log", kill_at=250)))
    assert [row.reward for row in scored] == [i % 7 for i in range(500)]
    assert (tmp_path / "log.killed").exists()


def test_a_worker_with_other_weights_is_refused(tiny, problems, tmp_path, monkeypatch):
    shutil.copytree(tiny, tmp_path / "here" / "model")
    checkpoints.save(tmp_path / "there" / "model", "qwen2")
    monkeypatch.chdir(tmp_path / "here")

    class Elsewhere:
        """Unpickling it moves the worker to a folder of its own."""

        def __call__(self):
            return 0

        def __reduce__(self):
            return lambda folder: os.chdir(folder) or (lambda: 0), (tmp_path / "there",)

    with pytest.raises(rollmark.ModelError, match="A worker's files of the model differ"):
        on_ray.run(
            problems, model="model", workers=1, reward={"function": Elsewhere(), "name": "x"}
        )


def test_a_cluster_with_no_room_or_a_task_that_kills_every_worker_ends_the_job():
    rows = [{"response": "a"}]
    with pytest.raises(rollmark.Error, match="no room for a worker"):
        list(on_ray.score(rows, reward="whitebox", resources={"num_cpus": 99}, patience=1))
    with pytest.raises(rollmark.Error, match="workers that were lost"):
        list(on_ray.score(rows, reward=lambda: os._exit(1)))


def test_the_stage_scores_a_ray_data_set(tmp_path):
    rows = [{"id": i, "response": str(i % 3), "answer": "1", "reward": "old"} for i in range(40)]
    data = write_rows(tmp_path / "rows.jsonl", [*rows, {**rows[0], "id": 40, "answer": ""}])
    stage = ray.data.from_items(read_rows(data), override_num_blocks=2).map_batches(
        on_ray.Scorer,
        fn_constructor_kwargs={"reward": "math"},
        batch_size=16,
        compute=ray.data.ActorPoolStrategy(size=1),
    )
    scored = [row | {"scores": json.loads(row["scores"])} for row in stage.take_all()]
    assert sorted(scored, key=lambda row: row["id"]) == score(data, reward="math", status=1)


def test_workers_fit_a_cluster_that_is_in_use():
    busy = ray.remote(num_cpus=1)(type("Busy", (), {"ping": lambda self: None})).remote()
    ray.get(busy.ping.remote())
    while ray.available_resources().get("CPU", 0) > 1:
        time.sleep(0.05)
    [row] = on_ray.score([{"response": "1", "answer": 1}], workers=1, patience=30)
    assert row.reward == 1
    ray.kill(busy)
