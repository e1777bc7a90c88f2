"""Trying a prompt, a prefill, prompts as ids, help and completion."""

import json
import re
import shlex
import sys

import pytest
import reference
import talker
from driver import PACKAGE, PROGRAM, call, command, read_rows, refusal, run, score, write_rows
from transformers import AutoTokenizer

SMALL = {"n": 2, "max_tokens": 12}


def printed(*words, cwd, **options):
    lines = call(command("run", *words, **options), cwd=cwd).stdout.split("\n")[:-1]
    return [json.loads(line) for line in lines]


def test_rollouts_are_printed_with_no_folder(tiny, tmp_path, out):
    data = write_rows(tmp_path / "one.jsonl", [{"prompt": "Hi [a,b]"}])
    rows = run(data, out, model=tiny, **SMALL).rows
    empty = tmp_path / "empty"
    empty.mkdir()
    assert printed(prompt="Hi [a,b]", model=tiny, cwd=empty, **SMALL) == rows
    assert printed(data, out="-", model=tiny, cwd=empty, **SMALL) == rows
    for words in [["report", out], ["merge", out], ["label", data, "--model", tiny]]:
        assert "--out -" in call(command(*words, out="-"), 2, cwd=empty).stderr
    call(command("score", out, reward="whitebox", out="-"), cwd=empty)
    assert not list(empty.iterdir())


def test_a_terminal_gets_the_text_of_a_rollout(tmp_path):
    model = talker.save(tmp_path / "model", "Hello\x1b[2J there")
    line = command("run", prompt="Hi", model=model, n=1, temperature=0)
    shown = call(
        [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", *line], input=""
    )
    assert "--- sample 0, stop\nHello [2J there\n" in shown.stdout


def test_a_dry_run_shows_the_prompt_and_writes_nothing(tiny, problems, out):
    options = {"model": tiny, "out": out, "system": "Be brief.", "dry_run": True, **SMALL}
    text = call(command("run", problems, prefill="So", **options)).stdout
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "What is 0 + 0?"},
    ]
    rendered = AutoTokenizer.from_pretrained(tiny).apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True
    )
    assert text.endswith(rendered + "So\n")
    assert "12 rollouts" in text
    assert not out.exists()
    run(problems, out, model=tiny, **SMALL)
    assert "--system was" in refusal("run", problems, **options)


def test_a_prefill_starts_each_response_and_is_not_trained(tiny, problems, out):
    rows = run(problems, out, model=tiny, prefill="So: é", **SMALL).rows
    given = AutoTokenizer.from_pretrained(tiny).encode("So: é", add_special_tokens=False)
    size, model = len(given), reference.load(tiny)
    for row in rows:
        assert (row["response_ids"][:size], row["response"][:5]) == (given, "So: é")
        assert row["loss_mask"] == [0] * size + [1] * (len(row["response_ids"]) - size)
        expected = reference.logprobs(model, [row])[size:].tolist()
        assert row["logprobs"][size:] == pytest.approx(expected, abs=1e-3)
    assert "--max-tokens" in refusal(
        "run", problems, model=tiny, out="-", prefill="x" * 12, **SMALL
    )
    assert "--guide" in refusal(
        "run", problems, model=tiny, out="-", prefill="x", guide="confidence"
    )


def test_a_prefill_is_part_of_what_is_graded(tmp_path, out):
    pieces = ["<think>", "It is 7, or", "</think>", "The answer is 4", "END"]
    model = talker.save_sequence(tmp_path / "model", pieces, special=["<think>", "</think>"])
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "2 + 2?", "answer": 4}])
    options = {"model": model, "n": 1, "temperature": 0, "stop": "END"}
    [row] = run(data, out, prefill="END<think>", **options).rows
    assert (row["final_response"], row["reward"]) == ("The answer is 4", 1)
    assert score(out)[0]["reward"] == 1


def test_a_prefill_may_open_a_call(tmp_path, out):
    rest = talker.call("calculator", expression="6*7").removeprefix("<tool_call>")
    model = talker.save_sequence(tmp_path / "model", ["<tool_call>", rest])
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "6 x 7?"}])
    options = {"tool": "calculator", "tool_parser": "hermes", "n": 1, "temperature": 0}
    [row] = run(data, out, model=model, prefill="<tool_call>", **options).rows
    assert (talker.results(row), row["loss_mask"][:3]) == (["42"], [0, 1, 1])


