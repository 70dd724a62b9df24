"""A planned study's parts, as the analysis takes them."""

import itertools
from collections.abc import Sequence

from testbed.experiment.analysis import Trial
from testbed.experiment.arms import Comparison
from testbed.experiment.match_summary import Replicate
from testbed.experiment.planned.plan import Part, StudyPlan
from testbed.experiment.planned.records import Parts, StoredSummary
from testbed.explaining.judging import Figures
from testbed.stats.sample_mean import MeanWithError
from testbed.stats.seeds import BySeed


def trial_of(plan: StudyPlan, results: Parts, comparison: Comparison, parts: Sequence[Part]) -> Trial:
    """`parts` are those that have the comparison's nets."""
    seeds, arms = plan.settings.all_seeds, {arm.name: arm for part in parts for arm in part.arms}
    against_regular: dict[tuple[str, int], StoredSummary] = {}
    shares: dict[tuple[str, int], float] = {}
    matches = []
    for part in parts:
        result = results[part.name]
        pairings = [(match, name) for match in plan.matches(part) for name in match.challengers]
        for (match, name), stored in zip(pairings, result.matches, strict=True):
            against_regular.setdefault((name, match.seed), stored)
            matches.append((match.seed, stored.summary(match.settings, match.part)))
        shares |= dict(
            zip(itertools.product((arm.name for arm in part.arms), seeds), result.removed_shares, strict=False)
        )
    replicates = [
        Replicate(
            against_regular[comparison.arm, seed].baseline,
            {name: against_regular[name, seed].challenger for name in arms},
            [match for of_seed, match in matches if of_seed == seed],
            {name: shares[name, seed] for name in arms if shares},
        )
        for seed in seeds
    ]
    # A control is judged on the concept in question, and any other net on its own.
    around = {
        name: _figures(
            [against_regular[name, seed] for seed in seeds], comparison.concept if arm.is_control else arm.concept
        )
        for name, arm in arms.items()
    }
    return Trial(comparison, replicates, around, is_sham=comparison.concept in plan.terms.shams)


def _figures(by_seed: Sequence[StoredSummary], concept: str) -> Figures:
    """Returns the measures that every seed's match gives."""
    judged, openings = [match.judged.get(concept, {}) for match in by_seed], len(by_seed[0].half_points)
    return {
        measure: BySeed.of(MeanWithError(each[measure].value, each[measure].error, openings) for each in judged)
        for measure in judged[0]
        if all(measure in each for each in judged)
    }
