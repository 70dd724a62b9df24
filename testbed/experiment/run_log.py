"""A run's log: all that its commands have said, each line with its time."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from testbed.base.progress import LOG


@contextmanager
def logged_to(path: Path) -> Iterator[None]:
    """Appends to the file, and ends with how the command ended."""
    path.parent.mkdir(exist_ok=True)
    with closing(logging.FileHandler(path, encoding="utf-8", errors="replace")) as handler:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        LOG.addHandler(handler)
        try:
            yield
        except BaseException as error:
            LOG.info("Stopped: %s", str(error) or type(error).__name__)
            raise
        else:
            LOG.info("Finished")
        finally:
            LOG.removeHandler(handler)
