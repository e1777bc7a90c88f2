"""What a run stores, and how it resumes."""

import json
import os
import pty
import resource
import signal
import subprocess
import time

import checkpoints
import pytest
from driver import call, command, read_rows, run, write_rows

SMALL = {"n": 2, "max_tokens": 10}


@pytest.fixture
def running(tiny, tmp_path, out):
    """A long run that has stored its first group."""
    data = write_rows(tmp_path / "many.jsonl", [{"prompt": str(i)} for i in range(20000)])
    line = command("run", data, model=tiny, out=out, max_tokens=50)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        while not (out / "spent.json").exists():
            assert process.poll() is None
            time.sleep(0.01)
        yield process
        process.kill()


def test_rows_keep_input_order_and_other_columns(tiny, tmp_path, out):
    rows = [
        {"Question": "a", "ANSWER": "1", "tag": {"x": [1.5, None]}, "reward": 7, "big": 10**30},
        {"unique_id": "u", "problem": "b", "reward_model": {"ground_truth": 2}},
    ]
    result = run(write_rows(tmp_path / "data.jsonl", rows), out, model=tiny, system="S", **SMALL)
    first, _, second, _ = result.rows
    assert [(row["id"], row["sample"]) for row in result.rows] == [
        (0, 0),
        (0, 1),
        ("u", 0),
        ("u", 1),
    ]
    assert (first["prompt"], first["reference"], second["reference"]) == ("a", "1", 2)
    assert (first["tag"], first["input_reward"], first["big"]) == (rows[0]["tag"], 7, 10**30)
    assert first["messages"][0] == {"role": "system", "content": "S"}
    manifest = json.loads((out / "run.json").read_text())
    assert (manifest["format_version"], manifest["config"]["dtype"]) == (1, "f32")


def test_the_cost_counts_each_prompt_once(tiny, problems, out):
    result = run(problems, out, model=tiny, n=16, max_tokens=1)
    prompts = [tuple(row["prompt_ids"]) for row in result.rows]
    distinct = {prompt[: end + 1] for prompt in prompts for end in range(len(prompt))}
    cost = result.summary["cost"]["policy"]
    assert (cost["requested"], cost["generated"]) == (sum(map(len, prompts)), 96)
    assert len(distinct) <= cost["computed"] <= cost["requested"] / 16


@pytest.mark.parametrize(
    ("kind", "expected"), [("grpo", 1.499997), ("dr-grpo", 1.5), ("rloo", 2.0)]
)
def test_a_failed_row_is_tried_again_and_the_rest_of_its_group_is_kept(
    kind, expected, tiny, problems, out
):
    options = {"model": tiny, "n": 4, "max_tokens": 5, "limit": 1, "reward": "math,weight=2"}
    rows = run(problems, out, advantage=kind, **options).rows
    broken = rows[3] | {"finish_reason": "error", "error": "lost", "reward": None}
    right = rows[0] | {"response": "#### 0", "finish_reason": "stop"}
    write_rows(out / "rollouts.jsonl", [right, *rows[1:3], broken])

    result = run(problems, out, advantage=kind, **options)
    assert [row["reward"] for row in result.rows] == [2, 0, 0, 0]
    assert result.rows[0]["advantage"] == pytest.approx(expected, abs=1e-5)
    assert result.rows[3]["response_ids"] == rows[3]["response_ids"]
    assert result.summary["pass_at_k"] == {"1": 0.25, "2": 0.5, "4": 1.0}
    assert result.summary["majority_vote"] == 1


@pytest.mark.parametrize(
    "change",
    [{"n": 1}, {"seed": 5}, {"top_p": 0.5}, {"limit": 2}, {"dtype": "bf16"}, {"stop": "x"}],
)
def test_a_change_that_shapes_the_result_is_refused_by_name(change, tiny, problems, out):
    before = run(problems, out, model=tiny, **SMALL).bytes
    refused = run(problems, out, status=2, model=tiny, **(SMALL | change))
    assert "--" + next(iter(change)).replace("_", "-") in refused.stderr
    assert refused.bytes == before


