"""The command that builds container images, and hands them on."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import UserError, quoted, suggestion
from testbed.base.records import Record
from testbed.base.spelling import spelled
from testbed.engine.sources import best_arch
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.verifying.in_images import recorded_images
from testbed.files.aside import set_aside
from testbed.files.paths import check_writable
from testbed.runtime.docker import images
from testbed.runtime.docker.archives import load_images, save_images
from testbed.runtime.docker.client import Client, connect
from testbed.runtime.docker.images import FoundImage
from testbed.runtime.docker.recipes import DEFAULT_BASE, KINDS, ImageRecipe, Kind, kind_of_tag


class ImageReport(Record):
    """What `images` did, by kind of image."""

    images: dict[str, str]  # the ids
    tags: dict[str, str]
    removed: list[str] | None = None

    @staticmethod
    def of(found: Sequence[FoundImage]) -> "ImageReport":
        """A second image of a kind, as a run may have, goes by its id."""
        by_name: dict[str, FoundImage] = {}
        for image in found:
            kind = kind_of_tag(image.tag)
            by_name[kind if kind and kind not in by_name else image.id] = image
        return ImageReport(
            images={name: image.id for name, image in by_name.items()},
            tags={name: image.tag for name, image in by_name.items()},
        )


def chosen_kinds(names: Sequence[str] | None) -> list[Kind]:
    for name in set(names or ()) - set(KINDS):
        raise UserError(f"{quoted(name)} is not an image. {suggestion(name, KINDS)}")
    return [kind for kind in KINDS if not names or kind in names]


def recipes(kinds: Sequence[Kind], engine: str, arch: str | None, base: str | None, device: str) -> list[ImageRecipe]:
    torch = device.strip().lower().partition(":")[0]
    if torch not in ("cpu", "cuda"):
        raise UserError(f"--device must be cpu or cuda, but is {quoted(device)}")
    arch = (arch or best_arch("Linux")) if engine == "source" else ""
    return [ImageRecipe(kind, base or DEFAULT_BASE, engine, arch, torch) for kind in kinds]


def planned(wanted: Sequence[ImageRecipe]) -> ImageReport:
    return ImageReport(images={}, tags={recipe.kind: recipe.tag for recipe in wanted})


def build(wanted: Sequence[ImageRecipe]) -> ImageReport:
    with closing(connect()) as client:
        found = []
        for recipe in wanted:
            found.append(images.image_of(client, recipe))
            images.choose(client, found[-1])
        return ImageReport.of(found)


def save(path: Path, kinds: Sequence[Kind], run: Path | None) -> ImageReport:
    """Saves the images that the run recorded, or else those of these kinds that are built and current."""
    check_writable(path)
    with closing(connect()) as client:
        found = [each.find(client) for each in recorded_images(RunFolder(run))] if run else _current(client, kinds)
        set_aside(path)
        save_images(client, found, path)
        return ImageReport.of(found)


def _current(client: Client, kinds: Sequence[Kind]) -> list[FoundImage]:
    by_kind = {kind: images.built_image(client, images.chosen_recipe(client, kind)) for kind in kinds}
    missing = [kind for kind, image in by_kind.items() if not image]
    if len(missing) == len(kinds):
        raise UserError(f"there is no image of this source to save; build them with `{spelled('images')}`")
    for kind in missing:
        progress.warn(f"the {kind} image is not built, so it is not saved")
    return [image for image in by_kind.values() if image]


def load(path: Path) -> ImageReport:
    with closing(connect()) as client:
        return _adopted(client, load_images(client, path))


def pull(names: Sequence[str]) -> ImageReport:
    for name in names:
        if not re.fullmatch(r"[^@\s]+@sha256:[0-9a-f]{64}", name):
            raise UserError(f"--pull needs NAME@sha256:DIGEST, because a tag can move, but got {quoted(name, 200)}")
    with closing(connect()) as client:
        found = [images.find_image(client, name) or images.pull_image(client, name) for name in names]
        for name, image in zip(names, found, strict=True):
            if not image.recipe:
                raise UserError(f"{name} is not an image that `testbed images` built")
        return _adopted(client, found)


def _adopted(client: Client, found: Sequence[FoundImage]) -> ImageReport:
    for image in found:
        if image.is_current:
            images.choose(client, image)
        else:
            progress.warn(f"{image.tag or image.id} is of another version, so it serves `verify`, but no new run")
    return ImageReport.of(found)


def prune(*, dry_run: bool) -> ImageReport:
    with closing(connect()) as client:
        removed = [tag for tag in images.outdated_tags(client) if dry_run or images.remove_image(client, tag)]
        removed += [stage for stage in images.leftover_stages(client) if dry_run or images.remove_image(client, stage)]
    return ImageReport(images={}, tags={}, removed=removed)
