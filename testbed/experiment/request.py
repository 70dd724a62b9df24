"""From what a command names to a design and its folder. A run that exists keeps the settings that it records."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testbed.base import progress
from testbed.base.defaults import PROFILE
from testbed.base.errors import BadFile
from testbed.concepts.catalogue import PAPER_CONCEPTS, find_concepts
from testbed.experiment.design import Design, Kind, gauntlet_design
from testbed.experiment.profile import Profile, StudySettings
from testbed.experiment.profile_files import ProfileSource, Written, read_profile
from testbed.experiment.results import Observed
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_records import Commands, StoredPlan
from testbed.experiment.sizing import as_played, covers, joined, spread_games, within_the_book


@dataclass(frozen=True)
class Request:
    """What a command names. None and empty values stand for what it leaves out."""

    kind: Kind
    concepts: Sequence[str]
    profile: str | Path | None
    changes: Written
    out: Path | None

    def design(self) -> Design:
        """With `out` on a run that exists, all that is not named stays as that run had it. No file is hashed."""
        profile = self._profile()
        names = self.concepts or profile.concepts or (PAPER_CONCEPTS if self.kind == "study" else ())
        return gauntlet_design(profile, find_concepts(names, profile.define), self.kind)

    def placed(self, design: Design) -> tuple[Design, RunFolder]:
        """Returns the design as it will be played, and its folder. A run's results never lose a game that they had.

        A command that has some of a run's games and some new ones would have to play more than it names. So it starts
        a run of its own, unless `out` says that it is to join.
        """
        design = gauntlet_design(within_the_book(spread_games(design).profile), design.concepts, self.kind)
        others = (Path(f"{design.default_folder}-{number}") for number in itertools.count(2))
        folder = RunFolder(self.out or design.default_folder)
        while folder.has_games and (earlier := Observed.read_if_sound(folder.results_file)):
            folder.plan_for(design)  # refuses games of another kind
            played = as_played(design, earlier)
            if covers(design, played):
                break
            if self.out or covers(played, design):
                progress.note(f"{folder.path} has games that this command does not name. Its findings use them too")
                return joined(played, design), folder
            folder = RunFolder(next(others))
        return design, folder

    def _profile(self) -> Profile:
        source = read_profile(self.profile or PROFILE)
        folder = RunFolder(self.out) if self.out and self.out.is_dir() else None
        if folder and (plan := StoredPlan.read_if_sound(folder.plan_file)):
            recorded = plan.commands.settings.model_dump(mode="json", exclude_unset=True)
            kept = StudySettings.checked(source.defaults(self.changes).plain() | {"name": source.name} | recorded)
            if self.profile is None:
                source = ProfileSource(kept.name, None, {})
            if source.name == kept.name:
                return self._continuing(folder, plan.commands, source, kept)
        return source.applied_to(source.defaults(self.changes), self.changes)

    def _continuing(self, folder: RunFolder, earlier: Commands, source: ProfileSource, kept: StudySettings) -> Profile:
        profile = source.applied_to(kept if self.concepts else kept.changed(concepts=earlier.concepts), self.changes)
        for kind in earlier.files.keys() - profile.file_names.keys() if folder.has_games else ():
            # A run stores the names of its files, but not where they were.
            named = "a profile with [nets]" if kind == "nets" else f"--{kind} {earlier.files[kind]}"
            raise BadFile(folder.path, f"was started with {named}; name it again")
        return profile
