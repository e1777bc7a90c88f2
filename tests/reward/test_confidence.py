import pytest
import reference
import torch
from driver import REAL_MODEL, WORD_PROBLEMS, run, score, scores_of
from reward_models import chat_ids, plain
from transformers import AutoTokenizer

QUESTION = [{"role": "user", "content": "What is 6 x 7?"}]


def best_chances(model, row):
    return reference.response_logits(model, row).softmax(-1).max(-1).values


@pytest.mark.parametrize(
    ("before", "span", "after", "settings"),
    [
        ("<p>", "42", "</p>", ""),
        ("<e>6 x 7</e> so <p>", "é 42", "</p> there", ""),
        ("<p>1</p> no, <p> <p>", "42", "</p><p></p>", ""),
        ("<p>open <e>", "6 x 7", "</e>", ""),
        ("", "no tags </s> here", "", ""),
        ("<p>1</p>[[", "42", "]]", ",tags=answer|[[...]]"),
    ],
)
@pytest.mark.parity
def test_the_span_is_found_where_each_byte_is_a_token(
    tmp_path, tiny, before, span, after, settings
):
    words = AutoTokenizer.from_pretrained(tiny)
    response = before + span + after
    prompt_ids = chat_ids(words, QUESTION, add_generation_prompt=True)
    chances = best_chances(
        reference.load(tiny), {"prompt_ids": prompt_ids, "response_ids": plain(words, response)}
    )
    expected = chances[len(before) : len(before) + len(span.encode())].mean().item()
    rows = [{"prompt": QUESTION, "response": response}]
    (entry,) = scores_of(tmp_path, rows, f"confidence{settings}", model=tiny)
    assert entry["value"] == pytest.approx(expected, abs=1e-4)


def test_a_run_pays_no_extra_pass_and_score_finds_the_same_bits(tmp_path):
    options = {"model": REAL_MODEL, "dtype": "f32", "limit": 1, "n": 3, "max_tokens": 48}
    options |= {"temperature": 1.3, "top_k": 5, "system": "Reply with one number."}
    bare = run(WORD_PROBLEMS, tmp_path / "bare", reward="none", **options)
    scored = run(WORD_PROBLEMS, tmp_path / "scored", reward="confidence,max_length=8", **options)
    assert scored.stderr.count("Loading") == 1
    # A second pass would see only 8 tokens at a time, and give other scores.
    assert not any(row["scores"]["confidence"].get("truncated") for row in scored.rows)

    model = reference.load(REAL_MODEL)
    for row in scored.rows:
        chances = best_chances(model, row)
        written = chances[:-1] if row["finish_reason"] == "stop" else chances
        assert row["reward"] == pytest.approx(torch.mean(written).item(), abs=1e-3)
    again = score(bare.folder, reward="confidence", dtype="f32")
    assert [row["reward"] for row in again] == [row["reward"] for row in scored.rows]
    cut = score(bare.folder, reward="confidence,max_length=8", dtype="f32", limit=1)
    assert cut[0]["scores"]["confidence"]["truncated"]
