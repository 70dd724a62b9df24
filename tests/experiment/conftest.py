import pytest

from testbed.experiment import measuring
from testbed.report import page


@pytest.fixture
def without_the_slow_last_steps(stockfish, monkeypatch):
    monkeypatch.setattr(page, "write_report", lambda _, folder: folder.page_file)
    monkeypatch.setattr(measuring, "_measure_worths", lambda *_: [])
