"""`score --out`, which makes a run folder of a run or of one's own responses."""

import json
import statistics
import subprocess
import sys
import time

import pytest
from driver import PACKAGE, Run, call, command, read_rows, refusal, run, score, write_rows

SMALL = {"n": 4, "max_tokens": 12}
SHAPED = ["math", "whitebox,weight=0.1"]


def score_into(out, *data, status=0, **options):
    result = call(command("score", *data, out=out, **options), status)
    return Run(out, result.stdout, result.stderr)


def groups_of(folder):
    groups = {}
    for row in folder.rows:
        groups.setdefault(row["id"], []).append(row["response"])
    return groups


@pytest.mark.parametrize("search", [{}, {"guide": "confidence", "strategy": "beam", "width": 2}])
def test_a_rescored_run_is_the_run_that_the_new_rewards_make(search, tiny, problems, out, tmp_path):
    options = {"model": tiny, "advantage": "rloo", **SMALL, **search}
    source = run(problems, tmp_path / "source", reward="match", **options)
    before = source.bytes
    fresh = run(problems, tmp_path / "fresh", reward=SHAPED, **options)
    scored = score_into(out, source.folder, reward=SHAPED)
    assert any(row["advantage"] for row in scored.rows)
    assert (scored.bytes, source.bytes) == (fresh.bytes, before)
    assert scored.summary["cost"] == source.summary["cost"]
    assert scored.summary | {"cost": 0} == fresh.summary | {"cost": 0}
    assert "whitebox" in (out / "report.html").read_text()
    call(command("export", out, format="verl", out=tmp_path / "batch.jsonl"))
    assert "advantages" in read_rows(tmp_path / "batch.jsonl")[0]


def test_a_rescored_run_grows(tiny, problems, out, tmp_path):
    options = {"model": tiny, "max_tokens": 12}
    score_into(out, run(problems, tmp_path / "source", n=2, **options).folder, reward=SHAPED)
    whole = run(problems, tmp_path / "whole", n=4, reward=SHAPED, **options)
    assert run(problems, out, n=4, reward=SHAPED, **options).bytes == whole.bytes


def test_verdicts_stay_where_no_new_reward_is_a_verifier(tiny, problems, out, tmp_path):
    source = run(problems, tmp_path / "source", model=tiny, advantage="rloo", **SMALL)
    scored = score_into(out, source.folder, reward="whitebox", advantage="grpo")
    assert [row["correct"] for row in scored.rows] == [row["correct"] for row in source.rows]
    assert scored.summary["pass_at_k"] == source.summary["pass_at_k"]
    rewards = [row["scores"]["whitebox"]["value"] for row in scored.rows[:4]]
    mean, spread = statistics.mean(rewards), statistics.stdev(rewards)
    expected = [(reward - mean) / (spread + 1e-6) for reward in rewards]
    assert [row["advantage"] for row in scored.rows[:4]] == pytest.approx(expected)


def test_own_responses_are_grouped_by_their_problem_in_any_order(tmp_path, out):
    rows = [
        {"id": "r0", "question": "1 + 1?", "answer": 2, "completion": "2", "reward": "old"},
        {"id": "r1", "question": "2 + 2?", "answer": 4, "completion": "4"},
        {"id": "r2", "question": "1 + 1?", "answer": 2, "completion": "3"},
        {"id": "r3", "question": "1 + 1?", "answer": 2, "completion": "5"},
    ]
    scored = score_into(out, write_rows(tmp_path / "rows.jsonl", rows), advantage="dr-grpo")
    assert groups_of(scored) == {"r0": ["2", "3", "5"], "r1": ["4"]}
    assert [row["advantage"] for row in scored.rows] == pytest.approx([2 / 3, -1 / 3, -1 / 3, 0])
    assert (scored.rows[0]["input_reward"], scored.rows[1]["input_id"]) == ("old", "r2")
    assert scored.summary["pass_at_k"]["1"] == pytest.approx((1 / 3 + 1) / 2)
    call(command("export", out, format="preference", out=tmp_path / "pairs.jsonl"))
    assert read_rows(tmp_path / "pairs.jsonl")[0]["chosen"][0]["content"] == "2"
    assert score_into(tmp_path / "again", out, advantage="dr-grpo").bytes == scored.bytes


def test_ids_that_repeat_name_problems(tmp_path, out):
    rows = [{"id": i // 2, "prompt": "Guess.", "answer": 1, "response": str(i)} for i in range(4)]
    rows.append({"id": 0, "prompt": "Another.", "answer": 1, "response": "4"})
    scored = score_into(out, write_rows(tmp_path / "rows.jsonl", rows))
    assert groups_of(scored) == {0: ["0", "1"], 1: ["2", "3"], "0/2": ["4"]}


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "1 + 1?", "chosen": "2", "rejected": "3"},
        {"prompt": "1 + 1?", "Responses": ["2", "3"], "scores": [1, 0]},
        {"prompt": "1 + 1?", "responses": '["2", "3"]'},
        {"prompt": "1 + 1?", "completions": ["2", "3"]},
        {"text": ["1 + 1?<sep>2", "1 + 1?<sep>3"], "scores": [1, 0]},
        {
            side: [{"role": "user", "content": "1 + 1?"}, {"role": "assistant", "content": text}]
            for side, text in [("chosen", "2"), ("rejected", "3")]
        },
    ],
)
def test_a_list_of_responses_is_one_group(row, tmp_path, out):
    data = write_rows(tmp_path / "rows.jsonl", [row | {"answer": 2}] * 2)
    scored = score_into(out, data)
    assert groups_of(scored) == {0: ["2", "3"], 1: ["2", "3"]}
    for rows in [scored.rows, score(data)]:
        found = [(row["prompt"], row["sample"], row["correct"]) for row in rows]
        assert found == [("1 + 1?", 0, True), ("1 + 1?", 1, False)] * 2


