"""The families beyond Llama's block, on random checkpoints, against transformers."""

import json

import checkpoints
import model_families
import peft
import pytest
import reference
from driver import refusal, run, write_rows
from model_families import FAMILIES

PROMPTS = ["Hi", "Un café ☕ coûte 3 €. " * 4, "Un café ☕ coûte 3 €. " * 2 + "Et le thé ?"]
F32 = {"dtype": "f32", "max_tokens": 40, "temperature": 1}
BEAM = {"strategy": "beam", "guide": "confidence", "n": 4, "width": 2, "step_tokens": 7}


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path / "data.jsonl", [{"prompt": text} for text in PROMPTS])


def assert_matches(model, folder, data, out, **options):
    rows = run(data, out, model=folder, **F32 | {"n": 3} | options).rows
    assert reference.largest_error(model, rows) < 1e-3


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parity
def test_sampling_and_search_match_transformers(family, data, tmp_path):
    folder = model_families.save(tmp_path / "model", family)
    model = reference.load(folder)
    assert_matches(model, folder, data, tmp_path / "plain", batch_tokens=50)
    assert_matches(model, folder, data, tmp_path / "beam", **BEAM)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("dtype", ["f32", "bf16", "int8"])
def test_the_bytes_depend_on_no_batch_thread_or_eviction(family, dtype, data, tmp_path):
    folder = model_families.save(tmp_path / "model", family)
    options = F32 | {"model": folder, "dtype": dtype, "n": 5, "ignore_eos": True}
    usual = run(data, tmp_path / "usual", **options)
    room = "300KB" if dtype == "f32" else "160KB"
    for name, other in [("rows", {"batch_tokens": 3, "threads": 1}), ("room", {"kv_memory": room})]:
        assert run(data, tmp_path / name, **options, **other).bytes == usual.bytes
    exact = reference.logprobs(reference.load(folder), usual.rows)
    # The random Qwen3.5 has twice the error of the others, and int8 has more without VNNI.
    bound = {"f32": 1e-3, "bf16": 0.1, "int8": 0.5}[dtype]
    assert (reference.stored_logprobs(usual.rows) - exact).abs().mean() < bound


@pytest.mark.parametrize("family", ["gemma3", "qwen3_5"])
@pytest.mark.parity
def test_the_text_model_of_a_multimodal_checkpoint_runs_with_its_adapter(family, data, tmp_path):
    model = model_families.save_multimodal(tmp_path / "model", family)
    assert_matches(model, tmp_path / "model", data, tmp_path / "base")
    model.name_or_path = str(tmp_path / "model")
    lora = peft.LoraConfig(target_modules="all-linear", init_lora_weights=False)
    adapted = peft.get_peft_model(model, lora).eval()
    adapted.save_pretrained(tmp_path / "adapter")
    assert_matches(adapted, tmp_path / "adapter", data, tmp_path / "adapted")


@pytest.mark.parametrize("is_fused", [False, True])
@pytest.mark.parity
def test_experts_load_from_either_layout(is_fused, data, tmp_path, out):
    folder = model_families.save(tmp_path / "model", "qwen3_moe", norm_topk_prob=False)
    model = reference.load(folder)
    model.save_pretrained(folder, save_original_format=not is_fused)
    assert (b"experts.gate_up_proj" in (folder / "model.safetensors").read_bytes()) == is_fused
    assert_matches(model, folder, data, out)


def test_an_index_may_list_as_many_tensors_as_many_experts_have(data, tmp_path, out):
    folder = checkpoints.save(tmp_path / "model", shard_size="200KB")
    model = reference.load(folder)
    index = json.loads((folder / "model.safetensors.index.json").read_text())
    shard = next(iter(index["weight_map"].values()))
    index["weight_map"] |= {f"expert.{number}": shard for number in range(40000)}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert_matches(model, folder, data, out)


