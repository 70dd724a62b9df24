"""A match's folder: what was played, with which nets and openings. It holds all that a replay needs."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from testbed.base.errors import BadFile
from testbed.base.settings import differences, refuse_changes
from testbed.engine.install import EngineBuild, Stockfish, official_net
from testbed.engine.nets import CLASSICAL
from testbed.engine.sources import load_manifest
from testbed.files.atomic import atomic_write
from testbed.files.versioned import StoredRecord
from testbed.formats.openings import Opening
from testbed.matches.journal import Journal
from testbed.matches.players import Player
from testbed.matches.ratings import Ratings
from testbed.matches.settings import MatchSettings
from testbed.nnue.architecture import Net
from testbed.nnue.netfile import nnue_sha256, read_net, write_net


class MatchTerms(StoredRecord):
    """The content of match.json, which is all that decides a game but its opening and search limit."""

    engine: EngineBuild
    baseline: str
    hash: int
    adjudicate: str
    options: dict[str, str]
    nets: dict[str, str]  # each player's name, and the SHA-256 of its .nnue file


def _fen_and_moves(line: object) -> object:
    return (line[0], line[1:]) if isinstance(line, list) and line else line


class StoredOpenings(StoredRecord):
    """The content of openings.json. Each line is a FEN followed by the book's moves."""

    openings: list[Annotated[tuple[str, tuple[int, ...]], BeforeValidator(_fen_and_moves)]]


class MatchFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.terms_file = path / "match.json"
        self.openings_file = path / "openings.json"
        self.journal_file = path / "pairs.log"
        self.ratings_file = path / "ratings.json"
        self.pgn_file = path / "games.pgn"
        self.scratch = path / ".playing"

    @property
    def has_games(self) -> bool:
        return self.journal_file.exists() and self.journal_file.stat().st_size > 0

    def games_played(self) -> int:
        """Returns how many games the journal has, whether they are rated or not."""
        with Journal(self.journal_file) as journal:
            return 2 * len({pairing for _, pairing, _ in journal.scan()})

    def terms(self) -> MatchTerms:
        return MatchTerms.read(self.terms_file)

    def ratings(self) -> Ratings:
        return Ratings.read(self.ratings_file)

    def openings(self) -> list[Opening]:
        return [Opening(fen, moves) for fen, moves in StoredOpenings.read(self.openings_file).openings]

    def foreign_file(self) -> Path | None:
        """Returns a file that a match would replace, though no match wrote it.

        A match writes its terms before all else.
        """
        if MatchTerms.read_if_sound(self.terms_file):
            return None
        files = [self.terms_file, self.journal_file, self.ratings_file, self.pgn_file]
        if not StoredOpenings.read_if_sound(self.openings_file):
            files.append(self.openings_file)
        return next(filter(Path.exists, files), None)

    def result_files(self) -> list[Path]:
        """Returns the files that a manifest vouches for."""
        nets = [self.net_file(sha256) for sha256 in self.terms().nets.values() if self._needs_keeping(sha256)]
        return [self.terms_file, self.openings_file, self.ratings_file, self.pgn_file, *nets]

    def net_file(self, sha256: str) -> Path:
        return self.path / "nets" / f"{sha256[:16]}.npz"

    @staticmethod
    def _needs_keeping(sha256: str) -> bool:
        """The engine carries the official net and the hand-written evaluation."""
        return sha256 not in (CLASSICAL, load_manifest().net_sha256)

    def has_net(self, sha256: str) -> bool:
        """Says whether that net is kept here, undamaged."""
        try:
            return nnue_sha256(read_net(self.net_file(sha256))) == sha256
        except BadFile:
            return False

    def keep_net(self, player: Player, source: Path | None) -> None:
        """`source` is the file that the player was made from."""
        if not player.file or not self._needs_keeping(player.sha256) or self.has_net(player.sha256):
            return
        kept = self.net_file(player.sha256)
        if source and source.suffix == ".npz":
            # Cached probes of a net are found by the bytes of its file, and a rerun takes the net from here.
            with atomic_write(kept) as copy:
                copy.write(source.read_bytes())
        if not self.has_net(player.sha256):  # also if the source has changed since
            write_net(kept, read_net(player.file))

    def kept_net(self, sha256: str, stockfish: Stockfish | None = None) -> Net | None:
        """None stands for the hand-written evaluation."""
        if sha256 == CLASSICAL:
            return None
        return read_net(self.net_file(sha256) if self._needs_keeping(sha256) else official_net(stockfish))

    def agree_terms(
        self,
        stockfish: Stockfish,
        players: Mapping[str, Player],
        settings: MatchSettings,
        openings: Sequence[Opening],
    ) -> None:
        """Records everything that decides a game, or says how it differs from the games already here."""
        nets = {name: player.sha256 for name, player in players.items()}
        stored = self.terms() if self.has_games else None
        terms = MatchTerms(
            engine=stockfish.build,
            baseline=next(iter(players)),
            hash=settings.hash,
            adjudicate=settings.adjudicate,
            options=settings.options,
            nets=stored.nets | nets if stored else nets,
        )
        known = self.openings() if stored else []
        if stored:
            # A new challenger is no change.
            changes = differences(stored.model_copy(update={"nets": nets | stored.nets}), terms)
            for number, (old, new) in enumerate(zip(known, openings, strict=False), 1):
                if old != new:
                    changes.append(f"the book differs from opening {number} on")
                    break
            refuse_changes(f"{self.path} holds games", changes)
        terms.write(self.terms_file)
        if len(openings) > len(known):
            self._write_openings(openings)

    def _write_openings(self, openings: Sequence[Opening]) -> None:
        lines = ",\n".join(json.dumps([opening.fen, *opening.moves]) for opening in openings)
        with atomic_write(self.openings_file) as file:
            file.write(f'{{"version": 1, "openings": [\n{lines}\n]}}\n'.encode())
