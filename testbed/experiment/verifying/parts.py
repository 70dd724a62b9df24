"""Checks a planned study: its findings against its parts, and its parts against the engine."""

import math
import tempfile
from pathlib import Path

from testbed.base import machine, progress, seeds
from testbed.base.records import only_in
from testbed.engine.install import get_engine
from testbed.experiment.planned.findings import StudyFindings, stored_findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.measuring import erasure_name
from testbed.experiment.planned.plan import Part, StudyPlan
from testbed.experiment.planned.records import PartResult, Played
from testbed.experiment.planned.summarising import half_points_of, readings, summary_of
from testbed.experiment.searches import RecordedSearches, RuntimeSearches
from testbed.experiment.shipped import ShippedNets
from testbed.experiment.verifying.audit import Audit
from testbed.explaining.searching import SearchAll
from testbed.files.hashes import key_of
from testbed.generation.book import generated_openings
from testbed.matches.folder import MatchFolder
from testbed.matches.pairs import Lineup, Pair, Pairing, engine_pair_mb, play_locally
from testbed.matches.players import make_player
from testbed.matches.settings import MatchSettings
from testbed.nnue.netfile import read_net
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
            unjudged += not _check_readings(audit, folder, plan, part, results[part.name])
        if unplayed:
            audit.unchecked.append(
                f"the results of {unplayed:,} matches whose games are not here, nor their nets shipped"
            )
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
    return min(audit.sample, DEEP_SAMPLE) if audit.sample and part.is_deep else audit.sample


def _is_kept(match: MatchFolder) -> bool:
    return match.ratings_file.exists() and match.ratings().complete


def _check_games(audit: Audit, folder: StudyFolder, plan: StudyPlan, part: Part, result: PartResult) -> int:
    """Returns the number of matches that could not be replayed."""
    path, shipped, unplayed = folder.part_file(part), ShippedNets(), 0
    matches = [(part.name, played) for played in result.matches]
    if result.predictors:
        matches += [(erasure_name(part.arm.concept), played) for played in result.predictors.erasure]
    for name, played in matches:
        match = folder.match(name, played.seed)
        baseline, challenger = shipped.with_hash(played.baseline), shipped.with_hash(played.challenger)
        if _is_kept(match):
            audit.check_games(match, _sample(audit, part))
            from_games = summary_of(match, played.seed, played.judged)
            audit.check_equal(path, played.plain(), from_games.plain(), f"the games in {match.path} give")
        elif baseline and challenger and not plan.inputs.book:
            _check_by_replay(audit, path, plan, part, played, (baseline, challenger))
        else:
            unplayed += 1
    return unplayed


def _check_by_replay(
    audit: Audit, path: Path, plan: StudyPlan, part: Part, played: Played, nets: tuple[Path, Path]
) -> None:
    openings = _drawn_openings(played, _sample(audit, part))
    replayed = _replay(nets, part.match, plan.book_of(played.seed), openings, audit.jobs)
    audit.games_replayed += 2 * len(replayed)
    audit.problems += [
        f"{path}: seed {played.seed}, opening {opening + 1} is stored with {played.half_points[opening]} half "
        f"points, but replays with {half_points}"
        for opening, half_points in sorted(replayed.items())
        if half_points != int(played.half_points[opening])
    ]
    if len(openings) < len(played.half_points):
        audit.unchecked.append("the results of the games that were neither kept nor replayed (--all replays them)")


def _check_readings(audit: Audit, folder: StudyFolder, plan: StudyPlan, part: Part, result: PartResult) -> bool:
    """Judges the part's games again. Says whether that was possible."""
    matches = [folder.match(part.name, played.seed) for played in result.matches]
    recorded = RecordedSearches(folder.searches_file(part)) if folder.searches_file(part).exists() else None
    if not all(map(_is_kept, matches)) or not (recorded or audit.sample is None):
        return False
    search: SearchAll = recorded or RuntimeSearches(Runtime(audit.jobs))
    judged = readings(matches, [plan.concept(name) for name in part.judged_on], search)
    for played, of_seed in zip(result.matches, judged, strict=True):
        stored, right = played.plain(), played.model_copy(update={"judged": of_seed}).plain()
        right["judged"] = {name: only_in(stored["judged"].get(name), own) for name, own in right["judged"].items()}
        audit.check_equal(folder.part_file(part), stored, right, f"the games of seed {played.seed} give")
    if recorded:
        audit.check_searches(recorded, _sample(audit, part))
    return True


def _drawn_openings(played: Played, sample: int | None) -> list[int]:
    """The stored results choose them, so they cannot be known before those are."""
    order = seeds.stream(0, "verify", key_of(played.plain())).permutation(len(played.half_points))
    return sorted(order[: None if sample is None else math.ceil(sample / 2)].tolist())


def _replay(
    nets: tuple[Path, Path], settings: MatchSettings, book_part: int, openings: list[int], jobs: int | None
) -> dict[int, int]:
    """Returns the challenger's half points from each of these openings."""
    half_points: dict[int, int] = {}
    if not openings:
        return half_points
    book = generated_openings(openings[-1] + 1, book_part)
    with tempfile.TemporaryDirectory() as scratch, progress.task("Replaying", 2 * len(openings), "games") as task:
        baseline, challenger = (make_player(read_net(net), Path(scratch)) for net in nets)
        lineup = Lineup(get_engine().path, {"baseline": baseline, "challenger": challenger}, "baseline", settings)

        def record(pairing: Pairing, pair: Pair) -> None:
            half_points[pairing.opening] = half_points_of(pair)
            task.advance(2)

        pairings = ((Pairing("challenger", settings.limits[0], opening), book[opening]) for opening in openings)
        play_locally(lineup, pairings, record, min(len(openings), machine.workers(jobs, engine_pair_mb(settings))))
    return half_points
