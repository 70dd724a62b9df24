"""The container images that a run recorded, and its verification in them."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from testbed.base import machine, progress
from testbed.base.errors import BadFile, UserError
from testbed.base.records import Plain
from testbed.base.spelling import spelled
from testbed.experiment.run_folder import RunFolder
from testbed.matches.pairs import engine_pair_mb
from testbed.runtime.cache import ImageSource, RuntimeFacts
from testbed.runtime.docker.client import Client, connect
from testbed.runtime.docker.containers import FILE_MB, SPARE_MB
from testbed.runtime.docker.images import FoundImage, find_image
from testbed.runtime.docker.life_cycle import ContainerTask, Launcher
from testbed.runtime.docker.sandbox import Sandbox
from testbed.runtime.played_with import GAMES

AUDIT_MB = 4000  # for explaining the games again


@dataclass(frozen=True)
class RecordedImage:
    kind: str
    id: str
    source: ImageSource | None

    def find(self, client: Client) -> FoundImage:
        """Finds an image by its id alone. One with the same tag may have been built from other packages."""
        if found := find_image(client, self.id):
            return found
        saving = spelled("images", "--save", "FILE", "--of", "DIR")
        ways = [f"Whoever made the run can write it to a file with `{saving}`, for `--load`."]
        if self.source and self.source.digests:
            ways.insert(0, f"Get it with `{spelled('images', '--pull', self.source.digests[0])}`.")
        tag = f" ({self.source.tag})" if self.source else ""
        raise UserError(
            f"the run's {self.kind} image {self.id}{tag} is not in this Docker engine, and a new build would be "
            f"another image. {' '.join(ways)} Without --runtime docker, `verify` uses this machine's engine"
        )


def _images_in(records: Iterable[RuntimeFacts]) -> list[RecordedImage]:
    by_id = {
        image: RecordedImage(kind, image, (facts.image_sources or {}).get(kind))
        for facts in records
        for kind, image in (facts.images or {}).items()
    }
    return list(by_id.values())


def _without_images(folder: RunFolder, records: Iterable[RuntimeFacts], cause: str) -> BadFile:
    for facts in records:
        if source := (facts.image_sources or {}).get("full"):
            cause = f"was made in an image tagged {source.tag}, but its id is not known; run `verify` inside that image"
    return BadFile(folder.path, cause)


def recorded_images(folder: RunFolder) -> list[RecordedImage]:
    """Returns all that made any part of the run."""
    manifest = folder.manifest()
    records = [manifest, *(each for of_kind in manifest.made_with.values() for each in of_kind)]
    if not (images := _images_in(records)):
        raise _without_images(folder, records, "was not made in containers, so it has no images")
    return images


def _images_of_the_games(folder: RunFolder) -> list[RecordedImage]:
    players = folder.manifest().made_with.get(GAMES, [])
    images = [image for image in _images_in(players) if image.kind != "trainer"]
    if not images:
        cause = "has no games that are known to have been played in a container; leave out --runtime docker"
        raise _without_images(folder, players, cause)
    if not all(player.images for player in players):
        progress.warn(f"some games of {folder.path} were played outside these images, and are replayed in them too")
    return images


def verify_in_recorded_images(folder: RunFolder, games: int | None, jobs: int | None) -> dict[str, Plain]:
    """Returns what each image's own `verify --json` prints, by its id. Every release has that command."""
    recorded, path, match = _images_of_the_games(folder), folder.path.resolve(), folder.match()
    each_mb = engine_pair_mb(match.ratings().settings)
    with closing(connect()) as client:
        images, launcher = [image.find(client) for image in recorded], Launcher(client)
        workers = jobs or min(machine.workers(None, each_mb), launcher.engine.cores)
        memory_mb = SPARE_MB + AUDIT_MB + len(match.terms().nets) * FILE_MB + workers * each_mb
        sample = ["--all"] if games is None else ["--games", str(games)]
        task = partial(
            ContainerTask,
            "the verification",
            command=["testbed", "verify", str(path), "--json", "--jobs", str(workers), *sample],
            sandbox=Sandbox(workers, memory_mb, readable={path: path}),
            claim=folder.manifest_file,
            is_answer=lambda event: "problems" in event,
            speaks_plainly=True,
        )
        return {image.id: launcher.run(task(image.id)).event for image in images}
