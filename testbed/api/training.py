"""Training one net, and checking a GPU."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from testbed.api.arguments import ConceptLike, File, as_concept, as_list
from testbed.base import defaults, machine, progress
from testbed.base.errors import UserError
from testbed.base.job import Workplace
from testbed.base.threads import run_all
from testbed.base.torch_install import need_torch
from testbed.concepts.catalogue import warnings_about
from testbed.concepts.removal import Removal
from testbed.engine.nets import load_net, weights_file
from testbed.experiment.profile_files import load_profile
from testbed.files.paths import other_than, user_path
from testbed.generation.stand_in import write_stand_in
from testbed.nnue.netfile import check_net_output
from testbed.runtime.cache import MadeWith
from testbed.runtime.choice import RuntimeChoice
from testbed.runtime.inputs import generated_data, official_file
from testbed.runtime.local import Runtime
from testbed.training import trainer
from testbed.training.devices import check_device
from testbed.training.fine_tuning import recipe_from
from testbed.training.inputs import as_binpacks
from testbed.training.jobs import TrainInPlace
from testbed.training.net_files import NetFiles
from testbed.training.recipe import Recipe
from testbed.training.records import TrainingRecord
from testbed.training.samples import TrainingData
from testbed.training.snapshots import log_spaced_steps, snapshot_file

if TYPE_CHECKING:
    from testbed.training.gpu_check import GpuFindings


class Trained(TrainingRecord):
    snapshots: list[str] | None = None  # their paths, in the order of their steps
    made_with: MadeWith | None = None  # if that was a container


def train(
    out: File,
    data: File | Sequence[File] = (),
    without: ConceptLike | None = None,
    *,
    remove: float = 1.0,
    control: bool = False,
    profile: File = defaults.PROFILE,
    define: Mapping[str, str] | None = None,
    seed: int | None = None,
    device: str | None = None,
    jobs: int | None = None,
    init: File | None = None,
    snapshots: int = 0,
    runtime: str = "local",
    **recipe: object,
) -> Trained:
    """Trains one net, or resumes it. `recipe` changes the profile's [training] table.

    >>> api.train("mine.nnue", without="queen", profile="quick", width=32)  # doctest: +SKIP
    """
    path, where = user_path(out), RuntimeChoice(runtime, jobs=jobs)
    named = {name: value for name, value in recipe.items() if value is not None}
    chosen = load_profile(profile, data=_file_names(data), seed=seed, device=device, remove=[remove], training=named)
    chosen.require("data")
    if without is None and (control or remove != 1):
        raise UserError("a control or a partial removal needs a concept to train without")
    concept = None if without is None else as_concept(without, {**chosen.define, **(define or {})})
    removal = Removal(concept, remove, control, chosen.seed) if concept else None
    doubts = warnings_about([concept] if concept else [])
    check_net_output(path)
    NetFiles(path).refuse_foreign_files()
    with where.opened() as opened:
        opened.check_device(chosen.device)
        start = weights_file(init, lambda: official_file(opened)) if init is not None else None
        other_than(path, start)
        training = recipe_from(start, chosen.training, named.keys()) if start else chosen.training
        warnings = _check_snapshots(training, snapshots, start)
        binpacks = as_binpacks(chosen.data_files or [generated_data(opened, chosen.generation)])
        job = trainer.Training(binpacks, training, chosen.seed, removal, chosen.device, start, snapshots)
        trained = _trained(job, path, opened, is_in_container=where.is_in_containers)
    return trained.model_copy(update={"warnings": (*trained.warnings, *warnings, *doubts)})


def _file_names(data: File | Sequence[File]) -> list[str] | None:
    return [str(user_path(name)) for name in as_list(data)] or None


def _check_snapshots(recipe: Recipe, snapshots: int, start: Path | None) -> list[str]:
    """Returns the warnings that it gave."""
    log_spaced_steps(recipe.steps, snapshots)  # refuses too many before the data is generated
    if not snapshots or start or recipe.lively_start:
        return []
    warning = (
        "without lively_start the first layer starts so near zero that the engine's integers round most of it "
        "away, so the earliest snapshots will show probes less than the floats hold"
    )
    progress.warn(warning)
    return [warning]


def _trained(job: trainer.Training, out: Path, runtime: Runtime, *, is_in_container: bool) -> Trained:
    place = Workplace(out.parent, runtime.slots(1))
    if is_in_container:
        finished = runtime.perform(TrainInPlace.of(job, out.name), place)
        trained = Trained(**finished.output.set_fields(), made_with=finished.made_with)
    else:
        # In a thread of its own, Ctrl-C stops it between two steps, with a checkpoint.
        (record,) = run_all(lambda _: trainer.train(job, out, cores=place.cores, keep_state=True), [0], 1)
        trained = Trained(**record.set_fields())
    steps = log_spaced_steps(job.recipe.steps, job.snapshots)
    files = [str(snapshot_file(NetFiles(out).snapshots, step)) for step in steps]
    return Trained(**trained.set_fields(), snapshots=files) if files else trained


def check_gpu(
    data: File | Sequence[File] = (), *, profile: File = defaults.PROFILE, device: str = "cuda", jobs: int | None = None
) -> "GpuFindings":
    """Checks and times a card with the profile's recipe. Without data, it uses games of the shipped net.

    >>> api.check_gpu(profile="paper")["passed"]  # doctest: +SKIP
    True
    """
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
