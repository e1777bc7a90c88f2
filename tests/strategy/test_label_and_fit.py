"""`label` on the real model, and `fit` against transformers and scikit-learn."""

import json
import random

import numpy as np
import pytest
import torch
from driver import REAL_MODEL, call, command, read_rows, refusal, run, score, write_rows
from reference import load, states
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from transformers import AutoTokenizer


def label(data, out, status=0, **options):
    call(command("label", data, out=out, **options), status)
    return read_rows(out / "labels.jsonl")


def fit(folder, rows, model, **options):
    data = write_rows(folder / "rows.jsonl", rows)
    call(command("fit", data, model=model, out=folder / "head", **options))
    description = json.loads((folder / "head" / "head.json").read_text())
    return description, load_file(folder / "head" / "head.safetensors")


def test_a_given_solutions_labels_turn_at_its_wrong_step(tmp_path):
    worked = "2 + 1 = 3\n\n3 + 2 = 5\n\nThe answer is 5."
    prompt = [
        {"role": "user", "content": "Start with 2. Add 1. Add 2."},
        {"role": "assistant", "content": worked},
        {"role": "user", "content": "Start with 4. Add 1. Add 2."},
    ]
    solution = ["4 + 1 = 5", "5 + 2 = 61", "The answer is 61."]
    rows = [
        {"prompt": prompt, "answer": 7, "steps": solution},
        {"prompt": prompt, "answer": 7, "response": "4 + 1 = 5\n\n5 + 2 = 7\n\nThe answer is 7."},
    ]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    options = {"model": REAL_MODEL, "max_tokens": 40, "temperature": 0.3, "completions": 4}
    for bisect in ({}, {"bisect": True}):
        wrong, right = label(data, tmp_path / f"out{len(bisect)}", **options, **bisect)
        assert (wrong["completions"], wrong["labels"]) == (solution, [True, False, False])
        assert right["labels"] == [True] * 3
        assert isinstance(right["prompt"], str)
    assert right["soft_labels"] == [None, None, 1]


