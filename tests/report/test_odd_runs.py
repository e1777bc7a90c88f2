"""Reports of runs with markup, failures, damage or many rollouts."""

import json
import shutil

import pytest
import talker
from browser import decimal
from driver import call, command, refusal, run, score, write_rows

ABSENT = "\N{EN DASH}"
MARKUP = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)> &amp; <b>bold</b>"


def report_of(folder):
    call(command("report", folder))
    return folder / "report.html"


def assert_all_is_text(report):
    for tab in report.tabs():
        report.show(tab)
        assert report.page.locator("body img, body b, main script, header script").count() == 0


def test_markup_stays_text(tmp_path, view):
    code = f"print({MARKUP!r})"
    model = talker.save(tmp_path / "model", talker.call("python", code=code), MARKUP)
    data = write_rows(tmp_path / "rows.jsonl", [{"id": MARKUP, "prompt": MARKUP, "answer": 1}])
    rewards = ["math", "whitebox,name=<b>x"]
    done = run(data, tmp_path / "<b>out", model=model, tool="python", n=2, reward=rewards)
    report = view(done.folder / "report.html", "#rollouts")
    for kind in ["given", "tool", "assistant"]:
        assert report.texts(f".turn.{kind} .text")[-1] == MARKUP
    assert report.text("h1") == "<b>out"
    assert_all_is_text(report)


@pytest.mark.parametrize("with_tools", [False, True])
def test_a_prompts_examples_are_not_shown_as_the_models_turns(tmp_path, out, view, with_tools):
    said = [("user", "1 + 1?"), ("assistant", "It is 2."), ("user", "2 + 2?")]
    prompt = [{"role": role, "content": words} for role, words in said]
    data = write_rows(tmp_path / "rows.jsonl", [{"prompt": prompt, "answer": 4}])
    calls = [talker.call("python", code="print(4)")] if with_tools else []
    model = talker.save(tmp_path / "model", "unsaid", *calls, "It is 4.")
    run(data, out, model=model, n=1, tool=["python"] if with_tools else [])
    report = view(out / "report.html", "#rollouts")
    assert report.texts(".turn.given .text") == [words for _, words in said]
    assert report.texts(".turn.assistant .text") == ["It is 4."]
    assert report.texts(".turn.call .text") == calls


def test_an_evaluation_shows_subsets_and_where_rewards_disagree(tmp_path, view):
    """`math` follows the labels, and `whitebox` the length, which is wrong in one row."""
    words = " ".join(f"word{number}" for number in "abcdefghijklmnop")
    agreed = {"prompt": "Say 4.", "answer": 4, "chosen": f"{words} 4", "rejected": "5"}
    disputed = {"prompt": MARKUP, "answer": 4, "chosen": "4", "rejected": f"{words} 5"}
    rows = [agreed | {"subset": "plain"}] * 5 + [disputed | {"subset": MARKUP}]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    call(command("eval", data, reward=["math", "whitebox"], out=tmp_path / "new" / "page.html"))
    report = view(tmp_path / "new" / "page.html")
    subsets = report.table("By subset: pair accuracy, ties wrong")
    shown = {name: [cell.split()[0] for cell in cells] for name, *cells in subsets}
    assert shown == {"plain": ["1.000"] * 4, MARKUP: ["1.000", "0.000", "1.000", "0.000"]}
    report.show("Disagreements")
    assert MARKUP in report.texts(".dispute .turn")[0]
    assert_all_is_text(report)


def test_a_disputed_solution_shows_its_steps(tiny, tmp_path, view):
    rows = [
        {"prompt": "Add.", "steps": ["One.", "Two. " * size, "Three."], "label": 1}
        for size in [1, 2, 9]
    ]
    data, reward = write_rows(tmp_path / "rows.jsonl", rows), f"prm:{tiny},format=rlhflow"
    call(command("eval", data, reward=reward, out=tmp_path))
    shown = view(tmp_path / "report.html", "#disputes").table("Where the rewards disagree most")
    scores = score(data, reward=reward)[2]["scores"]["prm"]["steps"]
    assert ["Step 1: One.", "right", decimal(scores[0]), ABSENT] in shown
    assert ["Step 2: " + rows[2]["steps"][1], "wrong", decimal(scores[1]), ABSENT] in shown


def test_rewards_that_never_vary_do_not_disagree(problems, tmp_path, out, view):
    model = talker.save(tmp_path / "model", "It is far too hard.")
    run(problems, out, model=model, n=3, reward=["math", "whitebox"])
    assert "They disagree on no row" in view(out / "report.html", "#rewards").text()


def test_eval_leaves_a_runs_own_page(tiny, problems, out):
    before = (run(problems, out, model=tiny, max_tokens=4).folder / "report.html").read_bytes()
    call(command("eval", out, label_field="scores.math.value", reward="whitebox", out=out))
    assert (out / "report.html").read_bytes() == before and (out / "eval.html").exists()


