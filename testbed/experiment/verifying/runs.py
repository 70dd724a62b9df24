"""Checks a run's folder: its hashes, its files against each other, and its results against its games."""

from pathlib import Path

from testbed.base.errors import BadFile
from testbed.concepts.catalogue import define
from testbed.concepts.functions import recall_labels
from testbed.experiment.deriving import derive_results
from testbed.experiment.design import DIRECT, DecidingSettings
from testbed.experiment.explained_folder import AskedAbout, ExplainedGames, StoredExplanation
from testbed.experiment.manifest import AutoencoderManifest, ExperimentManifest, Manifest, MatchManifest, is_sealed
from testbed.experiment.method import InputHashes
from testbed.experiment.records import AutoencoderProvenance, Provenance
from testbed.experiment.results import AutoencoderResults, Observed, Results
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_records import StoredPlan
from testbed.experiment.searches import RecordedSearches
from testbed.experiment.verifying.audit import Audit
from testbed.files.hashes import sha256_of
from testbed.matches.folder import MatchFolder, MatchTerms


def audit_run(audit: Audit, folder: RunFolder) -> Results | AutoencoderResults | None:
    """Checks all but the report. Returns the results that the report should show, unless they cannot be had."""
    ExperimentManifest.content_of(folder.manifest_file)  # without one it is no run at all
    with audit.noting_damage():
        manifest = folder.manifest()
        for name, sha256 in manifest.files.items():
            audit.check_hash(folder.file_named(name), sha256)
        for name in manifest.matches:
            with audit.noting_damage():
                _check_match(audit, folder, manifest, folder.match_named(name))
        if not is_sealed(folder.manifest_file):
            audit.problems.append(f"{folder.manifest_file}: has changed since it was written")
        match manifest:
            case MatchManifest():
                _check_plain_match(audit, folder, manifest)
            case AutoencoderManifest():
                results = AutoencoderResults.read(folder.results_file)
                _check_provenance(audit, folder, manifest, results.provenance)
                audit.unchecked.append("the autoencoder's training and its probes")
                return results
            case ExperimentManifest():
                return _check_experiment(audit, folder, manifest)
    return None


def _check_match(audit: Audit, folder: RunFolder, manifest: Manifest, match: MatchFolder) -> None:
    for file in match.result_files():
        _require_hash(audit, folder, manifest, file)
    audit.check_games(match, audit.sample)
    _check_links(audit, folder, manifest, match)


def _require_hash(audit: Audit, folder: RunFolder, manifest: Manifest, file: Path) -> None:
    if folder.name_of(file) not in manifest.files:
        audit.problems.append(f"{folder.manifest_file}: has no hash of {folder.name_of(file)}")


def _check_links(audit: Audit, folder: RunFolder, manifest: Manifest, match: MatchFolder) -> None:
    """A link may have been lost in copying, or turned into a copy. But it must not lead to another net."""
    for name, sha256 in match.terms().nets.items():
        kept = match.net_file(sha256)
        link = kept.with_name(f"{name}.npz") if "/" not in name else kept
        is_ours = folder.name_of(link) in manifest.links
        is_there = link.is_symlink() or link.exists()
        if is_ours and is_there and kept.exists() and not (link.is_file() and sha256_of(link) == sha256_of(kept)):
            audit.problems.append(f"{link}: is not the net that played as {name}, which is {kept.name}")


def _check_plain_match(audit: Audit, folder: RunFolder, manifest: MatchManifest) -> None:
    match, path = folder.match(), folder.manifest_file
    terms = MatchTerms(**manifest.set_fields(MatchTerms))
    audit.check_equal(path, terms.plain(), match.terms().plain(), "match.json has")
    settings = match.ratings().settings
    audit.check_equal(path, {"settings": manifest.settings.plain()}, {"settings": settings.plain()}, "ratings.json has")
    if Observed.read_if_sound(folder.results_file):
        audit.problems.append(f"{path}: is a plain match's, but the folder has an experiment's results")


