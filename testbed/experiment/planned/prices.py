"""What a study of edits found for each concept beside its cost: its worth, and the cost by a parabola."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from testbed.base.records import Record
from testbed.experiment.arms import Comparison
from testbed.experiment.findings import Findings
from testbed.experiment.planned.plan import Part, StudyPlan
from testbed.experiment.planned.records import Parts
from testbed.experiment.planned.trials import trial_of
from testbed.stats.estimate import Estimate
from testbed.stats.seeds import BySeed, Noise
from testbed.worth.records import Edit, Worth


class Price(Record):
    """All but the worth is None for a concept that had too little of it to take away."""

    concept: str
    is_sham: bool
    worth: Worth
    left: float | None  # of the worth, after the edit
    cost: Estimate | None
    by_parabola: Estimate | None  # None without shifts
    games_saved: float | None  # how many times as many games direct play needs, to be as precise as the parabola


def prices_of(plan: StudyPlan, parts: Parts, found: Findings | None) -> list[Price]:
    contrasts, prices = {each.concept: each for each in found.contrasts} if found else {}, []
    for concept in plan.concepts:
        result, contrast = parts[plan.concept_part(concept).name], contrasts.get(concept)
        assert result.worth
        cost, by_parabola, saved = contrast.cost if contrast else None, None, None
        if found and contrast and cost and (shifted := plan.shift_parts.get(concept)):
            by_parabola = _parabola(plan, parts, shifted, _shift(result.edits), found.noise.elo)
            games = sum(match.games for match in plan.matches(shifted))
            saved = by_parabola and contrast.games / games * (cost.half_width / by_parabola.half_width) ** 2
        prices.append(
            Price(
                concept=concept,
                is_sham=concept in plan.terms.shams,
                worth=result.worth,
                left=fmean(edit.after for edit in result.edits) if result.edits else None,
                cost=cost,
                by_parabola=by_parabola,
                games_saved=saved,
            )
        )
    return prices


def _shift(edits: Sequence[Edit]) -> float:
    return fmean(edit.after - edit.before for edit in edits)


def _parabola(plan: StudyPlan, parts: Parts, part: Part, shift: float, noise: Noise | None) -> Estimate | None:
    """Returns the drop at that shift, on the parabola through the unedited net and the two shifted ones."""
    trial = trial_of(plan, parts, Comparison(part.arms[0].concept, part.arms[0].name, ()), [part])
    elos = [elo for arm in part.arms if (elo := trial.figures(arm.name).get("elo"))]
    reached = np.array([_shift(parts[part.name].edits[place::2]) for place in range(2)])
    if len(elos) < 2 or not shift or not reached[0] > 0 > reached[1]:
        return None
    weights = np.linalg.solve([reached, reached**2], [shift, shift**2])
    return -BySeed.contrast(elos, weights.tolist()).estimate(noise)
