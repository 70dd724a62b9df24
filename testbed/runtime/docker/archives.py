"""Images in a file. It is the archive of `docker save`, so a host with Docker alone can load it too."""

import hashlib
import json
import lzma
import posixpath
import tarfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from testbed.base import progress
from testbed.base.errors import BadFile, UserError
from testbed.files.atomic import atomic_write
from testbed.runtime.docker.client import Client, explained
from testbed.runtime.docker.images import FoundImage, find_image
from testbed.runtime.docker.recipes import kind_of_tag

LARGEST_DESCRIPTION = 1 << 20  # bytes of a JSON file in the archive


class _Entry(BaseModel):
    """One image in manifest.json."""

    config: str = Field(alias="Config")
    layers: list[str] = Field(alias="Layers")
    tags: list[str] | None = Field(None, alias="RepoTags")


@dataclass(frozen=True)
class _Archived:
    """An engine takes the hash of an image's configuration for its id, or with containerd that of its index."""

    possible_ids: list[str]
    tags: list[str]


def save_images(client: Client, images: Sequence[FoundImage], path: Path) -> None:
    """The file appears only if it holds these very images."""
    names = [image.tag if image.tag and find_image(client, image.tag) == image else image.id for image in images]
    api = client.api
    with explained("the images could not be saved"), atomic_write(path) as file:
        # The SDK saves only one image at a time, which would store their common layers twice.
        url = f"{api.base_url}/v{api.api_version}/images/get"
        with api.get(url, params={"names": names}, stream=True, timeout=None) as reply:
            reply.raise_for_status()
            with progress.task("Saving the images", 0, "MB", brief=True) as task:
                for block in reply.iter_content(1 << 20):
                    file.write(block)
                    task.advance(file.tell() // 2**20 - task.done)
        file.flush()
        with Path(file.name).open("rb") as written:
            saved = {each for archived in _checked_contents(written, path) for each in archived.possible_ids}
        if missing := [image.id for image in images if image.id not in saved]:
            raise UserError(f"the Docker engine saved other images than {', '.join(missing)}")


def load_images(client: Client, path: Path) -> list[FoundImage]:
    """Checks the whole file first, and then that the engine has its images under their ids."""
    if not path.is_file():
        raise BadFile(path, "is not a file")
    with path.open("rb") as file:
        contents = _checked_contents(file, path)
        if foreign := [tag for archived in contents for tag in archived.tags if not kind_of_tag(tag)]:
            raise BadFile(path, f"holds {foreign[0]}, which is not an image of the testbed; `docker load` can load it")
        file.seek(0)
        progress.note(f"Loading {path}")
        client.api.timeout = None  # the engine says nothing while it unpacks gigabytes
        with explained(f"{path} could not be loaded"):
            for event in client.api.load_image(file):
                if "error" in event:
                    raise BadFile(path, f"could not be loaded: {event['error']}")
    loaded = []
    for archived in contents:
        if not (image := next(filter(None, (find_image(client, each) for each in archived.possible_ids)), None)):
            raise BadFile(path, f"was loaded, but the Docker engine has no image {archived.possible_ids[0]}")
        loaded.append(image)
    return loaded


def _checked_contents(file: BinaryIO, path: Path) -> list[_Archived]:
    try:
        hashes, small_files = _read_members(file)
        entries = TypeAdapter(list[_Entry]).validate_json(small_files["manifest.json"])
        index = json.loads(small_files.get("index.json", "{}")).get("manifests") or []
        contents = []
        for entry in entries:
            layers = json.loads(small_files[entry.config])["rootfs"]["diff_ids"]
            for name, expected in zip([entry.config, *entry.layers], ["", *layers], strict=True):
                # A blob is named after its own hash. A layer of the older form has its hash in the configuration.
                if hashes[name] not in (Path(name).stem, expected.removeprefix("sha256:")):
                    raise BadFile(path, f"is damaged: {name} does not have its hash")
            in_index = [each["digest"] for each in index if _leads_to(each["digest"], entry.config, small_files)]
            contents.append(_Archived([f"sha256:{hashes[entry.config]}", *in_index], entry.tags or []))
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise BadFile(path, f"is cut off, or is not an archive of images ({error})") from None
    except (KeyError, TypeError, AttributeError, ValueError, ValidationError):
        raise BadFile(path, "is cut off, or is not an archive of images that `docker save` wrote") from None
    if not contents:
        raise BadFile(path, "holds no image")
    return contents


def _leads_to(digest: str, config: str, small_files: dict[str, bytes]) -> bool:
    """Says whether this blob is the configuration, or is intact and lists one that leads to it."""
    name = f"blobs/{digest.replace(':', '/')}"
    if name == config:
        return True
    if name not in small_files or hashlib.sha256(small_files[name]).hexdigest() != Path(name).name:
        return False
    blob = json.loads(small_files[name])
    listed = [*blob.get("manifests", ()), blob.get("config", {})]
    return any(_leads_to(each["digest"], config, small_files) for each in listed if "digest" in each)


def _read_members(file: BinaryIO) -> tuple[dict[str, str], dict[str, bytes]]:
    """Returns every file's SHA-256, and the content of the small ones, in one pass.

    A repeated layer is a link to the first.
    """
    hashes, small_files, links = {}, {}, {}
    with tarfile.open(fileobj=file, mode="r|*") as archive:
        for member in archive:
            if member.issym():
                links[member.name] = posixpath.normpath(posixpath.join(member.name, "..", member.linkname))
            elif member.isfile() and (content := archive.extractfile(member)):
                digest = hashlib.sha256(first := content.read(LARGEST_DESCRIPTION))
                while block := content.read(1 << 20):
                    digest.update(block)
                hashes[member.name] = digest.hexdigest()
                if member.size <= LARGEST_DESCRIPTION:
                    small_files[member.name] = first
    return hashes | {link: hashes[target] for link, target in links.items() if target in hashes}, small_files
