"""Small random reward models in each published layout, and their outputs in transformers."""

import json
import string

import checkpoints
import reference
import torch
from driver import REAL_MODEL, read_rows, write_rows
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoTokenizer

HIDDEN = checkpoints.SHAPE["hidden_size"]
# So many that a random model gives them the 1% that a judge needs.
MANY_LABELS = "|".join(string.digits + string.ascii_lowercase)
BOS_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}\n\n{{ m.content | trim }}"
    "<|im_end|>{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n\n{% endif %}"
)


def tokenizer():
    """A real vocabulary, whose merges span the edges of steps and turns."""
    result = AutoTokenizer.from_pretrained(REAL_MODEL, bos_token="<|endoftext|>")
    result.add_special_tokens({"extra_special_tokens": ["<extra_0>"]})
    result.chat_template = BOS_TEMPLATE
    return result


def save(folder, auto_class, family="llama", **settings):
    words = tokenizer()
    shape = checkpoints.SHAPE | {
        "vocab_size": len(words),
        "num_hidden_layers": 2,
        "eos_token_id": 2,
    }
    torch.manual_seed(0)
    model = auto_class.from_config(AutoConfig.for_model(family, **(shape | settings)))
    checkpoints.randomise(model)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return reference.with_all_of_attention(model)


def save_with_head(folder, architecture, root, head, family="llama", **settings):
    """For classes that transformers lacks: a backbone under `root`, and these tensors' shapes."""
    backbone = save(folder, AutoModel, family, **settings)
    tensors = {name: 0.15 * torch.randn(shape) for name, shape in head.items()}
    weights = load_file(folder / "model.safetensors")
    save_file({root + name: value for name, value in weights.items()} | tensors, folder / "new")
    (folder / "new").replace(folder / "model.safetensors")
    checkpoints.edit_config(folder, architectures=[architecture])
    return backbone, tensors


def save_judge(folder, liked):
    """A random language model that nearly always writes one of these tokens."""
    weights = load_file(checkpoints.save(folder) / "model.safetensors")
    weights["model.embed_tokens.weight"][:, 0] = 10
    weights["lm_head.weight"][:, 0] = 0
    weights["lm_head.weight"][checkpoints.byte_tokenizer().convert_tokens_to_ids(liked), 0] = 4
    save_file(weights, folder / "new")
    (folder / "new").replace(folder / "model.safetensors")
    return folder


def as_unfinished_run_of_0_1(folder):
    """Keeps only the first rollout, with a score that no reward gives today."""
    row = read_rows(folder / "rollouts.jsonl")[0]
    row["reward"] = -7.0
    for entry in row["scores"].values():
        entry["value"] = -7.0
    write_rows(folder / "rollouts.jsonl", [row])
    manifest = json.loads((folder / "run.json").read_text())
    del manifest["reward_version"]
    (folder / "run.json").write_text(json.dumps(manifest))
    (folder / "summary.json").unlink()


@torch.inference_mode()
def outputs(model, ids):
    """The logits of a model with a head, and the states of one without."""
    return model(torch.tensor([ids]))[0][0]


def plain(words, text):
    return words.encode(text, add_special_tokens=False, split_special_tokens=True)


def chat_ids(words, messages, **options):
    return words.apply_chat_template(messages, return_dict=False, **options)


def turns(prompt, response):
    start = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return [*start, {"role": "assistant", "content": response}]
