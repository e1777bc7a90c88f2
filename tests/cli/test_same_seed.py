"""The same seed gives the same bytes."""

import random
import subprocess
import time

import pytest
from driver import REAL_MODEL, WORD_PROBLEMS, command, run, write_rows

REAL = {"model": REAL_MODEL, "n": 3, "limit": 3, "max_tokens": 20, "temperature": 1, "top_p": 0.95}


@pytest.mark.parametrize(
    ("dtype", "seven_pages", "isa"),
    [
        ("bf16", "2.5MiB", "ALL"),
        ("int8", "2.5MiB", "ALL"),
        pytest.param("int8", "2.5MiB", "AVX2", marks=pytest.mark.full),
        pytest.param("f32", "5MiB", "ALL", marks=pytest.mark.full),
        pytest.param("bf16", "2.5MiB", "AVX2", marks=pytest.mark.full),
    ],
)
def test_threads_batches_and_eviction_change_nothing(dtype, seven_pages, isa, tmp_path):
    def run_with(name, **options):
        env = {"ONEDNN_MAX_CPU_ISA": isa}
        return run(WORD_PROBLEMS, tmp_path / name, env=env, dtype=dtype, **REAL, **options)

    plain = run_with("plain", threads=2)
    assert run_with("one-thread", threads=1, batch_tokens=1000).bytes == plain.bytes
    assert run_with("one-row", batch_tokens=1).bytes == plain.bytes
    assert run_with("odd-rows", batch_tokens=7).bytes == plain.bytes
    cramped = run_with("cramped", kv_memory=seven_pages)
    assert cramped.bytes == plain.bytes
    assert len({tuple(row["response_ids"]) for row in plain.rows}) == len(plain.rows)


def test_eviction_recomputes_and_changes_nothing(tiny, problems, tmp_path):
    options = {"model": tiny, "max_tokens": 100, "ignore_eos": True}
    plain = run(problems, tmp_path / "plain", **options)
    cramped = run(problems, tmp_path / "cramped", kv_memory="400KiB", **options)
    assert cramped.bytes == plain.bytes
    costs = [result.summary["cost"]["policy"] for result in (plain, cramped)]
    assert costs[1]["computed"] > costs[0]["computed"]


def test_a_row_depends_on_its_seed_and_id_alone(tiny, problems, tmp_path):
    options = {"model": tiny, "n": 2, "max_tokens": 20}
    whole = run(problems, tmp_path / "whole", **options).rows
    assert run(problems, tmp_path / "shard", shard="1/4", limit=5, **options).rows == whole[2:4]
    reseeded = run(problems, tmp_path / "reseeded", seed=1, **options).rows
    assert all(a["response_ids"] != b["response_ids"] for a, b in zip(whole, reseeded, strict=True))


def kill_twenty_times(data, tmp_path, **options):
    """Kills after a random share of the rows, and every fifth time while the run starts."""
    clean = run(data, tmp_path / "clean", **options)
    chance = random.Random(0)
    out = tmp_path / "killed"
    rollouts = out / "rollouts.jsonl"
    for kill, share in enumerate(sorted(chance.uniform(0, 0.6) for _ in range(20))):
        line = command("run", data, out=out, threads=1 + kill % 2, **options)
        process = subprocess.Popen(line, stderr=subprocess.DEVNULL)
        size = share * len(clean.bytes)
        while kill % 5 and not (rollouts.exists() and rollouts.stat().st_size >= size):
            assert process.poll() is None
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.03))
        process.kill()
        assert process.wait() == -9
    assert 0 < rollouts.stat().st_size < len(clean.bytes)
    resumed = run(data, out, **options)
    assert resumed.bytes == clean.bytes
    assert resumed.summary | {"cost": None} == clean.summary | {"cost": None}


def sums(path, count):
    return write_rows(path, [{"prompt": f"{i} + 1?", "answer": i + 1} for i in range(count)])


def test_twenty_kills_change_nothing(tiny, tmp_path):
    kill_twenty_times(sums(tmp_path / "data.jsonl", 400), tmp_path, model=tiny, n=4, max_tokens=60)


@pytest.mark.full
def test_twenty_kills_change_nothing_on_the_real_model(tmp_path):
    options = {"model": REAL_MODEL, "n": 4, "max_tokens": 16, "batch_tokens": 32}
    kill_twenty_times(sums(tmp_path / "data.jsonl", 80), tmp_path, **options)
