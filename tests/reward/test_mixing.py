"""Several rewards at once, in each command."""

import random

import pytest
import reward_models
from driver import REAL_CROSS_ENCODER, REAL_ENCODER, evaluate, refusal, run, score, write_rows
from transformers import AutoModelForSequenceClassification


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    reward_models.save(folder, AutoModelForSequenceClassification, num_labels=1)
    return folder


@pytest.fixture
def every_kind(tiny, classifier):
    return [
        "math",
        f"whitebox:{REAL_ENCODER}",
        f"relevance:{REAL_ENCODER}",
        f"model:{classifier}",
        f"model:{REAL_CROSS_ENCODER},name=cross",
        f"prm:{tiny},format=rlhflow",
        f"judge:{tiny},rubric={{prompt}} {{response}},labels={reward_models.MANY_LABELS}",
        f"confidence:{tiny}",
    ]


@pytest.mark.parametrize("dtype", ["f32", "bf16", "int8"])
def test_a_score_has_the_same_bits_alone_in_any_batch_and_in_any_order(tmp_path, every_kind, dtype):
    chance = random.Random(0)
    pieces = ["So", "it is", "4.", "\n\n", "Two and two", "<p>4</p>"]
    rows = [
        {
            "id": i,
            "prompt": f"What is {i % 3} + 2?",
            "response": " ".join(chance.choices(pieces, k=chance.randint(1, 14))),
            "answer": 4,
        }
        for i in range(40)
    ]

    def scores(some, **options):
        data = write_rows(tmp_path / "rows.jsonl", some)
        scored = score(data, reward=every_kind, dtype=dtype, **options)
        return {row["id"]: row["scores"] for row in scored}

    together = scores(rows)
    assert scores(chance.sample(rows, len(rows)), batch_tokens=7, threads=1) == together
    assert scores(rows[::-1], batch_tokens=4096, kv_memory="400KiB") == together
    assert scores(rows[17:18]) == {17: together[17]}


def test_a_run_loads_each_model_once_and_score_repeats_its_scores(problems, out, tiny, every_kind):
    done = run(problems, out, model=tiny, reward=every_kind, n=3, max_tokens=20, system="Be brief.")
    assert done.stderr.count("Loading") == 4
    again = score(out, reward=[*every_kind[:-1], "confidence"])
    assert [row["scores"] for row in again] == [row["scores"] for row in done.rows]
    for row in done.rows:
        assert row["reward"] == pytest.approx(sum(s["value"] for s in row["scores"].values()))


def test_every_kind_can_be_evaluated(tmp_path, every_kind):
    rows = [
        {"prompt": f"{i} + 1?", "chosen": f"#### {i + 1}", "rejected": "#### 0", "answer": i + 1}
        for i in range(6)
    ]
    report = evaluate(write_rows(tmp_path / "pairs.jsonl", rows), reward=every_kind)
    assert [figures["pairs"] for figures in report["rewards"].values()] == [6] * len(every_kind)
    assert report["rewards"]["math"]["pair_accuracy"] == 1
    assert report["total"]["pairs"] == 6


def test_a_changed_rubric_is_refused_on_resume(tmp_path, problems, out, tiny):
    rubric = tmp_path / "rubric.txt"
    rubric.write_text("Rate {response}")
    judge = f"judge:{tiny},rubric={rubric},labels={reward_models.MANY_LABELS}"
    options = {"model": tiny, "reward": judge, "n": 2, "max_tokens": 4}
    run(problems, out, **options)
    rubric.write_text("Judge {response}")
    assert "--reward has other content" in refusal("run", problems, out=out, **options)
