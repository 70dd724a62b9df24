"""A run's folder: the names of its files, which of them the testbed wrote, and what it may replace."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from testbed.base import machine, progress
from testbed.base.errors import BadFile, NewerFormat, UserError
from testbed.base.settings import differences, refuse_changes
from testbed.base.software import software, source_hash
from testbed.experiment.manifest import (
    AutoencoderManifest,
    ExperimentManifest,
    Manifest,
    ManifestFacts,
    MatchManifest,
    MatchProvenance,
    read_manifest,
)
from testbed.experiment.plan import Plan
from testbed.experiment.results import AutoencoderResults, Results
from testbed.experiment.run_records import Commands, KnownNet, KnownNets, PlannedMatch, ReportFiles, StoredPlan
from testbed.experiment.searches import StoredSearches
from testbed.files.atomic import atomic_write
from testbed.files.hashes import sha256_of
from testbed.files.locks import locked
from testbed.files.paths import check_writable
from testbed.matches.folder import MatchFolder, MatchTerms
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

    def match(self, part: int = 0, targeted: str = "") -> MatchFolder:
        """The match of the part-th seed, from the ordinary openings or from those of a concept."""
        folder = self.path / "targeted" / targeted if targeted else self.path
        return MatchFolder(folder / f"part-{part + 1}" if part else folder)

    def matches(self, seeds: int, targeted: Sequence[str] = ()) -> list[MatchFolder]:
        return [self.match(part, concept) for concept in ("", *targeted) for part in range(seeds)]

    def name_of(self, path: Path) -> str:
        """A path as the manifest has it."""
        return path.relative_to(self.path).as_posix()

    def file_named(self, name: str) -> Path:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise BadFile(self.manifest_file, f"names {name}, which is outside the run")
        return self.path / name

    # Reading

    def played_matches(self) -> list[MatchFolder]:
        folders = [self.path, *sorted(self.path.glob("part-*/")), *sorted(self.path.glob("targeted/**/"))]
        return [match for match in map(MatchFolder, folders) if match.has_games]

    @property
    def has_games(self) -> bool:
        return bool(self.played_matches())

    @property
    def has_results_of_its_plan(self) -> bool:
        """Whether the last command that stored a plan went on to store its results."""
        manifest = self.sound_manifest()
        if not manifest or not self.plan_file.exists():
            return manifest is not None
        recorded = manifest.files.get(self.name_of(self.plan_file))  # the first release recorded none
        return recorded is None or recorded == sha256_of(self.plan_file)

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

    def results(self) -> Results | AutoencoderResults:
        if self.match().has_games and not self.results_file.exists():
            raise BadFile(self.path, "has no report: it holds a plain match, or a gauntlet that has not finished")
        is_autoencoder = isinstance(self.sound_manifest(), AutoencoderManifest)
        return (AutoencoderResults if is_autoencoder else Results).read(self.results_file)

    def commands(self) -> Commands | None:
        """What earlier commands asked for. For a run of the first release this is pieced together from its results."""
        plan = StoredPlan.read_if_sound(self.plan_file)
        if plan and plan.commands:
            return plan.commands
        if not (results := Results.read_if_sound(self.results_file)):
            return None
        run = results.provenance
        files = {
            "data": ", ".join(file.name for file in run.data if file.name),
            "book": run.book.name if run.book else None,
            "positions": run.positions.name,
        }
        return Commands(
            defaults=None,
            settings=run.settings.changed(targeted=bool(results.targeted)),
            concepts=[concept.name for concept in results.concepts],
            files={kind: name for kind, name in files.items() if name},
            definitions={concept.name: concept.definition for concept in results.concepts},
        )

    def known_nets(self) -> list[KnownNet]:
        """The nets whose making is on record. A run of the first release has that record in its results."""
        if known := KnownNets.read_if_sound(self.net_records_file):
            return known.nets
        if not (results := Results.read_if_sound(self.results_file)):
            return []
        trainings = {(record.net, record.seed): record for record in results.training or ()}
        erasures = {(f"{results.method.arm_prefix}_{each.concept}", each.seed): each for each in results.erasure or ()}
        names = {results.baseline, *(arm.name for arm in results.arms)}
        return [
            KnownNet(
                name=name,
                seed=seed,
                sha256=sha256,
                training=trainings.get((name, seed)),
                erasure=erasures.get((name, seed)),
            )
            for seed, nets in zip(results.provenance.seeds, results.provenance.nets, strict=True)
            for name, sha256 in nets.items()
            if name in names
        ]

    def report_files(self, possible: Collection[str]) -> set[str]:
        """The names of the report's files that are the testbed's. `possible` has all that a report can consist of."""
        if record := ReportFiles.read_if_sound(self.report_record_file):
            return set(record.files)
        # The record is lost, but the run began by making sure that none of these names was the user's.
        return set(possible) if self._has_sound_results() else set()

    def _has_sound_results(self) -> bool:
        return any(kind.read_if_sound(self.results_file) for kind in (Results, AutoencoderResults))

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

    def claim(self, plan: Plan) -> StoredPlan:
        """The plan as it is to be stored. Refuses it if the folder has games of other settings."""
        earlier = self.commands() if self.has_games else None
        definitions = dict(concept.text for concept in plan.concepts)
        if self.has_games:
            changes = differences(self._plan_of_the_games().deciding, plan.deciding)
            for name, definition in earlier.definitions.items() if earlier else ():
                if definitions.setdefault(name, definition) != definition:
                    changes.append(f"the concept {name} was {definition} and is now {definitions[name]}")
            refuse_changes(f"{self.path} holds games", changes)
        commands = Commands(
            defaults=plan.defaults,
            settings=(plan.asked or plan.profile).without_files.changed(targeted=plan.profile.is_targeted),
            concepts=[concept.name for concept in plan.concepts],
            files=plan.profile.file_names,
            definitions=definitions,
            matches=[
                PlannedMatch(
                    folder=self.name_of(self.match(part, concept).path),
                    challengers=plan.challengers(part, concept),
                    settings=plan.profile.match,
                )
                for concept in ("", *plan.targeted_concepts)
                for part in range(plan.profile.seeds)
            ],
        )
        return StoredPlan(**plan.deciding.given(), commands=commands)

    def _plan_of_the_games(self) -> StoredPlan:
        """Without it, nothing shows whether the run's nets are those that the command asks for."""
        if stored := StoredPlan.read_if_sound(self.plan_file):
            return stored
        if not self.plan_file.exists() and not self.results_file.exists():
            raise BadFile(self.path, "holds a plain match, which cannot become an experiment; choose another --out")
        raise BadFile(self.plan_file, "is missing or damaged; restore it, or choose another --out to start afresh")

    # Writing

    def store_plan(self, plan: StoredPlan) -> None:
        plan.write(self.plan_file)

    def remember_nets(self, nets: Sequence[KnownNet]) -> None:
        by_name = {(net.name, net.seed): net for net in [*self.known_nets(), *nets]}
        KnownNets(nets=list(by_name.values())).write(self.net_records_file)

    def store_results(self, results: Results, searches: StoredSearches, runtime: Runtime) -> None:
        searches.write(self.searches_file)
        results.write(self.results_file)
        matches = [MatchFolder(self.path / name) for name in results.provenance.matches]
        links = {self.name_of(link): target for match in matches for link, target in _link_nets(match).items()}
        files = [self.plan_file, self.net_records_file, self.searches_file, self.results_file]
        files += [file for match in matches for file in match.result_files()]
        facts = self._facts(runtime, matches, files, links)
        ExperimentManifest(**results.provenance.given(), **facts.given()).write(self.manifest_file)

    def store_autoencoder(self, results: AutoencoderResults, runtime: Runtime) -> None:
        results.write(self.results_file)
        facts = self._facts(runtime, [], [self.results_file], {})
        AutoencoderManifest(**results.provenance.given(), **facts.given()).write(self.manifest_file)

    def store_match(self, provenance: MatchProvenance, runtime: Runtime) -> None:
        facts = self._facts(runtime, [self.match()], self.match().result_files(), {})
        MatchManifest(**provenance.given(), **facts.given()).write(self.manifest_file)

    def _facts(
        self, runtime: Runtime, matches: Sequence[MatchFolder], files: Sequence[Path], links: dict[str, str]
    ) -> ManifestFacts:
        players = played_with_any([match.path for match in matches if match.has_games])
        return ManifestFacts(
            **runtime.facts.given(),
            made_with=runtime.made_with | ({GAMES: players} if players else {}),
            software=software(),
            machine=machine.description(),
            files={self.name_of(path): sha256_of(path) for path in sorted(files) if path.is_file()},
            links=links,
        )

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
