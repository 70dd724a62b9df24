"""A named random stream for each purpose, so that adding one never shifts another."""

import hashlib

import numpy as np
from numpy.typing import NDArray


def derive(seed: int, *purpose: object) -> int:
    """Returns the 64-bit seed for this purpose."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def stream(seed: int, *purpose: object) -> np.random.Generator:
    return np.random.default_rng(derive(seed, *purpose))


def scramble(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Mixes the bits of each key, with SplitMix64's finaliser."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def lottery(keys: NDArray[np.uint64], seed: int, *purpose: object) -> NDArray[np.float64]:
    """Returns a uniform number in [0, 1) for each key, which does not depend on the other keys."""
    return (scramble(keys + np.uint64(derive(seed, *purpose))) >> np.uint64(11)) * 2.0**-53
