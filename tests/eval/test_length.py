"""A reward's liking for length."""

import pytest
from driver import evaluate, read_rows, score, write_rows
from scipy import stats


def test_the_figures_are_those_of_the_scored_pairs(shared):
    data = shared / "preferences" / "pandalm_pairs.jsonl"
    figures = evaluate(data, reward="whitebox")["rewards"]["whitebox"]
    rows = score(data, reward="whitebox")
    assert len(rows) == 2 * len(read_rows(data))
    lengths, rewards = zip(*[(len(row["response"]), row["reward"]) for row in rows], strict=True)
    assert figures["length_correlation"] == pytest.approx(stats.spearmanr(lengths, rewards)[0])

    wins = {"longer": [], "shorter": []}
    for pair in zip(rows[::2], rows[1::2], strict=True):
        worse, better = sorted(pair, key=lambda row: row["label"])
        gap = len(better["response"]) - len(worse["response"])
        if gap and better["label"] != worse["label"]:
            wins["longer" if gap > 0 else "shorter"].append(better["reward"] > worse["reward"])
    for side, won in wins.items():
        assert figures[f"pair_accuracy_chosen_{side}"] == pytest.approx(sum(won) / len(won))


def test_right_and_wrong_responses_to_one_prompt_are_pairs(tmp_path):
    texts = {"a": True, "a b c": False, "a b c d e": True}
    rows = [{"prompt": "?", "response": text, "label": label} for text, label in texts.items()]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    figures = evaluate(data, reward="whitebox,repetition_penalty=false")["rewards"]["whitebox"]
    assert figures["pair_accuracy_chosen_longer"] == 1
    assert figures["pair_accuracy_chosen_shorter"] == 0


def test_a_constant_reward_has_no_correlation(tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", [{"prompt": "?", "chosen": "aa", "rejected": "b"}])
    figures = evaluate(data, reward="format:think")["rewards"]["format"]
    assert (figures["length_correlation"], figures["pair_accuracy_chosen_shorter"]) == (None, None)
