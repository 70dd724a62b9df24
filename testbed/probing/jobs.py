"""Probing a net, or the board autoencoder."""

from dataclasses import dataclass
from pathlib import Path

from testbed.base.job import Job, Workplace
from testbed.base.records import Plain, Record
from testbed.base.torch_install import need_torch
from testbed.concepts.catalogue import ConceptText
from testbed.formats.sampling import read_sample
from testbed.nnue.netfile import read_net
from testbed.probing.records import AutoencoderRun, ProbeScore
from testbed.probing.settings import AutoencoderSettings, Baseline, ProbeSettings
from testbed.probing.taps import Tapped, Untrained


class ProbeScores(Record):
    rows: list[ProbeScore]


@dataclass(frozen=True, kw_only=True)
class ProbeNet(Job[ProbeScores]):
    """Runs every probe on one net, or on one baseline in its place."""

    CACHE_NAME = "probed"
    VERSION = 3
    IMAGE = "trainer"

    net: Path | Untrained
    positions: Path
    concept: ConceptText
    settings: ProbeSettings
    baseline: Baseline | None = None

    @property
    def memory_mb(self) -> int:
        return 1000 + self.settings.sample // (100 if self.settings.tap == "transformer" else 700)

    def cache_settings(self) -> Plain:
        return {
            "concept": self.concept,
            "untrained": self.net if isinstance(self.net, Untrained) else None,
            "baseline": self.baseline,
            "settings": self.settings.changed(baselines=()).plain(),  # each baseline is a job of its own
        }

    def run(self, place: Workplace) -> ProbeScores:
        from testbed.probing.datasets import ProbeDataset

        dataset = ProbeDataset(self.concept.parsed(), read_sample(self.positions), self.settings)
        tapped = Tapped(self.net if isinstance(self.net, Untrained) else read_net(self.net), self.settings.tap)
        return ProbeScores(rows=dataset.scores(lambda chosen: tapped(chosen, place.cores), place.cores, self.baseline))


@dataclass(frozen=True, kw_only=True)
class TrainAutoencoder(Job[AutoencoderRun]):
    CACHE_NAME = "autoencoded"
    VERSION = 4
    IMAGE = "trainer"

    label: str = "the autoencoder"
    positions: Path
    settings: AutoencoderSettings

    @property
    def memory_mb(self) -> int:
        return 2000

    def cache_settings(self) -> Plain:
        return self.settings.plain()

    def run(self, place: Workplace) -> AutoencoderRun:
        need_torch()
        from testbed.probing.autoencoder import run_autoencoder

        checkpoint = place.folder / "checkpoint.npz"
        result = run_autoencoder(read_sample(self.positions), self.settings, checkpoint, place.cores)
        checkpoint.unlink(missing_ok=True)
        return result
