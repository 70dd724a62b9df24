"""A planned study's answers in sentences, and the names of what it measures."""

from collections.abc import Iterator, Sequence
from typing import assert_never

from testbed.experiment.findings import is_significant
from testbed.experiment.planned.depth import DepthSeries
from testbed.experiment.planned.findings import Findings
from testbed.experiment.planned.importance import Importance
from testbed.experiment.planned.measures import Measure
from testbed.experiment.planned.prediction import PAPERS_BEST, Prediction, Predictor, Target, TargetFindings
from testbed.explaining.records import Measured
from testbed.probing.settings import probe_title
from testbed.report.table import interval, number, p_value

MEASURE_TITLES: dict[Measure, str] = {
    "drop": "Elo drop",
    "at_stake": "Its part at stake",
    "shunning": "Shunning, in games per hundred",
}
TARGET_TITLES: dict[Target, str] = {"drop": "Elo drop", "excess": "Excess", "excess_at_stake": "Excess at stake"}


def predictor_title(predictor: Predictor) -> str:
    probe = probe_title(predictor.probe) if predictor.probe else ""
    settings = "paper's labels" if predictor.probing == "paper" else "as in a gauntlet"
    match predictor.kind:
        case "readable":
            return f"{probe} reads it ({settings})"
        case "lost":
            return f"{probe} loses it ({settings})"
        case "frequency":
            return "Frequency"
        case "extra_error":
            return "Extra error on its positions"
        case "erasure":
            return "Erasure against its control"
        case _:
            assert_never(predictor.kind)


def with_interval(figure: Measured | None, form: str = ".1f") -> str:
    return f"{number(figure.value, form)} ({interval(figure.low, figure.high, form)})" if figure else number(None)


def r_with_interval(r: float | None, low: float | None, high: float | None) -> str:
    return number(None) if r is None else f"{number(r, '.2f')} ({interval(low, high, '.2f')})"


def answers(findings: Findings) -> Iterator[str]:
    """A paragraph for each question that can be answered."""
    if findings.missing:
        count = "One part is" if len(findings.missing) == 1 else f"{len(findings.missing)} parts are"
        yield f"{count} missing, and {findings.missing[0]} is next. A question is answered once it has all its parts."
    if findings.importance:
        yield _which_matter(findings.importance)
    if findings.prediction:
        yield _what_predicts(findings.prediction)
    if findings.in_depth and findings.in_depth["drop"]:
        sentences = map(_in_depth, findings.in_depth["drop"])
        yield " ".join([*sentences, "A slope rests mostly on the depths with the most games."])


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "none"


def _which_matter(importance: Importance) -> str:
    def beyond(measure: Measure, sign: int) -> list[str]:
        outcomes = [(row.concept, row.outcomes[measure]) for row in importance.concepts if measure in row.outcomes]
        return [
            f"`{concept}` {with_interval(outcome.excess)}"
            for concept, outcome in sorted(outcomes, key=lambda named: -sign * named[1].excess.value)
            if is_significant(outcome.p_holm) and sign * outcome.excess.value > 0
        ]

    sentences = [
        f"Of {len(importance.concepts)} concepts, these cost more Elo than losing as much data at random, after Holm's "
        f"correction: {_listed(beyond('drop', 1))}.",
        f"Where they are at stake, these cost more: {_listed(beyond('at_stake', 1))}.",
    ]
    if cheaper := beyond("drop", -1):
        sentences.append(f"These cost less Elo than their dose: {_listed(cheaper)}.")
    if importance.curve:
        sentences.append(f"Halving the data at random costs {with_interval(importance.curve.per_halving)} Elo.")
    return " ".join(sentences)


def _r(prediction: Prediction) -> str:
    return f"r = {r_with_interval(prediction.r, prediction.r_low, prediction.r_high)}"


def _predicting(predictions: Sequence[Prediction]) -> str:
    named = [f"{predictor_title(each.predictor)}, {_r(each)}" for each in predictions if _holds(each.p_holm)]
    return "; ".join(named) or "none"


def _what_predicts(by_target: dict[Target, TargetFindings]) -> str:
    of_drop, of_excess = by_target["drop"].predictions, by_target["excess"].predictions
    if all(each.r is None for each in of_excess):
        return "There are too few concepts to say what predicts importance."
    sentences = []
    for each in of_drop:
        if each.predictor == PAPERS_BEST and each.r is not None and each.p is not None:
            outcome = "confirmed" if each.r > 0 and is_significant(each.p) else "not confirmed"
            sentences.append(
                f"The paper's claim is {outcome}: what the neural probe loses goes with the Elo drop at {_r(each)}, "
                f"with p {'' if each.p < 0.001 else '= '}{p_value(each.p)}."
            )
    adding = [predictor_title(each.predictor) for each in of_drop if _holds(each.beyond_frequency_p_holm)]
    at_stake = by_target["excess_at_stake"].predictions
    sentences += [
        f"After Holm's correction, these predict the excess: {_predicting(of_excess)}.",
        f"These add to frequency alone: {'; '.join(adding) or 'none'}.",
        f"In an exploratory test, these predict the excess at stake: {_predicting(at_stake)}.",
    ]
    if ceiling := by_target["excess"].ceiling:
        reach = r_with_interval(ceiling.r, ceiling.r_low, ceiling.r_high)
        sentences.append(f"Our own noise would hold a perfect predictor of the excess to r = {reach}.")
    return " ".join(sentences)


def _holds(p: float | None) -> bool:
    return p is not None and is_significant(p)


def _in_depth(series: DepthSeries) -> str:
    outcome = "changes" if _holds(series.per_ply_p_holm) else "is not shown to change"
    sentence = f"Depth {outcome} what `{series.concept}` costs: {with_interval(series.per_ply)} Elo for each ply."
    if series.at_papers_depths:
        sentence += f" At the paper's depths it costs {with_interval(series.at_papers_depths)}."
    if series.change:
        sentence += f" That differs from its cost at the study's depth by {with_interval(series.change)}."
    return sentence
