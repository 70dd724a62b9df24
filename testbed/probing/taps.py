"""What a probe reads: a layer of a net, or the board itself. 1.0 is the most that a neuron passes on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.base.errors import UserError, quoted, suggestion
from testbed.base.threads import stream_map
from testbed.board.positions import PIECES, Positions, piece_counts
from testbed.nnue.architecture import (
    ACTIVATION_SCALE,
    FEATURES,
    LAYER_A,
    LAYER_B,
    OUTPUT_SCALE,
    STACKS,
    WEIGHT_SCALE,
    Net,
)
from testbed.nnue.inference import Evaluator, Trace, feature_indices
from testbed.probing.settings import Tap
from testbed.training import model
from testbed.training.model import PRODUCT_SCALE, SKIP, Floats

BLOCK = 4096

Layers = Callable[[Positions, Tap], Floats]


class Untrained(NamedTuple):
    """A net at its initial weights. It stays in floats: quantised, nearly all its activations are zero."""

    width: int
    seed: int
    lively: bool = False


def _layer_of(trace: Trace, tap: Tap) -> Floats:
    if tap == "output":
        return np.hstack([trace.positional, trace.psqt]).astype(np.float32) / np.float32(OUTPUT_SCALE)
    values: Floats = getattr(trace, tap).reshape(len(trace.psqt), -1).astype(np.float32)
    return values / np.float32(ACTIVATION_SCALE * (1 if tap == "transformer" else WEIGHT_SCALE))


def float_layers(weights: dict[str, Floats]) -> Layers:
    """Returns a function that computes any layer in floats, from weights in the engine's layout."""
    from scipy import sparse

    width = len(weights["bias"])
    table = np.hstack([weights["rows"], weights["psqt"]])

    def layers(positions: Positions, tap: Tap) -> Floats:
        rows = len(positions)
        features = feature_indices(positions).ravel()
        starts = np.arange(0, len(features) + 1, 32)
        active = sparse.csr_array(((features > 0).astype(np.float32), features, starts), (2 * rows, FEATURES))
        active.eliminate_zeros()
        sums = (active @ table).reshape(rows, 2, -1)
        halves = (sums[..., :width] + weights["bias"]).clip(0, 1).reshape(rows, 2, 2, -1)
        x: Floats = (halves[:, :, 0] * halves[:, :, 1] * np.float32(PRODUCT_SCALE)).reshape(rows, width)
        if tap == "transformer":
            return x
        y = (x @ weights["a_weights"].reshape(-1, width).T).reshape(rows, STACKS, LAYER_A) + weights["a_bias"]
        if tap == "layer_a":
            return np.asarray(y.reshape(rows, -1))
        u = np.concatenate([y[..., :SKIP] ** 2 * np.float32(PRODUCT_SCALE), y[..., :SKIP]], axis=2).clip(0, 1)
        z = np.einsum("nsi,soi->nso", u, weights["b_weights"][..., : 2 * SKIP]) + weights["b_bias"]
        if tap == "layer_b":
            return np.asarray(z.reshape(rows, -1))
        positional = (z.clip(0, 1) * weights["out_weights"]).sum(axis=2) + weights["out_bias"] + y[..., SKIP]
        return np.hstack([positional, (sums[:, 0, width:] - sums[:, 1, width:]) / 2])

    return layers


class Layered:
    """All layers of one net. Threads may share it."""

    def __init__(self, net: Net | Untrained) -> None:
        self.sizes: dict[Tap, int] = {
            "transformer": net.width,
            "layer_a": STACKS * LAYER_A,
            "layer_b": STACKS * LAYER_B,
            "output": 2 * STACKS,
        }
        self._net: Evaluator | Layers
        if isinstance(net, Net):
            self._net = Evaluator(net)
        else:
            self._net = float_layers(model.merged(model.initial(net.width, net.seed, net.lively), net.width))

    def _of_block(self, positions: Positions, taps: Sequence[Tap]) -> list[Floats]:
        if isinstance(self._net, Evaluator):
            trace = self._net.trace(positions)
            return [_layer_of(trace, tap) for tap in taps]
        return [self._net(positions, tap) for tap in taps]

    def read(self, positions: Positions, taps: Sequence[Tap], jobs: int = 0) -> dict[Tap, Floats]:
        """Returns the activations of these layers, with one row for each position."""
        activations = {tap: np.empty((len(positions), self.sizes[tap]), np.float32) for tap in taps}

        def fill(start: int) -> None:
            for tap, values in zip(taps, self._of_block(positions[start : start + BLOCK], taps), strict=True):
                activations[tap][start : start + BLOCK] = values

        list(stream_map(fill, range(0, len(positions), BLOCK), jobs))
        return activations


class Tapped:
    """One layer of one net. Threads may share it."""

    def __init__(self, net: Net | Untrained, tap: Tap = "layer_a") -> None:
        self._net = Layered(net)
        self._tap = tap
        if tap not in self._net.sizes:
            raise UserError(f"{quoted(tap)} is not a tap. {suggestion(tap, self._net.sizes)}")

    def __call__(self, positions: Positions, jobs: int = 0) -> Floats:
        return self._net.read(positions, [self._tap], jobs)[self._tap]


def raw_board(positions: Positions) -> NDArray[np.uint8]:
    """Returns each board as 768 bits: White's then Black's, from pawns to kings, from a1 to h8."""
    planes = np.stack([positions[side] & positions[piece] for side in ("white", "black") for piece in PIECES], axis=1)
    return np.unpackbits(planes.view(np.uint8), axis=1, bitorder="little")


def movers_board(positions: Positions) -> NDArray[np.uint8]:
    """Returns the bits of `raw_board` as a net sees them: with Black to move, turned and with the colours swapped."""
    bits = raw_board(positions).reshape(len(positions), 2, len(PIECES), 8, 8)
    black_to_move = positions["turn"] == 1
    bits[black_to_move] = bits[black_to_move][:, ::-1, :, ::-1]
    return bits.reshape(len(positions), -1)


def piece_count_alone(positions: Positions) -> NDArray[np.uint8]:
    return np.eye(33, dtype=np.uint8)[piece_counts(positions)]
