"""Whether `diagnose` finds flaws that it is not told about, and how long it takes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.bench import TESTBED, Bench, cost_of, say
from benchmarks.flaws import LEARNT_FLAWS, SIZES, LearntFlaw, PlantedFlaw, random_flaws
from testbed import api
from testbed.base import machine
from testbed.base.threads import run_all
from testbed.board.positions import Positions
from testbed.concepts.catalogue import built_in, define
from testbed.diagnosing.diagnose import diagnose
from testbed.diagnosing.jobs import JudgePositions
from testbed.diagnosing.records import Finding
from testbed.formats.sampling import read_sample
from testbed.generation.sampling import SAMPLE_FILE
from testbed.generation.settings import Generation
from testbed.nnue.architecture import Net
from testbed.nnue.inference import Evaluator
from testbed.runtime.inputs import generated_data
from testbed.runtime.local import Runtime
from testbed.sources.source import NetSource

# The method was fixed on the flaws of seed 1, in other nets.
SEED = 2
PLANTED = 100
REGULAR = ("regular", "regular-2", "regular-3")
FLAWLESS = (*REGULAR, "control_bishop_pair", "control_bishop_pair-2", "control_bishop_pair-3", "control_rook_pair")

LEARNT_SIZE = 0.2  # pawns
SMALL_DATA = Generation(games=20_000, candidates=12, player="narrow", walks=1)

SAME_THING = 0.75  # the correlation between a finding and a flaw
SAME_SIZE = 0.2


@dataclass(frozen=True)
class Outcome:
    size: float
    is_first: bool
    has_its_size: bool
    stands_out: bool


class Doctor:
    """Diagnoses nets as the command does, with the positions read only once."""

    @cached_property
    def positions(self) -> Positions:
        return read_sample(Runtime().run_one(JudgePositions(sample=None, count=1_000_000)).folder / SAMPLE_FILE)

    @cached_property
    def _judge(self) -> Evaluator:
        return Evaluator(api.load_net("official"))

    def first_finding(self, baseline: Net, challenger: Net) -> Finding:
        nets = NetSource("baseline", baseline), NetSource("challenger", challenger)
        return diagnose(*nets, self.positions, list(built_in().values()), self._judge, jobs=0).rows[0]

    def outcome(self, baseline: Net, flawed: Net, flaw: PlantedFlaw | LearntFlaw) -> Outcome:
        """The finding is the flaw if it gives the same side the same direction in much the same positions."""
        found, sample = self.first_finding(baseline, flawed), self.positions[::10]
        concept = define(found.concept, found.definition)
        whites = concept.held_by_white(sample)
        owners = concept(sample) * (0 if whites is None else np.where(whites, 1, -1))
        is_same = owners.any() and np.corrcoef(owners, np.sign(flaw.balance(sample)))[0, 1] >= SAME_THING
        ratio = (found.shift or 0) / flaw.pawns
        is_first = bool(is_same and ratio > 0)
        return Outcome(
            abs(flaw.pawns), is_first, is_first and abs(ratio - 1) <= SAME_SIZE, is_first and found.stands_out
        )


def _say_outcomes(what: str, outcomes: Sequence[Outcome]) -> None:
    first = sum(each.is_first for each in outcomes)
    sized, standing = sum(each.has_its_size for each in outcomes), sum(each.stands_out for each in outcomes)
    say(what, f"{first} of {len(outcomes)} come first; {sized} with their size, and {standing} stand out")


def _say_false_alarms(what: str, doctor: Doctor, pairs: Sequence[tuple[Net, Net]]) -> None:
    alarms = run_all(lambda pair: doctor.first_finding(*pair).stands_out, pairs, machine.cores())
    say(what, f"a finding stands out for {sum(alarms)} of {len(pairs)}")


def planted(_: Bench) -> None:
    """How often the first finding is a flaw that was planted in a shipped net, against a net of another seed."""
    doctor, nets = Doctor(), {name: api.load_net(name) for name in FLAWLESS}
    flaws = itertools.islice(random_flaws(SEED, doctor.positions[::50]), PLANTED)
    trials = list(zip(flaws, itertools.cycle([*itertools.permutations(REGULAR, 2)][:5]), strict=False))

    def attempt(trial: tuple[PlantedFlaw, tuple[str, ...]]) -> Outcome:
        flaw, (baseline, other) = trial
        return doctor.outcome(nets[baseline], flaw.planted_in(nets[other]), flaw)

    outcomes = run_all(attempt, trials, machine.cores())
    for size in SIZES:
        _say_outcomes(f"flaws of {size} pawns", [each for each in outcomes if each.size == size])
    _say_false_alarms("pairs without a flaw", doctor, list(itertools.combinations(nets.values(), 2)))


def learnt(bench: Bench) -> None:
    """The same for small nets that were trained on biased labels."""
    doctor, data = Doctor(), generated_data(Runtime(), SMALL_DATA)
    flaws = [LearntFlaw(men, LEARNT_SIZE * (-1) ** number) for number, men in enumerate(LEARNT_FLAWS)]

    def trained(seed: int, flaw: LearntFlaw | None = None) -> Net:
        own = bench.folder / f"{seed}.binpack"
        if flaw:
            flaw.write_biased(data, own)
        api.train(own.with_suffix(".npz"), data=own if flaw else data, seed=seed, width=64, samples=8_000_000, jobs=1)
        return api.load_net(own.with_suffix(".npz"))

    flawless = run_all(trained, range(1, 5), machine.cores())
    outcomes = run_all(
        lambda number: doctor.outcome(
            flawless[number % len(flawless)], trained(10 + number, flaws[number]), flaws[number]
        ),
        range(len(flaws)),
        machine.cores(),
    )
    _say_outcomes(f"flaws of {LEARNT_SIZE} pawns", outcomes)
    say(
        "missed", ", ".join(flaw.men for flaw, each in zip(flaws, outcomes, strict=True) if not each.is_first) or "none"
    )
    _say_false_alarms("pairs without a flaw", doctor, list(itertools.combinations(flawless, 2)))


def speed(bench: Bench) -> None:
    """The whole command, from an empty cache and then with its positions cached."""
    cache = {"TESTBED_CACHE": str(bench.folder / "cache")}
    commands = {
        "two shipped nets, empty cache": ["regular", "without_rook_pair"],
        "two shipped nets": ["regular", "without_queen"],
        "two nets of width 1024": ["official", str(bench.rival())],
        "a tenth of the positions, not cached": ["regular", "without_queen", "--sample=100000"],
        "a tenth of the positions": ["regular", "without_rook_pair", "--sample=100000"],
    }
    for what, arguments in commands.items():
        cost = cost_of([*TESTBED, "diagnose", *arguments], bench.folder, cache)
        say(what, f"{cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB")
