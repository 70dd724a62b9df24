import os
import subprocess
import sys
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


def test_a_container_draws_bars_as_wide_as_the_terminal_that_it_is_told_of():
    step = (
        "from testbed.base import progress\n"
        "with progress.task('Playing', 2, 'games') as task:\n"
        "    task.details = ['x ' * 100]\n"
        "    task.show()"
    )

    def shown(**told):
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "133"} | told
        made = subprocess.run([sys.executable, "-c", step], env=environment, capture_output=True, text=True, check=True)
        assert not made.stdout
        return made.stderr

    assert "\x1b[" not in shown()
    drawn = shown(TESTBED_TERMINAL="1")
    assert "\x1b[" in drawn and max(line.count("x ") for line in drawn.splitlines()) in (65, 66)
