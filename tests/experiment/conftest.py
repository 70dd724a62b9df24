import pytest

from testbed.commands import experiment as commands
from testbed.experiment import run


@pytest.fixture
def without_the_slow_last_steps(stockfish, monkeypatch):
    monkeypatch.setattr(commands, "write_report", lambda folder: folder.page_file)
    monkeypatch.setattr(run, "paper_cost", lambda *_: None)
