"""From a judgement to its explanation: each challenger's row, its excess over its control, and boards."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from testbed.board.positions import join, to_fens
from testbed.explaining.boards import NetPair, find_examples
from testbed.explaining.games import game_texts, nets_of
from testbed.explaining.judging import Judgement
from testbed.explaining.misjudging import misjudgements
from testbed.explaining.records import (
    Conduct,
    Decision,
    Excess,
    ExplainedRow,
    Explanation,
    FirstHeld,
    Measure,
    TrainingNoise,
)
from testbed.explaining.searching import SearchAll, referee_for
from testbed.explaining.traces import ConceptTrace, Player
from testbed.nnue.inference import Evaluator
from testbed.stats.estimate import Estimate
from testbed.stats.seeds import BySeed

MOST_GAMES_FOR_BOARDS = 1000


def explanation_of(judged: Judgement, noise: TrainingNoise, search: SearchAll) -> Explanation:
    concept = judged.question.concept
    shown = [name for name in judged.figures if name not in judged.question.controls.values()]
    limits = {trace.game.limit for by_seed in judged.traces.values() for own in by_seed for trace in own}
    return Explanation(
        concept=concept.name,
        definition=concept.text.definition,
        has_owner=concept.has_owner,
        seeds=len(judged.question.matches),
        scale=judged.together.scale if judged.together else None,
        referee=sorted({referee_for(limit).limit for limit in limits}),
        training_noise=noise,
        controls=list(judged.question.controls.values()),
        rows=_rows(judged, noise, search) if judged.figures else [],
        excesses=excesses(judged, noise),
        decisions=[decision for name in shown for decision in _decisions(judged, name)],
        message=judged.message,
    )


def excesses(judged: Judgement, noise: TrainingNoise) -> list[Excess]:
    """Returns one for each challenger that has a control, if both have figures."""

    def excess(name: str, control: str, measure: Measure) -> Estimate:
        difference = BySeed.contrast([judged.figures[net][measure] for net in (name, control)], [1, -1])
        return difference.estimate(noise.of(measure))

    return [
        Excess(
            name=name,
            control=control,
            at_stake=excess(name, control, "at_stake"),
            elsewhere=excess(name, control, "elsewhere"),
            first_held=excess(name, control, "first_held"),
            covers_training=noise.at_stake is not None or len(judged.question.matches) > 1,
        )
        for name, control in judged.question.controls.items()
        if {name, control} <= judged.figures.keys()
    ]


def _rows(judged: Judgement, noise: TrainingNoise, search: SearchAll) -> list[ExplainedRow]:
    concept, matches = judged.question.concept, judged.question.matches
    by_match = [[trace for own in of_seed for trace in own] for of_seed in zip(*judged.traces.values(), strict=True)]
    having = [[(trace.game.opening, trace.quiet_with) for trace in of_match] for of_match in by_match]
    lacking = [[(trace.game.opening, trace.quiet_without) for trace in of_match] for of_match in by_match]
    picks, rows = list(zip(having, lacking, strict=True)), []
    for name, figures in judged.figures.items():
        traces = [trace for own in judged.traces[name] for trace in own]
        estimates = {measure: figure.estimate(noise.of(measure)) for measure, figure in figures.items()}
        at_stake, elsewhere, beyond_share = estimates["at_stake"], estimates["elsewhere"], estimates["beyond_share"]
        with_concept, without_concept = misjudgements(name, concept, matches, picks, search)
        row = ExplainedRow(
            name=name,
            concept=concept.name,
            games=len(traces),
            plies_share=sum(trace.plies_at_stake for trace in traces) / sum(trace.plies for trace in traces),
            elo=estimates["elo"].value,
            at_stake=at_stake.value,
            at_stake_low=at_stake.low,
            at_stake_high=at_stake.high,
            elsewhere=elsewhere.value,
            elsewhere_low=elsewhere.low,
            elsewhere_high=elsewhere.high,
            beyond_share=beyond_share.value,
            beyond_share_low=beyond_share.low,
            beyond_share_high=beyond_share.high,
            beyond_share_p=beyond_share.p,
            first_held=first_held(traces),
            challenger=_conduct(traces, "challenger"),
            baseline=_conduct(traces, "baseline"),
            with_concept=with_concept,
            without_concept=without_concept,
        )
        rows.append(row)
    return rows


def first_held(traces: Sequence[ConceptTrace]) -> FirstHeld:
    games = Counter(trace.first_holder for trace in traces)
    return FirstHeld(challenger=games["challenger"], baseline=games["baseline"], neither=games[None])


def _conduct(traces: Sequence[ConceptTrace], player: Player) -> Conduct:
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


def _decisions(judged: Judgement, name: str) -> list[Decision]:
    """Returns boards from the games of this challenger's first seed."""
    match, traces = judged.question.matches[0], judged.traces[name][0]
    if not (nets := nets_of(match, name)):
        return []
    traces = traces[:MOST_GAMES_FOR_BOARDS]
    having, deciding = join([trace.quiet_with for trace in traces]), join([trace.decisions for trace in traces])
    examples = find_examples(judged.question.concept, having, NetPair(Evaluator(nets[0]), Evaluator(nets[1])), deciding)
    games = {fen: trace.game.number for trace in traces for fen in to_fens(join([trace.quiet_with, trace.decisions]))}
    texts = game_texts(match, [games[example.fen] for example in examples])
    return [Decision(**example.set_fields(), name=name, part=0, pgn=texts[games[example.fen]]) for example in examples]
