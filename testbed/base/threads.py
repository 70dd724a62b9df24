"""Threads with back-pressure and cancelling. The heavy work all runs outside Python's lock."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_local = threading.local()

# Before Python 3.11.8, two threads that build syntax trees at once can end in a SystemError (CPython's gh-106905).
syntax_tree_lock = threading.Lock()


def stop_if_cancelled() -> None:
    """Long jobs call this between steps, so that Ctrl-C or a sibling's failure ends them."""
    if any(event.is_set() for event in getattr(_local, "cancelled", ())):
        raise CancelledError


_blas = ExitStack()
_blas_users: list[object] = []
_blas_lock = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Sums then have one order. The limit is the whole process's, so only its last user lifts it."""
    from threadpoolctl import threadpool_limits

    with _blas_lock:
        if not _blas_users:
            _blas.enter_context(threadpool_limits(1, "blas"))
        _blas_users.append(None)
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users.pop()
            if not _blas_users:
                _blas.close()


def cancellable_pool(jobs: int, cancelled: threading.Event) -> ThreadPoolExecutor:
    events = (*getattr(_local, "cancelled", ()), cancelled)

    def start() -> None:
        _local.cancelled = events
        # As batch work, a thread no longer interrupts its engine after each line of output. Only Linux offers that.
        with suppress(AttributeError, OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

    return ThreadPoolExecutor(jobs, initializer=start)


def stream_map(function: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Generator[Result, None, None]:
    """Results in order, computed only a little ahead of the reader. With 0 jobs, in this thread."""
    if jobs == 0:
        yield from map(function, items)
        return
    cancelled = threading.Event()
    pool = cancellable_pool(jobs, cancelled)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def in_background(items: Generator[Item, None, None], ahead: int) -> Generator[Item, None, None]:
    """Yields the same items, of which another thread makes up to `ahead` before the reader asks for them."""
    cancelled = threading.Event()
    pool = cancellable_pool(1, cancelled)

    def make_next() -> list[Item]:
        return list(itertools.islice(items, 1))

    try:
        pending = deque(pool.submit(make_next) for _ in range(ahead))
        while made := pending.popleft().result():
            pending.append(pool.submit(make_next))
            yield made.pop()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
        items.close()


def run_all(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int,
    on_cancel: Callable[[], None] = lambda: None,
) -> list[Result]:
    """Returns the results of `function` for all items, in order, from up to `jobs` threads.

    Ctrl-C or the first failure cancels the other jobs, and this waits while they save their work. `on_cancel` can
    wake jobs that are blocked. joblib.Parallel is not used: it does not wait, and runs a lone job in this thread.
    """
    cancelled = threading.Event()
    pool = cancellable_pool(jobs, cancelled)
    try:
        futures = [pool.submit(function, item) for item in items]
        unfinished = set(futures)
        while unfinished:
            # With a timeout, because a Ctrl-C that lands on another thread does not wake this one.
            finished, unfinished = wait(unfinished, 0.2, FIRST_EXCEPTION)
            for future in finished:
                future.result()
        return [future.result() for future in futures]
    except BaseException:
        cancelled.set()
        on_cancel()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
