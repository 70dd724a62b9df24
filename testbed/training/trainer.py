"""Trains one net into its files: resumable, and the same whatever interrupts it."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile, NewerFormat
from testbed.concepts.removal import Removal
from testbed.files.aside import set_aside
from testbed.files.hashes import remembered_sha256, sha256_of
from testbed.files.locks import locked
from testbed.nnue.netfile import check_net_output, read_net, write_net
from testbed.training import model
from testbed.training.checkpoint import Checkpoint, identity_in
from testbed.training.devices import Device, check_device, kind_of, open_backend
from testbed.training.loop import TrainingLoop, example_batch
from testbed.training.net_files import RECORD_ENDING, NetFiles, has_the_weights, set_damaged_aside
from testbed.training.optimiser import State
from testbed.training.recipe import TRAINER_VERSION, Recipe
from testbed.training.records import TrainingIdentity, TrainingRecord
from testbed.training.samples import SampleStream, TrainingData, checked_removal
from testbed.training.snapshots import SnapshotTaker, log_spaced_steps

MOST_PASSES = 50


def identity_of(
    data_hashes: Iterable[str], recipe: Recipe, seed: int, removal: Removal | None = None
) -> TrainingIdentity:
    without = removal.identity if removal else None
    return TrainingIdentity(trainer=TRAINER_VERSION, data=list(data_hashes), recipe=recipe, seed=seed, without=without)


@dataclass(frozen=True)
class Training:
    """One net to be trained."""

    data: Mapping[str, Path]  # binpacks by their hash
    recipe: Recipe
    seed: int
    removal: Removal | None = None
    device: Device = "cpu"
    init: Path | None = None  # a net of the recipe's width to start from
    snapshots: int = 0  # how many nets to keep on the way; they change nothing, so they are no part of the identity

    @cached_property
    def identity(self) -> TrainingIdentity:
        identity = identity_of(self.data, self.recipe, self.seed, self.removal)
        return TrainingIdentity(**identity.set_fields(), init=remembered_sha256(self.init)) if self.init else identity

    @property
    def can_resume(self) -> bool:
        """A training can resume unless its concept is a bare Python function, which could not be recognised again."""
        return not self.removal or bool(self.removal.concept.definition)


def training_mb(recipe: Recipe) -> int:
    """Returns the memory for seven copies of the weights and their export, a batch's first layer, and the
    shuffling windows.
    """
    columns = model.padded(recipe.width)
    return 200 + columns + (8 * columns * recipe.batch + 300 * recipe.shuffle_buffer) // 2**20


def train(job: Training, out: Path, name: str = "", cores: int = 1, *, keep_state: bool = False) -> TrainingRecord:
    """Writes the net and, beside it, the record that this returns."""
    check_net_output(out)
    check_device(job.device)
    files = NetFiles(out)
    with locked(files.lock):
        files.refuse_foreign_files()
        snapshots = SnapshotTaker(files.snapshots, job.identity, log_spaced_steps(job.recipe.steps, job.snapshots))
        finished = files.finished_record(job.identity)
        # The checkpoint goes last. While it is there, something is still to be written, as after a full disk.
        left_by = identity_in(files.checkpoint)
        was_cut_short = left_by == job.identity or _is_shorter(left_by, job)
        if finished and not was_cut_short and snapshots.missing <= {job.recipe.steps}:
            progress.note(f"Reusing {name or out}")
            for warning in finished.warnings:
                progress.warn(f"{name or out}: {warning}")
            if snapshots.missing:
                snapshots.set_others_aside()
                snapshots.finish(read_net(out))
            return finished
        if finished and was_cut_short:
            progress.note(f"{out} goes on from {files.checkpoint.name}, because its last training was cut short")
        elif finished:
            progress.note(f"{out} is trained again, because it lacks {len(snapshots.missing)} of these snapshots")
        data = TrainingData(list(job.data.values()), job.recipe)
        warnings = []

        def warn(warning: str) -> None:
            warnings.append(warning)
            progress.warn(f"{name or out}: {warning}")

        removed_share = _survey(job, data, warn)
        run = _starting_point(job, files, min(snapshots.missing, default=None))
        snapshots.set_others_aside()
        unseen_games = _optimise(job, data, run, files, snapshots, f"Training {name or out.stem}", cores, warn)

        weights = run.state.weights if run.state.average is None else run.state.average
        net = model.finished_net(weights, job.recipe, b"Trained with the NNUE concept testbed")
        snapshots.finish(net)
        if not (finished and has_the_weights(out, net)):
            set_aside(out, [RECORD_ENDING])
        write_net(out, net)
        record = TrainingRecord(
            identity=job.identity,
            device=kind_of(job.device),
            sha256=sha256_of(out),
            removed_share=removed_share,
            curve=run.curve,
            loss_before=run.loss_before,
            unseen_games=unseen_games,
            warnings=tuple(warnings),
        )
        record.write(files.record)
        if keep_state and job.can_resume:
            _keep_state(job, run, files)
        files.checkpoint.unlink(missing_ok=True)
    return record


def _survey(job: Training, data: TrainingData, warn: Callable[[str], None]) -> float:
    """Returns the share of the data that is removed, and warns of data that does not suit the job."""
    removal = checked_removal(data, job.removal)
    removed_share = float(removal(data.survey).mean()) if removal else 0.0
    if removal and not removed_share:
        warn(f"{removal} does not occur in a sample of the data, so removing it changes little")
    if (passes := job.recipe.samples // data.usable_positions) > MOST_PASSES:
        warn(f"the data is small: the net sees each position some {passes:,} times, and will overfit")
    return removed_share


def _starting_point(job: Training, files: NetFiles, next_snapshot: int | None) -> Checkpoint:
    """Returns an interrupted run, else a finished one with fewer epochs, else the first step.

    `next_snapshot` is the first step whose snapshot is missing, and training must not start after it.
    """
    recipe = job.recipe
    if files.checkpoint.exists() and (run := _resumed(job, files.checkpoint)):
        # Starting again would overwrite the checkpoint, which may hold days of work.
        if next_snapshot and next_snapshot <= run.steps_done and next_snapshot < recipe.steps:
            cause = f"is at step {run.steps_done:,}, and there is no snapshot of step {next_snapshot:,}"
            raise BadFile(files.checkpoint, f"{cause}; go on with --snapshots as before, or remove it to start again")
        return run
    if _is_shorter(identity_in(files.state), job) and (run := _resumed(job, files.state)):
        if not next_snapshot or next_snapshot > run.steps_done:
            return run
        progress.note("A longer training has its snapshots at other steps, so all epochs are trained")
    elif recipe.more_epochs and files.net.exists():
        progress.note(f"There is no {files.state.name} of these settings to go on from, so all epochs are trained")
    if job.init:
        return Checkpoint(State.with_weights(model.from_net(read_net(job.init)), recipe.width))
    return Checkpoint(State.at_start(recipe.width, job.seed, recipe.lively_start))


def _is_shorter(stored: TrainingIdentity | None, job: Training) -> bool:
    """Says whether `stored` is this job with fewer `more_epochs`."""
    if stored is None or stored.recipe.more_epochs >= job.recipe.more_epochs:
        return False
    lengthened = stored.recipe.changed(more_epochs=job.recipe.more_epochs)
    return stored.model_copy(update={"recipe": lengthened}) == job.identity


def _resumed(job: Training, path: Path) -> Checkpoint | None:
    """Returns the run in the checkpoint, or None if that is damaged."""
    stored = identity_in(path)
    shorter = stored if _is_shorter(stored, job) else None
    try:
        run = Checkpoint.load(path, shorter or job.identity)
    except NewerFormat:
        raise
    except BadFile as damage:
        set_damaged_aside(path, str(damage))
        return None
    if shorter:  # the longer run averages later steps
        run.averaged = 0
        run.state.average = None
    return run


def _optimise(
    job: Training,
    data: TrainingData,
    run: Checkpoint,
    files: NetFiles,
    snapshots: SnapshotTaker,
    label: str,
    cores: int,
    warn: Callable[[str], None],
) -> bool:
    """Returns whether the validation loss is from unseen games."""

    def save(checkpoint: Checkpoint) -> None:
        if job.can_resume:
            checkpoint.save(files.checkpoint, job.identity)

    loader_jobs = cores - 1 if job.device == "cpu" else cores  # a GPU's host thread mostly sleeps
    with (
        open_backend(
            run.state, job.recipe.width, job.device, example_batch(data), cores, job.recipe.king_sets
        ) as backend,
        closing(SampleStream(data, job.seed, job.removal, run.cursor, loader_jobs)) as stream,
    ):
        loop = TrainingLoop(run, backend, data, save)
        if not loop.validation_batches:
            warn("the data has too few games to hold any out, so there is no validation loss")
        elif not loop.has_unseen_games:
            warn(
                "the data is shuffled or does not tell its games apart, so the held-out positions are from games "
                "that the net trains on, and its loss on unseen games may be several times as high"
            )
        if job.init and not run.steps_done:
            run.loss_before = loop.validation_loss()
        loop.advance(stream, job.recipe.steps, label, loader_jobs, snapshots)
    return loop.has_unseen_games


def _keep_state(job: Training, run: Checkpoint, files: NetFiles) -> None:
    if files.state.exists() and not identity_in(files.state):
        set_damaged_aside(files.state, f"{files.state} is not the state of a training")
    run.state.average = None  # more epochs would not use it
    run.save(files.state, job.identity)