def test_a_prompt_of_ids_is_used_as_it_is_where_the_row_has_no_other(tiny, tmp_path, out):
    ids = AutoTokenizer.from_pretrained(tiny).encode("Raw text", add_special_tokens=False)
    rows = [{"prompt_ids": ids, "answer": 1}, {"prompt": "Hi", "prompt_ids": ids, "answer": 1}]
    data = write_rows(tmp_path / "data.jsonl", rows)
    run(data, out, model=tiny, system="S", limit=1, **SMALL)
    by_ids, _, by_text, _ = run(data, out, model=tiny, system="S", **SMALL).rows
    assert (by_ids["prompt_ids"], by_ids["prompt"]) == (ids, "Raw text")
    assert by_text["prompt_ids"] != by_text["input_prompt_ids"] == ids
    assert reference.largest_error(reference.load(tiny), [by_ids]) < 1e-3

    table = tmp_path / "data.csv"
    table.write_text(f'Prompt_IDs,answer\n"{ids}",1\n')
    from_table = run(table, tmp_path / "table", model=tiny, **SMALL)
    assert from_table.rows[0]["response_ids"] == by_ids["response_ids"]
    call(command("export", from_table.folder, format="problems", out=tmp_path / "back.jsonl"))
    assert read_rows(tmp_path / "back.jsonl")[0].keys() == {"prompt_ids", "answer", "pass_rate"}


def test_bad_ids_are_named(tiny, tmp_path, out):
    data = write_rows(tmp_path / "data.jsonl", [{"prompt_ids": [5]}, {"prompt_ids": [5, -1]}])
    assert "line 2: prompt_ids is" in refusal("run", data, model=tiny, out=out)
    write_rows(data, [{"prompt_ids": [5]}, {"prompt_ids": [5, 10**6]}])
    rows = run(data, out, status=1, model=tiny, n=1, max_tokens=2).rows
    assert (rows[0]["error"], "the id 1000000" in rows[1]["error"]) == (None, True)


def test_progress_moves_before_any_group_has_finished(tiny, tmp_path, out):
    (tmp_path / "slow.py").write_text(
        "import time\ndef slow(response):\n    time.sleep(6.5)\n    return 1\n"
    )
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "Hi"}])
    reward = f"{tmp_path}/slow.py:slow,verifier=true"
    words = command("run", data, model=tiny, out=out, n=1, max_tokens=30, stop="a", reward=reward)[
        1:
    ]
    lines = call([sys.executable, "-m", "rollmark", *words], env=PACKAGE).stderr
    assert re.search(r"^0/1 problems, \d+ tokens, \d+ tokens/s, ", lines, re.M)
    assert re.search(r"^1/1 problems, .*, 100.0% right", lines, re.M)


@pytest.mark.parametrize(
    ("typed", "meant"), [("rnu", "run"), ("Scroe", "score"), ("evaluate", "eval")]
)
def test_a_misspelt_command_gets_a_suggestion(typed, meant):
    assert f'Did you mean "{meant}"' in refusal(typed)


def test_help_is_also_a_command():
    assert call([PROGRAM, "help", "run"]).stdout == call([PROGRAM, "run", "--help"]).stdout
    assert call([PROGRAM, "help"]).stdout == call([PROGRAM, "--help"]).stdout


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("co", {"compare", "completion"}),
        ("run --max-to", {"--max-tokens"}),
        ("export data --format p", {"preference", "problems"}),
        ("audit --reward ma", {"math", "match"}),
        ("completion z", {"zsh"}),
        ("run exam", set()),
    ],
)
def test_bash_completes_commands_options_and_choices(line, expected):
    script = f"""source <({shlex.quote(str(PROGRAM))} completion bash)
        COMP_WORDS=(rollmark {line}); COMP_CWORD={len(line.split())}
        _rollmark; echo "${{COMPREPLY[@]}}"
    """
    assert set(call(["bash", "-c", script]).stdout.split()) == expected


def test_a_dry_run_refuses_what_the_run_would_fail_on(tiny, problems, tmp_path):
    options = {"model": tiny, "dry_run": True}
    assert "fill the context" in refusal("run", problems, max_context=4, **options)
    assert "it is a file" in refusal("run", problems, out=problems, **options)
    data = write_rows(tmp_path / "ids.jsonl", [{"prompt": "Hi"}, {"prompt_ids": [1, 999999]}])
    assert "no id 999999" in refusal("run", data, **options)
