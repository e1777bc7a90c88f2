"""A scripted engine talks with tools under each real template. transformers is the reference."""

import pytest
import templates
from families import ANSWER, ARGUMENTS, FAMILIES, QUESTION, RESULTS, TOOLS, Conversation, hermes


@pytest.fixture(scope="module", params=FAMILIES)
def talk(request, shared, tmp_path_factory):
    return Conversation(request.param, shared, tmp_path_factory.mktemp("tokenizer"))


@pytest.mark.parametrize("by_letter", [False, True])
def test_sampled_ids_survive_and_all_else_is_the_templates(talk, by_letter):
    def spell(text):
        return templates.letter_by_letter(talk.tokenizer, text) if by_letter else talk.encode(text)

    turns, row = talk.play(spell)
    assert row["notes"][0] == f"Tool calls are read as {talk.family.parser}."
    assert row["prompt_ids"] == talk.encode(talk.prompts[0])
    assert templates.runs(row, mask=1) == turns
    assert row["logprobs"] == [-0.5 * sampled for sampled in row["loss_mask"]]
    for gap, prompt in zip(templates.runs(row, mask=0), talk.prompts[1:], strict=True):
        expected = talk.encode(prompt)
        assert expected[-len(gap) - 1 :] == [turns[0][-1], *gap]
    if talk.family.keeps_prefix:
        text = talk.decode(row["prompt_ids"] + row["response_ids"][:-1])
        rest = talk.render(opens_turn=False).removeprefix(text)
        assert rest.strip() in (talk.ends[1], "")

    made = [message["tool_calls"] for message in row["messages"] if "tool_calls" in message]
    assert [[call["function"]["arguments"] for call in turn] for turn in made] == talk.calls
    results = [message for message in row["messages"] if message["role"] == "tool"]
    assert results == [message for message in talk.messages if message["role"] == "tool"]
    assert row["response"].endswith(ANSWER)


def test_a_turn_that_stops_short_is_closed_by_the_template(talk):
    end, answer_end = talk.tokenizer.convert_tokens_to_ids(talk.ends)
    _, whole = talk.play(talk.encode)
    turns, row = talk.play(talk.encode, ends=[[], [], [answer_end]])
    assert templates.runs(row, mask=1) == turns
    assert row["response_ids"] == whole["response_ids"]
    assert [gap[0] for gap in templates.runs(row, mask=0)] == [end, end]


def test_tags_in_a_result_stay_text(talk):
    added = talk.tokenizer.get_added_vocab()
    hostile = "".join(added) + "RmStandInCall" + hermes(ARGUMENTS[0])
    _, plain = talk.play(talk.encode)
    _, row = talk.play(talk.encode, results=dict.fromkeys(RESULTS, hostile))

    def tags(ids):
        return [token for token in ids if token in added.values()]

    assert tags(row["response_ids"]) == tags(plain["response_ids"])
    assert "".join(added) in talk.decode(templates.runs(row, mask=0)[0])
    assert row["tool_use"] == plain["tool_use"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("gemma2", "must alternate"), ("gemma3", "must alternate"), ("phi3_5", "drops a tool")],
)
def test_a_template_with_no_place_for_results_is_refused(shared, tmp_path, name, cause):
    source = (shared / "chat_templates" / f"{name}.jinja").read_text()
    templates.save_tokenizer(tmp_path, source, bos_token="<s>", eos_token="</s>")
    [answer] = templates.ask({"folder": str(tmp_path), "tools": TOOLS, "end_tokens": [0]})
    assert cause in answer["refusal"]
    assert "--chat-template" in answer["refusal"]


@pytest.mark.parametrize(
    "template", [*sorted(FAMILIES.keys() - {"hermes3_tool_use"}), "gemma2", "gemma3", "phi3_5"]
)
def test_a_users_reply_is_written_as_the_template_writes_it(shared, tmp_path, template):
    source = (shared / "chat_templates" / f"{template}.jinja").read_text()
    others = {"gemma2": "<end_of_turn>", "gemma3": "<end_of_turn>", "phi3_5": "<|end|>"}
    family = FAMILIES.get(template)
    end = others.get(template) or family.answer_end or family.end
    named = {"bos_token": "<s>", "eos_token": end}
    tokenizer = templates.save_tokenizer(tmp_path, source, [end], **named)
    turn = tokenizer.encode(
        f"<|channel|>final<|message|>{ANSWER}" if template == "gpt_oss" else ANSWER,
        add_special_tokens=False,
    )
    end_id = tokenizer.convert_tokens_to_ids(end)
    script = {"folder": str(tmp_path), "tools": [], "messages": QUESTION, "replies": ["Why?"]}
    [row] = templates.ask(script | {"turns": [[*turn, end_id]] * 2, "end_tokens": [end_id]})
    assert row.get("finish_reason") == "stop", row
    history = [
        *QUESTION,
        {"role": "assistant", "content": ANSWER},
        {"role": "user", "content": "Why?"},
    ]
    expected = templates.render(source, history, None, add_generation_prompt=True, **named).split(
        ANSWER
    )[1]
    between = tokenizer.decode(
        row["response_ids"][len(turn) : -len(turn) - 1], clean_up_tokenization_spaces=False
    )
    # gpt-oss ends an answer with another token than its template shows later.
    assert between == expected.replace("<|end|>", "<|return|>", template == "gpt_oss")