def test_labelling_resumes_and_reads_a_run_folder(tiny, problems, tmp_path, out):
    options = {"model": tiny, "n": 2, "completions": 2, "max_tokens": 24, "step_tokens": 8}
    whole = label(problems, out, **options)
    assert [(row["id"], row["sample"]) for row in whole[:3]] == [("p0", 0), ("p0", 1), ("p1", 0)]
    rollouts = out / "rollouts.jsonl"
    rollouts.write_bytes(rollouts.read_bytes()[: rollouts.stat().st_size // 2])
    assert label(problems, out, **options) == whole
    assert "--bisect was" in refusal("label", problems, out=out, bisect=True, **options)
    assert "rollmark label made it" in refusal("run", problems, model=tiny, out=out)

    shape = {"model": tiny, "max_tokens": 20, "step_tokens": 6}
    done = run(problems, tmp_path / "run", n=2, limit=1, system="Hi", guide="confidence", **shape)
    again = label(done.folder, tmp_path / "again", completions=1, **shape)
    assert [row["id"] for row in again] == ["p0/0", "p0/1"]
    for labelled, row in zip(again, done.rows, strict=True):
        assert labelled["completions"] == row["steps"]
        assert all(labelled[key] == row[key] for key in ("prompt_ids", "response_ids", "step_ends"))
    write_rows(done.folder / "labels.jsonl", [{"mine": 1}])
    assert len(score(done.folder)) == 2


def test_a_tagged_solution_stays_as_written_and_its_tag_reaches_the_head(tiny, tmp_path, out):
    rows = [
        {"prompt": f"{i}?", "answer": 4 + i % 2, "response": "a ки\nIt is 4 ки"} for i in range(9)
    ]
    data = write_rows(tmp_path / "given.jsonl", [*rows, rows[0] | {"response": ""}])
    labelled = label(data, out, model=tiny, completions=1, max_tokens=30, step_separator="ки")
    assert [row["response"] for row in labelled] == [row["response"] for row in rows]
    assert json.loads((out / "summary.json").read_text())["pass_at_k"].keys() == {"1"}
    words, first = AutoTokenizer.from_pretrained(tiny), labelled[0]
    assert words.decode(first["response_ids"][: first["step_ends"][0]]) == "a ки\n"
    call(command("fit", out, model=tiny, out=tmp_path / "head"))
    [row] = score(data, reward=f"head:{tmp_path / 'head'}", limit=1)
    assert len(row["scores"]["head"]["steps"]) == 2


def test_a_broken_reference_fails_its_problem_and_gets_no_label(tiny, tmp_path, out):
    rows = [{"prompt": "a", "answer": "1/0"}, {"prompt": "b", "answer": 1}]
    data = write_rows(tmp_path / "rows.jsonl", rows)
    assert {row["id"] for row in label(data, out, 1, model=tiny, n=1, max_tokens=8)} == {1}


def step_rows(count):
    chance = random.Random(0)
    rows = []
    for number in range(count):
        labels = [chance.random() < 0.6 for _ in range(3)]
        steps = [chance.choice("yyyyn" if right else "nnnny") * 6 for right in labels]
        rows.append({"prompt": f"Problem {number}", "completions": steps, "labels": labels})
    return rows


@pytest.mark.parametrize(("problems", "is_noted"), [(20, True), (50, False)])
def test_fit_says_when_too_few_examples_are_held_out(tiny, tmp_path, out, problems, is_noted):
    data = write_rows(tmp_path / "rows.jsonl", step_rows(problems))
    assert ("say little" in call(command("fit", data, model=tiny, out=out)).stderr) == is_noted


@pytest.mark.parity
def test_a_step_head_is_scikit_learns_on_the_problems_that_were_not_held_out(tiny, tmp_path):
    rows = step_rows(5) * 3
    description, head = fit(tmp_path, rows, tiny)
    features = np.stack([states(tiny, row["prompt"], row["completions"]) for row in rows[:5]])
    labels = np.array([row["labels"] for row in rows[:5]])
    ours = 1 / (1 + np.exp(-(features @ head["weight"][0] + head["bias"])))

    def fitted_without(problem):
        kept = np.arange(5) != problem
        x, y = features[kept].reshape(12, -1), labels[kept].reshape(12)
        peer = LogisticRegression(C=1 / (12 * description["penalty"]), tol=1e-10, max_iter=9999)
        peer.fit((x - x.mean(0)) / x.std(0), y)
        return peer.predict_proba((features.reshape(15, -1) - x.mean(0)) / x.std(0))[:, 1]

    [held] = [i for i in range(5) if np.allclose(fitted_without(i), ours.flatten(), atol=2e-3)]
    figures = description["held_out"]
    assert (description["examples"], figures["examples"]) == (36, 9)
    assert figures["accuracy"] == pytest.approx(((ours[held] > 0.5) == labels[held]).mean())
    assert figures["brier"] == pytest.approx(((ours[held] - labels[held]) ** 2).mean(), abs=1e-4)

    asked = [{"prompt": row["prompt"], "steps": row["completions"]} for row in rows[:5]]
    scored = score(write_rows(tmp_path / "asked.jsonl", asked), reward=f"head:{tmp_path / 'head'}")
    assert np.allclose([row["scores"]["head"]["steps"] for row in scored], ours, atol=1e-4)


@pytest.mark.parity
def test_fit_takes_the_mean_state_where_the_end_of_a_response_tells_nothing(tiny, tmp_path):
    chance = random.Random(0)
    rows = []
    for number in range(400):
        is_right = chance.random() < 0.5
        start = chance.choices("yn", [3, 2] if is_right else [2, 3], k=12)
        noise = chance.choices("abcdefgh", k=8)
        rows.append(
            {"prompt": f"{number % 5}", "response": "".join(start + noise), "label": is_right}
        )
    description, head = fit(tmp_path, rows, tiny, pooling="mean")
    scored = score(tmp_path / "rows.jsonl", reward=f"head:{tmp_path / 'head'}")

    words = AutoTokenizer.from_pretrained(tiny)
    turn = [{"role": "user", "content": rows[0]["prompt"]}]
    prompt = words.apply_chat_template(turn, add_generation_prompt=True)["input_ids"]
    response = [*words.encode(rows[0]["response"], add_special_tokens=False), words.eos_token_id]
    with torch.no_grad():
        hidden = load(tiny).model(torch.tensor([prompt + response])).last_hidden_state[0]
    logit = hidden[len(prompt) :].mean(0).numpy() @ head["weight"][0] + head["bias"][0]
    assert scored[0]["reward"] == pytest.approx(1 / (1 + np.exp(-logit)), abs=1e-3)

    areas = [
        roc_auc_score([row["label"] for row in own], [row["reward"] for row in own])
        for own in (scored[problem::5] for problem in range(5))
    ]
    assert pytest.approx(description["held_out"]["auroc_within_problem"], abs=2e-3) in areas
    (tmp_path / "auto").mkdir()
    assert fit(tmp_path / "auto", rows, tiny)[0]["pooling"] == "mean"


@pytest.mark.parametrize(("options", "kind"), [({}, "outcome"), ({"strategy": "mcts"}, "step")])
def test_a_run_folder_brings_its_own_labels(dice, throws, tmp_path, out, options, kind):
    with throws.open("a") as file:
        file.write(json.dumps({"id": 99, "prompt": "Broken", "answer": "1/0"}) + "\n")
    run(throws, out, 1, model=dice, **options)
    printed = call(command("fit", out, model=dice, out=tmp_path / "head")).stdout
    assert kind in printed and "AUROC" in printed


@pytest.mark.parity
def test_a_reward_head_learns_a_preference(tiny, tmp_path):
    rows = [
        {"prompt": f"{i}", "chosen": f"yes {i} yes", "rejected": f"no {i} no"} for i in range(40)
    ]
    description, head = fit(tmp_path, rows, tiny, pooling="last")
    assert (description["kind"], description["base_model"]) == ("reward", str(tiny))
    assert description["held_out"]["accuracy"] == 1
    asked = write_rows(tmp_path / "asked.jsonl", [{"prompt": "7", "response": "maybe"}])
    [row] = score(asked, reward=f"head:{tmp_path / 'head'}")
    expected = states(tiny, "7", ["maybe"])[0] @ head["weight"][0]
    assert row["reward"] == pytest.approx(expected, abs=1e-3)
    again = refusal("fit", tmp_path / "rows.jsonl", model=tiny, out=tmp_path / "head")
    assert "already holds" in again


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row | {"labels": [False] * 3} for row in step_rows(9)], "one class"),
        (step_rows(4), "needs 5"),
        (
            [{"prompt": f"{i}", "responses": ["a", "b"], "scores": [1, 1]} for i in range(9)],
            "for 0",
        ),
    ],
)
def test_labels_that_teach_nothing_are_refused(tiny, tmp_path, out, rows, cause):
    data = write_rows(tmp_path / "rows.jsonl", rows)
    assert cause in refusal("fit", data, model=tiny, out=out)
    assert not out.exists()
