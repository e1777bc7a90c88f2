"""Memory grows with the output, and not with its square."""

import checkpoints
import pytest
from driver import command, python, write_rows

MB = 1 << 20


def peak_bytes(line):
    """A child starts with its parent's peak, so a small process stands in between."""
    script = """
        import resource, subprocess, sys
        subprocess.run(sys.argv[1:], check=True, capture_output=True)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    """
    return 1024 * int(python(script, arguments=line).stdout)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return checkpoints.save(tmp_path_factory.mktemp("long"), max_position_embeddings=8192)


def test_a_search_of_many_steps(model, tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "Go"}])
    options = {"strategy": "beam", "guide": "whitebox", "n": 4, "width": 4, "step_tokens": 2}
    options |= {"model": model, "ignore_eos": True, "max_tokens": 8000, "threads": 1}
    options["kv_memory"] = "8MiB"
    few, many = (
        peak_bytes(command("run", data, out=tmp_path / f"{steps}", max_steps=steps, **options))
        for steps in [10, 1500]
    )
    assert many - few < 60 * MB


def test_labelling_many_steps(model, tmp_path):
    options = {
        "model": model,
        "completions": 1,
        "kv_memory": "8MiB",
        "stop": list("aeiou 0123456789"),
    }
    peaks = []
    for steps in [10, 1000]:
        row = {"prompt": "Go", "steps": ["x"] * steps, "answer": 1}
        data = write_rows(tmp_path / "data.jsonl", [row])
        peaks.append(
            peak_bytes(
                command("label", data, out=tmp_path / f"{steps}", max_tokens=4000, **options)
            )
        )
    assert peaks[1] - peaks[0] < 60 * MB


def test_a_long_row_takes_little_more_than_its_rollouts(model, tmp_path):
    peaks = []
    for size in [1, 8 * MB]:
        data = write_rows(tmp_path / "data.jsonl", [{"prompt": "Go", "notes": "x" * size}])
        options = {"model": model, "n": 16, "max_tokens": 1}
        peaks.append(peak_bytes(command("run", data, out=tmp_path / f"{size}", **options)))
    assert peaks[1] - peaks[0] < 1.7 * 16 * 8 * MB
