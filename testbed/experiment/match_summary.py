"""What a match leaves for the analysis, whether its games are still there or not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from testbed.matches.folder import MatchFolder
from testbed.matches.ratings import ChallengerRow
from testbed.matches.standings import Standings
from testbed.stats.decomposition import mean_elo
from testbed.stats.elo import Scale
from testbed.stats.sample_mean import Floats
from testbed.stats.seeds import BySeed, SeedFigure


@dataclass(frozen=True)
class MatchSummary:
    """One net's games against another. Nets go by their SHA-256, so one that has two names counts once."""

    challenger: str
    opponent: str
    book: str
    scale: Scale
    scores: Mapping[str, Floats]  # the challenger's from each opening, by search limit
    row: ChallengerRow | None = None  # the counts of the games, if those are kept

    @property
    def openings(self) -> int:
        return len(next(iter(self.scores.values())))

    @property
    def games(self) -> int:
        return 2 * self.openings * len(self.scores)

    def elo(self, limit: str | None = None) -> SeedFigure | None:
        """Returns the challenger's Elo at one search limit, or at all. None if the games leave it unbounded."""
        scores = [self.scores[limit]] if limit else list(self.scores.values())
        mean = mean_elo(np.mean(scores, axis=0), self.scale)
        return SeedFigure(mean, len(scores) * self.openings, self.book) if mean else None


def summaries_of(match: MatchFolder, book: str) -> list[MatchSummary]:
    """Returns one for each challenger that the match has rated."""
    standings, terms = Standings.as_rated(match), match.terms()
    settings, summaries = standings.settings, []
    for name, openings in standings.rated_openings().items():
        own, players = standings.challengers[name], (terms.nets[name], terms.nets[terms.baseline])
        scores = {limit: own.scores(limit, openings) for limit in settings.limits}
        summaries.append(MatchSummary(*players, book, settings.scale, scores, own.row(name, openings)))
    return summaries


@dataclass(frozen=True)
class Replicate:
    """One seed's nets, and the matches among them."""

    baseline: str  # its SHA-256
    nets: Mapping[str, str]  # each one's SHA-256, by its name
    matches: Sequence[MatchSummary]
    removed_shares: Mapping[str, float] = field(default_factory=dict)  # of the training data, where that is known

    def among(self, names: Sequence[str]) -> list[MatchSummary]:
        """Returns the matches among these nets and the baseline. Of two that repeat each other, the longer counts.

        A net's games against itself say nothing.
        """
        nets = {self.baseline, *(self.nets[name] for name in names)}
        longest = {
            frozenset((match.challenger, match.opponent)): match
            for match in sorted(self.matches, key=lambda match: match.games)
            if {match.challenger, match.opponent} <= nets and match.challenger != match.opponent
        }
        return list(longest.values())

    def against_the_baseline(self, name: str) -> MatchSummary:
        return next(
            each for each in self.matches if (each.challenger, each.opponent) == (self.nets[name], self.baseline)
        )


def elo_by_seed(replicates: Sequence[Replicate], name: str, limit: str | None = None) -> BySeed | None:
    """Returns a net's Elo against its baseline. None if the games of some seed leave it unbounded."""
    figures = [figure for each in replicates if (figure := each.against_the_baseline(name).elo(limit))]
    return BySeed(figures) if len(figures) == len(replicates) else None
