import io
import json
import random
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pytest

from testbed.board.positions import from_fens
from testbed.nnue.architecture import Net, layout

ROOT = Path(__file__).resolve().parent.parent
STAND_INS = ROOT / "tests" / "stand_ins"
COMMAND = [sys.executable, "-m", "testbed"]


# These would take `make test` past ten minutes on two cores.
slow = pytest.mark.slow


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the reference file ../shared/data/{name} is absent")
    return path


_started = []


def start(*arguments, **options):
    """Starts `testbed` with these arguments. If it still runs when the test ends, it is killed."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes, **options)
    _started.append(process)
    return process


def kill_started_processes():
    """Kills whatever `start` started and still runs. Engines die with the command that started them."""
    while _started:
        # Leaving the block closes the pipes and waits for the process.
        with _started.pop() as process:
            process.kill()


def finish(process, seconds=400):
    out, err = process.communicate(timeout=seconds)
    assert "Traceback" not in err, err
    return process.returncode, out, err


def run(*arguments, **options):
    status, out, err = finish(start(*arguments, "--json", **options))
    assert status == 0, err
    return json.loads(out)


def refusal(*arguments, **options):
    status, out, err = finish(start(*arguments, **options))
    assert status != 0 and not out, out
    return err


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def processes_in(folder):
    """Engines run in their match's folder."""
    import psutil

    return [p for p in psutil.process_iter(["cwd", "status"]) if (p.info["cwd"] or "").startswith(str(folder))]


def script(name, path):
    """An executable copy of a stand-in, which uses this Python."""
    path.write_text(f"#!{sys.executable} -S\n{(STAND_INS / name).read_text()}")
    path.chmod(0o755)
    return path


def pgn_games(text):
    stream = io.StringIO(text)
    return list(iter(lambda: chess.pgn.read_game(stream), None))


def random_game(chance, plies=200):
    board = chess.Board()
    while len(board.move_stack) < plies and not board.is_game_over():
        board.push(chance.choice(list(board.legal_moves)))
    return board


def random_positions(games, seed):
    chance, boards = random.Random(seed), []
    for _ in range(games):
        board = random_game(chance)
        while board.move_stack:
            boards.append(board.copy(stack=False))
            board.pop()
    return boards, from_fens(board.fen() for board in boards)


def nudged(net, seed):
    noise = np.random.default_rng(seed).integers(-3, 4, net.out_weights.shape)
    return replace(net, out_weights=(net.out_weights + noise).clip(-127, 127).astype(np.int8))


def random_net(width, seed, dense=20):
    chance = np.random.default_rng(seed)
    sizes = {"bias": 60, "rows": 12, "psqt": 3000, "a_bias": 2000, "b_bias": 2000, "out_bias": 500}
    return Net(
        **{
            name: chance.integers(-sizes.get(name, dense), sizes.get(name, dense) + 1, shape).astype(dtype)
            for name, (dtype, shape) in layout(width).items()
        }
    )


def read_json(path):
    """A stored file's content without its format version."""
    return {key: value for key, value in json.loads(Path(path).read_text()).items() if key != "version"}


def edit_json(path, change):
    """`change` alters the content in place."""
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def tally_of(counts):
    """The tally of losses, draws and wins, or of the five counts of pairs that scored 0 to 2 points."""
    return {(half_points, len(counts) // 2): openings for half_points, openings in enumerate(counts)}
