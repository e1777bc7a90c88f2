import os
import shutil

import pytest
from browser import Report
from playwright.sync_api import sync_playwright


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
