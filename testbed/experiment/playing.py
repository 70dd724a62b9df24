"""Plays the matches of a design."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.experiment.design import MatchSpec
from testbed.experiment.method import Inputs, NetSpec
from testbed.generation.targeted import BOOK_FILE, FindTargetedOpenings
from testbed.matches.match import Stage
from testbed.runtime.match_request import MatchRequest


def find_targeted_books(matches: Sequence[MatchSpec], inputs: Inputs) -> dict[str, Path]:
    """Returns the book of each match whose openings lead to a concept, by the match's folder."""
    books = {}
    for match in (match for match in matches if match.targeted):
        job = FindTargetedOpenings(
            label=f"the book for {match.targeted}",
            concept=inputs.concepts[match.targeted].text,
            openings=match.settings.games // 2,
            part=match.part,
        )
        books[match.folder] = inputs.runtime.run_one(job).folder / BOOK_FILE
    return books


def play(
    matches: Sequence[MatchSpec], nets: Mapping[NetSpec, Path], books: Mapping[str, Path], inputs: Inputs, run: Path
) -> int:
    """Plays the games that the run's folder lacks, and returns the number of those that it had."""
    total, before, reused = sum(match.games for match in matches), 0, 0
    for match in matches:
        label = f"Playing seed {match.seed} against {next(iter(match.players))}"
        label += f" from openings for {match.targeted}" if match.targeted else ""
        request = MatchRequest(
            nets={name: nets[net] for name, net in match.players.items()},
            settings=match.settings,
            book=books[match.folder] if match.targeted else inputs.profile.book_file,
            part=0 if match.targeted else match.part,  # a targeted book is the seed's own already
            stage=Stage(label, before, total - before - match.games),
        )
        reused += inputs.runtime.play(request, run / match.folder).games_reused
        before += match.games
    return reused
