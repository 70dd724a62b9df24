"""Level positions in which the choice of a move decides who has a concept. A worth is measured on their outcomes."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.base import progress, seeds
from testbed.base.errors import UserError
from testbed.base.threads import stream_map
from testbed.board.outcomes import Outcomes
from testbed.board.positions import PIECES, Positions, in_check, join, net_view_keys
from testbed.concepts.catalogue import Concept
from testbed.concepts.targets import Target
from testbed.generation.data import NARROW_PLAYER
from testbed.generation.playouts import play_outs
from testbed.generation.sampling import CANDIDATES
from testbed.nnue.architecture import INTERNAL_PAWN
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net

Numbers = NDArray[np.int64]
Subject = Concept | Target

MATERIAL = (1, 3, 3, 5, 9)
LEVEL = 1.5  # pawns; where a game is decided anyway, no choice matters
MOST_OF_A_KIND = 3  # of a position's outcomes that are alike in the concept; further ones add little
BLOCK = 15_000  # positions
COUNTED_GAMES = 1000
FIRST_TRIED = 8  # a concept that is common enough looks only at one position in so many


@dataclass(frozen=True)
class Effort:
    """A search ends for a concept once it has so many positions, and for all after so many games."""

    positions: int
    from_a_game: int
    games: int


MEASURING = Effort(positions=6000, from_a_game=3, games=6000)
ASKING = Effort(positions=2000, from_a_game=3, games=3000)  # for values that take a search each
GLANCING = Effort(positions=300, from_a_game=3, games=300)


def material_of(positions: Positions) -> Numbers:
    """Returns White's lead, counted 1-3-3-5-9."""
    lead = np.zeros(len(positions), np.int64)
    for piece, pawns in zip(PIECES, MATERIAL, strict=False):
        whites, blacks = (np.bitwise_count(positions[piece] & positions[side]) for side in ("white", "black"))
        lead += pawns * (whites.astype(np.int64) - blacks)
    return lead


def has_owner(subject: Subject) -> bool:
    return isinstance(subject, Target) or subject.has_owner


def balance_of(subject: Subject, positions: Positions) -> Numbers:
    """Returns how much more of it White has than Black. A concept that no side owns gives 1 where it holds."""
    return (subject.lead(positions) if isinstance(subject, Target) else subject.balance(positions)).astype(np.int64)


@dataclass(frozen=True)
class Choices:
    """One subject's outcomes. Each array has an entry for each of them."""

    places: Numbers  # among the outcomes of all subjects
    roots: Numbers  # the place of the position that it came from
    balance: Numbers


@dataclass(frozen=True)
class ChoiceSample:
    """Positions, with a narrow net's value as their score, and the outcomes of their moves that are needed."""

    roots: Positions
    outcomes: Positions
    choices: Mapping[str, Choices]  # by their subject's name


