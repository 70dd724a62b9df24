"""Measures what may predict a concept's importance: probes, the restricted net's error, and erasure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from testbed.concepts.catalogue import Concept
from testbed.experiment.inputs import draw_sample
from testbed.experiment.method import Inputs
from testbed.experiment.planned.design import Design
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.playing import play_seeds
from testbed.experiment.planned.records import Played, Predictors, ProbeAccuracies
from testbed.jobs.erasing import CONTROL_FILE, ERASED_FILE, EraseConcept
from testbed.jobs.measuring import MeasureQuality
from testbed.jobs.probing import ProbeNet
from testbed.probing.settings import ProbeSettings


@dataclass(frozen=True)
class ConceptNets:
    """A concept, and each seed's net with and without it."""

    concept: Concept
    regular: Mapping[int, Path]
    restricted: Mapping[int, Path]

    @property
    def files(self) -> list[Path]:
        return [*self.regular.values(), *self.restricted.values()]


def erasure_name(concept: str) -> str:
    return f"erased_{concept}"


def measure_predictors(design: Design, nets: ConceptNets, inputs: Inputs, out: StudyFolder) -> Predictors:
    papers = design.terms.papers_probes
    positions, _ = draw_sample(inputs.runtime, inputs.profile.positions_file, papers.sample, papers.seed)
    errors = _errors(nets, positions, inputs)
    return Predictors(
        papers_probes=_accuracies(nets, papers, positions, inputs),
        profiles_probes=_accuracies(nets, inputs.profile.probing, inputs.positions, inputs),
        regular_error=errors[: len(nets.regular)],
        restricted_error=errors[len(nets.regular) :],
        erasure=_erasure(design, nets, positions, inputs, out),
    )


def _accuracies(nets: ConceptNets, settings: ProbeSettings, positions: Path, inputs: Inputs) -> list[ProbeAccuracies]:
    concept, seeds = nets.concept, len(nets.regular)
    jobs = [ProbeNet(net=file, positions=positions, concept=concept.text, settings=settings) for file in nets.files]
    by_net = [finished.output.rows for finished in inputs.runtime.run(jobs, f"Probing {concept.name}")]
    classes = 3 if settings.labels == "sides" and concept.has_owner else 2
    return [
        ProbeAccuracies(
            probe=scores[0].probe,
            chance=1 / classes,
            regular=[score.accuracy for score in scores[:seeds]],
            restricted=[score.accuracy for score in scores[seeds:]],
        )
        for scores in zip(*by_net, strict=True)
    ]


def _errors(nets: ConceptNets, positions: Path, inputs: Inputs) -> list[float | None]:
    baselines: Sequence[Path] = 2 * list(nets.regular.values())
    jobs = [
        MeasureQuality(
            net=file, baseline=baseline, official=inputs.official, positions=positions, concepts=[nets.concept.text]
        )
        for file, baseline in zip(nets.files, baselines, strict=True)
    ]
    return [finished.output.loss_by_concept[nets.concept.name] for finished in inputs.runtime.run(jobs)]


def _erasure(design: Design, nets: ConceptNets, positions: Path, inputs: Inputs, out: StudyFolder) -> list[Played]:
    """Erases from the nets that are probed. Playing the control directly needs a quarter of the games."""
    name, control = erasure_name(nets.concept.name), design.settings.erasure_control
    jobs = [
        EraseConcept(net=file, positions=positions, concept=nets.concept.text, seed=seed, control=control)
        for seed, file in nets.regular.items()
    ]
    erased = inputs.runtime.run(jobs, f"Erasing {nets.concept.name}")
    players = {
        seed: {"control": finished.folder / CONTROL_FILE, name: finished.folder / ERASED_FILE}
        for seed, finished in zip(nets.regular, erased, strict=True)
    }
    return play_seeds(name, players, design.settings.match.changed(games=design.terms.erasure_games), [], inputs, out)
