"""A real checkpoint whose weights make it say given turns, whatever it is asked."""

import itertools
import json

import checkpoints
import torch
from tokenizers import AddedToken
from transformers import AutoConfig, AutoModelForCausalLM

TEMPLATE = (
    "{{ tools | tojson }}{% for m in messages %}[{{ m.role }}]{{ m.content }}{{ eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}"
    "<turn{{ messages | selectattr('role', 'eq', 'assistant') | list | length }}>{% endif %}"
)


def call(name, **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


@torch.no_grad()
def save_with_successors(folder, tokenizer, successors):
    """Each id is followed by its successor, and any other by the end token."""
    shape = {
        "vocab_size": len(tokenizer),
        "num_hidden_layers": 1,
        "max_position_embeddings": 65536,
        "tie_word_embeddings": False,
    }
    config = AutoConfig.for_model("llama", **(checkpoints.SHAPE | shape))
    model = AutoModelForCausalLM.from_config(config)
    for name, parameter in model.named_parameters():
        parameter.fill_(1 if "norm" in name else 0)
    embeddings, head = model.model.embed_tokens.weight, model.lm_head.weight
    embeddings[:, 0] = 1
    head[tokenizer.eos_token_id, 0] = 10
    for axis, (token, successor) in enumerate(successors.items(), start=1):
        embeddings[token] = torch.eye(config.hidden_size)[axis]
        head[successor, axis] = 10
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save(folder, *turns):
    """Each turn is one token. It follows the token that opens it, and the end token follows all."""
    tokenizer = checkpoints.byte_tokenizer()
    tokenizer.chat_template = TEMPLATE
    openers = [f"<turn{number}>" for number in range(len(turns))]
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in [*openers, *turns]])
    ids = tokenizer.convert_tokens_to_ids
    return save_with_successors(folder, tokenizer, dict(zip(ids(openers), ids(turns), strict=True)))


def save_sequence(folder, pieces, special=(), opening=""):
    """Says one turn of these distinct tokens, after a template that ends with `opening`."""
    tokenizer = checkpoints.byte_tokenizer()
    tokenizer.chat_template = TEMPLATE.replace("{% endif %}", opening + "{% endif %}")
    plain = [text for text in ["<turn0>", *pieces] if text not in special]
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in plain])
    tokenizer.add_tokens([AddedToken(text, special=True) for text in special], special_tokens=True)
    ids = [tokenizer.encode("<turn0>" + opening)[-1], *tokenizer.convert_tokens_to_ids(pieces)]
    return save_with_successors(folder, tokenizer, dict(itertools.pairwise(ids)))


@torch.no_grad()
def save_dice(folder, chances):
    """Answers with one token, which it draws from {text: chance}."""
    tokenizer = checkpoints.byte_tokenizer()
    tokenizer.chat_template = TEMPLATE
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ["<turn0>", *chances]])
    opener, *answers = tokenizer.convert_tokens_to_ids(["<turn0>", *chances])
    model = AutoModelForCausalLM.from_pretrained(
        save_with_successors(folder, tokenizer, {opener: answers[0]})
    )
    # The final norm stretches a unit vector by this much.
    stretch = model.config.hidden_size**0.5
    model.lm_head.weight[answers, 1] = 10 + torch.tensor(list(chances.values())).log() / stretch
    model.save_pretrained(folder)
    return folder


def results(row):
    return [message["content"] for message in row["messages"] if message["role"] == "tool"]


def statuses(row):
    return [record["status"] for record in row["tool_use"]["calls"]]