def test_files_are_compared_by_content(tiny, tiny_copy, problems, out):
    before = run(problems, out, model=tiny, **SMALL).bytes
    problems.write_bytes(b"\xef\xbb\xbf" + problems.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert run(problems, out, model=tiny_copy, threads=1, kv_memory="1GiB", **SMALL).bytes == before
    checkpoints.edit_config(tiny_copy, rms_norm_eps=0.1)
    assert "--model" in run(problems, out, status=2, model=tiny_copy, **SMALL).stderr
    problems.write_text(problems.read_text().replace("What", "Wha"))
    assert "data" in run(problems, out, status=2, model=tiny, **SMALL).stderr


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-1],
        lambda text: text[: len(text) // 2],
        lambda text: text[:3000] + b"\0" * 500 + text[3500:],
        lambda text: text.split(b"\n", 1)[1],
    ],
)
def test_damaged_rows_are_made_again(damage, tiny, problems, out):
    whole = run(problems, out, model=tiny, **SMALL).bytes
    (out / "rollouts.jsonl").write_bytes(damage(whole))
    assert run(problems, out, model=tiny, **SMALL).bytes == whole


def test_lines_that_cannot_be_read_are_kept_aside(tiny, problems, out):
    whole = run(problems, out, model=tiny, **SMALL).bytes
    edited = whole.replace(b'"error":null,', b"")
    (out / "rollouts.jsonl").write_bytes(edited)
    again = run(problems, out, model=tiny, **SMALL)
    assert again.bytes == whole and "damaged-lines.txt" in again.stderr
    assert (out / "damaged-lines.txt").read_bytes() == edited


def test_a_summary_that_is_not_ours_is_left_alone(tiny, problems, out):
    out.mkdir()
    (out / "summary.json").write_text("mine")
    assert "no run.json" in run(problems, out, status=2, model=tiny).stderr
    assert (out / "summary.json").read_text() == "mine"


def test_reward_none_leaves_rollouts_unscored(tiny, problems, out):
    rows = run(problems, out, model=tiny, reward="none", **SMALL).rows
    assert all(row["reward"] is None and row["scores"] == {} for row in rows)


def test_a_full_disk_leaves_a_folder_that_resumes(tiny, problems, tmp_path, out):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    line = command("run", problems, model=tiny, out=out, **SMALL)
    assert "Free some space" in call(line, status=2, preexec_fn=limit_file_size).stderr
    assert len(read_rows(out / "rollouts.jsonl")) in (2, 4)
    clean = run(problems, tmp_path / "clean", model=tiny, **SMALL)
    assert run(problems, out, model=tiny, **SMALL).bytes == clean.bytes


def test_a_folder_of_a_later_format_is_refused(tiny, problems, out):
    out.mkdir()
    (out / "run.json").write_text('{"format_version": 99}')
    assert "format_version is 99" in run(problems, out, status=2, model=tiny).stderr


def test_a_second_process_is_refused(running):
    assert "in use" in call(running.args, status=2).stderr
    assert running.poll() is None


def test_ctrl_c_stops_and_keeps_whole_groups(running, out):
    running.send_signal(signal.SIGINT)
    assert "Interrupted" in running.communicate(timeout=60)[1]
    assert running.returncode == 130
    rows = read_rows(out / "rollouts.jsonl")
    assert rows
    assert [row["sample"] for row in rows] == list(range(8)) * (len(rows) // 8)


def test_a_terminal_gets_a_bar_and_a_pipe_gets_lines(tiny, problems, tmp_path):
    piped = run(problems, tmp_path / "piped", model=tiny, **SMALL)
    assert "\n6/6 problems" in piped.stderr
    screen, terminal = pty.openpty()
    line = command("run", problems, model=tiny, out=tmp_path / "shown", **SMALL)
    subprocess.run(line, stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    assert "====] 6/6 problems" in os.read(screen, 65536).decode()


def test_a_folder_from_before_tools_and_search_resumes(tiny, problems, out):
    whole = run(problems, out, model=tiny, n=2, max_tokens=8).bytes
    manifest = json.loads((out / "run.json").read_text())
    later = "chat_template_kwargs tool max_turns tool_parser tool_calls_in_reasoning strategy guide"
    for key in [*later.split(), "width", "lookahead", "max_steps", "step_tokens", "completions"]:
        del manifest["config"][key]
    del manifest["config"]["bisect"], manifest["command"]
    (out / "run.json").write_text(json.dumps(manifest))
    (out / "spent.json").write_text('{"computed": 100, "seconds": 1.0}')
    (out / "rollouts.jsonl").write_bytes(whole[: len(whole) // 2])
    assert run(problems, out, model=tiny, n=2, max_tokens=8).bytes == whole
