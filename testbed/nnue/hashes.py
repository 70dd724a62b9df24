"""The hashes by which a .nnue file declares its architecture."""

from testbed.nnue.architecture import LAYER_A, LAYER_B, WIDEST

_KING_AND_PIECE_INPUTS = 0x7F234CB8  # HalfKAv2_hm
_THREAT_INPUTS = 0x8F234CB8  # since Stockfish 18

_STACK_START = 0xEC42E90D
_DENSE_LAYER = 0xCC03DAE4
_ACTIVATION = 0x538D24C7
_32_BITS = 0xFFFFFFFF

# The engine pads a dense layer's inputs to a multiple of this, and no released net has needed that.
_WIDTH_STEP = 32


def transformer_hash(width: int) -> int:
    return _KING_AND_PIECE_INPUTS ^ 2 * width


def stack_hash(width: int) -> int:
    """Each layer mixes its kind and size into the hash of those before it."""

    def after_dense_layer(before: int, outputs: int) -> int:
        return ((_DENSE_LAYER + outputs) ^ before >> 1 ^ before << 31) & _32_BITS

    found = _STACK_START ^ 2 * width
    for outputs in (LAYER_A, LAYER_B):
        found = (after_dense_layer(found, outputs) + _ACTIVATION) & _32_BITS
    return after_dense_layer(found, 1)


def network_hash(width: int) -> int:
    return transformer_hash(width) ^ stack_hash(width)


def declared_width(of_network: int) -> int | None:
    """Returns the width of a net with this network hash.

    None unless it has the inputs and layers that we can compute.
    """
    widths = range(_WIDTH_STEP, WIDEST + 1, _WIDTH_STEP)
    return next((width for width in widths if network_hash(width) == of_network), None)


def has_threat_inputs(of_transformer: int) -> bool:
    """The width changes only the low half of the hash."""
    return of_transformer >> 16 == _THREAT_INPUTS >> 16
