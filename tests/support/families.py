"""Conversations with tools under each real template, as transformers renders them."""

import json
from dataclasses import dataclass

import templates

CITY = {"type": "string", "description": "The city"}
DAYS = {"type": "integer", "description": "Days ahead"}
PARAMETERS = {"type": "object", "properties": {"city": CITY, "days": DAYS}, "required": ["city"]}
FUNCTION = {"name": "weather", "description": "The weather.", "parameters": PARAMETERS}
TOOLS = [{"type": "function", "function": FUNCTION}]
QUESTION = [{"role": "user", "content": "Is it raining?"}]
ARGUMENTS = [{"city": "Zürich", "days": 2}, {"city": "1984"}, {"city": "Lima"}]
RESULTS = {"Zürich": '{"rain": true}', "1984": "No such\ncity.", "Lima": "22 °C"}
ANSWER = "Yes, in Zürich."


def hermes(arguments):
    call = json.dumps({"name": "weather", "arguments": arguments}, ensure_ascii=False)
    return f"<tool_call>\n{call}\n</tool_call>"


@dataclass
class Family:
    """How a model of the family writes, and what the template wants in a message."""

    parser: str
    end: str = "<|im_end|>"
    answer_end: str | None = None
    reasons: bool = False
    takes_many: bool = True
    # Whether the whole conversation renders as its turns were first shown. See SOURCES.md.
    keeps_prefix: bool = True
    # The call is written into the content, as the template drops `tool_calls`.
    write_calls: object = None


def granite(calls):
    return "<|tool_call|>" + json.dumps([{"name": "weather", "arguments": a} for a in calls])


FAMILIES = {
    "qwen2_5": Family("hermes"),
    "qwen3": Family("hermes", reasons=True),
    "qwen3_5": Family("qwen-xml", reasons=True),
    "llama3_1": Family("llama3", "<|eot_id|>", takes_many=False),
    "llama3_2": Family("llama3", "<|eot_id|>", takes_many=False),
    "mistral_nemo": Family("mistral", "</s>"),
    "glm4_moe": Family("glm", "<|observation|>", "<|user|>", reasons=True),
    "gpt_oss": Family("gpt-oss", "<|call|>", "<|return|>", takes_many=False),
    "lfm2_5": Family("pythonic"),
    "hermes3_tool_use": Family("hermes", keeps_prefix=False),
    "deepseek_r1_distill": Family("deepseek", "<\uff5cend▁of▁sentence\uff5c>", keeps_prefix=False),
    "granite3_3": Family("granite", "<|end_of_text|>", write_calls=granite),
    "smollm3": Family("hermes", write_calls=lambda calls: "\n".join(map(hermes, calls))),
}


class Conversation:
    """Two turns with calls, then an answer."""

    def __init__(self, name, shared, folder):
        self.family, self.folder = FAMILIES[name], folder
        self.source = (shared / "chat_templates" / f"{name}.jinja").read_text()
        self.ends = [self.family.end, self.family.answer_end or self.family.end]
        self.named = {"bos_token": "<s>", "eos_token": self.ends[1]}
        self.tokenizer = templates.save_tokenizer(folder, self.source, self.ends, **self.named)
        self.messages = list(QUESTION)
        first = ARGUMENTS[:2] if self.family.takes_many else ARGUMENTS[:1]
        self.calls = [first, ARGUMENTS[2:]]
        self.turns, self.prompts = [], []
        for calls in [*self.calls, []]:
            self.add_turn(calls)

    def render(self, opens_turn):
        return templates.render(
            self.source, self.messages, TOOLS, add_generation_prompt=opens_turn, **self.named
        )

    def add_turn(self, calls):
        self.prompts.append(self.render(opens_turn=True))
        count = sum(message["role"] == "tool" for message in self.messages)
        ids = [f"call{count + i + 1:05}" for i in range(len(calls))]
        self.messages.append(self.assistant(calls, ids))
        self.turns.append(self.as_written(calls))
        for call, call_id in zip(calls, ids, strict=True):
            result = {"content": RESULTS[call["city"]], "tool_call_id": call_id, "name": "weather"}
            self.messages.append({"role": "tool", **result})

    def assistant(self, calls, ids):
        message = {"role": "assistant", "content": "" if calls else ANSWER}
        if self.family.reasons:
            message["reasoning_content"] = f"I could write {hermes(ARGUMENTS[2])} here."
        if calls and self.family.write_calls:
            message["content"] = self.family.write_calls(calls)
        elif calls:
            if self.family.parser == "deepseek":
                message["content"] = None
                calls = [json.dumps(call) for call in calls]
            message["tool_calls"] = [
                {"id": i, "type": "function", "function": {"name": "weather", "arguments": call}}
                for i, call in zip(ids, calls, strict=True)
            ]
        return message

    def as_written(self, calls):
        """The last turn as the template shows it, without its end token."""
        shown, prompt = self.render(opens_turn=False), self.prompts[-1]
        if self.family.keeps_prefix:
            assert shown.startswith(prompt)
            return shown[len(prompt) :].split(self.ends[0 if calls else 1])[0]
        if not calls:
            return ANSWER
        if self.family.parser == "hermes":
            return "\n".join(map(hermes, calls))
        if len(self.turns) > 0:
            return shown[len(prompt.removesuffix("<\uff5ctool▁outputs▁end\uff5c>")) :].split(
                self.ends[0]
            )[0]
        return (
            "Hm.\n</think>\n"
            + shown[len(prompt.removesuffix("<think>\n")) :].split(self.ends[0])[0]
        )

    def play(self, spell, results=RESULTS, ends=None):
        end, answer_end = self.tokenizer.convert_tokens_to_ids(self.ends)
        closes = ends or [[end], [end], [answer_end]]
        ids = [spell(turn) + close for turn, close in zip(self.turns, closes, strict=True)]
        script = {"folder": str(self.folder), "tools": TOOLS, "messages": QUESTION, "turns": ids}
        [row] = templates.ask(script | {"end_tokens": [end, answer_end], "results": results})
        assert row.get("finish_reason") == "stop", row
        return ids, row

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def decode(self, ids):
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)
