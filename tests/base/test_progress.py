import threading

from testbed.base import progress
from tests.helpers import wait_until


def test_a_brief_step_speaks_up_when_its_first_unit_takes_long(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    with progress.task("Probing", 3, "probes", brief=True) as task:
        wait_until(lambda: task.status)
    assert capsys.readouterr().err == "Probing: 0 of 3 probes\n"


def test_a_brief_step_that_ends_in_time_says_nothing_and_leaves_no_thread(capsys):
    before = set(threading.enumerate())
    with progress.task("Probing", 1, "probes", brief=True) as task:
        task.advance()
    wait_until(lambda: set(threading.enumerate()) <= before, seconds=10)
    assert not capsys.readouterr().err
