"""A run's folder: the names of its files, which of them the testbed wrote, and what it may replace."""

import hashlib
import itertools
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from testbed.base import machine, progress
from testbed.base.errors import BadFile, NewerFormat, UserError
from testbed.base.settings import differences, refuse_changes
from testbed.base.software import commit, software, source_hash
from testbed.experiment.design import DIRECT, TARGETED, Design, match_folder
from testbed.experiment.manifest import (
    AutoencoderManifest,
    ExperimentManifest,
    Manifest,
    ManifestFacts,
    MatchManifest,
    MatchProvenance,
    read_manifest,
)
from testbed.experiment.results import AutoencoderResults, Observed, Results
from testbed.experiment.run_records import Commands, KnownNets, PlannedMatch, ReportFiles, StoredPlan
from testbed.experiment.searches import RecordedSearches, StoredSearches
from testbed.files.atomic import atomic_write
from testbed.files.hashes import sha256_of
from testbed.files.locks import locked
from testbed.files.paths import check_writable
from testbed.matches.folder import MatchFolder, MatchTerms
from testbed.runtime.cache import merged_makers
from testbed.runtime.local import Runtime
from testbed.runtime.played_with import GAMES, played_with_any

PAGE = "report.html"
SEARCHES = "searches.json"
_KEPT_NET = re.compile(r"[0-9a-f]{16}\.npz")


