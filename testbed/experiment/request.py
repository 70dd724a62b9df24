"""From what a command names to a plan and its folder. A run that exists keeps the settings that it was started with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from testbed.base import progress
from testbed.base.defaults import PROFILE
from testbed.base.errors import BadFile, UserError
from testbed.base.settings import differences
from testbed.concepts.catalogue import PAPER_CONCEPTS, find_concepts
from testbed.experiment.plan import RUNS, Kind, Plan
from testbed.experiment.profile import Profile, StudySettings
from testbed.experiment.profile_files import ProfileSource, Written, read_profile
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_records import Commands, StoredPlan


@dataclass(frozen=True)
class Request:
    """What a command names. None and empty values stand for what it leaves out."""

    kind: Kind
    concepts: Sequence[str]
    profile: str | Path | None
    changes: Written
    out: Path | None

    def plan(self) -> Plan:
        """With `out` on a run that exists, all that is not named stays as that run had it. No file is hashed."""
        source = read_profile(self.profile or PROFILE)
        folder = RunFolder(self.out) if self.out and self.out.is_dir() else None
        earlier = (folder.commands() or _unfinished_first_release(folder, source)) if folder else None
        if folder and earlier and (self.profile is None or source.name == earlier.settings.name):
            return self._continuing(folder, earlier, source)
        defaults = source.todays_defaults()
        return self._plan(source.applied_to(defaults, self.changes), defaults)

    def _plan(self, profile: Profile, defaults: StudySettings | None) -> Plan:
        names = self.concepts or profile.concepts or (PAPER_CONCEPTS if self.kind == "study" else ())
        return Plan(profile, find_concepts(names, profile.define), self.kind, defaults)

    def _continuing(self, folder: RunFolder, earlier: Commands, source: ProfileSource) -> Plan:
        if self.profile is None:
            source = ProfileSource(earlier.settings.name, None, {})
        elif earlier.defaults:
            _note_other_defaults(folder.path, earlier.defaults, source.todays_defaults())
        kept = earlier.settings if self.concepts else earlier.settings.changed(concepts=earlier.concepts)
        profile = source.applied_to(kept, self.changes)
        for kind in earlier.files.keys() - profile.file_names.keys() if folder.has_games else ():
            # A run stores the names of its files, but not where they were.
            named = "a profile with [nets]" if kind == "nets" else f"--{kind} {earlier.files[kind]}"
            raise BadFile(folder.path, f"was started with {named}; name it again")
        return self._plan(profile, earlier.defaults)

    def placed(self, plan: Plan) -> tuple[Plan, RunFolder]:
        """The run's folder. Without `out`, that is the run which this command started, under whatever defaults."""
        if self.out:
            return plan, RunFolder(self.out)
        source = read_profile(self.profile or PROFILE)
        same_title = sorted(path for path in RUNS.glob("*/") if path.name[:-8] == plan.folder_prefix)
        for path in sorted(same_title, key=lambda path: path != plan.default_folder):
            if then := self._as_started(RunFolder(path), plan, source):
                _note_other_defaults(path, then.profile, plan.profile)
                return then, RunFolder(path)
        return plan, RunFolder(plan.default_folder)

    def _as_started(self, folder: RunFolder, plan: Plan, source: ProfileSource) -> Plan | None:
        """This command's plan under the defaults of that run, if the command then names that very folder."""
        try:
            stored = StoredPlan.read(folder.plan_file)
            defaults = (stored.commands and stored.commands.defaults) or source.first_defaults()
            then = replace(plan, profile=source.applied_to(defaults, self.changes), defaults=defaults)
        except UserError:
            return None
        return then if then.default_folder == folder.path else None


def _note_other_defaults(run: Path, then: StudySettings, now: StudySettings) -> None:
    if changes := differences(then, now):
        progress.note(
            f"{run} keeps the settings that it was started with, and another --out would start afresh. "
            f"Among the defaults, {'; '.join(changes)}"
        )


def _unfinished_first_release(folder: RunFolder, source: ProfileSource) -> Commands | None:
    """Such a run has no results yet, and its plan has only the settings that decide its games."""
    if not (stored := StoredPlan.read_if_sound(folder.plan_file)):
        return None
    defaults = source.first_defaults()
    deciding = {name: value for name, value in stored.plain().items() if name in StudySettings.model_fields}
    settings = replace(source, own={}).applied_to(defaults, deciding).without_files
    return Commands(defaults=defaults, settings=settings, concepts=[], files={}, definitions={})
