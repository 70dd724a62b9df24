"""The trainer's jobs: one net into the cache or into the user's own folder, and the check of a device."""

from dataclasses import dataclass, replace
from pathlib import Path

from testbed.base.job import Job, Nothing, Workplace
from testbed.base.records import Plain
from testbed.concepts.catalogue import ConceptText
from testbed.concepts.removal import Removal
from testbed.training.devices import check_device, kind_of
from testbed.training.net_files import NetFiles
from testbed.training.recipe import Recipe
from testbed.training.records import TrainingRecord
from testbed.training.trainer import Training, train, training_mb

NET_FILE = "net.npz"


@dataclass(frozen=True, kw_only=True)
class TrainNet(Job[TrainingRecord]):
    CACHE_NAME = "trained"
    IMAGE = "trainer"

    data: dict[str, Path]  # binpacks by their hash
    recipe: Recipe
    seed: int
    without: ConceptText | None = None
    share: float = 1.0
    is_control: bool = False

    @property
    def training(self) -> Training:
        removal = Removal(self.without.parsed(), self.share, self.is_control, self.seed) if self.without else None
        return Training(self.data, self.recipe, self.seed, removal, self.device)

    @property
    def memory_mb(self) -> int:
        return training_mb(self.recipe)

    def cache_settings(self) -> Plain:
        return self.training.identity.plain() | {"concept": self.without, "device": kind_of(self.device)}

    def run(self, place: Workplace) -> TrainingRecord:
        files, training = NetFiles(place.folder / NET_FILE), self.training
        if not files.finished_record(training.identity):  # all files here are the job's, so damaged ones can go
            files.net.unlink(missing_ok=True)
            files.record.unlink(missing_ok=True)
        return train(training, files.net, self.label, place.cores)


@dataclass(frozen=True, kw_only=True)
class TrainInPlace(TrainNet):
    name: str  # of the net's file
    init: Path | None
    snapshots: int

    @staticmethod
    def of(training: Training, name: str) -> "TrainInPlace":
        removal = training.removal
        return TrainInPlace(
            label=f"the training of {name}",
            device=training.device,
            data=dict(training.data),
            recipe=training.recipe,
            seed=training.seed,
            without=removal.concept.text if removal else None,
            share=removal.share if removal else 1.0,
            is_control=removal.is_control if removal else False,
            name=name,
            init=training.init,
            snapshots=training.snapshots,
        )

    @property
    def own_name(self) -> str:
        return self.name

    def run(self, place: Workplace) -> TrainingRecord:
        training = replace(self.training, init=self.init, snapshots=self.snapshots)
        return train(training, place.folder / self.name, cores=place.cores, keep_state=True)


@dataclass(frozen=True, kw_only=True)
class CheckDevice(Job[Nothing]):
    """Asks, where nets are trained, whether their device can be used."""

    IMAGE = "trainer"

    label: str = "the check for a GPU"

    def run(self, place: Workplace) -> Nothing:
        check_device(self.device)
        return Nothing()
