"""Calibrations, totals and intervals that would mislead."""

import pytest
from driver import call, command, evaluate, refusal, values_of, write_rows

RIGHT = {"response": "#### 4", "answer": 4, "label": True}
WRONG = {"response": "#### 5", "answer": 4, "label": False}


def numbered(rows):
    return [row | {"prompt": str(number)} for number, row in enumerate(rows)]


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_a_fit_that_loses_the_order_or_has_few_prompts_is_warned_of(tmp_path, method):
    def warnings(rows):
        data = write_rows(tmp_path / "data.jsonl", numbered(rows))
        options = {"save_calibration": tmp_path / "fit.json", "calibration_method": method}
        return call(command("eval", data, reward="whitebox", **options)).stderr

    assert "Warning" not in warnings([{"chosen": "a b", "rejected": "a"}] * 100)
    assert "not better" in warnings([{"chosen": "a", "rejected": "a b"}] * 100)
    assert "fewer than 100" in warnings([{"chosen": "a b", "rejected": "a"}] * 9)


def test_saving_overwrites_no_other_file(tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [RIGHT, WRONG])
    assert "would be lost" in refusal("eval", data, reward="math", save_calibration=data)


def test_the_printed_error_is_the_saved_files_also_with_rows_that_have_no_answer(tmp_path):
    rows = numbered([RIGHT, WRONG, RIGHT | {"response": ""}] * 40)
    data, saved = write_rows(tmp_path / "data.jsonl", rows), tmp_path / "fit.json"
    printed = evaluate(data, reward="math", save_calibration=saved)["rewards"]["math"]
    applied = evaluate(data, reward=f"math,calibration={saved}")["rewards"]["math"]
    assert applied["calibration"]["none"]["brier"] == pytest.approx(
        printed["calibration"]["platt"]["brier"]
    )
    assert values_of(tmp_path, rows[2:3], f"math,calibration={saved}") == [0]
    assert "fitted on math" in refusal("score", data, reward=f"whitebox,calibration={saved}")


def test_a_total_of_probabilities_is_one_only_if_it_is_their_mean(tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [RIGHT, WRONG])
    mean = evaluate(data, reward=["math,weight=0.5", "math,name=b,weight=0.5"])["total"]
    assert (mean["accuracy"], mean["brier"]) == (1, 0)
    negated = evaluate(data, reward="math,weight=-1")["total"]
    assert negated["auroc"] == 0
    assert "brier" not in negated


def test_few_prompts_give_no_interval(tmp_path):
    data = write_rows(tmp_path / "data.jsonl", numbered([RIGHT, WRONG] * 3))
    figures = evaluate(data, reward="math")["rewards"]["math"]
    assert figures["intervals"]["brier"] == [0, 0]
    assert figures["calibration"]["none"]["intervals"]["brier"] is None
