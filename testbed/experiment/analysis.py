"""From the games of an experiment to its findings. A run, `verify` and `compare` all derive theirs here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from testbed.base.records import Record
from testbed.concepts.catalogue import Concept
from testbed.experiment.arms import Arm, controls_of, main_arms
from testbed.experiment.importance import ArmGames, ArmRow, Contrast, arm_games, arm_row, contrasts
from testbed.experiment.method import Method
from testbed.experiment.noise import training_noise
from testbed.explaining.judging import Figures, Judgement, Question, judge
from testbed.explaining.records import UNKNOWN_NOISE, TrainingNoise
from testbed.explaining.searching import SearchAll
from testbed.matches.folder import MatchFolder
from testbed.stats.seeds import SharedOpenings, Spread


@dataclass(frozen=True)
class Trial:
    """One concept's arms, and the match in which they played for each seed."""

    concept: Concept
    arms: Sequence[Arm]
    matches: Sequence[MatchFolder]
    shared: Sequence[SharedOpenings] = ()

    @property
    def question(self) -> Question:
        return Question(
            self.concept, self.matches, [arm.name for arm in self.arms], controls_of(self.arms), self.shared
        )

    @property
    def restricted(self) -> Arm:
        return main_arms(self.arms)[self.concept.name]

    @property
    def baselines(self) -> tuple[str, ...]:
        """The hash of each seed's."""
        return tuple(terms.nets[terms.baseline] for terms in (match.terms() for match in self.matches))


class Findings(Record):
    """What the games say of the nets' strength."""

    rows: list[ArmRow]
    contrasts: list[Contrast]
    noise: TrainingNoise  # that the intervals allow for
    training_noise: Spread | None  # what that comes to in the first concept's drop; None with one seed or one baseline


def analyse(
    trials: Sequence[Trial], method: Method, published: TrainingNoise | None, search: SearchAll | None
) -> tuple[Findings, list[Judgement]]:
    """Returns the findings, and what the games say about each concept. The second is empty without `search`."""
    games = arm_games([(trial.arms, trial.matches, trial.shared) for trial in trials])
    judged = judge([trial.question for trial in trials], search) if search else []
    # Nets that are all made from one baseline are not trained, so the noise of training says nothing about them.
    noise = (
        training_noise(_table(trials, games, judged), published) if method.has_baseline_for_each_seed else UNKNOWN_NOISE
    )
    first = games[trials[0].restricted.name].elo()
    has_spread = first and len(first.figures) > 1 and method.has_baseline_for_each_seed
    findings = Findings(
        rows=[arm_row(own, noise.elo) for own in games.values()],
        contrasts=contrasts(list(games.values()), noise.elo),
        noise=noise,
        training_noise=first.spread(noise.elo) if first and has_spread else None,
    )
    return findings, judged


def _table(trials: Sequence[Trial], games: Mapping[str, ArmGames], judged: Sequence[Judgement]) -> list[Figures]:
    """Returns the figures of the largest group of restricted nets that played the same baselines."""
    explained = {name: figures for judgement in judged for name, figures in judgement.figures.items()}
    groups = defaultdict(list)
    for trial in trials:
        name = trial.restricted.name
        elo = games[name].elo()
        groups[trial.baselines].append(explained.get(name) or ({"elo": elo} if elo else {}))
    return max(groups.values(), key=len)
