"""What `rollmark serve` answers."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openapi_spec_validator
import pytest
from driver import REAL_CROSS_ENCODER, REAL_MODEL, ROOT, read_rows, run, score, write_rows

PROMPT = "<|im_start|>user\nAs in \\boxed{42}, what is 6 x 7?<|im_end|>\n<|im_start|>assistant\n"
RIGHT = {"response": "So \\boxed{42}.", "answer": 42}


def openrlhf(*responses, label="42"):
    count = len(responses)
    queries = [PROMPT + response for response in responses]
    return {"query": queries, "prompts": [PROMPT] * count, "labels": [label] * count}


def test_many_clients_get_the_scores_of_the_command(serve, tmp_path):
    rewards = ["math", f"model:{REAL_CROSS_ENCODER},weight=0.5"]
    rows = [
        {"prompt": f"{i} + 1?", "response": f"It is {i + i % 2}.", "answer": i + 1}
        for i in range(24)
    ]
    expected = score(write_rows(tmp_path / "rows.jsonl", rows), reward=rewards)
    server = serve(reward=rewards)
    with ThreadPoolExecutor(24) as clients:
        replies = clients.map(lambda row: server.ask("/v1/score", {"rows": [row]})["rows"][0], rows)
    assert list(replies) == [
        {key: row[key] for key in ("reward", "scores", "correct")} for row in expected
    ]
    assert server.metric("rollmark_scores_total") == 24
    assert server.metric("rollmark_request_seconds_bucket", route="/v1/score", le="+Inf") == 24


@pytest.mark.parametrize(
    "options", [{}, {"guide": "confidence", "strategy": "beam", "width": 2, "step_tokens": 3}]
)
def test_rollouts_are_the_rows_of_a_run(serve, tiny, problems, out, options):
    sampling = {"n": 4, "seed": 7, "temperature": 1.2, "top_k": 9, "max_tokens": 9}
    server = serve(model=tiny, **options)
    reply = server.ask("/v1/rollouts", {"rows": read_rows(problems), **sampling})
    assert reply["rows"] == run(problems, out, model=tiny, **sampling, **options).rows


def test_the_real_model_calls_its_tool(serve):
    server = serve(model=REAL_MODEL, tool="calculator", temperature=0, n=1, max_tokens=96)
    rows = read_rows(ROOT / "examples" / "calculator.jsonl")[:1]
    (row,) = server.ask("/v1/rollouts", {"rows": rows})["rows"]
    assert row["reward"] == 1 and 0 in row["loss_mask"]


def test_a_request_with_no_seed_gets_a_fresh_one_that_repeats_it(serve, tiny):
    server, body = serve(model=tiny, max_tokens=9, reward="none"), {"rows": [{"prompt": "Hi"}]}
    first, second = (server.ask("/v1/rollouts", body) for _ in range(2))
    assert first["rows"] != second["rows"]
    assert server.ask("/v1/rollouts", body | {"seed": first["seed"]}) == first


def test_openrlhf_is_graded_on_the_response_alone(serve):
    server = serve()
    reply = server.ask("/get_reward", openrlhf("42<|im_end|>\n", "No idea.<|im_end|>", "41", ""))
    expected = [1, 0, 0, 0]
    assert reply == {"rewards": expected, "scores": expected, "extra_logs": {"math": expected}}
    assert server.ask("/get_reward", openrlhf())["rewards"] == []
    assert server.ask("/get_reward?shape=number", openrlhf("42"))["rewards"] == 1

    respelt = openrlhf("") | {"query": ["<s> " + PROMPT.replace("\n", " \n") + "42</s></s>"]}
    assert server.ask("/get_reward", respelt)["rewards"] == [1]
    decomposed, composed = (
        PROMPT * 2 + f"{word}\n" + PROMPT for word in ("Cafe\u0301", "Caf\u00e9")
    )
    normalised = {
        "query": [composed + "42", composed],
        "prompts": [decomposed] * 2,
        "labels": [42] * 2,
    }
    assert server.ask("/get_reward", normalised)["rewards"] == [1, 0]
    cut = openrlhf("", "") | {"query": [PROMPT[5:] + "42", PROMPT[5:]]}
    assert server.ask("/get_reward", cut)["rewards"] == [1, 0]
    assert "does not start" in server.refusal("/get_reward", respelt | {"query": ["42"]}, 400)
    assert "one length" in server.refusal("/get_reward", respelt | {"labels": [1, 2]}, 400)


def test_slime_gets_a_number_or_an_object(serve):
    server = serve(reward="math,weight=2")
    body = {"prompt": [{"role": "user", "content": "?"}], "response": "42<|im_end|>", "label": 42}
    assert server.ask("/slime", body) == 2
    assert server.ask("/slime", body | {"label": "41"}) == 0
    assert server.ask("/slime?end=x1x", body | {"response": "42x1x"}) == 2
    assert server.ask("/slime?shape=object", body) == {"reward": 2, "math": 1}


def test_a_failed_reward_is_a_failure_on_every_route(serve, mock):
    server = serve()
    reply = server.ask("/v1/score", {"rows": [RIGHT, {"response": "42"}, {"answer": 42}]})
    assert [row["reward"] for row in reply["rows"]] == [1, None, None] and reply["failed"] == 2
    assert reply["rows"][1]["scores"]["math"]["status"] == "error"
    assert "failed" in server.refusal("/get_reward", openrlhf("42", label=None), 500)
    assert "failed" in server.refusal("/slime", {"response": "42", "label": None}, 500)
    assert server.metric("rollmark_failed_scores_total") == 4

    broken = mock(fault=lambda body: 500)
    judged = serve(reward=["math", f"judge:m,server={broken.url},retries=0"])
    assert "status 500" in judged.refusal("/get_reward", openrlhf("42"), 500)
    assert "A request failed" in judged.close()


def test_with_its_servers_down_it_says_503_until_they_are_back(serve, mock, tiny):
    policy = mock(fault=lambda body: 500)
    server = serve(model=tiny, server=policy.url, server_patience=0, reward="none")
    body = {"rows": [{"prompt": "Hi"}]}
    assert "No server works" in server.refusal("/v1/rollouts", body, 503)
    policy.fault = lambda body: None
    assert server.ask("/v1/rollouts", body)["failed"] == 0


@pytest.mark.parametrize("key", ["model", "reward", "tool", "server", "chat_template", "data"])
def test_a_request_cannot_name_a_model_file_address_or_tool(serve, tiny, key):
    server = serve(model=tiny)
    for route in ("/v1/score", "/v1/rollouts"):
        assert f'cannot set "{key}"' in server.refusal(route, {"rows": [], key: "x"}, 400)


def test_bad_requests_are_told_their_cause_and_harm_no_other(serve, tiny):
    server, rows = serve(model=tiny), [{"prompt": "Hi", "answer": 1}]
    for route, body, status, cause in [
        ("/v1/score", "{", 400, "The body"),
        ("/v1/score", b'{"rows": [{"response": "\xff"}]}', 400, "UTF-8"),
        ("/v1/score", "[" * 100_000, 400, "The body"),
        ("/v1/score", RIGHT, 400, 'a list "rows"'),
        ("/v1/score", {"rows": [RIGHT, 5]}, 400, "rows[1]"),
        ("/v1/score", None, 405, "POST"),
        ("/v1/rollouts", {"rows": [{"answer": 1}]}, 400, "rows[0]"),
        ("/v1/rollouts", {"rows": [{"prompt": "Hi"}]}, 400, "reference"),
        ("/v1/rollouts", {"rows": rows, "temperature": -1}, 400, "temperature"),
        ("/v1/rollouts", {"rows": rows, "n": "many"}, 400, "whole number"),
        ("/v1/rollouts", {"rows": [rows[0] | {"id": 1}] * 2}, 400, "repeated"),
        ("/v1/rollouts", {"rows": rows, "max_tokens": 1025}, 400, "--max-tokens"),
        ("/v1/rollouts", {"rows": [{"prompt": "a" * 20_000}], "n": 4096}, 413, "times n"),
        ("/slime", {"label": 1}, 400, "response"),
        ("/nothing", None, 404, "openapi"),
    ]:
        assert cause in server.refusal(route, body, status)
    assert server.ask("/health") == {"status": "ok"}
    assert "--model" in serve().refusal("/v1/rollouts", {"rows": rows}, 400)


def test_the_description_is_valid_and_replies_fit_it(serve, tiny):
    server = serve(model=tiny, max_tokens=4)
    description = server.ask("/openapi.json")
    openapi_spec_validator.validate(description)
    bodies = {
        "/v1/score": {"rows": [RIGHT, {}]},
        "/v1/rollouts": {"rows": [{"prompt": "Hi", "reference": 1}], "n": 2},
        "/get_reward": openrlhf("42"),
        "/sessions/{id}/finish": {"reward": 1},
        **{f"{start}/v1/completions": {"prompt": "Hi"} for start in ("", "/sessions/{id}")},
        **{
            f"{start}/v1/chat/completions": {"messages": [{"role": "user", "content": "Hi"}]}
            for start in ("", "/sessions/{id}")
        },
        "/slime": {"response": "42", "label": "42"},
    }
    for path, methods in description["paths"].items():
        reply = server.ask(path, bodies.get(path))
        if post := methods.get("post"):
            for value, part in [
                (bodies[path], post["requestBody"]),
                (reply, post["responses"]["200"]),
            ]:
                schema = part["content"]["application/json"]["schema"]
                jsonschema.validate(value, schema | {"components": description["components"]})


def test_the_manuals_requests_work(serve, tiny):
    server = serve(model=tiny)
    manual = (ROOT / "docs" / "serve.md").read_text()
    requests = re.findall(r"curl http://127.0.0.1:8400(\S+) -d '(.*)'", manual)
    assert len(requests) >= 2
    for path, body in requests:
        assert server.ask(path, json.loads(body))["failed"] == 0


def test_a_number_that_the_trainers_limit_cut_earns_nothing(serve):
    server = serve()
    text = "She buys six boxes, and each box holds seven eggs. Now we multiply, so she has 42"
    assert server.ask("/get_reward", openrlhf(text, f"{text}<|im_end|>"))["rewards"] == [0, 1]
    rendered = {"prompt": PROMPT, "label": 42}
    assert server.ask("/slime", rendered | {"response": text}) == 0
    assert server.ask("/slime", rendered | {"response": f"{text}. The answer is 42"}) == 1
    assert server.ask("/slime", {"prompt": "How many?", "response": text, "label": 42}) == 1
    assert server.ask("/slime?end=END", {"response": f"{text}END", "label": 42}) == 1
