"""Answers each `go` with the next of the moves in MOVES, and of the scores in SCORE."""

import itertools
import os
import sys

moves = iter(os.environ["MOVES"].split())
scores = itertools.cycle(os.environ["SCORE"].split())
for line in sys.stdin:
    if line.startswith("go"):
        print(f"info depth 1 score cp {next(scores)}\nbestmove {next(moves)}", flush=True)
    elif line.strip() in ("uci", "isready"):
        print("id name Scripted\nuciok" if line.strip() == "uci" else "readyok", flush=True)
