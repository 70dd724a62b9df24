"""How each side treats a concept: who gets it first, how long it is kept, and how it scores."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from testbed.explaining.records import Conduct, FirstHeld
from testbed.explaining.traces import ConceptTrace, Player

ONE_GAME_OF_A_PAIR = 0.5


def first_held(traces: Sequence[ConceptTrace]) -> FirstHeld:
    games = Counter(trace.first_holder for trace in traces)
    return FirstHeld(challenger=games["challenger"], baseline=games["baseline"], neither=games[None])


def lead_in_first_presences(trace: ConceptTrace) -> int:
    """Returns 1 if the challenger has the concept first, -1 if the baseline has it, and else 0."""
    return {"challenger": 1, "baseline": -1, None: 0}[trace.first_holder]


def conduct(traces: Sequence[ConceptTrace], player: Player) -> Conduct:
    def own_result(trace: ConceptTrace) -> float:
        return trace.game.result if player == "challenger" else 1 - trace.game.result

    presences = [presence for trace in traces for presence in trace.presences if presence.holder == player]
    return Conduct(
        entered=len(presences),
        given_up=sum(presence.ends_early for presence in presences),
        mean_plies=_mean([presence.plies for presence in presences]),
        score_with=_mean([own_result(trace) for trace in traces if trace.first_holder == player]),
        score_against=_mean([own_result(trace) for trace in traces if trace.first_holder not in (player, None)]),
    )


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
