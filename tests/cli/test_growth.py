"""A run folder takes on more samples and more problems."""

import json
import subprocess
import time

import pytest
from driver import call, command, read_rows, run, write_rows

KINDS = {
    "plain": {"reward": ["math", "whitebox", "confidence"]},
    "best-of-n": {"guide": "confidence", "step_tokens": 4},
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_grown_run_has_the_rollouts_of_one_made_at_its_size(kind, tiny, problems, out, tmp_path):
    options = {"model": tiny, "max_tokens": 12, **KINDS[kind]}
    whole = run(problems, tmp_path / "whole", n=7, **options)
    run(problems, out, n=2, limit=2, **options)
    run(problems, out, n=4, limit=3, **options)
    grown = run(problems, out, n=7, **options)
    # `group` counts the guide's tokens, and the guide reads the stored rollouts again.
    assert [row | {"group": 0} for row in grown.rows] == [row | {"group": 0} for row in whole.rows]
    assert grown.summary["pass_at_k"] == whole.summary["pass_at_k"]
    assert "earlier_n" not in json.loads((out / "run.json").read_text())


def test_only_what_is_missing_is_sampled_and_scored(tiny, problems, out, mock):
    server = mock()
    options = {"model": tiny, "server": server.url, "max_tokens": 12}
    rows = run(problems, out, n=2, limit=4, **options).rows
    write_rows(out / "rollouts.jsonl", [rows[0] | {"reward": 5.0}, *rows[1:]])
    server.requests.clear()
    grown = run(problems, out, n=3, limit=5, **options)
    asked = {tuple(row["prompt_ids"]) for row in grown.rows}
    assert sum(tuple(body.get("prompt", ())) in asked for body in server.requests) == 4 + 3
    assert grown.rows[0]["reward"] == 5


def test_rows_may_be_added_anywhere_but_not_changed_or_removed(tiny, problems, out, tmp_path):
    options = {"model": tiny, "n": 2, "max_tokens": 5}
    rows = read_rows(problems)
    before = run(write_rows(problems, rows[1:4:2]), out, **options).bytes
    for other, cause in [
        (rows[2:], 'lacks the problem "p1"'),
        ([*rows[:3], rows[3] | {"answer": 1}], '"p3" has another reference'),
        ([*rows[:3], rows[3] | {"level": 1}], '"p3" has another level'),
    ]:
        refused = run(write_rows(problems, other), out, status=2, **options)
        assert cause in refused.stderr
        assert refused.bytes == before
    write_rows(problems, rows)
    assert run(problems, out, **options).bytes == run(problems, tmp_path / "new", **options).bytes


def test_a_search_does_not_grow_by_samples(tiny, problems, out):
    options = {"model": tiny, "max_tokens": 5, "strategy": "beam", "guide": "confidence"}
    run(problems, out, n=4, limit=1, **options)
    assert "--n was 4" in run(problems, out, status=2, n=8, limit=1, **options).stderr
    assert run(problems, out, n=4, limit=2, **options).summary["problems"] == 2


def test_a_kill_while_growing_loses_no_rollout(tiny, tmp_path, out):
    rows = [{"prompt": f"What is {i}?", "answer": i} for i in range(300)]
    data = write_rows(tmp_path / "many.jsonl", rows)
    options = {"model": tiny, "max_tokens": 20}
    size = len(run(data, out, n=2, **options).bytes)
    log = out / "rollouts.jsonl"
    with subprocess.Popen(command("run", data, out=out, n=8, **options)) as process:
        while log.stat().st_size == size:
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    assert not (out / "summary.json").exists()
    # As if the last write had been torn after its first line.
    with log.open("ab") as file:
        file.write(log.read_bytes().splitlines(keepends=True)[2 * 299] + b'{"id": 2')

    assert json.loads(call(command("compare", out, out, json=True)).stdout)["problems"] == 300
    plan = call(command("run", data, out=out, n=8, dry_run=True, **options)).stdout
    assert int(plan.split()[2]) < 300 * 6
    whole = run(data, tmp_path / "whole", n=8, **options)
    assert run(data, out, n=8, **options).bytes == whole.bytes


def test_an_unfinished_file_gives_each_rollout_once(tiny, problems, out, tmp_path):
    options = {"model": tiny, "max_tokens": 5, "limit": 3}
    small = run(problems, out, n=2, **options).rows
    large = run(problems, tmp_path / "large", n=4, **options).rows
    (out / "summary.json").unlink()
    # One group has grown, and the next was torn after its first row.
    log = write_rows(out / "rollouts.jsonl", small + large[:5])
    call(command("score", log, out=tmp_path / "scored"))
    found = [(row["id"], row["sample"]) for row in read_rows(tmp_path / "scored/rollouts.jsonl")]
    assert sorted(found) == [(row["id"], row["sample"]) for row in large[:4] + small[2:]]


@pytest.mark.parametrize("meant", [2, 3])
def test_a_mistyped_size_can_be_taken_back(meant, tiny, problems, out, tmp_path):
    options = {"model": tiny, "limit": 2, "max_tokens": 400, "ignore_eos": True}
    run(problems, out, n=2, **options)
    mistyped = command("run", problems, out=out, n=4000, **options | {"limit": 5})
    with subprocess.Popen(mistyped) as process:
        while "4000" not in (out / "run.json").read_text():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert "--n was 4000" in run(problems, out, status=2, n=1, **options).stderr
    whole = run(problems, tmp_path / "whole", n=meant, **options)
    assert run(problems, out, n=meant, **options).bytes == whole.bytes
