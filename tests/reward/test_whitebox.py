import json
import sys
import unicodedata

import nltk
import pytest
from driver import read_rows, score, values_of, write_rows


def nltk_reward(text):
    words = nltk.wordpunct_tokenize(text)
    trigrams = list(nltk.ngrams(words, 3))
    return len(words) / 100 * (len(set(trigrams)) / len(trigrams) if trigrams else 1)


def spec_of(case):
    settings = case["flags"] | {
        "max_sequence_length": case["max_sequence_length"],
        "system": case["system"],
        "user_role": case["roles"][0],
        "assistant_role": case["roles"][1],
        "role_colon": case["role_colon"],
        "relevance_field": "relevance",
        "name": case["id"],
    }
    return "whitebox," + ",".join(f"{key}={json.dumps(value)}" for key, value in settings.items())


def test_every_combination_gives_the_published_score(shared):
    data = shared / "rewards" / "combine_expected.jsonl"
    rows = score(data, reward=[spec_of(case) for case in read_rows(data)])
    assert len(rows) == 143
    for row in rows:
        assert row["scores"][row["id"]]["value"] == pytest.approx(row["final_score"], abs=1e-12)


def test_every_character_has_the_class_that_nltk_gives_it(tmp_path):
    codes = [c for c in range(sys.maxunicode + 1) if unicodedata.category(chr(c)) != "Cs"]
    # A word character adds one token here, white space two, and any other three.
    texts = [
        " ".join(f"a{chr(code)}b" for code in codes[start : start + 500])
        for start in range(0, len(codes), 500)
    ]
    values = values_of(tmp_path, [{"response": text} for text in texts], "whitebox")
    assert values == pytest.approx([nltk_reward(text) for text in texts], abs=1e-12)


def test_a_failed_part_leaves_the_total_null_and_the_other_part_whole(tmp_path):
    rows = [{"response": "The answer is 4.", "answer": answer} for answer in (4, "")]
    rewards = ["math,weight=2", "whitebox,name=length,weight=-0.5"]
    good, bad = score(write_rows(tmp_path / "rows.jsonl", rows), reward=rewards, status=1)
    assert good["reward"] == pytest.approx(2 - 0.5 * 0.05)
    assert bad["reward"] is None
    assert bad["scores"]["length"] == {"value": 0.05, "status": "ok"}
