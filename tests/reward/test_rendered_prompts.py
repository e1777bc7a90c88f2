"""A prompt that a trainer has rendered with the policy's chat template."""

import re

import pytest
import reward_models
from driver import values_of
from templates import render
from transformers import AutoModelForSequenceClassification

SYSTEM = {"role": "system", "content": "Be brief."}
DIALOGUE = [*reward_models.turns("Hello", "Hi"), {"role": "user", "content": "6 x 7?"}]
MARKS = {
    "qwen2_5": ([SYSTEM], "", ""),
    "qwen3_5": ([SYSTEM], "", ""),
    "deepseek_r1_distill": ([SYSTEM], "<｜begin▁of▁sentence｜>", "<｜end▁of▁sentence｜>"),  # noqa: RUF001
    "gemma3": ([], "<bos>", "<eos>"),
    "glm4_moe": ([SYSTEM], "", ""),
    "gpt_oss": ([SYSTEM], "", ""),
    "llama3_1": ([SYSTEM], "<|begin_of_text|>", "<|eot_id|>"),
    "granite3_3": ([SYSTEM], "", ""),
    "mistral_nemo": ([], "<s>", "</s>"),
    "phi3_5": ([SYSTEM], "<s>", "<|endoftext|>"),
}


@pytest.fixture(scope="module")
def reward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    reward_models.save(folder, AutoModelForSequenceClassification, num_labels=1)
    return f"model:{folder}"


@pytest.mark.parametrize("family", MARKS)
def test_a_reward_model_reads_the_turns_of_a_rendered_prompt(tmp_path, shared, reward, family):
    system, start, end = MARKS[family]
    messages = [*system, *DIALOGUE]
    source = (shared / "chat_templates" / f"{family}.jinja").read_text()
    text = render(source, messages, add_generation_prompt=True, bos_token=start, eos_token=end)
    if added := re.search(r"(Cutting Knowledge|# Instructions).*?Be brief\.", text, re.S):
        messages[0] = {"role": "system", "content": added[0]}
    rows = [{"prompt": prompt, "response": "<think></think>42"} for prompt in (text, messages)]
    rendered, plain = values_of(tmp_path, rows, reward)
    assert rendered == plain


def test_a_prompt_that_only_quotes_a_conversation_stays_one_message(tmp_path, reward):
    quoted = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
    prompts = ["Hi", f"Explain {quoted}", f"{quoted}Hello"]
    rows = [{"prompt": prompt, "response": "42"} for prompt in prompts]
    assert len(set(values_of(tmp_path, rows, reward))) == len(prompts)
