"""The commands that train one net, and that check a GPU."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from testbed.base import machine, progress
from testbed.base.errors import UserError
from testbed.base.records import Plain
from testbed.base.threads import run_all
from testbed.base.torch_install import need_torch
from testbed.concepts.catalogue import Concept
from testbed.concepts.removal import Removal
from testbed.engine.nets import load_net, weights_file
from testbed.experiment.profile_files import load_profile, read_profile
from testbed.files.paths import other_than, user_path
from testbed.generation.stand_in import write_stand_in
from testbed.jobs.generated_data import generated_data
from testbed.jobs.official_net import official_file
from testbed.jobs.training_in_place import TrainInPlace
from testbed.nnue.netfile import check_net_output
from testbed.runtime.cache import MadeWith
from testbed.runtime.choice import RuntimeChoice
from testbed.runtime.job import Workplace
from testbed.runtime.local import Runtime
from testbed.training import trainer
from testbed.training.devices import check_device
from testbed.training.fine_tuning import recipe_from
from testbed.training.inputs import as_binpacks
from testbed.training.net_files import NetFiles
from testbed.training.records import TrainingRecord
from testbed.training.samples import TrainingData
from testbed.training.snapshots import log_spaced_steps, snapshot_file

if TYPE_CHECKING:
    from testbed.training.gpu_check import GpuFindings


@dataclass(frozen=True, kw_only=True)
class TrainRequest:
    """What `train` names. None stands for what it leaves to the profile."""

    out: Path
    data: Sequence[str | Path]
    profile: str | Path
    recipe: Mapping[str, object]
    without: Callable[[Mapping[str, str]], Concept] | None  # finds the concept, given the profile's definitions
    remove: float
    is_control: bool
    seed: int | None
    device: str | None
    init: str | Path | None
    snapshots: int = 0


@dataclass(frozen=True)
class Trained:
    record: TrainingRecord
    snapshots: list[Path]  # in the order of their steps
    made_with: MadeWith | None = None  # if that was a container

    def plain(self) -> Plain:
        paths = {"snapshots": list(map(str, self.snapshots))} if self.snapshots else {}
        made_with = {"made_with": self.made_with.plain()} if self.made_with else {}
        return self.record.plain() | paths | made_with


def _file_names(data: Sequence[str | Path]) -> list[str] | None:
    return [str(user_path(name)) for name in data] or None


def train(request: TrainRequest, where: RuntimeChoice) -> Trained:
    with where.opened() as runtime:
        job, out = _training(request, runtime), request.out
        place = Workplace(out.parent, runtime.slots(1))
        if where.is_in_containers:
            finished = runtime.perform(TrainInPlace.of(job, out.name), place)
            record, made_with = finished.output, finished.made_with
        else:
            # In a thread of its own, Ctrl-C stops it between two steps, with a checkpoint.
            (record,) = run_all(lambda _: trainer.train(job, out, cores=place.cores, keep_state=True), [0], 1)
            made_with = None
    steps = log_spaced_steps(job.recipe.steps, job.snapshots)
    return Trained(record, [snapshot_file(NetFiles(out).snapshots, step) for step in steps], made_with)


def _training(request: TrainRequest, runtime: Runtime) -> trainer.Training:
    """Checks the request, and then gets its data."""
    source, out = read_profile(request.profile), request.out
    changes = {
        "data": _file_names(request.data),
        "seed": request.seed,
        "device": request.device,
        "remove": [request.remove],
        "training": dict(request.recipe),
    }
    profile = source.applied_to(source.todays_defaults(), changes)
    profile.require("data")
    if request.without is None and (request.is_control or request.remove != 1):
        raise UserError("a control or a partial removal needs a concept to train without")
    concept = request.without(profile.define) if request.without else None
    removal = Removal(concept, request.remove, request.is_control, profile.seed) if concept else None
    check_net_output(out)
    NetFiles(out).refuse_foreign_files()
    runtime.check_device(profile.device)
    init = weights_file(request.init, lambda: official_file(runtime)) if request.init is not None else None
    other_than(out, init)
    recipe = recipe_from(init, profile.training, request.recipe.keys()) if init else profile.training
    log_spaced_steps(recipe.steps, request.snapshots)  # refuses too many before the data is generated
    if request.snapshots and not (init or recipe.lively_start):
        progress.warn(
            "without lively_start the first layer starts so near zero that the engine's integers round most of it "
            "away, so the earliest snapshots will show probes less than the floats hold"
        )

    data = as_binpacks(profile.data_files or [generated_data(runtime, profile.generation)])
    job = trainer.Training(data, recipe, profile.seed, removal, profile.device, init, request.snapshots)
    as_first_released = replace(job, recipe=source.applied_to(source.first_defaults(), changes).training)
    if as_first_released.recipe != recipe and NetFiles(out).has_started(as_first_released.identity):
        progress.note(f"{out} keeps the defaults that it was started with; another --out would start afresh")
        return as_first_released
    return job


def check_gpu(data: Sequence[str | Path], profile: str | Path, device: str, jobs: int | None) -> "GpuFindings":
    need_torch()
    from testbed.training import gpu_check  # which imports torch

    chosen, cores = load_profile(profile, data=_file_names(data), device=device), machine.workers(jobs)
    if chosen.device == "cpu":
        raise UserError("gpu-check needs the device cuda or cuda:N")
    check_device(chosen.device)
    with tempfile.TemporaryDirectory() as folder:
        paths = list(as_binpacks(chosen.data_files).values())
        if not paths:
            paths = [Path(folder) / "stand-in.binpack"]
            write_stand_in(paths[0], load_net("regular"), 4000, cores)
        return gpu_check.check_gpu(TrainingData(paths, chosen.training), chosen.device, cores)
