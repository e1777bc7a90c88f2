"""What transformers makes of the ids in a rollout."""

import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer


def load(model, dtype=torch.float32):
    return with_all_of_attention(AutoModelForCausalLM.from_pretrained(model, dtype=dtype))


def with_all_of_attention(model):
    """The default kernel leaves out Gemma 2's cap on the scores."""
    if model.config.model_type == "gemma2":
        model.set_attn_implementation("eager")
    return model.eval()


@torch.inference_mode()
def response_logits(model, row):
    ids = torch.tensor([row["prompt_ids"] + row["response_ids"][:-1]])
    return model(ids, logits_to_keep=len(row["response_ids"])).logits[0].float()


def chosen(logits, row):
    return logits.log_softmax(-1).gather(1, torch.tensor(row["response_ids"])[:, None])[:, 0]


def logprobs(model, rows):
    return torch.cat([chosen(response_logits(model, row), row) for row in rows])


def stored_logprobs(rows):
    return torch.tensor([value for row in rows for value in row["logprobs"]])


def largest_error(model, rows):
    return (stored_logprobs(rows) - logprobs(model, rows)).abs().max().item()


def greedy_ids(model, row, max_tokens):
    ids = torch.tensor([row["prompt_ids"]])
    mask = torch.ones_like(ids)
    output = model.generate(ids, attention_mask=mask, do_sample=False, max_new_tokens=max_tokens)
    return output[0, ids.shape[1] :].tolist()


@torch.inference_mode()
def states(model, prompt, texts):
    """transformers' last hidden state after each text, the last with its end token."""
    words = AutoTokenizer.from_pretrained(model)
    body = AutoModel.from_pretrained(model, dtype=torch.float32)
    messages = [{"role": "user", "content": prompt}]
    ids = words.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
    ends = []
    for text in [*(text + "\n\n" for text in texts[:-1]), texts[-1] + words.eos_token]:
        ids += words.encode(text, add_special_tokens=False)
        ends.append(len(ids) - 1)
    return body(torch.tensor([ids])).last_hidden_state[0, ends].double().numpy()
