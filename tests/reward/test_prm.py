"""Each format of the reward `prm`, on a random checkpoint, against transformers.

A reference builds each step's prefix anew and reads its end, so it shares no search for positions.
"""

import math

import pytest
import reward_models
import torch
from driver import score, scores_of, write_rows
from reward_models import HIDDEN, chat_ids, outputs, plain, turns
from transformers import AutoModelForCausalLM, AutoModelForTokenClassification

QUESTION = "What is 6 x 7?"
STEPS = ["Six sevens are 6 * 7.", "The tag ки and кино + a\nsecond line", "So it is 42"]
PREFIXES = [STEPS[: count + 1] for count in range(len(STEPS))]
SYSTEM = "Please reason step by step, and put your final answer within \\boxed{}."


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("writer")
    return folder, reward_models.save(folder, AutoModelForCausalLM, "mistral")


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger")
    return folder, reward_models.save(
        folder, AutoModelForTokenClassification, "qwen2", num_labels=2
    )


def chance(logits, good, bad):
    return logits[[good, bad]].softmax(0)[0].item()


def check(folder, reward, expected, steps=STEPS, **options):
    rows = [
        {"prompt": QUESTION, "response": "\n\n".join(steps)},
        {"prompt": QUESTION, "steps": steps},
    ]
    for entry in scores_of(folder, rows, reward, **options):
        assert entry["steps"] == pytest.approx(expected, abs=1e-3)
        assert entry["value"] == min(entry["steps"])


def shepherd_scores(model, words):
    good, bad = words.encode(" + -")
    scores = []
    for steps in PREFIXES:
        lines = [f"Step {number}: {step} ки" for number, step in enumerate(steps, 1)]
        ids = [words.bos_token_id, *words.encode(QUESTION + " " + "\n".join(lines))]
        scores.append(chance(outputs(model, ids)[-1], good, bad))
    return scores


