"""Runs the command line in this process, where a reward or the environment is in Python."""

import argparse
import os
import select
import signal
import sys
import time
from collections.abc import Sequence
from typing import Any, NoReturn

from rollmark import _native, _options
from rollmark._errors import Error
from rollmark._function_files import FileFunction, file_function
from rollmark._functions import Functions

BAD_INPUT_STATUS = 2
INTERRUPTED_STATUS = 130


def options_in(words: Sequence[str]) -> dict[str, Any]:
    """Those that name or shape a function. The library reads all of them again."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--reward", action="append", nargs="?")
    for flag in ("--config", "--env", "--guide", "--prompt-field", "--reference-field"):
        parser.add_argument(flag, nargs="?")
    return _options.merged(vars(parser.parse_known_args(words)[0]))


def functions_in(options: dict[str, Any]) -> list[FileFunction]:
    specs = [*_options.listed(options.get("reward")), options.get("guide")]
    return list(filter(None, map(file_function, specs)))


def wait_for(job: _native.Job) -> int:
    """As the program does, it gives up some seconds after a first signal, or at a second."""
    signalled: list[float] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: signalled.append(time.monotonic()))
    poll = select.poll()
    poll.register(job, select.POLLIN)
    while not job.has_ended():
        poll.poll(50)
        if not signalled:
            continue
        job.cancel()
        if len(signalled) > 1 or time.monotonic() - signalled[0] > _native.seconds_to_end():
            os._exit(INTERRUPTED_STATUS)
    return int(job.result())


def run_here(words: Sequence[str], options: dict[str, Any]) -> NoReturn:
    # The standard output holds the results.
    sys.stdout = sys.stderr
    functions = Functions(options)
    try:
        for named in functions_in(options):
            functions.add_file_reward(named)
        _options.take_environment(options, functions)
    except Error as error:
        print(f"rollmark: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT_STATUS)
    job = _native.command_line(list(map(os.fsencode, words)), functions.native)
    functions.start()
    status = wait_for(job)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(INTERRUPTED_STATUS))
    functions.close()
    sys.exit(status)


def run_if_functions_are_named(words: Sequence[str]) -> None:
    try:
        options = options_in(words)
        has_functions = bool(functions_in(options) or file_function(options.get("env")))
    except Error:
        return  # The program says what is wrong.
    if has_functions:
        run_here(words, options)