def test_a_wholly_failed_run_names_its_cause(tiny, tmp_path, out, view):
    rows = [{"prompt": "long " * 100, "answer": 1}] * 2
    done = run(write_rows(tmp_path / "rows.jsonl", rows), out, status=1, model=tiny, n=3)
    report = view(out / "report.html")
    assert "Every rollout failed" in report.text()
    assert report.table("Failures by cause") == [[done.rows[0]["error"], "6", "100.0%"]]
    assert (report.tiles()["failed"], report.tiles()["mean reward"]) == ("6", ABSENT)
    report.show("Rollouts")
    assert done.rows[0]["error"] in report.text("article")
    assert report.texts(".list .verdict") == ["! failed"] * 6
    report.choose("Show", "wrong")
    assert report.listed() == []
    report.assert_every_tab_fits_a_phone()


@pytest.mark.parametrize("kept", [0, 5])
def test_an_unfinished_run_shows_its_whole_groups(tiny, problems, out, view, kept):
    done = run(problems, out, model=tiny, n=2, max_tokens=8, reward="confidence")
    rewards = [row["reward"] for row in done.rows[:4]]
    lines = done.bytes.splitlines(keepends=True)
    (out / "summary.json").unlink()
    (out / "rollouts.jsonl").write_bytes(b"".join(lines[:kept]) + lines[kept][:50])
    report = view(report_of(out))
    assert "This run is not finished" in report.text()
    expected = ("4", decimal(sum(rewards) / 4)) if kept else ("0", ABSENT)
    assert (report.tiles()["rollouts"], report.tiles()["mean reward"]) == expected
    report.show("Rollouts")
    assert len(report.listed()) == int(expected[0])
    report.assert_every_tab_fits_a_phone()


@pytest.mark.parametrize("damage", [{"messages": 5}, {"response_ids": [-1, 10**9]}, {"id": None}])
def test_a_damaged_row_leaves_the_others(tiny, problems, out, view, damage):
    rows = run(problems, out, model=tiny, n=2, max_tokens=8).rows
    write_rows(out / "rollouts.jsonl", [rows[0] | damage, *rows[1:]])
    assert len(view(report_of(out), "#rollouts").listed()) >= 10


def test_without_its_tokenizer_a_run_shows_ids(tiny_copy, problems, out, view):
    rows = run(problems, out, model=tiny_copy, n=1, max_tokens=8).rows
    shutil.rmtree(tiny_copy)
    report = view(report_of(out), "#rollouts")
    assert list(map(int, report.texts(".tokens span"))) == rows[0]["response_ids"]


def test_a_large_run_holds_a_stated_sample_and_counts_all(tiny, tmp_path, out, view):
    rows = [{"prompt": f"Say {number}.", "answer": 7} for number in range(600)]
    rows[321]["prompt"] *= 100
    data = write_rows(tmp_path / "rows.jsonl", rows)
    run(data, out, status=1, model=tiny, n=8, max_tokens=2)
    report = view(out / "report.html")
    assert sum(int(row[1]) for row in report.table("Learning signal")) == 600
    report.show("Rollouts")
    assert len(report.listed()) == 2000
    assert "a sample of 2,000 of the 4,800 rollouts" in report.text()
    report.choose("Show", "failed")
    assert report.listed() == [f"Problem 321, sample {sample}" for sample in range(8)]
    assert len(json.loads(report.texts("#data")[0])["runs"]) == 1


def test_report_refuses_what_is_no_run(tiny, problems, out, tmp_path):
    assert "Give the folder of a run" in refusal("report")
    assert f"{tmp_path}: it has no run.json" in refusal("report", tmp_path)
    run(problems, out, model=tiny, n=1, max_tokens=1)
    assert "up to 24 runs" in refusal("report", *[out] * 25)
    (tmp_path / "taken.html").mkdir()
    assert "it is a folder" in refusal("report", out, out=tmp_path / "taken.html")
    assert "cannot create its folder" in refusal("report", out, out=problems)


def test_given_responses_show_no_tokens_and_no_cost(tmp_path, out, view):
    said = [("a", "It is 4."), ("a", "It is 5."), ("a", "No."), ("b", "4")]
    rows = [{"id": id, "response": response, "reference": "4"} for id, response in said]
    call(command("score", write_rows(tmp_path / "rows.jsonl", rows), out=out))
    report = view(out / "report.html")
    assert report.tabs() == ["Overview", "Rollouts"]
    assert not {"Time and tokens", "Lengths", "Finish reasons"} & set(report.texts("h2"))
    report.show("Rollouts")
    assert report.texts(".list .verdict") == ["✓ correct", "✗ wrong", "✗ wrong", "✓ correct"]
    assert "token" not in report.text() and "Prompt" not in report.texts("h3")
    report.choose("Order", "shortest")
    assert report.listed()[0] == "Problem b, sample 0"
    report.assert_every_tab_fits_a_phone()


def test_a_prefill_is_shown_as_not_sampled(tiny, problems, out, view):
    run(problems, out, model=tiny, n=1, max_tokens=12, prefill="Hmm.")
    assert "".join(view(out / "report.html", "#rollouts").texts(".tokens .masked")) == "Hmm."
