"""The forms in which labels come, and what is wrong with them."""

import csv
import json

import pytest
from driver import ROOT, call, command, evaluate, refusal, write_rows
from reward_models import turns

PROMPT = "\n\nHuman: Why?\n\nAssistant: "
GOOD, BAD = "one two three", "one"
PAIR = {"prompt": PROMPT, "chosen": GOOD, "rejected": BAD}


@pytest.mark.parametrize(
    "row",
    [
        {"Question": PROMPT, "CHOSEN": GOOD, "Rejected": BAD},
        {"chosen": turns(PROMPT, GOOD), "rejected": turns(PROMPT, BAD)},
        {"prompt": PROMPT, "chosen": turns([], GOOD), "rejected": turns([], BAD)},
        {"chosen": PROMPT + GOOD, "rejected": PROMPT + BAD},
        {"prompt": PROMPT, "responses": [BAD, GOOD], "scores": [0, 1.0]},
        {"prompt": PROMPT, "responses": f'["{GOOD}", "{BAD}"]', "scores": "[true, false]"},
        {"text": [f"{PROMPT}<sep>{GOOD}", f"{PROMPT}<sep>{BAD}"], "scores": [1, 0]},
    ],
)
def test_each_layout_of_a_pair_gives_the_same_figures(tmp_path, tiny, row):
    rewards = ["whitebox", f"confidence:{tiny}"]
    expected = evaluate(write_rows(tmp_path / "plain.jsonl", [PAIR]), reward=rewards)
    assert evaluate(write_rows(tmp_path / "other.jsonl", [row]), reward=rewards) == expected


def write_table(path, row, spell):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [row, [v if isinstance(v, str) else spell(v) for v in row.values()]]
        )
    return path


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "?", "chosen": [GOOD], "rejected": [BAD, "b", "c"]},
        {"chosen": turns("?", GOOD), "rejected": turns("?", BAD)},
        {"prompt": [{"role": "user", "content": "?"}], "chosen": GOOD, "rejected": BAD},
    ],
)
def test_a_tables_lists_are_read_as_json_and_refused_as_python(tmp_path, tiny, row):
    rewards, table = ["whitebox", f"confidence:{tiny}"], tmp_path / "data.csv"
    expected = evaluate(write_rows(tmp_path / "data.jsonl", [row]), reward=rewards)
    assert evaluate(write_table(table, row, json.dumps), reward=rewards) == expected
    assert "Python's notation" in refusal("eval", write_table(table, row, repr), reward=rewards)


def test_true_or_false_beside_steps_is_an_outcome(tmp_path):
    rows = [{"steps": ["a", "b"], "label": 0, "is_right": truth} for truth in (True, False)]
    data = write_rows(tmp_path / "data.jsonl", rows)
    assert evaluate(data, reward="whitebox")["layout"] == "steps"
    assert evaluate(data, reward="whitebox", label_field="is_right")["layout"] == "outcomes"


@pytest.mark.parametrize("option", ["id_field", "prompt_field", "response_field", "label_field"])
def test_an_option_that_names_no_column_is_refused(tmp_path, option):
    data = write_rows(tmp_path / "data.jsonl", [PAIR])
    assert 'column "nope"' in refusal("eval", data, reward="whitebox", **{option: "nope"})


def test_each_layout_of_steps_gives_the_same_figures(tmp_path, tiny):
    steps, reward = ["a", "b"], f"prm:{tiny},format=rlhflow"
    first_wrong = [{"prompt": "?", "steps": steps, "label": label} for label in (1, None, -1)]
    each = [{"prompt": "?", "completions": steps, "labels": [True, last]} for last in (0, 1, True)]
    expected = evaluate(write_rows(tmp_path / "first.jsonl", first_wrong), reward=reward)
    assert expected["rewards"]["prm"]["predictions"] == 6
    assert evaluate(write_rows(tmp_path / "each.jsonl", each), reward=reward) == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"prompt": "?", "chosen": "a"}, '"rejected" has null'),
        ({"responses": ["a", "b"], "scores": [1]}, "each of the 2 responses"),
        ({"responses": ["a", "b"], "scores": [1, None]}, "a number for each"),
        ({"responses": ["a", "b"], "votes": [1, 0]}, "--label-field"),
        ({"text": ["a", "b"], "scores": [1, 0]}, "<sep>"),
        ({"steps": ["a", "b"], "label": 2}, "from 0 to 1"),
        ({"steps": [], "label": -1}, "not empty"),
        ({"completions": ["a", "b"], "labels": [True]}, "each of the 2 steps"),
        ({"response": "a", "label": "maybe"}, "true or false"),
        ({"response": "a", "label": 1}, "another kind"),
        ({"prompt": "?", "better": "a"}, "chosen and rejected"),
    ],
)
def test_a_bad_row_is_named_before_any_work(tmp_path, tiny, row, cause):
    data = write_rows(tmp_path / "data.jsonl", [PAIR, {"prompt": "?"} | row])
    message = refusal("eval", data, reward=f"confidence:{tiny}")
    assert "data.jsonl, line 2" in message
    assert cause in message
    assert "Loading" not in message


def test_nothing_measured_is_not_zero(tmp_path):
    data = write_rows(tmp_path / "ties.jsonl", [{"responses": ["a", "b c"], "scores": [1, 1]}])
    figures = evaluate(data, reward="whitebox")["rewards"]["whitebox"]
    names = ("pair_accuracy", "auroc", "brier", "ece", "ace", "mce_quantile")
    assert [figures[name] for name in names] == [None] * len(names)
    assert figures["calibration"]["platt"] is None
    saved = tmp_path / "calibration.json"
    result = call(command("eval", data, reward="whitebox", save_calibration=saved), status=2)
    assert "not measured" in result.stdout
    assert "was not written" in result.stderr
    assert not saved.exists()


def test_a_failed_row_is_left_out_for_that_reward_alone(tmp_path):
    rows = [{"response": "#### 4", "answer": answer, "label": True} for answer in (4, "")]
    report = evaluate(
        write_rows(tmp_path / "data.jsonl", rows), reward=["math", "whitebox"], status=1
    )
    math, whitebox = report["rewards"].values()
    assert (math["rows"], math["failed"], math["accuracy"]) == (1, 1, 1)
    assert (whitebox["rows"], report["total"]["rows"]) == (2, 1)


def test_the_shipped_pairs_have_two_subsets():
    report = evaluate(ROOT / "examples" / "preferences.jsonl", reward="whitebox")
    assert list(report["baseline"]["subsets"]) == ["advice", "facts"]
