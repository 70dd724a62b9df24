"""Checks a planned study: its findings against its parts, and its parts against the engine."""

from testbed.base.records import only_in
from testbed.experiment.planned.findings import StudyFindings, stored_findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.measuring import erasure_name
from testbed.experiment.planned.plan import Part, StudyPlan, games_folder
from testbed.experiment.planned.records import PartResult, stored_summaries
from testbed.experiment.planned.running import summarised
from testbed.experiment.profile import DEEP
from testbed.experiment.searches import RecordedSearches, RuntimeSearches
from testbed.experiment.verifying.audit import Audit
from testbed.matches.folder import MatchFolder
from testbed.runtime.local import Runtime

# A game at depth 16 takes most of a minute, and there may be dozens of such matches.
DEEP_SAMPLE = 2


def audit_study(audit: Audit, folder: StudyFolder) -> StudyFindings | None:
    """Checks all but the report. Returns the findings that the report should show, unless they cannot be had."""
    with audit.noting_damage():
        plan, findings = folder.plan(), stored_findings(folder)
        audit.check_derived(folder.findings_file, findings, "the parts give")
        audit.files |= {folder.design_file, folder.findings_file}
        results = folder.parts(plan)
        unplayed, unjudged = 0, 0
        for part in (part for part in plan.parts if part.name in results):
            audit.files.add(folder.part_file(part))
            audit.check_borrowed_noise(folder.path, results[part.name].published_noise)
            unplayed += _check_games(audit, folder, plan, part, results[part.name])
            unjudged += bool(part.judged_on) and not _check_judged(audit, folder, plan, part, results[part.name])
        if unplayed:
            audit.unchecked.append(f"the results of {unplayed:,} matches whose games are not here")
        if unjudged:
            audit.unchecked.append(
                f"the style, and the drops around the concept, of {unjudged:,} of {len(results):,} parts. Those take "
                "a part's games, and either its searches.json or --all"
            )
        audit.unchecked.append(
            "the making of the nets, their removed shares, their errors and what probes read in them"
        )
        return findings
    return None


def _sample(audit: Audit, part: Part) -> int | None:
    return min(audit.sample, DEEP_SAMPLE) if audit.sample and part.match.depths[0] >= DEEP else audit.sample


def _is_kept(match: MatchFolder) -> bool:
    return match.ratings_file.exists() and match.ratings().complete


def _check_games(audit: Audit, folder: StudyFolder, plan: StudyPlan, part: Part, result: PartResult) -> int:
    """Returns the number of matches that could not be replayed."""
    path, unplayed = folder.part_file(part), 0
    names = [match.folder for match in plan.matches(part) for _ in match.challengers]
    names += [games_folder(erasure_name(part.arms[0].concept), seed) for seed in plan.settings.all_seeds]
    for name, stored in zip(names, result.all_matches, strict=False):
        match = folder.match_named(name)
        if _is_kept(match):
            audit.check_games(match, _sample(audit, part))
            from_games = stored_summaries(match, stored.seed)
            right = next((each for each in from_games if each.challenger == stored.challenger), from_games[0])
            audit.check_equal(path, stored.plain() | {"judged": {}}, right.plain(), f"the games in {match.path} give")
        else:
            unplayed += 1
    return unplayed


def _check_judged(audit: Audit, folder: StudyFolder, plan: StudyPlan, part: Part, result: PartResult) -> bool:
    """Judges the part's games again. Says whether that was possible."""
    recorded = RecordedSearches(folder.searches_of(part)) if folder.searches_of(part).exists() else None
    is_kept = all(_is_kept(folder.match_named(match.folder)) for match in plan.matches(part))
    if not is_kept or not (recorded or audit.sample is None):
        return False
    derived = summarised(plan, part, folder, recorded or RuntimeSearches(Runtime(audit.jobs)))
    for match, again in zip(result.matches, derived, strict=True):
        stored, right = match.plain(), again.plain()
        right["judged"] = {name: only_in(stored["judged"].get(name), own) for name, own in right["judged"].items()}
        audit.check_equal(folder.part_file(part), stored, right, f"the games of seed {match.seed} give")
    if recorded:
        audit.check_searches(recorded, _sample(audit, part))
    return True
