"""A real llama-server on loopback, with a GGUF file written from a Hugging Face model."""

import contextlib
import json
import sys
from pathlib import Path

import gguf
from loopback import launched
from transformers import AutoModelForCausalLM, AutoTokenizer


def add_vocabulary(writer, model):
    words = AutoTokenizer.from_pretrained(model)
    added = words.added_tokens_decoder
    kinds = [
        gguf.TokenType.CONTROL if i in added else gguf.TokenType.NORMAL for i in range(len(words))
    ]
    merges = json.loads(words.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(words.convert_ids_to_tokens(range(len(words))))
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(words.bos_token_id)
    writer.add_eos_token_id(words.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(words.chat_template)


def with_adjacent_pairs(weight, head_size):
    """llama.cpp rotates neighbouring rows of a head, and transformers its two halves."""
    halves = weight.reshape(-1, 2, head_size // 2, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)


def write_gguf(model, path):
    network = AutoModelForCausalLM.from_pretrained(model, dtype="float32")
    config = network.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    add_vocabulary(writer, model)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in network.named_parameters():
        weight = parameter.detach().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = with_adjacent_pairs(weight, config.head_dim)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextlib.contextmanager
def serving(model, folder, *options):
    """Yields the server's address."""
    path = folder / "model.gguf"
    write_gguf(model, path)
    line = [Path(sys.executable).with_name("llama-server"), "-m", path, "-c", "2048", *options]
    try:
        with launched(line, folder / "server.log") as url:
            yield url
    finally:
        path.unlink()
