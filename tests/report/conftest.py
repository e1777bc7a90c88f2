import functools
import os
import shutil

import pytest
import talker
from browser import Report
from driver import REAL_MODEL, WORD_PROBLEMS, call, command, run
from playwright.sync_api import sync_playwright

OPTIONS = {"model": REAL_MODEL, "n": 4, "limit": 6, "max_tokens": 64}


@pytest.fixture(scope="session")
def sampled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "sampled"
    return run(WORD_PROBLEMS, folder, reward=["math", "confidence,weight=0"], **OPTIONS)


@pytest.fixture(scope="session")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "searched"
    search = {"strategy": "beam", "guide": "confidence", "width": 2, "step_separator": "."}
    return run(WORD_PROBLEMS, folder, **search, **OPTIONS)


@pytest.fixture(scope="session")
def says(tmp_path_factory):
    """The model that answers every prompt with this number."""
    folder = tmp_path_factory.mktemp("models")
    return functools.cache(lambda number: talker.save(folder / f"says{number}", f"It is {number}."))


@pytest.fixture
def together(tmp_path):
    """Writes the page of these runs."""

    def write(*runs):
        call(command("report", *[done.folder for done in runs], out=tmp_path / "together.html"))
        return tmp_path / "together.html"

    return write


@pytest.fixture
def view():
    """Opens report pages. The test fails if one logs anything or makes a request."""
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is absent")
    opened = []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)

        def start(path, address="", **window):
            opened.append(Report(chromium.new_page(offline=True, **window), path, address))
            return opened[-1]

        yield start
    assert [fault for report in opened for fault in report.faults] == []
