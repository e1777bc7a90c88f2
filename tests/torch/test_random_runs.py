"""Eviction, tools, search and BERT on random checkpoints, against transformers."""

import checkpoints
import pytest
import reference
import reward_models
import talker
import torch
from driver import run, score, values_of
from transformers import AutoModel, AutoModelForTokenClassification, BertConfig, BertTokenizer

pytestmark = pytest.mark.parity


def test_logprobs_are_exact_when_pages_are_evicted(tiny, problems, tmp_path):
    options = {"model": tiny, "n": 6, "max_tokens": 60, "ignore_eos": True, "top_p": 0.95}
    roomy = run(problems, tmp_path / "roomy", **options)
    cramped = run(problems, tmp_path / "cramped", kv_memory="400KiB", **options)
    assert (
        cramped.summary["cost"]["policy"]["computed"] > roomy.summary["cost"]["policy"]["computed"]
    )
    assert reference.largest_error(reference.load(tiny), cramped.rows) < 1e-3


@pytest.mark.parametrize("filters", [{}, {"top_k": 20, "top_p": 0.8, "min_p": 0.05}])
def test_a_seed_draws_the_cpus_tokens(tiny, problems, tmp_path, filters):
    options = {"model": tiny, "n": 8, "max_tokens": 12, "temperature": 1.5, **filters}
    found = run(problems, tmp_path / "found", **options).rows
    wanted = run(problems, tmp_path / "wanted", device="cpu", **options).rows
    same = [a["response_ids"] == b["response_ids"] for a, b in zip(found, wanted, strict=True)]
    assert sum(same) >= len(same) - 2, "rounding moves a draw only rarely"


def test_logprobs_are_exact_around_a_tools_result(tmp_path, problems, out):
    turns = talker.call("calculator", expression="2 + 2"), "It is 4."
    model = talker.save(tmp_path / "model", *turns)
    for row in run(problems, out, model=model, tool="calculator", n=2, limit=2).rows:
        assert talker.results(row) == ["4"]
        expected = reference.logprobs(reference.load(model), [row]) * torch.tensor(row["loss_mask"])
        assert (reference.stored_logprobs([row]) - expected).abs().max() < 1e-3


@pytest.mark.parametrize("strategy", ["beam", "dvts"])
def test_a_search_has_exact_logprobs_and_the_cpus_scores(tiny, problems, out, tmp_path, strategy):
    reward_models.save(tmp_path / "prm", AutoModelForTokenClassification, "qwen2", num_labels=2)
    prm = f"prm:{tmp_path / 'prm'},format=trl"
    shape = {"n": 8, "width": 2, "step_tokens": 10, "max_steps": 4, "limit": 3}
    rows = run(problems, out, model=tiny, strategy=strategy, guide=prm, **shape).rows
    assert reference.largest_error(reference.load(tiny), rows) < 1e-3
    for row, scored in zip(rows, score(out, reward=prm, device="cpu"), strict=True):
        assert row["guide"]["steps"] == pytest.approx(scored["scores"]["prm"]["steps"], abs=1e-4)


def test_a_bert_pools_texts_of_unequal_lengths(tmp_path):
    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefg"]
    words = BertTokenizer(vocab={name: number for number, name in enumerate(names)})
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    model = AutoModel.from_config(BertConfig(vocab_size=len(names), **sizes)).eval()
    checkpoints.randomise(model)
    model.save_pretrained(tmp_path / "model")
    words.save_pretrained(tmp_path / "model")

    def mean_state(text):
        return model(**words(text, return_tensors="pt"))[0][0].mean(0).detach()

    rows = [{"prompt": "a b c", "response": "d e f g a " * count} for count in (1, 3, 30)]
    expected = [float(mean_state(row["prompt"]) @ mean_state(row["response"])) for row in rows]
    found = values_of(tmp_path, rows, f"relevance:{tmp_path / 'model'}")
    assert found == pytest.approx(expected, abs=1e-3)
