"""The files in which a run remembers itself: its plan, its nets and its report."""

from pathlib import Path

from pydantic import ConfigDict, Field

from testbed.base.records import Record
from testbed.experiment.design import DecidingSettings
from testbed.experiment.methods import method_named
from testbed.experiment.profile import StudySettings
from testbed.experiment.records import KnownNet
from testbed.files.versioned import StoredRecord, checked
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
    model_config = ConfigDict(extra="allow")

    commands: Commands

    @property
    def deciding(self) -> DecidingSettings:
        """The method reads its own settings, which gives those that were added since their defaults."""
        of_nets = checked(method_named(self.method).settings, self.model_extra, Path("plan.json"))
        return DecidingSettings(**of_nets.plain(), **self.set_fields(DecidingSettings))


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
