"""`compare`, and the problems that `export` chooses by their pass rates."""

import json
import random
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from driver import PACKAGE, call, command, python, read_rows, refusal, run, write_rows
from scipy import stats


def folder_with(path, counts, n=4, name=lambda number: {}, reward="math"):
    """A run in which each problem has the given count of right responses."""
    rows = [
        {
            "prompt": f"Problem {number}",
            "answer": 1,
            "response": str(int(i < right)),
            **name(number),
        }
        for number, right in counts.items()
        for i in range(n)
    ]
    call(command("score", write_rows(path.with_suffix(".jsonl"), rows), out=path, reward=reward))
    return path


def compare(a, b, **options):
    return json.loads(call(command("compare", a, b, json=True, **options)).stdout)


@pytest.mark.parametrize("shared", [2, 3, 10, 101, 2000])
def test_the_interval_is_that_of_scipys_paired_t_test(shared, tmp_path):
    draw = random.Random(shared)
    a = {number: draw.randint(0, 4) for number in range(shared + 5)}
    # In another order, so that the rows' numbers differ.
    b = {number: draw.randint(0, 7) for number in range(shared + 7, 4, -1)}
    result = compare(folder_with(tmp_path / "a", a), folder_with(tmp_path / "b", b, n=7))
    both = sorted(a.keys() & b.keys())
    rates_a, rates_b = [a[number] / 4 for number in both], [b[number] / 7 for number in both]
    interval = stats.ttest_rel(rates_b, rates_a).confidence_interval()
    assert result["problems"] == shared
    assert result["difference"] == pytest.approx((sum(rates_b) - sum(rates_a)) / shared)
    assert [result["low"], result["high"]] == pytest.approx(list(interval), abs=1e-9)


def test_it_lists_what_was_gained_and_lost_and_says_which_is_better(tmp_path):
    def name(number):
        return {"id": f"p{number}"}

    a = folder_with(tmp_path / "a", dict(enumerate([1, 0, 2, 4, *[0] * 20])), name=name)
    b = folder_with(tmp_path / "b", dict(enumerate([2, 4, 2, 1, *[3] * 20])), name=name)
    result = compare(a, b)
    assert (result["gained"][0], result["gained"][-1], result["lost"]) == ("p1", "p0", ["p3"])
    assert "B is better" in call(command("compare", a, b)).stdout
    assert "A is better" in call(command("compare", b, a)).stdout
    assert "Neither" in call(command("compare", a, a)).stdout
    script = "import json, rollmark, sys; print(json.dumps(rollmark.compare(*sys.argv[1:])))"
    assert json.loads(python(script, arguments=[a, b]).stdout) == result


def test_equal_ids_of_other_problems_pair_only_if_asked_to(tmp_path):
    a, b = folder_with(tmp_path / "a", {0: 1}), folder_with(tmp_path / "b", {7: 3})
    assert "share no prompt" in refusal("compare", a, b)
    result = compare(a, b, by_id=True)
    assert (result["difference"], result["low"]) == (0.5, None)


def test_problems_with_one_prompt_are_told_apart_by_their_columns(tmp_path):
    def name(number):
        return {"id": number, "prompt": "Guess.", "secret": number}

    a = folder_with(tmp_path / "a", {0: 0, 1: 4, 2: 2}, name=name)
    b = folder_with(tmp_path / "b", {3: 0, 2: 2, 1: 4}, name=name)
    assert (compare(a, b)["problems"], compare(a, b)["difference"]) == (2, 0)


def test_it_goes_by_the_verifier_and_names_a_change_of_that(tmp_path):
    a = folder_with(tmp_path / "a", {0: 1, 1: 2})
    shaped = folder_with(tmp_path / "b", {0: 1, 1: 2}, reward=["math,weight=3", "whitebox"])
    assert (compare(a, shaped)["difference"], compare(a, shaped)["cautions"]) == (0, [])
    strict = folder_with(tmp_path / "c", {0: 1, 1: 2}, reward="math,strict=true")
    assert "different verifiers" in call(command("compare", a, strict)).stderr
    unjudged = folder_with(tmp_path / "d", {0: 1}, reward="whitebox")
    assert "no verifier" in refusal("compare", a, unjudged)