def _check_provenance(
    audit: Audit, folder: RunFolder, manifest: Manifest, provenance: Provenance | AutoencoderProvenance
) -> None:
    _require_hash(audit, folder, manifest, folder.results_file)
    repeated = type(provenance)(**manifest.set_fields(type(provenance)))
    audit.check_equal(folder.manifest_file, repeated.plain(), provenance.plain(), "results.json has")


def _check_experiment(audit: Audit, folder: RunFolder, manifest: ExperimentManifest) -> Results:
    observed = Observed.read(folder.results_file)
    if problem := observed.inconsistency():
        raise BadFile(folder.results_file, f"is damaged: {problem}")
    _check_provenance(audit, folder, manifest, observed.provenance)
    _check_plan(audit, folder, observed.provenance)
    _check_against_the_matches(audit, folder, observed.provenance)
    _note_unused_games(audit, folder, observed.provenance)
    audit.check_borrowed_noise(folder.results_file, observed.published_noise)
    audit.unchecked.append("the making of the nets, and what probes read in them")

    searches = folder.recorded_searches()
    results = derive_results(observed, folder, searches)
    audit.check_derived(folder.results_file, results, "the games give")
    if searches:
        audit.check_searches(searches, audit.sample)
    return results


def _check_against_the_matches(audit: Audit, folder: RunFolder, run: Provenance) -> None:
    path, ordinary = folder.results_file, folder.matches(run.settings.seeds)
    played = {
        "seeds": list(run.settings.all_seeds),
        "engine": ordinary[0].terms().engine,
        "nets": [match.terms().nets for match in ordinary],
        "matches": list(dict.fromkeys([*(folder.name_of(match.path) for match in ordinary), *run.matches])),
    }
    right = run.model_copy(update=played)
    audit.check_equal(path, {"provenance": run.plain()}, {"provenance": right.plain()}, "the matches have")
    for name in run.matches:
        settings = folder.match_named(name).ratings().settings
        settings = settings.changed(games=run.settings.match.games) if name.startswith(DIRECT) else settings
        audit.check_equal(
            path, {"match": run.settings.match.plain()}, {"match": settings.plain()}, f"{name}/ratings.json has"
        )


def _note_unused_games(audit: Audit, folder: RunFolder, run: Provenance) -> None:
    """Findings that leave games out may have been chosen for what they say."""
    played = sum(match.games_played() for match in folder.played_matches())
    used = sum(row.games for name in run.matches for row in folder.match_named(name).ratings().rows)
    if played > used:
        audit.unchecked.append(f"{played - used:,} games that were played in {folder.path}, but are in no finding")


def _check_plan(audit: Audit, folder: RunFolder, run: Provenance) -> None:
    stored = StoredPlan.read(folder.plan_file)
    # The results have the hashes of the data and positions as they were used, which is not as they were given.
    book = run.book.sha256 if run.book else None
    given = {name: stored.deciding.plain().get(name) for name in ("data", "positions", "nets", "net")}
    inputs = InputHashes(book=book, **given)
    right = DecidingSettings.of(run.settings, inputs)
    audit.check_equal(folder.plan_file, stored.deciding.plain(), right.plain(), "results.json has")


def audit_explanation(audit: Audit, run: RunFolder, path: Path) -> StoredExplanation | None:
    """Derives again what `explain` has stored at `path`. Returns that, unless the run has played more games since."""
    asked, explained = AskedAbout.read(path), ExplainedGames.of_run(run)
    if asked.games != explained.hashes:
        audit.unchecked.append(f"the figures in {path.parent}, which are of earlier games")
        return None
    searches = RecordedSearches(RunFolder(path.parent).searches_file)
    recall_labels(asked.concept, asked.definition, path.parent)
    derived = explained.explain(define(asked.concept, asked.definition), searches)
    audit.check_derived(path, derived, "the games give")
    audit.check_searches(searches, audit.sample)
    return derived
