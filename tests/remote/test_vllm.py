"""Runs against a real vLLM, on the CPU."""

import subprocess
from pathlib import Path

import pytest
import real_runs
import reference
import reward_models
import torch
from driver import REAL_MODEL, ROOT, WORD_PROBLEMS, call, command, read_rows, run, scores_of
from huggingface_hub import hf_hub_download
from loopback import launched
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

pytestmark = pytest.mark.full

ROWS = [
    {"prompt": "What is 2 + 3?", "response": "Two and three.\n\nThat makes five.\n\nSo 5."},
    {"prompt": "Name a colour.", "response": "Blue."},
]
# vLLM's attention on a CPU takes only some sizes of head.
HEADS = {"num_attention_heads": 3, "num_key_value_heads": 3}


def serving(model, folder, *options):
    python = subprocess.check_output([ROOT / "scripts" / "vllm.sh"], text=True).strip()
    line = [python, "-m", "vllm.entrypoints.openai.api_server", "--model", model, *options]
    line += ["--dtype", "float32", "--enforce-eager"]
    settings = {"VLLM_CPU_KVCACHE_SPACE": "1", "VLLM_NO_USAGE_STATS": "1", "HF_HUB_OFFLINE": "1"}
    return launched(line, folder / "vllm.log", VLLM_HOST_IP="127.0.0.1", **settings)


def serving_real_model(folder, *options):
    for name in [
        "config.json",
        "generation_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
    ]:
        hf_hub_download(REAL_MODEL, name)
    model = Path(hf_hub_download(REAL_MODEL, "model.safetensors")).parent
    return serving(model, folder, "--max-model-len", "1024", *options)


class TestPolicy:
    @pytest.fixture(scope="class")
    @staticmethod
    def server(tmp_path_factory):
        with serving_real_model(tmp_path_factory.mktemp("vllm")) as url:
            yield {"server": url}

    @pytest.mark.parametrize("work", real_runs.RUNS)
    def test_logprobs_are_those_of_transformers(self, server, out, work):
        rows = work(out, server)
        assert real_runs.largest_error(rows) < 1e-2
        assert not any(None in row["logprobs"] for row in rows)

    def test_labelling(self, server, out):
        options = {"n": 1, "limit": 1, "completions": 2, "max_tokens": 32, "step_tokens": 12}
        call(command("label", WORD_PROBLEMS, model=REAL_MODEL, out=out, **options, **server))
        assert real_runs.largest_error(read_rows(out / "labels.jsonl")) < 1e-2


def test_processed_logprobs_from_a_server_that_was_launched_for_them(tmp_path, out):
    options = {"logprobs": "processed", "server_logprobs": "processed", "n": 1, "limit": 1}
    options |= {"temperature": 1.5, "top_k": 5, "max_tokens": 12}
    with serving_real_model(tmp_path, "--logprobs-mode", "processed_logprobs") as url:
        refused = run(WORD_PROBLEMS, out, model=REAL_MODEL, server=url, status=2)
        assert "launched to give processed" in refused.stderr
        (row,) = run(WORD_PROBLEMS, out, model=REAL_MODEL, server=url, **options).rows
    logits = reference.response_logits(reference.load(REAL_MODEL), row) / 1.5
    logits[logits < logits.topk(5).values[:, -1:]] = -torch.inf
    assert row["logprobs"] == pytest.approx(reference.chosen(logits, row).tolist(), abs=1e-2)


def test_a_reward_model_gives_transformers_score(tmp_path, words):
    folder = tmp_path / "model"
    model = reward_models.save(
        folder, AutoModelForSequenceClassification, "qwen2", num_labels=1, **HEADS
    )
    with serving(folder, tmp_path, "--runner", "pooling") as url:
        scores = scores_of(tmp_path, ROWS, f"model:{folder},server={url}")
    for row, entry in zip(ROWS, scores, strict=True):
        ids = reward_models.chat_ids(words, reward_models.turns(row["prompt"], row["response"]))
        assert entry["value"] == pytest.approx(reward_models.outputs(model, ids).item(), abs=1e-3)


@pytest.mark.parametrize("layout", ["trl", "qwen"])
def test_a_process_reward_model_gives_the_steps_of_the_embedded_engine(tmp_path, words, layout):
    folder, options = tmp_path / "model", ["--runner", "pooling"]
    if layout == "trl":
        reward_models.save(folder, AutoModelForTokenClassification, "qwen3", head_dim=32, **HEADS)
    else:
        width = reward_models.HIDDEN
        head = {"score.0.weight": (width, width), "score.0.bias": (width,)}
        head |= {"score.2.weight": (2, width), "score.2.bias": (2,)}
        name = "Qwen2ForProcessRewardModel"
        reward_models.save_with_head(folder, name, "model.", head, "qwen2", **HEADS)
        tag = words.convert_tokens_to_ids("<extra_0>")
        options += ["--pooler-config", f'{{"step_tag_id": {tag}}}']
    reward = f"prm:{folder},format={layout}"
    with serving(folder, tmp_path, *options) as url:
        served = scores_of(tmp_path, ROWS, f"{reward},server={url}")
    for entry, expected in zip(served, scores_of(tmp_path, ROWS, reward), strict=True):
        assert entry["steps"] == pytest.approx(expected["steps"], abs=1e-3)
