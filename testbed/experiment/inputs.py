"""An experiment's inputs: checking the user's files, and getting all that its nets are made from."""

from collections.abc import Sequence
from pathlib import Path

from testbed.base import progress
from testbed.concepts.catalogue import Concept
from testbed.experiment.design import Design
from testbed.experiment.method import Inputs
from testbed.experiment.profile import Profile
from testbed.experiment.records import Sample
from testbed.files.archives import content_sha256
from testbed.formats.files import PositionFile, training_file
from testbed.formats.openings import check_book
from testbed.generation.sampling import SAMPLE_FILE, SamplePositions
from testbed.probing.needs import check_lightgbm
from testbed.runtime.inputs import official_file
from testbed.runtime.local import Runtime
from testbed.training.inputs import as_binpacks


def check_inputs(design: Design, runtime: Runtime | None) -> None:
    """Finds what is wrong with the design or with the user's files, before a folder is made or any long step begins.

    A dry run has no runtime.
    """
    profile = design.profile
    profile.require(*design.method.input_files)
    if profile.controls and not any(arm.is_control for arm in design.arms):
        progress.warn("there is no control, because the profile's `controls` names none of these concepts")
    if profile.book_file:
        check_book(profile.book_file, profile.match.games, profile.seeds)
    if profile.positions_file:
        PositionFile(profile.positions_file)
    for path in profile.data_files:
        training_file(path)
    design.method.check(profile, design.nets)
    if profile.positions_file and any(map(profile.positions_file.samefile, profile.data_files)):
        progress.warn(f"{profile.positions_file} is training data too, so the nets are probed on games that they know")
    if runtime and runtime.needs_own_engine:  # in containers, the image has the probes
        check_lightgbm()
    if runtime:  # last, because it may have to build an image
        runtime.check_device(profile.device)


def gather_inputs(profile: Profile, concepts: Sequence[Concept], runtime: Runtime) -> Inputs:
    official = official_file(runtime)
    positions, sample = draw_sample(runtime, profile.positions_file, profile.probing.sample, profile.probing.seed)
    by_name = {concept.name: concept for concept in concepts}
    return Inputs(profile, by_name, runtime, official, positions, sample, as_binpacks(profile.data_files))


def draw_sample(runtime: Runtime, source: Path | None, count: int, seed: int) -> tuple[Path, Sample]:
    return drawn_by(runtime, SamplePositions.of(source, count, seed))


def drawn_by(runtime: Runtime, job: SamplePositions) -> tuple[Path, Sample]:
    """Returns the file of positions to probe on, and what the results record of it."""
    drawn = runtime.run_one(job)
    if drawn.output.positions < job.count // 10:
        progress.warn(f"{job.file} has only {drawn.output.positions:,} of the {job.count:,} positions to probe on")
    file, name = drawn.folder / SAMPLE_FILE, job.file.name if job.file else None
    return file, Sample(**drawn.output.set_fields(), name=name, sha256=content_sha256(file))
