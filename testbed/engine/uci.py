"""An engine process and the UCI dialogue with it."""

import ctypes
import itertools
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from testbed.base.errors import EngineFault, UserError, quoted, suggestion
from testbed.board.native import Channel, core

SECONDS_TO_ANSWER = 30.0
MOST_MOVES = 100  # that a position of a real game has
MATE = 1_000_000  # centipawns

_SCORE = re.compile(r"info (?!string)(?!.*(?:lower|upper)bound)(?:.* )?score +(cp|mate) +([-+]?\d+)")
_LESSER_LINE = re.compile(r"multipv (?!1\b)")
_OPTION = re.compile(r"^option name (.+?) type (\w+)(?:.* min (-?\d+) max (-?\d+))?", re.MULTILINE)


class Search(NamedTuple):
    move: str
    centipawns: int  # for the side to move


class ProcessGroup:
    """A process group whose engines die when it closes, or when this process dies, even by kill -9.

    Its leader waits for our end of a pipe to close and then kills the group. The group also keeps a
    terminal's Ctrl-C from reaching the engines, where it would look like a crash.
    """

    def __init__(self) -> None:
        script = "read _; kill -s KILL 0"
        self._leader = subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, process_group=0)
        self.id = self._leader.pid
        self.is_closed = False

    def close(self) -> None:
        self.is_closed = True
        self._leader.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.is_closed:
            self.close()


class Engine:
    def __init__(self, binary: Path, group: ProcessGroup, folder: Path | None = None) -> None:
        self.binary = binary
        try:
            self._process = subprocess.Popen(
                [binary],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                cwd=folder,
                process_group=group.id,
            )
        except OSError as error:
            raise EngineFault(f"{binary} cannot be started: {error.strerror}") from error
        assert self._process.stdin and self._process.stdout
        self._pipes = (self._process.stdin, self._process.stdout)
        self.channel = Channel(*(pipe.fileno() for pipe in self._pipes))
        os.set_blocking(self.channel.to_engine, False)
        try:
            self._greeting = self.ask("uci", "uciok")
        except BaseException:
            self.close()
            raise

    @property
    def name(self) -> str:
        found = re.search(r"^id name (.*)", self._greeting, re.MULTILINE)
        return found[1].strip() if found else "an engine without a name"

    @property
    def heard(self) -> str:
        start = ctypes.addressof(self.channel) + Channel.heard.offset
        return ctypes.string_at(start, self.channel.length).decode(errors="replace")

    def ask(self, request: str, reply: str = "", seconds: float = SECONDS_TO_ANSWER) -> str:
        """Sends a request, and returns the output up to a line that starts with `reply` (by default, `readyok`)."""
        text = f"{request}\n".encode() + (b"" if reply else b"isready\n")
        awaited = (reply or "readyok").encode()
        if failure := core.uci_ask(ctypes.byref(self.channel), text, len(text), awaited, seconds):
            raise self.fault(failure.decode(), f"after {quoted(request, 150)}")
        return self.heard

    def search(self, fen: str, limit: str, seconds: float = SECONDS_TO_ANSWER, move: str = "") -> Search:
        """Returns the best move with its last exact score, or else the given move if the engine has scored that.

        A new game comes first, because earlier searches would change the result.
        """
        request = f"ucinewgame\nisready\nposition fen {fen}\ngo {limit}"
        thoughts, _, last = self.ask(request, "bestmove", seconds).rpartition("bestmove")
        lines = thoughts.splitlines()[::-1]
        its_line = f" pv {move}"
        of_move = ((move, line) for line in lines if its_line in line) if move else ()
        of_best = ((next(iter(last.split()), ""), line) for line in lines if not _LESSER_LINE.search(line))
        for scored, line in itertools.chain(of_move, of_best):
            if score := _SCORE.match(line):
                kind, amount = score[1], int(score[2])
                return Search(scored, amount if kind == "cp" else MATE if amount > 0 else -MATE)
        raise self.fault("gave no exact score", f"in {fen}")

    def lean_options(self, *, of_every_move: bool) -> dict[str, object]:
        """Returns those of its options that make a search repeatable, and a new game quick to start."""
        ranges = {
            name.lower(): (int(low or 1), int(high or 1)) for name, _, low, high in _OPTION.findall(self._greeting)
        }
        (least_hash, _), (_, most_lines) = (ranges.get(name, (1, 1)) for name in ("hash", "multipv"))
        lines = most_lines if of_every_move and most_lines >= MOST_MOVES else 1
        wanted = {"threads": 1, "ownbook": False, "hash": max(1, least_hash), "multipv": lines}
        return {name: value for name, value in wanted.items() if name in ranges}

    def fault(self, failure: str, when: str) -> EngineFault:
        """Returns the error to raise for a failure, quoting the last lines of the engine's output."""
        if failure == "stopped":
            with suppress(subprocess.TimeoutExpired):
                status = self._process.wait(1)
                failure += f" ({signal.strsignal(-status)})" if status < 0 else f" (exit code {status})"
        words = [quoted(line, 200)[1:-1] for line in self.heard.splitlines() if line.strip()][-6:]
        said = "\n  ".join(["Its last words:", *words]) if words else "It said nothing."
        return EngineFault(f"{self.binary} {failure} {when}\n{said}")

    def set_options(self, options: Mapping[str, object]) -> None:
        """Checks and sets UCI options. The check is needed because Stockfish ignores a bad name or value."""
        offered = {name.lower(): (name, *rest) for name, *rest in _OPTION.findall(self._greeting)}
        lines = []
        for given, value in options.items():
            if given.lower() not in offered:
                names = (name for name, *_ in offered.values())
                raise UserError(f"{self.name} has no option {quoted(given)}. {suggestion(given, names)}")
            name, kind, low, high = offered[given.lower()]
            text = str(value).lower() if kind == "check" else str(value)
            if (
                kind == "spin"
                and low
                and not (re.fullmatch(r"-?[0-9]{1,9}", text) and int(low) <= int(text) <= int(high))
            ):
                raise UserError(f"the option {name} must be a number from {low} to {high}, not {quoted(text)}")
            if kind == "check" and text not in ("true", "false"):
                raise UserError(f"the option {name} must be true or false, not {quoted(text)}")
            listed = re.search(rf"name {re.escape(name)} type combo .*? var (.*)", self._greeting)
            if listed and text.lower() not in (choices := listed[1].strip().lower().split(" var ")):
                raise UserError(f"the option {name} cannot be {quoted(text)}. {suggestion(text, choices)}")
            if not text.isprintable() or "  " in text:
                raise UserError(f"the option {name} cannot hold line breaks or double spaces: {quoted(text)}")
            lines.append(f"setoption name {name} value {text}")
        if "Found 0 tablebases" in self.ask("\n".join(lines)):
            raise UserError(
                "the option SyzygyPath names no folder with tablebases; it must be an absolute path that exists "
                "where the games are played"
            )

    def close(self) -> None:
        self._process.kill()
        for pipe in self._pipes:
            pipe.close()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
