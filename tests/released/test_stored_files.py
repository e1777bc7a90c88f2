"""What release 0.1 stored must open in every later one. Never edit the files in `0.1/`.

It wrote them in a folder /mnt/data, from the random model and the inputs beside them:

    rollmark fit steps.jsonl --model model --dtype f32 --out head
    rollmark run problems.jsonl --config config.toml --out run
    rollmark run problems.jsonl --config config.toml --strategy beam --guide head:head --out search
    rollmark eval outcomes.jsonl --reward whitebox --save-calibration calibration.json
"""

import json
import math
import shutil
from pathlib import Path

import pytest
import reference
import rollmark
from driver import Run, call, command, read_rows, refusal, run, score, write_rows
from safetensors.numpy import load_file

SEARCH = {"strategy": "beam", "guide": "head:head"}
RUNS = [("run", {}), ("search", SEARCH)]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "0.1", tmp_path / "copy"))


def stored(name):
    return Run(Path(name), "", "")


@pytest.mark.parametrize(("name", "options"), RUNS)
def test_a_finished_run_stays_as_it_is(name, options):
    before = stored(name).bytes, stored(name).summary
    done = run("problems.jsonl", Path(name), config="config.toml", **options)
    assert done.bytes == before[0]
    del before[1]["cost"]
    assert before[1].items() <= done.summary.items()


@pytest.mark.parametrize(("name", "options"), RUNS)
def test_an_unfinished_run_resumes(name, options):
    kept = [row for row in stored(name).rows if row["id"] == "first"]
    write_rows(Path(name, "rollouts.jsonl"), kept)
    Path(name, "summary.json").unlink()
    rows = run("problems.jsonl", Path(name), config="config.toml", **options).rows
    for row in rows:
        assert row.pop("correct") == (row["scores"]["math"]["value"] == 1)
    assert rows[: len(kept)] == kept and rows[-1]["id"] == "second"
    assert reference.largest_error(reference.load("model"), rows) < 1e-3


@pytest.mark.parametrize("name", ["run", "search"])
def test_a_run_is_scored_exported_and_reported_whole(name):
    rows = stored(name).rows
    assert [row["response_ids"] for row in score(name)] == [row["response_ids"] for row in rows]
    call(command("export", name, format="verl", out="batch.jsonl"))
    for exported, row in zip(read_rows(Path("batch.jsonl")), rows, strict=True):
        assert exported["responses"][: len(row["response_ids"])] == row["response_ids"]
    call(command("report", name))
    data = Path(name, "report.html").read_text().partition('type="application/json">')[2]
    [shown] = json.loads(data.partition("</script>")[0])["runs"]
    assert shown["summary"] == stored(name).summary
    assert len(shown["sample"]["rollouts"]) == len(rows)
    assert len(shown["sample"]["trees"]) == (2 if name == "search" else 0)


def test_the_config_means_the_same():
    run("problems.jsonl", Path("again"), config="config.toml")
    before, now = (json.loads(Path(name, "run.json").read_text()) for name in ["run", "again"])
    before["config"].pop("out", None)
    assert before["config"].items() <= now["config"].items()


def test_the_head_is_its_weights_on_transformers_states():
    weights = load_file("head/head.safetensors")
    rows = read_rows(Path("steps.jsonl"))
    scored = score("steps.jsonl", reward="head:head", model="model", dtype="f32")
    for row, result in zip(rows, scored, strict=True):
        states = reference.states("model", row["prompt"], row["steps"])
        margins = states @ weights["weight"][0] + weights["bias"]
        expected = [1 / (1 + math.exp(-margin)) for margin in margins]
        assert result["scores"]["head"]["steps"] == pytest.approx(expected, abs=1e-3)


def test_the_calibration_is_its_formula():
    fit = json.loads(Path("calibration.json").read_text())
    for row in score("outcomes.jsonl", reward="whitebox,calibration=calibration.json"):
        features = rollmark.text_features(row["response"])
        raw = features.length_incentive * features.unique_trigram_ratio
        margin = fit["scale"] * (raw - fit["centre"]) + fit["offset"]
        assert row["reward"] == pytest.approx(1 / (1 + math.exp(-margin)))


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("run/run.json", "run problems.jsonl --config config.toml --out run"),
        ("run/run.json", "score run"),
        ("run/run.json", "eval run --reward math --label-field scores.math.value"),
        ("run/run.json", "label run --model model --out labels"),
        ("run/run.json", "export run --format csv --out rows.csv"),
        ("run/run.json", "report run"),
        ("run/run.json", "merge run --out whole"),
        ("head/head.json", "score steps.jsonl --reward head:head --model model"),
        ("calibration.json", "score run --reward whitebox,calibration=calibration.json"),
    ],
)
def test_a_newer_format_is_refused_by_name(file, line):
    Path(file).write_text(json.dumps({"format_version": 99}))
    message = refusal(*line.split())
    assert file in message and "format_version is 99" in message and "Update rollmark" in message
