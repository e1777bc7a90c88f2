"""Step search and `label` over several turns."""

import pytest
import reference
import talker
import torch
from driver import REAL_MODEL, ROOT, call, command, read_rows, run, score, write_rows
from safetensors.torch import load_file
from test_search import fit_head, trees
from transformers import AutoTokenizer

CALLS = {
    "calculator": talker.call("calculator", expression="2 + 2"),
    "python": talker.call("python", code="print(2 + 2)"),
}
EXACT = ("messages", "response", "response_ids", "loss_mask", "tool_use", "finish_reason")


@pytest.fixture
def data(tmp_path):
    rows = [{"prompt": "2 + 2?", "answer": 4}, {"prompt": "2 + 3?", "answer": 5}]
    return write_rows(tmp_path / "rows.jsonl", rows)


@pytest.fixture(params=CALLS)
def setup(request, tmp_path):
    """The first turn has a step boundary between its call and its end token."""
    model = talker.save(tmp_path / "model", CALLS[request.param] + ";", "It is 4.")
    return {"model": model, "tool": request.param, "step_separator": ";"}


def steps_of(setup):
    return [CALLS[setup["tool"]], "Tool result: 4", "It is 4."]


def label(data, out, status=0, **options):
    call(command("label", data, out=out, completions=2, **options), status)
    return read_rows(out / "rollouts.jsonl")


@pytest.mark.parametrize("strategy", ["sample", "beam", "dvts"])
def test_a_search_gives_the_conversation_that_plain_sampling_gives(data, setup, tmp_path, strategy):
    plain = run(data, tmp_path / "plain", n=1, **setup).rows[0]
    head = fit_head(tmp_path, setup["model"])
    options = setup | {"strategy": strategy, "guide": head, "n": 4, "reward": ["math", head]}
    done = run(data, tmp_path / "search", **options)
    row = done.rows[0]
    assert {key: row[key] for key in EXACT} == {key: plain[key] for key in EXACT}
    assert row["steps"] == steps_of(setup)
    assert row["step_ends"] == [1, 2, len(row["loss_mask"])]
    assert [i + 1 for i, value in enumerate(row["step_rewards"]) if value] == row["step_ends"]
    assert row["scores"]["head"]["steps"] == pytest.approx(row["guide"]["steps"], abs=1e-4)

    again = score(done.folder, reward=head)[0]
    assert again["scores"]["head"] == row["scores"]["head"]
    before = done.bytes
    assert run(data, done.folder, **options).bytes == before


@pytest.mark.parametrize(
    ("limit", "finish", "results"),
    [
        ({"max_turns": 1}, "tool_calls", []),
        ({"max_steps": 2}, "length", []),
        ({"max_tokens": 5}, "length", ["4"]),
    ],
)
def test_a_search_keeps_its_limits_and_rewards_no_result(data, setup, out, limit, finish, results):
    row = run(data, out, strategy="beam", guide="confidence", n=4, **setup, **limit).rows[0]
    assert (row["finish_reason"], talker.results(row)) == (finish, results)
    assert [i for i, value in enumerate(row["step_rewards"]) if value] == [1]


def test_a_head_reads_the_sampled_ids_of_all_turns(data, setup, tmp_path):
    labelled = label(data, tmp_path / "labels", n=1, **setup)[0]
    folder = fit_head(tmp_path, setup["model"]).removeprefix("head:")
    guided = run(
        data, tmp_path / "run", strategy="beam", guide=f"head:{folder}", n=4, **setup
    ).rows[0]
    ids = labelled["prompt_ids"] + labelled["response_ids"]
    places = [len(labelled["prompt_ids"]) + end - 1 for end in labelled["step_ends"]]
    states = reference.load(setup["model"]).model(torch.tensor([ids]))[0][0, places]
    head = load_file(f"{folder}/head.safetensors")
    expected = (states @ head["weight"].T + head["bias"]).sigmoid().flatten().tolist()
    assert guided["guide"]["steps"] == pytest.approx(expected, abs=1e-2)
    stored = score(tmp_path / "labels", reward=f"head:{folder}")[0]
    assert stored["scores"]["head"]["steps"] == pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize("turns", [1, 8])
def test_confidence_counts_only_what_the_model_wrote(data, setup, out, turns):
    done = run(data, out, strategy="beam", guide="confidence", n=4, max_turns=turns, **setup)
    # A scripted model is sure of each of its tokens, and of no other.
    assert all(node["score"] > 0.99 for node in trees(done)[0]["nodes"])


def test_without_a_tool_labelling_ignores_the_options_of_tools(data, setup, out):
    first = label(data, out, n=1, model=setup["model"])
    assert label(data, out, n=1, model=setup["model"], max_turns=3) == first


def test_an_ending_goes_on_through_its_calls(data, setup, tmp_path):
    right, wrong = label(data, tmp_path / "labels", n=1, **setup)
    assert right["steps"] == steps_of(setup)
    assert (right["soft_labels"], wrong["soft_labels"]) == ([1, 1, 1], [0, 0, 0])
    # Two turns of two ids for the solution, then two endings of three ids and two of two.
    assert right["group"]["policy"]["generated"] == 14

    stored = run(data, tmp_path / "run", n=1, **setup)
    again = label(stored.folder, tmp_path / "again", **setup)[0]
    for key in (*EXACT, "steps", "step_ends", "soft_labels"):
        assert again[key] == right[key]

    without_tools = {key: setup[key] for key in ("model", "step_separator")}
    assert label(tmp_path / "labels", tmp_path / "last", **without_tools)[0]["steps"] == [
        "It is 4."
    ]


def test_a_conversation_of_another_model_is_not_labelled(data, setup, tmp_path):
    stored = run(data, tmp_path / "run", n=1, **setup)
    other = talker.save(tmp_path / "other", "a", "No.")
    row = label(stored.folder, tmp_path / "labels", 1, **setup | {"model": other})[0]
    assert "the model that wrote it" in row["error"]


def test_the_real_model_searches_with_the_calculator_and_keeps_exact_tokens(out):
    options = {"model": REAL_MODEL, "tool": "calculator", "dtype": "f32", "max_tokens": 96}
    search = {"strategy": "beam", "guide": "confidence", "n": 4, "width": 2, "step_tokens": 12}
    done = run(ROOT / "examples/calculator.jsonl", out, limit=2, **options, **search)
    rows = [row for row in done.rows if talker.statuses(row) == ["ok"] and row["reward"] == 1]
    assert rows

    model, tokenizer = reference.load(REAL_MODEL), AutoTokenizer.from_pretrained(REAL_MODEL)
    for row in rows:
        expected = reference.logprobs(model, [row]) * torch.tensor(row["loss_mask"])
        assert (reference.stored_logprobs([row]) - expected).abs().max() < 1e-3
        text = tokenizer.decode(row["prompt_ids"] + row["response_ids"])
        assert text + "\n" == tokenizer.apply_chat_template(row["messages"], tokenize=False)
