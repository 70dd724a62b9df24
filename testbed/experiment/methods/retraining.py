"""Retraining, the paper's method: a net is trained from the start and never sees a position with the concept."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from testbed.base import progress
from testbed.base.records import Record
from testbed.base.spelling import spelled
from testbed.concepts.catalogue import Concept
from testbed.concepts.frequency import frequency, unfit_sentence
from testbed.concepts.starving import starving_sentence
from testbed.experiment import costs
from testbed.experiment.method import InputHashes, Inputs, MadeNet, Method, NetSpec, PlannedNets
from testbed.experiment.profile import Profile, StudySettings
from testbed.experiment.records import DataFile, KnownNet, Measurements
from testbed.experiment.shipped import ShippedNets
from testbed.files.hashes import remembered_sha256
from testbed.formats.sampling import read_sample
from testbed.generation.data import DATA_FILE, DataSpec, GenerateData
from testbed.generation.settings import Generation
from testbed.probing.taps import Untrained
from testbed.runtime.cache import cached
from testbed.runtime.inputs import generated_data
from testbed.training.devices import kind_of
from testbed.training.inputs import as_binpacks
from testbed.training.jobs import NET_FILE, TrainNet
from testbed.training.recipe import Recipe
from testbed.training.records import CurvePoint, TrainingIdentity, TrainingRecord
from testbed.training.samples import TrainingData, checked_removal
from testbed.training.trainer import identity_of


class NetTraining(Record):
    net: str
    seed: int
    shipped: bool
    identity: TrainingIdentity
    curve: list[CurvePoint]


class TrainingSettings(Record):
    device: str
    training: Recipe
    data: str | None
    retrain: bool | None  # another processor may round to other nets than the shipped ones

    # These matter only for generated data.
    shared_controls: bool | None = None
    generation: Generation | None = None


class Retraining(Method[NetTraining]):
    """The control is a net that loses as much of its data, at random."""

    name = "retrain"
    baseline = "regular"
    arm_prefix = "without"
    settings = TrainingSettings
    making = NetTraining
    control = "losing as much data at random"
    has_baseline_for_each_seed = True
    can_remove_a_share = True
    is_the_papers = True
    input_files = ("book", "positions", "data")

    def net_settings(self, settings: StudySettings, inputs: InputHashes) -> TrainingSettings:
        device, retrain = kind_of(settings.device), settings.retrain or None
        always = TrainingSettings(device=device, training=settings.training, data=inputs.data, retrain=retrain)
        if inputs.data:
            return always
        return TrainingSettings(
            **always.set_fields(), shared_controls=settings.shared_controls, generation=settings.generation
        )

    def why_unlike(self, nets: Sequence[KnownNet]) -> str | None:
        """A net from a later trainer or generator differs from its baseline by more than the concept."""
        origins = {(each.identity.trainer, tuple(each.identity.data)) for each in self.records(nets)}
        return "nets from an earlier trainer or from other data" if len(origins) > 1 else None

    def has_ready(self, profile: Profile, concepts: Mapping[str, Concept], wanted: Sequence[NetSpec]) -> bool:
        return len(_find_shipped(profile, concepts, wanted)) == len(wanted)

    def make_nets(self, inputs: Inputs, wanted: Sequence[NetSpec]) -> list[MadeNet]:
        """Takes the shipped nets where they fit. Data is generated only if some net must be trained."""
        _warn_of_unfit_concepts(inputs, wanted)
        profile, data = inputs.profile, inputs.data
        made = _find_shipped(profile, inputs.concepts, wanted, list(data))
        if len(made) < len(wanted) and not data:
            data = as_binpacks([generated_data(inputs.runtime, profile.generation)])
            if list(data) != ShippedNets().data_hashes(profile.generation):
                made = {}
        if made:
            names = ", ".join(dict.fromkeys(net.name for net in made))
            progress.note(f"Using the shipped nets {names}; {spelled('--retrain')} trains them here")
        if missing := [net for net in wanted if net not in made]:
            made |= _train(inputs, missing, data)
        return [made[net] for net in wanted]

    def planned_nets(self, profile: Profile, concepts: Mapping[str, Concept], wanted: Sequence[NetSpec]) -> PlannedNets:
        files = {net: made.file for net, made in _find_shipped(profile, concepts, wanted).items()}
        steps, paths = [], profile.data_files
        if len(files) < len(wanted) and not paths:
            generated = cached(GenerateData(settings=profile.generation))
            steps.append(costs.generating(profile.generation).unless_cached(bool(generated)))
            paths = [generated.folder / DATA_FILE] if generated else []
        data = dict(sorted((remembered_sha256(path), path) for path in paths))
        for net in wanted:
            job = _job(profile, concepts, net, data)
            if net not in files and data and (finished := cached(job)):
                files[net] = finished.folder / NET_FILE
            steps.append(_training_step(job, on_real_games=bool(profile.data)).unless_cached(net in files))
        return PlannedNets(files, steps)

    def has_published_recipe(self, inputs: Inputs) -> bool:
        return not inputs.data and ShippedNets().has_studied(inputs.profile.generation, inputs.profile.training)

    def data_files(self, inputs: Inputs, nets: Sequence[KnownNet]) -> list[DataFile]:
        if inputs.data:
            return [DataFile(name=path.name, sha256=sha256) for sha256, path in inputs.data.items()]
        hashes = dict.fromkeys(sha256 for record in self.records(nets) for sha256 in record.identity.data)
        return [DataFile(name=None, sha256=sha256, spec=DataSpec.of(inputs.profile.generation)) for sha256 in hashes]

    def untrained_net(self, profile: Profile) -> Untrained:
        return Untrained(profile.training.width, profile.seed, profile.training.lively_start)

    def description(self, measured: Measurements) -> str:
        settings, names = measured.provenance.settings, [file.name for file in measured.provenance.data if file.name]
        generated = (
            f"data generated from {settings.generation.games:,} self-play games and labelled by the official net"
        )
        sentences = [
            f"Nets of width {settings.training.width} were trained on {settings.training.samples:,} samples of "
            f"{', '.join(names) or generated}.",
            "A restricted net shares its seed with the regular one, but never sees a position with the concept.",
            "A control shares it too, and loses about as much of its data at random.",
        ]
        if shipped := dict.fromkeys(record.net for record in self.records(measured.nets) if record.shipped):
            sentences.append(
                f"These came with the testbed, and were not trained on this machine: {', '.join(shipped)}."
            )
        return " ".join(sentences)

    def caveats(self, measured: Measurements) -> list[str]:
        notes = [unfit_sentence(concept.name, concept.unfit) for concept in measured.concepts if concept.unfit]
        wholly_removed = {arm.concept for arm in measured.arms if arm.share == 1}
        for concept in measured.concepts:
            if concept.name in wholly_removed and concept.leanest_input and concept.leanest_input.is_starved:
                notes.append(starving_sentence(concept.name, concept.leanest_input))
        return notes


def _warn_of_unfit_concepts(inputs: Inputs, wanted: Sequence[NetSpec]) -> None:
    sample = read_sample(inputs.positions)
    for name in dict.fromkeys(net.arm.concept for net in wanted if net.arm and not net.arm.is_control):
        if objections := frequency(inputs.concepts[name], sample).unfit:
            progress.warn(unfit_sentence(name, objections))


def _job(profile: Profile, concepts: Mapping[str, Concept], net: NetSpec, data: Mapping[str, Path]) -> TrainNet:
    label = profile.label(net.name, net.seed)
    regular = TrainNet(label=label, device=profile.device, data=dict(data), recipe=profile.training, seed=net.seed)
    if net.arm is None:
        return regular
    return replace(regular, without=concepts[net.arm.concept].text, share=net.arm.share, is_control=net.arm.is_control)


def _training_step(job: TrainNet, *, on_real_games: bool) -> costs.Step:
    seconds = costs.training_seconds(job.recipe, on_gpu=job.needs_gpu, on_real_games=on_real_games)
    most_cores = 1 if job.needs_gpu else costs.MOST_CORES_FOR_A_NET
    return costs.step(job.label, seconds, costs.net_mb(job.recipe.width), job.memory_mb, most_cores)


def _made(net: NetSpec, file: Path, record: TrainingRecord, *, shipped: bool) -> MadeNet:
    training = NetTraining(**record.set_fields(NetTraining), net=net.name, seed=net.seed, shipped=shipped)
    return MadeNet(file, training, record.removed_share)


def _find_shipped(
    profile: Profile, concepts: Mapping[str, Concept], wanted: Sequence[NetSpec], own_data: Sequence[str] = ()
) -> dict[NetSpec, MadeNet]:
    """`own_data` has the hashes of the user's training files, once those are read."""
    shipped, found = ShippedNets(), {}
    hashes = own_data if own_data or profile.data else shipped.data_hashes(profile.generation)
    for net in () if profile.retrain else wanted:
        identity = identity_of(hashes, profile.training, net.seed, _job(profile, concepts, net, {}).training.removal)
        if profile.shared_controls:
            identity = shipped.control_of_like_dose(identity) or identity
        if file_and_record := shipped.find(identity, profile.device):
            found[net] = _made(net, *file_and_record, shipped=True)
    return found


def _train(inputs: Inputs, wanted: Sequence[NetSpec], data: Mapping[str, Path]) -> dict[NetSpec, MadeNet]:
    jobs = [_job(inputs.profile, inputs.concepts, net, data) for net in wanted]
    _refuse_removing_everything(jobs)
    done = zip(wanted, inputs.runtime.run(jobs), strict=True)
    return {net: _made(net, finished.folder / NET_FILE, finished.output, shipped=False) for net, finished in done}


def _refuse_removing_everything(jobs: Sequence[TrainNet]) -> None:
    """Finds a concept that leaves nothing to train on, before any net is trained."""
    samples = TrainingData(list(jobs[0].data.values()), jobs[0].recipe)
    for job in {(job.without, job.share, job.is_control): job for job in jobs}.values():
        checked_removal(samples, job.training.removal)


METHOD = Retraining()
