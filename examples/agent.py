"""An agent that knows nothing of rollmark: it answers, and then checks its answer."""

import json
import sys

from openai import OpenAI

client = OpenAI()
messages = [{"role": "user", "content": json.load(sys.stdin)["prompt"]}]
for follow_up in ["Check that, and give the final answer.", ""]:
    reply = client.chat.completions.create(model="any", messages=messages)  # type: ignore[arg-type]
    messages.append({"role": "assistant", "content": reply.choices[0].message.content})
    messages.append({"role": "user", "content": follow_up})
