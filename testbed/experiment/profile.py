"""A profile: the whole description of an experiment, as settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator

from testbed.base.errors import UserError
from testbed.base.settings import Settings
from testbed.engine.nets import OFFICIAL, weights_file
from testbed.files.paths import with_home
from testbed.generation.settings import Generation
from testbed.matches.settings import MatchSettings
from testbed.probing.settings import AutoencoderSettings, ProbeSettings
from testbed.training.devices import Device
from testbed.training.recipe import Recipe

DEEP, DEEP_NODES = 10, 50_000  # from which a game takes seconds
TARGETED = "concept"  # in place of a book
OWN_NETS = "own"  # the method of a profile that has a [nets] table

_PUBLIC_FILES = {
    "data": "DATA: training_data.binpack, the Leela data set linked from nnue-pytorch's wiki",
    "book": "BOOK: noob_3moves.epd.zip from github.com/official-stockfish/books",
    "positions": "POSITIONS: a month of rated games (.pgn.zst) from database.lichess.org",
}


def check_whole_hundredths(shares: Sequence[float]) -> None:
    """Nets are named after their share in per cent."""
    if any(abs(100 * share - round(100 * share)) > 1e-6 for share in shares):
        raise ValueError("must be whole hundredths")


class DeepMatch(Settings):
    """From depth 10 or 50,000 nodes these replace the usual values, unless you have set those yourself."""

    games: int | None = Field(None, ge=2, multiple_of=2)
    """Games for each challenger, limit and seed."""
    hash: int | None = Field(None, ge=1)
    """Megabytes of hash table."""
    direct: float | None = Field(None, ge=0, le=100)
    """As at the top level."""


class StudySettings(Settings):
    """A profile without its files. A run stores this, so that it shows none of the folders of its machine."""

    name: str = "custom"
    description: str = ""
    """A note for readers of the file."""
    concepts: tuple[str, ...] = ()
    """Those to run if the command names none."""
    method: Annotated[str, AfterValidator(str.lower)] = "retrain"
    """`retrain`, `ignore` or `erase`. With `[nets]` it is `own`."""
    seed: int = Field(1, ge=0)
    """The first training seed."""
    seeds: int = Field(1, ge=1, le=1000)
    """How many times each net is trained."""
    spread: int = Field(1, ge=1, le=1000)
    """The most shipped seeds that share one seed's games. Naming `seeds` sets it to 1."""
    controls: bool | tuple[str, ...] = True
    """Whether each concept gets a control, or a list of those that do."""
    shared_controls: bool = False
    """A shipped concept may use a shipped control that lost about as much data."""
    direct: float = Field(1, ge=0, le=100)
    """A restricted net plays its control so many times as often as it plays the baseline."""
    remove: tuple[Annotated[float, Field(ge=0.01, le=1)], ...] = Field((1.0,), min_length=1)
    """The shares of the concept to remove."""
    device: Device = "cpu"
    """`cpu`, `cuda` or `cuda:N`."""
    retrain: bool = False
    """Train even the nets that are shipped."""
    define: dict[str, str] = Field(default_factory=dict)
    """A table of your own concepts."""
    targeted: bool = False
    """Add games from openings that lead to the concept."""
    real_inputs_only: bool = False
    """Refuse to generate the data, book or positions."""
    smoke: bool = False
    """The run is too small to be a finding."""

    generation: Generation = Field(default_factory=Generation)
    training: Recipe = Field(default_factory=Recipe)
    match: MatchSettings = Field(default_factory=MatchSettings)
    deep: DeepMatch = Field(default_factory=DeepMatch)
    probing: ProbeSettings = Field(default_factory=ProbeSettings)
    autoencoder: AutoencoderSettings = Field(default_factory=AutoencoderSettings)

    @field_validator("controls", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("remove")
    @classmethod
    def _largest_first(cls, shares: tuple[float, ...]) -> tuple[float, ...]:
        check_whole_hundredths(shares)
        return tuple(sorted(set(shares), reverse=True))

    @property
    def all_seeds(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    @property
    def before_spreading(self) -> Self:
        """The settings of a run as they were asked for, if its games were then spread over seeds."""
        if self.spread == 1:
            return self
        return self.changed(seeds=1, match=self.match.changed(games=self.match.games * self.seeds))

    def label(self, net: str, seed: int) -> str:
        """Returns what messages call a net."""
        return f"{net}, seed {seed}" if self.seeds > 1 else net

    @property
    def is_deep(self) -> bool:
        return max(self.match.depths, default=0) >= DEEP or max(self.match.nodes, default=0) >= DEEP_NODES


class Profile(StudySettings):
    data: tuple[str, ...] = ()
    """Training files. Without them, data is generated."""
    book: str | None = None
    """A file of openings, or `concept` for `targeted`."""
    positions: str | None = None
    """A file of games to probe on."""
    net: str | None = None
    """The net that `ignore` edits. Default: `official`."""
    nets: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = Field(default_factory=dict)
    """A table of your own nets by role, with a file for each seed."""

    @field_validator("nets", mode="before")
    @classmethod
    def _as_lists_of_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        lists = {str(role).lower(): [own] if isinstance(own, str | Path) else own for role, own in given.items()}
        return {role: list(map(str, own)) if isinstance(own, list | tuple) else own for role, own in lists.items()}

    @property
    def without_files(self) -> StudySettings:
        return StudySettings(**{name: getattr(self, name) for name in StudySettings.model_fields})

    @property
    def file_names(self) -> dict[str, str]:
        """The name of each kind of input that is the user's own."""
        files: dict[str, Sequence[Path | None]] = {
            "data": self.data_files,
            "book": [self.book_file],
            "positions": [self.positions_file],
            "net": [self.net_file and Path(str(self.net))],
            "nets": [file for own in self.net_files.values() for file in own],
        }
        return {kind: ", ".join(path.name for path in paths if path) for kind, paths in files.items() if any(paths)}

    @property
    def is_targeted(self) -> bool:
        return self.targeted or self.book == TARGETED

    @property
    def data_files(self) -> list[Path]:
        return [with_home(name) for name in self.data]

    @property
    def net_files(self) -> dict[str, list[Path]]:
        return {role: [with_home(name) for name in names] for role, names in self.nets.items()}

    @property
    def net_file(self) -> Path | None:
        """None for the official net, which may be in a container."""
        return None if self.net is None or self.net.lower() == OFFICIAL else weights_file(self.net)

    @property
    def book_file(self) -> Path | None:
        return with_home(self.book) if self.book and self.book != TARGETED else None

    @property
    def positions_file(self) -> Path | None:
        return with_home(self.positions) if self.positions else None

    def require(self, *inputs: str) -> None:
        """Refuses to go on without these inputs, if generated ones could pass for the paper's."""
        missing = [_PUBLIC_FILES[name] for name in inputs if name not in self.file_names]
        if self.real_inputs_only and missing:
            listed = "".join(f"\n  {line}" for line in missing)
            raise UserError(f"the profile {self.name} never uses generated inputs. It needs:{listed}")
