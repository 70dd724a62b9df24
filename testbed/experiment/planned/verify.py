"""Checks a planned study: its findings against its parts, and its parts against the engine."""

import math
import tempfile
from pathlib import Path

from testbed.base import machine, progress, seeds
from testbed.engine.install import get_engine
from testbed.experiment.planned.design import Design, Part
from testbed.experiment.planned.findings import Findings, findings_of
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.measuring import erasure_name
from testbed.experiment.planned.playing import half_points_of, summary_of
from testbed.experiment.planned.records import PartResult, Played
from testbed.experiment.shipped import ShippedNets
from testbed.experiment.verify import Audit
from testbed.files.hashes import key_of
from testbed.generation.book import generated_openings
from testbed.matches.folder import MatchFolder
from testbed.matches.pairs import Lineup, Pair, Pairing, engine_pair_mb, play_locally
from testbed.matches.players import make_player
from testbed.matches.replay import check_match
from testbed.matches.settings import MatchSettings
from testbed.nnue.netfile import read_net

# A game at depth 16 takes most of a minute, and there may be dozens of such matches.
DEEP_SAMPLE = 2


def audit_study(folder: StudyFolder, sample: int | None, jobs: int | None) -> Audit:
    """Replays `sample` games, or all for None, of each match whose games are kept or whose nets are shipped."""
    audit = Audit()
    with audit.noting_damage():
        design = folder.design()
        results = folder.results(design)
        stored = Findings.read(folder.findings_file)
        analysed = {name: result for name, result in results.items() if name not in stored.missing}
        audit.check_equal(folder.findings_file, stored.plain(), findings_of(design, analysed).plain(), "the parts give")
        audit.files |= {folder.design_file, folder.findings_file}
        unchecked = 0
        for part in design.parts:
            if part.name in results:
                audit.files.add(folder.part_file(part))
                unchecked += _audit_part(audit, folder, design, part, results[part.name], sample, jobs)
        if unchecked:
            progress.note(f"{unchecked:,} matches are not replayed: their games are not here, nor their nets shipped")
    return audit


def _audit_part(
    audit: Audit,
    folder: StudyFolder,
    design: Design,
    part: Part,
    result: PartResult,
    sample: int | None,
    jobs: int | None,
) -> int:
    """Returns the number of matches that could not be replayed."""
    if sample and part.is_deep:
        sample = min(sample, DEEP_SAMPLE)
    path, shipped, unchecked = folder.part_file(part), ShippedNets(), 0
    matches = [(part.name, played) for played in result.matches]
    if result.predictors:
        matches += [(erasure_name(part.arm.concept), played) for played in result.predictors.erasure]
    for name, played in matches:
        match = folder.match(name, played.seed)
        baseline, challenger = shipped.with_hash(played.baseline), shipped.with_hash(played.challenger)
        if match.ratings_file.exists() and match.ratings().complete:
            _audit_kept_games(audit, path, played, match, sample, jobs)
        elif baseline and challenger and not design.inputs.book:
            openings = _drawn_openings(played, sample)
            replayed = _replay((baseline, challenger), part.match, design.seeds.index(played.seed), openings, jobs)
            audit.games_replayed += 2 * len(replayed)
            audit.problems += [
                f"{path}: seed {played.seed}, opening {opening + 1} is stored with {played.half_points[opening]} half "
                f"points, but replays with {half_points}"
                for opening, half_points in sorted(replayed.items())
                if half_points != int(played.half_points[opening])
            ]
        else:
            unchecked += 1
    return unchecked


def _audit_kept_games(
    audit: Audit, path: Path, played: Played, match: MatchFolder, sample: int | None, jobs: int | None
) -> None:
    checked = check_match(match, sample, jobs)
    audit.problems += checked.problems
    audit.games_replayed += checked.games_replayed
    from_games = summary_of(match, played.seed, played.judged)
    audit.check_equal(path, played.plain(), from_games.plain(), f"the games in {match.path} give")


def _drawn_openings(played: Played, sample: int | None) -> list[int]:
    """The stored results choose them, so they cannot be known before those are."""
    order = seeds.stream(0, "verify", key_of(played.plain())).permutation(len(played.half_points))
    return sorted(order[: None if sample is None else math.ceil(sample / 2)].tolist())


def _replay(
    nets: tuple[Path, Path], settings: MatchSettings, book_part: int, openings: list[int], jobs: int | None
) -> dict[int, int]:
    """The challenger's half points from each of these openings."""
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
