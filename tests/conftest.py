import os
import shutil

import checkpoints
import pytest
import reward_models
from driver import ROOT, write_rows


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return checkpoints.save(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def tiny_copy(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "model")


@pytest.fixture
def problems(tmp_path):
    rows = [{"id": f"p{i}", "prompt": f"What is {i} + {i}?", "answer": 2 * i} for i in range(6)]
    return write_rows(tmp_path / "problems.jsonl", rows)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def words():
    """The tokenizer of the random reward models."""
    return reward_models.tokenizer()
