"""LoRA folders, against what PEFT computes with the adapter unmerged."""

import json
import shutil

import adapters
import checkpoints
import peft
import pytest
import reference
import reward_models
import torch
from driver import call, command, refusal, run, scores_of, values_of, write_rows
from reward_models import chat_ids, outputs, plain, turns
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    BertConfig,
    BertModel,
)

SMALL = {"n": 2, "limit": 2, "max_tokens": 12, "temperature": 1}
WEIGHTS = "adapter_model.safetensors"
TIED = {"tie_word_embeddings": True}
BIASES = {"attention_bias": True, "mlp_bias": True}
TABLES = ["embed_tokens", "lm_head"]
PATTERNS = {
    # "proj" ends no name at a dot, and of two patterns that match, the first counts.
    "rank_pattern": {r"layers\.[01]\..*q_proj": 2, "proj": 3, "q_proj": 7},
    "alpha_pattern": {"^model.layers.1.mlp.up_proj": 20, "^mlp.down_proj": 1, "v_proj": 0.5},
}
# The settings of the base, and those of the adapter.
CASES = {
    "plain": ({}, {"task_type": "CAUSAL_LM"}),
    "bf16-shards": ({"dtype": torch.bfloat16, "shard_size": "200KB"}, {}),
    "wide": ({"intermediate_size": 2100, "num_hidden_layers": 1}, {}),
    "rslora-patterns": ({}, {"use_rslora": True, **PATTERNS}),
    "one-layer": ({}, {"target_modules": ["v_proj"], "layers_to_transform": 0}),
    "biases": (BIASES, {"bias": "all", "lora_bias": True, "target_modules": ["v_proj", "up_proj"]}),
    "copies": (BIASES, {"bias": "all", "modules_to_save": ["norm", "lm_head", "layers.1.mlp"]}),
    "tables": ({}, {"target_modules": TABLES}),
    "resized": ({}, {"tokens": 270}),
    "resized-tables": ({}, {"tokens": 270, "target_modules": TABLES}),
    "tied": (TIED, {}),
    "tied-input": (TIED, {"target_modules": ["embed_tokens"]}),
    "tied-output": (TIED, {"target_modules": ["lm_head"]}),
    "tied-copy": (TIED, {"modules_to_save": ["embed_tokens"]}),
    "tied-resized": (TIED, {"tokens": 270}),
    "tied-resized-input": (TIED, {"tokens": 270, "target_modules": ["embed_tokens"]}),
    "tied-resized-copy": (TIED, {"tokens": 270, "modules_to_save": ["lm_head"]}),
    "kept-tied": (TIED, {"target_modules": ["embed_tokens"], "ensure_weight_tying": True}),
    "kept-tied-copy": (TIED, {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}),
}


