"""What goes into each image, and the tag that names all of it. This needs no Docker engine."""

import functools
import hashlib
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal, get_args

from testbed.base import machine
from testbed.base.errors import UserError, quoted
from testbed.base.software import package_files

Kind = Literal["engine", "trainer", "full"]
KINDS: tuple[Kind, ...] = get_args(Kind)

DEFAULT_BASE = "debian:12.11-slim"
DOCKERFILE = "docker/Dockerfile"  # which has a target for each kind

# docker/run names the same files, and setup.py records their hashes in a wheel.
_IN_EVERY_IMAGE = (
    *(".dockerignore", "LICENSE", "constraints.txt", "pyproject.toml", "setup.py"),
    *(DOCKERFILE, "docker/scripts/*.sh", "docker/scripts/*.py"),
)
_WHEELS_HASHES = Path(__file__).with_name("recipe.sha256")


def repository_of(kind: Kind) -> str:
    return f"nnue-testbed-{kind}"


def kind_of_tag(tag: str) -> Kind | None:
    """Returns the kind of one of our images, or else None. Podman puts a host before a name that has none."""
    repository = re.split("[:@]", tag.removeprefix("localhost/").removeprefix("docker.io/library/"))[0]
    return next((kind for kind in KINDS if repository == repository_of(kind)), None)


@dataclass(frozen=True)
class ImageRecipe:
    kind: Kind
    base: str = DEFAULT_BASE
    engine: str = "debian"
    arch: str = ""  # of an engine that is built from source
    torch: str = "cpu"

    def __post_init__(self) -> None:
        if self.engine not in ("debian", "source"):
            raise UserError(f"--engine must be debian or source, but is {quoted(self.engine)}")
        for flag, value in (("--base", self.base), ("--arch", self.arch or "none")):
            if not re.fullmatch(r"\w[\w.:/@-]*", value, re.ASCII):
                raise UserError(f"{flag} cannot be {quoted(value)}: it may have letters, digits and any of _.:/@-")

    @property
    def arguments(self) -> dict[str, str]:
        """The arguments that change this kind of image."""
        arguments = {"BASE": self.base}
        if self.kind != "trainer":
            arguments |= {"ENGINE": self.engine} | ({"ARCH": self.arch} if self.engine == "source" else {})
        if self.kind != "engine":
            arguments["TORCH"] = self.torch
        return dict(sorted(arguments.items()))

    @property
    def arguments_as_text(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.arguments.items())

    @staticmethod
    def from_text(kind: Kind, arguments: str) -> "ImageRecipe":
        given = {name.lower(): value for name, _, value in (word.partition("=") for word in arguments.split())}
        return ImageRecipe(kind, **{name: given[name] for name in given.keys() & {"base", "engine", "arch", "torch"}})

    @property
    def is_default(self) -> bool:
        return self.arguments == ImageRecipe(self.kind).arguments

    @property
    def tag(self) -> str:
        """It changes with every file and argument, so that nothing runs in an outdated image."""
        own = ["nets/manifest.json"] if self.kind == "full" else []
        hashes = _package_hashes() | _checkout_hashes(*_IN_EVERY_IMAGE, *own)
        lines = [f"{sha256}  {name}" for name, sha256 in sorted(hashes.items())]  # as sha256sum prints them
        text = "\n".join([*lines, self.arguments_as_text, ""])
        return f"{repository_of(self.kind)}:{_sha256(text.encode())[:12]}"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@functools.cache
def _package_hashes() -> dict[str, str]:
    return {path.relative_to(machine.PACKAGE.parent).as_posix(): _sha256(path.read_bytes()) for path in package_files()}


def _checkout_hashes(*patterns: str) -> dict[str, str]:
    if root := machine.checkout():
        files = [path for pattern in patterns for path in root.glob(pattern)]
        return {path.relative_to(root).as_posix(): _sha256(path.read_bytes()) for path in files}
    if not _WHEELS_HASHES.exists():
        raise UserError("this copy of the testbed does not know its images; use a checkout, or a wheel built from one")
    lines = (line.partition("  ") for line in _WHEELS_HASHES.read_text().splitlines())
    return {name: sha256 for sha256, _, name in lines if any(fnmatch(name, pattern) for pattern in patterns)}
