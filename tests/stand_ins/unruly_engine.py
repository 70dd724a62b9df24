"""Stockfish behind a filter that misbehaves. The engine's path and the kind of fault are in the environment."""

import os
import re
import subprocess
import sys
import threading
import time

FAULT = os.environ["FAULT"]
engine = subprocess.Popen([os.environ["REAL_ENGINE"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
searches = 0


def answer():
    for line in engine.stdout:
        if " score " in line:
            line = {
                "silent": "info string score cp 5\n",
                "only bounds": line.replace(" nodes", " upperbound nodes"),
                "late bounds": line + re.sub(r"score \w+ -?\d+", "score cp 777 lowerbound", line),
                "remembers": re.sub(r"cp (-?\d+)", lambda score: f"cp {int(score[1]) + searches % 7}", line),
            }.get(FAULT, line)
        if FAULT == "best move only" and "MultiPV" in line:
            continue
        print(line, end="", flush=True)


threading.Thread(target=answer, daemon=True).start()
for request in sys.stdin:
    searches += request.startswith("go")
    if FAULT == "crashes" and searches > 20:
        os._exit(3)
    if FAULT == "hangs" and searches > 20:
        time.sleep(1000)
    if FAULT in ("no searchmoves", "best move only"):
        request = re.sub(" searchmoves.*", "", request)
    print(request, end="", file=engine.stdin, flush=True)
