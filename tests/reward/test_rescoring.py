"""A folder that an earlier grader scored never mixes its verdicts with today's."""

import json

import pytest
import talker
from driver import Run, call, command, refusal, run, score, write_rows

OPTIONS = {"n": 2, "temperature": 0, "reward": "math"}


@pytest.fixture
def setting(tmp_path):
    """The model guesses 31 in reasoning that never closes, which release 0.1 paid for."""
    pieces = ["I guess.\n\n", "\\boxed{31}"]
    model = talker.save_sequence(tmp_path / "model", pieces, opening="<think>\n")
    rows = [{"id": name, "prompt": "How many?", "answer": 31} for name in "ab"]
    return write_rows(tmp_path / "data.jsonl", rows), {"model": model, **OPTIONS}


def as_release_0_1(folder, keep="ab"):
    rows = [row for row in Run(folder, "", "").rows if row["id"] in keep]
    for row in rows:
        del row["final_response"]
        row.update(reward=1.0, scores={"math": {"value": 1.0, "status": "ok", "answer": "31"}})
        row["logprobs"] = [-7.0] * len(row["logprobs"])
        if "labels" in row:
            row["labels"] = [True] * len(row["labels"])
    write_rows(folder / "rollouts.jsonl", rows)
    manifest = json.loads((folder / "run.json").read_text())
    del manifest["reward_version"]
    (folder / "run.json").write_text(json.dumps(manifest))
    if keep != "ab":
        (folder / "summary.json").unlink()


@pytest.mark.parametrize("name", ["run", "label"])
def test_a_resumed_folder_keeps_its_rollouts_and_is_scored_again(tmp_path, setting, name):
    data, options = setting
    line = command(name, data, out=tmp_path / "out", **options)
    call(line)
    as_release_0_1(tmp_path / "out", keep="a")
    assert "scored again" in call(line).stderr
    rows = Run(tmp_path / "out", "", "").rows
    assert [row["reward"] for row in rows] == [0] * 4
    assert [row["logprobs"][0] == -7 for row in rows] == [True, True, False, False]
    assert not any(label for row in rows for label in row.get("labels", []))
    assert "scored again" not in call(line).stderr


def test_a_finished_folder_keeps_its_verdicts_and_score_gives_todays(tmp_path, setting):
    data, options = setting
    run(data, tmp_path / "out", **options)
    as_release_0_1(tmp_path / "out")
    assert [row["reward"] for row in run(data, tmp_path / "out", **options).rows] == [1] * 4
    assert [row["reward"] for row in score(tmp_path / "out")] == [0] * 4


def test_shards_of_two_graders_are_not_merged(tmp_path, setting):
    data, options = setting
    shards = [run(data, tmp_path / f"{i}", shard=f"{i}/2", **options).folder for i in range(2)]
    as_release_0_1(shards[1])
    message = refusal("merge", *shards, out=tmp_path / "whole")
    assert str(shards[1]) in message and "summary.json" in message
    (shards[1] / "summary.json").unlink()
    run(data, shards[1], shard="1/2", **options)
    call(command("merge", *shards, out=tmp_path / "whole"))
    assert [row["reward"] for row in Run(tmp_path / "whole", "", "").rows] == [0] * 4


def test_a_users_column_named_like_a_newer_field_is_kept_and_never_graded(tmp_path, setting):
    _, options = setting
    rows = [
        {"id": name, "prompt": "How many?", "answer": 31, "their_column_": "31"} for name in "ab"
    ]
    data = write_rows(tmp_path / "data.jsonl", rows)
    folder = run(data, tmp_path / "out", **options).folder
    as_release_0_1(folder, keep="a")
    for file in [data, folder / "rollouts.jsonl"]:
        file.write_text(file.read_text().replace("their_column_", "final_response"))
    # What release 0.1 wrote for this data.
    manifest = json.loads((folder / "run.json").read_text())
    manifest["fingerprints"]["data"] = "xxh128:a00404d5a77b38b3201394bf8a18ae0f"
    (folder / "run.json").write_text(json.dumps(manifest))

    kept = [
        (row["input_final_response"], row["reward"]) for row in score(folder / "rollouts.jsonl")
    ]
    resumed = run(data, folder, **options).rows
    assert (
        kept + [(row["input_final_response"], row["reward"]) for row in resumed] == [("31", 0)] * 6
    )
