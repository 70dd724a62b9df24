"""Training one net into the user's own folder, where it resumes from the files beside it."""

from dataclasses import dataclass, replace
from pathlib import Path

from testbed.jobs.training import TrainNet
from testbed.runtime.job import Workplace
from testbed.training.records import TrainingRecord
from testbed.training.trainer import Training, train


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