@pytest.mark.parity
def test_longrope_changes_its_factors_where_the_sequence_outgrows_the_first_context(
    data, tmp_path, out
):
    factors = {
        "short_factor": [1 + i / 9 for i in range(9)],
        "long_factor": [2.0 + i for i in range(9)],
    }
    scaling = {"rope_type": "longrope", "rope_theta": 500.0, **factors}
    folder = model_families.save(
        tmp_path / "model", "phi3", rope_parameters=scaling, original_max_position_embeddings=40
    )
    rows = run(data, out, model=folder, n=2, ignore_eos=True, **F32).rows
    assert len(rows[0]["prompt_ids"]) < 40 < len(rows[0]["prompt_ids"] + rows[0]["response_ids"])
    # Each token as transformers computes it from the tokens before it alone.
    single_tokens = [
        {
            "prompt_ids": row["prompt_ids"] + row["response_ids"][:i],
            "response_ids": [token],
            "logprobs": [row["logprobs"][i]],
        }
        for row in rows[:3]
        for i, token in enumerate(row["response_ids"])
    ]
    assert reference.largest_error(reference.load(folder), single_tokens) < 1e-3


@pytest.mark.parametrize(
    ("family", "old"),
    [
        (
            "gemma3_text",
            {
                "rope_theta": 900.0,
                "rope_local_base_freq": 50.0,
                "sliding_window_pattern": 2,
                "rope_scaling": {"rope_type": "linear", "factor": 4.0},
            },
        ),
        (
            "olmo3",
            {
                "rope_theta": 5e5,
                "num_hidden_layers": 4,
                "rope_scaling": {
                    "rope_type": "yarn",
                    "factor": 4.0,
                    "original_max_position_embeddings": 64,
                },
            },
        ),
        ("gemma2", {"rope_theta": 900.0}),
        ("smollm3", {}),
        ("qwen3_5_text", {"full_attention_interval": 2}),
    ],
)
def test_older_and_sparser_configs_mean_what_they_mean_to_transformers(
    family, old, data, tmp_path, out
):
    layers = {"num_hidden_layers": 4, "layer_types": None} if family == "olmo3" else {}
    folder = model_families.save(tmp_path / "model", family, **layers)
    left_out = (
        "rope_parameters",
        "layer_types",
        "no_rope_layers",
        "_sliding_window_pattern",
        "tie_word_embeddings",
        "rms_norm_eps",
        "hidden_activation",
        "attn_logit_softcapping",
        "partial_rotary_factor",
    )
    checkpoints.edit_config(folder, remove=left_out, **old)
    assert_matches(reference.load(folder), folder, data, out)


@pytest.mark.parametrize(
    ("family", "key", "value"),
    [
        ("gemma3_text", "use_bidirectional_attention", True),
        ("gemma2", "hidden_activation", "relu"),
        ("granite", "partial_rotary_factor", 0.5),
        ("olmo3", "layer_types", ["chunked_attention"] * 3),
        ("qwen3_moe", "num_experts_per_tok", 7),
        ("qwen3_5_text", "linear_num_value_heads", 3),
    ],
)
def test_a_setting_that_is_not_implemented_is_refused_by_name(
    family, key, value, data, tmp_path, out
):
    folder = model_families.save(tmp_path / "model", family)
    checkpoints.edit_config(folder, **{key: value})
    assert f'"{key}" is' in refusal("run", data, model=folder, out=out)


@pytest.mark.parametrize("family", ["gemma3_text", "olmo3"])
def test_a_scaling_that_is_added_by_hand_keeps_the_saved_bases(family, data, tmp_path, out):
    folder = model_families.save(tmp_path / "model", family)
    checkpoints.edit_config(folder, rope_scaling={"rope_type": "linear", "factor": 2.0})
    assert_matches(reference.load(folder), folder, data, out)


def test_another_family_is_sent_to_a_server(tiny_copy, data, out):
    checkpoints.edit_config(tiny_copy, model_type="mamba")
    assert "--server" in refusal("run", data, model=tiny_copy, out=out)


def test_a_recurrent_group_computes_its_prompt_once(tmp_path, out):
    folder = model_families.save(tmp_path / "model", "qwen3_5_text")
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": PROMPTS[1]}])
    done = run(data, out, model=folder, n=16, max_tokens=10, ignore_eos=True, batch_tokens=50)
    assert done.summary["cost"]["policy"]["computed"] <= len(done.rows[0]["prompt_ids"]) + 16 * 9


@pytest.mark.full
@pytest.mark.parametrize(
    "name",
    [
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "ibm-granite/granite-3.3-2b-instruct",
        "HuggingFaceTB/SmolLM3-3B",
    ],
)
def test_published_weights_match_transformers(name, tmp_path, out):
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "Why does the sea rise?"}])
    rows = run(data, out, model=name, n=1, **F32 | {"max_tokens": 12}).rows
    assert reference.largest_error(reference.load(name), rows) < 1e-3
