"""Where Stockfish 15.1 ignores any net: with lopsided material it uses its hand-written evaluation."""

import re
import tempfile
from pathlib import Path

import numpy as np

from testbed.base.threads import stop_if_cancelled
from testbed.board.positions import Mask, Positions, to_fens
from testbed.engine.install import Stockfish
from testbed.engine.uci import ProcessGroup
from testbed.matches.players import make_player, start_engine
from testbed.nnue.architecture import zero_net

_FINAL = re.compile(r"^Final evaluation\s+([-+]?[\d.]+)", re.MULTILINE)


def ignores_net(stockfish: Stockfish, positions: Positions) -> Mask:
    """Returns, for each position, whether the engine ignores its net there.

    The engine is given a net of zeros, so any other value must be hand-written. A position in check has no value.
    """
    with tempfile.TemporaryDirectory() as folder, ProcessGroup() as group:
        player = make_player(zero_net(), Path(folder))
        ignored = []
        with start_engine(stockfish.path, group, player, "of zeros", {}) as engine:
            for fen in to_fens(positions):
                stop_if_cancelled()
                final = _FINAL.search(engine.ask(f"position fen {fen}\neval"))
                ignored.append(bool(final and float(final[1])))
    return np.array(ignored, np.bool_)
