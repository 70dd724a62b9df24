"""manifest.json: what a run was made from and with, and the hash of every result in its folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict

from testbed.experiment.records import AutoencoderProvenance, NamedFile, Provenance
from testbed.files.hashes import key_of, remembered_sha256
from testbed.files.versioned import StoredRecord, read_content
from testbed.matches.folder import MatchTerms
from testbed.matches.settings import MatchSettings
from testbed.runtime.cache import MadeWith, RuntimeFacts


class ManifestFacts(RuntimeFacts, StoredRecord):
    """What every kind of manifest has."""

    FORMAT_VERSION = 2

    made_with: dict[str, list[MadeWith]]  # by kind of job
    software: dict[str, str]
    machine: str
    files: dict[str, str]  # SHA-256, by their path within the run's folder
    links: dict[str, str] | None = None  # each link to a net, and the file that it leads to; not in version 1
    seal: str | None = None  # a hash of all other fields, which shows an edit; not in version 1

    def write(self, path: Path) -> None:
        sealed = self.model_copy(update={"seal": _seal_of(self.plain())})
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
    FORMAT_VERSION = ManifestFacts.FORMAT_VERSION
    model_config = ConfigDict(extra="ignore")

    kind: Literal["gauntlet", "study", "autoencoder", "match"]


def read_manifest(path: Path) -> Manifest:
    return _BY_KIND[_KindOnly.read(path).kind].read(path)


def _seal_of(content: Mapping[str, object]) -> str:
    return key_of({name: value for name, value in content.items() if name != "seal"})


def is_sealed(path: Path, newest_beside_it: int) -> bool:
    """Whether the manifest is as it was written. One of version 1 has no seal, and passes among files as old."""
    version, content = read_content(path, ManifestFacts.FORMAT_VERSION)
    if max(version, newest_beside_it) == 1 and "seal" not in content:
        return True
    return bool(content.get("seal") == _seal_of(content))


def named_file(path: Path | None) -> NamedFile | None:
    return NamedFile(name=path.name, sha256=remembered_sha256(path)) if path else None
