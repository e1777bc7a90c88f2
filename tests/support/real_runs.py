"""What must hold on any real server. `server` is the options that name it."""

import reference
import talker
import torch
from driver import REAL_MODEL, ROOT, WORD_PROBLEMS, run
from transformers import AutoTokenizer


def largest_error(rows):
    """From transformers in f32, over the sampled ids that have a log-probability."""
    given = [
        (value if is_sampled and value is not None else torch.nan)
        for row in rows
        for value, is_sampled in zip(row["logprobs"], row["loss_mask"], strict=True)
    ]
    errors = (torch.tensor(given) - reference.logprobs(reference.load(REAL_MODEL), rows)).abs()
    sampled = sum(sum(row["loss_mask"]) for row in rows)
    assert errors.isfinite().sum() > 0.8 * sampled
    largest = errors.nan_to_num().max().item()
    print(f"largest error {largest:.1e} over {errors.isfinite().sum()} of {sampled} sampled ids")
    return largest


def sampling(out, server):
    rows = run(WORD_PROBLEMS, out, model=REAL_MODEL, n=4, limit=2, max_tokens=24, **server).rows
    assert len({tuple(row["response_ids"]) for row in rows}) == 8
    return rows


def tool_conversation(out, server):
    data = ROOT / "examples" / "calculator.jsonl"
    options = {"tool": "calculator", "n": 2, "limit": 1, "max_tokens": 96, "temperature": 0.2}
    rows = run(data, out, model=REAL_MODEL, **options, **server).rows
    words = AutoTokenizer.from_pretrained(REAL_MODEL)
    for row in rows:
        assert talker.statuses(row) == ["ok"] and row["reward"] == 1
        assert torch.tensor(row["loss_mask"]).unique_consecutive().tolist() == [1, 0, 1]
        text = words.decode(row["prompt_ids"] + row["response_ids"])
        assert text + "\n" == words.apply_chat_template(row["messages"], tokenize=False)
    return rows


def beam_search(out, server):
    options = {"n": 4, "width": 2, "step_separator": ".", "step_tokens": 16, "max_steps": 3}
    options |= {"strategy": "beam", "guide": "confidence", "limit": 1}
    rows = run(WORD_PROBLEMS, out, model=REAL_MODEL, **options, **server).rows
    assert len(rows) == 4 and max(len(row["steps"]) for row in rows) == 3
    words = AutoTokenizer.from_pretrained(REAL_MODEL)
    for row in rows:
        for step, end in zip(row["steps"], row["step_ends"], strict=True):
            text = words.decode(row["response_ids"][:end], skip_special_tokens=True)
            assert text.rstrip(". \n").endswith(step)
    return rows


RUNS = [sampling, tool_conversation, beam_search]
