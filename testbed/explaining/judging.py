"""From a concept's games to each challenger's figures, seed by seed. No interval is worked out here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from testbed.base import progress
from testbed.concepts.catalogue import Concept
from testbed.explaining.games import Match, game_count, played_games, scale_and_limits
from testbed.explaining.records import Measure
from testbed.explaining.searching import SearchAll
from testbed.explaining.stakes import FEWEST_GAMES, FEWEST_GAMES_OF_A_NET, Stakes, Unexplainable, measure_stakes
from testbed.explaining.traces import ONE_GAME_OF_A_PAIR, ConceptTrace, trace_of
from testbed.stats.decomposition import split_elo
from testbed.stats.elo import FEW_OPENINGS, Scale
from testbed.stats.sample_mean import Floats, SampleMean, means_by_group
from testbed.stats.seeds import BySeed

# One challenger's figures against its baseline. A measure that the games cannot give is absent.
Figures = Mapping[Measure, BySeed]

# Each challenger's traces, for each seed.
Traces = Mapping[str, Sequence[Sequence[ConceptTrace]]]


@dataclass(frozen=True)
class Question:
    """A concept, the challengers that are judged on it, and the match in which they played for each seed."""

    concept: Concept
    matches: Sequence[Match]
    challengers: Sequence[str]
    controls: Mapping[str, str] = field(default_factory=dict)  # of the challengers that have one
    twins: Sequence[Mapping[str, str]] = ()  # for each seed, who played in the place of a net with the same weights


@dataclass(frozen=True)
class Judgement:
    """What the games say to one question. `message` says why some challenger has no figures."""

    question: Question
    traces: Traces
    together: Stakes | None  # of all traces in their order, on one curve
    figures: Mapping[str, Figures]
    message: str


def judge(questions: Sequence[Question], search: SearchAll) -> list[Judgement]:
    """Reads each match once, however many of the questions are about it."""
    traces: list[dict[str, list[list[ConceptTrace]]]] = [
        {name: [[] for _ in question.matches] for name in question.challengers} for question in questions
    ]
    wanted = defaultdict(list)  # for each PGN and player in it, the concepts and where their traces go
    for question, of_question in zip(questions, traces, strict=True):
        for seed, match in enumerate(question.matches):
            for name, by_seed in of_question.items():
                player = question.twins[seed].get(name, name) if question.twins else name
                wanted[match.pgn_file, player].append((question.concept, by_seed[seed]))

    matches = {match.pgn_file: match for question in questions for match in question.matches}
    with progress.task("Reading the games", sum(map(game_count, matches.values())), "games", brief=True) as task:
        for match in matches.values():
            for game, positions in played_games(match):
                for concept, found in wanted[match.pgn_file, game.challenger]:
                    found.append(trace_of(game, positions, concept))
                task.advance()
    return [_judgement(question, own, search) for question, own in zip(questions, traces, strict=True)]


def _judgement(question: Question, traces: Traces, search: SearchAll) -> Judgement:
    def message(cause: Unexplainable) -> str:
        return f"The games cannot explain {question.concept.name}: {cause}."

    try:
        all_traces = [trace for by_seed in traces.values() for own in by_seed for trace in own]
        together = measure_stakes(all_traces, search, FEWEST_GAMES)
    except Unexplainable as cause:
        return Judgement(question, traces, None, {}, message(cause))
    figures, messages = {}, []
    for name, by_seed in traces.items():
        try:
            figures[name] = _figures(name, by_seed, question, search)
        except Unexplainable as cause:
            messages.append(message(cause))
    return Judgement(question, traces, together, figures, " ".join(messages[:1]))


def _figures(name: str, traces: Sequence[Sequence[ConceptTrace]], question: Question, search: SearchAll) -> Figures:
    """Each challenger has a curve of its own, so its figures do not depend on who else played."""
    stakes = measure_stakes([trace for own in traces for trace in own], search, FEWEST_GAMES_OF_A_NET)
    scale, limits = scale_and_limits(question.matches[0])
    by_seed, start = [], 0
    for own in traces:
        by_seed.append(seed_figures(name, own, stakes.part(start, start + len(own)), len(traces), scale))
        start += len(own)
    return {measure: BySeed.of([seed[measure] for seed in by_seed], limits) for measure in by_seed[0]}


def seed_figures(
    name: str, traces: Sequence[ConceptTrace], stakes: Stakes, seeds: int, scale: Scale
) -> dict[Measure, SampleMean]:
    """Returns the figures of one challenger in one match."""
    opening_of_game = [trace.game.opening for trace in traces]
    if (openings := len(set(opening_of_game))) < FEW_OPENINGS:
        raise Unexplainable(f"{name} has {openings} openings, and an interval needs {FEW_OPENINGS}; play more games")

    def by_opening(by_game: ArrayLike) -> Floats:
        return means_by_group(np.asarray(by_game, float), np.array(opening_of_game))

    # The seeds share the curve, so averaging over them does not shrink its error.
    influence = seeds * np.bincount(opening_of_game, stakes.influence)
    scores = by_opening([trace.game.result for trace in traces])
    split = split_elo(scores, by_opening(stakes.gains), stakes.gains_per_scale.mean() * influence, scale)
    if split is None:
        raise Unexplainable(f"{name} won or lost every game, so it has no Elo to split")
    moves = by_opening([trace.plies for trace in traces])
    moves_at_stake = by_opening([trace.plies_at_stake for trace in traces])
    leads = by_opening([{"challenger": 1, "baseline": -1, None: 0}[trace.first_holder] for trace in traces])
    return {
        "elo": split.total,
        "at_stake": split.at_stake,
        "elsewhere": split.elsewhere,
        "beyond_share": split.beyond_share(moves_at_stake, moves),
        "first_held": SampleMean.of(leads, ONE_GAME_OF_A_PAIR),
    }
