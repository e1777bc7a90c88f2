"""The two real BERTs against transformers."""

import pytest
import torch
from driver import REAL_CROSS_ENCODER, REAL_ENCODER, scores_of, values_of
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

LONG = " ".join(f"Sentence {i} is about tides and the Moon." for i in range(90))
PAIRS = [
    ("Why does the sea rise?", "The Moon's gravity pulls on the oceans."),
    ("Why does the sea rise?", "Café, naïve, 北京, 🦜 and\ta tab."),
    ("Why does the sea rise?", ""),
    ("What is [SEP] for?", "It is [SEP] or [CLS], as text."),
    ("Why does the sea rise?", LONG),
    (LONG, "Because of the Moon."),
    (LONG[:2000], LONG),
    (LONG, LONG[:2000]),
]
ROWS = [{"prompt": prompt, "response": response} for prompt, response in PAIRS]
CUT = [False] * 4 + [True] * 4


@pytest.fixture(scope="module")
def embed():
    words = AutoTokenizer.from_pretrained(
        REAL_ENCODER, truncation_side="left", split_special_tokens=True
    )
    model = AutoModel.from_pretrained(REAL_ENCODER).eval()

    @torch.inference_mode()
    def mean_state(text):
        return model(**words(text, truncation=True, return_tensors="pt"))[0][0].mean(0)

    return mean_state


@pytest.mark.parity
def test_relevance_is_the_dot_product_of_mean_states_cut_from_the_left(tmp_path, embed):
    scores = scores_of(tmp_path, ROWS, f"relevance:{REAL_ENCODER}")
    expected = [float(embed(prompt) @ embed(response)) for prompt, response in PAIRS]
    assert [entry["value"] for entry in scores] == pytest.approx(expected, abs=1e-3)
    assert [entry.get("truncated", False) for entry in scores] == CUT


def test_relevance_can_be_the_cosine_with_the_reference(tmp_path, embed):
    rows = [{"reference": anchor, "response": response} for anchor, response in PAIRS[:2]]
    reward = f"relevance:{REAL_ENCODER},similarity=cosine,against=reference"
    expected = [float(torch.cosine_similarity(embed(a), embed(b), dim=0)) for a, b in PAIRS[:2]]
    assert values_of(tmp_path, rows, reward) == pytest.approx(expected, abs=1e-4)


def test_whitebox_scales_by_the_users_text_or_for_a_constrained_query_the_reference(
    tmp_path, embed
):
    response = "The Moon pulls the sea.\n\n### Instruction: more"
    base = {"response": response, "reference": "Gravity."}
    rendered = "Be brief.\n\n### Instruction:\nDescribe tides.\n\n### Response:"
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "Describe tides."},
    ]
    rows = [
        base | {"prompt": rendered},
        base | {"prompt": messages, "qtype": "OPENENDED"},
        base | {"prompt": rendered, "qtype": "CONSTRAINED"},
    ]
    open_ended = 0.06 * float(embed("Describe tides.") @ embed(response))
    constrained = float(embed("Gravity.") @ embed(response)) / 3.5 * 5.12
    values = values_of(tmp_path, rows, f"whitebox:{REAL_ENCODER},do_strip=true,system=Be brief.")
    assert values == pytest.approx([open_ended, open_ended, constrained], abs=1e-3)


@torch.inference_mode()
@pytest.mark.parity
def test_the_cross_encoder_reads_a_pair_cut_at_its_longer_text(tmp_path):
    words = AutoTokenizer.from_pretrained(REAL_CROSS_ENCODER, split_special_tokens=True)
    model = AutoModelForSequenceClassification.from_pretrained(REAL_CROSS_ENCODER).eval()
    expected = [
        model(**words([prompt], [response], truncation=True, return_tensors="pt")).logits.item()
        for prompt, response in PAIRS
    ]
    scores = scores_of(tmp_path, ROWS, f"model:{REAL_CROSS_ENCODER}")
    assert [entry["value"] for entry in scores] == pytest.approx(expected, abs=1e-3)
    assert [entry.get("truncated", False) for entry in scores] == CUT
