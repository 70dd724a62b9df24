"""The files in which a run remembers itself: its plan, its nets and its report."""

from testbed.base.records import Record
from testbed.erasure.records import ErasureFindings
from testbed.experiment.plan import DecidingSettings
from testbed.experiment.profile import StudySettings
from testbed.experiment.records import NetTraining
from testbed.files.versioned import StoredRecord
from testbed.matches.settings import MatchSettings


class PlannedMatch(Record):
    folder: str  # within the run's
    challengers: list[str]
    settings: MatchSettings

    @property
    def games(self) -> int:
        return len(self.challengers) * len(self.settings.limits) * self.settings.games


class Commands(Record):
    """What the commands that worked on a run asked for. A later one keeps whatever it does not name."""

    defaults: StudySettings | None  # those in force when the run was started
    settings: StudySettings  # of the last command
    concepts: list[str]  # of the last command
    files: dict[str, str]  # the names of the last command's data, book and positions
    definitions: dict[str, str]  # of every concept that the run has had
    matches: list[PlannedMatch] | None = None  # of the last command


class StoredPlan(DecidingSettings, StoredRecord):
    """plan.json."""

    FORMAT_VERSION = 2

    commands: Commands | None = None  # not in version 1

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
    """net_records.json: how each of the run's nets was made, so that it never has to be made again."""

    nets: list[KnownNet]


class ReportFiles(StoredRecord):
    """report.json. It is apart from the manifest, because a report can be drawn again."""

    FORMAT_VERSION = 2

    files: dict[str, str]  # SHA-256, by their path within the run's folder
    drawn_by: str | None = None  # the hash of the testbed's source; not in version 1
    drawn_from: str | None = None  # the SHA-256 of results.json; not in version 1
