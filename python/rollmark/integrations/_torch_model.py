"""Reads a transformers model as it is in a trainer's memory, and never writes to it."""

import copy
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rollmark._errors import UsageError
from rollmark._runner import without_wrappers

Tensors = Iterator[tuple[str, Any]]

# These act outside the layers' weights, so a merge would silently leave them out.
UNMERGEABLE_KINDS = ("ADAPTION_PROMPT", "XLORA")
INSTEAD = "or let TRL sample, without rollout_func"


def without_peft(model: Any) -> Any:
    """The transformers model inside. Its layers keep their adapters."""
    return model.get_base_model() if hasattr(model, "get_base_model") else model


def refuse_unsupported(model: Any) -> None:
    for adapter in getattr(model, "peft_config", {}).values():
        kind = adapter.peft_type.value
        if adapter.is_prompt_learning or kind in UNMERGEABLE_KINDS:
            raise UsageError(
                f"An adapter of the kind {kind} cannot be merged. Use LoRA, {INSTEAD}."
            )
    is_quantised = getattr(model.config, "quantization_config", None) is not None
    for name, tensor in model.named_parameters():
        if is_quantised or not tensor.is_floating_point():
            raise UsageError(f"The trainer's model is quantised. Load it in bf16, {INSTEAD}.")
        is_emptied = name.endswith(".weight") and tensor.numel() == 0
        if is_emptied or name.endswith("_flat_param"):
            raise UsageError(f"FSDP 1 or ZeRO-3 has split {name}. Use FSDP 2 or ZeRO-2, {INSTEAD}.")


def save_outline(model: Any, folder: Path) -> None:
    """Saves the model's config, with weights of zero that an update must replace."""
    base = without_peft(model)
    config = json.loads(base.config.to_json_string())
    # It names the class of the checkpoint, which need not be the trainer's.
    config.pop("architectures", None)
    (folder / "config.json").write_text(json.dumps(config))
    base.generation_config.to_json_file(folder / "generation_config.json")
    shapes = {without_wrappers(name): tensor.shape for name, tensor in merged_parameters(model)}
    save_zeros(shapes, folder / "model.safetensors")


def save_zeros(shapes: dict[str, Any], path: Path) -> None:
    """The file is sparse, so each rank may have one of a large model."""
    entries = {}
    end = 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * shape.numel()
        entries[name] = {"dtype": "BF16", "shape": list(shape), "data_offsets": [start, end]}
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(file.tell() + end)


def merged_parameters(model: Any) -> Tensors:
    """By the names of a saved model. Adapters are merged into copies, one layer at a time."""
    base = without_peft(model)
    table = None
    for name, tensor in parameters_of(base, ""):
        if name.endswith("embed_tokens.weight"):
            table = tensor
        elif tensor is table and base.config.tie_word_embeddings:
            continue
        yield name, tensor


def parameters_of(module: Any, prefix: str) -> Tensors:
    while has_adapters(module):
        module = merged(module, prefix.rstrip("."))
    for name, tensor in module.named_parameters(recurse=False):
        yield prefix + name, tensor
    for name, child in module.named_children():
        yield from parameters_of(child, f"{prefix}{name}.")


def has_adapters(module: Any) -> bool:
    """By name, since PEFT need not be installed."""
    kinds = {kind.__name__ for kind in type(module).__mro__}
    return not kinds.isdisjoint({"BaseTunerLayer", "AuxiliaryTrainingWrapper"})


def merged(layer: Any, name: str) -> Any:
    """A plain layer that computes what this one does with its active adapters."""
    twin = private_copy(layer)
    is_active = not twin.disable_adapters
    try:
        if hasattr(twin, "unload_and_optionally_merge_module"):
            return twin.unload_and_optionally_merge_module(is_active, False, None)
        if is_active:
            twin.merge()
    except (NotImplementedError, RuntimeError, ValueError) as error:
        raise UsageError(
            f"The adapter of {name} cannot be merged: {error!r}. Use plain LoRA, {INSTEAD}."
        ) from error
    return twin.get_base_layer()


def private_copy(module: Any) -> Any:
    """Has whole tensors of its own. FSDP 2 forbids `deepcopy`, which would also copy hooks."""
    import torch

    twin = object.__new__(type(module))
    for key, value in vars(module).items():
        vars(twin)[key] = copy.copy(value) if isinstance(value, dict | list | set) else value
    for name, tensor in module.named_parameters(recurse=False, remove_duplicate=False):
        twin._parameters[name] = torch.nn.Parameter(whole_copy(tensor), requires_grad=False)
    for name, tensor in module.named_buffers(recurse=False, remove_duplicate=False):
        twin._buffers[name] = whole_copy(tensor)
    for name, child in module._modules.items():
        twin._modules[name] = None if child is None else private_copy(child)
    return twin


def whole_copy(tensor: Any) -> Any:
    whole = tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor
    return whole.detach().clone()
