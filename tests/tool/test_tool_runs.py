"""Runs with tools, as a user starts them."""

import csv
import json

import pytest
import reference
import talker
import torch
from driver import REAL_MODEL, ROOT, call, read_rows, refusal, run, write_rows
from transformers import AutoTokenizer

SUM = talker.call("calculator", expression="2 + 2")


def test_the_real_model_uses_the_calculator_and_its_logprobs_are_those_of_transformers(tmp_path):
    data = ROOT / "examples" / "calculator.jsonl"
    options = {"model": REAL_MODEL, "tool": "calculator", "dtype": "f32", "n": 2, "max_tokens": 96}
    done = run(data, tmp_path / "first", limit=3, **options)
    assert "does not show the tools" in done.stderr
    rows = [row for row in done.rows if talker.statuses(row) == ["ok"] and row["reward"] == 1]
    assert len(rows) >= 3

    model, tokenizer = reference.load(REAL_MODEL), AutoTokenizer.from_pretrained(REAL_MODEL)
    for row in rows:
        mask = torch.tensor(row["loss_mask"])
        assert mask.unique_consecutive().tolist() == [1, 0, 1]
        expected = reference.logprobs(model, [row]) * mask
        assert (reference.stored_logprobs([row]) - expected).abs().max() < 1e-3
        text = tokenizer.decode(row["prompt_ids"] + row["response_ids"])
        assert text + "\n" == tokenizer.apply_chat_template(row["messages"], tokenize=False)

    again = run(data, tmp_path / "again", limit=1, threads=1, batch_tokens=48, **options)
    assert again.rows == done.rows[:2]


def test_the_example_of_a_cpp_tool_runs_and_its_rewards_join_the_total(out):
    call([ROOT / "build/bin/example_own_tool", ROOT / "examples/calculator.jsonl", out])
    rows = read_rows(out / "rollouts.jsonl")
    assert {"13205", "I can only add."} <= {text for row in rows for text in talker.results(row)}
    for row in rows:
        ran = sum(status in ("ok", "error") for status in talker.statuses(row))
        assert row["reward"] == pytest.approx(row["scores"]["math"]["value"] - 0.05 * ran)


def test_what_the_model_does_wrong_goes_back_to_it_and_is_counted(tmp_path, problems, out):
    turn = [
        '<tool_call>{"name": "calculator", "arguments": {"expression": 1 +}}</tool_call>',
        talker.call("search", query="2 + 2"),
        talker.call("calculator", formula="2 + 2"),
        talker.call("calculator", expression="1 / 0"),
        talker.call("calculator", expression="10^500"),
        SUM,
    ]
    model = talker.save(tmp_path / "model", "".join(turn), "It is 4.")
    done = run(problems, out, model=model, tool="calculator,max_output=100B", n=1, limit=3)
    broken, unknown, wrong, undefined, long, right = talker.results(done.rows[0])
    assert "not valid JSON" in broken
    assert unknown == 'Error: unknown tool "search". The tools are: calculator.'
    assert wrong == 'Error: the argument "expression" is missing.'
    assert "division by zero" in undefined
    assert long == "1" + "0" * 29 + "\n[... 441 bytes truncated ...]\n" + "0" * 30
    assert right == "4"
    statuses = dict.fromkeys(["malformed", "unknown_tool", "bad_arguments", "error"], 3)
    statuses |= {"ok": 6, "timeout": 0}
    assert done.summary["tools"] == {"turns": 6, "calls": 18, "statuses": statuses, "truncated": 3}
    assert [row["reward"] for row in done.rows] == [0, 0, 1]
    assert "6 ok, 3 malformed" in done.stdout


@pytest.mark.parametrize("limit", [{"max_turns": 1}, {"max_tokens": 1}])
def test_no_answer_is_found_in_a_call_that_did_not_run(tmp_path, problems, out, limit):
    model = talker.save(tmp_path / "model", 'So:\n<tool_call>{"name": "calculator", "x": 4 - 0')
    [row] = run(problems, out, model=model, tool="calculator", n=1, limit=1, **limit).rows
    assert (row["response"], row["reward"]) == ("So:", 0)
    assert row["messages"][-1]["content"].endswith("4 - 0")


def test_results_of_any_size_are_cut_at_the_limit_on_tokens(tmp_path, problems, out):
    model = talker.save(tmp_path / "model", talker.call("python", code="'é' * 500_000") * 3)
    [row] = run(problems, out, model=model, tool="python,max_output=1MiB", n=1, limit=1).rows
    assert (row["finish_reason"], len(row["response_ids"])) == ("length", 1024)


def test_eight_turns_compute_each_token_once(tmp_path, problems, out):
    model = talker.save(tmp_path / "model", *[SUM] * 8)
    done = run(problems, out, model=model, tool="calculator", n=1, limit=1)
    [row], cost = done.rows, done.summary["cost"]["policy"]
    assert (row["finish_reason"], row["response"], row["reward"]) == ("tool_calls", "", 0)
    assert talker.results(row) == ["4"] * 7
    start = len(row["prompt_ids"])
    assert cost["computed"] == start + len(row["response_ids"]) - 1
    turn_starts = [start + i for i, mask in enumerate(row["loss_mask"]) if mask][::2]
    assert (cost["requested"], cost["generated"]) == (sum(turn_starts), 16)


