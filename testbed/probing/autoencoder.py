"""The paper's first experiment: a board autoencoder, probed after every epoch."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from testbed.base import progress, seeds
from testbed.base.errors import BadFile, NewerFormat
from testbed.base.records import Record
from testbed.base.threads import one_blas_thread
from testbed.board.positions import Positions
from testbed.concepts.catalogue import AUTOENCODER_CONCEPTS, built_in
from testbed.files.archives import read_arrays, read_header, write_arrays
from testbed.formats.sampling import at_most
from testbed.probing.datasets import ProbeDataset
from testbed.probing.records import AutoencoderEpoch, AutoencoderRun, LayerScore
from testbed.probing.settings import AutoencoderSettings, ProbeSettings
from testbed.probing.splits import folds_of
from testbed.probing.taps import raw_board

BITS, WIDE, NARROW, CODE = 768, 1024, 64, 32  # the sizes of the layers
WARM_UP = 0.005  # of the training
MOST_VALIDATION = 20_000
CHECKPOINT = "autoencoder checkpoint"


class _CheckpointHeader(Record):
    epochs: list[AutoencoderEpoch]


class _SumOfRows(nn.Module):
    """A linear layer for boards. Only some twenty of their bits are set, so adding those rows is far quicker."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        dense = nn.Linear(inputs, outputs)
        self.rows = nn.Parameter(dense.weight.detach().T.contiguous())
        self.bias = dense.bias

    def forward(self, boards: torch.Tensor) -> torch.Tensor:
        board_of_bit, bits = boards.nonzero().T.contiguous()
        first_bits = torch.searchsorted(board_of_bit, torch.arange(len(boards)))
        return functional.embedding_bag(bits, self.rows, first_bits, mode="sum") + self.bias


