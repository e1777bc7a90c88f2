"""The user's own Python as a reward, a guide, a tool and a logits processor."""

import asyncio
import functools
import multiprocessing
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from typing import Literal

import numpy as np
import pytest
import rollmark
import talker
from driver import read_rows
from transformers import AutoTokenizer
from transformers.utils import get_json_schema


def scores(function, *rows, **settings):
    with rollmark.Runner(reward={"function": function, "name": "own", **settings}) as runner:
        return [row.scores["own"] for row in runner.score(rows)]


def test_rewards_take_fields_by_name_and_see_the_same_in_a_run_as_in_a_file(tiny, problems):
    seen = []

    def length(response, prompt, answer, messages, bonus=0):
        seen.append((prompt, response, answer, messages))
        return len(response) + bonus

    async def tokens(trajectory):
        await asyncio.sleep(0)
        return np.float32(len(trajectory.response_ids))

    rewards = ["math", functools.partial(length, bonus=1), {"function": tokens, "weight": -2}]
    with rollmark.Runner(model=tiny, n=2, max_tokens=6, reward=rewards) as runner:
        rows = list(runner.run(problems))
        assert [row.reward for row in runner.score(rows)] == [row.reward for row in rows]
    for row in rows:
        own = len(row.response) + 1 - 2 * len(row.response_ids)
        assert row.reward == row.scores["math"].value + own
        assert list(row.scores) == ["math", "length", "tokens"]
    bare = [{"question": r.prompt, "output": r.response, "ground_truth": r.reference} for r in rows]
    scores(length, *bare)
    assert sorted(map(repr, seen)) == sorted(
        3 * [repr((row.prompt, row.response, row.reference, row.messages)) for row in rows]
    )


@pytest.mark.parametrize("is_async", [False, True])
def test_whatever_goes_wrong_in_a_reward_fails_its_row_alone(is_async):
    def brittle(response):
        results = {"none": None, "text": "1", "nan": float("nan"), "fine": True}
        return sys.exit(3) if response == "exit" else results[response]

    async def later(response):
        return brittle(response)

    texts = ["other", "exit", "none", "text", "nan", "fine"]
    *failed, fine = scores(later if is_async else brittle, *({"response": t} for t in texts))
    assert fine == {"value": 1, "status": "ok"}
    assert {(score.value, score.status) for score in failed} == {(None, "error")}
    causes = ["KeyError: 'other'", "SystemExit: 3", "returned None", "returned '1'", "no finite"]
    for score, cause in zip(failed, causes, strict=True):
        assert cause in score.reason
    assert failed[0].reason.startswith("Traceback")
    assert 'File "test_functions.py"' in failed[0].reason
    assert "in brittle" in failed[0].reason


def test_a_parameter_that_no_field_fills_is_named():
    [score] = scores(lambda text: len(text), {"response": "a"})
    assert 'takes "text", which the row lacks' in score.reason


def test_a_reward_that_hangs_is_left_behind_and_a_coroutine_is_cancelled():
    never, cancelled = threading.Event(), threading.Event()

    async def sleepy(response):
        try:
            return await asyncio.sleep(1000 * len(response), 1)
        except asyncio.CancelledError:
            cancelled.set()
            raise

    for function in (lambda response: never.wait() if response else 1, sleepy):
        hung, after = scores(
            function, {"response": "a"}, {"response": ""}, timeout=1, concurrency=1
        )
        assert "no answer in 1 s" in hung.reason
        assert after.value == 1
    assert cancelled.wait(60)
    never.set()


def test_calls_run_at_once_up_to_the_concurrency():
    barrier, room = threading.Barrier(4, timeout=60), threading.BoundedSemaphore(4)

    def meet():
        assert room.acquire(blocking=False)
        barrier.wait()
        room.release()
        return 1

    assert {score.value for score in scores(meet, *[{"response": ""}] * 16, concurrency=4)} == {1}


def test_a_function_guides_a_search_without_seeing_the_reference(tiny, problems):
    def letters(response, reference):
        assert reference is None
        return sum(map(str.isalpha, response))

    options = {"n": 4, "width": 2, "step_tokens": 3, "max_tokens": 9}
    with rollmark.Runner(model=tiny, strategy="beam", guide=letters, **options) as runner:
        rows = list(runner.run(problems))
    assert [row.guide["value"] for row in rows] == [letters(row.response, None) for row in rows]
    assert rollmark.pad_batch(rows)["step_rewards"].any()


def weather(
    city: str,
    days: int = 1,
    unit: Literal["C", "F"] = "C",
    hours: list[float] | None = None,
    limits: dict[str, int] | None = None,
    code: int | str = 0,
):
    """Gives the forecast.

    Args:
        city: Its name, in
            English.
        days: How many.
        unit: Of temperature.
        hours: Of the day.
        limits: By name.
        code: Postal.
    """
    if city == "Atlantis":
        raise LookupError("it sank")
    return {"city": city, "days": list(range(days))}


