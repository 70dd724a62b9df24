"""How far a run has come. It reads the run's files and changes none, so the run may be at work meanwhile."""

from typing import Literal

from testbed.base.errors import BadFile
from testbed.base.records import Record
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_records import PlannedMatch, StoredPlan
from testbed.matches.ratings import ChallengerRow
from testbed.matches.standings import Standings

LOG_LINES = 5


class Standing(Record):
    folder: str
    games_done: int
    games_planned: int
    rows: list[ChallengerRow]  # so far; stopping when they look good would bias them


class Status(Record):
    state: Literal["running", "stopped", "finished"]
    games_done: int
    games_planned: int | None  # None if the run has not stored its plan
    matches: list[Standing]
    log: list[str]  # its last lines


def standing_of(folder: RunFolder, planned: PlannedMatch) -> Standing:
    """A challenger that a stopping rule has finished has no more games planned."""
    standings = Standings.of(folder.match_named(planned.folder), planned.challengers, planned.settings)
    return Standing(
        folder=planned.folder,
        games_done=standings.games,
        games_planned=standings.games if standings.is_finished else planned.games,
        rows=standings.ratings("").rows,
    )


def status_of(folder: RunFolder) -> Status:
    planned = _planned_matches(folder)
    standings = [standing_of(folder, match) for match in planned]
    done, wanted = (sum(each.games_done for each in standings), sum(each.games_planned for each in standings))
    if not planned:
        done = sum(match.games_played() for match in folder.played_matches())
    state: Literal["running", "stopped", "finished"] = "stopped"
    if folder.is_taken:
        state = "running"
    elif done == wanted and folder.has_results_of_its_plan:
        state = "finished"
    lines = folder.log_file.read_text(errors="replace").splitlines() if folder.log_file.is_file() else []
    return Status(state=state, games_done=done, games_planned=wanted or None, matches=standings, log=lines[-LOG_LINES:])


def _planned_matches(folder: RunFolder) -> list[PlannedMatch]:
    """Where no plan lists them, as for a plain match, the ratings do once they are written."""
    stored = StoredPlan.read_if_sound(folder.plan_file)
    if stored and stored.commands.matches:
        return stored.commands.matches
    if not stored and not folder.match().terms_file.is_file() and not folder.sound_manifest():
        raise BadFile(folder.path, "is not the folder of a run or a match")
    rated = [match for match in folder.played_matches() if match.ratings_file.exists()]
    return [
        PlannedMatch(
            folder=folder.name_of(match.path),
            challengers=[row.name for row in match.ratings().rows],
            settings=match.ratings().settings,
        )
        for match in rated
    ]
