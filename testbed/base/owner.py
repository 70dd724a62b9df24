"""Ends a container whose owner has died without a chance to stop it.

The owner locks a file and keeps touching it. The lock is exact, and outlasts a pause by Ctrl-Z. But it does not reach
into an engine's virtual machine, and the touches do. So the owner is gone once both have ceased.
docker/run has no such file. It holds the container's standard input open.
"""

import fcntl
import os
import signal
import threading
import time

OWNER_VARIABLE = "TESTBED_OWNER"  # in a container: the file's path, or - for standard input

SECONDS_BETWEEN_LOOKS = 0.25
QUIET_LOOKS = 10  # counted and not timed, so that a laptop's sleep is no silence
SECONDS_TO_SAVE = 6


def end_with_owner() -> None:
    """If this process has an owner, it gets a Ctrl-C once that is gone, and a few seconds to save."""
    if path := os.environ.get(OWNER_VARIABLE):
        threading.Thread(target=_watch, args=[path], daemon=True).start()


def _is_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:  # this file system has no locks
        return False
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    return False


def _wait_for_silence(descriptor: int) -> None:
    quiet, last_touch = 0, 0
    while quiet < QUIET_LOOKS:
        time.sleep(SECONDS_BETWEEN_LOOKS)
        touch = os.fstat(descriptor).st_mtime_ns
        quiet = 0 if touch != last_touch or _is_locked(descriptor) else quiet + 1
        last_touch = touch


def _watch(path: str) -> None:
    if path == "-":
        while os.read(0, 4096):
            pass
    else:
        _wait_for_silence(os.open(path, os.O_RDONLY))
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(SECONDS_TO_SAVE)
    os._exit(1)  # files are whole or absent, and the engines die with us
