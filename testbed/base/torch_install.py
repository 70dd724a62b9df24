"""Installs torch when it is first needed. A checkout's first run leaves it out, because most runs never use it."""

import importlib.util
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from testbed.base import machine
from testbed.base.errors import UserError


def need_torch() -> None:
    """Call this before importing a module that imports torch."""
    if importlib.util.find_spec("torch"):
        return
    root = machine.checkout()
    if root is None or Path(sys.prefix).resolve() != (root / ".venv").resolve():
        raise UserError("this needs torch; install it with pip")
    with FileLock(root / ".venv" / "torch.lock"):
        made = subprocess.run(["make", "--silent", "-C", root, "torch"], stdout=subprocess.DEVNULL, check=False)
    if made.returncode:
        raise UserError(f"this needs torch, which could not be installed; try `make torch` in {root}")
    importlib.invalidate_caches()
