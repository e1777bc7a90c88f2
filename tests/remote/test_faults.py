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


@pytest.mark.parametrize("fault", [500, 429, "silence", "reset", 404])
def test_the_work_of_a_sick_server_moves_even_with_no_retries(roll, mock, fault):
    sick = mock(fault=lambda body: fault)
    done = roll("two", sick, mock(), limit=20, server_retries=0, server_timeout=1)
    assert sick.requests and done.bytes == roll("clean", mock(), limit=20).bytes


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
    done = roll("out", f"http://127.0.0.1:{free_port()}", status=2)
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


@pytest.mark.parametrize(
    "options",
    [
        {"server": f"http://me:{KEY}@127.0.0.1:9"},
        {"server": f"http://127.0.0.1:9/?key={KEY}"},
        {"server": "http://127.0.0.1:9", "server_key_env": KEY},
    ],
)
def test_a_key_on_the_command_line_is_refused_unrepeated(tiny, problems, out, options):
    assert KEY not in refusal("run", problems, model=tiny, out=out, **options) and not out.exists()
