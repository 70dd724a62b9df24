"""A job is settings and input files in, and a record and a folder of files out. So it can run anywhere."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import ClassVar, Generic, Literal, Self, TypeVar, get_type_hints

from pydantic import TypeAdapter

from testbed.base.records import Plain, Record

Image = Literal["engine", "trainer"]
Output = TypeVar("Output", bound=Record)


class Nothing(Record):
    """The output of a job that only leaves files."""


@dataclass(frozen=True)
class Workplace:
    """What a running job is given: a folder for its files, and a number of cores."""

    folder: Path
    cores: int


def checkpoints_in(folder: Path) -> list[Path]:
    """Returns the files in a job's folder from which it goes on after an interruption.

    A job names them `NAME.checkpoint` or `checkpoint.npz` and writes each atomically. A cluster then carries them
    from a lost worker to the next.
    """
    return sorted([*folder.glob("*.checkpoint"), *folder.glob("checkpoint.npz")])


@dataclass(frozen=True, kw_only=True)
class WithFiles:
    """Work whose input files are its fields of type Path, and the paths in its fields of type dict."""

    @property
    def files(self) -> dict[str, Path]:
        """The input files, by the name of their field or by their key."""
        found: dict[str, Path] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            named = value if isinstance(value, dict) else {field.name: value}
            found |= {name: path for name, path in named.items() if isinstance(path, Path)}
        return found

    def relocated(self, new_place: Callable[[Path], Path]) -> Self:
        """Returns the same work with its files elsewhere, as a container or another machine sees them."""

        def moved(value: object) -> object:
            if isinstance(value, dict):
                return {name: moved(item) for name, item in value.items()}
            return new_place(value) if isinstance(value, Path) else value

        return replace(self, **{field.name: moved(getattr(self, field.name)) for field in fields(self)})

    def plain(self) -> Plain:
        return dict(TypeAdapter(type(self)).dump_python(self, mode="json"))


@dataclass(frozen=True, kw_only=True)
class Job(WithFiles, ABC, Generic[Output]):
    """A piece of work whose result is cached. Subclasses add their inputs as fields, and implement `run`."""

    CACHE_NAME: ClassVar[str]  # the job's folder in the cache, unless it is only performed; never change it
    VERSION: ClassVar[int] = 1  # raise it when the same inputs would give another result
    IMAGE: ClassVar[Image] = "engine"
    READS_FILES_IN_PART: ClassVar[bool] = False  # so that hashing or sending them could take longer than the job

    label: str = ""  # for messages
    device: str = "cpu"

    @abstractmethod
    def run(self, place: Workplace) -> Output: ...

    @property
    def memory_mb(self) -> int:
        return 1000

    @property
    def own_name(self) -> str:
        """The name of the file that is its own, for a job that shares its folder with others."""
        return ""

    @property
    def needs_gpu(self) -> bool:
        return self.device != "cpu"

    def cache_settings(self) -> Plain:
        """Returns all that decides the result apart from the content of the files: by default, every other field."""
        left_out = {"label", "device", *self.files}
        return {name: value for name, value in self.plain().items() if name not in left_out}

    def output_from(self, plain: object) -> Output:
        """Checks a stored or received result against the type that `run` returns."""
        output: Output = get_type_hints(type(self).run)["return"].model_validate(plain)
        return output

    def __str__(self) -> str:
        return self.label or f"the job {self.CACHE_NAME}"
