"""The one analysis. Nothing else computes a concept's cost, or decides whether it has one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from testbed.experiment.arms import Comparison
from testbed.experiment.findings import Answer, Contrast, Description, DoseCurve, DoseRow, Findings, Outcome
from testbed.experiment.match_summary import Replicate, elo_by_seed
from testbed.explaining.judging import Figures
from testbed.explaining.records import Measure, TrainingNoise
from testbed.stats.dose import line_weights, slope_weights
from testbed.stats.elo import FEW_OPENINGS
from testbed.stats.estimate import holm, is_significant
from testbed.stats.network import match_weights
from testbed.stats.seeds import BySeed, Noise, SeedFigure, measured_noise

# The measure behind each description, and the factor that turns it into a loss.
DESCRIPTIONS: dict[Description, tuple[Measure, float]] = {
    "at_stake": ("at_stake", -1),
    "shunning": ("first_held", -100),
}


@dataclass(frozen=True)
class Trial:
    """A comparison, and the evidence for it."""

    comparison: Comparison
    replicates: Sequence[Replicate]
    around: Mapping[str, Figures] = field(default_factory=dict)  # what each net's games say about the concept
    look: int = 1
    is_sham: bool = False

    def figures(self, name: str) -> Figures:
        """Returns a net's figures against its baseline, as far as the games give them."""
        elo = elo_by_seed(self.replicates, name)
        return {**self.around.get(name, {}), "elo": elo} if elo else {}

    def removed_share(self, name: str) -> float | None:
        shares = [each.removed_shares[name] for each in self.replicates if name in each.removed_shares]
        return fmean(shares) if len(shares) == len(self.replicates) else None

    @property
    def doses(self) -> list[float]:
        """The share of the data that each reference lost, as far as that is known."""
        return [share for share in map(self.removed_share, self.comparison.references) if share is not None]


def analyse(trials: Sequence[Trial], published: TrainingNoise | None) -> Findings:
    """Answers each comparison that has references, with Holm's correction for their number."""
    noise = training_noise(trials, published)
    curve = _dose_curve(trials[0], noise.elo)
    contrasts = [contrast_of(trial, noise, curve) for trial in trials if trial.comparison.references]
    corrected = holm([1.0 if each.p is None else each.p for each in contrasts])
    return Findings(contrasts=list(map(_answered, contrasts, corrected)), curve=curve, noise=noise)


def training_noise(trials: Sequence[Trial], published: TrainingNoise | None) -> TrainingNoise:
    """Returns the noise among these restricted nets, or that of the published study if it rests on more nets."""
    by_baselines = defaultdict(list)
    for trial in trials:
        by_baselines[tuple(each.baseline for each in trial.replicates)].append(trial)
    alike = max(by_baselines.values(), key=len)
    table, direct = [trial.figures(trial.comparison.arm) for trial in alike], list(filter(None, map(_direct, alike)))

    def of(measure: Measure) -> Noise | None:
        nets = [figures[measure] for figures in table if measure in figures]
        has_longer_matches = measure == "elo" and len(direct) == len(nets) > 0 and direct[0].pairs > nets[0].pairs
        own = measured_noise(direct, in_each=2) if has_longer_matches else measured_noise(nets)
        known = filter(None, [own, published.of(measure) if published else None])
        return max(known, key=lambda noise: noise.degrees_of_freedom, default=None)

    return TrainingNoise(elo=of("elo"), at_stake=of("at_stake"), first_held=of("first_held"))


