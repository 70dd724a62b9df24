"""Runs the autoencoder experiment on its own, from a profile to results.json."""

from collections.abc import Collection
from pathlib import Path

from testbed.base.errors import BadFile, UserError
from testbed.experiment.design import RUNS
from testbed.experiment.inputs import drawn_by
from testbed.experiment.profile import Profile
from testbed.experiment.records import AutoencoderProvenance
from testbed.experiment.results import AutoencoderResults
from testbed.experiment.run_folder import RunFolder
from testbed.files.hashes import key_of
from testbed.generation.sampling import autoencoders_sample
from testbed.probing.jobs import TrainAutoencoder
from testbed.runtime.local import Runtime


def run_autoencoder(
    profile: Profile, runtime: Runtime, out: Path | None, report_files: Collection[str]
) -> tuple[AutoencoderResults, RunFolder]:
    profile.require("positions")
    settings = profile.autoencoder
    if out:
        RunFolder(out).refuse_foreign_files([], report_files)
        if RunFolder(out).match().terms_file.exists():
            raise BadFile(out, "holds the results of a match, which would be lost; choose another --out")
    positions, sample = drawn_by(runtime, autoencoders_sample(profile.positions_file, settings.sample, settings.seed))
    folder = RunFolder(out or RUNS / f"autoencoder-{key_of(settings.plain(), sample.plain())[:8]}")
    run = runtime.run_one(TrainAutoencoder(positions=positions, settings=settings)).output
    if run.message:
        raise UserError(run.message)
    provenance = AutoencoderProvenance(kind="autoencoder", settings=settings, positions=sample, matches=())
    results = AutoencoderResults(profile=profile.name, autoencoder=run, provenance=provenance)
    with folder.taken(runtime, [], report_files):
        folder.store_autoencoder(results, runtime)
    return results, folder