@pytest.mark.parity
def test_math_shepherd_is_read_at_its_own_tags_and_no_others(tmp_path, words, writer):
    folder, model = writer
    reward = f"prm:{folder},format=math-shepherd"
    expected = shepherd_scores(model, words)
    check(tmp_path, reward, expected)
    written = "\n".join(f"Step {number}: {step} ки" for number, step in enumerate(STEPS, 1))
    rows = [{"prompt": QUESTION, "response": written}]
    (entry,) = scores_of(tmp_path, rows, reward, step_separator=" ки\\n")
    assert entry["steps"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parity
def test_rlhflow_gives_in_one_pass_what_a_pass_for_each_step_gives(tmp_path, words, writer):
    folder, model = writer
    good, bad = words.encode("+") + words.encode("-")
    expected = []
    for steps in PREFIXES:
        texts = [f"{QUESTION} {steps[0]}", *steps[1:]]
        ids = chat_ids(words, [turn for text in texts for turn in turns(text, "+")])
        assert ids[-2] == good
        expected.append(chance(outputs(model, ids)[-3], good, bad))
    check(tmp_path, f"prm:{folder},format=rlhflow", expected)


@pytest.mark.parity
def test_qwen_has_a_two_layer_head_and_ignores_its_tag_in_a_step(tmp_path, words):
    shapes = {"score.0.weight": (HIDDEN, HIDDEN), "score.0.bias": (HIDDEN,)}
    shapes |= {"score.2.weight": (2, HIDDEN), "score.2.bias": (2,)}
    backbone, head = reward_models.save_with_head(
        tmp_path, "Qwen2ForProcessRewardModel", "model.", shapes, "qwen2"
    )
    reply = "".join(step + "<extra_0>" for step in STEPS)
    ids = chat_ids(words, [{"role": "system", "content": SYSTEM}, *turns(QUESTION, reply)])
    states = outputs(backbone, ids)[torch.tensor(ids) == words.convert_tokens_to_ids("<extra_0>")]
    inner = (states @ head["score.0.weight"].T + head["score.0.bias"]).relu()
    expected = (inner @ head["score.2.weight"].T + head["score.2.bias"]).softmax(1)[:, 1].tolist()
    reward = f"prm:{tmp_path},format=qwen"
    check(tmp_path, reward, expected)
    (entry,) = scores_of(tmp_path, [{"prompt": QUESTION, "response": "a<extra_0>b"}], reward)
    assert len(entry["steps"]) == 1


@pytest.mark.parity
def test_skywork_scores_each_line_and_for_given_steps_their_last(tmp_path, words):
    shapes = {"v_head.summary.weight": (1, HIDDEN), "v_head.summary.bias": (1,)}
    backbone, head = reward_models.save_with_head(
        tmp_path, "Qwen2ForRewardModel", "model.", shapes, "qwen2"
    )

    def last_line_score(text):
        ids = words.encode(words.bos_token + QUESTION + "\n")
        for line in text.split("\n"):
            ids += words.encode(line) + words.encode("\n")
        state = outputs(backbone, ids)[-1]
        return (
            (head["v_head.summary.weight"] @ state + head["v_head.summary.bias"]).sigmoid().item()
        )

    lines = "\n\n".join(STEPS).split("\n")
    rows = [
        {"prompt": QUESTION, "response": "\n".join(lines)},
        {"prompt": QUESTION, "steps": STEPS},
    ]
    by_line, by_step = scores_of(tmp_path, rows, f"prm:{tmp_path},format=skywork")
    expected = [last_line_score("\n".join(lines[: i + 1])) for i in range(len(lines))]
    assert by_line["steps"] == pytest.approx(expected, abs=1e-3)
    expected = [last_line_score("\n".join(steps)) for steps in PREFIXES]
    assert by_step["steps"] == pytest.approx(expected, abs=1e-3)


def trl_ids(words, steps, end="\n"):
    ids = [words.bos_token_id, *plain(words, QUESTION)]
    for step in steps:
        ids += plain(words, step) + plain(words, end)
    return ids


@pytest.mark.parity
def test_trl_encodes_each_part_alone(tmp_path, words, tagger):
    folder, model = tagger
    expected = [chance(outputs(model, trl_ids(words, s, " [ok]"))[-1], 1, 0) for s in PREFIXES]
    check(tmp_path, f'prm:{folder},format=trl,step_end=" [ok]"', expected)


@pytest.mark.parity
def test_a_format_can_be_described_in_a_config(tmp_path, words, writer, tagger):
    config = tmp_path / "config.toml"
    config.write_text(f"""
        [[reward]]
        kind = "prm"
        model = "{writer[0]}"
        format = "custom"
        prefix = "{{prompt}} "
        step = "Step {{number}}: {{step}} ки"
        between = "\\n"
        good = " +"
        bad = " -"
    """)
    check(tmp_path, [], shepherd_scores(writer[1], words), config=config)

    folder, model = tagger
    replies = ["".join(step + "<extra_0>" for step in steps) for steps in PREFIXES]
    inputs = [chat_ids(words, turns(QUESTION, reply)) for reply in replies]
    expected = [chance(outputs(model, ids)[-2], 1, 0) for ids in inputs]
    reward = f"prm:{folder},format=custom,chat=true,head=score,step={{step}}<extra_0>"
    check(tmp_path, reward, expected)


def test_steps_that_are_not_the_responses_are_not_scored(tmp_path, tagger):
    row = {"prompt": QUESTION, "response": "One.\nTwo."}
    rows = [row, row | {"steps": STEPS}, row | {"steps": ["One.", "Two."]}]
    alone, beside, split = scores_of(tmp_path, rows, f"prm:{tagger[0]},format=trl")
    assert beside == alone
    assert (len(alone["steps"]), len(split["steps"])) == (1, 2)


def test_a_tag_that_is_no_special_token_stays_text_too(tmp_path):
    words = reward_models.tokenizer()
    words.add_tokens(["<step>"])
    model = reward_models.save(
        tmp_path, AutoModelForTokenClassification, num_labels=2, vocab_size=len(words)
    )
    words.save_pretrained(tmp_path)
    ids = trl_ids(reward_models.tokenizer(), ["a<step>b"], "") + words.encode("<step>")
    expected = [chance(outputs(model, ids)[-1], 1, 0)]
    check(tmp_path, f"prm:{tmp_path},format=trl,step_end=<step>", expected, ["a<step>b"])


def test_the_limit_of_size_holds_for_all_steps_together(tmp_path, tagger):
    rows = [{"prompt": QUESTION, "steps": ["a" * 30000] * 100}]
    (entry,) = scores_of(tmp_path, rows, f"prm:{tagger[0]},format=trl", status=1)
    assert "2 MiB" in entry["reason"]


def test_the_four_aggregations(tmp_path, tagger):
    data = write_rows(tmp_path / "rows.jsonl", [{"prompt": QUESTION, "steps": STEPS}])
    reward = f"prm:{tagger[0]},format=trl"
    rewards = [f"{reward},aggregate={name},name={name}" for name in ("min", "last", "prod")]
    (row,) = score(data, reward=[*rewards, reward], aggregate="mean")
    steps = row["scores"]["prm"]["steps"]
    expected = [min(steps), steps[-1], math.prod(steps), sum(steps) / len(steps)]
    assert [entry["value"] for entry in row["scores"].values()] == pytest.approx(expected)


@pytest.mark.parity
def test_beyond_the_limit_each_step_still_has_its_score(tmp_path, words, tagger):
    folder, model = tagger
    steps = [f"Step {i} adds one more." for i in range(40)]
    rows = [{"prompt": QUESTION, "steps": steps}, {"prompt": QUESTION, "response": " \n"}]
    long, blank = scores_of(tmp_path, rows, f"prm:{folder},format=trl,max_length=64")
    assert len(long["steps"]) == 40
    assert long["truncated"]
    ids = trl_ids(words, steps)
    first, last = trl_ids(words, steps[:1]), ids[:16] + ids[-48:]
    expected = [chance(outputs(model, seen)[-1], 1, 0) for seen in (first, last)]
    assert [long["steps"][0], long["steps"][-1]] == pytest.approx(expected, abs=1e-3)
    assert (blank["value"], blank["status"]) == (0, "no_answer")
