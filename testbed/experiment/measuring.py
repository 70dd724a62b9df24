"""All that an experiment measures beside its games: probes, the concepts' frequencies and the nets' quality."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from testbed.base.errors import UserError
from testbed.concepts.catalogue import PAPER_CONCEPTS, Concept, ConceptText, built_in
from testbed.engine.nets import OFFICIAL
from testbed.experiment import link
from testbed.experiment.importance import drops_of, main_arms
from testbed.experiment.manifest import named_file
from testbed.experiment.method import Inputs
from testbed.experiment.nets import Nets
from testbed.experiment.plan import Plan
from testbed.experiment.records import (
    ConceptSurvey,
    Drops,
    Measurements,
    NamedQuality,
    NetScore,
    Provenance,
    Role,
    Sample,
)
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.jobs.measuring import MeasureQuality, SurveyConcept
from testbed.jobs.probing import ProbeNet, TrainAutoencoder
from testbed.jobs.sampling import SAMPLE_FILE, SamplePositions
from testbed.probing.records import AutoencoderRun, ProbeScore
from testbed.runtime.cache import cached
from testbed.runtime.local import Runtime


def measure(plan: Plan, inputs: Inputs, sample: Sample, nets: Nets, folder: RunFolder) -> Measurements:
    method, runtime, positions = plan.method, inputs.runtime, inputs.positions
    if unseen := method.unseen_positions(inputs):
        positions = unseen.folder / SAMPLE_FILE
        sample = Sample(**sample.given() | unseen.output.given())
    return Measurements(
        **method.origins(inputs, list(nets.made.values())).given(),
        profile=plan.profile.name,
        baseline=method.baseline,
        arms=plan.arms,
        probes=_probe_nets(plan, runtime, nets, positions),
        concepts=_survey_concepts(plan, runtime, positions),
        appraisals=_measure_quality(plan, inputs, nets, positions),
        autoencoder=_autoencoder(plan, runtime),
        other_method_drops=_other_method_drops(plan),
        provenance=_provenance(plan, inputs, sample, nets, folder),
    )


def _probe_nets(plan: Plan, runtime: Runtime, nets: Nets, positions: Path) -> list[NetScore]:
    groups = [group for concept in plan.concepts for group in probing_jobs(plan, nets, concept, positions).items()]
    finished = iter(runtime.run([job for _, jobs in groups for job in jobs], "Probing"))
    scores = []
    for role, jobs in groups:
        by_seed = [next(finished).output.rows for _ in jobs]
        scores += [_mean_over_seeds(role, of_probe) for of_probe in zip(*by_seed, strict=True)]
    return scores


def probing_jobs(plan: Plan, nets: Nets, concept: Concept, positions: Path) -> dict[Role, list[ProbeNet]]:
    """The nets that played, of every seed; the untrained net and the probes' baselines once."""
    settings, regular = plan.profile.probing, nets.named(plan.method.baseline)
    untrained = ProbeNet(
        label=f"probes of {concept.name}",
        net=plan.method.untrained_net(plan.profile),
        positions=positions,
        concept=concept.text,
        settings=settings,
    )
    jobs: dict[Role, list[ProbeNet]] = {
        "regular": [replace(untrained, net=file) for file in regular],
        "restricted": [replace(untrained, net=file) for file in nets.named(main_arms(plan.arms)[concept.name].name)],
    }
    for control in (arm for arm in plan.arms if arm.is_control and arm.concept == concept.name):
        jobs["control"] = [replace(untrained, net=file) for file in nets.named(control.name)]
    jobs["untrained"] = [untrained]
    for baseline in settings.baselines:
        # Only the shuffled labels are read from a net, so all runs share the jobs of the other baselines.
        jobs[baseline] = [
            replace(untrained, baseline=baseline, net=regular[0] if baseline == "shuffled" else untrained.net)
        ]
    return jobs


