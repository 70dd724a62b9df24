"""Pools runs that differ only in seed or concept into one study."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from testbed.base.errors import UserError
from testbed.base.records import Record
from testbed.base.settings import Settings
from testbed.concepts.catalogue import define
from testbed.engine.install import EngineBuild
from testbed.experiment import importance, link
from testbed.experiment.arms import Arm
from testbed.experiment.explanation import question_about
from testbed.experiment.importance import ArmRow, Contrast
from testbed.experiment.link import ProbeLink
from testbed.experiment.profile import StudySettings
from testbed.experiment.records import NetScore
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.searches import RecordedSearches
from testbed.explaining.challengers import excess
from testbed.explaining.explain import judged_games, read_stories
from testbed.explaining.records import Excess
from testbed.explaining.stakes import Unexplainable
from testbed.matches.ratings import Ratings

# These say which nets a run has and how many games, but not what a net or a game is.
_FREE_TO_DIFFER = (
    *("name", "description", "concepts", "define", "seed", "seeds", "spread", "controls", "remove"),
    *("device", "retrain", "targeted", "deep", "autoencoder"),
)


class Conditions(Settings):
    """All that two runs must share to be pooled."""

    settings: StudySettings
    engine: EngineBuild
    data: list[str]
    book: str | None
    positions: str

    @staticmethod
    def of(results: Results) -> "Conditions":
        run = results.provenance
        shared = {name: value for name, value in run.settings.plain().items() if name not in _FREE_TO_DIFFER}
        return Conditions(
            settings=StudySettings.checked(shared | {"match": run.settings.match.changed(games=2)}),
            engine=run.engine,
            data=[file.sha256 for file in run.data],
            book=run.book.sha256 if run.book else None,
            positions=run.positions.sha256,
        )


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    results: Results


@dataclass(frozen=True)
class _Replicate:
    """One seed of one concept, in the run that has it."""

    run: Run
    part: int
    concept: str

    @property
    def arms(self) -> list[Arm]:
        return [arm for arm in self.run.results.arms if arm.concept == self.concept]

    @property
    def identity(self) -> str:
        """Users number their own nets' seeds as they like, so those go by the baseline's hash."""
        results = self.run.results
        if results.method.nets_are_given:
            return results.provenance.nets[self.part][results.baseline]
        return str(results.provenance.seeds[self.part])


class PooledRow(ArmRow):
    seeds: int
    runs: list[str]


class PooledStudy(Record):
    runs: list[str]
    rows: list[PooledRow]
    contrasts: list[Contrast]
    excesses: list[Excess]
    link: list[ProbeLink]


def pooled_study(runs: Sequence[Run]) -> PooledStudy:
    """All runs must have the same Conditions."""
    by_concept = _replicates(runs)
    rows, contrasts = [], []
    for alike in _with_the_same_seeds(by_concept):
        arms = [arm for replicates in alike for arm in _shared_arms(replicates)]
        matches = [_joined_ratings(of_seed) for of_seed in zip(*alike, strict=True)]
        for row in importance.arm_rows(runs[0].results.method, arms, matches):
            sources = dict.fromkeys(str(each.run.folder.path) for each in by_concept[row.concept])
            rows.append(PooledRow(**row.given(), seeds=len(matches), runs=list(sources)))
        contrasts += importance.contrasts(arms, matches)
    scores = [score for replicates in by_concept.values() for score in _mean_scores(replicates)]
    return PooledStudy(
        runs=[str(run.folder.path) for run in runs],
        rows=rows,
        contrasts=importance.with_holm(contrasts),
        excesses=[found for replicates in by_concept.values() for found in _excesses(replicates)],
        link=link.probe_links(scores, importance.drops_of(rows)),
    )


def _replicates(runs: Sequence[Run]) -> dict[str, list[_Replicate]]:
    """A seed that several runs have counts once: from the run with the most arms, and then the most games."""
    definitions: dict[str, str] = {}
    chosen: dict[str, dict[str, _Replicate]] = defaultdict(dict)
    candidates = []
    for run in runs:
        for concept in run.results.concepts:
            if definitions.setdefault(concept.name, concept.definition) != concept.definition:
                raise UserError(f"{run.folder.path} defines {concept.name} otherwise than an earlier run does")
            candidates += [_Replicate(run, part, concept.name) for part in range(len(run.results.provenance.seeds))]
    candidates.sort(key=lambda each: (len(each.arms), each.run.results.provenance.settings.match.games))
    for replicate in candidates:
        if earlier := chosen[replicate.concept].get(replicate.identity):
            _refuse_other_nets(earlier, replicate)
        chosen[replicate.concept][replicate.identity] = replicate
    return {name: [chosen[name][seed] for seed in sorted(chosen[name])] for name in definitions}


def _refuse_other_nets(first: _Replicate, second: _Replicate) -> None:
    """Own nets that met the same baseline are neither one seed nor two independent ones."""
    if not first.run.results.method.nets_are_given:
        return
    ours, theirs = (each.run.results.provenance.nets[each.part] for each in (first, second))
    for arm in (arm for arm in first.arms if arm in second.arms and ours[arm.name] != theirs[arm.name]):
        raise UserError(
            f"{first.run.folder.path} and {second.run.folder.path} have different nets as {arm.name} against the same "
            "regular net. Only seeds with regular nets of their own can be pooled, so compare these runs one at a time"
        )


def _with_the_same_seeds(by_concept: dict[str, list[_Replicate]]) -> list[list[list[_Replicate]]]:
    """The concepts in groups, each of which can pool its variance between seeds."""
    groups = defaultdict(list)
    for replicates in by_concept.values():
        groups[tuple(each.identity for each in replicates)].append(replicates)
    return list(groups.values())


def _shared_arms(replicates: Sequence[_Replicate]) -> list[Arm]:
    """The arms that every seed has."""
    arms = [arm for arm in replicates[0].arms if all(arm in each.arms for each in replicates)]
    if not importance.main_arms(arms):
        raise UserError(f"the runs of {replicates[0].concept} have no restricted net in common")
    return arms


def _joined_ratings(of_seed: Sequence[_Replicate]) -> Ratings:
    """One seed's ratings of several concepts, as if they were of one match."""
    rows, comparisons = [], []
    for replicate in of_seed:
        ratings, names = replicate.run.folder.match(replicate.part).ratings(), {arm.name for arm in replicate.arms}
        rows += [row for row in ratings.rows if row.name in names]
        comparisons += [gap for gap in ratings.comparisons if {gap.first, gap.second} <= names]
    return ratings.model_copy(update={"rows": rows, "comparisons": comparisons})


