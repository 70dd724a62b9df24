"""Reduces a part's matches to what the study keeps of them."""

import hashlib
from collections.abc import Sequence

from testbed.concepts.catalogue import Concept
from testbed.experiment.planned.records import KEPT_MEASURES, Judged, Played, Reading
from testbed.explaining.judging import Question, judge
from testbed.explaining.searching import SearchAll
from testbed.matches.folder import MatchFolder
from testbed.matches.journal import Journal
from testbed.matches.pairs import Pair


def half_points_of(pair: Pair) -> int:
    """Returns the challenger's."""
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


def readings(matches: Sequence[MatchFolder], concepts: Sequence[Concept], search: SearchAll) -> list[dict[str, Judged]]:
    """Returns for each seed's match what it says about each concept. One that the games cannot explain is absent."""
    (challenger,) = (row.name for row in matches[0].ratings().rows)
    by_seed: list[dict[str, Judged]] = [{} for _ in matches]
    for judged in judge([Question(concept, matches, [challenger]) for concept in concepts], search):
        if figures := judged.figures.get(challenger):
            for seed, of_seed in enumerate(by_seed):
                kept = {measure: Reading.of(figures[measure].figures[seed]) for measure in KEPT_MEASURES}
                of_seed[judged.question.concept.name] = kept
    return by_seed
