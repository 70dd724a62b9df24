"""results.json: an experiment's measurements, and all that is derived from them and from its games."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from testbed.experiment import importance, link
from testbed.experiment.importance import ArmRow, Contrast, TargetedRow
from testbed.experiment.link import ErasureLink, ProbeLink
from testbed.experiment.method import Method
from testbed.experiment.methods import method_named
from testbed.experiment.paper_cost import PaperCost
from testbed.experiment.records import AutoencoderProvenance, Drops, Measurements
from testbed.explaining.records import Explanation
from testbed.files.versioned import StoredRecord
from testbed.matches.ratings import ChallengerRow, Ratings
from testbed.probing.records import AutoencoderRun
from testbed.stats.importance import SeedNoise


@dataclass(frozen=True)
class Matches:
    """The ratings of a run's matches. Each list has one for each seed."""

    ordinary: Sequence[Ratings]
    targeted: Mapping[str, Sequence[Ratings]] = field(default_factory=dict)  # by the concept at stake in its openings


class Results(Measurements, StoredRecord):
    FORMAT_VERSION = 2

    rows: list[ArmRow]
    contrasts: list[Contrast]
    noise_floor: list[ChallengerRow]
    training_noise: SeedNoise | None
    targeted: list[TargetedRow]
    link: list[ProbeLink]
    erasure_link: list[ErasureLink]
    explained: list[Explanation] | None = None  # one for each concept; not in version 1
    paper_cost: PaperCost | None = None  # added last, and None if the machine could not be timed

    @classmethod
    def derived_from(cls, measured: Measurements, matches: Matches) -> Self:
        """An experiment derives its results with this, and `verify` derives them again."""
        method, arms = method_named(measured.provenance.settings.method), measured.arms
        rows = importance.arm_rows(method, arms, matches.ordinary)
        drops = importance.drops_of(rows)
        targeted = [
            row
            for concept, played in matches.targeted.items()
            for row in importance.targeted_rows(method, [arm for arm in arms if arm.concept == concept], played, rows)
        ]
        return cls(
            **measured.given(Measurements),
            rows=rows,
            contrasts=importance.contrasts(arms, matches.ordinary),
            noise_floor=importance.noise_floor(matches.ordinary),
            training_noise=importance.training_noise(method, arms, matches.ordinary),
            targeted=targeted,
            link=link.probe_links(measured.probes, drops),
            erasure_link=link.erasure_links(
                {link.other_method(method.name): measured.other_method_drops, method.name: drops}, measured.concepts
            ),
        )

    @property
    def method(self) -> Method:
        return method_named(self.provenance.settings.method)

    @property
    def is_smoke(self) -> bool:
        """The first release marked a smoke run only by its profile's name."""
        return self.provenance.settings.smoke or self.provenance.settings.name == "smoke"

    def inconsistency(self) -> str | None:
        """What keeps the lists from describing one experiment, as a hand-edited file may. None if they do."""
        concepts = [concept.name for concept in self.concepts]
        nets = {self.baseline, *(arm.name for arm in self.arms)}
        holds = {
            "arms and concepts": bool(concepts) and sorted(importance.main_arms(self.arms)) == sorted(concepts),
            "rows and arms": [row.name for row in self.rows] == [arm.name for arm in self.arms],
            "probes and concepts": {s.concept for s in self.probes if s.net == "regular"} == set(concepts),
            "link and probes": bool(self.link) and all(each.by_concept.keys() <= set(concepts) for each in self.link),
            "appraisals and arms": nets <= {quality.net for quality in self.appraisals},
        }
        return next((f"its {lists} do not agree" for lists, agree in holds.items() if not agree), None)

    @property
    def measurements(self) -> Measurements:
        if "other_method_drops" in self.model_fields_set:
            return self
        return self.model_copy(update={"other_method_drops": self._drops_in_the_erasure_link()})

    def _drops_in_the_erasure_link(self) -> Drops | None:
        """Version 1 kept the other method's drops only as the points of the link."""
        if not any(each.against == "retraining" for each in self.erasure_link):
            return None
        if self.method.name == link.ERASURE:
            return {concept: drop for concept, (_, drop) in self.erasure_link[0].by_concept.items()}
        return {concept: drop for each in self.erasure_link for concept, (drop, _) in each.by_concept.items()}


class AutoencoderResults(StoredRecord):
    """results.json of the autoencoder's own command."""

    FORMAT_VERSION = Results.FORMAT_VERSION

    profile: str
    autoencoder: AutoencoderRun
    provenance: AutoencoderProvenance
