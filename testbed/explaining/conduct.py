"""How each side treats a concept: who gets it first, how long it is kept, and how it scores."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from testbed.explaining.records import Conduct, FirstHeld
from testbed.explaining.stories import Player, Story

ONE_GAME_OF_A_PAIR = 0.5


def first_held(stories: Sequence[Story]) -> FirstHeld:
    games = Counter(story.first_holder for story in stories)
    return FirstHeld(challenger=games["challenger"], baseline=games["baseline"], neither=games[None])


def lead_in_first_spells(story: Story) -> int:
    """Returns 1 if the challenger has the first spell, -1 if the baseline has it, and else 0."""
    return {"challenger": 1, "baseline": -1, None: 0}[story.first_holder]


def conduct(stories: Sequence[Story], player: Player) -> Conduct:
    def own_result(story: Story) -> float:
        return story.game.result if player == "challenger" else 1 - story.game.result

    spells = [spell for story in stories for spell in story.spells if spell.holder == player]
    return Conduct(
        entered=len(spells),
        given_up=sum(spell.ends_early for spell in spells),
        mean_plies=_mean([spell.plies for spell in spells]),
        score_with=_mean([own_result(story) for story in stories if story.first_holder == player]),
        score_against=_mean([own_result(story) for story in stories if story.first_holder not in (player, None)]),
    )


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
