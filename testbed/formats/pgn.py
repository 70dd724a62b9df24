"""PGN, streamed. native/pgn.c finds the games and replays their main lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from testbed.base.errors import BadFile, quoted
from testbed.board.native import MAX_PLY, address, core
from testbed.board.positions import Positions, empty, join
from testbed.files.reading import LONGEST_LINE, Source, count_lines, decode, text_blocks

GAME_SPAN = np.dtype([(name, "<i8") for name in ("tags", "moves", "end", "verdict", "culprit", "positions")])

_QUOTE = '["“”„‟″＂«»]'  # noqa: RUF001
_TAG = re.compile(rf'\[([^\n"\[\]]{{1,64}}?){_QUOTE}([^\n]{{0,1024}}?){_QUOTE}[ \t]*\](?=\s|\[|\d|$)')
_MOVE_NUMBER = re.compile(rb"^\d*\.+")
_GAMES_PER_SPLIT = 4096


class Verdict(IntEnum):
    """Whether a game can be used, or why not. The numbers are those of native/pgn.c."""

    USABLE = 0
    OTHER_VARIANT = 1
    ILLEGAL_START_POSITION = 2
    ILLEGAL_MOVE = 3
    NULL_MOVE = 4
    UNCLOSED_COMMENT_OR_LINE = 5
    TOO_LONG = 6
    UNREADABLE_TAG = 7
    NOT_A_GAME = 8

    @property
    def reason(self) -> str:
        return self.name.lower()


def tag_value(text: str) -> str:
    """Returns what stands between a tag's quotes, without its escapes."""
    return re.sub(r'\\([\\"])', r"\1", text)


@dataclass(frozen=True)
class GameBlock:
    """Some whole games, and how much of the file came before them."""

    text: bytes
    spans: NDArray[np.void]
    games_before: int
    lines_before: int

    def tags(self, index: int) -> dict[str, str]:
        """Returns a game's tags, with their names in lower case."""
        span = self.spans[index]
        found = _TAG.findall("\n".join(map(decode, self.text[span["tags"] : span["moves"]].split(b"\n"))))
        return {name.strip().lower(): tag_value(value) for name, value in found}

    def movetext(self, index: int) -> bytes:
        return self.text[self.spans[index]["moves"] : self.spans[index]["end"]]

    def place(self, index: int) -> str:
        """Returns the number of a game and the line of its fault, or else of its start, for a message."""
        offset = max(self.spans[index]["culprit"], self.spans[index]["tags"])
        line = self.lines_before + self.text.count(b"\n", 0, offset) + 1
        return f"game {self.games_before + index + 1}, line {line}"

    def complaint(self, index: int) -> str:
        """Returns why a game cannot be used, with the text that is at fault."""
        span = self.spans[index]
        excerpt = self.text[span["culprit"] : span["culprit"] + 100]
        culprit = excerpt.partition(b"\n")[0]
        if span["verdict"] in (Verdict.OTHER_VARIANT, Verdict.ILLEGAL_START_POSITION):
            culprit = culprit.partition(b'"')[0]
        if span["verdict"] in (Verdict.ILLEGAL_MOVE, Verdict.NULL_MOVE):
            culprit = _MOVE_NUMBER.sub(b"", culprit.partition(b" ")[0])
        reason = Verdict(span["verdict"]).reason.replace("_", " ")
        return f"{reason}: {quoted(culprit, 90)}"

    def replay(self) -> Positions:
        """Returns every position of the usable games. Fills in each span's verdict and number of positions."""
        parts = []
        done = 0
        while done < len(self.spans):
            spans = self.spans[done:]
            part = empty(MAX_PLY + 1 + len(self.text) // 8)
            replayed = core.pgn_replay(self.text, address(spans), len(spans), address(part), len(part))
            filled = spans["positions"][:replayed].sum()
            parts.append(part[:filled])
            done += replayed
        return join(parts)


def game_blocks(source: Source) -> Iterator[GameBlock]:
    """Yields the games of a PGN file, in blocks of whole games."""
    text = b""
    games = 0
    lines = 0
    blocks = text_blocks(source)
    at_end = False
    while text or not at_end:
        spans = np.zeros(_GAMES_PER_SPLIT, GAME_SPAN)
        found = core.pgn_split(text, len(text), address(spans), len(spans))
        # The last game found may go on in the next block.
        whole = found if at_end and found < len(spans) else max(found - 1, 0)
        if whole:
            yield GameBlock(text, spans[:whole], games, lines)
        used = int(spans[whole]["tags"]) if whole < found else len(text)
        games += whole
        lines += count_lines(text, used)
        text = text[used:]
        if found < len(spans):
            if len(text) > LONGEST_LINE:
                raise BadFile(source.path, f"the game is longer than {LONGEST_LINE >> 20} MB", f"line {lines + 1}")
            more = next(blocks, b"")
            text += more
            at_end = not more
