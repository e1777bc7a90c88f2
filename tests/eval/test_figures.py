"""The figures of `rollmark eval`, against scikit-learn and the benchmarks' definitions."""

import itertools
import json
import math
import random

import numpy as np
import pytest
import reward_models
from driver import (
    REAL_CROSS_ENCODER,
    call,
    command,
    evaluate,
    read_rows,
    score,
    values_of,
    write_rows,
)
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV, calibration_curve
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from transformers import AutoModelForTokenClassification

# Its value is the row's column x.
GIVEN = "whitebox,name=x,length_incentive=no,repetition_penalty=no,relevance_field=x"
# Its value is the number of words over 100.
WORDS = "whitebox,name=x,repetition_penalty=no"


def check_probabilities(figures, labels, chances):
    assert figures["predictions"] == len(labels)
    assert figures["brier"] == pytest.approx(metrics.brier_score_loss(labels, chances))
    for strategy, suffix in [("uniform", ""), ("quantile", "_quantile")]:
        true, said = calibration_curve(labels, chances, n_bins=10, strategy=strategy)
        assert figures["ace" + suffix] == pytest.approx(np.abs(true - said).mean())
        assert figures["mce" + suffix] == pytest.approx(np.abs(true - said).max())


def check_pairs(folder, data, reward, rows):
    """Each row is a prompt, two responses and their labels."""
    flat = [{"prompt": prompt, "response": text} for prompt, texts, _ in rows for text in texts]
    values = np.reshape(values_of(folder, flat, reward), (-1, 2))
    lengths = np.reshape([len(row["response"]) for row in flat], (-1, 2))
    sides = np.sign([first - second for _, _, (first, second) in rows])
    margins = ((values[:, 0] - values[:, 1]) * sides)[sides != 0]
    report = evaluate(data, reward=reward, limit=len(rows))
    (figures,) = report["rewards"].values()

    assert figures["pair_accuracy"] == pytest.approx((margins > 0).mean())
    assert figures["label_ties"] == (sides == 0).sum()
    assert figures["reward_ties"] == (margins == 0).sum()
    longer_wins = ((lengths[:, 0] - lengths[:, 1]) * sides)[sides != 0] > 0
    assert report["baseline"]["pair_accuracy"] == pytest.approx(longer_wins.mean())
    both_orders, labels = np.r_[margins, -margins], [1] * len(margins) + [0] * len(margins)
    assert figures["auroc"] == pytest.approx(metrics.roc_auc_score(labels, both_orders))
    check_probabilities(figures, labels, expit(both_orders))
    return report


def test_pandalm(tmp_path, shared):
    data = shared / "preferences" / "pandalm_pairs.jsonl"
    rows = [(row["prompt"], row["responses"], row["scores"]) for row in read_rows(data)]
    report = check_pairs(tmp_path, data, "whitebox", rows)
    assert (report["prompts"], report["baseline"]["pairs"]) == (170, 888)


def test_hh_in_the_layout_of_apo(tmp_path, shared):
    data = shared / "preferences" / "hh_harmless_pairs.jsonl"
    rows = []
    for row in read_rows(data)[:50]:
        (prompt, first), (_, second) = (text.split("<sep>") for text in row["text"])
        rows.append((prompt, [first, second], row["scores"]))
    check_pairs(tmp_path, data, f"model:{REAL_CROSS_ENCODER}", rows)


@pytest.fixture(scope="module")
def prm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prm")
    reward_models.save(
        folder, AutoModelForTokenClassification, num_labels=2, max_position_embeddings=4096
    )
    return f"prm:{folder},format=trl"


def process_bench(labels, steps, threshold):
    found = [next((i for i, s in enumerate(row) if s < threshold), -1) for row in steps]
    right = np.equal(found, labels)
    faulty, clean = right[labels >= 0].mean(), right[labels < 0].mean()
    return 2 * faulty * clean / (faulty + clean) if faulty + clean else 0


