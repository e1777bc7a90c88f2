"""Reward models of the newer families, their heads and their labels, against transformers."""

import checkpoints
import model_families
import pytest
import reward_models
import torch
from driver import REAL_ENCODER, refusal, values_of, write_rows
from model_families import FAMILIES
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

LONG = " ".join(f"Sentence {i} is about tides." for i in range(40))
PAIRS = [
    ("Why tides?", "The Moon pulls."),
    ("Why tides?", "The Moon pulls. " * 9),
    ("Why tides?", LONG[:400]),
    ("Hi", "Café, 北京"),
]
ROWS = [{"prompt": prompt, "response": response} for prompt, response in PAIRS]
SMALL = {
    "hidden_size": 48,
    "intermediate_size": 40,
    "num_attention_heads": 2,
    "num_hidden_layers": 3,
    "max_position_embeddings": 130,
}
RELATIVE = {"relative_attention": True, "share_att_key": True, "pos_att_type": "p2c|c2p"}
MODERN = {"local_attention": 20, "global_attn_every_n_layers": 2, "pad_token_id": 0}
ENCODERS = {
    "bert": {},
    "deberta-v2 v3": RELATIVE
    | {"position_buckets": 16, "norm_rel_ebd": "layer_norm", "position_biased_input": False},
    "deberta-v2 unbucketed": RELATIVE | {"max_relative_positions": 24, "type_vocab_size": 2},
    "modernbert": MODERN,
    "modernbert mean": MODERN
    | {
        "classifier_pooling": "mean",
        "norm_bias": True,
        "attention_bias": True,
        "mlp_bias": True,
        "classifier_bias": True,
    },
}


def chat_logits(model):
    words = reward_models.tokenizer()
    ids = [reward_models.chat_ids(words, reward_models.turns(*pair)) for pair in PAIRS]
    return torch.stack([reward_models.outputs(model, one) for one in ids])


@torch.inference_mode()
def pair_logits(model, words, limit, pairs=PAIRS):
    options = {"truncation": True, "max_length": limit, "return_tensors": "pt"}
    if model.config.model_type == "modernbert":
        options["return_token_type_ids"] = False
    return torch.cat([model(**words(*pair, **options)).logits for pair in pairs])


@torch.no_grad()
def save_encoder(folder, name, **changes):
    words = AutoTokenizer.from_pretrained(REAL_ENCODER)
    settings = SMALL | {"vocab_size": len(words), "num_labels": 1} | ENCODERS[name] | changes
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_config(
        AutoConfig.for_model(name.split()[0], **settings)
    )
    for key, parameter in model.named_parameters():
        parameter.normal_(mean=1.0 if key.lower().endswith("norm.weight") else 0.0, std=0.2)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return model.eval(), words


# transformers has no classifier for Granite.
@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "granite"])
@pytest.mark.parity
def test_a_classifier_of_each_decoder_family(family, tmp_path):
    settings = FAMILIES[family] | {"num_labels": 1, "num_hidden_layers": 3, "pad_token_id": 0}
    model = reward_models.save(
        tmp_path / "model", AutoModelForSequenceClassification, family, **settings
    )
    values = values_of(tmp_path, ROWS, f"model:{tmp_path / 'model'}")
    assert values == pytest.approx(chat_logits(model)[:, 0].tolist(), abs=1e-3)


def test_a_multimodal_classifier_skips_the_pad_id_of_its_text_model(tmp_path):
    words = reward_models.tokenizer()
    last = reward_models.chat_ids(words, reward_models.turns(*PAIRS[0]))[-1]
    folder = tmp_path / "model"
    model_families.save_multimodal(folder, "gemma3")
    config = AutoConfig.from_pretrained(folder, num_labels=1)
    config.text_config.pad_token_id = last
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(folder, config=config).eval()
    model.resize_token_embeddings(len(words), mean_resizing=False)
    model.score.weight.data.normal_(std=0.2)
    model.save_pretrained(tmp_path / "classifier")
    words.save_pretrained(tmp_path / "classifier")
    values = values_of(tmp_path, ROWS, f"model:{tmp_path / 'classifier'}")
    assert values == pytest.approx(chat_logits(model)[:, 0].tolist(), abs=1e-3)


