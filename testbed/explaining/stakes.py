"""What each stretch gained or lost, by the referee's values and a curve that is fitted to the results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from testbed.explaining.games import GameFacts
from testbed.explaining.searching import SearchAll, referee_for, referee_values
from testbed.explaining.traces import ConceptTrace
from testbed.stats.decomposition import expected_score, fit_scale, influence_on_scale, score_per_scale
from testbed.stats.sample_mean import Floats

# With a stretch, to fit a curve to.
FEWEST_GAMES = 30
FEWEST_GAMES_OF_A_NET = 15


class Unexplainable(Exception):
    """The games cannot give a number. Its text says why."""


@dataclass(frozen=True)
class Stakes:
    """Each array has one entry for each trace."""

    scale: float
    gains: Floats  # the challenger's, in expected score
    gains_per_scale: Floats  # how they change with the scale
    influence: Floats  # on the fitted scale

    def part(self, start: int, stop: int) -> "Stakes":
        return Stakes(self.scale, self.gains[start:stop], self.gains_per_scale[start:stop], self.influence[start:stop])


def measure_stakes(traces: Sequence[ConceptTrace], search: SearchAll, fewest_games: int) -> Stakes:
    """Fits one curve to all these traces, and returns what each gained on it."""
    with_stretches = sum(bool(trace.stretches) for trace in traces)
    if not with_stretches:
        raise Unexplainable(f"it never holds for long enough to count in these {len(traces):,} games")
    if with_stretches < fewest_games:
        raise Unexplainable(
            f"it arises in {with_stretches} of {len(traces):,} games, and turning the official net's values into "
            f"scores needs {fewest_games}; play more games"
        )

    # A gain is the expected score after the stretch, minus the one before it.
    fens, signs, numbers = [], [], []
    gains = np.zeros(len(traces))
    for number, trace in enumerate(traces):
        for stretch in trace.stretches:
            for fen, sign in ((stretch.first, -1), (stretch.last, 1)):
                if fen is None:
                    gains[number] += trace.game.result
                else:
                    fens.append(fen)
                    signs.append(sign)
                    numbers.append(number)

    games = [traces[number].game for number in numbers]
    pawns = _challengers_leads(fens, games, search)
    results = np.array([game.result for game in games])
    scale = fit_scale(pawns, results)
    if scale is None:
        raise Unexplainable(
            f"no curve from the official net's values to the results fits the {with_stretches:,} games in which it "
            "arises; play more games"
        )

    def by_trace(by_position: Floats) -> Floats:
        return np.asarray(np.bincount(numbers, by_position, len(traces)), float)

    gains += by_trace(signs * expected_score(pawns, scale))
    per_scale = by_trace(signs * score_per_scale(pawns, scale))
    return Stakes(scale, gains, per_scale, by_trace(influence_on_scale(pawns, results, scale)))


def _challengers_leads(fens: Sequence[str], games: Sequence[GameFacts], search: SearchAll) -> Floats:
    """Returns the challenger's lead in pawns. Each position is valued by the referee of its own game."""
    pawns = np.zeros(len(fens))
    for limit in dict.fromkeys(game.limit for game in games):
        places = [place for place, game in enumerate(games) if game.limit == limit]
        turns = [games[place].challenger_turn for place in places]
        pawns[places] = referee_values(search, [fens[place] for place in places], turns, referee_for(limit))
    return pawns