def _mean_scores(replicates: Sequence[_Replicate]) -> list[NetScore]:
    by_role = defaultdict(list)
    for replicate in replicates:
        for score in (each for each in replicate.run.results.probes if each.concept == replicate.concept):
            accuracy = score.by_seed[replicate.part] if score.by_seed else score.accuracy
            by_role[score.net, score.probe].append((score, accuracy))
    means = []
    for scores in by_role.values():
        known = [accuracy for _, accuracy in scores if accuracy is not None]
        means.append(scores[0][0].model_copy(update={"accuracy": fmean(known) if known else None}))
    return means


def _excesses(replicates: Sequence[_Replicate]) -> list[Excess]:
    """Empty unless every seed has a control, and a run that has explained its games."""
    first = replicates[0]
    explanations = [
        next((found for found in each.run.results.explained or () if found.concept == each.concept), None)
        for each in replicates
    ]
    if not explanations[0] or not all(each and each.excesses for each in explanations):
        return []
    question = question_about(define(first.concept, explanations[0].definition), _shared_arms(replicates))
    matches = [each.run.folder.match(each.part) for each in replicates]
    search = RecordedSearches(*dict.fromkeys(each.run.folder.searches_file for each in replicates))
    try:
        _, games = judged_games(matches, [read_stories(match, [question])[first.concept] for match in matches], search)
    except Unexplainable:
        return []
    noise = explanations[0].training_noise
    return [excess(games[name], games[control], noise) for name, control in question.controls.items()]
