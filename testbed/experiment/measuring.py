"""All that an experiment measures beside its games: probes, the concepts' frequencies and the nets' quality."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from testbed.concepts.catalogue import PAPER_CONCEPTS, Concept, ConceptText, built_in
from testbed.engine.nets import OFFICIAL
from testbed.experiment.arms import comparisons_of, main_arms
from testbed.experiment.design import Design
from testbed.experiment.manifest import named_file
from testbed.experiment.method import Inputs
from testbed.experiment.nets import Nets
from testbed.experiment.profile import Profile
from testbed.experiment.quality import MeasureQuality, SurveyConcept
from testbed.experiment.records import ConceptSurvey, NamedQuality, NetScore, Provenance, Role, Sample
from testbed.experiment.results import Observed
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.shipped import ShippedNets
from testbed.generation.sampling import SAMPLE_FILE, autoencoders_sample
from testbed.probing.jobs import ProbeNet, TrainAutoencoder
from testbed.probing.records import AutoencoderRun, ProbeScore
from testbed.runtime.local import Runtime
from testbed.worth.jobs import MeasureWorth
from testbed.worth.records import NetWorth, Worth


def measure(design: Design, inputs: Inputs, nets: Nets, folder: RunFolder, unplayed: Sequence[Worth]) -> Observed:
    method, runtime, positions, sample = design.method, inputs.runtime, inputs.positions, inputs.sample
    if unseen := method.unseen_positions(inputs):
        positions = unseen.folder / SAMPLE_FILE
        sample = Sample(**sample.set_fields() | unseen.output.set_fields())
    earlier = Observed.read_if_sound(folder.results_file)
    kept_autoencoder = earlier.autoencoder if earlier else None
    has_its_recipe = method.has_published_recipe(inputs)
    named = {*(concept.name for concept in design.concepts), *(row.concept for row in unplayed)}
    return Observed(
        profile=design.profile.name,
        baseline=method.baseline,
        arms=list(design.arms),
        nets=list(nets.known.values()),
        probes=_probe_nets(design, runtime, nets, positions),
        concepts=_survey_concepts(design, runtime, positions),
        appraisals=_measure_quality(design, inputs, nets, positions),
        worths=_measure_worths(design, runtime, nets),
        unplayed=[*unplayed, *(row for row in (earlier.unplayed if earlier else ()) if row.concept not in named)],
        autoencoder=_autoencoder(design.profile, runtime) if design.has_autoencoder else kept_autoencoder,
        provenance=_provenance(design, inputs, sample, nets, folder),
        verdicts={
            each.concept: sorted({*(earlier.verdicts.get(each.concept, ()) if earlier else ()), design.games_of(each)})
            for each in comparisons_of(design.arms)
            if each.references
        },
        published_study=ShippedNets().study if method.is_the_papers or has_its_recipe else None,
        has_its_recipe=has_its_recipe,
    )


def _probe_nets(design: Design, runtime: Runtime, nets: Nets, positions: Path) -> list[NetScore]:
    groups = [group for concept in design.concepts for group in probing_jobs(design, nets, concept, positions).items()]
    finished = iter(runtime.run([job for _, jobs in groups for job in jobs], "Probing"))
    scores = []
    for role, jobs in groups:
        by_seed = [next(finished).output.rows for _ in jobs]
        scores += [_mean_over_seeds(role, of_probe) for of_probe in zip(*by_seed, strict=True)]
    return scores


def probing_jobs(design: Design, nets: Nets, concept: Concept, positions: Path) -> dict[Role, list[ProbeNet]]:
    """Returns the jobs by role: one for each seed's net, and one for the untrained net and for each baseline."""
    settings, regular = design.profile.probing, nets.named(design.method.baseline)
    untrained = ProbeNet(
        label=f"probes of {concept.name}",
        net=design.method.untrained_net(design.profile),
        positions=positions,
        concept=concept.text,
        settings=settings,
    )
    jobs: dict[Role, list[ProbeNet]] = {
        "regular": [replace(untrained, net=file) for file in regular],
        "restricted": [replace(untrained, net=file) for file in nets.named(main_arms(design.arms)[concept.name].name)],
    }
    for control in (arm for arm in design.arms if arm.is_control and arm.concept == concept.name):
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
    first = NetScore(**scores[0].set_fields(), net=role)
    accuracies = [score.accuracy for score in scores if score.accuracy is not None]
    if len(accuracies) < 2:
        return first
    sd = fmean(score.sd for score in scores if score.sd is not None)
    folds = [accuracy for score in scores for accuracy in score.folds or ()]
    return first.model_copy(update={"accuracy": fmean(accuracies), "sd": sd, "folds": folds, "by_seed": accuracies})


