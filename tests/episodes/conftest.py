import pytest
import talker
from driver import write_rows


@pytest.fixture
def talk(tmp_path):
    """Saves a model that says these turns."""
    made = iter(range(100))
    return lambda *turns: talker.save(tmp_path / f"model{next(made)}", *turns)


@pytest.fixture
def rows(tmp_path):
    """Writes a file of problems."""
    return lambda *given: write_rows(tmp_path / "problems.jsonl", given or [{"prompt": "Go."}])
