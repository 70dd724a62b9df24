"""The generalised sequential probability ratio test, as fishtest and fastchess run it."""

import math
from collections.abc import Sequence
from typing import Literal

from testbed.stats.elo import NELO_PER_SIGMA

Model = Literal["normalized", "logistic"]


def _most_likely(shares: list[float], constraint: list[float]) -> list[float]:
    """Returns the distribution nearest to the observed one under which `constraint` has mean zero."""
    low, high = -1 / max(constraint), -1 / min(constraint)
    for _ in range(56):
        tilt = (low + high) / 2
        if sum(share * g / (1 + tilt * g) for share, g in zip(shares, constraint, strict=True)) > 0:
            low = tilt
        else:
            high = tilt
    return [share / (1 + tilt * g) for share, g in zip(shares, constraint, strict=True)]


def _under(elo: float, model: Model, shares: list[float]) -> list[float]:
    values = [index / (len(shares) - 1) for index in range(len(shares))]
    if model == "logistic":
        return _most_likely(shares, [value - 1 / (1 + 10 ** (-elo / 400)) for value in values])
    sigmas = elo / NELO_PER_SIGMA * math.sqrt(len(shares) // 2)
    fitted = [1 / len(shares)] * len(shares)
    for _ in range(10):
        mean = sum(p * value for p, value in zip(fitted, values, strict=True))
        sd = math.sqrt(sum(p * (value - mean) ** 2 for p, value in zip(fitted, values, strict=True)))
        constraint = [value - 0.5 - sigmas * sd / 2 * (1 + ((value - mean) / sd) ** 2) for value in values]
        previous, fitted = fitted, _most_likely(shares, constraint)
        if max(abs(p - q) for p, q in zip(previous, fitted, strict=True)) < 1e-9:
            break
    return fitted


def log_likelihood_ratio(counts: Sequence[int], elo0: float, elo1: float, model: Model) -> float:
    """`counts` are losses, draws and wins, or the five counts of pairs."""
    padded = [count or 0.001 for count in counts]
    shares = [count / sum(padded) for count in padded]
    null, alternative = _under(elo0, model, shares), _under(elo1, model, shares)
    return sum(count * math.log(p1 / p0) for count, p0, p1 in zip(padded, null, alternative, strict=True))


def stopping_bounds(alpha: float, beta: float) -> tuple[float, float]:
    return math.log(beta / (1 - alpha)), math.log((1 - beta) / alpha)