@pytest.fixture(scope="module")
def trained(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter")
    return folder, adapters.save(folder, tiny)


@pytest.fixture
def adapter(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "checkpoint-100")


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parity
def test_an_adapter_matches_peft(name, tmp_path, problems, out):
    base = checkpoints.save(tmp_path / "base", **CASES[name][0])
    model = adapters.save(tmp_path / "adapter", base, **CASES[name][1])
    rows = run(problems, out, model=tmp_path / "adapter", dtype="f32", **SMALL).rows
    assert reference.largest_error(model, rows) < 1e-3


@pytest.mark.parametrize("dtype", ["bf16", "f16", "int8"])
def test_each_type_gets_the_weights_of_a_merge_in_f32(dtype, tiny, trained, problems, tmp_path):
    merged = shutil.copytree(tiny, tmp_path / "merged")
    model = peft.PeftModel.from_pretrained(reference.load(tiny), trained[0])
    model.merge_and_unload().save_pretrained(merged)

    def error(folder):
        rows = run(
            problems, tmp_path / f"of-{folder.name}", model=folder, dtype=dtype, **SMALL
        ).rows
        return reference.largest_error(trained[1], rows)

    assert error(trained[0]) < 3 * error(merged) < error(tiny)


def test_the_default_type_is_that_of_the_base(tmp_path, problems, out):
    base = checkpoints.save(tmp_path / "base", dtype=torch.bfloat16, vocab_size=4000, **TIED)
    adapters.save(tmp_path / "adapter", base, modules_to_save=TABLES)
    run(problems, out, model=tmp_path / "adapter", **SMALL)
    assert json.loads((out / "run.json").read_text())["config"]["dtype"] == "bf16"


def test_other_prefixes_match_and_a_vision_tower_is_left_out(
    tiny_copy, adapter, trained, problems, out
):
    tower = "vision_tower.layers.0.self_attn.q_proj"
    seen = {f"base_model.model.model.{tower}.lora_{x}.weight": torch.ones(4, 4) for x in "AB"}

    def renamed(tensors, old, new):
        return {name.replace(old, new): tensor for name, tensor in tensors.items()}

    adapters.edit_tensors(
        adapter / WEIGHTS, lambda t: renamed(t, ".layers.", ".language_model.layers.") | seen
    )
    assert tower in refusal("run", problems, model=adapter, out=out)
    adapters.edit_tensors(
        tiny_copy / "model.safetensors",
        lambda t: renamed(t, "model.", "transformer.") | {f"{tower}.weight": torch.ones(2, 2)},
    )
    adapters.edit_config(adapter, base_model_name_or_path=str(tiny_copy))
    assert (
        reference.largest_error(trained[1], run(problems, out, model=adapter, **SMALL).rows) < 1e-3
    )


@pytest.mark.parametrize("has_tokenizer", [False, True])
@pytest.mark.parametrize("has_template", [False, True])
def test_the_base_gives_what_a_checkpoint_lacks(
    has_tokenizer, has_template, adapter, problems, out
):
    for name in ["optimizer.pt", "rng_state.pth", "training_args.bin", "trainer_state.json"]:
        (adapter / name).write_text("not read")
    words = checkpoints.byte_tokenizer()
    if has_tokenizer:
        words.add_tokens(["What"])
        words.save_pretrained(adapter)
        (adapter / "chat_template.jinja").unlink()
    if has_template:
        words.chat_template = "Q: {{ messages[0].content }}"
        (adapter / "chat_template.jinja").write_text(words.chat_template)
    row = run(problems, out, model=adapter, **SMALL).rows[0]
    assert row["prompt_ids"] == chat_ids(words, row["messages"][:-1], add_generation_prompt=True)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("peft_type", "IA3"),
        ("peft_type", "PROMPT_TUNING"),
        ("task_type", "SEQ_2_SEQ_LM"),
        ("use_dora", True),
        ("alora_invocation_tokens", [5]),
        ("layer_replication", [[0, 2], [1, 3]]),
        ("target_parameters", ["mlp.up_proj.weight"]),
        ("trainable_token_indices", [0]),
        ("init_lora_weights", "pissa_niter_4"),
        ("init_lora_weights", "olora"),
        ("alpha_pattern", {r"q_proj\Z": 2}),
        ("a_key_of_a_later_release", 0.5),
    ],
)
def test_a_setting_that_is_not_applied_is_refused_by_name(key, value, adapter, problems, out):
    adapters.edit_config(adapter, **{key: value})
    assert f'adapter_config.json: "{key}"' in refusal("run", problems, model=adapter, out=out)


UP = "base_model.model.model.layers.0.mlp.up_proj"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t | {f"{UP}.lora_magnitude_vector": torch.ones(3)}, "lora_magnitude_vector"),
        (lambda t: {k.replace(".2.", ".3."): v for k, v in t.items()}, "layers.3."),
        (lambda t: {k: v for k, v in t.items() if k != f"{UP}.lora_B.weight"}, "lacks lora_B"),
        (lambda t: t | {f"{UP}.lora_A.weight": torch.ones(5, 96)}, "gives it the rank 4"),
        (lambda t: t | {f"{UP}.lora_B.weight": torch.ones(96, 4)}, "calls for [136, 4]"),
        (lambda t: t | {f"{UP}.lora_B.bias": torch.ones(136)}, '"lora_bias"'),
        (lambda t: {}, "no tensors"),
    ],
)
def test_a_tensor_that_does_not_fit_is_refused(change, message, adapter, problems, out):
    adapters.edit_tensors(adapter / WEIGHTS, change)
    assert message in refusal("run", problems, model=adapter, out=out)


def test_a_missing_base_and_pickled_weights_are_named(adapter, problems, out):
    (adapter / WEIGHTS).rename(adapter / "adapter_model.bin")
    assert "adapter_model.bin" in refusal("run", problems, model=adapter, out=out)
    for base, message in [("/moved/away", "no such model folder"), (adapter, "an adapter too")]:
        adapters.edit_config(adapter, base_model_name_or_path=str(base))
        error = refusal("run", problems, model=adapter, out=out)
        assert "base_model_name_or_path" in error
        assert message in error


