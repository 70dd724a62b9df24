"""What probing finds. This module imports no probe, so reading results stays quick."""

from testbed.base.records import Record
from testbed.probing.settings import Asked, Baseline, Probe, Tap


class ProbeScore(Record):
    """One probe's accuracy on unseen games. With too few positions it is None, and `message` says why."""

    concept: str
    question: Asked | None = None  # stored runs may lack it
    probe: Probe
    accuracy: float | None
    sd: float | None  # over the folds
    folds: list[float] | None = None
    message: str | None = None
    positions: int


class ProbeRow(Record):
    """One probe of one layer of one net, on unseen games. A concept has an `accuracy`, and a target an `r2`.

    With too few positions both are None, and `message` says why.
    """

    concept: str  # or the target's name
    question: Asked
    net: str
    step: int | None = None  # of a snapshot
    samples: int | None = None  # that the snapshot has learnt from
    tap: Tap
    probe: str
    positions: int
    accuracy: float | None
    r2: float | None = None
    sd: float | None  # over the folds
    folds: list[float] | None = None
    baselines: dict[Baseline, float | None]  # in the same measure
    message: str | None = None

    @property
    def is_numeric(self) -> bool:
        return self.question == "number"

    @property
    def score(self) -> float | None:
        return self.r2 if self.is_numeric else self.accuracy


class PieceValue(Record):
    """A piece's value in pawns, with a 95% half-width. Both are None where the games cannot tell."""

    piece: str
    value: float | None
    error: float | None


class LayerScore(ProbeScore):
    """A probe of the autoencoder's `code` or of its `reconstruction`."""

    accuracy: float
    sd: float
    folds: list[float]
    layer: str


class AutoencoderEpoch(Record):
    epoch: int
    loss: float
    accuracy: float
    probes: list[LayerScore]


class AutoencoderRun(Record):
    """With too few positions it has no epochs, and `message` says why."""

    training_positions: int
    unseen_positions: int
    epochs: list[AutoencoderEpoch]
    message: str
