"""Memory grows with the output, and not with its square."""

import os
import subprocess

import checkpoints
import pytest
from driver import command, write_rows

MB = 1 << 20


def peak_bytes(line):
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return usage.ru_maxrss * 1024


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return checkpoints.save(tmp_path_factory.mktemp("long"), max_position_embeddings=8192)


def test_a_search_of_many_steps(model, tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "Go"}])
    options = {"strategy": "beam", "guide": "whitebox", "n": 4, "width": 4, "step_tokens": 2}
    options |= {"model": model, "ignore_eos": True, "max_tokens": 8000, "threads": 1}
    few, many = (
        peak_bytes(command("run", data, out=tmp_path / f"{steps}", max_steps=steps, **options))
        for steps in [10, 1500]
    )
    assert many - few < 40 * MB


def test_a_long_row_takes_little_more_than_its_rollouts(model, tmp_path):
    peaks = []
    for size in [1, 8 * MB]:
        data = write_rows(tmp_path / "data.jsonl", [{"prompt": "Go", "notes": "x" * size}])
        options = {"model": model, "n": 16, "max_tokens": 1}
        peaks.append(peak_bytes(command("run", data, out=tmp_path / f"{size}", **options)))
    assert peaks[1] - peaks[0] < 1.7 * 16 * 8 * MB