def contrast_of(trial: Trial, noise: TrainingNoise, curve: DoseCurve | None = None) -> Contrast:
    """Returns the cost and what describes it, but no answer yet."""
    concept, arm, references = trial.comparison.concept, trial.comparison.arm, trial.comparison.references
    share = trial.removed_share(arm)
    of_references = [1 / len(references)] * len(references)
    if curve and curve.has_slope and share is not None:
        of_references = line_weights(trial.doses, share)
    weights = {arm: 1.0} | {name: -weight for name, weight in zip(references, of_references, strict=True)}
    known = Contrast(
        concept=concept,
        references=list(references),
        answer="undecided",
        **dict.fromkeys(("extra_drop", "low", "high", "p", "p_holm")),
        games=sum(match.games for each in trial.replicates for match in each.among(list(weights))),
        covers_training=noise.elo is not None or len(trial.replicates) > 1,
        look=trial.look,
        removed_share=share,
        reference_share=float(np.dot(of_references, trial.doses)) if len(trial.doses) == len(references) else None,
        is_against_the_baseline=all(
            each.nets[name] == each.baseline for each in trial.replicates for name in references
        ),
        is_sham=trial.is_sham,
        described={name: found for name in DESCRIPTIONS if (found := _outcome(trial, weights, name, noise))},
    )
    by_seed = [figure for each in trial.replicates if (figure := _from_all_matches(each, weights))]
    own = elo_by_seed(trial.replicates, arm)
    if not own or len(by_seed) < len(trial.replicates):
        return known
    gain = BySeed(by_seed)
    cost = -gain.estimate(noise.elo, tests_at(trial.look))
    return known.model_copy(
        update={
            "extra_drop": cost.value,
            **cost.model_dump(include={"low", "high", "p"}),
            "by_seed": (-gain.values).tolist(),
            "spread": gain.spread(noise.elo),
            "direct": -direct.estimate(noise.elo) if (direct := _direct(trial)) else None,
            "drop": -own.estimate(noise.elo),
            "drop_by_seed": (-own.values).tolist(),
        }
    )


def _direct(trial: Trial) -> BySeed | None:
    """Returns None unless every seed's net has played its control, and that is not the baseline."""
    arm, control = trial.comparison.arm, trial.comparison.references[:1]
    figures = [
        figure
        for each in trial.replicates
        for match in each.among([arm, *control])
        if match.challenger == each.nets[arm] and match.opponent != each.baseline and (figure := match.elo())
    ]
    return BySeed(figures) if len(figures) == len(trial.replicates) else None


def tests_at(look: int) -> int:
    """Returns what divides a verdict's level. However often a run is extended, these levels have a finite sum."""
    return look**2


def _from_all_matches(replicate: Replicate, weights: Mapping[str, float]) -> SeedFigure | None:
    """Returns one seed's weighted sum of the nets' strengths, from every match that says something about it."""
    wanted: dict[str, float] = defaultdict(float)
    for name, weight in weights.items():
        wanted[replicate.nets[name]] += weight
    matches = replicate.among(list(weights))
    figures = [figure for match in matches if match.openings >= FEW_OPENINGS and (figure := match.elo())]
    nets = sum(weight**2 for weight in wanted.values())
    if len(figures) < len(matches) or np.isclose(nets, 0):
        return None
    players = [(match.challenger, match.opponent) for match in matches]
    return SeedFigure.sum(figures, match_weights(players, [figure.pairs for figure in figures], wanted), nets)


def _answered(contrast: Contrast, p_holm: float) -> Contrast:
    """Games alone can show that two nets differ, but not that training them again would give the same."""
    if contrast.extra_drop is None:
        return contrast
    answer: Answer = "undecided"
    if is_significant(p_holm) and contrast.covers_training:
        answer = "costs" if contrast.extra_drop > 0 else "gains"
    return contrast.model_copy(update={"p_holm": p_holm, "answer": answer})


def _outcome(trial: Trial, weights: Mapping[str, float], name: Description, noise: TrainingNoise) -> Outcome | None:
    measure, factor = DESCRIPTIONS[name]
    if not all(measure in trial.around.get(net, {}) for net in weights):
        return None
    figures = [trial.around[net][measure] for net in weights]
    own, excess = figures[0], BySeed.contrast(figures, list(weights.values()))
    return Outcome(
        own=own.estimate(noise.of(measure)).times(factor),
        excess=excess.estimate(noise.of(measure)).times(factor),
        own_by_seed=(factor * own.values).tolist(),
        excess_by_seed=(factor * excess.values).tolist(),
    )


def _dose_curve(trial: Trial, noise: Noise | None) -> DoseCurve | None:
    """Returns None unless the trial has controls of several doses, and each has an Elo."""
    if len(doses := trial.doses) < 2:
        return None
    elos = [elo for name in trial.comparison.references if (elo := elo_by_seed(trial.replicates, name))]
    if len(elos) < len(doses):
        return None
    drops = [-elo.estimate(noise) for elo in elos]
    return DoseCurve(
        controls=[DoseRow(removed_share=dose, drop=drop) for dose, drop in zip(doses, drops, strict=True)],
        mean=fmean(drop.value for drop in drops),
        at_no_dose=float(np.dot(line_weights(doses, 0), [drop.value for drop in drops])),
        per_halving=-BySeed.contrast(elos, slope_weights(doses)).estimate(noise),
    )
