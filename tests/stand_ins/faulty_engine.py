"""Passes everything to the real engine, but fails at a `go` for each file in the folder FAULTS."""

import os
import subprocess
import sys
import time
from pathlib import Path

engine = subprocess.Popen([os.environ["REAL_ENGINE"]], stdin=subprocess.PIPE, bufsize=0)
searches = 0


def claim_fault():
    for path in sorted(Path(os.environ["FAULTS"]).iterdir()):
        try:
            path.unlink()
            return path.name.rstrip("0123456789")
        except FileNotFoundError:
            pass
    return None


for line in sys.stdin.buffer:
    searches += line.startswith(b"go")
    fault = claim_fault() if line.startswith(b"go") and searches == int(os.environ["FAULT_AT"]) else None
    if fault == "crash":
        print("info string my last words", flush=True)
        engine.kill()
        sys.exit(3)
    elif fault == "hang":
        time.sleep(600)
    elif fault:
        print({"illegal": "bestmove a1h7", "none": "bestmove (none)"}[fault], flush=True)
    else:
        engine.stdin.write(line)