class RunFolder:
    """The folder of a gauntlet, a study, the autoencoder or a plain match. Each match in it has a MatchFolder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan_file = path / "plan.json"
        self.net_records_file = path / "net_records.json"
        self.results_file = path / "results.json"
        self.searches_file = path / SEARCHES
        self.explained = path / "explained"  # has a folder for each concept that `explain` was asked about
        self.manifest_file = path / "manifest.json"
        self.report_record_file = path / "report.json"
        self.page_file = path / PAGE
        self.log_file = path / "about" / "run.log"
        self._lock_file = path / ".run.lock"

    def match(self, part: int = 0) -> MatchFolder:
        """Returns the ordinary match of the part-th seed."""
        return self.match_named(match_folder(part))

    def match_named(self, name: str) -> MatchFolder:
        return MatchFolder(self.file_named(name))

    def matches(self, seeds: int) -> list[MatchFolder]:
        return [self.match(part) for part in range(seeds)]

    def name_of(self, path: Path) -> str:
        """Returns a path as the manifest has it."""
        return path.relative_to(self.path).as_posix()

    def file_named(self, name: str) -> Path:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise BadFile(self.manifest_file, f"names {name}, which is outside the run")
        return self.path / name

    # Reading

    def played_matches(self) -> list[MatchFolder]:
        within = (sorted(self.path.glob(pattern)) for pattern in ("part-*/", f"{DIRECT}/**/", f"{TARGETED}/**/"))
        folders = itertools.chain([self.path], *within)
        return [match for match in map(MatchFolder, folders) if match.has_games]

    @property
    def has_games(self) -> bool:
        return bool(self.played_matches())

    @property
    def is_of_an_experiment(self) -> bool:
        """A plain match has neither of these files."""
        return self.plan_file.exists() or self.results_file.exists()

    @property
    def has_results_of_its_plan(self) -> bool:
        """Whether the last command that stored a plan went on to store its results."""
        manifest = self.sound_manifest()
        if not manifest or not self.plan_file.exists():
            return manifest is not None
        return manifest.files.get(self.name_of(self.plan_file)) == sha256_of(self.plan_file)

    @property
    def is_taken(self) -> bool:
        """Whether a command is at work in it."""
        if not os.access(self._lock_file, os.W_OK):
            return False
        try:
            with locked(self._lock_file, busy="taken"):
                return False
        except UserError:
            return True

    def manifest(self) -> Manifest:
        return read_manifest(self.manifest_file)

    def sound_manifest(self) -> Manifest | None:
        try:
            return self.manifest()
        except NewerFormat:
            raise
        except BadFile:
            return None

    def observed(self) -> Observed:
        """Returns what a finished gauntlet or study has measured."""
        if self.match().has_games and not self.is_of_an_experiment:
            raise BadFile(self.path, "has no report: it holds a plain match")
        # A later command may have added games that these measurements know nothing of.
        if self.plan_file.exists() and not self.has_results_of_its_plan:
            raise BadFile(self.path, "has not finished; the command that started it carries on")
        observed = Observed.read(self.results_file)
        if problem := observed.inconsistency():
            raise BadFile(self.results_file, f"is damaged: {problem}")
        return observed

    @property
    def has_searches(self) -> bool:
        """Whether the run has stored the referee's values."""
        manifest = self.sound_manifest()
        return manifest is not None and SEARCHES in manifest.files

    def recorded_searches(self) -> RecordedSearches | None:
        return RecordedSearches(self.searches_file) if self.has_searches else None

    def known_nets(self) -> KnownNets:
        """Returns the nets whose making is on record."""
        return KnownNets.read_if_sound(self.net_records_file) or KnownNets(nets=[], made_with={})

    def report_files(self, possible: Collection[str]) -> set[str]:
        """Returns the names of the report's files that are the testbed's.

        `possible` has all that a report can consist of.
        """
        if record := ReportFiles.read_if_sound(self.report_record_file):
            return set(record.files)
        # The record is lost, but the run began by making sure that none of these names was the user's.
        return set(possible) if self._has_sound_results() else set()

    def _has_sound_results(self) -> bool:
        return any(kind.read_if_sound(self.results_file) for kind in (Observed, AutoencoderResults))

    # Taking the folder

    @contextmanager
    def taken(
        self, runtime: Runtime, matches: Sequence[MatchFolder], report: Collection[str] | None = None
    ) -> Iterator[None]:
        """Checks the folder with `refuse_foreign_files`, and keeps other processes out of it."""
        self.refuse_foreign_files(matches, report)
        with locked(self._lock_file, busy=f"{self.path} is in use by another process; wait, or choose another --out"):
            runtime.clear_leftovers(self.path)
            yield

    def refuse_foreign_files(self, matches: Sequence[MatchFolder], report: Collection[str] | None) -> None:
        """Refuses the folder if these matches and results would replace a file that is not the testbed's.

        `report` has the names that the report's files can have. It is None for a plain match, which has no results.
        """
        if self.path.is_file():
            raise BadFile(self.path, "is a file, but a run needs a folder")
        if foreign := next(self._foreign_files(matches, report), None):
            raise BadFile(foreign, "is not part of a run that can be read, and would be lost; choose another --out")
        check_writable(self._lock_file)

    def _foreign_files(self, matches: Sequence[MatchFolder], report: Collection[str] | None) -> Iterator[Path]:
        """A damaged file counts as the testbed's if a sound one beside it shows that the folder is a run's."""
        manifest = self.sound_manifest()
        has_own_results = isinstance(manifest, ExperimentManifest | AutoencoderManifest) or self._has_sound_results()
        is_experiment = has_own_results or StoredPlan.read_if_sound(self.plan_file)
        for match in matches:
            if foreign := match.foreign_file():
                if foreign == match.terms_file and (manifest or is_experiment):
                    match.terms()  # names the damage
                yield foreign
        files = []
        if not (manifest or is_experiment or MatchTerms.read_if_sound(self.match().terms_file)):
            files.append(self.manifest_file)
        if report is not None:
            if not is_experiment:
                files += [self.plan_file, self.net_records_file, self.results_file]
            is_listed = SEARCHES in manifest.files if manifest else is_experiment
            if not is_listed and not StoredSearches.read_if_sound(self.searches_file):
                files.append(self.searches_file)
            if not has_own_results and not ReportFiles.read_if_sound(self.report_record_file):
                files.append(self.report_record_file)
            files += [self.path / name for name in sorted(set(report) - self.report_files(report))]
        yield from (file for file in files if file.exists() or file.is_symlink())
        subfolders = {"nets", *(name.partition("/")[0] for name in report or () if "/" in name)}
        yield from (self.path / name for name in sorted(subfolders) if (self.path / name).is_file())

    def plan_for(self, design: Design) -> StoredPlan:
        """Returns the design as plan.json stores it. Refuses it if the folder has games of other settings."""
        definitions = dict(concept.text for concept in design.concepts)
        if self.has_games:
            earlier = self._plan_of_the_games()
            changes = differences(earlier.deciding, design.deciding)
            for name, definition in earlier.commands.definitions.items():
                if definitions.setdefault(name, definition) != definition:
                    changes.append(f"the concept {name} was {definition} and is now {definitions[name]}")
            refuse_changes(f"{self.path} holds games", changes)
        commands = Commands(
            settings=design.profile.without_files.before_spreading.changed(targeted=design.profile.is_targeted),
            concepts=[concept.name for concept in design.concepts],
            files=design.profile.file_names,
            definitions=definitions,
            matches=[
                PlannedMatch(folder=match.folder, challengers=match.challengers, settings=match.settings)
                for match in design.matches
            ],
        )
        return StoredPlan(**design.deciding.plain(), commands=commands)

    def _plan_of_the_games(self) -> StoredPlan:
        """Without it, nothing shows whether the run's nets are those that the command asks for."""
        if stored := StoredPlan.read_if_sound(self.plan_file):
            return stored
        if not self.is_of_an_experiment:
            raise BadFile(self.path, "holds a plain match, which cannot become an experiment; choose another --out")
        raise BadFile(self.plan_file, "is missing or damaged; restore it, or choose another --out to start afresh")

    # Writing

    def remember_nets(self, new: KnownNets) -> None:
        known = self.known_nets()
        by_name = {(net.name, net.seed): net for net in [*known.nets, *new.nets]}
        made_with = merged_makers(known.made_with, new.made_with)
        KnownNets(nets=list(by_name.values()), made_with=made_with).write(self.net_records_file)

    def store_results(self, results: Results, searches: StoredSearches, runtime: Runtime) -> None:
        searches.write(self.searches_file)
        results.write(self.results_file)
        matches = [MatchFolder(self.path / name) for name in results.provenance.matches]
        links = {self.name_of(link): target for match in matches for link, target in _link_nets(match).items()}
        files = [self.plan_file, self.net_records_file, self.searches_file, self.results_file]
        files += [file for match in matches for file in match.result_files()]
        facts = self._facts(runtime, matches, files, links)
        ExperimentManifest(**results.provenance.set_fields(), **facts.set_fields()).write(self.manifest_file)

    def store_autoencoder(self, results: AutoencoderResults, runtime: Runtime) -> None:
        results.write(self.results_file)
        facts = self._facts(runtime, [], [self.results_file], {})
        AutoencoderManifest(**results.provenance.set_fields(), **facts.set_fields()).write(self.manifest_file)

    def store_match(self, provenance: MatchProvenance, runtime: Runtime) -> None:
        facts = self._facts(runtime, [self.match()], self.match().result_files(), {})
        MatchManifest(**provenance.set_fields(), **facts.set_fields()).write(self.manifest_file)

    def _facts(
        self, runtime: Runtime, matches: Sequence[MatchFolder], files: Sequence[Path], links: dict[str, str]
    ) -> ManifestFacts:
        players = played_with_any([match.path for match in matches if match.has_games])
        return ManifestFacts(
            **runtime.facts.set_fields(),
            # Nets that an earlier command made are not among this one's jobs.
            made_with=merged_makers(self.known_nets().made_with, runtime.made_with)
            | ({GAMES: players} if players else {}),
            software=software(),
            commit=commit(),
            machine=machine.description(),
            files={self.name_of(path): sha256_of(path) for path in sorted(files) if path.is_file()},
            links=links,
        )

    def refuse_other_results(self, own_file: str, *, are_the_same: bool) -> None:
        """For a command whose page has one file of results beside it. The page would replace that of any others."""
        if self.path.is_file():
            raise BadFile(self.path, "is a file, but a folder is needed")
        theirs = (self.report_record_file, self.page_file, self.plan_file, self.manifest_file, self.path / own_file)
        if any(file.exists() for file in theirs) and not are_the_same:
            raise BadFile(self.path, "holds other results, which would be lost; choose another --out")
        check_writable(self.page_file)

    def store_report(self, files: Mapping[str, bytes], possible: Collection[str]) -> None:
        """Writes a report's files. Those of an earlier report go, so that none can pass for this one's."""
        earlier = self.report_files(possible)
        for name in files.keys() - earlier:
            if (self.path / name).exists():
                raise BadFile(self.path / name, "is not part of the report, and would be lost; move it away")
        for name in (earlier - files.keys()) & set(possible):
            (self.path / name).unlink(missing_ok=True)
        # The record goes first, so that an interrupted report leaves no file unaccounted for.
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        drawn_from = sha256_of(self.results_file) if self.results_file.exists() else None
        ReportFiles(files=hashes, drawn_by=source_hash(), drawn_from=drawn_from).write(self.report_record_file)
        for name, content in files.items():
            with atomic_write(self.path / name, durable=False) as file:
                file.write(content)


def _link_nets(match: MatchFolder) -> dict[Path, str]:
    """Makes links such as nets/regular.npz, for use in other commands. Returns each with the name it leads to."""
    links = {}
    for name, sha256 in match.terms().nets.items():
        kept = match.net_file(sha256)
        link = kept.with_stem(name)
        if not kept.exists():
            continue
        if link.is_symlink() and _KEPT_NET.fullmatch(str(link.readlink())):
            link.unlink()
        if link.is_symlink() or link.exists():
            if not link.is_file() or sha256_of(link) != sha256_of(kept):
                progress.warn(f"{link} is not this run's net {name}, and is left as it is. That net is {kept.name}")
                continue
        else:
            with suppress(OSError):  # some file systems have no links
                link.symlink_to(kept.name)
        if link.exists():
            links[link] = kept.name
    return links
