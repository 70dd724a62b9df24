"""What probing and the autoencoder are asked to do."""

from typing import Literal, assert_never

from pydantic import Field, field_validator

from testbed.base.errors import UserError
from testbed.base.settings import Settings
from testbed.concepts.catalogue import Concept
from testbed.formats.sampling import MOST_POSITIONS

Probe = Literal["ridge", "lightgbm", "mlp"]
Tap = Literal["transformer", "layer_a", "layer_b", "output"]
Baseline = Literal["shuffled", "piece_count", "board"]

# What a probe is asked: whether a concept is there, whether the side to move is the one that has it,
# whether a user's own label is true, or how large a number is.
Asked = Literal["presence", "sides", "own_labels", "number"]

PAPER_PROBES: tuple[Probe, ...] = ("ridge", "lightgbm", "mlp")


def probe_title(probe: Probe) -> str:
    """Returns the probe's name in tables and figures."""
    match probe:
        case "ridge":
            return "Ridge"
        case "lightgbm":
            return "LightGBM"
        case "mlp":
            return "Neural net"
        case _:
            assert_never(probe)


class ProbeSettings(Settings):
    sample: int = Field(1_000_000, ge=100, le=MOST_POSITIONS)
    """Distinct positions."""
    probes: tuple[Probe, ...] = Field(PAPER_PROBES, min_length=1)
    """The kinds of probe."""
    baselines: tuple[Baseline, ...] = ("shuffled", "piece_count", "board")
    """What each probe is also tried on."""
    tap: Tap = "layer_a"
    """The layer: `transformer`, `layer_a`, `layer_b` or `output`."""
    balance: Literal["classes", "buckets"] = "classes"
    """`classes`, or `buckets` to balance within each phase of the game."""
    labels: Literal["presence", "sides"] = "presence"
    """`presence` asks whether the concept is there, and `sides` who has it."""
    most_per_class: int = Field(500_000, ge=50)
    """Positions that a probe gets of each class."""
    most_per_class_nonlinear: int = Field(500_000, ge=50)
    """A further limit for `lightgbm` and `mlp`, which cost hundreds of times as much as `ridge`."""
    seed: int = Field(1, ge=0)
    """It decides the sample, the folds and the probes."""

    @field_validator("probes", "baselines")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    def question_about(self, concept: Concept) -> Asked:
        """Returns what probes are asked about the concept. One that no side owns can only be there or not."""
        if self.labels == "presence":
            return "presence"
        if concept.has_owner:
            return "sides"
        if concept.definition is None:
            raise UserError(
                f'labels="sides" needs to know which side has {concept.name}, and its function does not say. '
                f'Give api.Concept("{concept.name}", function, white_has_it=another_function), '
                'or use labels="presence" if no side owns it'
            )
        return "presence"


class AutoencoderSettings(Settings):
    sample: int = Field(1_000_000, ge=1000, le=MOST_POSITIONS)
    """Positions, of which a third stay unseen."""
    epochs: int = Field(30, ge=1, le=10_000)
    """Passes over the others."""
    batch: int = Field(200, ge=1)
    """Boards in one step."""
    learning_rate: float = Field(5e-4, gt=0, le=1)
    """Adam's rate."""
    hurried: bool = False
    """Learn sooner than the paper: start at the mean board, normalise batches, and let weights and rate decay."""
    most_per_class: int = Field(20_000, ge=50)
    """Positions that a probe gets of each class."""
    seed: int = Field(1, ge=0)
    """It decides the sample and the training."""

    @property
    def is_full_size(self) -> bool:
        """Whether it trains about as long as the profile `paper` has it train."""
        return self.sample * self.epochs >= 20_000_000
