"""manifest.json: what a run was made from and with, and the hash of every result in its folder."""

from pathlib import Path
from typing import Literal

from pydantic import ConfigDict

from testbed.experiment.records import AutoencoderProvenance, NamedFile, Provenance
from testbed.files.hashes import remembered_sha256, seal_of
from testbed.files.versioned import StoredRecord
from testbed.matches.folder import MatchTerms
from testbed.matches.settings import MatchSettings
from testbed.runtime.cache import MadeWith, RuntimeFacts


class ManifestFacts(RuntimeFacts, StoredRecord):
    """What every kind of manifest has."""

    FORMAT = "manifest"

    made_with: dict[str, list[MadeWith]]  # by kind of job
    software: dict[str, str]
    commit: str | None = None  # of the checkout, if it ran from one
    machine: str
    files: dict[str, str]  # SHA-256, by their path within the run's folder
    links: dict[str, str]  # each link to a net, and the file that it leads to
    seal: str = ""  # a hash of all other fields, which shows an edit

    def write(self, path: Path) -> None:
        sealed = self.model_copy(update={"seal": seal_of(self.plain())})
        StoredRecord.write(sealed, path)


class ExperimentManifest(ManifestFacts, Provenance):
    pass


class AutoencoderManifest(ManifestFacts, AutoencoderProvenance):
    pass


class MatchProvenance(MatchTerms):
    kind: Literal["match"]
    settings: MatchSettings
    book: NamedFile | None
    matches: tuple[Literal["."]]


class MatchManifest(ManifestFacts, MatchProvenance):
    pass


Manifest = ExperimentManifest | AutoencoderManifest | MatchManifest

_BY_KIND: dict[str, type[Manifest]] = {
    "gauntlet": ExperimentManifest,
    "study": ExperimentManifest,
    "autoencoder": AutoencoderManifest,
    "match": MatchManifest,
}


class _KindOnly(StoredRecord):
    FORMAT = "manifest"
    model_config = ConfigDict(extra="ignore")

    kind: Literal["gauntlet", "study", "autoencoder", "match"]


def read_manifest(path: Path) -> Manifest:
    return _BY_KIND[_KindOnly.read(path).kind].read(path)


def is_sealed(path: Path) -> bool:
    """Says whether the manifest is as it was written."""
    content = ManifestFacts.content_of(path)
    return bool(content.get("seal") == seal_of(content))


def named_file(path: Path | None) -> NamedFile | None:
    return NamedFile(name=path.name, sha256=remembered_sha256(path)) if path else None
