"""Long runs against servers that fail."""

import multiprocessing
import os
import random
import signal
import subprocess
import time

import pytest
from driver import command, refusal, run, write_rows
from loopback import free_port, wait_until
from mock_server import FAULTS, Mock, slow

KEY = "sk-a-secret-key"


@pytest.fixture
def roll(tiny, tmp_path):
    rows = [{"prompt": f"What is {i} + {i}?", "answer": 2 * i} for i in range(125)]
    data = write_rows(tmp_path / "many.jsonl", rows)

    def roll(name, *servers, **options):
        urls = [getattr(server, "url", server) for server in servers]
        return run(data, tmp_path / name, model=tiny, server=urls, **{"concurrency": 32} | options)

    return roll


def one_in_five():
    draw = random.Random(0)
    return lambda body: draw.choice(FAULTS) if draw.random() < 0.2 else None


def prompts(server):
    return {tuple(body["prompt"]) for body in server.requests}


def is_probe(body):
    return body["max_tokens"] == 1


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llama", "openai"])
def test_a_fifth_of_requests_fail_and_1000_rollouts_equal_a_clean_runs(roll, mock, kind):
    options = {"server_kind": kind, "server_timeout": 1, "server_retries": 12}
    options |= {"logprobs": "tempered"} if kind == "sglang" else {}
    clean, faulty = roll("clean", mock(), **options), mock(fault=one_in_five())
    assert roll("faulty", faulty, **options).bytes == clean.bytes
    assert len({(row["id"], row["sample"]) for row in clean.rows}) == len(clean.rows) == 1000
    assert len(faulty.requests) > 1200 and faulty.hang_ups


def test_one_of_two_servers_is_killed_midway(roll, mock):
    def die_at_200(body):
        if len(victim.requests) >= 200:
            os.kill(os.getpid(), signal.SIGKILL)

    victim, survivor = Mock(fault=die_at_200), mock(fault=one_in_five())
    process = multiprocessing.get_context("fork").Process(target=victim.serve_forever, daemon=True)
    process.start()
    victim.server_close()
    done = roll("two", victim, survivor, server_timeout=1, server_retries=12)
    process.join(10)
    assert process.exitcode == -signal.SIGKILL and "A server is down" in done.stderr
    assert done.bytes == roll("clean", mock()).bytes


@pytest.mark.parametrize("fault", [500, 429, "silence", "reset", 404, 400])
def test_the_work_of_a_sick_server_moves_even_with_no_retries(roll, mock, fault):
    sick = mock(fault=lambda body: fault)
    done = roll("two", sick, mock(), limit=20, server_retries=0, server_timeout=1)
    assert sick.requests and done.bytes == roll("clean", mock(), limit=20).bytes


@pytest.mark.parametrize("reply", [{"error": {"message": "out of memory"}}, {"choices": [{}]}])
def test_the_work_of_a_server_whose_successes_are_none_moves(roll, mock, reply):
    done = roll("two", mock(edit=lambda *_: reply), mock(fault=slow(0.02)), limit=20)
    assert "A server is down" in done.stderr and done.bytes == roll("clean", mock(), limit=20).bytes


def test_a_wrong_kind_stops_the_run_and_leaves_the_folder_to_the_right_one(roll, mock):
    server = mock(routes={"/v1/completions": lambda body: {"choices": [{"text": "a"}]}})
    assert "no token_ids" in roll("out", server, status=2).stderr
    roll("out", server, server_kind="llama")


@pytest.mark.parametrize("kind", ["vllm", "sglang", "openai"])
def test_an_aborted_request_is_sent_again(roll, mock, kind):
    def abort_first(body, reply):
        if body is server.requests[0] and kind == "sglang":
            reply["meta_info"]["finish_reason"] = {"type": "abort"}
        elif body is server.requests[0]:
            reply["choices"][0]["finish_reason"] = "abort"
        return reply

    server = mock(edit=abort_first)
    roll(
        "out", server, limit=1, server_kind=kind, logprobs="tempered" if kind == "sglang" else "raw"
    )
    assert server.requests.count(server.requests[0]) == 2


def test_a_server_whose_probe_waits_behind_real_work_is_not_down(roll, mock):
    def busy(body):
        time.sleep(5 if is_probe(body) else 0.1 * len(server.requests))
        return 409 if body is server.requests[0] else None

    server = mock(fault=busy)
    options = {"limit": 1, "server_timeout": 2, "server_patience": 0}
    done = roll("out", server, status=1, **options)
    assert done.summary["failed"] == 1 and "down" not in done.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"id": "other"}, "it serves other"), ({"max_model_len": 50}, "context is 50")],
)
def test_a_server_that_joins_late_is_checked_too(roll, mock, change, cause):
    def describing(model):
        return {"/v1/models": lambda body: {"data": [model]}}

    model = {"id": "m", "max_model_len": 200}
    first = mock(routes=describing(model), fault=slow(0.05))
    late = mock(routes=describing(model | change))
    late.fault = lambda body: "reset" if len(first.requests) < 50 else None
    assert cause in roll("out", first, late, concurrency=16).stderr
    assert all(is_probe(body) for body in late.requests if body)


