"""What decides generated data."""

from typing import Literal

from pydantic import Field

from testbed.base.settings import Settings

# Part of the cache key: raise it whenever the same settings would give other data.
GENERATOR_VERSION = 1


class Generation(Settings):
    games: int = Field(1000, ge=1, le=10**9)
    """How many games are played."""
    depth: int = Field(2, ge=1, le=20)
    """The engine's search depth."""
    candidates: int = Field(0, ge=0, le=256)
    """If not 0, a net picks among so many moves, and no engine plays."""
    player: Literal["official", "narrow"] = "official"
    """The net that picks: `official` or `narrow`."""
    walks: int = Field(3, ge=0, le=64)
    """Random walks from each position of a game."""
    steps: int = Field(4, ge=1, le=32)
    """The length of a walk."""
    seed: int = Field(1, ge=0)
    """It decides the games."""
