"""An experiment's matches: one for each seed, and as many again for each concept with openings of its own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.experiment.arms import OTHER_SEED
from testbed.experiment.nets import Nets
from testbed.experiment.plan import Plan
from testbed.experiment.results import Matches
from testbed.experiment.run_folder import RunFolder
from testbed.jobs.targeted_book import BOOK_FILE, FindTargetedOpenings
from testbed.matches.ratings import MatchResult
from testbed.runtime.local import Runtime
from testbed.runtime.match_request import MatchRequest

# For each concept, a book for each seed.
TargetedBooks = Mapping[str, Sequence[Path]]


def find_targeted_books(plan: Plan, runtime: Runtime) -> TargetedBooks:
    books: dict[str, list[Path]] = {}
    for concept in plan.concepts if plan.profile.is_targeted else ():
        label, openings = f"the book for {concept.name}", plan.profile.match.games // 2
        jobs = [
            FindTargetedOpenings(label=label, concept=concept.text, openings=openings, part=part)
            for part in range(plan.profile.seeds)
        ]
        books[concept.name] = [runtime.run_one(job).folder / BOOK_FILE for job in jobs]
    return books


def play_matches(
    plan: Plan, runtime: Runtime, nets: Nets, books: TargetedBooks, folder: RunFolder
) -> tuple[Matches, int]:
    """The ratings, and the number of games that were played before this command."""
    parts = range(plan.profile.seeds)
    ordinary = [runtime.play(_ordinary(plan, nets, part), folder.match(part).path) for part in parts]
    targeted: dict[str, list[MatchResult]] = {
        concept: [
            runtime.play(_targeted(plan, nets, part, concept, by_seed[part]), folder.match(part, concept).path)
            for part in parts
        ]
        for concept, by_seed in books.items()
    }
    reused = sum(match.games_reused for by_seed in (ordinary, *targeted.values()) for match in by_seed)
    return Matches(ordinary, targeted), reused


def _ordinary(plan: Plan, nets: Nets, part: int) -> MatchRequest:
    """Each seed has openings of its own, so that the seeds are independent in their games too."""
    seed = plan.seeds[part]
    players: dict[str, Path | None] = dict(nets.of_seed(seed))
    if OTHER_SEED in plan.challengers(part):
        players[OTHER_SEED] = nets.of_seed(seed + 1)[plan.method.baseline]
    return MatchRequest(nets=players, settings=plan.profile.match, book=plan.profile.book_file, part=part)


def _targeted(plan: Plan, nets: Nets, part: int, concept: str, book: Path) -> MatchRequest:
    files = nets.of_seed(plan.seeds[part])
    names = [plan.method.baseline, *plan.challengers(part, concept)]
    return MatchRequest(nets={name: files[name] for name in names}, settings=plan.profile.match, book=book)