def test_a_schema_is_the_one_that_transformers_makes():
    shown = rollmark.ChatTemplate("{{ tools | tojson(sort_keys=True) }}")
    expected = get_json_schema(weather)
    expected["function"]["parameters"]["properties"]["city"]["description"] = (
        "Its name, in English."
    )
    assert shown.render([], [weather]) == shown.render([], [expected])


def test_tools_are_called_and_the_models_mistakes_go_back_to_it(tmp_path):
    async def secret(tools_kwargs):
        return tools_kwargs["word"]

    calls = [
        talker.call("weather", city="Köln", days=2.0),
        talker.call("weather", city=1),
        talker.call("weather", city="Rome", mood="fine"),
        talker.call("secret"),
        talker.call("secret", tools_kwargs={"word": "forged"}),
        talker.call("calculator", expression="2 + 2"),
        talker.call("nap"),
    ]
    model = talker.save(tmp_path, "".join(calls), "Done.")
    nap = {"function": lambda: asyncio.sleep(1000), "name": "nap", "timeout": 0.1}
    with rollmark.Runner(model=model, n=1, tool=[weather, secret, "calculator", nap]) as runner:
        [row] = runner.run([{"prompt": "Hi", "tools_kwargs": {"secret": {"word": "plum"}}}])
    bad = "bad_arguments"
    assert talker.statuses(row) == ["ok", bad, bad, "ok", bad, "ok", "timeout"]
    results = talker.results(row)
    assert (results[0], results[3]) == ('{"city": "Köln", "days": [0, 1]}', "plum")
    assert "Gives the forecast." in AutoTokenizer.from_pretrained(model).decode(row.prompt_ids)
    assert 0 in row.loss_mask


def test_a_tools_exception_fails_its_row_and_the_folder_keeps_the_traceback(tmp_path, out):
    model = talker.save(tmp_path / "model", talker.call("weather", city="Atlantis"))
    with rollmark.Runner(model=model, n=1, tool=weather) as runner:
        assert runner.run([{"prompt": "Hi"}], out=out).summary["failed"] == 1
    [row] = read_rows(out / "rollouts.jsonl")
    assert "in weather" in row["error"]
    assert row["error"].endswith("LookupError: it sank")


def test_a_tool_with_no_json_type_is_refused():
    def peek(place: range):
        pass

    with pytest.raises(rollmark.UsageError, match=r"The tool peek: JSON has no.*range"):
        rollmark.Runner(tool=peek)


def test_processors_edit_or_return_logits_and_an_exception_fails_its_row(tiny):
    def count_up(ids, logits):
        logits[10 + len(ids)] = 1000
        if len(ids) == 2:
            logits[20] = 1000

    def picky(ids, logits):
        if 20 in ids:
            raise RuntimeError("not twenty")
        return logits.astype(np.float64)

    options = {"n": 16, "max_tokens": 4, "logits_processor": [count_up, picky]}
    with rollmark.Runner(model=tiny, **options) as runner:
        rows = list(runner.run([{"prompt": "Hi"}]))
    assert {tuple(row.response_ids) for row in rows if not row.failure} == {(10, 11, 12, 13)}
    assert {row.failure.splitlines()[-1] for row in rows if row.failure} == {
        "RuntimeError: not twenty"
    }


def test_a_folder_is_not_resumed_with_another_number_of_processors(tiny, problems, out):
    rollmark.Runner(tiny, max_tokens=2).run(problems, out=out)
    steered = rollmark.Runner(tiny, max_tokens=2, logits_processor=lambda ids, logits: None)
    with pytest.raises(rollmark.UsageError, match="processors were 0 and are now 1"):
        steered.run(problems, out=out)


def test_a_child_that_a_reward_forks_does_not_keep_the_folder_locked(tiny, problems, out):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        reward = {"function": lambda: pool.submit(int, "1").result(), "concurrency": 1}
        with rollmark.Runner(tiny, max_tokens=2, reward=reward) as runner:
            assert list(runner.run(problems, out=out)) == list(runner.run(problems, out=out))


def test_a_cancelled_call_keeps_its_place_until_it_returns():
    started, may_return, alone = threading.Event(), threading.Event(), threading.Lock()

    def unsafe():
        assert alone.acquire(blocking=False)
        started.set()
        may_return.wait(60)
        alone.release()
        return 1

    with rollmark.Runner(reward={"function": unsafe, "concurrency": 1}) as runner:
        dropped = runner.score([{"response": ""}])
        assert started.wait(60)
        dropped.close()
        threading.Timer(0.3, may_return.set).start()
        assert next(runner.score([{"response": ""}])).reward == 1


def test_a_column_does_not_replace_a_bound_keyword():
    bound = functools.partial(lambda level, **row: level, level=3)
    assert scores(bound, {"response": "", "level": 9})[0].value == 3