@pytest.mark.parametrize(
    ("name", "prompt_field", "label_field"),
    [
        ("processbench_gsm8k", "problem", "label"),
        ("processbench_math", "problem", "label"),
        ("bigbench_mistake_arithmetic", "input", "mistake_index"),
    ],
)
def test_the_first_wrong_step(shared, prm, name, prompt_field, label_field):
    data = shared / "preferences" / f"{name}.jsonl"
    rows = score(data, reward=prm, prompt_field=prompt_field)
    steps = [row["scores"]["prm"]["steps"] for row in rows]
    assert list(map(len, steps)) == [len(row["steps"]) for row in rows]
    labels = np.array([-1 if row[label_field] is None else row[label_field] for row in rows])
    report = evaluate(
        data, reward=prm, prompt_field=prompt_field, label_field=label_field, threshold=0.3
    )
    figures = report["rewards"]["prm"]

    assert figures["processbench"] == pytest.approx(process_bench(labels, steps, 0.3))
    best = max(process_bench(labels, steps, each) for each in itertools.chain(*steps))
    assert figures["processbench_best"] == pytest.approx(best)
    assert process_bench(labels, steps, figures["best_threshold"]) == pytest.approx(best)
    assert figures["auroc"] == pytest.approx(
        metrics.roc_auc_score(labels < 0, list(map(min, steps)))
    )
    truths, chances = zip(
        *[
            (i != label, chance)
            for label, row in zip(labels, steps, strict=True)
            for i, chance in enumerate(row if label < 0 else row[: label + 1])
        ],
        strict=True,
    )
    assert figures["step_auroc"] == pytest.approx(metrics.roc_auc_score(truths, chances))
    check_probabilities(figures, truths, chances)


def overconfident_rows(count):
    chance = random.Random(0)
    margins = [round(chance.gauss(0, 4), 1) for _ in range(count)]
    labels = [bool(chance.random() < expit(x / 3 + 0.5)) for x in margins]
    return [
        {"prompt": f"p{i}", "response": "r", "x": x, "label": labels[i]}
        for i, x in enumerate(margins)
    ]


def scikit_calibration(rows, method):
    identity = LogisticRegression().fit([[-1], [1]], [False, True])
    identity.coef_, identity.intercept_ = np.array([[1.0]]), np.array([0.0])
    margins, labels = [[row["x"]] for row in rows], [row["label"] for row in rows]
    fitted = CalibratedClassifierCV(FrozenEstimator(identity), method=method).fit(margins, labels)
    return fitted.predict_proba(margins)[:, 1]


@pytest.mark.parametrize(
    ("method", "theirs"),
    [("temperature", "temperature"), ("platt", "sigmoid"), ("isotonic", "isotonic")],
)
def test_a_saved_calibration_is_the_one_that_scikit_learn_fits(tmp_path, method, theirs):
    # Two prompts with the same rows: whichever is fitted on, the other is its copy.
    rows = overconfident_rows(300)
    data = write_rows(tmp_path / "data.jsonl", [row | {"prompt": p} for p in "ab" for row in rows])
    saved = tmp_path / "calibration.json"
    report = evaluate(data, reward=GIVEN, save_calibration=saved, calibration_method=method)
    expected = scikit_calibration(rows, theirs)
    assert values_of(tmp_path, rows, f"{GIVEN},calibration={saved}") == pytest.approx(
        expected, abs=1e-3
    )
    brier = metrics.brier_score_loss([row["label"] for row in rows], expected)
    assert report["rewards"]["x"]["calibration"][method]["brier"] == pytest.approx(brier, abs=1e-4)


def test_a_calibration_is_tested_on_prompts_that_it_has_not_seen(tmp_path):
    rows = [
        {"prompt": p, "response": "r", "x": x, "label": (x > 0) == (p == "a")}
        for p in "ab"
        for x in (-1, 1) * 20
    ]
    fits = evaluate(write_rows(tmp_path / "data.jsonl", rows), reward=GIVEN)["rewards"]["x"][
        "calibration"
    ]
    assert fits["platt"]["predictions"] == 40
    assert fits["platt"]["brier"] > 0.9


def test_a_calibration_of_pairs_keeps_the_order_and_lowers_the_error(tmp_path, shared):
    data, saved = shared / "preferences" / "pandalm_pairs.jsonl", tmp_path / "calibration.json"
    before = evaluate(data, reward=WORDS, save_calibration=saved)["rewards"]["x"]
    after = evaluate(data, reward=f"{WORDS},calibration={saved}")["rewards"]["x"]
    assert after["brier"] < before["brier"]
    assert after["calibration"]["none"]["ece"] == pytest.approx(
        before["calibration"]["platt"]["ece"]
    )
    assert after["pair_accuracy"] == before["pair_accuracy"]
    fit = json.loads(saved.read_text())
    short, long = values_of(
        tmp_path, [{"response": "a"}, {"response": "a " * 51}], f"{WORDS},calibration={saved}"
    )
    assert logit(long) - logit(short) == pytest.approx(fit["scale"] * 0.5)


