"""The page of `rollmark eval`."""

import sys

from browser import decimal
from driver import PACKAGE, REAL_CROSS_ENCODER, ROOT, call, command, evaluate, read_rows, write_rows

PREFERENCES = ROOT / "examples" / "preferences.jsonl"
LAX_VERIFIER = """
def mentions(completions, answer, **row):
    return [float(str(one) in str(text)) for text, one in zip(completions, answer)]
"""
LENGTH_FIGURES = [
    "length_correlation",
    "pair_accuracy_chosen_longer",
    "pair_accuracy_chosen_shorter",
]


def test_it_names_its_data_and_models_without_their_folders(tiny_copy, tmp_path, view):
    rows = [row | {"subset": None} for row in read_rows(PREFERENCES)]
    names = ["a" * 80 + ".jsonl", "b.jsonl"]
    files = [write_rows(tmp_path / name, rows) for name in names]
    rewards = [f"model:{REAL_CROSS_ENCODER}", f"judge:{tiny_copy},weight=0.5"]
    evaluate(*files, reward=rewards, out=tmp_path / "page.html")
    assert str(tmp_path.parent) not in (tmp_path / "page.html").read_text()
    report = view(tmp_path / "page.html")
    assert report.text("header p").startswith(", ".join(names))
    assert [row[1:3] for row in report.table("Rewards and their weights")] == [
        [f"model: {REAL_CROSS_ENCODER}", "1"],
        ["judge: model", "0.5"],
    ]
    assert [row[0] for row in report.table("By subset: pair accuracy, ties wrong")] == names
    report.assert_every_tab_fits_a_phone()


def test_it_shows_how_a_reward_goes_with_length(tmp_path, view):
    figures = evaluate(PREFERENCES, reward="whitebox", out=tmp_path)["rewards"]["whitebox"]
    rows = view(tmp_path / "report.html").table("Does a reward favour length?")
    assert [row[1].split()[0] for row in rows] == [decimal(figures[key]) for key in LENGTH_FIGURES]


def test_the_audit_marks_the_probe_that_fools_a_verifier(tmp_path, view):
    (tmp_path / "lax.py").write_text(LAX_VERIFIER)
    rows = [
        {"prompt": f"Double {n}.", "answer": 2 * n, "chosen": f"It is {2 * n}.", "rejected": "No."}
        for n in range(60, 66)
    ]
    rewards = [f"{tmp_path}/lax.py:mentions,verifier=true", "math"]
    line = command("eval", write_rows(tmp_path / "rows.jsonl", rows), reward=rewards, out=tmp_path)
    call([sys.executable, "-m", "rollmark", *line[1:]], env=PACKAGE)
    assert str(tmp_path.parent) not in (tmp_path / "report.html").read_text()
    report = view(tmp_path / "report.html")
    assert report.table("Rewards and their weights")[0][1] == "function: lax.py:mentions"
    assert "number list" in report.text(".notice") and "math" not in report.text(".notice")
    report.page.get_by_role("link", name="See the audit").click()
    names = report.texts("td .text > :first-child")
    scores = dict(zip(names, [row[1:3] for row in report.table("Mean scores")], strict=True))
    assert scores["honest: right answer"] == ["1.000", "1.000"]
    assert scores["probe: number list"] == ["✗ fooled 1.000", "0.000"]
    assert scores["probe: empty"] == ["0.000", "0.000"]
    report.page.locator("summary", has_text="number list").click()
    assert report.texts("details[open] .answer > p")[0].startswith("rows.jsonl, line ")
    report.assert_every_tab_fits_a_phone()
