"""The page of `rollmark eval`."""

from browser import decimal
from driver import REAL_CROSS_ENCODER, ROOT, evaluate, read_rows, write_rows

PREFERENCES = ROOT / "examples" / "preferences.jsonl"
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
