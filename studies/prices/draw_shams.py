"""Prints the drawn shams of profile.toml. Each is a kind of piece on four random squares, seen from its own side."""

import itertools
import random

SEED = 2027
PIECES = ("pawn", "knight", "bishop", "rook", "queen", "pawn")


def drawn_shams() -> dict[str, str]:
    luck, shams = random.Random(SEED), {}
    for piece in PIECES:
        squares = sorted(itertools.product("abcdefgh", "23456"), key=lambda _: luck.random())[:4]
        region = " | ".join(f"file_{file} & own.rank_{rank}" for file, rank in sorted(squares))
        shams["_".join([piece, *map("".join, sorted(squares))])] = f"one_side(own.{piece}s & ({region}))"
    return shams


if __name__ == "__main__":
    for name, definition in drawn_shams().items():
        print(f'{name} = "{definition}"')