def _ranks(groups: Numbers) -> Numbers:
    """Returns how many earlier entries each has in its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


@dataclass(frozen=True)
class _Options:
    """The outcomes of some positions that are within a pawn of their material, in a random order within each."""

    roots: Positions
    outcomes: Positions
    parents: Numbers
    keeps_material: NDArray[np.bool_]

    @staticmethod
    def of(roots: Positions) -> "_Options":
        found = Outcomes.of(roots)
        change = np.abs(material_of(found.settled) - material_of(roots)[found.parents])
        near = np.flatnonzero(change <= 1)
        luck = seeds.lottery(found.settled["move"][near] + roots["white"][found.parents[near]], 0, "outcomes")
        near = near[np.argsort(found.parents[near] + luck)]
        return _Options(roots, found.settled.take(near), found.parents[near], change[near] == 0)

    def choices(self, subject: Subject, effort: Effort, of_first: int) -> Choices:
        """Looks only at so many of the positions."""
        places = np.arange(np.searchsorted(self.parents, of_first))
        balance = balance_of(subject, self.outcomes[: len(places)])
        if not has_owner(subject):  # its lead must be the same on both sides of the choice
            places, balance = places[self.keeps_material[places]], balance[self.keeps_material[places]]
        parents = self.parents[places]
        deciding = np.unique(parents[1:][(np.diff(parents) == 0) & (np.diff(balance) != 0)])
        deciding = deciding[_ranks(self.roots["game"][deciding].astype(np.int64)) < effort.from_a_game]
        kept = np.flatnonzero(np.isin(parents, deciding))
        kept = kept[_ranks((parents[kept] << 32) + balance[kept]) < MOST_OF_A_KIND]
        return Choices(places[kept], parents[kept], balance[kept])


def generated_games(seed: int, purpose: str, games: int, jobs: int) -> Generator[Positions, None, None]:
    """Yields the positions of quick games, a hundred games at a time."""
    player = Evaluator(read_net(NARROW_PLAYER))
    with closing(play_outs(player, seeds.derive(seed, purpose), games, CANDIDATES, np.copy, jobs)) as played:
        yield from map(join, played)


def games_in(sample: Positions) -> list[Positions]:
    """Returns a user's positions in blocks of whole games."""
    by_game = sample.take(np.argsort(seeds.scramble(sample["game"]), kind="stable"))
    starts = np.flatnonzero(by_game["game"][1:] != by_game["game"][:-1]) + 1
    return np.split(by_game, starts[np.flatnonzero(np.diff(starts // BLOCK)) + 1])


def unseen_choices(subjects: Sequence[Subject], effort: Effort, jobs: int) -> ChoiceSample:
    """Returns the choices on which a worth is measured by default. No net has trained on their games."""
    with closing(generated_games(0, "worth", effort.games, jobs)) as games:
        return find_choices(subjects, games, effort, jobs)


def check_occurs(concept: Concept) -> None:
    """Looks at few games, so that the answer comes at once. A concept that they never show is too rare to measure."""
    with closing(generated_games(0, "worth", GLANCING.games, 1)) as games:
        seen, holding = 0, 0
        for block in games:
            seen, holding = seen + len(block), holding + int(concept(block).sum())
            if 0 < holding < seen:
                return
    raise UserError(f"{concept.name} holds in {'all' if holding else 'none'} of {seen:,} positions, so it has no worth")


def changing_share(concept: Concept) -> float:
    """Returns the share of the moves of generated games that change who has the concept."""
    games = join(list(generated_games(0, "worth", COUNTED_GAMES, 1)))
    return float(np.mean(np.diff(concept.balance(games))[games["game"][1:] == games["game"][:-1]] != 0))


def find_choices(subjects: Sequence[Subject], games: Iterable[Positions], effort: Effort, jobs: int) -> ChoiceSample:
    """A subject's positions depend neither on the net that is measured, nor on the other subjects."""
    judge = Evaluator(read_net(NARROW_PLAYER))

    def options_in(block: Positions) -> _Options:
        block = block.compress(~in_check(block))
        block["score"] = judge.values(block).clip(-30_000, 30_000)
        level = block.compress(np.abs(block["score"]) <= LEVEL * INTERNAL_PAWN)
        # All subjects take a game's positions in one random order, so that they share many.
        return _Options.of(level.take(np.argsort(seeds.lottery(net_view_keys(level), 0, "roots"), kind="stable")))

    roots, outcomes, found = list[Positions](), list[Positions](), [list[Choices]() for _ in subjects]
    counts, first_root, first_place = [0] * len(subjects), 0, 0
    wanted = effort.positions * len(subjects)
    with (
        closing(stream_map(options_in, games, jobs - 1)) as blocks,
        progress.task("Finding choices", wanted, "positions") as task,
    ):
        for options in blocks:
            new = {
                number: _choices_in(options, subject, effort)
                for number, subject in enumerate(subjects)
                if counts[number] < effort.positions
            }
            needed = np.unique(np.concatenate([each.places for each in new.values()]))
            for number, each in new.items():
                places = first_place + np.searchsorted(needed, each.places)
                found[number].append(Choices(places, first_root + each.roots, each.balance))
                counts[number] += len(np.unique(each.roots))
            roots.append(options.roots)
            outcomes.append(options.outcomes.take(needed))
            first_root, first_place = first_root + len(options.roots), first_place + len(needed)
            task.advance(sum(min(count, effort.positions) for count in counts) - task.done)
            if task.done == wanted:
                break
    choices = [Choices(*map(np.concatenate, zip(*(vars(each).values() for each in own), strict=True))) for own in found]
    names = [subject.name for subject in subjects]
    return ChoiceSample(join(roots), join(outcomes), dict(zip(names, choices, strict=True)))


def _choices_in(options: _Options, subject: Subject, effort: Effort) -> Choices:
    """A concept that moves often change needs few of the positions, which spares a slow Python function most."""
    few = options.choices(subject, effort, len(options.roots) // FIRST_TRIED)
    games = len(np.unique(options.roots["game"]))
    is_common = len(np.unique(few.roots)) >= games * effort.from_a_game / 4
    return few if is_common else options.choices(subject, effort, len(options.roots))
