"""A checkpoint's weights as a GGUF file. It serves for timing only, and has no vocabulary."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from safetensors import deserialize

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "qwen2": gguf.MODEL_ARCH.QWEN2}


def write_gguf(folder: Path, path: Path) -> None:
    """`folder` holds bf16 weights. The file is named after its type, such as Q8_0."""
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path.with_suffix(".part"), config["model_type"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])

    names = gguf.get_tensor_name_map(
        ARCHITECTURES[config["model_type"]], config["num_hidden_layers"]
    )
    tensors = deserialize((folder / "model.safetensors").read_bytes())  # type: ignore[no-untyped-call]
    while tensors:
        name, tensor = tensors.pop()
        bits = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        weight = (bits.astype(np.uint32) << 16).view(np.float32)
        stored = gguf.GGMLQuantizationType[path.stem if weight.ndim == 2 else "F32"]
        data = bits.view(np.uint8) if stored.name == "BF16" else gguf.quantize(weight, stored)
        new_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(new_name, data, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    path.with_suffix(".part").rename(path)


if __name__ == "__main__":
    write_gguf(*map(Path, sys.argv[1:]))
