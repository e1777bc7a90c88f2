import pytest
import talker
from driver import write_rows

CHANCES = {r"\boxed{1}": 0.7, r"\boxed{2}": 0.2, r"\boxed{3}": 0.1}


@pytest.fixture(scope="session")
def dice(tmp_path_factory):
    return talker.save_dice(tmp_path_factory.mktemp("dice"), CHANCES)


@pytest.fixture
def throws(tmp_path):
    """Problems that the dice solve often, seldom and never."""
    rows = [{"id": i, "prompt": f"Throw {i}", "answer": 1 + i % 4} for i in range(40)]
    return write_rows(tmp_path / "throws.jsonl", rows)
