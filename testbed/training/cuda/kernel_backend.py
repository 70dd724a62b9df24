"""The kernels put together as a backend. It runs on a card, or on CPU in Triton's interpreter."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from testbed.nnue.architecture import FEATURES, FEATURES_PER_KING, STACKS
from testbed.training import model
from testbed.training.batch import Batch
from testbed.training.cuda import head, layer_a, ranger, transformer
from testbed.training.king_groups import KING_PLANE, OWN_KING_INPUTS
from testbed.training.model import Floats
from testbed.training.optimiser import State, StepSettings
from testbed.training.torch_backend import BatchTensors, TorchBackend

KING_INPUTS = (*OWN_KING_INPUTS, *range(KING_PLANE, model.VIRTUAL_FEATURES))
KING_ROWS = [FEATURES + row for row in KING_INPUTS]  # the virtual ones


class KernelBackend(TorchBackend):
    """Clips at the end of a step, where the other backends clip at the start of the next."""

    def __init__(self, state: State, width: int, device: str, king_sets: int) -> None:
        super().__init__(state, width, device)
        self._rows_in_use = king_sets * FEATURES_PER_KING  # of the real ones; the others are never read or stepped
        self._optimised = [model.unpack(flat, width) for flat in (self._weights, self._slow, self._mean, self._square)]
        self._flat_gradient = torch.zeros_like(self._weights)
        self._gradient = model.unpack(self._flat_gradient, width)
        self._fewest_pieces = 1 + 4 * torch.arange(STACKS + 1, dtype=torch.uint8, device=device)  # of each stack
        self._king_rows = torch.tensor(KING_ROWS, device=device)
        model.clip(self._parameters)

    def _through_net(self, batch: BatchTensors, *, and_back: bool) -> head.HeadResult:
        p, g = self._parameters, self._gradient
        stack_starts = torch.searchsorted(batch.pieces, self._fewest_pieces, out_int32=True)
        sums = transformer.forward(p.rows, self._virtual_row, batch.features, batch.pieces, self._rows_in_use)
        material = transformer.forward(p.psqt, self._virtual_row, batch.features, batch.pieces, self._rows_in_use)
        y = layer_a.forward(p, sums, stack_starts)
        result = head.forward_and_back(p, g, y, material, batch.targets, stack_starts)
        if and_back:
            layer_a.backward(p, g, sums, stack_starts, result.d_y)
            index = transformer.ViewsByFeature.of(batch.features)
            transformer.backward(sums, index, self._virtual_row, g.rows, self._rows_in_use)
            transformer.backward(result.d_material, index, self._virtual_row, g.psqt, self._rows_in_use)
            # Every view has exactly two kings, so their rows together get twice what the bias gets.
            torch.div(g.rows.index_select(0, self._king_rows).sum(0), 2, out=g.bias)
        return result

    def _learn(self, batch: BatchTensors, settings: Tensor) -> Tensor:
        """Returns the loss. Nothing here waits for the card."""
        loss = self._through_net(batch, and_back=True).loss
        ranger.update(self._optimised, self._gradient, settings, self._rows_in_use)
        return loss

    def step(self, batch: Batch, number: int, learning_rate: float, king_decay: float) -> None:
        settings = StepSettings.of(number, learning_rate, king_decay)
        on_device = torch.tensor(settings, dtype=torch.float32, device=self._device)
        self._losses.append(self._learn(BatchTensors.of(batch, self._device), on_device))

    def evaluate(self, batch: Batch) -> tuple[float, NDArray[np.float32]]:
        result = self._through_net(BatchTensors.of(batch, self._device), and_back=False)
        return float(result.loss), result.outputs.cpu().numpy()

    def gradient(self, batch: Batch) -> Floats:
        self._through_net(BatchTensors.of(batch, self._device), and_back=True)
        return self._flat_gradient.cpu().numpy().copy()