def test_problems_are_chosen_by_pass_rate_with_both_bounds(tmp_path):
    folder = folder_with(tmp_path / "a", dict(enumerate(range(6))), n=5)
    file = tmp_path / "some.jsonl"
    call(
        command("export", folder, format="problems", min_pass_rate=0.2, max_pass_rate=0.6, out=file)
    )
    found = [(row["prompt"], row["pass_rate"]) for row in read_rows(file)]
    assert found == [("Problem 1", 0.2), ("Problem 2", 0.4), ("Problem 3", 0.6)]
    none = {"min_pass_rate": 0.1, "max_pass_rate": 0.15}
    assert "Widen" in refusal("export", folder, format="problems", out=file, **none)
    assert "no --min-pass-rate" in refusal("export", folder, format="sft", out=file, **none)


VERL = [
    {
        "data_source": "gsm8k",
        "prompt": [{"role": "user", "content": f"What is {i}?"}],
        "reward_model": {"style": "rule", "ground_truth": str(i)},
        "extra_info": {"index": i, "tags": [{"names": ["a"] * i, "weight": i or None}] * i},
    }
    for i in range(3)
]
OWN = [
    {"Question": f"{i}?", "answer": i + 0.5, "response": "mine", "hard": i > 0} for i in range(3)
]


@pytest.mark.parametrize("rows", [VERL, OWN])
def test_exported_problems_are_the_inputs_rows(rows, tiny, tmp_path, out):
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "data.parquet")
    run(tmp_path / "data.parquet", out, model=tiny, n=2, max_tokens=1)
    expected = [row | {"pass_rate": 0} for row in rows]
    for name, read in [
        ("a.jsonl", read_rows),
        ("a.parquet", lambda f: pq.read_table(f).to_pylist()),
    ]:
        call(command("export", out, format="problems", out=tmp_path / name))
        assert read(tmp_path / name) == expected
        again = run(tmp_path / name, tmp_path / f"{name}-run", model=tiny, n=2, max_tokens=1)
        assert compare(out, again.folder)["problems"] == 3


def test_two_gains_do_not_make_a_winner(tmp_path):
    a, b = folder_with(tmp_path / "a", {0: 0, 1: 0}), folder_with(tmp_path / "b", {0: 4, 1: 4})
    assert "Too few problems" in call(command("compare", a, b)).stdout


def test_it_cautions_about_an_edited_verifier_and_another_reference(tmp_path):
    source = tmp_path / "check.py"
    rows = write_rows(tmp_path / "rows.jsonl", [{"prompt": "Hi", "response": "Hello"}])
    for name, value in [("a", "1.0"), ("b", "0")]:
        source.write_text(
            f"def check(completions, **_):\n    return [{value}] * len(completions)\n"
        )
        words = command("score", rows, out=tmp_path / name, reward=f"{source}:check,verifier=true")
        call([sys.executable, "-m", "rollmark", *words[1:]], 0, PACKAGE)
    assert "different verifiers" in compare(tmp_path / "a", tmp_path / "b")["cautions"][0]
    c = folder_with(tmp_path / "c", {0: 1})
    d = folder_with(tmp_path / "d", {0: 1}, name=lambda _: {"answer": 0})
    assert "different references" in compare(c, d)["cautions"][0]


def test_exported_problems_keep_what_only_later_rows_have(tiny, out, tmp_path):
    rows = [{"prompt_ids": [1, 5, 7], "answer": 2}, {"id": "b", "prompt": "1+1?", "answer": 2}]
    run(write_rows(tmp_path / "rows.jsonl", rows), out, model=tiny, n=1, max_tokens=2)
    call(command("export", out, format="problems", out=tmp_path / "kept.jsonl"))
    kept = [row | {"pass_rate": 0} for row in read_rows(tmp_path / "kept.jsonl")]
    assert kept == [rows[0] | {"id": 0, "pass_rate": 0}, rows[1] | {"pass_rate": 0}]
