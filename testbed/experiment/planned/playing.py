"""Plays a part's matches, and reduces each one to what the study keeps of it."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from testbed.base import progress
from testbed.concepts.catalogue import Concept
from testbed.experiment.method import Inputs
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.records import Judged, Played, Reading
from testbed.experiment.searches import RuntimeSearches
from testbed.explaining.explain import Question, judged_games, read_stories
from testbed.explaining.stakes import Unexplainable
from testbed.matches.folder import MatchFolder
from testbed.matches.journal import Journal
from testbed.matches.pairs import Pair
from testbed.matches.settings import MatchSettings
from testbed.runtime.match_request import MatchRequest

# For each seed, the baseline's name and file and then the challenger's.
NetsBySeed = Mapping[int, Mapping[str, Path]]


def play_seeds(
    name: str, nets: NetsBySeed, settings: MatchSettings, judged_on: Sequence[Concept], inputs: Inputs, out: StudyFolder
) -> list[Played]:
    """Each seed has openings of its own: those that it has in a gauntlet."""
    matches = [out.match(name, seed) for seed in nets]
    for part, (players, match) in enumerate(zip(nets.values(), matches, strict=True)):
        request = MatchRequest(nets=dict(players), settings=settings, book=inputs.profile.book_file, part=part)
        inputs.runtime.play(request, match.path)
    judged = _judge(matches, judged_on, RuntimeSearches(inputs.runtime))
    return [summary_of(match, seed, own) for match, seed, own in zip(matches, nets, judged, strict=True)]


def half_points_of(pair: Pair) -> int:
    """The challenger's."""
    as_white, as_black = pair
    return as_white.white_half_points + 2 - as_black.white_half_points


def summary_of(match: MatchFolder, seed: int, judged: dict[str, Judged]) -> Played:
    with Journal(match.journal_file) as journal:
        by_opening = {pairing.opening: pair for _, pairing, pair in journal.scan()}
    digest = hashlib.sha256()
    pairs = [pair for _, pair in sorted(by_opening.items())]
    for as_white, as_black in pairs:
        digest.update(f"{as_white.movetext}\n{as_black.movetext}\n".encode())
    baseline, challenger = match.terms().nets.values()
    return Played(
        seed=seed,
        baseline=baseline,
        challenger=challenger,
        games_sha256=digest.hexdigest(),
        half_points="".join(str(half_points_of(pair)) for pair in pairs),
        judged=judged,
    )


def _judge(
    matches: Sequence[MatchFolder], concepts: Sequence[Concept], search: RuntimeSearches
) -> list[dict[str, Judged]]:
    """For each match, by concept."""
    judged: list[dict[str, Judged]] = [{} for _ in matches]
    if not concepts:
        return judged
    (challenger,) = (row.name for row in matches[0].ratings().rows)
    questions = [Question(concept, [challenger], {}) for concept in concepts]
    stories = [read_stories(match, questions) for match in matches]
    with progress.task("Judging", len(concepts), "concepts", brief=True) as task:
        for concept in concepts:
            with suppress(Unexplainable):  # the findings then show that figure as missing
                _, games = judged_games(matches, [of_match.pop(concept.name) for of_match in stories], search)
                by_seed = [seed.measures() for seed in games[challenger]]
                for own, measures in zip(judged, by_seed, strict=True):
                    at_stake, first_held = Reading.of(measures.at_stake), Reading.of(measures.first_held)
                    own[concept.name] = Judged(at_stake=at_stake, first_held=first_held)
            task.advance()
    return judged
