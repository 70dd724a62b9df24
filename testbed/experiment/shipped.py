"""The nets that come with the testbed. They are a cache: a net is found by the very training that made it."""

import math
from pathlib import Path

from testbed.base import machine, progress
from testbed.base.records import Record
from testbed.experiment.records import PublishedStudy
from testbed.files.hashes import sha256_of
from testbed.files.versioned import StoredRecord
from testbed.generation.data import DataSpec
from testbed.generation.settings import Generation
from testbed.training.devices import Device
from testbed.training.recipe import Recipe
from testbed.training.records import TrainingIdentity, TrainingRecord

CATALOGUE = "manifest.json"

# A control serves a concept only if their shares of the data are within this factor of each other.
LIKE_DOSE = 2


class ShippedData(Record):
    spec: DataSpec
    sha256: str


class ShippedNet(TrainingRecord):
    nnue_sha256: str


class StudiedNets(Record):
    """How the nets of the published study were made. Its noise holds only for such nets."""

    generation: Generation
    recipe: Recipe


class Catalogue(StoredRecord):
    """The content of nets/manifest.json."""

    FORMAT = "shipped nets"

    data: ShippedData
    study: PublishedStudy | None = None
    studied_nets: StudiedNets | None = None
    nets: dict[str, ShippedNet]


class ShippedNets:
    """Without its catalogue, which a user may remove, it has no nets."""

    def __init__(self) -> None:
        self._path = machine.nets_folder() / CATALOGUE
        self._catalogue = Catalogue.read(self._path) if self._path.exists() else None
        self._nets = self._catalogue.nets if self._catalogue else {}
        self.study = self._catalogue.study if self._catalogue else None

    def data_hashes(self, generation: Generation) -> list[str]:
        """Returns the hash of the data that these settings generate, if it is known without generating it."""
        catalogue = self._catalogue
        return [catalogue.data.sha256] if catalogue and catalogue.data.spec == DataSpec.of(generation) else []

    def find(self, identity: TrainingIdentity, device: Device) -> tuple[Path, TrainingRecord] | None:
        """Returns the net's file, and the trainer's record of it."""
        for name, record in self._nets.items():
            if (record.identity, record.device) == (identity, device):
                path = self._path.with_name(f"{name}.npz")
                if path.is_file() and sha256_of(path) == record.sha256:
                    return path, record
                progress.warn(f"{path} is missing or is not the net that {self._path.name} lists, so it is not used")
        return None

    def control_of_like_dose(self, control: TrainingIdentity) -> TrainingIdentity | None:
        """Returns that seed's shipped control whose dose is nearest to the concept's shipped restricted net's."""
        if not control.without or not control.without.control:
            return None
        nets = self._nets.values()
        restricted = control.model_copy(update={"without": control.without.model_copy(update={"control": False})})
        dose = next((net.removed_share for net in nets if net.identity == restricted), None)
        if dose is None:
            return None

        def distance(net: ShippedNet) -> float:
            return abs(math.log(net.removed_share / dose))

        def is_sibling(other: TrainingIdentity) -> bool:
            return other.model_copy(update={"without": control.without}) == control

        controls = [net for net in nets if net.identity.without and net.identity.without.control]
        alike = [net for net in controls if is_sibling(net.identity) and distance(net) < math.log(LIKE_DOSE)]
        return min(alike, key=distance).identity if alike else None

    def has_studied(self, generation: Generation, recipe: Recipe) -> bool:
        """Says whether the published study's nets were trained like this, on data that was generated like this."""
        studied = self._catalogue.studied_nets if self._catalogue else None
        return studied is not None and (studied.generation, studied.recipe) == (generation, recipe)
