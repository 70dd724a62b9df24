"""Pools runs that differ only in seed or concept into one study, which is analysed as a single run would be."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from testbed.base.errors import UserError
from testbed.base.records import Record
from testbed.concepts.catalogue import define
from testbed.concepts.functions import recall_labels
from testbed.experiment import link
from testbed.experiment.analysis import Trial, analyse
from testbed.experiment.arms import Arm, main_arms
from testbed.experiment.importance import ArmRow, Contrast, drops_of
from testbed.experiment.link import ProbeLink
from testbed.experiment.records import NetScore
from testbed.experiment.results import Observed
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.searches import RecordedSearches
from testbed.explaining.explain import excesses
from testbed.explaining.records import Excess
from testbed.matches.folder import MatchFolder
from testbed.stats.seeds import SharedOpenings


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    observed: Observed


@dataclass(frozen=True)
class _Replicate:
    """One seed of one concept, in the run that has it."""

    run: Run
    part: int
    concept: str

    @property
    def arms(self) -> list[Arm]:
        return [arm for arm in self.run.observed.arms if arm.concept == self.concept]

    @property
    def match(self) -> MatchFolder:
        return self.run.folder.match(self.part)

    @property
    def nets(self) -> dict[str, str]:
        return self.run.observed.provenance.nets[self.part]

    @property
    def identity(self) -> int | str:
        """Users number their own nets' seeds as they like, so those go by the baseline's hash."""
        observed = self.run.observed
        return self.nets[observed.baseline] if observed.method.nets_are_given else observed.provenance.seeds[self.part]


class PooledRow(ArmRow):
    seeds: int
    runs: list[str]


class PooledStudy(Record):
    runs: list[str]
    rows: list[PooledRow]
    contrasts: list[Contrast]
    excesses: list[Excess]  # empty unless every run has the referee's values
    link: list[ProbeLink]


def pooled_study(runs: Sequence[Run]) -> PooledStudy:
    """All runs must have the same conditions."""
    by_concept, first = _replicates(runs), runs[0].observed
    trials = [_trial(replicates) for replicates in by_concept.values()]
    published = next((run.observed.published_noise for run in runs if run.observed.published_noise), None)
    is_refereed = all(run.folder.has_searches for run in runs)
    search = RecordedSearches(*(run.folder.searches_file for run in runs)).or_from_the_engine if is_refereed else None
    findings, judged = analyse(trials, first.method, published, search)

    def pooled(row: ArmRow) -> PooledRow:
        sources = dict.fromkeys(str(each.run.folder.path) for each in by_concept[row.concept])
        return PooledRow(**row.given(), seeds=len(row.elo_by_seed), runs=list(sources))

    scores = [score for replicates in by_concept.values() for score in _mean_scores(replicates)]
    return PooledStudy(
        runs=[str(run.folder.path) for run in runs],
        rows=list(map(pooled, findings.rows)),
        contrasts=findings.contrasts,
        excesses=[excess for judgement in judged for excess in excesses(judgement, findings.noise)],
        link=link.probe_links(scores, drops_of(findings.rows)),
    )


def _replicates(runs: Sequence[Run]) -> dict[str, list[_Replicate]]:
    """A seed that several runs have counts once: from the run with the most arms, and then the most games."""
    definitions: dict[str, str] = {}
    candidates = []
    for run in runs:
        for concept in run.observed.concepts:
            if definitions.setdefault(concept.name, concept.definition) != concept.definition:
                raise UserError(f"{run.folder.path} defines {concept.name} otherwise than an earlier run does")
            candidates += [_Replicate(run, part, concept.name) for part in range(len(run.observed.provenance.seeds))]
    for first, second in itertools.combinations(candidates, 2):
        if first.concept == second.concept and first.run.observed.method.nets_are_given:
            _refuse_half_shared_nets(first, second)
    chosen: dict[str, dict[int | str, _Replicate]] = defaultdict(dict)
    for replicate in sorted(candidates, key=lambda each: (len(each.arms), each.match.ratings().settings.games)):
        chosen[replicate.concept][replicate.identity] = replicate
    return {name: [chosen[name][seed] for seed in sorted(chosen[name])] for name in definitions}


def _refuse_half_shared_nets(first: _Replicate, second: _Replicate) -> None:
    """Own nets that share only their baseline, or only a challenger, are neither one seed nor two independent ones."""
    has_one_baseline = first.identity == second.identity
    for arm in (arm for arm in first.arms if arm in second.arms):
        if (first.nets[arm.name] == second.nets[arm.name]) != has_one_baseline:
            shared = (
                f"different nets as {arm.name} against the same regular net"
                if has_one_baseline
                else f"the same net as {arm.name} against different regular nets"
            )
            raise UserError(
                f"{first.run.folder.path} and {second.run.folder.path} have {shared}. Only seeds with nets of their "
                "own can be pooled, so compare these runs one at a time"
            )


def _trial(replicates: Sequence[_Replicate]) -> Trial:
    """Returns the trial of the arms that every seed has."""
    first = replicates[0]
    arms = [arm for arm in first.arms if all(arm in each.arms for each in replicates)]
    if not main_arms(arms):
        raise UserError(f"the runs of {first.concept} have no restricted net in common")
    (definition,) = (each.definition for each in first.run.observed.concepts if each.name == first.concept)
    for each in replicates:
        recall_labels(first.concept, definition, each.run.folder.path)
    matches = [each.match for each in replicates]
    return Trial(define(first.concept, definition), arms, matches, _shared_openings(replicates))


def _shared_openings(replicates: Sequence[_Replicate]) -> list[SharedOpenings]:
    """The seeds of one run have openings of their own, but every run begins with the same ones."""
    places = [{opening: place for place, opening in enumerate(each.match.openings())} for each in replicates]
    shared = []
    for first, second in itertools.combinations(range(len(replicates)), 2):
        common = [opening for opening in places[first] if opening in places[second]]
        if common and replicates[first].run is not replicates[second].run:
            here, there = ([places[seed][opening] for opening in common] for seed in (first, second))
            shared.append(SharedOpenings((first, second), (here, there)))
    return shared


def _mean_scores(replicates: Sequence[_Replicate]) -> list[NetScore]:
    by_role = defaultdict(list)
    for replicate in replicates:
        for score in (each for each in replicate.run.observed.probes if each.concept == replicate.concept):
            accuracy = score.by_seed[replicate.part] if score.by_seed else score.accuracy
            by_role[score.net, score.probe].append((score, accuracy))
    means = []
    for scores in by_role.values():
        known = [accuracy for _, accuracy in scores if accuracy is not None]
        means.append(scores[0][0].model_copy(update={"accuracy": fmean(known) if known else None}))
    return means