@pytest.mark.parametrize("architecture", ["Qwen2ForRewardModel", "INFORMForSequenceClassification"])
@pytest.mark.parity
def test_a_head_of_two_layers(architecture, tmp_path):
    size = reward_models.HIDDEN
    shapes = {
        "score.0.weight": (size, size),
        "score.0.bias": (size,),
        "score.2.weight": (1, size),
        "score.2.bias": (1,),
    }
    body, head = reward_models.save_with_head(
        tmp_path / "model", architecture, "model.", shapes, "qwen2"
    )
    words = reward_models.tokenizer()
    ids = [reward_models.chat_ids(words, reward_models.turns(*pair)) for pair in PAIRS]
    states = torch.stack([reward_models.outputs(body, one)[-1] for one in ids])
    inner = (states @ head["score.0.weight"].T + head["score.0.bias"]).relu()
    expected = inner @ head["score.2.weight"][0] + head["score.2.bias"]
    assert values_of(tmp_path, ROWS, f"model:{tmp_path / 'model'}") == pytest.approx(
        expected.tolist(), abs=1e-3
    )


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parity
def test_a_cross_encoder_of_each_family(name, tmp_path):
    model, words = save_encoder(tmp_path / "model", name)
    pairs = [*PAIRS, (LONG, LONG[:400])]
    rows = [{"prompt": prompt, "response": response} for prompt, response in pairs]
    expected = pair_logits(model, words, 130, pairs)[:, 0].tolist()
    assert values_of(tmp_path, rows, f"model:{tmp_path / 'model'}") == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize(
    "name",
    [
        "FacebookAI/roberta-base",
        pytest.param("FacebookAI/xlm-roberta-base", marks=pytest.mark.full),
        pytest.param("answerdotai/ModernBERT-base", marks=pytest.mark.full),
    ],
)
def test_a_published_encoder_with_a_new_head(name, tmp_path):
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=1).eval()
    getattr(model.classifier, "out_proj", model.classifier).weight.data.normal_(std=0.2)
    words = AutoTokenizer.from_pretrained(name)
    model.save_pretrained(tmp_path / "model")
    words.save_pretrained(tmp_path / "model")
    pairs = [*PAIRS, (LONG, LONG * 3)]
    rows = [{"prompt": prompt, "response": response} for prompt, response in pairs]
    expected = pair_logits(model, words, 512, pairs)[:, 0].tolist()
    assert values_of(tmp_path, rows, f"model:{tmp_path / 'model'},max_length=512") == pytest.approx(
        expected, abs=1e-3
    )


def test_one_of_several_labels_is_chosen(tmp_path):
    names = dict(enumerate(["bad", "neutral", "Good"]))
    model, words = save_encoder(tmp_path / "model", "modernbert", num_labels=3, id2label=names)
    logits, reward = pair_logits(model, words, 130), f"model:{tmp_path / 'model'}"
    for settings, expected in [
        ("label=good", logits[:, 2]),
        ("label=1,probability=true", logits.softmax(1)[:, 1]),
    ]:
        assert values_of(tmp_path, ROWS, f"{reward},{settings}") == pytest.approx(
            expected.tolist(), abs=1e-3
        )
    rows = write_rows(tmp_path / "rows.jsonl", ROWS)
    for settings in ["", ",label=3", ",label=fine"]:
        assert "bad, neutral, Good" in refusal("score", rows, reward=reward + settings)


def test_a_deberta_with_a_convolution_is_refused_by_name(tmp_path):
    save_encoder(tmp_path / "model", "deberta-v2 v3")
    checkpoints.edit_config(tmp_path / "model", conv_kernel_size=3)
    rows = write_rows(tmp_path / "rows.jsonl", ROWS)
    assert '"conv_kernel_size" is 3' in refusal("score", rows, reward=f"model:{tmp_path / 'model'}")