@pytest.mark.parametrize("edited", ["alpha", "adapter", "base"])
def test_a_run_does_not_resume_on_other_weights(edited, tiny_copy, adapter, problems, out):
    adapters.edit_config(adapter, base_model_name_or_path=str(tiny_copy))
    for _ in range(2):
        run(problems, out, model=adapter, **SMALL)
    if edited == "alpha":
        adapters.edit_config(adapter, lora_alpha=7)
    else:
        file = adapter / WEIGHTS if edited == "adapter" else tiny_copy / "model.safetensors"
        adapters.edit_tensors(file, lambda t: {name: -tensor for name, tensor in t.items()})
    assert "has other content" in run(problems, out, 2, model=adapter, **SMALL).stderr


ROWS = [{"prompt": "What is 2 + 2?", "response": "Two and two.\n\nIt is 4."}]


@pytest.mark.parity
def test_a_classifier_on_a_language_model_reads_before_the_tokenizers_pad(tiny, tmp_path):
    words = checkpoints.byte_tokenizer()
    words.pad_token = words.eos_token
    loading = {"num_labels": 1, "pad_token_id": words.pad_token_id}
    kind = AutoModelForSequenceClassification
    model = adapters.save(tmp_path, tiny, kind, loading=loading, task_type="SEQ_CLS")
    words.save_pretrained(tmp_path)
    expected = outputs(model, chat_ids(words, turns(**ROWS[0]))).item()
    assert values_of(tmp_path, ROWS, f"model:{tmp_path}") == pytest.approx([expected], abs=1e-3)
    data = tmp_path / "rows.jsonl"
    assert "does not write text" in refusal("run", data, model=tmp_path, out=tmp_path / "out")


def test_a_token_classifier_is_a_process_reward(tiny, tmp_path):
    kind = AutoModelForTokenClassification
    model = adapters.save(tmp_path, tiny, kind, task_type="TOKEN_CLS", target_modules=["v_proj"])
    words = checkpoints.byte_tokenizer()
    ids = [words.bos_token_id, *plain(words, "Why?So.\n")]
    rows = [{"prompt": "Why?", "steps": ["So."]}]
    (entry,) = scores_of(tmp_path, rows, f"prm:{tmp_path},format=trl")
    assert entry["steps"] == pytest.approx([outputs(model, ids)[-1].softmax(0)[1].item()], abs=1e-3)


def as_merged(model, base, folder):
    shutil.copytree(base, folder)
    model.merge_and_unload().save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    "reward", ["confidence:{}", f"judge:{{}},labels={reward_models.MANY_LABELS}"]
)
def test_a_language_models_reward_equals_that_of_the_merged_model(reward, tmp_path):
    base = checkpoints.save(tmp_path / "base", max_position_embeddings=2048)
    model = adapters.save(tmp_path / "adapter", base, target_modules=["v_proj", "lm_head"])
    merged = as_merged(model, base, tmp_path / "merged")
    ours, theirs, before = (
        values_of(tmp_path, ROWS, reward.format(folder))
        for folder in [tmp_path / "adapter", merged, base]
    )
    assert ours == pytest.approx(theirs, abs=1e-3)
    assert ours != pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize("reward", ["relevance", "model"])
def test_an_encoders_reward_equals_that_of_the_merged_model(reward, tmp_path):
    words = checkpoints.byte_tokenizer()
    words.add_special_tokens({"cls_token": "[CLS]", "sep_token": "[SEP]"})
    encoder = BertModel(BertConfig(**checkpoints.SHAPE))
    checkpoints.randomise(encoder)
    base, adapter = tmp_path / "base", tmp_path / "adapter"
    encoder.save_pretrained(base)
    words.save_pretrained(base)
    kind, targets = AutoModelForSequenceClassification, ["value", "dense", "word_embeddings"]
    model = adapters.save(
        adapter, base, kind, loading={"num_labels": 1}, task_type="SEQ_CLS", target_modules=targets
    )
    expected = values_of(tmp_path, ROWS, f"{reward}:{as_merged(model, base, tmp_path / 'merged')}")
    assert values_of(tmp_path, ROWS, f"{reward}:{adapter}") == pytest.approx(expected, abs=1e-5)


def test_a_head_belongs_to_the_adapter_that_it_was_fitted_on(tiny, adapter, tmp_path):
    rows = [
        {
            "prompt": f"Is {i} even?",
            "completions": [f"{i} it is.", "So."],
            "labels": [i % 2 == 0] * 2,
        }
        for i in range(40)
    ]
    head = tmp_path / "head"
    call(command("fit", write_rows(tmp_path / "steps.jsonl", rows), model=adapter, out=head))
    assert 0 < values_of(tmp_path, ROWS, f"head:{head}")[0] < 1
    data = tmp_path / "rows.jsonl"
    assert "has other weights" in refusal("score", data, reward=f"head:{head},model={tiny}")