def test_a_call_inside_reasoning_runs_only_on_request(tmp_path, problems):
    model = talker.save(tmp_path / "model", f"<think>{SUM}</think>", "Done.")
    options = {"model": model, "tool": "calculator", "n": 1, "limit": 1}
    [plain] = run(problems, tmp_path / "a", **options).rows
    [asked] = run(problems, tmp_path / "b", tool_calls_in_reasoning=True, **options).rows
    assert (talker.results(plain), talker.results(asked)) == ([], ["4"])


def test_a_config_names_tools_the_parser_and_template_variables(tmp_path, problems, out):
    model = talker.save(tmp_path / "model", "[calculator('6 * 7')]", "Done.")
    named = model / "additional_chat_templates"
    named.mkdir()
    (named / "tool_use.jinja").write_text("{{ mood }}{{ not thinks }}" + talker.TEMPLATE)
    config = tmp_path / "run.toml"
    config.write_text(
        'tool = [{kind = "calculator", max_output = "1KiB"}]\ntool_parser = "pythonic"\n'
        '[chat_template_kwargs]\nmood = "calm"\nthinks = false\n'
    )
    [row] = run(problems, out, model=model, config=config, n=1, limit=1).rows
    assert talker.results(row) == ["42"]
    tools = json.loads((out / "run.json").read_text())["tools"]
    assert row["prompt_ids"] == AutoTokenizer.from_pretrained(model).apply_chat_template(
        row["messages"][:1],
        tools=tools,
        add_generation_prompt=True,
        return_dict=False,
        mood="calm",
        thinks=False,
    )
    assert run(problems, out, model=model, config=config, n=1, limit=1).rows == [row]


def test_an_input_column_named_tool_use_is_kept(tmp_path):
    model = talker.save(tmp_path / "model", "Done.")
    use = {"turns": 5, "calls": [], "rewards": {}}
    data = write_rows(tmp_path / "rows.jsonl", [{"prompt": "Hi", "tool_use": use}])
    plain = run(data, tmp_path / "a", model=model, n=1)
    assert plain.rows[0]["tool_use"] == use
    assert "tools" not in plain.summary
    [row] = run(data, tmp_path / "b", model=model, n=1, tool="calculator").rows
    assert (row["input_tool_use"], row["tool_use"]["turns"]) == (use, 1)


def test_bad_tools_kwargs_are_named_by_their_row(tiny, tmp_path, out):
    data = tmp_path / "rows.csv"
    with data.open("w") as file:
        cells = ['{"calculator": {"a": 1}}', "", "{'calculator': {}}"]
        csv.writer(file).writerows([("prompt", "Tools Kwargs"), *(("Hi", cell) for cell in cells)])
    message = refusal("run", data, model=tiny, out=out, tool="calculator")
    assert "rows.csv, line 4: tools_kwargs is" in message
    noted = run(data, out, model=tiny, tool="python", limit=2, max_tokens=1).stderr
    assert 'rows.csv, line 2: tools_kwargs has "calculator", which no tool gets' in noted


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tool": "calc"}, "no such tool"),
        ({"tool": "python,timout=3"}, 'no setting "timout"'),
        ({"tool": "python,memory=512"}, "with a unit"),
        ({"tool": "python,interpreter=/absent"}, "no program /absent"),
        ({"tool": "calculator,max_output=1GiB"}, "must be from 64B to 1MiB"),
        ({"tool": ["calculator", "calculator"]}, "two tools are named"),
        ({"tool": "calculator", "max_turns": 0}, "--max-turns must be"),
        ({"tool": "calculator", "tool_parser": "json"}, "must be one of"),
        ({"tool": "calculator", "reward": "tool:python"}, "no tool has that name"),
        ({"reward": "tool"}, "needs a tool"),
        ({"chat_template_kwargs": "[1]"}, "a JSON object"),
        ({"chat_template_kwargs": "thinks=false"}, "a JSON object"),
        ({"chat_template_kwargs": '{"messages": []}'}, "cannot set"),
    ],
)
def test_a_bad_option_is_refused_before_the_run(tiny, problems, out, options, cause):
    assert cause in refusal("run", problems, model=tiny, out=out, **options)
    assert not out.exists()


def test_a_template_that_drops_results_is_refused_before_the_run(tiny, problems, out, tmp_path):
    template = tmp_path / "template.jinja"
    template.write_text("{% for m in messages if m.role != 'tool' %}{{ m.content }}{% endfor %}")
    options = {"model": tiny, "tool": "calculator", "chat_template": template}
    assert "drops a tool's result" in refusal("run", problems, out=out, **options)
    assert not (out / "run.json").exists()
