"""Random LoRA adapters, saved by PEFT."""

import json
import warnings

import peft
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM


@torch.no_grad()
def save(folder, base, auto_class=AutoModelForCausalLM, tokens=None, loading=(), **settings):
    """Gives the unmerged model. `tokens` resizes the vocabulary first."""
    torch.manual_seed(1)
    model = auto_class.from_pretrained(base, dtype=torch.float32, **dict(loading))
    if tokens:
        model.resize_token_embeddings(tokens, mean_resizing=False)
    usual = {"r": 4, "lora_alpha": 6, "target_modules": "all-linear"}
    with warnings.catch_warnings():
        # PEFT warns of tied and saved embeddings, which these tests are about.
        warnings.simplefilter("ignore")
        model = peft.get_peft_model(model, peft.LoraConfig(**usual | settings))
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.add_(0.1 * torch.randn(parameter.shape))
        model.save_pretrained(folder)
    return model.eval()


def edit_config(folder, **changes):
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_tensors(file, change):
    save_file(change(load_file(file)), file.with_name("new"))
    file.with_name("new").replace(file)
