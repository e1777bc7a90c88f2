"""Searches as a user starts them, on the real model and on small random ones."""

import json
import subprocess
import time

import checkpoints
import pytest
import reference
import reward_models
from driver import (
    REAL_CROSS_ENCODER,
    REAL_MODEL,
    WORD_PROBLEMS,
    call,
    command,
    read_rows,
    refusal,
    run,
    score,
    write_rows,
)
from reward_models import plain
from transformers import AutoModelForTokenClassification

STEPS = {"step_separator": ".", "step_tokens": 24, "max_steps": 5}
SMALL = {"n": 4, "width": 2, "step_tokens": 6, "max_steps": 3, "limit": 2}


@pytest.fixture(scope="module")
def prm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prm")
    reward_models.save(folder, AutoModelForTokenClassification, "qwen2", num_labels=2)
    return f"prm:{folder},format=trl"


def fit_head(folder, model):
    rows = [{"prompt": f"{i}?", "steps": ["a", f"b{i}"], "label": i % 3 - 1} for i in range(15)]
    call(command("fit", write_rows(folder / "steps.jsonl", rows), model=model, out=folder / "head"))
    return f"head:{folder / 'head'}"


def trees(done):
    return read_rows(done.folder / "trees.jsonl")


def paths(tree):
    """For each node, the steps down to it."""
    found = []
    for node in tree["nodes"]:
        above = [] if node["parent"] is None else found[node["parent"]]
        found.append([*above, node["text"]] if node["text"] else above)
    return found


@pytest.mark.parametrize(("strategy", "lookahead"), [("beam", 0), ("dvts", 1), ("mcts", 0)])
def test_real_rows_have_exact_logprobs_and_the_scores_of_score(prm, out, strategy, lookahead):
    options = {"model": REAL_MODEL, "dtype": "f32", "n": 4, "width": 2, "limit": 2, **STEPS}
    done = run(WORD_PROBLEMS, out, strategy=strategy, guide=prm, lookahead=lookahead, **options)
    assert reference.largest_error(reference.load(REAL_MODEL), done.rows) < 1e-3
    nodes = {tree["id"]: paths(tree) for tree in trees(done)}
    for row, scored in zip(done.rows, score(out, reward=prm), strict=True):
        assert row["off_policy"] and all(row["steps"])
        assert row["guide"] == scored["scores"]["prm"]
        assert nodes[row["id"]][row["node"]] == row["steps"]
        placed = [value for value in row["step_rewards"] if value]
        assert placed == pytest.approx(row["guide"]["steps"], abs=1e-6)
        assert len(row["step_advantages"]) == len(row["response_ids"])
    tokens = sum(node["tokens"] for tree in trees(done) for node in tree["nodes"])
    assert done.summary["cost"]["policy"]["generated"] >= tokens


def test_a_kill_and_a_resume_give_the_same_tree_on_the_real_model(prm, tmp_path):
    options = {"model": REAL_MODEL, "strategy": "beam", "guide": prm, **SMALL, "limit": 16}
    clean = run(WORD_PROBLEMS, tmp_path / "clean", **options)
    out, small = tmp_path / "killed", {"batch_tokens": 32}
    line = command("run", WORD_PROBLEMS, out=out, **options, **small)
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        while not ((out / "rollouts.jsonl").exists() and (out / "rollouts.jsonl").stat().st_size):
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    assert (out / "rollouts.jsonl").stat().st_size < len(clean.bytes)
    resumed = run(WORD_PROBLEMS, out, **options, threads=1)
    assert resumed.bytes == clean.bytes
    assert trees(resumed) == trees(clean)
    assert resumed.summary | {"cost": None} == clean.summary | {"cost": None}


def test_a_prm_computes_each_token_of_its_tree_about_once(tiny, prm, words, problems, out):
    shape = {"n": 8, "width": 4, "step_tokens": 20, "max_steps": 6, "ignore_eos": True}
    guide = f"{prm},step_end=#"
    done = run(problems, out, model=tiny, strategy="beam", guide=guide, limit=1, **shape)
    distinct = set()
    for steps in paths(trees(done)[0]):
        ids = [words.bos_token_id, *plain(words, done.rows[0]["prompt"])]
        ids += [token for step in steps for token in plain(words, step) + plain(words, "#")]
        distinct |= {tuple(ids[:end]) for end in range(1, len(ids) + 1)}
    cost = done.summary["cost"]["guide"]
    assert len(distinct) <= cost["computed"] <= 1.1 * len(distinct)
    assert cost["requested"] > 2 * cost["computed"]
    assert cost["seconds"] > 0


@pytest.mark.parametrize("strategy", ["sample", "beam", "dvts"])
def test_a_head_on_the_policy_adds_at_most_one_token_a_step(tiny, problems, tmp_path, strategy):
    head = fit_head(tmp_path, tiny)
    options = {"n": 8, "step_tokens": 10, "max_tokens": 60, "limit": 1, "system": "Be brief."}
    done = run(problems, tmp_path / "out", model=tiny, strategy=strategy, guide=head, **options)
    nodes, cost = trees(done)[0]["nodes"], done.summary["cost"]
    assert 0 < cost["guide"]["computed"] <= len(nodes)
    in_tree = len(done.rows[0]["prompt_ids"]) + sum(node["tokens"] for node in nodes)
    assert cost["policy"]["computed"] + cost["guide"]["computed"] <= in_tree + len(nodes)
    scored = score(done.folder, reward=head)
    assert [row["scores"]["head"] for row in scored] == [row["guide"] for row in done.rows]


