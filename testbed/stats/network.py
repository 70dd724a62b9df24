"""One estimate from all the matches among a few nets, as in a network meta-analysis. Elo is taken to add up."""

from collections.abc import Mapping, Sequence

import numpy as np


def match_weights(
    players: Sequence[tuple[str, str]], pairs: Sequence[float], wanted: Mapping[str, float]
) -> list[float]:
    """Returns the weight of each match's Elo in the least-squares estimate of a weighted sum of the nets' strengths.

    A match's Elo is its first player's. Here A plays C directly, and both play R:

    >>> np.round(match_weights(["AC", "AR", "CR"], [300, 100, 100], {"A": 1, "C": -1}), 2).tolist()
    [0.86, 0.14, -0.14]
    """
    nets = sorted({net for match in players for net in match})
    incidence = np.array([[int(net == first) - int(net == second) for net in nets] for first, second in players])
    weighted = incidence * np.array(pairs)[:, None]
    strengths = np.linalg.pinv(incidence.T @ weighted, rcond=1e-10) @ [wanted.get(net, 0) for net in nets]
    return [float(weight) for weight in weighted @ strengths]
