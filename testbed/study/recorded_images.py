"""The container images that a run recorded, and its verification in them."""

import shlex
from contextlib import closing
from dataclasses import dataclass

from testbed.base import machine
from testbed.base.errors import BadFile, UserError
from testbed.base.records import Plain
from testbed.matches.pairs import engine_pair_mb
from testbed.matches.settings import MatchSettings
from testbed.runtime.cache import ImageSource
from testbed.runtime.docker.client import Client, connect
from testbed.runtime.docker.containers import FILE_MB, SPARE_MB
from testbed.runtime.docker.images import FoundImage, find_image
from testbed.runtime.docker.life_cycle import Errand, Launcher
from testbed.runtime.docker.sandbox import Sandbox
from testbed.study.run_folder import RunFolder

AUDIT_MB = 4000  # for explaining the games again


@dataclass(frozen=True)
class RecordedImage:
    kind: str
    id: str
    source: ImageSource | None

    def find(self, client: Client) -> FoundImage:
        """By its id alone. An image with the same tag may have been built from other packages."""
        if found := find_image(client, self.id):
            return found
        ways = ["Whoever made the run can write it to a file with `testbed images --save FILE --of DIR`, for `--load`."]
        if self.source and self.source.digests:
            ways.insert(0, f"Get it with `testbed images --pull {shlex.quote(self.source.digests[0])}`.")
        tag = f" ({self.source.tag})" if self.source else ""
        raise UserError(
            f"the run's {self.kind} image {self.id}{tag} is not in this Docker engine, and a new build would be "
            f"another image. {' '.join(ways)} Without --runtime docker, `verify` uses this machine's engine"
        )


def recorded_images(folder: RunFolder) -> list[RecordedImage]:
    """Those of the last command come first, and then those that made what it took from the cache."""
    manifest = folder.manifest()
    by_id: dict[str, RecordedImage] = {}
    for facts in (manifest, *(each for of_kind in manifest.made_with.values() for each in of_kind)):
        for kind, image in (facts.images or {}).items():
            by_id.setdefault(image, RecordedImage(kind, image, (facts.image_sources or {}).get(kind)))
    if by_id:
        return list(by_id.values())
    if source := (manifest.image_sources or {}).get("full"):
        cause = f"was made in an image tagged {source.tag}, but its id is not known; run `verify` inside that image"
        raise BadFile(folder.path, cause)
    raise BadFile(folder.path, "was not made in containers, so it has no images")


def verify_in_recorded_image(folder: RunFolder, games: int | None, jobs: int | None) -> tuple[str, Plain]:
    """The image's id, and what its own `verify --json` prints. Every release has that command."""
    manifest = folder.manifest()
    last_used = (manifest.images or {}).values()
    playing = [image for image in recorded_images(folder) if image.id in last_used and image.kind != "trainer"]
    if not playing:
        raise BadFile(folder.path, "has no games that were played in a container; leave out --runtime docker")

    path = folder.path.resolve()
    settings = folder.match().ratings().settings if manifest.matches else MatchSettings()
    nets = len(folder.match().terms().nets) if manifest.matches else 0
    with closing(connect()) as client:
        image, launcher = playing[0].find(client), Launcher(client)
        workers = jobs or min(machine.workers(None, engine_pair_mb(settings)), launcher.engine.cores)
        memory_mb = SPARE_MB + AUDIT_MB + nets * FILE_MB + workers * engine_pair_mb(settings)
        sample = ["--all"] if games is None else ["--games", str(games)]
        answer = launcher.run(
            Errand(
                "the verification",
                image.id,
                ["testbed", "verify", str(path), "--json", "--jobs", str(workers), *sample],
                Sandbox(workers, memory_mb, readable={path: path}),
                claim=folder.manifest_file,
                is_answer=lambda event: "problems" in event,
                speaks_plainly=True,
            )
        )
    return image.id, answer.event