def _compared_concepts(design: Design) -> list[ConceptText]:
    """Returns the paper's concepts and the design's, on whose positions the nets are compared."""
    concepts = {name: built_in()[name] for name in PAPER_CONCEPTS} | {each.name: each for each in design.concepts}
    return [concept.text for concept in concepts.values()]


def _survey_concepts(design: Design, runtime: Runtime, positions: Path) -> list[ConceptSurvey]:
    others = _compared_concepts(design)
    surveys = runtime.run(
        [SurveyConcept(positions=positions, concept=each.text, others=others) for each in design.concepts]
    )
    return [
        ConceptSurvey(
            **survey.output.set_fields(), name=concept.name, definition=concept.text.definition, meaning=concept.meaning
        )
        for concept, survey in zip(design.concepts, surveys, strict=True)
    ]


def _measure_quality(design: Design, inputs: Inputs, nets: Nets, positions: Path) -> list[NamedQuality]:
    """Measures every net, and the official one for comparison."""
    files = {(net.name, net.seed): file for net, file in nets.files.items()}
    files.setdefault((OFFICIAL, design.profile.seed), inputs.official)
    concepts = _compared_concepts(design)
    jobs = [
        MeasureQuality(
            net=file,
            baseline=files[design.method.baseline, seed],
            official=inputs.official,
            positions=positions,
            concepts=concepts,
        )
        for (_, seed), file in files.items()
    ]
    measured = zip(files, inputs.runtime.run(jobs), strict=True)
    return [NamedQuality(**quality.output.set_fields(), net=name, seed=seed) for (name, seed), quality in measured]


def _measure_worths(design: Design, runtime: Runtime, nets: Nets) -> list[NetWorth]:
    def job(concept: Concept) -> MeasureWorth:
        own = [net for net in nets.files if net.arm is None or net.arm.concept == concept.name]
        return MeasureWorth(
            nets={f"{net.seed}-{net.name}": nets.files[net] for net in own},
            baselines=[f"{net.seed}-{design.method.baseline}" for net in own],
            concept=concept.text,
            is_smoke=design.profile.smoke,
        )

    rows = [row for finished in runtime.run(list(map(job, design.concepts))) for row in finished.output.rows]
    named = {f"{net.seed}-{net.name}": {"net": net.name, "seed": net.seed} for net in nets.files}
    return [row.model_copy(update=named[row.net]) for row in rows]


def _autoencoder(profile: Profile, runtime: Runtime) -> AutoencoderRun:
    settings = profile.autoencoder
    sample = runtime.run_one(autoencoders_sample(profile.positions_file, settings.sample, settings.seed))
    return runtime.run_one(TrainAutoencoder(positions=sample.folder / SAMPLE_FILE, settings=settings)).output


def _provenance(design: Design, inputs: Inputs, sample: Sample, nets: Nets, folder: RunFolder) -> Provenance:
    profile = design.profile
    return Provenance(
        kind=design.kind,
        settings=profile.without_files,
        seeds=list(profile.all_seeds),
        engine=folder.match().terms().engine,
        nets=[match.terms().nets for match in folder.matches(profile.seeds)],
        data=design.method.data_files(inputs, list(nets.known.values())),
        book=named_file(profile.book_file),
        net=profile.file_names.get("net"),
        positions=sample,
        matches=[match.folder for match in design.matches],
    )
