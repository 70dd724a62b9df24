"""The files in which a run remembers itself: its plan, its nets and its report."""

from pydantic import Field

from testbed.base.records import Record
from testbed.erasure.records import ErasureFindings
from testbed.experiment.deciding import DecidingSettings
from testbed.experiment.profile import StudySettings
from testbed.experiment.records import NetTraining
from testbed.files.versioned import StoredRecord
from testbed.matches.settings import MatchSettings
from testbed.runtime.cache import MadeWith


class PlannedMatch(Record):
    folder: str  # within the run's
    challengers: list[str]
    settings: MatchSettings

    @property
    def games(self) -> int:
        return len(self.challengers) * len(self.settings.limits) * self.settings.games


class Commands(Record):
    """What the commands that worked on a run asked for. A later one keeps whatever it does not name."""

    settings: StudySettings  # of the last command
    concepts: list[str]  # of the last command
    files: dict[str, str]  # the names of the last command's data, book and positions
    definitions: dict[str, str]  # of every concept that the run has had
    matches: list[PlannedMatch] = Field(default_factory=list)  # of the last command


class StoredPlan(DecidingSettings, StoredRecord):
    """The content of plan.json."""

    FORMAT = "plan"

    commands: Commands

    @property
    def deciding(self) -> DecidingSettings:
        return DecidingSettings(**self.given(DecidingSettings))


class KnownNet(Record):
    name: str
    seed: int
    sha256: str  # of its .nnue file
    training: NetTraining | None = None
    erasure: ErasureFindings | None = None


class KnownNets(StoredRecord):
    """The content of net_records.json, which says how each net was made so that none is made again."""

    FORMAT = "net records"

    nets: list[KnownNet]
    made_with: dict[str, list[MadeWith]]  # by kind of job


class ReportFiles(StoredRecord):
    """The content of report.json, which is apart from the manifest because a report can be drawn again."""

    FORMAT = "report"

    files: dict[str, str]  # SHA-256, by their path within the run's folder
    drawn_by: str  # the hash of the testbed's source
    drawn_from: str | None  # the SHA-256 of results.json, if the folder has one
