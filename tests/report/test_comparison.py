"""Several runs on one page."""

import json

import pytest
from browser import percent
from driver import call, command, run, write_rows


@pytest.fixture
def make(says, tmp_path):
    """Runs a model that always says `number`, on rows that ask for the `answers`."""

    def start(name, number, answers, **options):
        rows = [{"prompt": f"Riddle {key}.", "answer": answer} for key, answer in answers.items()]
        (tmp_path / name).parent.mkdir(exist_ok=True)
        data = write_rows(tmp_path / f"{name}.jsonl", rows)
        return run(data, tmp_path / name, model=says(number), **{"n": 2} | options)

    return start


def test_the_figures_are_those_of_compare(sampled, searched, together, view):
    line = command("compare", sampled.folder, searched.folder, json=True)
    result = json.loads(call(line).stdout)
    report = view(together(sampled, searched), "#compare")
    change, low, high = (f"{100 * result[key]:+.1f}" for key in ["difference", "low", "high"])
    rates = [percent(result[side]["pass_at_1"]) for side in "ab"]
    counts = [str(len(result[key])) for key in ["gained", "lost"]]
    assert report.table("Against sampled") == [
        ["searched", "6", *rates, f"{change} ({low} to {high})", *counts]
    ]
    assert list(
        zip(report.texts("tbody a"), [row[1:3] for row in report.table("By problem")], strict=True)
    ) == [(one["id"], [percent(one["a"]), percent(one["b"])]) for one in result["by_problem"]]
    report.assert_every_tab_fits_a_phone()


def test_problems_are_paired_by_prompt_where_ids_differ(make, together, view):
    four = make("four", 4, {"a": 4, "b": 6, "c": 7, "d": 4})
    six = make("six", 6, {"e": 6, "b": 6, "a": 4})
    report = view(together(four, six))
    report.page.get_by_role("link", name="Compare them").click()
    assert report.table("By problem") == [
        ["1Riddle b.", "0.0%", "100.0%", "+100.0"],
        ["2 (0 in four)Riddle a.", "100.0%", "0.0%", "-100.0"],
    ]
    report.page.locator("tbody a").first.focus()
    report.press("ArrowDown", "Enter")
    report.page.reload()
    assert report.texts(".turn.given .text") == ["Riddle a."]
    assert report.texts(".answer .text") == ["It is 4."] * 2 + ["It is 6."] * 2
    assert report.texts(".answer .verdict") == ["✓ correct"] * 2 + ["✗ wrong"] * 2
    report.page.get_by_role("link", name="Sample 1").last.click()
    assert report.opened() == "Problem 2, sample 1"
    report.choose("Run", "four")
    assert report.opened() == "Problem 0, sample 1"


def test_only_like_figures_stand_side_by_side(make, together, view):
    few = make("few", 4, {"a": 4, "b": 6})
    many = make("many", 4, dict.fromkeys("abcdef", 4))
    shaped = make("shaped", 4, {"a": 4, "b": 6}, reward=["math", "whitebox,weight=0.1"])
    like = view(together(few, many)).table("Side by side")
    assert [row[5] for row in like] == ["0.500", "1.000"]
    for row, done in zip(like, [few, many], strict=True):
        tokens = done.summary["cost"]["policy"]["computed"] / done.summary["problems"]
        assert int(row[-1]) == pytest.approx(tokens, abs=0.5)
    unlike = view(together(few, shaped)).table("Side by side")
    assert [row[5] for row in unlike] == ["math", "math + 0.1 \N{MULTIPLICATION SIGN} whitebox"]


def test_runs_without_a_verifier_are_still_seen_together(make, together, view):
    runs = [make(f"{number}/out", number, {"a": 4}, reward="whitebox") for number in [4, 6]]
    report = view(together(*runs), "#compare")
    assert "no pass rates" in report.text(".notice")
    report.page.locator("tbody a").click()
    assert report.texts(".columns h2") == ["4/out", "6/out"]
    assert report.texts(".answer .text") == ["It is 4."] * 2 + ["It is 6."] * 2
    assert report.texts(".verdict") == []
    report.assert_every_tab_fits_a_phone()


def test_each_run_is_set_against_the_first(make, together, view):
    answers = {"a": 4, "b": 6, "c": 6}
    runs = [make("first", 4, answers), make("apart", 4, {"z": 4}), make("last", 6, answers)]
    (runs[2].folder / "summary.json").unlink()
    report = view(together(*runs), "#compare")
    assert [row[:4] for row in report.table("Against first")] == [["last", "3", "33.3%", "66.7%"]]
    assert report.texts(".notice") == [
        "last is not finished, so only its stored groups count.",
        "first and apart share no prompt.",
    ]
    report.page.locator("tbody a").first.click()
    assert report.texts(".columns h2") == ["first", "last"]
    report.assert_every_tab_fits_a_phone()


def test_large_runs_hold_the_same_problems_and_those_that_changed(make, together, view):
    answers = dict.fromkeys(range(700), 7) | {123: 4, 456: 6}
    four = make("four", 4, answers, n=8)
    six = make("six", 6, dict(reversed(answers.items())), n=8)
    report = view(together(four, six), "#compare")
    assert report.page.locator("tbody a").count() == 1000 // 8
    for order, prompt in [("largest gain", "Riddle 456."), ("largest loss", "Riddle 123.")]:
        report.choose("Order", order)
        report.page.locator("tbody a").first.click()
        assert report.texts(".turn.given .text") == [prompt]
        assert len(report.texts(".answer")) == 16
        report.page.go_back()


def test_equal_lines_are_all_visible(make, together, view):
    report = view(together(*[make(name, 4, {"a": 4, "b": 6}, n=4) for name in "xy"]), "#cost")
    # The runs are blue and orange. The legend is in the chart's lowest fifth.
    blue, orange = report.page.locator("canvas").evaluate(
        """canvas => {
            const area = [0, 0, canvas.width, canvas.height * 0.8];
            const { data } = canvas.getContext("2d").getImageData(...area);
            const counts = [0, 0];
            for (let at = 0; at < data.length; at += 4) {
                if (Math.abs(data[at] - data[at + 2]) > 120) counts[+(data[at] > data[at + 2])]++;
            }
            return counts;
        }"""
    )
    assert min(blue, orange) > 400
