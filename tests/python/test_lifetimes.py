"""Threads, asyncio, forks, Ctrl-C and the interpreter's end."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import rollmark
from driver import python, run

# Work that would take hours.
ENDLESS = """
import os, signal, sys, threading, time, rollmark
problems = [{"prompt": f"Number {i}"} for i in range(2000)]
options = {"model": sys.argv[1], "n": 512, "max_tokens": 200, "ignore_eos": True}
towers = [r"\\\\boxed{9^{9^{9^9}}}"] * 1000000
hang = lambda *_: time.sleep(9999)
"""


def test_32_threads_grade_score_and_run_at_once(tiny):
    def work(number):
        texts = [f"So it is {i}." for i in range(100)]
        expected = [i == number for i in range(100)]
        assert [r.correct for r in rollmark.verify_math(texts, number)] == expected
        assert [rollmark.verify_math(text, number).correct for text in texts] == expected
        rows = runner.score({"response": text, "answer": number} for text in texts)
        assert [row.reward for row in rows] == [right + number for right in expected]
        return list(runner.run([{"prompt": "Hi", "answer": 1}]))

    rewards = ["math", lambda reference: reference]
    with (
        rollmark.Runner(tiny, max_tokens=5, reward=rewards) as runner,
        ThreadPoolExecutor(32) as pool,
    ):
        first, *others = pool.map(work, range(32))
    assert others == [first] * 31


def test_thousands_of_tasks_grade_at_once_and_one_can_be_cancelled(tiny):
    async def main():
        async with await rollmark.Runner.open_async(tiny) as runner:
            rows = [[{"response": str(i), "answer": 7}] for i in range(2000)]
            scored = await asyncio.gather(*map(runner.score_async, rows))
            assert [i for i, [row] in enumerate(scored) if row.reward] == [7]
            graded = [rollmark.verify_math_async([str(i)], 7) for i in range(2000)]
            assert sum(result.correct for [result] in await asyncio.gather(*graded)) == 1

            endless = runner.run_async([{"prompt": "Hi"}] * 2000, n=512, ignore_eos=True)
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(endless, 0.3)
            assert len(await runner.run_async([{"prompt": "Hi"}], n=1, max_tokens=2)) == 1

    asyncio.run(main())


def test_closing_a_runner_ends_the_call_of_another_thread(tiny):
    called = threading.Event()

    def stuck():
        called.set()
        threading.Event().wait()

    with ThreadPoolExecutor() as pool:
        with rollmark.Runner(reward=stuck) as runner:
            rows = pool.submit(list, runner.score([{"response": ""}]))
            assert called.wait(60)
        assert rows.exception(60).code == "cancelled"


def test_a_forked_child_grades_and_runs_and_an_inherited_runner_raises(tiny):
    script = """
        reward = rollmark.integrations.verl.Reward(reward=["math", lambda: 1])
        reward(solution_str="1", ground_truth=1)
        runner = rollmark.Runner(**options)
        small = {"data": problems[:1], "n": 2, "max_tokens": 4}
        expected = list(runner.run(**small))
        under_way = runner.run(problems)
        for _ in range(10):
            if os.fork() == 0:
                assert rollmark.verify_math("1", 1) and all(rollmark.verify_math(["1"] * 200, 1))
                assert reward(solution_str="1", ground_truth=1)["score"] == 2
                assert list(rollmark.Runner(**options).run(**small)) == expected
                for call in (lambda: runner.run(**small), lambda: next(under_way)):
                    try:
                        call()
                    except rollmark.UsageError as error:
                        print(error, flush=True)
                runner.close()
                sys.exit()
            assert os.wait()[1] == 0
        under_way.close()
        assert list(runner.run(**small)) == expected
    """
    assert python(ENDLESS, script, arguments=[tiny]).stdout.count("made before a fork") == 20


@pytest.mark.parametrize(
    "call",
    [
        "list(rollmark.Runner(**options).run(problems))",
        "rollmark.verify_math(towers, 1)",
        "list(rollmark.Runner(reward=hang).score([{'response': ''}]))",
        "list(rollmark.Runner(**options, logits_processor=hang).run(problems))",
    ],
)
def test_ctrl_c_interrupts_a_long_call(tiny, call):
    script = f"""
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {call}
        except KeyboardInterrupt:
            print("interrupted")
    """
    done = python(ENDLESS, script, arguments=[tiny])
    assert (done.stdout, done.stderr) == ("interrupted\n", "")


def test_a_folder_that_ctrl_c_left_resumes_at_once_to_the_same_bytes(tiny, problems, tmp_path):
    script = """
        def interrupt(ids, logits, calls=iter(range(10**9))):
            if next(calls) == 20:
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(9999)
        runner = rollmark.Runner(sys.argv[1], max_tokens=8, logits_processor=interrupt)
        try:
            runner.run(sys.argv[2], out=sys.argv[3])
        except KeyboardInterrupt:
            print(runner.run(sys.argv[2], out=sys.argv[3]).summary["rollouts"])
    """
    assert python(ENDLESS, script, arguments=[tiny, problems, tmp_path / "a"]).stdout == "48\n"
    expected = run(problems, tmp_path / "b", model=tiny, max_tokens=8)
    assert (tmp_path / "a" / "rollouts.jsonl").read_bytes() == expected.bytes


def test_the_interpreter_ends_cleanly_with_every_kind_of_work_in_flight(tiny):
    script = """
        import asyncio
        def forever(work):
            def repeat():
                try:
                    while True:
                        work()
                except rollmark.Error:
                    pass
            threading.Thread(target=repeat, daemon=True).start()

        kept = rollmark.Runner(**options).run(problems)
        rollmark.Runner(**options).run(problems)
        stuck = rollmark.Runner(**options, logits_processor=hang).run(problems)
        waiting = rollmark.Runner(reward=lambda: asyncio.sleep(9999)).score([{"response": ""}])
        forever(lambda: rollmark.verify_math(towers[:9999], 1))
        for _ in range(4):
            forever(lambda: rollmark.verify_math(towers[0], 1))
        forever(lambda: list(rollmark.Runner(**options).run(problems)))
        time.sleep(0.5)
        sys.exit(7)
    """
    for _ in range(3):
        assert python(ENDLESS, script, arguments=[tiny], status=7).stderr == ""
