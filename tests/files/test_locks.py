"""Locks between threads and between processes."""

import errno
import fcntl
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from testbed.base import progress
from testbed.base.errors import UserError
from testbed.base.threads import run_all
from testbed.files.atomic import atomic_write
from testbed.files.locks import locked

LOCK = Path("cache/net.lock")

# Takes the lock as release 0.1.0 does, and holds it until its input ends.
HOLDER = """
import fcntl, sys
with open(sys.argv[1], "a") as file:
    fcntl.flock(file, fcntl.LOCK_EX)
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def holder():
    """Another process, which holds the lock."""
    LOCK.parent.mkdir()
    command = [sys.executable, "-S", "-c", HOLDER, LOCK]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"held\n"
        yield process


def is_free():
    try:
        with locked(LOCK, busy="taken"):
            return True
    except UserError as error:
        assert str(error) == "taken"
        return False


def is_free_for_another_thread():
    (answer,) = run_all(lambda _: is_free(), [0], 1)
    return answer


def test_a_thread_may_take_its_lock_again_but_another_thread_may_not():
    with locked(LOCK):
        assert is_free()
        assert not is_free_for_another_thread()
    assert is_free_for_another_thread()


def test_a_plain_flock_is_kept_out_and_the_file_stays_as_it_was():
    path = Path("notes.lock")
    path.write_text("the user's own")
    with locked(path), path.open("a") as file, pytest.raises(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert path.read_text() == "the user's own"


def test_a_waiting_job_gets_the_lock_when_its_holder_is_killed(holder, monkeypatch):
    assert not is_free()
    monkeypatch.setattr(progress, "note", lambda _: holder.kill())  # the note says that the wait begins
    with locked(LOCK):
        assert holder.wait(5) < 0


def test_ctrl_c_ends_the_wait_for_a_lock(holder, monkeypatch):
    is_waiting = threading.Event()
    monkeypatch.setattr(progress, "note", lambda _: is_waiting.set())

    def wait_for_the_lock():
        with locked(LOCK):
            Path("got the lock").touch()

    def press_ctrl_c():
        is_waiting.wait(5)
        raise KeyboardInterrupt

    # If the wait cannot be ended, this makes the test fail rather than hang.
    rescue = threading.Timer(10, holder.kill)
    rescue.start()
    with pytest.raises(KeyboardInterrupt):
        run_all(lambda job: job(), [wait_for_the_lock, press_ctrl_c], 2)
    rescue.cancel()
    assert is_waiting.is_set()
    assert not Path("got the lock").exists()


@pytest.mark.parametrize("cause", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_flock_can_be_written_and_locked(monkeypatch, cause):
    def flock(*_):
        raise OSError(cause, os.strerror(cause))

    monkeypatch.setattr(fcntl, "flock", flock)
    with locked(LOCK), locked(LOCK), atomic_write(Path("a")) as file:
        file.write(b"whole")
        with pytest.raises(UserError, match=r"taken; if none is left, remove .*net\.lock\.held"):
            run_all(lambda _: locked(LOCK, busy="taken").__enter__(), [0], 1)
    assert Path("a").read_bytes() == b"whole" and is_free_for_another_thread()
