"""From a concept's games to each challenger's figures, seed by seed. No interval is worked out here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from testbed.base import progress
from testbed.concepts.catalogue import Concept
from testbed.explaining.conduct import ONE_GAME_OF_A_PAIR, lead_in_first_spells
from testbed.explaining.games import Match, game_count, played_games, scale_and_limits
from testbed.explaining.records import Measure
from testbed.explaining.searching import SearchAll
from testbed.explaining.stakes import FEWEST_GAMES, FEWEST_GAMES_OF_A_NET, Stakes, Unexplainable, measure_stakes
from testbed.explaining.stories import Story, story_of
from testbed.stats.decomposition import split_elo
from testbed.stats.elo import FEW_OPENINGS, Scale
from testbed.stats.sample_mean import Floats, SampleMean
from testbed.stats.seeds import BySeed, SharedOpenings

# One challenger's figures against its baseline. A measure that the games cannot give is absent.
Figures = Mapping[Measure, BySeed]

# Each challenger's stories, for each seed.
Stories = Mapping[str, Sequence[Sequence[Story]]]


@dataclass(frozen=True)
class Question:
    """A concept, the challengers that are judged on it, and the match in which they played for each seed."""

    concept: Concept
    matches: Sequence[Match]
    challengers: Sequence[str]
    controls: Mapping[str, str] = field(default_factory=dict)  # of the challengers that have one
    shared: Sequence[SharedOpenings] = ()


@dataclass(frozen=True)
class Judgement:
    """What the games say to one question. `message` says why some challenger has no figures."""

    question: Question
    stories: Stories
    together: Stakes | None  # of all stories in their order, on one curve
    figures: Mapping[str, Figures]
    message: str


def judge(questions: Sequence[Question], search: SearchAll) -> list[Judgement]:
    """Reads each match once, however many of the questions are about it."""
    stories: list[dict[str, list[list[Story]]]] = [
        {name: [[] for _ in question.matches] for name in question.challengers} for question in questions
    ]
    matches = {match.pgn_file: match for question in questions for match in question.matches}
    games = sum(map(game_count, matches.values()))
    with progress.task("Reading the games", games, "games", brief=True) as task:
        for match in matches.values():
            _read_stories(match, questions, stories, task)
    return [_judgement(question, own, search) for question, own in zip(questions, stories, strict=True)]


def _read_stories(
    match: Match,
    questions: Sequence[Question],
    stories: Sequence[Mapping[str, list[list[Story]]]],
    task: progress.Task,
) -> None:
    """Adds the match's games to the stories of each question that is about them."""
    wanted = defaultdict(list)
    for question, of_question in zip(questions, stories, strict=True):
        for seed in (seed for seed, own in enumerate(question.matches) if own.pgn_file == match.pgn_file):
            for name, by_seed in of_question.items():
                wanted[name].append((question.concept, by_seed[seed]))
    for game, positions in played_games(match):
        for concept, told in wanted[game.challenger]:
            told.append(story_of(game, positions, concept))
        task.advance()


def _judgement(question: Question, stories: Stories, search: SearchAll) -> Judgement:
    def message(cause: Unexplainable) -> str:
        return f"The games cannot explain {question.concept.name}: {cause}."

    try:
        all_stories = [story for by_seed in stories.values() for own in by_seed for story in own]
        together = measure_stakes(all_stories, search, FEWEST_GAMES)
    except Unexplainable as cause:
        return Judgement(question, stories, None, {}, message(cause))
    figures, messages = {}, []
    for name, by_seed in stories.items():
        try:
            figures[name] = _figures(name, by_seed, question, search)
        except Unexplainable as cause:
            messages.append(message(cause))
    return Judgement(question, stories, together, figures, " ".join(messages[:1]))


def _figures(name: str, stories: Sequence[Sequence[Story]], question: Question, search: SearchAll) -> Figures:
    """Each challenger has a curve of its own, so its figures do not depend on who else played."""
    stakes = measure_stakes([story for own in stories for story in own], search, FEWEST_GAMES_OF_A_NET)
    scale, limits = scale_and_limits(question.matches[0])
    by_seed, start = [], 0
    for own in stories:
        by_seed.append(seed_figures(name, own, stakes.part(start, start + len(own)), len(stories), scale))
        start += len(own)
    return {measure: BySeed([seed[measure] for seed in by_seed], question.shared, limits) for measure in by_seed[0]}


def seed_figures(
    name: str, stories: Sequence[Story], stakes: Stakes, seeds: int, scale: Scale
) -> dict[Measure, SampleMean]:
    """Returns the figures of one challenger in one match."""
    opening_of_game = [story.game.opening for story in stories]
    if (openings := len(set(opening_of_game))) < FEW_OPENINGS:
        raise Unexplainable(f"{name} has {openings} openings, and an interval needs {FEW_OPENINGS}; play more games")

    def by_opening(by_game: ArrayLike) -> Floats:
        return np.asarray(np.bincount(opening_of_game, by_game) / np.bincount(opening_of_game), float)

    # The seeds share the curve, so averaging over them does not shrink its error.
    pulls = seeds * np.bincount(opening_of_game, stakes.pulls)
    scores = by_opening([story.game.result for story in stories])
    split = split_elo(scores, by_opening(stakes.gains), stakes.gains_per_scale.mean() * pulls, scale)
    if split is None:
        raise Unexplainable(f"{name} won or lost every game, so it has no Elo to split")
    moves = by_opening([story.plies for story in stories])
    moves_at_stake = by_opening([story.plies_at_stake for story in stories])
    return {
        "elo": split.total,
        "at_stake": split.at_stake,
        "elsewhere": split.elsewhere,
        "beyond_share": split.beyond_share(moves_at_stake, moves),
        "first_held": SampleMean.of(by_opening([lead_in_first_spells(story) for story in stories]), ONE_GAME_OF_A_PAIR),
    }
