"""Our images in a Docker engine: finding them, building them, and removing outdated ones."""

import re
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from http import HTTPStatus

import docker
from testbed.base import machine, progress
from testbed.base.errors import UserError
from testbed.base.software import software
from testbed.base.spelling import spelled
from testbed.runtime.cache import ImageSource
from testbed.runtime.docker.client import Client, explained
from testbed.runtime.docker.recipes import DOCKERFILE, ImageRecipe, Kind, kind_of_tag, repository_of

OCI = "org.opencontainers.image"
TAG_LABEL = "nnue-testbed.tag"
ARGUMENTS_LABEL = "nnue-testbed.arguments"
STAGE_LABEL = "nnue-testbed.stage"  # which the Dockerfile gives to all its stages

# A second tag, on an image that the user built or brought with other than the default arguments.
CHOSEN = "chosen"


@dataclass(frozen=True)
class FoundImage:
    id: str
    labels: Mapping[str, str]
    digests: list[str]  # its names in registries

    @property
    def tag(self) -> str:
        """The one that it was built under, if it says."""
        return self.labels.get(TAG_LABEL, "")

    @property
    def recipe(self) -> ImageRecipe | None:
        """Today's recipe with this image's arguments."""
        kind = kind_of_tag(self.tag)
        return ImageRecipe.from_text(kind, self.labels.get(ARGUMENTS_LABEL, "")) if kind else None

    @property
    def is_current(self) -> bool:
        return self.recipe is not None and self.recipe.tag == self.tag

    @property
    def source(self) -> ImageSource:
        base = "@".join(filter(None, (self.labels.get(f"{OCI}.base.{part}") for part in ("name", "digest"))))
        # Some engines give a digest even to an image that is in no registry.
        return ImageSource(tag=self.tag, base=base, digests=[name for name in self.digests if not kind_of_tag(name)])


def find_image(client: Client, name: str) -> FoundImage | None:
    """Finds an image by its tag, id or digest. No registry is asked."""
    with explained(f"the image {name} could not be inspected"):
        try:
            found = client.api.inspect_image(name)
        except docker.errors.NotFound:
            return None
    return FoundImage(found["Id"], (found.get("Config") or {}).get("Labels") or {}, found.get("RepoDigests") or [])


def pull_image(client: Client, name: str) -> FoundImage:
    progress.note(f"Pulling {name}")
    with explained(f"{name} could not be pulled"):
        for event in client.api.pull(name, stream=True, decode=True):
            if "error" in event:
                raise UserError(f"{name} could not be pulled: {event['error']}")
    return _surely(client, name)


def _surely(client: Client, name: str) -> FoundImage:
    if found := find_image(client, name):
        return found
    raise UserError(f"the Docker engine reported no failure, but does not have {name}")


def base_of(client: Client, recipe: ImageRecipe) -> FoundImage:
    return find_image(client, recipe.base) or pull_image(client, recipe.base)


def build_image(client: Client, recipe: ImageRecipe) -> FoundImage:
    if not (root := machine.checkout()):
        raise UserError(
            f"the image {recipe.tag} is missing, and only a checkout can build it. Run `make images` in one of this "
            f"version, or get it with `{spelled('images', '--load')}` or `--pull`"
        )
    base = base_of(client, recipe)
    labels = {
        TAG_LABEL: recipe.tag,
        ARGUMENTS_LABEL: recipe.arguments_as_text,
        f"{OCI}.version": software().get("nnue-concept-testbed", ""),
        f"{OCI}.revision": recipe.tag.partition(":")[2],
        f"{OCI}.created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        f"{OCI}.base.name": recipe.base.partition("@")[0],
        f"{OCI}.base.digest": next(iter(base.digests), base.id).rpartition("@")[2],
    }
    arguments = recipe.arguments | ({"TAG": recipe.tag} if recipe.kind == "full" else {})
    request = {"dockerfile": DOCKERFILE, "target": recipe.kind, "buildargs": arguments, "labels": labels}

    progress.note(f"Building the image {recipe.tag}")
    failure, last_lines = f"the {recipe.kind} image could not be built", deque[str](maxlen=10)
    with explained(failure):
        for event in client.api.build(str(root), recipe.tag, rm=True, forcerm=True, decode=True, **request):
            if "error" in event:
                raise UserError("\n  ".join([f"{failure}: {event['error']}", *last_lines]))
            if line := event.get("stream", "").strip():
                last_lines.append(line)
                if line.startswith(("Step ", "Note: ")):
                    progress.note(line)
    return _surely(client, recipe.tag)


def image_of(client: Client, recipe: ImageRecipe) -> FoundImage:
    """An image that is there is never built again, because that would give it another id."""
    return find_image(client, recipe.tag) or build_image(client, recipe)


def choose(client: Client, image: FoundImage) -> None:
    """Makes later runs use this current image, and after a change of the source one with the same arguments."""
    recipe = image.recipe
    assert recipe
    repository, _, recipe_hash = recipe.tag.partition(":")
    with explained(f"the image {recipe.tag} could not be tagged"):
        client.api.tag(image.id, repository, recipe_hash)
        if recipe.is_default:
            with suppress(docker.errors.NotFound):
                client.api.remove_image(f"{repository}:{CHOSEN}")
        else:
            client.api.tag(image.id, repository, CHOSEN)


def chosen_recipe(client: Client, kind: Kind) -> ImageRecipe:
    chosen = find_image(client, f"{repository_of(kind)}:{CHOSEN}")
    return (chosen.recipe if chosen else None) or ImageRecipe(kind)


def built_image(client: Client, recipe: ImageRecipe) -> FoundImage | None:
    """Returns this recipe's image, or else one that differs only in torch's build. Either serves on a CPU."""
    tags = (replace(recipe, torch=torch).tag for torch in (recipe.torch, "cpu", "cuda"))
    return next(filter(None, (find_image(client, tag) for tag in tags)), None)


def outdated_tags(client: Client) -> list[str]:
    """Returns our tags that today's source would not give, whatever the arguments."""
    with explained("the images could not be listed"):
        tags = [tag for image in client.api.images() for tag in image.get("RepoTags") or () if kind_of_tag(tag)]
    by_recipe = [tag for tag in tags if re.fullmatch(r".*:[0-9a-f]{12}", tag)]
    return sorted(tag for tag in by_recipe if (image := find_image(client, tag)) and not image.is_current)


def leftover_stages(client: Client) -> list[str]:
    """Returns the ids of the untagged stages of our builds.

    A finished image can lack a tag too, if it was loaded or pulled to verify a run. Its label tells it from a stage.
    """
    with explained("the images could not be listed"):
        untagged = client.api.images(filters={"dangling": True, "label": STAGE_LABEL})
    return sorted(image["Id"] for image in untagged if TAG_LABEL not in image["Labels"])


def remove_image(client: Client, name: str) -> bool:
    """Removes a tag or an id. Returns False if a container still needs the image."""
    with explained(f"the image {name} could not be removed"):
        try:
            client.api.remove_image(name)
        except docker.errors.APIError as error:
            if error.status_code != HTTPStatus.CONFLICT:
                raise
            progress.warn(f"{name} stays: {error.explanation}")
            return False
    return True
