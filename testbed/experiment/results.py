"""results.json: an experiment's measurements, and all that is derived from them and from its games."""

from typing import Any

from pydantic import ConfigDict

from testbed.experiment.arms import main_arms
from testbed.experiment.findings import Findings
from testbed.experiment.link import ErasureLink, ProbeLink
from testbed.experiment.method import Method
from testbed.experiment.methods import method_named
from testbed.experiment.records import AutoencoderProvenance, Measurements
from testbed.experiment.rows import ArmRow, TargetedRow
from testbed.experiment.sizing import Settling
from testbed.explaining.records import Explanation
from testbed.files.versioned import StoredRecord
from testbed.matches.ratings import ChallengerRow
from testbed.probing.records import AutoencoderRun
from testbed.stats.seeds import Spread


class Observed(Measurements, StoredRecord):
    """The part of results.json that is read again. The rest is derived anew, so a new formula serves old runs too."""

    FORMAT = "results"
    model_config = ConfigDict(extra="ignore")

    @property
    def method(self) -> Method[Any]:
        return method_named(self.provenance.settings.method)

    @property
    def is_smoke(self) -> bool:
        return self.provenance.settings.smoke

    def look(self, concept: str) -> int:
        return len(self.verdicts.get(concept, ())) or 1

    def inconsistency(self) -> str | None:
        """Returns what keeps the lists from describing one experiment, as in a hand-edited file. None if they do."""
        concepts = [concept.name for concept in self.concepts]
        nets = {self.baseline, *(arm.name for arm in self.arms)}
        holds = {
            "arms and concepts": bool(concepts) and sorted(main_arms(self.arms)) == sorted(concepts),
            "probes and concepts": {s.concept for s in self.probes if s.net == "regular"} == set(concepts),
            "appraisals and arms": nets <= {quality.net for quality in self.appraisals},
        }
        return next((f"its {lists} do not agree" for lists, agree in holds.items() if not agree), None)


class Results(Findings, Observed):
    rows: list[ArmRow]
    games: int  # that the rows and the contrasts rest on, each counted once
    to_settle: Settling | None
    training_noise: Spread | None  # of the first concept's drop; None with one seed
    noise_floor: list[ChallengerRow]  # each baseline against the one of the seed before
    targeted: list[TargetedRow]
    link: list[ProbeLink]
    erasure_link: list[ErasureLink]
    explained: list[Explanation]  # one for each concept, if the run has the referee's values


class AutoencoderResults(StoredRecord):
    """The results.json of the autoencoder's own command."""

    FORMAT = "results"

    profile: str
    autoencoder: AutoencoderRun
    provenance: AutoencoderProvenance
