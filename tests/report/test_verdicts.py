"""A rollout is correct by its verifier, whatever the other rewards add."""

import pytest
from browser import name_of
from driver import call, command, run, write_rows

REWARDS = ["math", "confidence,weight=0.1"]


@pytest.mark.parametrize("is_old", [False, True])
def test_a_small_second_reward_makes_no_rollout_correct(says, problems, out, view, is_old):
    rows = run(problems, out, model=says(4), n=2, reward=REWARDS).rows
    assert all(row["reward"] > 0 for row in rows)
    if is_old:
        old = [{key: value for key, value in row.items() if key != "correct"} for row in rows]
        write_rows(out / "rollouts.jsonl", old)
        call(command("report", out))
    report = view(out / "report.html")
    assert report.table("Rewards and their weights") == [
        ["math", "math", "1", "yes"],
        ["confidence", "confidence", "0.1", "no"],
    ]
    assert [row[:2] for row in report.table("Learning signal")] == [
        ["all wrong; rewards equal", "5"],
        ["all correct; rewards equal", "1"],
    ]
    report.show("Rollouts")
    assert [row[2] for row in report.table_after("Scores")] == ["1", "0.1"]
    report.choose("Show", "correct")
    assert report.listed() == [name_of(row) for row in rows if row["id"] == "p2"]
    report.choose("Show", "wrong")
    assert report.listed() == [name_of(row) for row in rows if row["id"] != "p2"]
    assert report.texts(".list .verdict") == ["✗ wrong"] * 10 and report.texts(".good") == []


def test_rewards_that_differ_among_wrong_rollouts_are_told_apart(tiny, tmp_path, out, view):
    data = write_rows(tmp_path / "rows.jsonl", [{"prompt": "Guess.", "answer": 123456789}])
    run(data, out, model=tiny, n=4, max_tokens=8, reward=REWARDS)
    report = view(out / "report.html")
    assert report.table("Learning signal") == [["all wrong; rewards differ", "1", "100.0%"]]


def test_every_disagreement_of_a_large_run_links_to_its_rollout(tiny, tmp_path, out, view):
    rows = [{"prompt": f"Say {number}.", "answer": 7} for number in range(600)]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    run(data, out, model=tiny, n=8, max_tokens=2, reward=REWARDS)
    report = view(out / "report.html", "#rewards")
    names = report.texts(".dispute h3 a")
    report.show("Rollouts")
    assert len(names) == 20 and set(names) <= set(report.listed())
