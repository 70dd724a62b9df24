"""Pools runs that differ only in seed or concept into one study, which is analysed as a single run would be."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from testbed.base.errors import UserError
from testbed.experiment import link
from testbed.experiment.analysis import Trial, analyse
from testbed.experiment.arms import Arm, comparisons_of
from testbed.experiment.findings import Findings
from testbed.experiment.link import ProbeLink
from testbed.experiment.match_summary import Replicate
from testbed.experiment.records import NetScore
from testbed.experiment.results import Observed
from testbed.experiment.rows import ArmRow, arm_row, drops_of
from testbed.stats.elo import FEW_OPENINGS


@dataclass(frozen=True)
class Run:
    path: Path
    observed: Observed
    replicates: Sequence[Replicate]


@dataclass(frozen=True)
class _Seed:
    """One seed of one concept, in the run that has it."""

    run: Run
    part: int
    arms: Sequence[Arm]

    @property
    def replicate(self) -> Replicate:
        return self.run.replicates[self.part]

    @property
    def openings(self) -> int:
        return self.replicate.against_the_baseline(self.arms[0].name).openings

    @property
    def size(self) -> tuple[int, int]:
        return len(self.arms), sum(match.games for match in self.replicate.among([arm.name for arm in self.arms]))

    @property
    def identity(self) -> int | str:
        """Users number their own nets' seeds as they like, so those go by the baseline's hash."""
        observed = self.run.observed
        return self.replicate.baseline if observed.method.nets_are_given else observed.provenance.seeds[self.part]


class PooledRow(ArmRow):
    seeds: int
    runs: list[str]


class PooledStudy(Findings):
    runs: list[str]
    rows: list[PooledRow]
    link: list[ProbeLink]


def pooled_study(runs: Sequence[Run]) -> PooledStudy:
    """All runs must have the same conditions."""
    by_concept = _seeds_by_concept(runs)
    arms = {
        name: [arm for arm in own[0].arms if all(arm in each.arms for each in own)] for name, own in by_concept.items()
    }
    trials = []
    for concept, own in by_concept.items():
        if not (comparisons := comparisons_of(arms[concept])):
            raise UserError(f"the runs of {concept} have no restricted net in common")
        look = max(each.run.observed.look(concept) for each in own)
        trials.append(Trial(comparisons[0], [each.replicate for each in own], look=look))
    findings = analyse(trials, next(filter(None, (run.observed.published_noise for run in runs)), None))
    rows = [
        PooledRow(
            **arm_row(arm, trial.replicates, findings.noise.elo).set_fields(),
            seeds=len(trial.replicates),
            runs=list(dict.fromkeys(str(each.run.path) for each in by_concept[arm.concept])),
        )
        for trial in trials
        for arm in arms[trial.comparison.concept]
    ]
    scores = [score for concept, own in by_concept.items() for score in _mean_scores(concept, own)]
    links = link.probe_links(scores, drops_of(rows))
    return PooledStudy(**findings.set_fields(), runs=[str(run.path) for run in runs], rows=rows, link=links)


def _seeds_by_concept(runs: Sequence[Run]) -> dict[str, list[_Seed]]:
    definitions: dict[str, str] = {}
    candidates: dict[str, list[_Seed]] = defaultdict(list)
    for run in runs:
        for concept in run.observed.concepts:
            if definitions.setdefault(concept.name, concept.definition) != concept.definition:
                raise UserError(f"{run.path} defines {concept.name} otherwise than an earlier run does")
            arms = [arm for arm in run.observed.arms if arm.concept == concept.name]
            candidates[concept.name] += [_Seed(run, part, arms) for part in range(len(run.replicates))]
    return {concept: _chosen(own) for concept, own in candidates.items()}


def _chosen(candidates: Sequence[_Seed]) -> list[_Seed]:
    """A seed that several runs have counts once: from the run with the most arms, and then the most games.

    One with too few openings for an interval of its own would leave all the others without one.
    """
    for first, second in itertools.combinations(candidates, 2):
        if first.run.observed.method.nets_are_given:
            _refuse_half_shared_nets(first, second)
    usable = [each for each in candidates if each.openings >= FEW_OPENINGS] or candidates
    largest = {each.identity: each for each in sorted(usable, key=lambda each: each.size)}
    return [largest[identity] for identity in sorted(largest)]


def _refuse_half_shared_nets(first: _Seed, second: _Seed) -> None:
    """Own nets that share only their baseline, or only a challenger, are neither one seed nor two independent ones."""
    has_one_baseline = first.identity == second.identity
    for arm in (arm for arm in first.arms if arm in second.arms):
        if (first.replicate.nets[arm.name] == second.replicate.nets[arm.name]) != has_one_baseline:
            shared = (
                f"different nets as {arm.name} against the same regular net"
                if has_one_baseline
                else f"the same net as {arm.name} against different regular nets"
            )
            raise UserError(
                f"{first.run.path} and {second.run.path} have {shared}. Only seeds with nets of their "
                "own can be pooled, so compare these runs one at a time"
            )


def _mean_scores(concept: str, seeds: Sequence[_Seed]) -> list[NetScore]:
    by_role = defaultdict(list)
    for seed in seeds:
        for score in (each for each in seed.run.observed.probes if each.concept == concept):
            by_role[score.net, score.probe].append(
                (score, score.by_seed[seed.part] if score.by_seed else score.accuracy)
            )
    means = []
    for scores in by_role.values():
        known = [accuracy for _, accuracy in scores if accuracy is not None]
        means.append(scores[0][0].model_copy(update={"accuracy": fmean(known) if known else None}))
    return means
