"""Installs torch when it is first needed. A checkout's first run leaves it out, because most runs never use it."""

import importlib.util
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from testbed.base import machine
from testbed.base.errors import UserError


def need_torch(*others: str) -> None:
    """Call this before importing a module that imports torch. `others` are packages that are installed with it."""
    if all(importlib.util.find_spec(name.replace("-", "_")) for name in ("torch", *others)):
        return
    root = machine.checkout()
    if root is None or Path(sys.prefix).resolve() != (root / ".venv").resolve():
        raise UserError(f"this needs {' and '.join(('torch', *others))}, which pip can install")
    with FileLock(root / ".venv" / "torch.lock"):
        made = subprocess.run(["make", "--silent", "-C", root, "torch"], stdout=subprocess.DEVNULL, check=False)
    if made.returncode:
        raise UserError(f"this needs torch, which could not be installed; try `make torch` in {root}")
    importlib.invalidate_caches()
