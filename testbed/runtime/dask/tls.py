"""Keeps one closed TLS connection from breaking the others in its thread.

With OpenSSL 3.4 or later, Python leaves a failed read's error in the thread's queue, and reports it again for the next
read of any connection (CPython's gh-148594). Dask has all its connections in one thread, and closes some all the time.
"""

import functools
import ssl
from contextlib import suppress
from typing import Any

from tornado.iostream import SSLIOStream


@functools.cache
def clear_errors_on_closing() -> None:
    close, context = SSLIOStream.close_fd, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def close_and_clear(stream: SSLIOStream) -> None:
        close(stream)
        with suppress(ssl.SSLError):  # Python has no call for it, but this failure empties the queue
            context.set_ciphers("no such cipher")

    SSLIOStream.close_fd = close_and_clear  # type: ignore[method-assign, assignment]


def dask_setup(_: Any) -> None:
    """Dask calls this in each process that has this module as a preload."""
    clear_errors_on_closing()
