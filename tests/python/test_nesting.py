"""Functions that call a Runner."""

import asyncio

import pytest
import rollmark
import talker

ROWS = [{"response": "outer"}] * 64
INNER = [{"response": "inner"}]
CIRCLE = "the Runner that is waiting for it"


def scorer(function):
    return rollmark.Runner(reward={"function": function, "name": "own", "timeout": 5})


@pytest.mark.parametrize("kind", ["sync", "async", "async_in_thread"])
def test_a_reward_that_calls_its_own_runner_fails_at_once(kind):
    def ask(response):
        return response == "inner" or next(runner.score(INNER)).reward

    async def ask_async(response):
        return response == "inner" or (await runner.score_async(INNER))[0].reward

    async def ask_in_thread(response):
        return await asyncio.to_thread(ask, response)

    functions = {"sync": ask, "async": ask_async, "async_in_thread": ask_in_thread}
    with scorer(functions[kind]) as runner:
        assert all(CIRCLE in str(row.failure) for row in runner.score(ROWS))
        assert next(runner.score(INNER)).reward == 1


@pytest.mark.parametrize("role", ["tool", "guide", "logits_processor"])
def test_so_does_any_other_function(tmp_path, role):
    def ask(*ignored):
        runner.run([{"prompt": "Hi"}]).close()

    def tool():
        """Asks the policy."""
        ask()

    options = {
        "tool": {"tool": tool},
        "guide": {"guide": ask, "strategy": "beam", "n": 4},
        "logits_processor": {"logits_processor": ask},
    }
    model = talker.save(tmp_path / "model", talker.call("tool"), "Fine.")
    with rollmark.Runner(model, reward="none", max_tokens=8, **options[role]) as runner:
        assert CIRCLE in next(runner.run([{"prompt": "Hi"}])).failure


def test_a_second_runner_works_unless_it_calls_the_first():
    def ask_second(response):
        [row] = second.score([{"response": response}])
        assert row.failure is None, row.failure
        return row.reward

    def ask_first(response):
        return 7 if response == "outer" else next(first.score(ROWS[:1])).reward

    with scorer(ask_second) as first, scorer(ask_first) as second:
        assert [row.reward for row in first.score(ROWS)] == [7] * 64
        assert CIRCLE in next(first.score(INNER)).failure


def test_an_async_function_must_await_a_second_runner_that_needs_the_loop():
    async def seven():
        return 7

    async def ask(response):
        rows = await second.score_async(INNER) if response == "outer" else second.score(INNER)
        return next(iter(rows)).reward

    with scorer(ask) as first, scorer(seven) as second:
        assert [row.reward for row in first.score(ROWS)] == [7] * 64
        assert "blocks the event loop" in next(first.score(INNER)).failure
