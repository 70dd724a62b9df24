"""What played a match's games. It is noted before they are, so neither a kill nor a rerun elsewhere can lose it."""

from collections.abc import Sequence
from pathlib import Path

from testbed.files.versioned import StoredRecord
from testbed.runtime.cache import MadeWith

FILE = ".played_with.json"
GAMES = "games"  # their key in a manifest's `made_with`

# For games from before this was noted.
UNKNOWN = MadeWith(runtime="unknown", software={})


class _PlayedWith(StoredRecord):
    players: list[MadeWith]


def played_with_any(folders: Sequence[Path]) -> list[MadeWith]:
    """Returns all that played in these folders, each once. The folders must have games."""
    players: list[MadeWith] = []
    for folder in folders:
        stored = _PlayedWith.read_if_sound(folder / FILE)
        players += [each for each in (stored.players if stored else [UNKNOWN]) if each not in players]
    return players


def note_playing(folder: Path, made_with: MadeWith, *, has_games: bool) -> None:
    earlier = played_with_any([folder] if has_games else [])
    _PlayedWith(players=earlier if made_with in earlier else [*earlier, made_with]).write(folder / FILE)
