"""The search for traits that two nets value differently. It narrows the best simple ones, a condition at a time."""

from collections.abc import Sequence

from testbed.base.threads import stop_if_cancelled
from testbed.diagnosing.gaps import Gaps, Valued
from testbed.diagnosing.traits import CIRCUMSTANCES, PIECES, Trait, TraitCounter

MOST_CONDITIONS = 3
NARROWED_FOR_A_PIECE = 2  # of the traits with one condition
NARROWED_IN_ALL = 6
TRAITS_FOR_A_PIECE = 5  # that are found

# A further condition must explain this many times as much, or else it only makes the name longer.
PRICE_OF_A_CONDITION = 1.05
PRICE_OF_A_CIRCUMSTANCE = 1.15


def price_of(trait: Trait) -> float:
    circumstances = sum(condition in CIRCUMSTANCES for condition in trait.conditions)
    return PRICE_OF_A_CIRCUMSTANCE**circumstances * PRICE_OF_A_CONDITION ** (len(trait.conditions) - circumstances)


def _best(traits: Sequence[Trait], merits: dict[Trait, float], for_a_piece: int) -> list[Trait]:
    """Returns the best of these in their order, with at most so many for each kind of piece."""
    chosen: list[Trait] = []
    for trait in sorted(traits, key=lambda trait: -merits[trait]):
        if sum(other.piece == trait.piece for other in chosen) < for_a_piece:
            chosen.append(trait)
    return chosen


def promising_traits(valued: Valued, counter: TraitCounter) -> list[Trait]:
    """Returns the traits that explain most of the gap between the nets, a few for each kind of piece."""
    gaps = Gaps(valued)
    merits: dict[Trait, float] = {}

    def weigh(traits: Sequence[Trait]) -> None:
        for trait in traits:
            stop_if_cancelled()
            if trait not in merits:
                merits[trait] = gaps.explained_by(counter.balance(trait)) / price_of(trait)

    parents = [Trait(piece) for piece in PIECES]
    weigh(parents)
    for _ in range(MOST_CONDITIONS):
        children = list(dict.fromkeys(child for parent in parents for child in parent.narrowed()))
        weigh(children)
        parents = _best(children, merits, NARROWED_FOR_A_PIECE)[:NARROWED_IN_ALL]
    return _best(list(merits), merits, TRAITS_FOR_A_PIECE)
