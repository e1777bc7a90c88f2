"""An agent's episode under each real template. A server gives the scripted turns' ids."""

import json
import threading

import openai
import pytest
import templates
from families import ANSWER, FAMILIES, QUESTION, RESULTS, TOOLS, Conversation
from mock_server import Mock
from serve_client import Served


def scripted_server(turns):
    remaining = iter(turns)

    def complete(body):
        ids = next(remaining)
        logprobs = {"token_logprobs": [-place / 64 for place in range(len(ids))]}
        return {"choices": [{"token_ids": ids, "logprobs": logprobs, "finish_reason": "stop"}]}

    server = Mock(routes={"/v1/completions": complete})
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def play(client, streams, keeps_reasoning):
    """Gives the assistant's messages. It writes the calls' JSON again, as frameworks do."""
    messages, replies = list(QUESTION), []
    while not replies or replies[-1].tool_calls:
        if streams:
            with client.chat.completions.stream(
                model="m", messages=messages, tools=TOOLS
            ) as events:
                reply = events.until_done().current_completion_snapshot.choices[0].message
        else:
            reply = (
                client.chat.completions.create(model="m", messages=messages, tools=TOOLS)
                .choices[0]
                .message
            )
        replies.append(reply)
        kept = {"role", "content", "tool_calls", *["reasoning_content"] * keeps_reasoning}
        messages.append(reply.model_dump(include=kept))
        for call in list(messages[-1]["tool_calls"] or []):
            arguments = json.loads(call["function"]["arguments"])
            call["function"]["arguments"] = json.dumps(dict(reversed(arguments.items())), indent=1)
            messages.append(
                {
                    "role": "tool",
                    "tool_call_id": call["id"],
                    "name": "weather",
                    "content": RESULTS[arguments["city"]],
                }
            )
    return replies


@pytest.mark.parametrize("name", FAMILIES)
def test_an_episode_with_calls_and_reasoning_is_one_row(shared, tmp_path, name):
    talk = Conversation(name, shared, tmp_path)
    # No tokenizer would spell the text so, which shows any second encoding.
    turns, own_loop = talk.play(lambda text: templates.letter_by_letter(talk.tokenizer, text))
    config = {
        "eos_token_id": talk.tokenizer.convert_tokens_to_ids(talk.ends),
        "vocab_size": len(talk.tokenizer),
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    mock = scripted_server(turns * 2)
    server = Served(model=tmp_path, server=mock.url, max_tokens=4096, max_context=1 << 16)
    try:
        for streams in (False, True):
            client = openai.OpenAI(
                base_url=f"http://127.0.0.1:{server.port}/sessions/s/v1", api_key="none"
            )
            replies = play(client, streams, keeps_reasoning=streams)
            [row] = server.ask("/sessions/s/finish", "{}")["rows"]
            assert replies[-1].content.strip() == ANSWER
            assert bool(getattr(replies[0], "reasoning_content", None)) >= talk.family.reasons
            assert templates.runs(row, mask=1) == turns
            assert [
                value for value, mask in zip(row["logprobs"], row["loss_mask"], strict=True) if mask
            ] == [-place / 64 for turn in turns for place in range(len(turn))]
            assert (row["prompt_ids"] + row["response_ids"])[: -len(turns[-1])] == mock.requests[
                -1
            ]["prompt"]
            # That loop is compared with transformers. Only the calls' ids and the date differ.
            text = talk.decode(row["response_ids"])
            for number, call in enumerate(
                (call for reply in replies for call in reply.tool_calls or []), 1
            ):
                text = text.replace(call.id, f"call{number:05}")
            assert text == talk.decode(own_loop["response_ids"])
    finally:
        server.close()
        mock.shutdown()