def test_shards_of_groups_merge(tmp_path, out):
    rows = [{"prompt": f"{i % 5}?", "answer": 1, "response": str(i % 3)} for i in range(17)]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    shards = [score_into(tmp_path / str(i), data, shard=f"{i}/2").folder for i in range(2)]
    call(command("merge", *shards, out=tmp_path / "merged"))
    assert (tmp_path / "merged" / "rollouts.jsonl").read_bytes() == score_into(out, data).bytes


def test_another_folder_is_never_written_over(tiny, problems, out, tmp_path):
    source = run(problems, tmp_path / "source", model=tiny, **SMALL)
    other = run(problems, tmp_path / "other", model=tiny, **SMALL)
    before = other.bytes
    assert "both DATA and --out" in refusal("score", source.folder, out=source.folder)
    assert "holds a run" in refusal("score", source.folder, out=other.folder, reward=SHAPED)
    score_into(out, source.folder, reward=SHAPED)
    assert "--reward was" in refusal("score", source.folder, out=out, reward="whitebox")
    assert (other.bytes, source.bytes) == (before, before)


def test_the_out_of_a_runs_config_is_not_scored_into(tiny, problems, out, tmp_path):
    config = tmp_path / "run.toml"
    config.write_text(f'model = "{tiny}"\nn = 2\nmax_tokens = 4\nout = "{out}"\n')
    call(command("run", problems, config=config))
    assert len(score(out, config=config)) == 12


REWARD = """
import os, time
def slow(response):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write("x")
    time.sleep(0.002)
    return len(response) * {factor}
"""


def test_a_killed_scoring_resumes_and_an_edited_function_scores_anew(tmp_path, out):
    rows = [{"prompt": f"{i // 4}?", "response": "x" * (i % 4)} for i in range(1200)]
    data, calls = write_rows(tmp_path / "rows.jsonl", rows), tmp_path / "calls"
    (tmp_path / "mine.py").write_text(REWARD.format(factor=1))
    words = command("score", data, out=out, reward=f"{tmp_path}/mine.py:slow,concurrency=2")[1:]
    line, env = [sys.executable, "-m", "rollmark", *words], PACKAGE | {"CALLS": str(calls)}
    log = out / "rollouts.jsonl"
    with subprocess.Popen(line, env=env) as process:
        while not log.exists() or log.read_bytes().count(b"\n") < 100:
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    stored = log.read_bytes().count(b"\n") // 4 * 4
    calls.write_text("")
    call(line, env=env)
    assert len(calls.read_text()) == 1200 - stored
    assert [row["reward"] for row in read_rows(log)] == [0, 1, 2, 3] * 300

    (tmp_path / "mine.py").write_text(REWARD.format(factor=10))
    call(line, env=env)
    assert json.loads((out / "summary.json").read_text())["mean_reward"] == 15


@pytest.mark.parametrize("part", [{"limit": 3}, {"shard": "0/2"}])
def test_a_part_of_a_run_keeps_its_groups_verdicts_and_formula(part, tiny, problems, out, tmp_path):
    source = run(problems, tmp_path / "source", model=tiny, advantage="rloo", **SMALL).folder
    whole = score_into(tmp_path / "whole", source, reward="whitebox")
    scored = score_into(out, source, reward="whitebox", **part)
    ids = list(groups_of(whole))[:3] if "limit" in part else list(groups_of(whole))[::2]
    fields = ["id", "sample", "correct", "scores", "advantage"]
    expected = [[row[name] for name in fields] for row in whole.rows if row["id"] in ids]
    assert [[row[name] for name in fields] for row in scored.rows] == expected


def test_a_list_in_a_tables_cell_is_read_or_refused_but_never_one_response(out, tmp_path):
    table = tmp_path / "rows.csv"
    for cell in ['"[""2"",""3""]"', "\"['2', '3']\""]:
        table.write_text(f"prompt,answer,gens\n1+1,2,{cell}\n")
        assert "one response or several" in refusal("score", table, response_field="gens", out=out)
    table.write_text("prompt,answer,responses\n1+1,2,\"['2', '3']\"\n")
    assert "as JSON" in refusal("score", table, out=out)
    table.write_text('prompt,answer,responses\n1+1,2,"[""2"",""3""]"\n')
    assert groups_of(score_into(out, table, response_field="responses")) == {0: ["2", "3"]}


def test_a_nested_list_is_read_and_other_columns_stay(out, tmp_path):
    row = {"prompt": "1+1", "answer": 2, "out": {"texts": ["2", "3"]}}
    data = write_rows(tmp_path / "rows.jsonl", [row | {"scores": [0.1, 0.9], "label": "algebra"}])
    scored = score_into(out, data, response_field="out.texts")
    assert [row["correct"] for row in scored.rows] == [True, False]
    assert scored.rows[0]["input_scores"] == [0.1, 0.9]
    assert "names a folder" in refusal("score", data, out=tmp_path / "scored.jsonl")
