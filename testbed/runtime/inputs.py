"""The inputs that a user need not bring: the official net, also on a host without an engine, and training data."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from testbed.base import machine, progress
from testbed.base.job import Job, Nothing, Workplace
from testbed.engine.install import official_net
from testbed.engine.sources import load_manifest
from testbed.files.atomic import atomic_write
from testbed.generation.data import DATA_FILE, GenerateData
from testbed.generation.settings import Generation
from testbed.runtime.cache import cached
from testbed.runtime.local import Runtime

OFFICIAL_FILE = "official.nnue"
MANY_GAMES = 100_000


@dataclass(frozen=True, kw_only=True)
class ExportOfficialNet(Job[Nothing]):
    CACHE_NAME = "official"

    sha256: str

    def run(self, place: Workplace) -> Nothing:
        with official_net().open("rb") as net, atomic_write(place.folder / OFFICIAL_FILE) as file:
            shutil.copyfileobj(net, file)
        return Nothing()


def official_file(runtime: Runtime) -> Path:
    if runtime.needs_own_engine:
        return official_net()
    return runtime.run_one(ExportOfficialNet(sha256=load_manifest().net_sha256)).folder / OFFICIAL_FILE


def generated_data(runtime: Runtime, settings: Generation) -> Path:
    job = GenerateData(settings=settings)
    if settings.games >= MANY_GAMES and not cached(job):
        progress.note(
            f"Training needs the profile's {settings.games:,} games, which take minutes and gigabytes in "
            f"{machine.cache_folder()}. They are generated once; the profile quick needs far fewer"
        )
    return runtime.run_one(job).folder / DATA_FILE