def _mean_over_seeds(role: Role, scores: Sequence[ProbeScore]) -> NetScore:
    """The standard deviation stays the one over folds."""
    first = NetScore(**scores[0].given(), net=role)
    accuracies = [score.accuracy for score in scores if score.accuracy is not None]
    if len(accuracies) < 2:
        return first
    sd = fmean(score.sd for score in scores if score.sd is not None)
    folds = [accuracy for score in scores for accuracy in score.folds or ()]
    return first.model_copy(update={"accuracy": fmean(accuracies), "sd": sd, "folds": folds, "by_seed": accuracies})


def _compared_concepts(plan: Plan) -> list[ConceptText]:
    """The paper's concepts and the plan's, on whose positions the nets are compared."""
    concepts = {name: built_in()[name] for name in PAPER_CONCEPTS} | {each.name: each for each in plan.concepts}
    return [concept.text for concept in concepts.values()]


def _survey_concepts(plan: Plan, runtime: Runtime, positions: Path) -> list[ConceptSurvey]:
    others = _compared_concepts(plan)
    surveys = runtime.run(
        [SurveyConcept(positions=positions, concept=each.text, others=others) for each in plan.concepts]
    )
    return [
        ConceptSurvey(
            **survey.output.given(), name=concept.name, definition=concept.text.definition, meaning=concept.meaning
        )
        for concept, survey in zip(plan.concepts, surveys, strict=True)
    ]


def _measure_quality(plan: Plan, inputs: Inputs, nets: Nets, positions: Path) -> list[NamedQuality]:
    """Of every net, and of the official one for comparison."""
    files = {(net.name, net.seed): made.file for net, made in nets.made.items()}
    files.setdefault((OFFICIAL, plan.profile.seed), inputs.official)
    concepts = _compared_concepts(plan)
    jobs = [
        MeasureQuality(
            net=file,
            baseline=files[plan.method.baseline, seed],
            official=inputs.official,
            positions=positions,
            concepts=concepts,
        )
        for (_, seed), file in files.items()
    ]
    measured = zip(files, inputs.runtime.run(jobs), strict=True)
    return [NamedQuality(**quality.output.given(), net=name, seed=seed) for (name, seed), quality in measured]


def _autoencoder(plan: Plan, runtime: Runtime) -> AutoencoderRun | None:
    """A study by the paper's method runs it. Any other experiment shows it if it has been run."""
    settings = plan.profile.autoencoder
    is_wanted = plan.has_autoencoder
    sampling = SamplePositions.of(plan.profile.positions_file, settings.sample, settings.seed)
    if not (sample := runtime.run_one(sampling) if is_wanted else cached(sampling)):
        return None
    job = TrainAutoencoder(positions=sample.folder / SAMPLE_FILE, settings=settings)
    finished = runtime.run_one(job) if is_wanted else cached(job)
    return finished.output if finished else None


def _other_method_drops(plan: Plan) -> Drops | None:
    """Those of the same experiment by the other method, if it was last run with the same games and whole concepts."""
    other = link.other_method(plan.method.name)
    if other is None or plan.profile.remove[0] < 1:
        return None
    sibling = replace(plan, profile=plan.profile.changed(method=other, remove=1.0))
    try:
        theirs = Results.read(RunFolder(sibling.default_folder).results_file)
    except UserError:
        return None
    settings = theirs.provenance.settings
    return drops_of(theirs.rows) if settings.match == plan.profile.match and settings.remove[0] == 1 else None


def _provenance(plan: Plan, inputs: Inputs, sample: Sample, nets: Nets, folder: RunFolder) -> Provenance:
    profile = plan.profile
    return Provenance(
        kind=plan.kind,
        settings=profile.without_files,
        seeds=list(plan.seeds),
        engine=folder.match().terms().engine,
        nets=[match.terms().nets for match in folder.matches(profile.seeds)],
        data=plan.method.data_files(inputs, list(nets.made.values())),
        book=named_file(profile.book_file),
        positions=sample,
        matches=[folder.name_of(match.path) for match in folder.matches(profile.seeds, plan.targeted_concepts)],
    )