def test_servers_of_two_models_or_without_the_named_one_are_refused(mock, tiny, problems, out):
    def serving(name):
        return mock(routes={"/v1/models": lambda body: {"data": [{"id": name}]}}).url

    both = [serving("base"), serving("other")]
    assert "it serves other" in refusal("run", problems, model=tiny, server=both, out=out)
    adapter = {"model": "adapter", "tokenizer": tiny, "out": out}
    assert "has only base" in refusal("run", problems, server=both[0], **adapter)
    run(problems, server=serving("adapter"), **adapter)


def test_a_problem_stays_on_one_server_and_the_faster_one_gets_more(roll, mock):
    servers = [mock(fault=slow(0.01)), mock(fault=slow(0.01)), mock(fault=slow(0.3))]
    roll("three", *servers)
    first, second, slowest = map(prompts, servers)
    assert len(first) + len(second) + len(slowest) == len(first | second | slowest) == 125
    assert 0 < len(slowest) < min(len(first), len(second))


def test_the_turns_of_a_search_stay_on_one_server(roll, mock):
    servers = [mock(), mock()]
    options = {"strategy": "beam", "guide": "confidence", "n": 4, "width": 2, "step_tokens": 2}
    roll("beam", *servers, limit=8, max_steps=4, **options)
    first, second = ({prompt[:28] for prompt in prompts(server)} for server in servers)
    assert len(first) + len(second) == len(first | second) == 8 and first and second


def test_concurrency_is_reached_and_not_passed(roll, mock):
    server = mock(fault=slow(0.2))
    roll("bounded", server, server, n=1, concurrency=25)
    assert server.most_open == 25


@pytest.mark.parametrize("fault", ["reset", 503, "silence"])
def test_with_all_servers_down_the_run_stops_and_resumes(roll, mock, fault):
    server = mock(fault=lambda body: fault if len(server.requests) > 400 else None)
    stopped = roll("out", server, server_patience=1, server_timeout=1, status=2)
    assert "No server works" in stopped.stderr and "resumes" in stopped.stderr
    kept = len(stopped.rows)
    assert 0 < kept <= 400 and all(row["error"] is None for row in stopped.rows)
    fresh = mock()
    assert roll("out", fresh).bytes == roll("clean", mock()).bytes
    assert len(fresh.requests) == 1000 - kept


def test_a_server_that_comes_back_in_time_loses_nothing(roll, mock):
    def restart(body):
        if len(server.requests) > 100 and not times:
            times.append(time.monotonic() + 2)
        return "reset" if times and time.monotonic() < times[0] else None

    times, server = [], mock(fault=restart)
    assert "is back" in roll("out", server, server_retries=1).stderr


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (500, 3), (403, 1)])
def test_requests_that_a_healthy_server_cannot_take_fail_alone(roll, mock, status, tries):
    server = mock(fault=lambda body: None if is_probe(body) else status)
    done = roll("out", server, limit=4, server_retries=2, status=1)
    assert all(f"status {status}" in row["error"] for row in done.rows)
    assert sum(not is_probe(body) for body in server.requests) == 32 * tries


def test_retry_after_is_obeyed(roll, mock):
    def refuse_once(body):
        times.append(time.monotonic())
        return 429 if len(times) == 1 else None

    times, server = [], mock(fault=refuse_once)
    server.retry_after = 2
    roll("out", server, limit=1, concurrency=1)
    assert times[1] - times[0] > 1.9


def test_a_server_that_was_never_there_claims_no_folder(roll):
    done = roll("out", f"http://127.0.0.1:{free_port()}", server_patience=1, status=2)
    assert "Nothing answers" in done.stderr and not (done.folder / "run.json").exists()


def test_ctrl_c_hangs_up_on_a_silent_server(mock, tiny, problems, out):
    server = mock(fault=lambda body: "silence")
    process = subprocess.Popen(command("run", problems, model=tiny, out=out, server=server.url))
    wait_until(lambda: len(server.requests) == 48)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    wait_until(lambda: len(server.hang_ups) == 48)


@pytest.mark.parametrize(("status", "exit_status"), [(400, 1), (401, 2)])
def test_a_key_is_sent_and_never_kept_even_if_a_server_repeats_it(roll, mock, status, exit_status):
    server = mock(fault=lambda body: status)
    done = roll("out", server, limit=2, env={"K": KEY}, server_key_env="K", status=exit_status)
    assert server.keys == {f"Bearer {KEY}"} and "[key]" in done.stderr
    stored = "".join(path.read_text() for path in done.folder.iterdir())
    assert KEY not in stored + done.stdout + done.stderr


@pytest.mark.parametrize(("key", "response"), [(KEY, ""), ("anything", "It is anything")])
def test_a_response_is_never_edited_but_one_that_holds_a_key_is_not_kept(roll, mock, key, response):
    server = mock(edit=lambda *_: {"choices": [{"message": {"content": f"It is {key}"}}]})
    options = {"server_kind": "openai", "env": {"K": key}, "server_key_env": "K", "limit": 1}
    assert (
        roll("out", server, status=0 if response else 1, **options).rows[0]["response"] == response
    )


@pytest.mark.parametrize(
    "options",
    [
        {"server": f"http://me:{KEY}@127.0.0.1:9"},
        {"server": f"http://127.0.0.1:9/?key={KEY}"},
        {"server": "http://127.0.0.1:9", "server_key_env": KEY},
        {"server_key_env": KEY},
    ],
)
def test_a_key_on_the_command_line_is_refused_unrepeated(tiny, problems, out, options):
    assert KEY not in refusal("run", problems, model=tiny, out=out, **options) and not out.exists()
