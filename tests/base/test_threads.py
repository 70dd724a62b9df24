import ast
import gc
import inspect
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from testbed.base.threads import in_background, run_all, stop_if_cancelled
from testbed.concepts.catalogue import ConceptText
from testbed.files.archives import read_arrays, write_arrays


def test_a_ctrl_c_that_lands_on_a_worker_thread_stops_the_jobs():
    finished = []

    def job(_):
        time.sleep(0.1)
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        for _ in range(3000):
            time.sleep(0.01)
            stop_if_cancelled()
        finished.append(True)

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("only the main thread can handle signals")
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        run_all(job, [0], 1)
    signal.signal(signal.SIGUSR1, before)
    assert not finished


def test_background_items_come_in_order_with_their_failure_and_stop_when_closed():
    made = []

    def numbers():
        try:
            for number in range(50):
                made.append(number)
                yield 1 // (5 - number) + number
        finally:
            made.append("closed")

    items = in_background(numbers(), ahead=2)
    assert next(items) == 0
    items.close()
    assert made[-1] == "closed" and len(made) <= 4
    items = in_background(numbers(), ahead=2)
    assert [next(items) for _ in range(5)] == [0, 1, 2, 3, 5]
    with pytest.raises(ZeroDivisionError):
        next(items)


@pytest.fixture
def switching_threads_in_the_parser():
    """By chance the same happens when the parser sets off a garbage collection, and a finalizer releases the GIL."""

    def switch(*_):
        interrupted = inspect.currentframe().f_back
        if interrupted and interrupted.f_code is ast.parse.__code__:
            time.sleep(0.001)

    thresholds = gc.get_threshold()
    gc.callbacks.append(switch)
    gc.set_threshold(1, 10**6, 10**6)
    yield
    gc.set_threshold(*thresholds)
    gc.callbacks.remove(switch)


def test_threads_read_archives_and_definitions_at_once(switching_threads_in_the_parser):
    """Both build syntax trees. Before Python 3.11.8, two threads that do so can end in a SystemError."""
    write_arrays(Path("a.npz"), "net", None, {"a": np.arange(3)})
    assert run_all(lambda _: read_arrays(Path("a.npz"), "net")["a"].tolist(), range(12), 4) == 12 * [[0, 1, 2]]
    pair = ConceptText("pair", "one_side(own.bishops >= 2)")
    assert run_all(lambda _: pair.parsed().name, range(12), 4) == 12 * ["pair"]
