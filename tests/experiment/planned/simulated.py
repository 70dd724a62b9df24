"""Fills a study's folder with invented parts whose truth is known."""

import numpy as np

from testbed.concepts.starving import LeanestInput
from testbed.diagnosing.jobs import FirstFinding
from testbed.engine.install import EngineBuild
from testbed.experiment.planned.records import PartResult, Predictors, ProbeAccuracies, StoredMean, StoredSummary
from testbed.probing.settings import PAPER_PROBES
from testbed.stats.dose import halvings

PER_HALVING = 12


def simulate(plan, folder, excess, per_ply, per_halving=PER_HALVING, seed=0):
    """`excess` and `per_ply` are in Elo, by concept. Only what the neural probe loses follows the excess."""
    chance = np.random.default_rng(seed)
    shares = dict(zip(plan.concepts, chance.uniform(0.02, 0.35, len(plan.concepts)), strict=True))

    def played(name, games, drop, at_stake):
        def match(seed):
            wins = chance.random((games // 2, 2)) < 1 / (1 + 10 ** (drop / 400))
            error = 170 / games**0.5
            judged = {
                concept: {
                    "at_stake": StoredMean(value=chance.normal(-own, error), error=error),
                    "first_held": StoredMean(value=chance.normal(-own / 200, error / 300), error=error / 300),
                }
                for concept, own in at_stake.items()
            }
            digits = "".join(map(str, 2 * wins.sum(axis=1)))
            return StoredSummary(
                seed=seed,
                baseline=str(seed),
                challenger=f"{name}{seed}",
                games_sha256="",
                half_points=digits,
                judged=judged,
            )

        return [match(seed) for seed in plan.settings.all_seeds]

    def probes(concept):
        def accuracies(probe):
            regular = chance.uniform(0.7, 0.9)
            lost = chance.normal(0.02, 0.005) + (excess.get(concept, 0) / 400 if probe == "mlp" else 0)
            return ProbeAccuracies(probe=probe, regular=3 * [regular], restricted=3 * [regular - lost])

        return [accuracies(probe) for probe in PAPER_PROBES]

    folder.claim(plan)
    for part in plan.parts:
        (arm,) = part.arms
        concept, plies = arm.concept, part.match.depths[0] - plan.depth
        share = arm.share if arm.is_control else shares[concept]
        of_dose = per_halving * float(halvings(share))
        own = excess.get(concept, 0) + plies * per_ply.get(concept, 0)
        predictors = None
        if part.has_predictors:
            predictors = Predictors(
                papers_probes=probes(concept),
                profiles_probes=probes(concept),
                leanest_input=LeanestInput(piece="rook", squares=("a7", "h7"), share_left=0.5),
                diagnoses=[FirstFinding(concept=concept if concept in excess else None, name=None)] * 3,
                regular_error=3 * [0.002],
                restricted_error=3 * [chance.uniform(0.002, 0.003)],
                erasure=played("erased", plan.terms.erasure_games, chance.normal(0, 20), {}),
            )
        PartResult(
            name=part.name,
            design=plan.key,
            engine=EngineBuild(sha256="", compiler=""),
            software={},
            removed_shares=3 * [share],
            matches=played(arm.name, part.match.games, of_dose + own, dict.fromkeys(part.judged_on, of_dose / 3 + own)),
            predictors=predictors,
        ).write(folder.part_file(part))
