"""Which training noise an experiment's intervals allow for. testbed/stats/seeds.py has the model."""

from collections.abc import Sequence

from testbed.explaining.judging import Figures
from testbed.explaining.records import Measure, TrainingNoise
from testbed.stats.seeds import Noise, measured_noise


def training_noise(restricted: Sequence[Figures], published: TrainingNoise | None) -> TrainingNoise:
    """Returns the noise among these nets, or that of the published study of their recipe if it rests on more nets.

    `restricted` has one net for each concept, and all must have played the same baselines.
    """

    def of(measure: Measure) -> Noise | None:
        own = measured_noise([figures[measure] for figures in restricted if measure in figures])
        known = filter(None, [own, published.of(measure) if published else None])
        return max(known, key=lambda noise: noise.freedom, default=None)

    return TrainingNoise(elo=of("elo"), at_stake=of("at_stake"), first_held=of("first_held"))