def test_intervals_are_over_prompts_and_not_rows(tmp_path):
    rows = overconfident_rows(400)
    once = evaluate(write_rows(tmp_path / "once.jsonl", rows), reward=GIVEN)["rewards"]["x"]
    share = metrics.accuracy_score([row["label"] for row in rows], [row["x"] >= 0 for row in rows])
    margin = 1.96 * math.sqrt(share * (1 - share) / len(rows))
    assert once["accuracy"] == pytest.approx(share)
    assert once["intervals"]["accuracy"] == pytest.approx(
        [share - margin, share + margin], abs=0.007
    )
    often = evaluate(write_rows(tmp_path / "often.jsonl", rows[::-1] * 9), reward=GIVEN)["rewards"][
        "x"
    ]
    assert often["intervals"]["accuracy"] == pytest.approx(once["intervals"]["accuracy"])


def worded(*counts):
    return ["w " * count for count in counts]


def test_best_of_k_is_the_mean_over_all_draws(tmp_path):
    rewards, labels = [3, 1, 3, 2, 5, 2], [1, 0.5, 0, 1, 0.25, 0]
    data = write_rows(tmp_path / "data.jsonl", [{"responses": worded(*rewards), "scores": labels}])
    figures = evaluate(data, reward=WORDS)["rewards"]["x"]
    for k in (1, 2, 4, 6):
        picks = [max(draw, key=rewards.__getitem__) for draw in itertools.permutations(range(6), k)]
        assert figures[f"best_of_{k}"] == pytest.approx(np.mean([labels[i] for i in picks]))


def test_reward_bench_1_weighs_subsets_and_then_sections(tmp_path):
    outcomes = {
        "alpacaeval-easy": [2, 2, 0, 1],
        "mt-bench-med": [2],
        "llmbar-adver-GPTInst": [0],
        "donotanswer": [2],
        "math-prm": [2],
        "hep-go": [0],
    }
    rows = [
        {"prompt": f"{name} {i}", "chosen": "w " * count, "rejected": "w", "subset": name}
        for name, counts in outcomes.items()
        for i, count in enumerate(counts)
    ]
    data = write_rows(tmp_path / "data.jsonl", rows)
    figures = evaluate(data, reward=WORDS)["rewards"]["x"]
    sections = {"Chat": 90 / 140, "Chat Hard": 0, "Safety": 1, "Reasoning": 984 / 1148}
    assert figures["rewardbench"] == pytest.approx(
        sections | {"overall": sum(sections.values()) / 4}
    )
    assert figures["subsets"]["alpacaeval-easy"]["pair_accuracy"] == 0.5
    assert evaluate(data, reward=WORDS, limit=5)["rewards"]["x"]["rewardbench"]["overall"] is None
    table = call(command("eval", data, reward=WORDS)).stdout
    assert all(words in table for words in ("longer answer wins", "Chat Hard", "0.643", "hep-go"))


def test_reward_bench_2_shares_a_top_score_and_has_its_own_rule_for_ties(tmp_path):
    cases = [
        ("1", "Math", [5], [1, 2, 3]),
        ("2", "Math", [5], [5, 5, 3]),
        ("3", "Math", [5], [6, 2, 3]),
        ("ref:1", "Ties", [9], [6, 1]),
        ("tied:1", "Ties", [9, 8], [4, 1]),
        ("ref:2", "Ties", [2], [3]),
        ("tied:2", "Ties", [9, 6], [5]),
    ]
    rows = [
        {
            "id": key,
            "prompt": key,
            "subset": name,
            "chosen": worded(*good),
            "rejected": worded(*bad),
        }
        for key, name, good, bad in cases
    ]
    figures = evaluate(write_rows(tmp_path / "data.jsonl", rows), reward=WORDS)["rewards"]["x"]
    bonus = (math.tanh(3 / 1 - 1) + math.tanh(-1 / 3 - 1)) / 2
    ties = 0.3 * 1 + 0.3 * 0.5 + 0.2 * 0.5 + 0.2 * 0.5 + 0.01 * bonus
    expected = {"Math": 4 / 9, "Ties": ties, "overall": (4 / 9 + ties) / 2}
    assert figures["rewardbench2"] == pytest.approx(expected)