@pytest.mark.parametrize("guide", ["confidence", f"model:{REAL_CROSS_ENCODER}", "judge"])
def test_a_guide_of_whole_texts_steers_too(tiny, problems, out, guide):
    if guide == "judge":
        guide = f"judge:{REAL_MODEL}"
    done = run(problems, out, model=tiny, strategy="beam", guide=guide, **SMALL)
    first = [node for node in trees(done)[0]["nodes"] if node["parent"] is None]
    kept = [node["value"] for node in first if node["fate"] == "kept"]
    assert min(kept) >= max(node["value"] for node in first if node["fate"] == "pruned")
    assert all(row["step_rewards"][-1] == pytest.approx(row["guide"]["value"]) for row in done.rows)


def test_best_of_n_has_the_plain_runs_rollouts_and_selects_among_them(prm, tmp_path):
    options = {"model": REAL_MODEL, "n": 4, "limit": 6, "max_tokens": 48}
    plain_run = run(WORD_PROBLEMS, tmp_path / "plain", **options)
    done = run(WORD_PROBLEMS, tmp_path / "best", guide=prm, **options)
    for row, alone in zip(done.rows, plain_run.rows, strict=True):
        assert row | alone == row
        assert not row["off_policy"]
    groups = [done.rows[first : first + 4] for first in range(0, 24, 4)]
    for k, rules in done.summary["selection"].items():
        best = [max(group[: int(k)], key=lambda row: row["guide"]["value"]) for group in groups]
        assert rules["best_score"]["value"] == pytest.approx(sum(r["reward"] for r in best) / 6)
        assert rules["pass"] == plain_run.summary["selection"][k]["pass"]


def test_a_character_that_a_step_limit_splits_is_not_lost(tiny, problems, out):
    options = {"model": tiny, "guide": "confidence", "step_tokens": 3, "max_tokens": 200}
    rows = run(problems, out, **options).rows
    assert any(ord(letter) in range(128, 0xFFFD) for row in rows for letter in row["response"])
    for row in rows:
        assert "".join("".join(row["steps"]).split()) == "".join(row["response"].split())


def test_a_guide_that_fails_fails_its_problems_and_scores_nothing(tiny, problems, out, tmp_path):
    broken = checkpoints.save(tmp_path / "broken", rms_norm_eps=-1e9)
    done = run(problems, out, 1, model=tiny, strategy="beam", guide=f"confidence:{broken}", **SMALL)
    assert done.summary["failed"] == 8
    assert all("the guide failed" in row["error"] and row["guide"] is None for row in done.rows)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strategy": "beam"}, "needs a --guide"),
        ({"strategy": "dvts", "guide": "confidence", "n": 6}, "--width 4 does not divide --n 6"),
        ({"guide": "math"}, "never sees the reference"),
        ({"guide": "confidence,weight=2"}, "no weight"),
        ({"guide": "head:absent"}, "a folder that fit made"),
        ({"step_tokens": 0}, "--step-tokens must be"),
    ],
)
def test_a_bad_option_is_refused_before_the_run(tiny, problems, out, options, cause):
    assert cause in refusal("run", problems, model=tiny, out=out, **options)
    assert not out.exists()


def test_a_head_for_another_model_is_refused_unless_its_own_is_named(tiny, problems, tmp_path, out):
    other = checkpoints.save(tmp_path / "other", num_hidden_layers=2)
    head = fit_head(tmp_path, other)
    assert "has other weights" in refusal("run", problems, model=tiny, out=out, guide=head)
    run(problems, out, model=tiny, strategy="beam", guide=f"{head},model={other}", **SMALL)
    description = tmp_path / "head" / "head.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"format_version": 99}))
    assert "Update rollmark" in refusal("score", out, reward=head)


def test_votes_are_weighted_by_a_guides_probabilities_as_they_are(tmp_path, tiny, mock, out):
    """One 4 at 0.95 outweighs two 5s at 0.05. After a further sigmoid it would not."""

    def answer(body, reply):
        ids = checkpoints.byte_tokenizer().encode("4" if body is policy.requests[0] else "5")
        choice = {"token_ids": [*ids, 1], "logprobs": {"token_logprobs": [-1, -1]}}
        return {"choices": [choice | {"finish_reason": "stop"}]}

    def judge(body):
        has_four = checkpoints.byte_tokenizer().encode("4")[0] in body["input"]
        return {"data": [{"data": [[3 if has_four else -3]] * len(body["input"])}]}

    policy, prm = mock(edit=answer), mock(routes={"/pooling": judge})
    data = write_rows(tmp_path / "one.jsonl", [{"prompt": "2 + 2?", "answer": 4}])
    guide = f"prm:{tiny},format=trl,server={prm.url}"
    rules = run(data, out, model=tiny, server=policy.url, guide=guide, n=3).summary["selection"][
        "3"
    ]
    assert (rules["weighted_vote"]["value"], rules["majority_vote"]["value"]) == (1, 0)
