"""The hypotheses that a plan named beforehand, and which of them held."""

from collections.abc import Sequence

from testbed.base.records import flat
from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.planned.hypotheses import PARABOLA_MARGIN, Claim, Hypothesis
from testbed.report.parts import Part, Section
from testbed.report.sections.costs import NOT_A_COST
from testbed.report.table import Columns, Table, number, p_value, tabulate, with_interval

_WORDING: dict[Claim, str] = {
    "costs_at_stake": "{concept} loses more than the controls in the moves around it",
    "costs_whole_games": "{concept} costs more than its control, over whole games",
    "costs_more": "{concept} costs more than {than}",
    "follows_outside": "The costs follow the outside figures in their order",
    "follows_better": "They do so better than the costs of retraining",
    "parabola": f"Two large shifts and a parabola give the cost to within {PARABOLA_MARGIN} Elo",
    "worth_and_frequency": "The worth, and how often a move changes the concept, predict the cost",
    "probe_accuracy": "The neural probe's accuracy in the unedited net predicts the cost",
    "probe_loss_of_six": "The accuracy that the neural probe loses predicts the drop, for the paper's six concepts",
    "probe_loss": "The accuracy that the neural probe loses predicts the drop, for all concepts",
    "absolute_probe_change": "The size of the change in that accuracy predicts the drop",
    "extra_error": "The restricted net's extra error predicts the drop",
}


def _parts(findings: StudyFindings) -> list[Part]:
    return [hypotheses_table(findings.hypotheses)] if findings.hypotheses else []


SECTION = Section("The plan's hypotheses", _parts, tables=("hypotheses",))


def answer(findings: StudyFindings) -> str:
    if not (named := findings.hypotheses):
        return ""
    return f"Of the {len(named)} hypotheses in the plan, {sum(each.holds for each in named)} held."


def hypotheses_table(hypotheses: Sequence[Hypothesis]) -> Table:
    def figure(each: Hypothesis) -> str:
        if each.concept or each.claim == "parabola":
            return f"{with_interval(each.figure)} Elo"
        return f"r {'higher by' if each.claim == 'follows_better' else '='} {with_interval(each.figure, '.2f')}"

    def miss(each: Hypothesis) -> str:
        return f"{number(each.leave_one_out_error)} (mean: {number(each.error_of_mean)})" if each.error_of_mean else ""

    columns: Columns[Hypothesis] = {
        "Hypothesis": lambda each: _WORDING[each.claim].format(concept=each.concept, than=each.than),
        "Held": lambda each: "yes" if each.holds else "no",
        "Figure (95%)": figure,
        "Corrected p": lambda each: p_value(each.p_holm),
        "Misses by": miss,
    }
    note = (
        "Holm's correction covers the whole table. The last column says by how many Elo a predictor misses a concept "
        "that was left out of its fit, and by how many the plain mean of the other concepts does."
    )
    if any(each.claim == "costs_at_stake" for each in hypotheses):
        note += f" {NOT_A_COST}"
    return tabulate("hypotheses", "What the plan predicted", hypotheses, columns, flat, note, labels=2)