class _Product(torch.autograd.Function):
    """A matrix product by NumPy. torch's own is slow in the one mode that rounds alike on all processors."""

    @staticmethod
    def forward(context: Any, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        context.factors = left.detach().numpy(), right.detach().numpy()
        return torch.from_numpy(np.matmul(*context.factors))

    @staticmethod
    def backward(context: Any, *slopes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        (left, right), slope = context.factors, slopes[0].numpy()
        return torch.from_numpy(slope @ right.T), torch.from_numpy(slope.T @ left).T


class _Linear(nn.Linear):
    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        product: torch.Tensor = _Product.apply(inputs, self.weight.T)  # type: ignore[no-untyped-call]
        return product + self.bias


def _stack(layers: Sequence[nn.Module], sizes: Sequence[int], *, normalised: bool) -> nn.Sequential:
    """Returns the layers with a ReLU between each two. `sizes` are the outputs of all but the last."""
    stack = nn.Sequential()
    for layer, size in zip(layers[:-1], sizes, strict=True):
        stack.extend([layer, nn.BatchNorm1d(size) if normalised else nn.Identity(), nn.ReLU()])
    return stack.append(layers[-1])


def _boards(positions: Positions) -> torch.Tensor:
    return torch.from_numpy(raw_board(positions)).float()


class Autoencoder:
    """The code and the output are linear. The output has the logit of each of the board's bits."""

    def __init__(self, settings: AutoencoderSettings, training: Positions) -> None:
        self._settings = settings
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seeds.derive(settings.seed, "autoencoder"))
            inward = [_SumOfRows(BITS, WIDE), _Linear(WIDE, NARROW), _Linear(NARROW, CODE)]
            outward = [_Linear(CODE, NARROW), _Linear(NARROW, WIDE), _Linear(WIDE, BITS)]
        if settings.hurried:
            mean_board = _boards(at_most(training, MOST_VALIDATION, settings.seed, "mean board")).mean(dim=0)
            outward[-1].bias.data = torch.logit(mean_board, eps=1e-4)
        self.encoder = _stack(inward, (WIDE, NARROW), normalised=settings.hurried)
        self.whole = nn.Sequential(self.encoder, _stack(outward, (NARROW, WIDE), normalised=settings.hurried))
        betas, decay = ((0.9, 0.99), 0.02) if settings.hurried else ((0.9, 0.999), 0)
        self.optimiser = torch.optim.AdamW(
            self.whole.parameters(), settings.learning_rate, betas, weight_decay=decay, fused=True
        )

    def step(self, positions: Positions, share_done: float) -> None:
        """Learns from a batch. `share_done` says how far the whole training has come with it."""
        if self._settings.hurried:
            share_of_rate = min(share_done / WARM_UP, 1 - share_done)
            self.optimiser.param_groups[0]["lr"] = self._settings.learning_rate * share_of_rate
        boards = _boards(positions)
        self.whole.train(len(boards) > 1)  # one board alone cannot be normalised
        self.optimiser.zero_grad()
        torch.autograd.backward(functional.binary_cross_entropy_with_logits(self.whole(boards), boards))
        self.optimiser.step()
        self.whole.eval()

    @torch.no_grad()
    def code(self, positions: Positions) -> NDArray[Any]:
        return np.asarray(self.encoder(_boards(positions)))

    @torch.no_grad()
    def reconstruction(self, positions: Positions) -> NDArray[Any]:
        return np.asarray(self.whole(_boards(positions)).sigmoid())

    @torch.no_grad()
    def loss_and_accuracy(self, positions: Positions) -> tuple[float, float]:
        boards = _boards(positions)
        logits = self.whole(boards)
        loss = functional.binary_cross_entropy_with_logits(logits, boards)
        return float(loss), float(((logits > 0) == boards).double().mean())

    def save(self, path: Path, epochs: list[AutoencoderEpoch]) -> None:
        arrays = {f"buffer {name}": buffer.numpy() for name, buffer in self.whole.named_buffers()}
        for number, weights in enumerate(self.whole.parameters()):
            for name, tensor in {"weights": weights.detach(), **self.optimiser.state[weights]}.items():
                arrays[f"{number}.{name}"] = tensor.numpy()
        write_arrays(path, CHECKPOINT, _CheckpointHeader(epochs=epochs), arrays)

    def load(self, path: Path) -> list[AutoencoderEpoch]:
        """Takes up a checkpoint and returns its epochs. Without a sound one there are none."""
        try:
            epochs = read_header(path, CHECKPOINT, _CheckpointHeader).epochs
            arrays = read_arrays(path, CHECKPOINT)
        except NewerFormat:
            raise
        except BadFile:
            return []
        for number, weights in enumerate(self.whole.parameters()):
            state = {n.partition(".")[2]: torch.tensor(a) for n, a in arrays.items() if n.startswith(f"{number}.")}
            weights.data = state.pop("weights")
            self.optimiser.state[weights] = state
        for name, buffer in self.whole.named_buffers():
            buffer.copy_(torch.tensor(arrays[f"buffer {name}"]))
        return epochs

    def measured(self, epoch: int, unseen: Positions, datasets: list[ProbeDataset], jobs: int) -> AutoencoderEpoch:
        scores = [
            LayerScore(**score.set_fields(), layer=layer)
            for dataset in datasets
            for layer, read in (("code", self.code), ("reconstruction", self.reconstruction))
            for score in dataset.scores(read, jobs)
        ]
        loss, accuracy = self.loss_and_accuracy(unseen[:MOST_VALIDATION])
        return AutoencoderEpoch(epoch=epoch, loss=loss, accuracy=accuracy, probes=scores)


@one_blas_thread()
def run_autoencoder(positions: Positions, settings: AutoencoderSettings, checkpoint: Path, jobs: int) -> AutoencoderRun:
    """Trains on two thirds of the games, and measures and probes on the rest."""
    is_unseen = folds_of(positions, seeds.derive(settings.seed, "autoencoder"), 3) == 0
    training, unseen = positions.compress(~is_unseen), positions.compress(is_unseen)
    probing = ProbeSettings(probes=("ridge", "mlp"), most_per_class=settings.most_per_class, seed=settings.seed)
    datasets = [ProbeDataset(built_in()[name], unseen, probing) for name in AUTOENCODER_CONCEPTS]
    finished = partial(AutoencoderRun, training_positions=len(training), unseen_positions=len(unseen))
    for dataset in datasets:
        if dataset.objection:
            return finished(epochs=[], message=f"the autoencoder's unseen positions are {dataset.objection}")

    torch.set_num_threads(1)  # so that the number of cores changes no bit
    torch.set_flush_denormal(True)  # saturated outputs would slow every step down
    model = Autoencoder(settings, training)
    epochs = model.load(checkpoint)
    total, done = settings.epochs * len(training), len(epochs) * len(training)
    with progress.task("Training the autoencoder", total, "samples", done) as task:
        for epoch in range(len(epochs) + 1, settings.epochs + 1):
            order = seeds.stream(settings.seed, "autoencoder", epoch).permutation(len(training))
            for start in range(0, len(order), settings.batch):
                batch = training.take(order[start : start + settings.batch])
                task.advance(len(batch))
                model.step(batch, task.done / total)
            epochs.append(model.measured(epoch, unseen, datasets, jobs))
            model.save(checkpoint, epochs)
    torch.set_flush_denormal(False)
    return finished(epochs=epochs, message="")
