import json
import signal
import subprocess

import pytest
from driver import call, command, run, score, write_rows


def test_rows_come_out_in_order_with_their_own_fields(tmp_path):
    rows = [{"k": [i], "Completion": f"\\boxed{{{i}}}", "ANSWER": i - i % 2} for i in range(3000)]
    data = write_rows(tmp_path / "data.jsonl", rows)
    scored = score(data, reward="math,name=m,weight=2", threads=4)
    assert [{key: row[key] for key in rows[0]} for row in scored] == rows
    assert [row["reward"] for row in scored] == [2, 0] * 1500
    assert list(scored[0]) == ["k", "Completion", "ANSWER", "reward", "scores", "correct"]
    assert scored[1]["scores"]["m"] | {"reason": ""} == {
        "value": 0,
        "status": "ok",
        "answer": "1",
        "reason": "",
        "verifier": True,
    }


def test_a_row_that_cannot_be_graded_has_no_reward(tmp_path):
    good = {"response": "#### 1", "reference": "1"}
    rows = [{"response": "1"}, good | {"reference": ""}, good | {"response": None}, good]
    scored = score(write_rows(tmp_path / "data.jsonl", rows), status=1)
    assert [row["reward"] for row in scored] == [None, None, None, 1]
    assert [row["scores"]["math"]["status"] for row in scored] == ["error"] * 3 + ["ok"]


def test_our_scores_are_replaced_by_name_and_others_are_kept(tmp_path):
    row = {"response": "It is 5.", "reference": "5", "reward": 0.25, "scores": [1, 2]}
    first = score(write_rows(tmp_path / "a.jsonl", [row]), reward=["math", "math,name=other"])
    (second,) = score(write_rows(tmp_path / "b.jsonl", first), reward="math,strict=true")
    assert (second["input_reward"], second["input_scores"], second["reward"]) == (0.25, [1, 2], 0)
    statuses = {name: part["status"] for name, part in second["scores"].items()}
    assert statuses == {"math": "no_answer", "other": "ok"}


def test_a_run_folder_scores_as_it_was_scored(tiny, tmp_path, out):
    rows = [
        {"prompt": "Hi", "answer": 1, "gold": 2, "output": "x"},
        {"prompt": "x" * 300, "gold": 2},
    ]
    data = write_rows(tmp_path / "data.jsonl", rows)
    done = run(data, out, 1, model=tiny, n=2, max_tokens=8, reference_field="gold")
    scored = score(out, status=1)
    assert scored[:2] == done.rows[:2]
    assert [row["scores"]["math"]["status"] for row in scored[2:]] == ["error", "error"]


@pytest.mark.parametrize("column", ["messages", "completion"])
def test_a_conversation_is_scored_by_its_last_reply(column, tmp_path):
    chat = [{"role": "user", "content": "\\boxed{3}"}, {"role": "assistant", "content": "#### 4"}]
    data = write_rows(tmp_path / "data.jsonl", [{column: chat, "answer": ["4"]}])
    assert score(data)[0]["reward"] == 1


def test_a_shard_keeps_the_numbers_of_its_rows(tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [{"response": "1", "answer": 1}] * 9)
    assert [row["id"] for row in score(data, limit=7, shard="1/3")] == [1, 4]


@pytest.mark.parametrize(
    ("row", "remedy"),
    [
        ({"text": "1", "answer": "1"}, 'found "text", "answer". Name one with --response-field'),
        ({"response": "1", "gold": "1"}, "--reference-field"),
        ({"response": "1", "output": "2", "answer": "1"}, "Choose one with --response-field"),
        ({"response": ["1", "2"], "answer": "1"}, "Give one text"),
    ],
)
def test_unclear_columns_name_the_option(row, remedy, tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [row])
    message = call(command("score", data), status=2).stderr
    assert "data.jsonl, line 1: " in message and remedy in message


def test_the_rows_before_a_broken_one_are_kept(tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [{"response": "1", "answer": 1}] * 2000)
    data.write_text(data.read_text() + '{"response": \n' + data.read_text())
    result = call(command("score", data), status=2)
    assert "data.jsonl, line 2001: not valid JSON" in result.stderr
    assert len(result.stdout.splitlines()) == 2000


def test_a_pipe_is_answered_row_by_row_until_it_is_interrupted():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["timeout", "30", *command("score", "-")], **pipes) as process:
        for answer in (1, 2):
            print(json.dumps({"response": "1", "answer": answer}), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["reward"] == (answer == 1)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130


def test_a_full_disk_is_reported(tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [{"response": "1", "answer": 1}])
    with open("/dev/full", "w") as full:
        result = subprocess.run(command("score", data), stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2 and b"Free some space" in result.stderr


def test_references_that_cannot_be_trusted_are_errors(tmp_path):
    references = ["1,5", "#NAME?", {"value": 1.5}]
    rows = [{"response": "\\boxed{1.5}", "answer": reference} for reference in references]
    scored = score(write_rows(tmp_path / "rows.jsonl", rows), status=1)
    assert [row["reward"] for row in scored] == [None] * 3
    assert "decimal" in scored[0]["scores"]["math"]["reason"]


def test_a_file_is_not_scored_into_itself(tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", [{"response": "2", "answer": 2}])
    with data.open("ab") as file:
        result = subprocess.run(command("score", data), stdout=file, stderr=subprocess.PIPE)
    assert result.returncode == 2
    assert b"both input and output" in result.stderr
