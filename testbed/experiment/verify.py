"""Checks a run's folder: its hashes, its files against each other, and its results against its games."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from testbed.base.errors import BadFile
from testbed.base.records import first_difference
from testbed.experiment.explanation import explain_experiment
from testbed.experiment.manifest import AutoencoderManifest, ExperimentManifest, Manifest, MatchManifest, is_sealed
from testbed.experiment.method import InputHashes
from testbed.experiment.plan import DecidingSettings
from testbed.experiment.records import AutoencoderProvenance, Provenance
from testbed.experiment.results import AutoencoderResults, Matches, Results
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_records import StoredPlan
from testbed.experiment.searches import RecordedSearches
from testbed.files.hashes import sha256_of
from testbed.files.versioned import read_content
from testbed.matches.folder import MatchFolder, MatchTerms
from testbed.matches.ratings import Ratings
from testbed.matches.replay import check_match


@dataclass
class Audit:
    """What has been checked so far, and what was wrong."""

    files: set[Path] = field(default_factory=set)
    games_replayed: int = 0
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        """A missing or damaged file is a finding, not a failure of the check."""
        try:
            yield
        except BadFile as error:
            self.problems.append(str(error))
        except FileNotFoundError as error:
            self.problems.append(f"{error.filename}: is missing")

    def check_hash(self, path: Path, sha256: str) -> None:
        self.files.add(path)
        if not path.is_file():
            self.problems.append(f"{path}: is missing")
        elif sha256_of(path) != sha256:
            self.problems.append(f"{path}: has changed since it was written")

    def check_equal(self, path: Path, stored: object, right: object, source: str) -> None:
        """`source` says where the right value is from, with its verb."""
        if difference := first_difference(stored, right, source):
            self.problems.append(f"{path}: {difference}")


def audit_run(folder: RunFolder, sample: int | None, jobs: int | None) -> Audit:
    """Checks all but the report. Replays `sample` games of each match, or all of them for None."""
    read_content(folder.manifest_file, ExperimentManifest.FORMAT_VERSION)  # without one it is no run at all
    audit = Audit()
    with audit.noting_damage():
        manifest = folder.manifest()
        for name, sha256 in manifest.files.items():
            audit.check_hash(folder.file_named(name), sha256)
        ratings = {}
        for name in manifest.matches:
            with audit.noting_damage():
                ratings[name] = _check_match(
                    audit, folder, manifest, MatchFolder(folder.file_named(name)), sample, jobs
                )
        _check_seal(audit, folder, manifest)
        match manifest:
            case MatchManifest():
                _check_plain_match(audit, folder, manifest)
            case AutoencoderManifest():
                _check_provenance(audit, folder, manifest, AutoencoderResults.read(folder.results_file).provenance)
            case ExperimentManifest():
                _check_experiment(audit, folder, manifest, ratings)
                _check_explanations(audit, folder, manifest, sample)
    return audit


def _check_match(
    audit: Audit, folder: RunFolder, manifest: Manifest, match: MatchFolder, sample: int | None, jobs: int | None
) -> Ratings:
    """Returns the ratings that the games give."""
    for file in match.result_files():
        _require_hash(audit, folder, manifest, file)
    checked = check_match(match, sample, jobs)
    audit.problems += checked.problems
    audit.games_replayed += checked.games_replayed
    _check_links(audit, folder, manifest, match)
    return checked.ratings


def _require_hash(audit: Audit, folder: RunFolder, manifest: Manifest, file: Path) -> None:
    if folder.name_of(file) not in manifest.files:
        audit.problems.append(f"{folder.manifest_file}: has no hash of {folder.name_of(file)}")


def _check_links(audit: Audit, folder: RunFolder, manifest: Manifest, match: MatchFolder) -> None:
    """A link may have been lost in copying, or turned into a copy. But it must not lead to another net."""
    for name, sha256 in match.terms().nets.items():
        kept = match.net_file(sha256)
        link = kept.with_name(f"{name}.npz") if "/" not in name else kept
        is_ours = link.is_symlink() if manifest.links is None else folder.name_of(link) in manifest.links
        is_there = link.is_symlink() or link.exists()
        if is_ours and is_there and kept.exists() and not (link.is_file() and sha256_of(link) == sha256_of(kept)):
            audit.problems.append(f"{link}: is not the net that played as {name}, which is {kept.name}")


def _check_seal(audit: Audit, folder: RunFolder, manifest: Manifest) -> None:
    has_results = not isinstance(manifest, MatchManifest)
    version = read_content(folder.results_file, Results.FORMAT_VERSION)[0] if has_results else 1
    if not is_sealed(folder.manifest_file, version):
        audit.problems.append(f"{folder.manifest_file}: has changed since it was written")


def _check_plain_match(audit: Audit, folder: RunFolder, manifest: MatchManifest) -> None:
    match, path = folder.match(), folder.manifest_file
    audit.check_equal(path, MatchTerms(**manifest.given(MatchTerms)).plain(), match.terms().plain(), "match.json has")
    audit.check_equal(
        path,
        {"settings": manifest.settings.plain()},
        {"settings": match.ratings().settings.plain()},
        "ratings.json has",
    )
    if folder.results_file.exists() and Results.read_if_sound(folder.results_file):
        audit.problems.append(f"{path}: is a plain match's, but the folder has an experiment's results")


def _check_provenance(
    audit: Audit, folder: RunFolder, manifest: Manifest, provenance: Provenance | AutoencoderProvenance
) -> None:
    _require_hash(audit, folder, manifest, folder.results_file)
    repeated = type(provenance)(**manifest.given(type(provenance)))
    audit.check_equal(folder.manifest_file, repeated.plain(), provenance.plain(), "results.json has")


def _check_experiment(
    audit: Audit, folder: RunFolder, manifest: ExperimentManifest, ratings: dict[str, Ratings]
) -> None:
    results = Results.read(folder.results_file)
    run, path = results.provenance, folder.results_file
    _check_provenance(audit, folder, manifest, run)
    _check_plan(audit, folder, run)

    seeds, targeted = run.settings.seeds, list(dict.fromkeys(row.concept for row in results.targeted))
    ordinary = [match.terms() for match in folder.matches(seeds)]
    played = run.model_copy(
        update={
            "seeds": list(range(run.settings.seed, run.settings.seed + seeds)),
            "engine": ordinary[0].engine,
            "nets": [terms.nets for terms in ordinary],
            "matches": [folder.name_of(match.path) for match in folder.matches(seeds, targeted)],
        }
    )
    audit.check_equal(path, {"provenance": run.plain()}, {"provenance": played.plain()}, "the matches have")
    if list(ratings) != played.matches:  # which has been noted above
        return
    for name, rated in ratings.items():
        audit.check_equal(
            path, {"match": run.settings.match.plain()}, {"match": rated.settings.plain()}, f"{name}/ratings.json has"
        )

    def by_seed(concept: str) -> list[Ratings]:
        return [ratings[folder.name_of(folder.match(part, concept).path)] for part in range(seeds)]

    _check_derived(audit, path, results, Matches(by_seed(""), {concept: by_seed(concept) for concept in targeted}))


def _check_plan(audit: Audit, folder: RunFolder, run: Provenance) -> None:
    stored = StoredPlan.read(folder.plan_file)
    # The results have the hashes of the data and positions as they were used, which is not as they were given.
    book = run.book.sha256 if run.book else None
    inputs = InputHashes(data=stored.data, book=book, positions=stored.positions, nets=stored.nets)
    right = DecidingSettings.of(run.settings, inputs)
    audit.check_equal(folder.plan_file, stored.deciding.plain(), right.plain(), "results.json has")


def _check_derived(audit: Audit, path: Path, results: Results, matches: Matches) -> None:
    names = [arm.name for arm in results.arms]
    played = [row.name for row in matches.ordinary[0].rows]
    if problem := results.inconsistency():
        audit.problems.append(f"{path}: is damaged: {problem}")
        return
    if names != played[: len(names)]:
        audit.problems.append(
            f"{path}: has the arms {', '.join(names)}, but the games are those of {', '.join(played)}"
        )
        return
    derived = Results.derived_from(results.measurements, matches)
    derived = derived.model_copy(update={"paper_cost": results.paper_cost, "explained": results.explained})
    audit.check_equal(path, results.measurements.plain(), derived.plain(), "the games give")


def _check_explanations(audit: Audit, folder: RunFolder, manifest: Manifest, sample: int | None) -> None:
    results = Results.read(folder.results_file)
    if results.explained is None or audit.problems:  # else they would differ for a cause that has been named
        return
    _require_hash(audit, folder, manifest, folder.searches_file)
    search = RecordedSearches(folder.searches_file)
    derived = results.model_copy(update={"explained": explain_experiment(results, folder, search)})
    audit.check_equal(folder.results_file, results.plain(), derived.plain(), "the games give")
    audit.problems += search.problems(sample)
