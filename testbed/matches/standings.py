"""Counts results in the order of the book, so that neither a rating nor a stop depends on timing."""

import itertools
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from testbed.matches.folder import MatchFolder
from testbed.matches.journal import Journal
from testbed.matches.pairs import Pair, Pairing
from testbed.matches.ratings import (
    ChallengerRow,
    Comparison,
    LimitRow,
    OpeningResults,
    Performance,
    Ratings,
    SprtState,
    pair_counts,
)
from testbed.matches.settings import MatchSettings, Sprt
from testbed.stats import elo
from testbed.stats.sample_mean import Floats

UNPLAYED = 255
FEWEST_OPENINGS_FOR_PRECISION = 50


# What decided a challenger's games early: an SPRT's hypothesis, or the precision that was asked for.
Verdict = Literal["H0", "H1", "precision"]


class Challenger:
    """One challenger's results. `counted` openings, from the first on, are complete at every limit."""

    def __init__(self, settings: MatchSettings) -> None:
        self._settings = settings
        self._openings = settings.games // 2
        # Each opening's result is coded as 3 * half points with White + half points with Black.
        self.results = {limit: bytearray([UNPLAYED]) * self._openings for limit in settings.limits}
        self.offsets = {limit: array("q", [0]) * self._openings for limit in settings.limits}
        self.half_points: list[int] = []
        self.tally: Counter[tuple[int, int]] = Counter()
        self.verdict: Verdict | None = None
        self._next_look = 1

    @property
    def counted(self) -> int:
        return len(self.half_points)

    @property
    def is_finished(self) -> bool:
        return self.verdict is not None or self.counted == self._openings

    def sprt_state(self, test: Sprt) -> SprtState:
        return SprtState.of(test, [self.tally[half_points, 2] for half_points in range(5)])

    def count_on(self) -> None:
        while not self.is_finished:
            codes = [results[self.counted] for results in self.results.values()]
            if UNPLAYED in codes:
                return
            self.half_points.append(sum(code // 3 + code % 3 for code in codes))
            self.tally[self.half_points[-1], 2 * len(codes)] += 1
            # Looking less often as the match grows keeps resuming linear, for 0.5% more games at most.
            if self.counted >= self._next_look:
                self._next_look += 1 + self.counted // 200
                self.verdict = self._check_stopping_rule()

    def _check_stopping_rule(self) -> Verdict | None:
        settings = self._settings
        if settings.sprt:
            return self.sprt_state(settings.sprt).accepted
        if settings.precision and self.counted >= FEWEST_OPENINGS_FOR_PRECISION:
            error = elo.rate(self.tally, settings.scale).elo_error
            return "precision" if error is not None and error <= settings.precision else None
        return None

    def _opening_results(self, limits: Sequence[str], openings: int) -> OpeningResults:
        """Returns how many of the first `openings` had each sequence of results at these limits."""
        codes = Counter(zip(*(self.results[limit][:openings] for limit in limits), strict=True))
        return {tuple(earned for code in run for earned in divmod(code, 3)): count for run, count in codes.items()}

    def _limit_row(self, limit: str, openings: int) -> LimitRow:
        results = self._opening_results([limit], openings)
        kind, amount = limit.split()
        fields = Performance.of(results, self._settings.scale).set_fields() | {kind: int(amount)}
        return LimitRow(**fields, limit=limit, pairs=pair_counts(results))

    def scores(self, limit: str, openings: int) -> Floats:
        """Returns the score at this limit from each of the first so many openings."""
        codes = np.array(self.results[limit][:openings], int)
        return np.asarray((codes // 3 + codes % 3) / 4)

    def row(self, name: str, openings: int) -> ChallengerRow:
        settings = self._settings
        fields = Performance.of(self._opening_results(settings.limits, openings), settings.scale).set_fields()
        if test := settings.sprt:
            fields["sprt"] = self.sprt_state(test).model_copy(
                update={"accepted": None if self.verdict == "precision" else self.verdict}
            )
        if settings.precision:
            fields["precision_reached"] = self.verdict is not None
        return ChallengerRow(
            **fields, name=name, by_limit=[self._limit_row(limit, openings) for limit in settings.limits]
        )


class Standings:
    def __init__(self, names: Sequence[str], settings: MatchSettings) -> None:
        self.settings = settings
        self.challengers = {name: Challenger(settings) for name in names}

    @staticmethod
    def of(folder: MatchFolder, names: Sequence[str], settings: MatchSettings) -> "Standings":
        """Returns the standings of these challengers in the games that the folder has so far."""
        standings = Standings(names, settings)
        if folder.has_games:
            with Journal(folder.journal_file) as journal:
                for offset, pairing, pair in journal.scan():
                    standings.add(pairing, pair, offset)
        return standings

    @staticmethod
    def as_rated(folder: MatchFolder) -> "Standings":
        """Returns the standings of the games that the folder's ratings are of."""
        ratings = folder.ratings()
        return Standings.of(folder, [row.name for row in ratings.rows], ratings.settings)

    @property
    def games(self) -> int:
        """How many of the games that were asked for have been played."""
        by_limit = [results for challenger in self.challengers.values() for results in challenger.results.values()]
        return 2 * sum(len(results) - results.count(UNPLAYED) for results in by_limit)

    def add(self, pairing: Pairing, pair: Pair, offset: int) -> bool:
        """Records a pair. Returns False if it was not asked for, or is there already."""
        challenger = self.challengers.get(pairing.challenger)
        results = challenger.results.get(pairing.limit, b"") if challenger else b""
        if not challenger or pairing.opening >= len(results) or results[pairing.opening] != UNPLAYED:
            return False
        code = 3 * pair[0].white_half_points + 2 - pair[1].white_half_points
        challenger.results[pairing.limit][pairing.opening] = code
        challenger.offsets[pairing.limit][pairing.opening] = offset
        challenger.count_on()
        return True

    def unplayed(self, stride: int) -> Iterator[Pairing]:
        """Yields the pairings that are still to be played.

        Challengers take turns of up to `stride` openings, because a change of net costs a new process. The first
        turns are short, so that all soon have a rating.
        """
        openings = self.settings.games // 2
        last = 0
        while last < openings:
            first = last
            last = min(first + min(stride, 4 + 2 * first), openings)
            for name, challenger in self.challengers.items():
                for opening in range(first, last):
                    for limit, results in reversed(challenger.results.items()):
                        if results[opening] == UNPLAYED and not challenger.is_finished:
                            yield Pairing(name, limit, opening)

    @property
    def is_finished(self) -> bool:
        return all(challenger.is_finished for challenger in self.challengers.values())

    def rated_openings(self) -> dict[str, int]:
        """Returns how many openings count for each challenger: the same for all but those that a stopping
        rule finished.
        """
        open_ended = [challenger.counted for challenger in self.challengers.values() if not challenger.verdict]
        return {
            name: challenger.counted if challenger.verdict else min(open_ended)
            for name, challenger in self.challengers.items()
        }

    def ratings(self, baseline: str) -> Ratings:
        rated = self.rated_openings()
        return Ratings(
            baseline=baseline,
            settings=self.settings,
            complete=self.is_finished,
            rows=[self.challengers[name].row(name, openings) for name, openings in rated.items()],
            comparisons=[
                self._comparison(first, second, min(rated[first], rated[second]))
                for first, second in itertools.combinations(self.challengers, 2)
            ],
        )

    def _comparison(self, first: str, second: str, openings: int) -> Comparison:
        earned = zip(*(self.challengers[name].half_points[:openings] for name in (first, second)), strict=True)
        found = elo.difference(earned, 2 * len(self.settings.limits), self.settings.scale)
        if found is None:
            return Comparison(first=first, second=second, elo=None, elo_low=None, elo_high=None)
        gap, half_width = found
        return Comparison(first=first, second=second, elo=gap, elo_low=gap - half_width, elo_high=gap + half_width)
