"""`correct`, and what goes by it."""

import json
import shutil

import checkpoints
import pytest
import rollmark
import talker
from driver import Run, call, command, evaluate, read_rows, refusal, run, score, write_rows

RESPONSES = ["So it is 4.", "So it is 5, after many more words than before.", "No idea."]


@pytest.fixture
def responses(tmp_path):
    rows = [{"prompt": "2 + 2?", "response": text, "answer": 4} for text in RESPONSES]
    return write_rows(tmp_path / "responses.jsonl", rows)


def exported(tmp_path, rows, format="sft", **options):
    data = rows if not isinstance(rows, list) else write_rows(tmp_path / "scored.jsonl", rows)
    result = call(command("export", data, format=format, out="-", **options))
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def test_a_verifier_decides_the_export_under_any_name(tmp_path, responses):
    rows = score(responses, reward=["math,name=acc,weight=0.01", "whitebox"])
    assert [row["correct"] for row in rows] == [True, False, False]
    assert max(rows, key=lambda row: row["reward"])["response"] == RESPONSES[1]
    examples, note = exported(tmp_path, rows)
    assert [row["completion"][0]["content"] for row in examples] == RESPONSES[:1]
    assert "Left out: 2 wrong." in note
    [pair], _ = exported(tmp_path, rows, "preference")
    assert pair["chosen"][0]["content"] == RESPONSES[0]

    for row in rows:
        del row["correct"], row["scores"]["acc"]["verifier"]
    assert exported(tmp_path, rows)[0] == examples


def test_with_no_verifier_nothing_is_cut_at_0(tmp_path, responses):
    rows = score(responses, reward="whitebox,weight=-1")
    assert all(row["reward"] < 0 and "correct" not in row for row in rows)
    assert len(exported(tmp_path, rows)[0]) == 3


def test_all_verifiers_must_agree_and_a_failure_is_null(responses):
    def is_short(response):
        return 1 / (response != RESPONSES[2]) * (len(response) < 5)

    rewards = ["math", {"function": is_short, "verifier": True}]
    with rollmark.Runner(reward=rewards) as runner:
        assert [row.correct for row in runner.score(responses)] == [False, False, None]


def test_a_verdict_survives_a_second_verifier_and_sorted_keys(tmp_path, responses):
    with rollmark.Runner(
        reward={"function": lambda response: "4" in response, "verifier": True}
    ) as runner:
        rows = json.loads(json.dumps(list(runner.score(responses)), sort_keys=True))
    assert len(exported(tmp_path, rows)[0]) == 1
    with rollmark.Runner(
        reward={"function": lambda: 1, "name": "kind", "verifier": True}
    ) as runner:
        again = list(runner.score(rows))
    assert [row.correct for row in again] == [True, False, False]
    assert not any("input_correct" in row for row in again)


def test_math_may_be_no_verifier(tmp_path, responses):
    rows = score(
        write_rows(tmp_path / "first.jsonl", score(responses)), reward="math,verifier=false"
    )
    assert not any("correct" in row for row in rows)
    assert len(exported(tmp_path, rows)[0]) == 3


def test_a_users_own_column_is_kept_however_often_a_row_is_scored(tmp_path):
    row = {"response": "It is 5.", "answer": 4, "correct": True}
    for _ in range(2):
        [row] = score(write_rows(tmp_path / "rows.jsonl", [row]))
        assert (row["input_correct"], row["correct"]) == (True, False)
        assert "input_input_correct" not in row


def test_a_calibration_serves_only_the_reward_that_it_was_fitted_on(tmp_path, responses):
    rows = [
        {"prompt": f"p{i}", "response": "a b c d e f"[: 1 + i % 11], "label": i % 11 > 4 or i < 9}
        for i in range(40)
    ]
    file = tmp_path / "calibration.json"
    evaluate(write_rows(tmp_path / "rows.jsonl", rows), reward="whitebox", save_calibration=file)
    stored = json.loads(file.read_text())
    assert stored.pop("reward") == "whitebox"
    assert "fitted on whitebox" in refusal("score", responses, reward=f"math,calibration={file}")
    named = score(responses, reward=f"whitebox,calibration={file}")
    del stored["settings"]

    file.write_text(json.dumps(stored))
    assert score(responses, reward=f"whitebox,calibration={file}") == named
    assert "unbounded" in refusal("score", responses, reward=f"math,calibration={file}")


