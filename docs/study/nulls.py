"""Measures the verdict on nets from which no concept was removed, and the training noise that it must allow for.

.venv/bin/python docs/study/nulls.py [FOLDER]

For each of three seeds, two random controls of like dose and the next seed's regular net play that seed's regular net.
Each is judged on the paper's six concepts. The command resumes, and writes nulls.json beside itself.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from testbed.base.records import Record
from testbed.concepts.catalogue import PAPER_CONCEPTS, built_in
from testbed.experiment.arms import OTHER_SEED
from testbed.experiment.inputs import gather_inputs
from testbed.experiment.plan import Plan
from testbed.experiment.profile_files import load_profile
from testbed.experiment.searches import RuntimeSearches
from testbed.explaining.challengers import Measures, difference
from testbed.explaining.explain import Question, judged_games, read_stories
from testbed.explaining.records import TrainingNoise
from testbed.files.versioned import StoredRecord
from testbed.matches.folder import MatchFolder
from testbed.runtime.local import Runtime
from testbed.runtime.match_request import MatchRequest
from testbed.stats.elo import Z95
from testbed.stats.sample_mean import SampleMean

RESULTS = Path(__file__).with_suffix(".json")
SEEDS = 3
GAMES = 2000
DOSES = ("bishop_pair", "knight_pair")  # each takes a fifth of the data


class Null(Record):
    """One measure of a pair of nets on a concept. Its true value is zero."""

    value: float
    error: float  # from the games
    noise_factor: float  # the variance that a training noise of 1 would add

    @staticmethod
    def of(measured: SampleMean, nets_in_an_opening: int) -> "Null":
        factor = measured.variance_of_one * 2 / nets_in_an_opening
        return Null(value=measured.value, error=measured.error, noise_factor=factor)

    def is_claimed(self, noise: float) -> bool:
        return bool(abs(self.value) > Z95 * (self.error**2 + noise * self.noise_factor) ** 0.5)


class NullPair(Record):
    nets: str
    seed: int
    concept: str
    at_stake: Null
    elsewhere: Null
    first_held: Null


class Nulls(StoredRecord):
    pairs: list[NullPair]

    @property
    def noise(self) -> TrainingNoise:
        fields = TrainingNoise.model_fields
        return TrainingNoise(**{name: fitted_noise([getattr(pair, name) for pair in self.pairs]) for name in fields})


def fitted_noise(nulls: Sequence[Null]) -> float:
    """The noise under which the mean squared z is what it should be."""
    beyond_the_games = fmean((null.value / null.error) ** 2 - 1 for null in nulls)
    return max(0.0, beyond_the_games / fmean(null.noise_factor / null.error**2 for null in nulls))


def play(runtime: Runtime, folder: Path) -> list[MatchFolder]:
    profile = load_profile(seeds=SEEDS, shared_controls=False, match={"games": GAMES})
    plan = Plan(profile, [built_in()[name] for name in DOSES], "study")
    wanted = [net for net in plan.nets if not net.arm or net.arm.is_control]
    made = plan.method.make_nets(gather_inputs(plan, runtime)[0], wanted)
    files = {(net.name, net.seed): each.file for net, each in zip(wanted, made, strict=True)}
    matches = []
    for part, seed in enumerate(plan.seeds):
        nets: dict[str, Path | None] = {name: file for (name, of_seed), file in files.items() if of_seed == seed}
        nets[OTHER_SEED] = files["regular", seed % SEEDS + 1]
        matches.append(MatchFolder(folder / f"seed-{seed}"))
        runtime.play(MatchRequest(nets=nets, settings=profile.match, book=None, part=part), matches[-1].path)
    return matches


def measure(runtime: Runtime, match: MatchFolder, seed: int) -> Iterator[NullPair]:
    first, second = (f"control_{name}" for name in DOSES)
    questions = [Question(built_in()[name], [first, second, OTHER_SEED], {}) for name in PAPER_CONCEPTS]
    search = RuntimeSearches(runtime)
    for concept, stories in read_stories(match, questions).items():
        _, games = judged_games([match], [stories], search)
        yield _pair("two controls", seed, concept, difference(games[first][0], games[second][0]), 2)
        yield _pair("two seeds", seed, concept, games[OTHER_SEED][0].measures(), 1)


def _pair(nets: str, seed: int, concept: str, measures: Measures, nets_in_an_opening: int) -> NullPair:
    nulls = {name: Null.of(measured, nets_in_an_opening) for name, measured in vars(measures).items()}
    return NullPair(nets=nets, seed=seed, concept=concept, **nulls)


if __name__ == "__main__":
    here = Runtime()
    played = play(here, Path(sys.argv[1] if sys.argv[1:] else "runs/nulls"))
    Nulls(pairs=[pair for seed, match in enumerate(played, 1) for pair in measure(here, match, seed)]).write(RESULTS)
