"""From a judgement to its explanation: each challenger's row, its excess over its control, and its worst moves."""

from collections.abc import Sequence
from functools import partial

from testbed.engine.nets import CLASSICAL
from testbed.explaining.conduct import conduct, first_held
from testbed.explaining.decisions import BOARDS, Mistake, costliest_moves
from testbed.explaining.games import game_texts
from testbed.explaining.judging import Judgement
from testbed.explaining.misjudging import RefereedPositions, StaticValues, misjudgement, refereed
from testbed.explaining.records import Decision, Excess, ExplainedRow, Explanation, Measure, TrainingNoise
from testbed.explaining.searching import SearchAll, Searcher
from testbed.explaining.stakes import Stakes
from testbed.matches.folder import MatchFolder
from testbed.stats.estimate import Estimate


def explanation_of(judged: Judgement, noise: TrainingNoise, search: SearchAll) -> Explanation:
    concept = judged.question.concept
    return Explanation(
        concept=concept.name,
        definition=concept.text.definition,
        has_owner=concept.has_owner,
        seeds=len(judged.question.matches),
        scale=judged.together.scale if judged.together else None,
        training_noise=noise,
        controls=list(judged.question.controls.values()),
        rows=_rows(judged, noise, search) if judged.figures else [],
        excesses=excesses(judged, noise),
        decisions=_decisions(judged, judged.together, search) if judged.together else [],
        message=judged.message,
    )


def excesses(judged: Judgement, noise: TrainingNoise) -> list[Excess]:
    """Returns one for each challenger that has a control, if both have figures."""

    def excess(name: str, control: str, measure: Measure) -> Estimate:
        own, controls = judged.figures[name][measure], [judged.figures[control][measure]]
        return own.minus(controls).estimate(noise.of(measure))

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
    by_match = [[story for own in of_seed for story in own] for of_seed in zip(*judged.stories.values(), strict=True)]
    having = [refereed(((s.game.opening, s.quiet_with) for s in of_match), search) for of_match in by_match]
    lacking = [refereed(((s.game.opening, s.quiet_without) for s in of_match), search) for of_match in by_match]
    rows = []
    for name, figures in judged.figures.items():
        stories = [story for own in judged.stories[name] for story in own]
        estimates = {measure: figure.estimate(noise.of(measure)) for measure, figure in figures.items()}
        at_stake, elsewhere, beyond_share = estimates["at_stake"], estimates["elsewhere"], estimates["beyond_share"]
        row = ExplainedRow(
            name=name,
            concept=concept.name,
            games=len(stories),
            plies_share=sum(story.plies_at_stake for story in stories) / sum(story.plies for story in stories),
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
            first_held=first_held(stories),
            challenger=conduct(stories, "challenger"),
            baseline=conduct(stories, "baseline"),
            with_concept=misjudgement(_static_values(name, matches, having), concept if concept.has_owner else None),
            without_concept=misjudgement(_static_values(name, matches, lacking), None),
        )
        rows.append(row)
    return rows


def _static_values(
    name: str, matches: Sequence[MatchFolder], samples: Sequence[RefereedPositions]
) -> list[StaticValues]:
    """Returns nothing if either side plays with the hand-written evaluation."""
    values = []
    for match, sample in zip(matches, samples, strict=True):
        terms = match.terms()
        challenger, baseline = (match.kept_net(terms.nets[player]) for player in (name, terms.baseline))
        if challenger and baseline:
            values.append(StaticValues.of(sample, challenger, baseline))
    return values


def _baseline_at(match: MatchFolder, limit: str) -> Searcher:
    terms = match.terms()
    sha256 = terms.nets[terms.baseline]
    searcher = partial(Searcher, f"{sha256} {limit}", limit=limit, options={**terms.options, "hash": str(terms.hash)})
    if sha256 == CLASSICAL:
        return searcher("classical")
    return searcher(match.net_file(sha256) if match.net_file(sha256) in match.result_files() else "official")


def _decisions(judged: Judgement, together: Stakes, search: SearchAll) -> list[Decision]:
    """Returns the costliest moves of each challenger that is no control. One curve serves all, so costs compare."""
    question, decisions, start = judged.question, [], 0
    for name, by_seed in judged.stories.items():
        own = []
        for part, (match, stories) in enumerate(zip(question.matches, by_seed, strict=True)):
            gains = together.gains[start : start + len(stories)]
            start += len(stories)
            if name in judged.figures and name not in question.controls.values():
                mistakes = costliest_moves(stories, gains, together.scale, partial(_baseline_at, match), search)
                texts = game_texts(match, [mistake.played.game.number for mistake in mistakes])
                own += [_decision(name, part, mistake, texts[mistake.played.game.number]) for mistake in mistakes]
        decisions += sorted(own, key=lambda decision: -decision.cost)[:BOARDS]
    return decisions


def _decision(name: str, part: int, mistake: Mistake, pgn: str) -> Decision:
    return Decision(
        name=name,
        part=part,
        fen=mistake.played.fen,
        played=mistake.played.move,
        baselines_move=mistake.baselines.move,
        value_played=mistake.played.value,
        value_baselines=mistake.baselines.value,
        cost=mistake.cost,
        result=mistake.played.game.result,
        pgn=pgn,
    )
