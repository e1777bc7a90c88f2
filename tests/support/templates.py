"""Chat templates, in rollmark and in transformers."""

import datetime
import itertools
import json
import re
import subprocess
from unittest import mock

from driver import REAL_MODEL, ROOT
from tokenizers import AddedToken, Tokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from transformers.utils import chat_template_utils

NOW = datetime.datetime(2026, 1, 15, 12)
SPECIAL = r"<[|\uff5c][^<>\s]+[|\uff5c]>|\[/?[A-Z_]{4,}\]|</?s>|<\w+_of_turn>"
# Added tokens that are not special, as in Qwen's and GLM's vocabularies.
TAGS = ["<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<think>", "</think>"]


def ask(*requests):
    """The answers of tests/support/play_script.cpp."""
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    output = subprocess.check_output(
        ROOT / "build/bin/play_script", input=lines.encode(), timeout=60
    )
    return [json.loads(line) for line in output.splitlines()]


def render(source, messages, tools=None, **variables):
    with mock.patch.object(chat_template_utils, "datetime") as clock:
        clock.now.return_value = NOW
        texts, _ = chat_template_utils.render_jinja_template(
            [messages], tools=tools, chat_template=source, **variables
        )
    return texts[0]


def save_tokenizer(folder, source, special=(), **named):
    """A real vocabulary, with the template's tags added as its model would have them."""
    words = Tokenizer.from_pretrained(REAL_MODEL)
    words.add_special_tokens(sorted({*re.findall(SPECIAL, source), *special, *named.values()}))
    words.add_tokens([AddedToken(tag, normalized=False) for tag in TAGS])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, chat_template=source, **named)
    tokenizer.save_pretrained(folder)
    return tokenizer


def letter_by_letter(tokenizer, text):
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return tokenizer.convert_tokens_to_ids(list(splitter.pre_tokenize_str(text)[0][0]))


def runs(row, mask):
    """The stretches of a response's ids that have this loss mask."""
    pairs = zip(row["response_ids"], row["loss_mask"], strict=True)
    groups = itertools.groupby(pairs, key=lambda pair: pair[1])
    return [[token for token, _ in group] for value, group in groups if value == mask]
