"""Settings under which each newer family shows its particulars on a small random checkpoint."""

import checkpoints
import torch
from transformers import AutoConfig, AutoModelForImageTextToText

NO_PAD = {"pad_token_id": None}
WINDOWS = {
    "sliding_window": 13,
    "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
}
SCALED_IN_FULL_LAYERS = {
    "full_attention": {"rope_type": "linear", "factor": 4.0, "rope_theta": 900.0},
    "sliding_attention": {"rope_type": "default", "rope_theta": 50.0},
}
GEMMA = {"head_dim": 32, "query_pre_attn_scalar": 20, **NO_PAD}
EXPERTS = {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 40}
DELTA_NET = {
    "head_dim": 32,
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 12,
    "linear_value_head_dim": 20,
}
FAMILIES = {
    "smollm3": {
        "no_rope_layer_interval": 2,
        "use_sliding_window": True,
        "sliding_window": 13,
        **NO_PAD,
    },
    "granite": {
        "embedding_multiplier": 3.0,
        "residual_multiplier": 0.4,
        "attention_multiplier": 0.1,
        "logits_scaling": 2.0,
    },
    "phi3": {"sliding_window": 13, "partial_rotary_factor": 0.75, **NO_PAD},
    "olmo2": {"attention_bias": True, **NO_PAD},
    "olmo3": {"rope_parameters": SCALED_IN_FULL_LAYERS, **WINDOWS, **NO_PAD},
    "gemma2": {
        "attn_logit_softcapping": 4.0,
        "final_logit_softcapping": 6.0,
        "sliding_window": 13,
        **GEMMA,
    },
    "gemma3_text": {"rope_parameters": SCALED_IN_FULL_LAYERS, **WINDOWS, **GEMMA},
    "qwen3_moe": {"norm_topk_prob": True, "mlp_only_layers": [1], **EXPERTS},
    "qwen3_5_text": DELTA_NET,
}
TOWERS = {
    "gemma3": {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "image_size": 32,
    },
    "qwen3_5": {
        "hidden_size": 16,
        "intermediate_size": 16,
        "depth": 1,
        "num_heads": 2,
        "out_hidden_size": 96,
    },
}


def save(folder, family, **changes):
    return checkpoints.save(folder, family, **(FAMILIES[family] | changes))


def save_multimodal(folder, family):
    text = checkpoints.SHAPE | FAMILIES[f"{family}_text"]
    config = AutoConfig.for_model(
        family, text_config=text, vision_config=TOWERS[family], mm_tokens_per_image=4
    )
    torch.manual_seed(0)
    model = AutoModelForImageTextToText.from_config(config)
    checkpoints.randomise(model)
    model.save_pretrained(folder)
    checkpoints.byte_tokenizer().save_pretrained(folder)
    return model.eval()
