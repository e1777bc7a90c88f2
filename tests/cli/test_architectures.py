"""Each family and variant, on a random checkpoint, against transformers."""

import math

import checkpoints
import peft
import pytest
import reference
import torch
from driver import refusal, run, write_rows
from transformers import AutoTokenizer


def rope(kind, **parameters):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, **parameters}}


ORIGINAL = {"original_max_position_embeddings": 64}
LLAMA3 = rope("llama3", factor=4.0, low_freq_factor=1.0, high_freq_factor=4.0, **ORIGINAL)
YARN = rope("yarn", factor=4.0, **ORIGINAL)
QWEN_WINDOW = {"use_sliding_window": True, "sliding_window": 21, "max_window_layers": 1}
VARIANTS = {
    "llama": {},
    "llama-full-heads": {"num_key_value_heads": 4},
    "llama-one-kv-head": {"num_key_value_heads": 1, "head_dim": 10},
    "llama-tied": {"tie_word_embeddings": True},
    "llama-biases": {"attention_bias": True, "mlp_bias": True, "rms_norm_eps": 0.01},
    "llama-linear-rope": rope("linear", factor=2.0),
    "llama-llama3-rope": LLAMA3,
    "llama-sharded": {"shard_size": "200KB"},
    "llama-f16": {"dtype": torch.float16},
    "llama-bf16": {"dtype": torch.bfloat16},
    "mistral": {"sliding_window": None, "head_dim": 32},
    "mistral-window": {"sliding_window": 13},
    "qwen2": {"tie_word_embeddings": True, "sliding_window": 5},
    "qwen2-window": QWEN_WINDOW,
    "qwen2-yarn": YARN,
    "qwen2-yarn-tuned": rope(
        "yarn", factor=4.0, beta_fast=4, beta_slow=0.5, attention_factor=1.3, **ORIGINAL
    ),
    "qwen2-yarn-mscale": rope("yarn", factor=4.0, mscale=2.0, mscale_all_dim=0.5, **ORIGINAL),
    "qwen3": {"head_dim": 128},
    "qwen3-bias-window": {"head_dim": 16, "attention_bias": True, **QWEN_WINDOW},
}
PROMPTS = ["Hi", "Un café ☕ coûte 3 €. " * 4]


def check(folder, tmp_path):
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": text} for text in PROMPTS])
    model, tokenizer = reference.load(folder), checkpoints.byte_tokenizer()
    options = {"model": folder, "dtype": "f32", "max_tokens": 40, "batch_tokens": 50}

    sampled = run(data, tmp_path / "sampled", n=3, temperature=1, **options).rows
    assert reference.largest_error(model, sampled) < 1e-3
    for row in sampled:
        chat = tokenizer.apply_chat_template(row["messages"][:-1], add_generation_prompt=True)
        assert row["prompt_ids"] == chat["input_ids"]
        assert row["response"] == tokenizer.decode(row["response_ids"], skip_special_tokens=True)
    for row in run(data, tmp_path / "greedy", n=1, temperature=0, **options).rows:
        assert row["response_ids"] == reference.greedy_ids(model, row, 40)


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parity
def test_variant_matches_transformers(name, tmp_path):
    check(checkpoints.save(tmp_path / "model", name.split("-")[0], **VARIANTS[name]), tmp_path)


@pytest.mark.parametrize("name", ["llama", "llama-llama3-rope", "qwen2-yarn", "qwen2-window"])
def test_config_layout_of_transformers_4(name, tmp_path):
    folder = checkpoints.save(tmp_path / "model", name.split("-")[0], **VARIANTS[name])
    checkpoints.to_layout_4(folder)
    check(folder, tmp_path)


def test_attention_in_both_directions_is_refused(tiny_copy, problems, out):
    checkpoints.edit_config(tiny_copy, is_causal=False)
    assert '"is_causal" is false' in refusal("run", problems, model=tiny_copy, out=out)


def test_an_adapter_beside_full_weights_is_refused(tiny_copy, problems, out):
    lora = peft.LoraConfig(target_modules=["q_proj"], init_lora_weights=False)
    peft.get_peft_model(reference.load(tiny_copy), lora).save_pretrained(tiny_copy)
    assert "merge_and_unload" in refusal("run", problems, model=tiny_copy, out=out)
    rows = write_rows(tiny_copy / "rows.jsonl", [{"prompt": "Hi", "response": "Hello"}])
    assert "merge_and_unload" in refusal("score", rows, reward=f"confidence:{tiny_copy}")


def test_infinity_and_nan_pass_in_settings_that_are_not_used(
    tiny_copy, tmp_path, problems, out, mock
):
    limits = [-math.inf, math.inf, math.nan]
    checkpoints.edit_config(tiny_copy, time_step_limit=limits, note='a \\" NaN, "Infinity"')
    check(tiny_copy, tmp_path)
    assert run(problems, out, model=tiny_copy, server=mock().url, n=1).rows


@pytest.mark.parametrize("number", ["Infinity", "NaN", "1e999"])
def test_a_setting_that_is_used_must_be_finite(tiny_copy, problems, out, number):
    path = tiny_copy / "config.json"
    path.write_text(path.read_text().replace("1e-06", number))
    message = refusal("run", problems, model=tiny_copy, out=out)
    assert "config.json" in message
    assert number in message


@pytest.mark.parametrize("family", ["llama", "mistral"])
@pytest.mark.parametrize("config", [{}, {"legacy": True}, {"add_prefix_space": False}])
def test_sentencepiece_prompts_get_the_spaces_of_transformers(
    family, config, problems, tmp_path, out
):
    folder = checkpoints.save(tmp_path / "model", family)
    checkpoints.save_sentencepiece_tokenizer(folder, **config)
    row = run(problems, out, model=folder, n=1, max_tokens=1).rows[0]
    tokenizer = AutoTokenizer.from_pretrained(folder)
    chat = tokenizer.apply_chat_template(row["messages"][:-1], add_generation_prompt=True)
    assert row["prompt_ids"] == chat["input_ids"]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parity
def test_a_16_bit_checkpoint_is_as_close_to_f32_as_in_transformers(dtype, problems, tmp_path, out):
    folder = checkpoints.save(tmp_path / "model", dtype=dtype)
    rows = run(problems, out, model=folder, n=2, max_tokens=30).rows
    exact = reference.logprobs(reference.load(folder), rows)
    theirs = (reference.logprobs(reference.load(folder, dtype), rows) - exact).abs().mean()
    assert 0 < (reference.stored_logprobs(rows) - exact).abs().mean() < theirs
