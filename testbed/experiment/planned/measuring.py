"""Measures what may predict a concept's importance, or make it misleading: all but its games."""

from collections.abc import Sequence
from pathlib import Path

from testbed.concepts.catalogue import Concept, ConceptText, is_built_in
from testbed.diagnosing.jobs import DiagnoseNets, FirstFinding, JudgePositions
from testbed.erasure.jobs import CONTROL_FILE, ERASED_FILE, EraseConcept
from testbed.experiment.design import Design, MatchSpec
from testbed.experiment.inputs import draw_sample
from testbed.experiment.method import Inputs, NetSpec
from testbed.experiment.nets import Nets
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import StudyPlan, games_folder
from testbed.experiment.planned.records import Predictors, ProbeAccuracies, StoredSummary, stored_summaries
from testbed.experiment.playing import play
from testbed.experiment.quality import MeasureQuality, SurveyConcept
from testbed.generation.sampling import SAMPLE_FILE
from testbed.probing.jobs import ProbeNet
from testbed.probing.settings import ProbeSettings
from testbed.worth.choices import changing_share


def erasure_name(concept: str) -> str:
    return f"erased_{concept}"


def measure_predictors(plan: StudyPlan, design: Design, nets: Nets, inputs: Inputs, out: StudyFolder) -> Predictors:
    """`design` is that of one concept's part."""
    (concept,), arm, papers = design.concepts, design.arms[0], plan.terms.papers_probes
    regular, restricted = nets.named(design.method.baseline), nets.named(arm.name)
    positions, _ = draw_sample(inputs.runtime, inputs.profile.positions_file, papers.sample, papers.seed)
    survey = inputs.runtime.run_one(SurveyConcept(positions=positions, concept=concept.text, others=[], examples=0))
    larger_probes = []
    if (larger := plan.terms.larger_probes) and concept.name in larger.concepts:
        most = larger.most_per_class
        settings = papers.changed(probes=["mlp"], most_per_class=most, most_per_class_nonlinear=most)
        larger_probes = _accuracies(concept, regular, restricted, settings, positions, inputs)
    return Predictors(
        net_ignored=survey.output.net_ignored,
        leanest_input=survey.output.leanest_input,
        larger_probes=larger_probes,
        diagnoses=_diagnoses(plan, regular, restricted, inputs) if plan.terms.diagnosed_positions else [],
        papers_probes=_accuracies(concept, regular, restricted, papers, positions, inputs),
        regular_error=_errors(concept, regular, regular, positions, inputs),
        restricted_error=_errors(concept, restricted, regular, positions, inputs),
        erasure=_erasure(plan, concept, regular, positions, inputs, out) if plan.terms.erasure_games else [],
        changed_by=changing_share(concept),
    )


def _accuracies(
    concept: Concept,
    regular: Sequence[Path],
    restricted: Sequence[Path],
    settings: ProbeSettings,
    positions: Path,
    inputs: Inputs,
) -> list[ProbeAccuracies]:
    files = [*regular, *restricted]
    jobs = [ProbeNet(net=file, positions=positions, concept=concept.text, settings=settings) for file in files]
    by_net = [finished.output.rows for finished in inputs.runtime.run(jobs, f"Probing {concept.name}")]
    return [
        ProbeAccuracies(
            probe=scores[0].probe,
            regular=[score.accuracy for score in scores[: len(regular)]],
            restricted=[score.accuracy for score in scores[len(regular) :]],
            per_class=scores[0].positions // 2,
        )
        for scores in zip(*by_net, strict=True)
    ]


def _diagnoses(
    plan: StudyPlan, regular: Sequence[Path], restricted: Sequence[Path], inputs: Inputs
) -> list[FirstFinding]:
    """Diagnoses each seed's nets. Every part has the same candidates, so nothing tells which concept was removed."""
    judged = inputs.runtime.run_one(JudgePositions(sample=None, count=plan.terms.diagnosed_positions))
    own_concepts = [ConceptText(*named) for named in plan.concepts.items() if not is_built_in(*named)]
    jobs = [
        DiagnoseNets(
            baseline=baseline,
            challenger=challenger,
            official=inputs.official,
            positions=judged.folder / SAMPLE_FILE,
            own_concepts=own_concepts,
        )
        for baseline, challenger in zip(regular, restricted, strict=True)
    ]
    return [finished.output for finished in inputs.runtime.run(jobs, "Diagnosing")]


def _errors(
    concept: Concept, nets: Sequence[Path], baselines: Sequence[Path], positions: Path, inputs: Inputs
) -> list[float | None]:
    jobs = [
        MeasureQuality(
            net=net, baseline=baseline, official=inputs.official, positions=positions, concepts=[concept.text]
        )
        for net, baseline in zip(nets, baselines, strict=True)
    ]
    return [finished.output.loss_by_concept[concept.name] for finished in inputs.runtime.run(jobs)]


def _erasure(
    plan: StudyPlan, concept: Concept, regular: Sequence[Path], positions: Path, inputs: Inputs, out: StudyFolder
) -> list[StoredSummary]:
    """Erases from the nets that are probed. Playing the control directly needs a quarter of the games."""
    name, seeds = erasure_name(concept.name), plan.settings.all_seeds
    jobs = [
        EraseConcept(net=file, positions=positions, concept=concept.text, seed=seed)
        for seed, file in zip(seeds, regular, strict=True)
    ]
    settings = plan.settings.match.changed(games=plan.terms.erasure_games)
    matches: list[MatchSpec] = []
    files: dict[NetSpec, Path] = {}
    for seed, finished in zip(seeds, inputs.runtime.run(jobs, f"Erasing {concept.name}"), strict=True):
        control, erased = NetSpec("control", seed, None), NetSpec(name, seed, None)
        files |= {control: finished.folder / CONTROL_FILE, erased: finished.folder / ERASED_FILE}
        players = {"control": control, name: erased}
        matches.append(MatchSpec(games_folder(name, seed), seed, plan.book_of(seed), players, settings))
    play(matches, files, {}, inputs, out.path)
    return [stored_summaries(out.match_named(match.folder), match.seed)[0] for match in matches]