def test_a_calibration_is_refused_under_other_settings(tmp_path, responses):
    rows = [{"prompt": f"p{i}", "response": "45"[i % 2], "answer": 4} for i in range(40)]
    data = write_rows(tmp_path / "rows.jsonl", [r | {"label": r["response"] == "4"} for r in rows])
    file = tmp_path / "calibration.json"
    evaluate(data, reward="math", save_calibration=file)
    assert len(score(responses, reward=f"math,name=m,weight=2,calibration={file}")) == 3
    assert "differs in strict" in refusal(
        "score", responses, reward=f"math,strict=true,calibration={file}"
    )


def test_a_calibration_of_confidence_names_its_model(tmp_path, tiny, responses):
    rows = [{"prompt": f"p{i}", "response": "ab"[i % 2], "label": i % 3 > 0} for i in range(40)]
    file = tmp_path / "calibration.json"
    data = write_rows(tmp_path / "rows.jsonl", rows)
    evaluate(data, reward="confidence", model=tiny, save_calibration=file)
    assert len(score(responses, reward=f"confidence:{tiny},calibration={file}")) == 3
    other = shutil.copytree(tiny, tmp_path / "other")
    assert "fitted on" in refusal(
        "score", responses, model=other, reward=f"confidence,calibration={file}"
    )
    evaluate(data, reward="confidence", model=other, save_calibration=file)
    checkpoints.save(other, intermediate_size=64)
    assert "differs in weights" in refusal(
        "score", responses, model=other, reward=f"confidence,calibration={file}"
    )


@pytest.mark.parametrize("name", ["run", "label"])
def test_a_finished_folder_that_lost_lines_is_refused(tmp_path, problems, out, name):
    model = talker.save_sequence(tmp_path / "model", ["Well.\n\n", "It is 4."])
    call(command(name, problems, out=out, model=model, n=2, temperature=0))
    file = out / ("labels.jsonl" if name == "label" else "rollouts.jsonl")
    write_rows(file, read_rows(file)[:-2])
    assert "of the run's" in refusal("export", out, format="csv", out="-")
    assert "of the run's" in refusal("score", out)
    assert "of the run's" in refusal("report", out)
    assert len(score(file)) == 10


def test_step_labels_go_by_the_verifier(tmp_path, out):
    model = talker.save_sequence(tmp_path / "model", ["Well.\n\n", "It is 4."])
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "2 + 3?", "answer": 5}])
    rewards = ["math", "whitebox,weight=1000"]
    call(command("label", data, out=out, model=model, n=1, temperature=0, reward=rewards))
    [row] = Run(out, "", "").rows
    assert row["reward"] > 0.5 and row["labels"] == [False, False]


def test_an_option_that_takes_one_value_refuses_a_second(tiny, problems, out):
    message = refusal("run", problems, out=out, model=tiny, guide=["confidence", "whitebox"])
    assert "--guide takes one value" in message
    assert len(run(problems, out, model=tiny, n=[1, 1], max_tokens=1).rows) == 6


def test_a_later_verifier_of_the_answer_overrules_an_earlier_one(tmp_path):
    row = {"prompt": "Capital?", "response": "The answer is Paris.", "answer": ["Paris", "Lutetia"]}
    (first,) = score(write_rows(tmp_path / "a.jsonl", [row]), reward="math")
    (second,) = score(write_rows(tmp_path / "b.jsonl", [first]), reward="match")
    (third,) = score(write_rows(tmp_path / "c.jsonl", [second]), reward="whitebox")
    assert [one["correct"] for one in (first, second, third)] == [False, True, True]
    assert third["scores"]["math"]["value"] == 0


def test_an_export_gives_the_text_that_was_scored(tmp_path):
    row = {"prompt": "?", "response": "It is 41.", "revised": "It is 42.", "answer": 42}
    scored = score(write_rows(tmp_path / "a.jsonl", [row]), response_field="revised")
    out = tmp_path / "sft.jsonl"
    call(command("export", write_rows(tmp_path / "b.jsonl", scored), format="sft", out=out))
    assert read_rows(out)[0]["completion"][0]["content"] == "It is 42."


def test_the_first_of_two_joined_tables_is_no_title(tmp_path):
    data = tmp_path / "joined.csv"
    data.write_text("question,response,answer\nq,It is 1,1\nid,question,response,answer\n7,r,3,3\n")
    assert "line 3: the row has 4 cells" in call(command("score", data), status=2).stderr
